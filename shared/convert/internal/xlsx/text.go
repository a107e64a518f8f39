package xlsx

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
)

var entities = map[string]byte{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// appendDecoded adds XML's text with its line ends as LF. An ampersand that starts no reference is text.
func appendDecoded(to, text []byte, references bool) []byte {
	from := 0
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\r':
			if to, from = append(to, text[from:at]...), at+1; from == len(text) || text[from] != '\n' {
				to = append(to, '\n')
			}
		case c == '&' && references:
			var size int
			to, size = appendReference(append(to, text[from:at]...), text[at:])
			at, from = at+size-1, at+size
		}
	}
	return append(to, text[from:]...)
}

func appendReference(to, text []byte) (_ []byte, size int) {
	const longest = len("&#x00000000;")
	name, _, ends := bytes.Cut(text[1:min(len(text), longest)], []byte(";"))
	if c, known := entities[string(name)]; known && ends {
		return append(to, c), len(name) + 2
	}
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, isHex := bytes.CutPrefix(digits, []byte("x")); isHex {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	switch {
	case !ends || !isNumber || err != nil || code > utf8.MaxRune:
		return append(to, '&'), 1
	case utf16.IsSurrogate(rune(code)):
		// Some programs refer to each half of a pair, which unescape will join.
		return fmt.Appendf(to, "_x%04X_", code), len(name) + 2
	}
	return utf8.AppendRune(to, rune(code)), len(name) + 2
}

var errEncoding = sheet.Damaged("a text is not valid UTF-8")

// unescape undoes _x000D_, which is how a workbook spells any unit of UTF-16. It works in place.
func unescape(text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errEncoding
	}
	at := bytes.Index(text, []byte("_x"))
	if at < 0 {
		return text, nil
	}
	const size = len("_x000D_")
	out, units := text[:at], make([]uint16, 0, 8)
	for rest := text[at:]; len(rest) > 0; {
		if len(rest) >= size && rest[0] == '_' && rest[1] == 'x' && rest[size-1] == '_' {
			if unit, err := strconv.ParseUint(string(rest[2:size-1]), 16, 16); err == nil {
				units, rest = append(units, uint16(unit)), rest[size:]
				continue
			}
		}
		out, units, rest = append(sheet.AppendUTF16(out, units), rest[0]), units[:0], rest[1:]
	}
	return sheet.AppendUTF16(out, units), nil
}
