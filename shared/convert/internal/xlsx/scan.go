package xlsx

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// The sheets and the texts are nearly all of a workbook, and encoding/xml would take nine tenths of
// the time of a load. So they go through this scanner, which copies nothing and knows no namespaces.

const (
	maxDepth   = 32
	bufferSize = 128 << 10
)

type token uint8

const (
	// noToken follows the end of the document, or a failure.
	noToken token = iota
	startTag
	endTag
	charData
	// rawText is a CDATA section.
	rawText
	ignored
)

// scanner gives the tokens of XML in UTF-8. What it shows of one lasts until the next.
type scanner struct {
	ctx   context.Context
	in    io.Reader
	data  []byte
	at    int
	ended bool
	err   error

	// name is a tag's without its prefix, and body has its attributes, or the text.
	name, body []byte
	// open has a hash of the name of each open element. empty means that the last has closed itself.
	open  []uint32
	empty bool
}

func (s *scanner) fail(err error) token {
	if s.err == nil {
		s.err = err
	}
	s.at, s.ended, s.empty = len(s.data), true, false
	return noToken
}

var (
	errMalformed = sheet.Damaged("its XML is not well formed")
	errLong      = input.Refuse("a row or text of the workbook is past the limit of %d MiB on a record", input.MaxRecord>>20)
)

func (s *scanner) next() token {
	if s.empty {
		s.empty, s.open = false, s.open[:len(s.open)-1]
		return endTag
	}
	for {
		found, size := s.cut(s.data[s.at:])
		s.at += size
		switch {
		case s.err != nil:
			return s.fail(s.err)
		case size > 0 && found != ignored:
			return found
		case size > 0:
		case !s.ended:
			s.fill()
		case len(s.open) > 0 || bytes.IndexByte(s.data[s.at:], '<') >= 0:
			return s.fail(errMalformed)
		default:
			return noToken
		}
	}
}

func (s *scanner) fill() {
	s.data, s.at = append(s.data[:0], s.data[s.at:]...), 0
	if len(s.data) > input.MaxRecord {
		s.fail(errLong)
		return
	}
	s.data = slices.Grow(s.data, max(len(s.data), 512))
	err := s.ctx.Err()
	for err == nil && len(s.data) < cap(s.data) {
		var n int
		n, err = s.in.Read(s.data[len(s.data):cap(s.data)])
		s.data = s.data[:len(s.data)+n]
	}
	if s.ended = err == io.EOF; err != nil && !s.ended { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		s.fail(err)
	}
}

// cut takes the first token of rest. Its size is 0 if it is not whole.
func (s *scanner) cut(rest []byte) (_ token, size int) {
	switch {
	case len(rest) < 2:
		return noToken, 0
	case rest[0] != '<':
		s.body = rest[:max(0, bytes.IndexByte(rest, '<'))]
		return charData, len(s.body)
	case rest[1] == '!' || rest[1] == '?':
		return s.cutOther(rest)
	}
	start, end := 1, 2
	for ; end < len(rest) && rest[end] > ' ' && rest[end] != '>' && rest[end] != '/'; end++ {
		if rest[end] == ':' {
			start = end + 1
		}
	}
	last := end
	for ; last < len(rest) && rest[last] != '>'; last++ {
		if quote := rest[last]; quote == '"' || quote == '\'' {
			for last++; last < len(rest) && rest[last] != quote; last++ {
			}
		}
	}
	if last >= len(rest) {
		return noToken, 0
	}
	if rest[start] == '/' && start < end {
		start++
	}
	s.name, s.body = rest[start:end], rest[end:last]
	hash := uint32(0)
	for _, c := range s.name {
		hash = 31*hash + uint32(c)
	}
	if rest[1] != '/' {
		if s.open, s.empty = append(s.open, hash), rest[last-1] == '/'; len(s.open) > maxDepth {
			s.err = input.Refuse("the workbook's XML is past the limit of %d levels of nesting", maxDepth)
		}
		return startTag, last + 1
	}
	if len(s.open) == 0 || s.open[len(s.open)-1] != hash {
		s.err = errMalformed
		return noToken, 0
	}
	s.open = s.open[:len(s.open)-1]
	return endTag, last + 1
}

func (s *scanner) cutOther(rest []byte) (_ token, size int) {
	for i, form := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}, {"<!DOCTYPE", ">"}} {
		inner, opens := bytes.CutPrefix(rest, []byte(form[0]))
		if !opens {
			continue
		}
		end := bytes.Index(inner, []byte(form[1]))
		if end < 0 {
			break
		}
		s.body, size = inner[:end], len(form[0])+end+len(form[1])
		if i == 0 {
			return rawText, size
		}
		if i == 3 && bytes.IndexByte(s.body, '[') >= 0 {
			s.err = sheet.Damaged("its XML declares entities")
		}
		return ignored, size
	}
	return noToken, 0
}

// attribute gives a value of the current start tag as it is written, or nil.
func (s *scanner) attribute(name string) []byte {
	for rest := s.body; ; {
		key, after, found := bytes.Cut(rest, []byte("="))
		if after = bytes.TrimSpace(after); !found || len(after) == 0 {
			return nil
		}
		var text []byte
		text, rest, _ = bytes.Cut(after[1:], after[:1])
		if string(bytes.TrimSpace(key)) == name {
			return bytes.TrimSpace(text)
		}
	}
}

// child moves to the next element inside the one that has this depth, at any level, and reports false at that one's end.
func (s *scanner) child(depth int) bool {
	for {
		if found := s.next(); found == startTag || found == noToken || len(s.open) < depth {
			return found == startTag
		}
	}
}

// appendContent adds the text of the element that has just started, and ends it.
func (s *scanner) appendContent(to []byte) []byte {
	for depth := len(s.open); len(s.open) >= depth; {
		switch found := s.next(); {
		case found == noToken:
			return to
		case len(to) > input.MaxRecord:
			s.fail(errLong)
		case found == charData, found == rawText:
			to = appendDecoded(to, s.body, found == charData)
		}
	}
	return to
}

// appendRich adds the runs of a text, without their phonetic guides, and ends its element.
func (s *scanner) appendRich(to []byte) []byte {
	for depth := len(s.open); s.child(depth); {
		switch string(s.name) {
		case "t":
			to = s.appendContent(to)
		case "rPh":
			to = s.appendContent(to)[:len(to)]
		}
	}
	return to
}
