package input

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

const (
	sniffSize     = 512
	maxZstdWindow = 128 << 20
)

// foreign lists what people send in place of a text file, by how its first bytes look in hex.
var foreign = sync.OnceValue(func() []signature {
	const asCSV = "save it as CSV and send that"
	const repack = "send the file itself, or compress it with gzip or zstd"
	sign := func(pattern, what, advice string) signature {
		return signature{regexp.MustCompile("^" + pattern), what, advice}
	}
	return []signature{
		sign(`504b0304.*(5b436f6e74656e745f54797065735d|786c2f|5f72656c732f|646f6350726f70732f)`, "an Excel workbook or another Office document", asCSV),
		sign(`504b0304.*6f70656e646f63756d656e74`, "an OpenDocument workbook or document", asCSV),
		sign(`504b(0304|0506|0708)`, "a zip archive", repack),
		sign(`d0cf11e0a1b11ae1`, "an Excel 97-2003 workbook, or an encrypted Office document", asCSV),
		sign(`255044462d`, "a PDF document", "send the data as CSV"),
		sign(`377abcaf271c`, "a 7z archive", repack),
		sign(`526172211a07`, "a RAR archive", repack),
		sign(`425a683.314159265359`, "compressed with bzip2", repack),
		sign(`fd377a585a00`, "compressed with xz", repack),
		sign(`(1f8b08|28b52ffd)`, "compressed twice", repack),
		sign(`.{514}7573746172(00|202000)`, "a tar archive", repack),
		sign(`5041523115`, "a Parquet file", "send it uncompressed under a name that ends in .parquet, or set format.type to parquet"),
		sign(`4f626a01`, "an Avro file", "send CSV, JSON or Parquet"),
		sign(`53514c69746520666f726d6174203300`, "an SQLite database", "send the data as CSV"),
		sign(`(89504e47|ffd8ff|474946383[79]61)`, "an image", "send the data as CSV"),
		sign(`2d2d2d2d2d424547494e20504750`, "encrypted with PGP", "decrypt it first"),
		sign(`(efbbbf)?(20|09|0a|0d)*3c(3f786d6c20|21(444f4354595045|646f6374797065)20|(68746d6c|48544d4c|7461626c65|5441424c45)(20|0a|0d|3e))`, "an XML or HTML document", "send the data as CSV"),
	}
})

type signature struct {
	pattern      *regexp.Regexp
	what, advice string
}

// RefuseForeign refuses a file that starts like a workbook, an archive, a PDF or the like, saying
// what it is. For any other start it returns nil.
func RefuseForeign(start []byte) error {
	spelled := fmt.Appendf(nil, "%x", start[:min(len(start), sniffSize)])
	for _, s := range foreign() {
		if s.pattern.Match(spelled) {
			return Refuse("the file is %s: %s", s.what, s.advice)
		}
	}
	return nil
}

// unpack reads through gzip or zstd if the file starts like one of them, whatever it is called.
func unpack(body *stored) (_ *bufio.Reader, release func(), _ error) {
	size := body.source.Object.Size
	in := bufio.NewReaderSize(body, sniffSize)
	start, _ := in.Peek(4) // The body keeps its failure for the next read.
	u := &unpacked{body: body, limit: min(MaxUnpacked, max(expansionFloor, size*MaxExpansion))}
	buffered := func() io.Reader { return bufio.NewReaderSize(in, int(min(size, 256<<10))) }
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		u.kind = "gzip"
		r, err := gzip.NewReader(buffered())
		if err != nil {
			return nil, nil, u.explain(err)
		}
		u.inner = r
		return bufio.NewReaderSize(u, sniffSize), func() {}, nil
	case len(start) == 4 && (string(start) == "\x28\xb5\x2f\xfd" || start[0]&0xf0 == 0x50 && string(start[1:]) == "\x2a\x4d\x18"):
		u.kind = "zstd"
		r, err := zstd.NewReader(buffered(), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, nil, err
		}
		u.inner = r
		return bufio.NewReaderSize(u, sniffSize), r.Close, nil
	}
	return in, func() {}, nil
}

// unpacked turns a decompressor's errors into refusals, and holds it to the limit.
type unpacked struct {
	inner       io.Reader
	body        *stored
	kind        string
	read, limit int64
	err         error
}

func (u *unpacked) Read(p []byte) (n int, _ error) {
	if u.err != nil {
		return 0, u.err
	}
	n, u.err = u.inner.Read(p)
	if u.read += int64(n); u.read > u.limit {
		u.err = Refuse("the file is past the limit on unpacked size (%d GiB, and %d times the packed size): split it, or send it uncompressed",
			MaxUnpacked>>30, MaxExpansion)
	} else if u.err != nil && (!errors.Is(u.err, io.EOF) || !u.body.ended) {
		u.err = u.explain(u.err)
	}
	return n, u.err
}

func (u *unpacked) explain(err error) error {
	switch {
	case u.body.failure != nil:
		return u.body.failure
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return Refuse("the %s data is cut short: send the file again", u.kind)
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zstd.ErrCRCMismatch):
		return Refuse("the %s data has a wrong checksum: send the file again", u.kind)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return Refuse("the zstd window is past the limit of %d MiB: compress the file without --long", maxZstdWindow>>20)
	}
	return Refuse("the %s data is damaged (%v): send the file again", u.kind, err)
}

// toUTF8 decodes the text after any byte order mark, which overrides the named encoding.
func toUTF8(in *bufio.Reader, name string) (_ io.Reader, encoding string, _ error) {
	name = cmp.Or(name, "utf-8")
	start, _ := in.Peek(3)
	for mark, marked := range map[string]string{"\xef\xbb\xbf": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be"} {
		if strings.HasPrefix(string(start), mark) {
			name = marked
			_, _ = in.Discard(len(mark)) // They are in the buffer.
			break
		}
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, "", fmt.Errorf("format.encoding %q: %w", name, err)
	}
	if name, _ = htmlindex.Name(enc); name == "utf-8" {
		return in, name, nil
	}
	spelled, _ := enc.NewEncoder().Bytes(replacement) // Most encodings cannot spell it.
	return transform.NewReader(bufio.NewReaderSize(in, 32<<10), strict{enc.NewDecoder(), spelled}), name, nil
}

var replacement = []byte("\uFFFD")

// strict spoils the U+FFFD that a decoder puts for invalid bytes, so that the check for UTF-8,
// which knows the line, refuses it.
type strict struct {
	transform.Transformer
	// spelled is a true U+FFFD in the encoding.
	spelled []byte
}

func (s strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	made := bytes.Count(dst[:nDst], replacement)
	if made > 0 && (len(s.spelled) == 0 || made > bytes.Count(src[:nSrc], s.spelled)) {
		dst[bytes.Index(dst[:nDst], replacement)] = 0xff
	}
	return nDst, nSrc, err
}
