package workbook

import (
	"fmt"
	"sort"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// splitter puts the cells of a chunk in their columns, for one worker.
type splitter struct {
	grid.Plain
	reader *reader
	part   *run
	next   int

	// late are the columns that have had a value, and have no place.
	late     map[uint16]bool
	formulas []formulas
}

// formulas is what a column has shown, in a workbook that may never have been calculated.
type formulas struct {
	placeholder sheet.Place
	calculated  bool
}

func (r *reader) newSplitter() *splitter {
	return &splitter{reader: r, late: map[uint16]bool{}, formulas: make([]formulas, len(r.Names))}
}

// NewSplitter implements grid.File.
func (r *reader) NewSplitter() grid.Splitter {
	r.splitters = append(r.splitters, r.newSplitter())
	return r.splitters[len(r.splitters)-1]
}

// Alone implements grid.File.
func (r *reader) Alone(record grid.Record) (grid.Splitter, *input.Chunk) {
	return r.newSplitter(), &input.Chunk{Part: record.Own}
}

func (s *splitter) Reset(c *input.Chunk) {
	s.part, _ = c.Part.(*run)
	s.Bytes, s.next = s.part.Data, 0
}

func (s *splitter) Err() error { return nil }

func (s *splitter) Fill(b *grid.Block) (bad input.Fault, more bool) {
	if b.Kinds == nil {
		b.Kinds = make([]grid.Kind, len(b.Cells))
	}
	clear(b.Cells)
	clear(b.Kinds)
	for b.Rows = b.Rows[:0]; len(b.Rows) < cap(b.Rows) && s.next < len(s.part.starts); {
		cells := s.part.row(s.next)
		row := input.Row{ID: int64(cells[0].Row), Line: int64(cells[0].Row)}
		s.next++
		if problem := s.problem(cells); problem != "" {
			row.Raw = s.reader.spell(s.part, s.next-1)
			return input.Fault{Row: row, Problem: problem}, true
		}
		s.place(b, cells)
		b.Rows = append(b.Rows, row)
	}
	return bad, s.next < len(s.part.starts)
}

func (s *splitter) place(b *grid.Block, cells []sheet.Cell) {
	r, row, stride := s.reader, len(b.Rows), cap(b.Rows)
	for i := range cells {
		c := &cells[i]
		place := r.place(c.Column)
		if place < 0 {
			s.late[c.Column] = true
			continue
		}
		at := place*stride + row
		b.Cells[at], b.Kinds[at] = c.Cell, c.Kind
		if c.Kind == grid.Text && s.Bytes[c.Start] == '=' {
			b.Cells[at] = r.Unwrap(&s.Plain, c.Cell, int64(c.Row))
		}
		switch seen := &s.formulas[place]; {
		case c.Origin == sheet.Calculated:
			seen.calculated = true
		case c.Origin == sheet.Placeholder && seen.placeholder.Row == 0:
			seen.placeholder = c.Place
		}
	}
}

// problem says why a row is none.
func (s *splitter) problem(cells []sheet.Cell) value.Problem {
	r := s.reader
	switch {
	case len(r.totals) > 0 && r.totals[cells[0].Row]:
		return grid.TotalRow
	case r.HasHeader():
		if s.isHeader(cells) {
			return grid.HeaderAgain
		}
	case r.Known.Len() > 0:
		for i := len(cells) - 1; i >= 0; i-- {
			if count := int(cells[i].Column) + 1; count > r.width {
				return value.Problem(fmt.Sprintf("the row has %d fields instead of %d: declare each of the sheet's columns, in order", count, r.width))
			}
		}
	}
	return ""
}

func (s *splitter) isHeader(cells []sheet.Cell) bool {
	r, last := s.reader, 0
	for _, c := range cells {
		place := r.place(c.Column)
		if place < 0 || string(s.Text(c.Cell)) != r.Names[place] {
			return false
		}
		last = max(last, place+1)
	}
	return len(cells) > 1 && last == r.Named && len(cells) == r.Named-countEmpty(r.Names[:r.Named])
}

func countEmpty(names []string) (count int) {
	for _, name := range names {
		if name == "" {
			count++
		}
	}
	return count
}

// Spell implements grid.Speller.
func (s *splitter) Spell(line int64) []byte {
	row := sort.Search(len(s.part.starts), func(i int) bool { return int64(s.part.row(i)[0].Row) >= line })
	return s.reader.spell(s.part, row)
}
