package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// scanner walks JSON text. At the first fault it notes what it wanted and jumps to the end of
// the text, so that its callers' loops end without checking each step.
type scanner struct {
	data []byte
	at   int
	// wanted is empty until there is a fault, at faultAt.
	wanted  string
	faultAt int
	// unescaped is the room in which strings lose their escapes.
	unescaped []byte
}

// tooDeep stands in wanted for nesting past the limit.
const tooDeep = "less nesting"

func (s *scanner) reset(data []byte, at int) { s.data, s.at, s.wanted = data, at, "" }

func (s *scanner) broken() bool { return s.wanted != "" }

func (s *scanner) fault(wanted string) {
	if !s.broken() {
		s.wanted, s.faultAt = wanted, s.at
	}
	s.at = len(s.data)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) atEnd() bool { return s.peek() == 0 && s.at == len(s.data) }

// open enters the object or array ahead, which lies inside depth others, and reports whether it holds anything.
func (s *scanner) open(closer byte, depth int) bool {
	if depth > input.MaxNesting {
		s.fault(tooDeep)
		return false
	}
	s.at++
	if s.peek() == closer {
		s.at++
		return false
	}
	return true
}

var wantedAfter = map[byte]string{'}': "a comma or }", ']': "a comma or ]"}

// more passes the comma or the closer after a member or an element, and reports whether another follows.
func (s *scanner) more(closer byte) bool {
	switch s.peek() {
	case ',':
		s.at++
		return true
	case closer:
		s.at++
	default:
		s.fault(wantedAfter[closer])
	}
	return false
}

// key passes a member's name and its colon, and returns the name as str does.
func (s *scanner) key() (raw []byte, escaped bool) {
	if s.peek() != '"' {
		s.fault("a key in double quotes")
		return nil, false
	}
	raw, escaped = s.str()
	if s.peek() == ':' {
		s.at++
	} else {
		s.fault("a colon")
	}
	return raw, escaped
}

// pass moves past text, if that is ahead.
func (s *scanner) pass(text string) bool {
	s.peek()
	rest := s.data[s.at:]
	if len(rest) < len(text) || string(rest[:len(text)]) != text {
		return false
	}
	s.at += len(text)
	return true
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// plainRun returns the position of the first quote, backslash or control character from at on.
func plainRun(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		quotes, slashes := word^(lowBits*'"'), word^(lowBits*'\\')
		if found := ((quotes - lowBits) | (slashes - lowBits) | (word - lowBits*' ')) &^ word & highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(data) && data[at] != '"' && data[at] != '\\' && data[at] >= ' ' {
		at++
	}
	return at
}

// str passes the string ahead, and returns what is between its quotes.
func (s *scanner) str() (raw []byte, escaped bool) {
	start := s.at + 1
	for s.at = start; ; escaped = true {
		s.at = plainRun(s.data, s.at)
		rest := s.data[s.at:]
		switch {
		case len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r':
			s.fault("the quote that ends a string")
			return nil, false
		case rest[0] == '"':
			s.at++
			return s.data[start : s.at-1], escaped
		case rest[0] != '\\':
			s.fault(`an escape such as \t in place of a control character`)
			return nil, false
		case len(rest) > 1 && escapes[rest[1]] != 0:
			s.at += 2
		case codeUnit(rest) >= 0:
			s.at += len(`\u0000`)
		default:
			s.fault(`a valid escape (a backslash is written \\)`)
			return nil, false
		}
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit reads a \uXXXX at the start of text, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit rune
	for _, c := range text[2:6] {
		switch lower := c | 0x20; {
		case c-'0' < 10:
			unit = unit<<4 | rune(c-'0')
		case lower-'a' < 6:
			unit = unit<<4 | rune(lower-'a'+10)
		default:
			return -1
		}
	}
	return unit
}

// unescape returns the text of what str gave, valid until the next call. If that holds half of a
// surrogate pair, which is no character, it returns raw and false.
func (s *scanner) unescape(raw []byte, escaped bool) ([]byte, bool) {
	if !escaped {
		return raw, true
	}
	out := s.unescaped[:0]
	for rest := raw; ; {
		n := plainRun(rest, 0)
		if out, rest = append(out, rest[:n]...), rest[n:]; len(rest) == 0 {
			s.unescaped = out
			return out, true
		}
		r := codeUnit(rest)
		if r < 0 {
			out, rest = append(out, escapes[rest[1]]), rest[2:]
			continue
		}
		rest = rest[6:]
		if utf16.IsSurrogate(r) {
			if r = utf16.DecodeRune(r, codeUnit(rest)); r == utf8.RuneError {
				return raw, false
			}
			rest = rest[6:]
		}
		out = utf8.AppendRune(out, r)
	}
}

// words are JSON's literals, and those that Python writes for floats.
var words = [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"}

// bare passes the number or the literal ahead, and returns its text.
func (s *scanner) bare() []byte {
	data, start := s.data, s.at
	at := start
	if at < len(data) && data[at] == '-' {
		at++
	}
	end := digits(data, at)
	if end == at {
		for _, word := range words {
			if end = start + len(word); end <= len(data) && string(data[start:end]) == word {
				s.at = end
				return data[start:end]
			}
		}
		s.fault("a value")
		return nil
	}
	valid := data[at] != '0' || end == at+1
	if end < len(data) && data[end] == '.' {
		at = end + 1
		end = digits(data, at)
		valid = valid && end > at
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if at = end + 1; at < len(data) && (data[at] == '+' || data[at] == '-') {
			at++
		}
		end = digits(data, at)
		valid = valid && end > at
	}
	if !valid {
		s.fault("a valid number")
		return nil
	}
	s.at = end
	return data[start:end]
}

func digits(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:]) ^ lowBits*'0'
		if others := (word + lowBits*0x76 | word) & highBits; others != 0 {
			return at + bits.TrailingZeros64(others)/8
		}
	}
	for at < len(data) && data[at]-'0' < 10 {
		at++
	}
	return at
}

// skip passes the value ahead, which lies inside depth objects and arrays, and returns its text.
func (s *scanner) skip(depth int) []byte {
	first := s.peek()
	start := s.at
	switch first {
	case '"':
		s.str()
	case '{':
		for more := s.open('}', depth); more; more = s.more('}') {
			s.key()
			s.skip(depth + 1)
		}
	case '[':
		for more := s.open(']', depth); more; more = s.more(']') {
			s.skip(depth + 1)
		}
	default:
		s.bare()
	}
	return s.data[start:s.at]
}

// complaint is a fault without the text at hand, so that equal faults can be counted.
type complaint struct {
	wanted string
	atEnd  bool
}

func (s *scanner) complaint() complaint { return complaint{s.wanted, s.faultAt == len(s.data)} }

// stopsEarly reports whether the fault is that the text ends, perhaps within a number, a word or an escape.
func (s *scanner) stopsEarly() bool {
	return s.broken() && len(bytes.TrimLeft(s.data[s.faultAt:], `\-+.0123456789abcdefABCDEFlnrstuINiy`)) == 0
}

func (c complaint) String() string {
	if c.atEnd {
		return "it ends before " + c.wanted
	}
	return "expected " + c.wanted
}
