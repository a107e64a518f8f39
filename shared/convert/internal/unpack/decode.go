package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/lakedrop/lakedrop/shared/internal/charset"
)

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
	enc, usual := charset.Find(name)
	if enc == nil {
		return nil, "", fmt.Errorf("format.encoding: %q is not an encoding", name)
	}
	if name = usual; name == "utf-8" {
		return in, name, nil
	}
	spelled, _ := enc.NewEncoder().Bytes(replacement) // Most encodings cannot spell it.
	var decoder transform.Transformer = strict{enc.NewDecoder(), spelled}
	if newLine, _ := enc.NewEncoder().String("\u0085"); newLine == ebcdicNewLine {
		decoder = transform.Chain(enc.NewDecoder(), runes.Map(newLineAsLF)) // Every byte is valid.
	}
	return transform.NewReader(bufio.NewReaderSize(in, 32<<10), decoder), name, nil
}

// ebcdicNewLine ends the lines of a mainframe's text files.
const ebcdicNewLine = "\x15"

func newLineAsLF(r rune) rune {
	if r == '\u0085' {
		return '\n'
	}
	return r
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
