package csv

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
)

// Reader is one pass over a CSV file.
type Reader struct {
	syntax
	text    *input.Text
	format  config.Format
	dialect *value.Dialect
	workers int

	// header has "" for a column without a name. named counts columns up to the last with one.
	header    []string
	rawHeader []byte
	named     int
	// width is the number of fields in a row, with any that a trailing delimiter makes.
	width    int
	warnings []string
	// totals is the warning for a last row that looks like a footer.
	totals   string
	decoders []*decoder
}

// Open is NewReader as an input.Opener.
func Open(ctx context.Context, source *input.Source, known *input.Names) (input.Reader, error) {
	r, err := NewReader(ctx, source, known)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// NewReader reads a file up to its first row. If it has no header, known gives the columns in order.
func NewReader(ctx context.Context, source *input.Source, known *input.Names) (*Reader, error) {
	dialect, err := value.NewDialect(source.Format)
	if err != nil {
		return nil, err
	}
	text, err := source.Text(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{text: text, format: source.Format, dialect: dialect, workers: source.Workers}
	if err := r.readHead(known); err != nil {
		text.Close()
		return nil, err
	}
	return r, nil
}

// Header lists the file's columns, with "" for one that has no name.
func (r *Reader) Header() []string { return r.header }

// Delimiter is the one that the file is read with.
func (r *Reader) Delimiter() string { return r.delimiter }

// Close ends the pass.
func (r *Reader) Close() { r.text.Close() }

// Next makes the next chunk, holding back what may turn out to be the footer.
func (r *Reader) Next(c *input.Chunk, size input.Size) error {
	cut, footer := r.cut, r.format.SkipFooter
	if footer > 0 {
		cut = func(data []byte) int { return r.footer(data, footer, false) }
	}
	if err := r.text.Next(c, size, cut); err != nil {
		return err
	}
	if footer == 0 {
		r.noteTotals(c)
	}
	if footer == 0 || !c.Last {
		return nil
	}
	// A quote that is never closed makes one record of many rows, which is no footer.
	start, split := r.footer(c.Data, footer, true), splitter{syntax: r.syntax}
	for split.reset(c.Data[start:], c.Line+int64(input.CountLines(c.Data[:start]))); split.next(); {
	}
	c.Data = c.Data[:start]
	return split.err
}

// Report lists as unknown the columns without a name that had values, and went nowhere.
func (r *Reader) Report() input.Report {
	report := input.Report{Warnings: r.warnings}
	if r.totals != "" {
		report.Warnings = append(slices.Clip(r.warnings), r.totals)
	}
	unknown := make([]bool, len(r.header))
	for _, d := range r.decoders {
		for _, index := range d.unnamedUsed {
			unknown[index] = true
		}
	}
	for index, found := range unknown {
		if found {
			report.Unknown = append(report.Unknown, input.Snake("", index))
		}
	}
	return report
}

const (
	textAfterQuote value.Problem = "the row has text after a closing quote: a quote inside a quoted value must be doubled"
	headerAgain    value.Problem = "the row repeats the header"
)

// rowSplitter is a splitter that knows what a row of the file looks like.
type rowSplitter struct {
	splitter
	reader *Reader
	// marked is the header after a byte order mark, as where files have been joined.
	header, marked []byte
	// miscounts keeps the problem of each wrong number of fields.
	miscounts map[int]value.Problem
}

func (r *Reader) newSplitter() rowSplitter {
	s := rowSplitter{splitter: splitter{syntax: r.syntax}, reader: r}
	if r.named > 1 {
		s.header = bytes.TrimRight(r.rawHeader, "\r\n")
		s.marked = append([]byte("\ufeff"), s.header...)
	}
	return s
}

// problem says what is wrong with the current record as a whole. If nothing is, the record has a
// cell for each column of the header.
func (s *rowSplitter) problem() value.Problem {
	r, count := s.reader, len(s.cells)
	switch {
	case s.flawed:
		return textAfterQuote
	case s.end-s.start == len(s.header) && bytes.Equal(s.raw(), s.header),
		s.end-s.start == len(s.marked) && bytes.Equal(s.raw(), s.marked):
		return headerAgain
	case count == r.width && count == len(r.header):
		return ""
	}
	// An empty field more or less than the other rows have may be a value that has moved, so only
	// a row whose last value is in its place may do without the trailing delimiter.
	filled := s.filled()
	if count == r.width && filled <= len(r.header) || count == len(r.header) && count > r.width && filled <= r.width ||
		count < r.width && count == filled && count >= r.named && count <= len(r.header) {
		for len(s.cells) < len(r.header) {
			s.cells = append(s.cells, cell{})
		}
		return ""
	}
	return s.miscount(count)
}

func (s *rowSplitter) miscount(count int) value.Problem {
	if problem, found := s.miscounts[count]; found {
		return problem
	}
	r := s.reader
	want, advice := r.width, "check for a missing value or a line break outside quotes, and set format.skip_footer if it is a footer"
	if count == want {
		want = len(r.header)
	}
	if count > want {
		advice = fmt.Sprintf("a value with %q in it needs quotes; otherwise check format.delimiter and format.skip_rows", r.delimiter)
	}
	fields := "fields"
	if count == 1 {
		fields = "field"
	}
	if s.miscounts == nil {
		s.miscounts = map[int]value.Problem{}
	}
	s.miscounts[count] = value.Problem(fmt.Sprintf("the row has %d %s instead of %d: %s", count, fields, want, advice))
	return s.miscounts[count]
}
