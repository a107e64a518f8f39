package unpack

import (
	"bytes"
	"regexp"
	"strings"
)

// Lines picks the records that format.lines matches. Nil takes all.
type Lines struct {
	pattern *regexp.Regexp
	// start is what each starts with, and enough means that the pattern asks no more.
	start  []byte
	enough bool
}

// Lines gives the file's.
func (s *Source) Lines() (*Lines, error) {
	pattern, err := s.Format.LinePattern()
	if pattern == nil {
		return nil, err
	}
	start := literalStart(s.Format.Lines)
	return &Lines{pattern: pattern, start: start, enough: strings.TrimPrefix(s.Format.Lines, "^") == regexp.QuoteMeta(string(start))+".*"}, nil
}

// Take is given a record without its line end. Spaces may pad it.
func (l *Lines) Take(record []byte) bool {
	if l == nil {
		return true
	}
	if !bytes.HasPrefix(record, l.start) {
		return false
	}
	bare := bytes.TrimRight(record, " ")
	return l.enough || l.pattern.Match(record) || len(bare) < len(record) && l.pattern.Match(bare)
}

// Blank overwrites with spaces the lines of data that are not taken, and counts them.
func (l *Lines) Blank(data []byte) (skipped int64) {
	for l != nil && len(data) > 0 {
		end := bytes.IndexAny(data, "\r\n")
		if end < 0 {
			end = len(data)
		}
		if line := data[:end]; len(bytes.Trim(line, blanks)) > 0 && !l.Take(line) {
			for i := range line {
				line[i] = ' '
			}
			skipped++
		}
		data = data[min(end+1, len(data)):]
	}
	return skipped
}

// Encoding is the usual name of the one that the file is read in.
func (t *Text) Encoding() string { return t.encoding }
