package csv

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/value"
)

// escapes has what a letter or digit stands for after a backslash, as MySQL and PostgreSQL write
// them. Any other sign stands for itself.
var escapes = [256]string{'0': "\x00", 'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t", 'v': "\v", 'Z': "\x1a"}

// isQuoted needs no flag, since a delimiter or a line end comes before any other value.
func (s *splitter) isQuoted(c cell) bool { return c.Start > 0 && s.data[c.Start-1] == s.quote }

// written gives a cell as the file has it, without its quotes or padding.
func (s *splitter) written(c cell) []byte {
	if s.isQuoted(c) {
		return s.data[c.Start:c.End]
	}
	return s.trimmed(s.data[c.Start:c.End])
}

// Text gives a cell's value. It lasts until the next reset.
func (s *splitter) Text(c cell) []byte {
	text, quote := s.written(c), byte(noQuote)
	if s.isQuoted(c) {
		quote = s.quote
	}
	switch {
	case s.escape && bytes.IndexByte(text, '\\') >= 0:
		text = s.unescape(text, quote)
	case quote != noQuote:
		text = s.undouble(text, quote)
	}
	if s.excelText && grid.IsExcelText(text) {
		return s.undouble(text[2:len(text)-1], '"')
	}
	return text
}

// undouble makes one quote of each two.
func (s *splitter) undouble(text []byte, quote byte) []byte {
	at := bytes.IndexByte(text, quote)
	if at < 0 {
		return text
	}
	start := len(s.unescaped)
	for ; at >= 0; at = bytes.IndexByte(text, quote) {
		s.unescaped, text = append(s.unescaped, text[:at+1]...), text[min(at+2, len(text)):]
	}
	s.unescaped = append(s.unescaped, text...)
	return s.unescaped[start:]
}

// unescape decodes backslashes, and makes one quote of each two.
func (s *splitter) unescape(text []byte, quote byte) []byte {
	out, start := s.unescaped, len(s.unescaped)
	for at := 0; at < len(text); at++ {
		c := text[at]
		if (c == '\\' || c == quote) && at+1 < len(text) {
			at++
			if c = text[at]; escapes[c] != "" {
				c = escapes[c][0]
			}
		}
		out = append(out, c)
	}
	s.unescaped = out
	return out[start:]
}

// escapesNothing reports whether a cell has a backslash that no database would have written, as in C:\data.
func escapesNothing(written []byte) bool {
	if string(written) == grid.EscapedNull {
		return false
	}
	for at := bytes.IndexByte(written, '\\'); at >= 0; at = bytes.IndexByte(written, '\\') {
		if at+1 == len(written) {
			return true
		}
		if c := written[at+1]; escapes[c] == "" && (c-'0' < 10 || c|0x20-'a' < 26) {
			return true
		}
		written = written[at+2:]
	}
	return false
}

// texts gives the current record's values.
func (s *splitter) texts() []string {
	texts := make([]string, len(s.cells))
	for i, c := range s.cells {
		texts[i] = string(s.Text(c))
	}
	return texts
}

// Undecoded counts the first cells that have no escape or formula to decode.
func (s *rowSplitter) Undecoded(cells []cell) int {
	if !s.escape && !s.excelText {
		return len(cells)
	}
	for i, c := range cells {
		if text := s.data[c.Start:c.End]; s.escape && bytes.IndexByte(text, '\\') >= 0 || s.excelText && hasPrefix(text, "=") {
			return i
		}
	}
	return len(cells)
}

// AppendTexts adds strings for as long as they are quoted, or neither padded nor null, and counts them.
func (s *rowSplitter) AppendTexts(v *column.Vector, cells []cell, dialect *value.Dialect) int {
	count, size := sureTexts(s.data, cells, s.quote, dialect)
	value.AppendTexts(v, s.data, cells[:count], size, s.quote)
	return count
}

func sureTexts(data []byte, cells []cell, quote byte, dialect *value.Dialect) (count, size int) {
	for i, c := range cells {
		text := data[c.Start:c.End]
		if (len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' || dialect.MayBeNull(text)) && (c.Start == 0 || data[c.Start-1] != quote) {
			return i, size
		}
		size += len(text)
	}
	return len(cells), size
}
