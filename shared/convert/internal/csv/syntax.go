// Package csv reads delimited text.
//
// By default a record ends at LF, CRLF or a bare CR outside quotes. A quote opens a value only at
// the start of a field; anywhere else it is text. Inside quotes, two quotes stand for one.
package csv

import (
	"bytes"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
)

const noQuote = grid.NoQuote

// lineEnd is what ends a record.
type lineEnd uint8

const (
	anyEnd lineEnd = iota
	onlyLF
	onlyCRLF
)

// syntax is what has to be known to find a file's fields and records.
type syntax struct {
	delimiter string
	// comment, unless empty, starts the lines that are no records.
	comment string
	quote   byte
	lineEnd lineEnd
	trim    bool
	// escape means that a backslash makes text of the next character, inside quotes or not.
	escape bool
	lines  *unpack.Lines
}

func newSyntax(f config.Format, delimiter string, lines *unpack.Lines) syntax {
	s := syntax{delimiter: delimiter, lines: lines, comment: f.Comment, quote: '"', trim: f.Trim, escape: f.Escape == "backslash"}
	switch f.Quote {
	case "'":
		s.quote = '\''
	case "none":
		s.quote = noQuote
	}
	switch f.LineEnd {
	case "lf":
		s.lineEnd = onlyLF
	case "crlf":
		s.lineEnd = onlyCRLF
	}
	return s
}

// pads reports whether c is space that trimming removes.
func (s *syntax) pads(c byte) bool {
	return s.trim && (c == ' ' || c == '\t') && c != s.delimiter[0]
}

func (s *syntax) trimmed(text []byte) []byte {
	for len(text) > 0 && s.pads(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && s.pads(text[len(text)-1]) && !s.escaped(text, len(text)-1) {
		text = text[:len(text)-1]
	}
	return text
}

// blank reports whether a record has only delimiters and space, page breaks or Ctrl-Z, or is the
// \. that ends PostgreSQL's data.
func (s *syntax) blank(raw []byte) bool {
	if s.escape && hasPrefix(raw, `\.`) {
		return len(bytes.TrimRight(raw, "\r\n")) == 2
	}
	for len(raw) > 0 {
		switch c := raw[0]; {
		case c == s.delimiter[0] && hasPrefix(raw, s.delimiter):
			raw = raw[len(s.delimiter):]
		case c == ' ', c == '\t', c == '\r', c == '\n', c == '\f', c == 0x1a:
			raw = raw[1:]
		default:
			return false
		}
	}
	return true
}

// isComment reports whether the record that rest starts with is a comment.
func (s *syntax) isComment(rest []byte) bool { return s.comment != "" && hasPrefix(rest, s.comment) }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// escaped reports whether a backslash makes text of data[at].
func (s *syntax) escaped(data []byte, at int) bool {
	odd := false
	for ; s.escape && at > 0 && data[at-1] == '\\'; at-- {
		odd = !odd
	}
	return odd
}

// opening finds the first quote in data[from:to] that opens a value, or returns to.
// data starts at a record, and from is outside quotes.
func (s *syntax) opening(data []byte, from, to int) int {
	for s.quote != noQuote {
		found := bytes.IndexByte(data[from:to], s.quote)
		if found < 0 {
			break
		}
		for at := from + found; ; at-- {
			if at == 0 || s.endsLine(data, at-1) || s.endsInDelimiter(data[:at]) {
				return from + found
			}
			if !s.pads(data[at-1]) {
				break
			}
		}
		from += found + 1
	}
	return to
}

// endsInDelimiter counts delimiters from the left, as the splitter does: under ||, a third bar is text.
func (s *syntax) endsInDelimiter(data []byte) bool {
	at := len(data) - len(s.delimiter)
	if at < 0 || !hasPrefix(data[at:], s.delimiter) {
		return false
	}
	for len(s.delimiter) > 1 && at > 0 && strings.IndexByte(s.delimiter, data[at-1]) >= 0 {
		at--
	}
	if s.escaped(data, at) {
		at++
	}
	for at < len(data) {
		if !hasPrefix(data[at:], s.delimiter) {
			at++
		} else if at += len(s.delimiter); at == len(data) {
			return true
		}
	}
	return false
}

// pastClosing goes from inside quotes to just after the quote that closes them, or returns -1.
func (s *syntax) pastClosing(data []byte, from int) int {
	for {
		found := bytes.IndexByte(data[from:], s.quote)
		if found < 0 {
			return -1
		}
		if from += found + 1; s.escaped(data, from-1) {
			continue
		}
		if from == len(data) || data[from] != s.quote {
			return from
		}
		from++
	}
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// pastLine goes to the start of the next line, or returns -1. A CR at the very end is not yet a
// line end, as an LF may follow.
func (s *syntax) pastLine(data []byte, from int) int {
	for at := from; at < len(data); at++ {
		if data[at] <= '\r' && s.endsLine(data, at) {
			return at + 1
		}
	}
	return -1
}

// pastComment is pastLine for a line in which a backslash means nothing.
func (s *syntax) pastComment(data []byte, from int) int {
	plain := syntax{lineEnd: s.lineEnd}
	return plain.pastLine(data, from)
}

// lastLine finds the start of the last line to follow a line end in data[from:to], or returns -1.
func (s *syntax) lastLine(data []byte, from, to int) int {
	for at := to - 1; at >= from; at-- {
		if data[at] <= '\r' && s.endsLine(data, at) {
			return at + 1
		}
	}
	return -1
}

// endsLine reports whether data[at] is the last byte of a line end. A backslash escapes all of a CRLF.
func (s *syntax) endsLine(data []byte, at int) bool {
	switch {
	case data[at] == '\r':
		return s.lineEnd == anyEnd && at+1 < len(data) && data[at+1] != '\n' && !s.escaped(data, at)
	case data[at] != '\n':
		return false
	case s.lineEnd != onlyLF && at > 0 && data[at-1] == '\r':
		return !s.escaped(data, at-1)
	}
	return s.lineEnd != onlyCRLF && !s.escaped(data, at)
}
