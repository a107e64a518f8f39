// Package csv reads delimited text.
//
// A record ends at LF, CRLF or a bare CR outside quotes. A quote opens a value only at the start of
// a field; anywhere else it is text. Inside quotes, two quotes stand for one.
package csv

import "bytes"

const quote = '"'

// syntax is what has to be known to find a file's fields and records.
type syntax struct {
	// delimiter is one character.
	delimiter string
	trim      bool
}

// pads reports whether c is space that trimming removes.
func (s syntax) pads(c byte) bool {
	return s.trim && (c == ' ' || c == '\t') && c != s.delimiter[0]
}

func (s syntax) trimmed(text []byte) []byte {
	for len(text) > 0 && s.pads(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && s.pads(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// blank reports whether a record has only delimiters and space, page breaks or Ctrl-Z.
func (s syntax) blank(raw []byte) bool {
	for len(raw) > 0 {
		switch c := raw[0]; {
		case c == ' ', c == '\t', c == '\r', c == '\n', c == '\f', c == 0x1a:
			raw = raw[1:]
		case c == s.delimiter[0] && bytes.HasPrefix(raw, []byte(s.delimiter)):
			raw = raw[len(s.delimiter):]
		default:
			return false
		}
	}
	return true
}

// opening finds the first quote in data[from:to] that opens a value, or returns to.
// data starts at a record, and from is outside quotes.
func (s syntax) opening(data []byte, from, to int) int {
	for {
		found := bytes.IndexByte(data[from:to], quote)
		if found < 0 {
			return to
		}
		before := data[:from+found]
		for len(before) > 0 && s.pads(before[len(before)-1]) {
			before = before[:len(before)-1]
		}
		if len(before) == 0 || isLineEnd(before[len(before)-1]) || bytes.HasSuffix(before, []byte(s.delimiter)) {
			return from + found
		}
		from += found + 1
	}
}

// pastClosing goes from inside quotes to just after the quote that closes them, or returns -1.
func pastClosing(data []byte, from int) int {
	for {
		found := bytes.IndexByte(data[from:], quote)
		if found < 0 {
			return -1
		}
		if from += found + 1; from == len(data) || data[from] != quote {
			return from
		}
		from++
	}
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// pastLine goes to the start of the next line, or returns -1. A CR at the very end is not yet a
// line end, as an LF may follow.
func pastLine(data []byte, from int) int {
	for at := from; at < len(data); at++ {
		if endsLine(data, at) {
			return at + 1
		}
	}
	return -1
}

// lastLine finds the start of the last line to follow a line end in data[from:to], or returns -1.
func lastLine(data []byte, from, to int) int {
	for at := to - 1; at >= from; at-- {
		if endsLine(data, at) {
			return at + 1
		}
	}
	return -1
}

func endsLine(data []byte, at int) bool {
	return data[at] == '\n' || data[at] == '\r' && at+1 < len(data) && data[at+1] != '\n'
}
