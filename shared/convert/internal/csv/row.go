package csv

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	textAfterQuote value.Problem = "the row has text after a closing quote: a quote inside a quoted value must be doubled, and if quotes are plain text in this file, set format.quote to none"
	escapedQuote   value.Problem = "the row has text after a closing quote, and a backslash before a quote: if that is an escape, set format.escape to backslash"
	strayBackslash value.Problem = `the row has a backslash that escapes nothing: under format.escape backslash, a backslash is written \\`
	strayCR        value.Problem = "the row is cut in two by a carriage return, which ends no other line: if that is part of a value, set format.line_end to lf, or to crlf if the lines end so"
	wholeInQuotes  value.Problem = "the row is saved whole inside quotes, as by a spreadsheet that opened the file as one column: send the file as it was exported"
)

// rowSplitter is a splitter that knows what a row of the file looks like.
type rowSplitter struct {
	splitter
	reader *Reader
	chunk  *input.Chunk
	// counts means that what it sees is evidence about the file.
	counts bool
	// marked is the header after a byte order mark, as where files have been joined.
	header, marked []byte
	// starts says what each first byte of a record may mean.
	starts [256]uint8
	// miscounts keeps the problem of each wrong number of fields.
	miscounts map[miscount]value.Problem

	// absent stands for a field that its row lacks: an empty cell in a place where no real one is.
	absent cell

	seen *evidence
	// nextBackslash and nextFormula are where the chunk next has those, if they matter.
	nextBackslash, nextFormula int
	ahead                      splitter
}

// miscount is a wrong number of fields, and what in the row may explain it.
type miscount struct {
	fields             int
	comment, backslash bool
}

// NewSplitter implements grid.File.
func (r *Reader) NewSplitter() grid.Splitter { return r.newSplitter(true) }

// Alone implements grid.File.
func (r *Reader) Alone(record grid.Record) (grid.Splitter, *input.Chunk) {
	return r.newSplitter(false), &input.Chunk{Data: record.Raw}
}

func (r *Reader) newSplitter(counts bool) *rowSplitter {
	s := &rowSplitter{counts: counts, splitter: splitter{syntax: r.syntax, excelText: r.Format.ExcelText}, reader: r, seen: &evidence{}, ahead: splitter{syntax: r.syntax}}
	if counts {
		r.seen = append(r.seen, s.seen)
	}
	if r.Named > 1 {
		s.header = bytes.TrimRight(r.rawHeader, "\r\n")
		s.marked = append([]byte("\ufeff"), s.header...)
	}
	s.sortStarts()
	return s
}

func (s *rowSplitter) Reset(c *input.Chunk) {
	s.chunk = c
	s.reset(c.Data, c.Line)
}

func (s *rowSplitter) Err() error { return s.err }

func (s *rowSplitter) Data() []byte { return s.data }

func (s *rowSplitter) reset(data []byte, line int64) {
	s.splitter.reset(data, line)
	s.nextBackslash, s.nextFormula = -1, -1
	// No field starts straight after a byte of text.
	at := 0
	for at < len(data) && (isLineEnd(data[at]) || data[at] == s.quote || strings.IndexByte(s.delimiter, data[at]) >= 0) {
		at++
	}
	if at == len(data) {
		at = -1
	}
	s.absent = cell{Start: uint32(at + 1), End: uint32(at + 1)}
}

// problem says what is wrong with the current record as a whole. If nothing is, the record has a
// cell for each column of the header.
func (s *rowSplitter) problem() value.Problem {
	r, count := s.reader, len(s.cells)
	s.seen.rows++
	if s.end > min(s.nextBackslash, s.nextFormula) || s.unusual || s.data[s.start] == '#' {
		if problem := s.examine(); problem != "" {
			return problem
		}
	}
	switch {
	case s.end-s.start == len(s.header) && bytes.Equal(s.raw(), s.header),
		s.end-s.start == len(s.marked) && bytes.Equal(s.raw(), s.marked):
		return grid.HeaderAgain
	case count == r.width && count == len(r.Names):
		return ""
	case count < r.Named && r.endsInLF && s.start > 0 && s.data[s.start-1] == '\r':
		return s.found(sawStrayCR, strayCR)
	}
	// An empty field more or less than the other rows have may be a value that has moved, so only
	// a row whose last value is in its place may do without the trailing delimiter.
	filled := s.filled()
	switch {
	case count == 1 && s.isQuoted(s.cells[0]) && bytes.Count(s.raw(), []byte(s.delimiter)) >= max(1, r.Named-1):
		return s.found(sawWholeInQuotes, wholeInQuotes)
	case count == r.width && filled <= len(r.Names) || count == len(r.Names) && count > r.width && filled <= r.width ||
		count < r.width && count == filled && count >= r.Named && count <= len(r.Names) ||
		count < r.width && filled <= len(r.Names) && r.Format.ShortRows == "pad":
		for len(s.cells) < len(r.Names) {
			s.cells = append(s.cells, s.absent)
		}
		return ""
	}
	return s.miscount(count)
}

func (s *rowSplitter) miscount(count int) value.Problem {
	r := s.reader
	want := r.width
	if count == want {
		want = len(r.Names)
	}
	m := miscount{fields: count, comment: s.data[s.start] == '#' && s.comment == ""}
	m.backslash = !s.escape && (s.data[s.end-1] == '\\' && count < want || count > want && bytes.Contains(s.raw(), []byte(`\`+s.delimiter)))
	if count < r.Named && s.end == len(s.data) {
		s.note(sawCutShort, nil)
	}
	switch {
	case m.comment:
	case count > want:
		s.note(sawWide, nil)
	default:
		s.note(sawShort, nil)
	}
	if problem, found := s.miscounts[m]; found {
		return problem
	}
	advice := "check for a missing value or a line break outside quotes; set format.skip_footer if it is a footer, or format.short_rows to pad if rows leave out their last fields"
	switch {
	case m.comment:
		advice = `if lines that start with # are comments, set format.comment to "#"`
	case m.backslash:
		advice = "if its backslash is an escape, set format.escape to backslash"
	case count > want:
		advice = fmt.Sprintf("a value with %q in it needs quotes; otherwise check format.delimiter and format.skip_rows", r.delimiter)
	}
	fields := "fields"
	if count == 1 {
		fields = "field"
	}
	if s.miscounts == nil {
		s.miscounts = map[miscount]value.Problem{}
	}
	s.miscounts[m] = value.Problem(fmt.Sprintf("the row has %d %s instead of %d: %s", count, fields, want, advice))
	return s.miscounts[m]
}

// IsNull applies null_values. In a column of text, quotes make any text a value, and so does an escape.
func (s *rowSplitter) IsNull(dialect *value.Dialect, c cell, text []byte, ofText bool) bool {
	if c == s.absent {
		return true
	}
	if s.escape {
		if written := s.written(c); bytes.IndexByte(written, '\\') >= 0 {
			return string(written) == grid.EscapedNull
		}
	}
	if ofText {
		return !s.isQuoted(c) && dialect.IsNull(text) && (!s.excelText || !grid.IsExcelText(s.written(c)))
	}
	return len(text) == 0 || dialect.IsNull(text)
}
