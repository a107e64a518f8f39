package unpack

import (
	"bytes"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Lines picks the records that format.lines matches. Nil takes all.
type Lines struct {
	pattern *regexp.Regexp
	// start is what each starts with, and enough means that the pattern asks no more.
	start  []byte
	enough bool
	// anywhere is the pattern as it is written, and taken means that a record has matched.
	anywhere *regexp.Regexp
	taken    atomic.Bool
	// begun is what has matched at the start of a record that did not match as a whole.
	begun atomic.Pointer[string]
	// shared are those of all outputs that read the file, if each takes only some lines.
	shared []*Lines
}

// Lines gives the file's.
func (s *Source) Lines() (*Lines, error) {
	if s.lines != nil {
		return s.lines, nil
	}
	pattern, err := s.Format.LinePattern()
	if pattern == nil {
		return nil, err
	}
	anywhere, err := regexp.Compile(s.Format.Lines)
	if err != nil {
		return nil, err
	}
	start := literalStart(s.Format.Lines)
	s.lines = &Lines{pattern: pattern, anywhere: anywhere, start: start, enough: strings.TrimPrefix(s.Format.Lines, "^") == regexp.QuoteMeta(string(start))+".*"}
	return s.lines, s.lines.share(s.Format.Sharing)
}

// checkLines refuses a file that has no rows only because the pattern is one for the
// start of a line, as ^D is, since each such file would count as loaded.
func (s *Source) checkLines() error {
	if l := s.lines; l != nil && !l.taken.Load() && l.begun.Load() != nil {
		return input.Refuse("format.lines matches no whole line, but only the %s at the start of some: to take such lines, follow it with .*, as in (D|E).*", *l.begun.Load())
	}
	return nil
}

// TookNoLine reports whether format.lines has matched nothing so far, not even the start of a line.
func (s *Source) TookNoLine() bool {
	return s.lines != nil && !s.lines.taken.Load() && s.lines.begun.Load() == nil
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
	takes := l.enough || l.pattern.Match(record) || len(bare) < len(record) && l.pattern.Match(bare)
	switch {
	case l.taken.Load():
	case takes:
		l.taken.Store(true)
	case l.begun.Load() == nil:
		if at := l.anywhere.FindIndex(record); at != nil && at[0] == 0 && at[1] > 0 {
			l.begun.Store(new(input.Quote(record[:at[1]])))
		}
	}
	return takes
}

// Blank overwrites with spaces the lines of a chunk that are not taken, and counts them.
func (l *Lines) Blank(chunk *input.Chunk) {
	chunk.Skipped, chunk.Strays = 0, chunk.Strays[:0]
	for data, number := chunk.Data, chunk.Line; l != nil && len(data) > 0; {
		end := bytes.IndexAny(data, "\r\n")
		if end < 0 {
			end = len(data)
		}
		if line := data[:end]; len(bytes.Trim(line, blanks)) > 0 && !l.Take(line) {
			chunk.Strays = l.Stray(chunk.Strays, line, number)
			for i := range line {
				line[i] = ' '
			}
			chunk.Skipped++
		}
		if !bytes.HasPrefix(data[end:], []byte("\r\n")) {
			number++
		}
		data = data[min(end+1, len(data)):]
	}
}

// Encoding is the usual name of the one that the file is read in.
func (t *Text) Encoding() string { return t.encoding }
