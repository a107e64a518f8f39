package unpack

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

const (
	// sniffSize is how many of a file's first bytes say what it is.
	sniffSize = 512
	// binaryPGP is the packet that starts an OpenPGP message, in the old and the new form: a session
	// key for a public key or a passphrase, a one-pass signature, compressed data, or a marker.
	binaryPGP = `(84..03|85....03|c1(..|....)0[36]|8c..04|c3..0[456]|(90|c4)0d03|a30[123]|(a8|ca)03504750)`
	// armouredPGP is "-----BEGIN PGP ", after any byte order mark and blank lines.
	armouredPGP = `(efbbbf)?(20|0a|0d)*2d2d2d2d2d424547494e2050475020`
)

// Kind tells apart the files that are no text, and that a setting would open.
type Kind int

// The kinds. Other is any other file.
const (
	Other Kind = iota
	Workbook
	ZipArchive
	TarArchive
	Encrypted
)

const (
	asCSV      = "save it as CSV and send that"
	repack     = "send the file itself, or compress it with gzip, zstd or bzip2"
	setMembers = "set format.members to load the files in it, or send them one by one"
)

func sign(kind Kind, pattern, what, advice string) signature {
	return signature{kind: kind, pattern: lazy.Compile("^" + pattern), what: what, advice: advice}
}

func (s signature) from(offset int) signature {
	s.offset = offset
	return s
}

// foreign lists what people send in place of a text file, by how its first bytes look in hex.
var foreign = []signature{
	// The name of a zip's first member has started by byte 30.
	sign(Workbook, `504b0304(..){0,26}(5b436f6e74656e745f54797065735d|786c2f|5f72656c732f|646f6350726f70732f)`, "an Excel workbook or another Office document",
		"set format.type to xlsx to load workbooks, or "+asCSV),
	sign(Other, `504b0304.{52}6d696d6574797065.*6f70656e646f63756d656e74`, "an OpenDocument workbook or document", "save it as .xlsx or CSV and send that"),
	sign(ZipArchive, `504b(0304|0506|0708)`, "a zip archive", setMembers),
	sign(Workbook, `d0cf11e0a1b11ae1`, "an Excel 97-2003 workbook (.xls) or another Office document", "set format.type to xlsx to load workbooks, or "+asCSV),
	sign(Other, `09(00|02|04|08)(04|06|08|10)00....[124]000`, "a workbook of an early Excel, without its container", "save it as .xlsx or CSV and send that"),
	sign(Other, `255044462d`, "a PDF document", "send the data as CSV"),
	sign(Other, `377abcaf271c`, "a 7z archive", repack),
	sign(Other, `526172211a07`, "a RAR archive", repack),
	sign(Other, `fd377a585a00`, "compressed with xz", repack),
	sign(Other, `(1f8b08|28b52ffd|425a683.314159265359)`, "compressed twice", repack),
	sign(TarArchive, `7573746172(00|202000)`, "a tar archive", setMembers).from(257),
	sign(Other, `5041523115`, "a Parquet file", "send it uncompressed under a name that ends in .parquet, or set format.type to parquet"),
	sign(Other, `4f626a01`, "an Avro file", "send it under a name that ends in .avro, or set format.type to avro"),
	sign(Other, `53514c69746520666f726d6174203300`, "an SQLite database", "send the data as CSV"),
	sign(Other, `(89504e47|ffd8ff|474946383[79]61)`, "an image", "send the data as CSV"),
	sign(Encrypted, `(`+armouredPGP+`4d455353414745|`+binaryPGP+`)`, "encrypted with PGP", "set format.decrypt, or decrypt it first"),
	sign(Other, armouredPGP, "a PGP key, a detached signature or clear-signed text", "send the data as one message, from gpg --sign --encrypt"),
}

type signature struct {
	kind         Kind
	pattern      lazy.Regexp
	what, advice string
	// offset is the byte at which the pattern starts.
	offset int
}

// identify gives a signature without a what for what may be text.
func identify(start []byte) signature {
	spelled := hex.AppendEncode(nil, start[:min(len(start), sniffSize)])
	for _, s := range foreign {
		if s.pattern.Match(spelled[min(2*s.offset, len(spelled)):]) {
			return s
		}
	}
	found := signature{what: document(start), advice: "send the data as CSV"}
	if strings.HasPrefix(found.what, declaredXML) {
		found.advice = "set format.type to xml if its elements are records, or " + found.advice
	}
	return found
}

func mayBeMarkup(start []byte) bool {
	what := identify(start).what
	return what == "" || strings.HasPrefix(what, declaredXML)
}

// RefuseForeign refuses a file that starts like a workbook, an archive, a PDF or the like, saying
// what it is. For any other start it returns nil.
func RefuseForeign(start []byte) error {
	return identify(start).refusal()
}

func (s signature) refusal() error {
	if s.what == "" {
		return nil
	}
	return input.Refuse("the file is %s: %s", s.what, s.advice)
}

// RefuseForeign is the function of that name for this file's content. It does not advise a setting
// that is made already.
func (s *Source) RefuseForeign(start []byte) error {
	found := identify(start)
	switch {
	case found.kind == Encrypted && s.Format.Decrypt != nil:
		return input.Refuse("the file is encrypted twice, or compressed after it was encrypted: encrypt it once, as the last step")
	case (found.kind == ZipArchive || found.kind == TarArchive) && s.parent != nil:
		return input.Refuse("the file is %s, and archives do not nest: leave it out with format.members, or send it on its own", found.what)
	case found.what == likelyXML && (s.Format.SkipRows > 0 || s.Format.Comment != "" || s.Format.Header != nil && !*s.Format.Header):
		// The first line is no header then, and a value or a title may well be markup.
		return nil
	}
	return found.refusal()
}

// Sniff says what the content is. name is the file's.
func (s *Source) Sniff(ctx context.Context, name string) (Kind, error) {
	content, err := s.Content(ctx)
	if err != nil {
		return Other, err
	}
	defer content.Close()
	start, err := content.Start()
	kind := identify(start).kind
	// A workbook is a zip, whose parts may come in any order.
	if name = strings.ToLower(Unwrapped(name)); kind == ZipArchive && (strings.HasSuffix(name, ".xlsx") || strings.HasSuffix(name, ".xlsm")) {
		kind = Workbook
	}
	return kind, err
}
