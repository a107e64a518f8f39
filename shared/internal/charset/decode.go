package charset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	htmlcharset "golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// ErrInvalid ends the text at the first bytes that its encoding does not have.
var ErrInvalid = errors.New("bytes that are not valid in the encoding")

// Decode gives the text as UTF-8 without any byte order mark, which overrides the named encoding,
// and the usual name of the encoding that holds. What is UTF-8 already is neither copied nor checked.
func Decode(in *bufio.Reader, name string) (_ io.Reader, usual string, _ error) {
	start, _ := in.Peek(3) // A failure comes again with the next read.
	if _, marked, found := htmlcharset.DetermineEncoding(start, ""); found {
		name = marked
	}
	enc, usual := Find(name)
	if enc == nil {
		return nil, "", fmt.Errorf("format.encoding: %q is not an encoding", name)
	}
	if usual == "utf-8" {
		_, err := in.Discard(len(start) - len(bytes.TrimPrefix(start, []byte("\ufeff"))))
		return in, usual, err
	}
	spelled, _ := enc.NewEncoder().Bytes(replacement) // Most encodings cannot spell it.
	var decoder transform.Transformer = strict{unicode.BOMOverride(enc.NewDecoder()), spelled}
	if slices.Contains([]string{"ibm037", "ibm1047", "ibm01140"}, usual) {
		decoder = transform.Chain(decoder, runes.Map(mainframeLineEnd))
	}
	return transform.NewReader(bufio.NewReaderSize(in, 32<<10), decoder), usual, nil
}

func mainframeLineEnd(r rune) rune {
	if r == '\u0085' {
		return '\n'
	}
	return r
}

var replacement = []byte("\uFFFD")

// strict fails where the library's decoders put U+FFFD for invalid bytes, which would alter a value.
type strict struct {
	transform.Transformer
	// spelled is a true U+FFFD in the encoding.
	spelled []byte
}

func (s strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	if made := bytes.Count(dst[:nDst], replacement); made > 0 && (len(s.spelled) == 0 || made > bytes.Count(src[:nSrc], s.spelled)) {
		return bytes.Index(dst[:nDst], replacement), nSrc, ErrInvalid
	}
	return nDst, nSrc, err
}
