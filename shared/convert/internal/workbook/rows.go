package workbook

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// A sheet is read once if it is like nearly all: its rows are in order, no merged cell hides a value,
// and its first rows have all the columns. A pass that finds otherwise is stale, and leaves facts for the next.

// facts are what the passes over a sheet have found.
type facts struct {
	// whole means that a pass has reached the end, so that merged is complete.
	whole, unordered bool
	merged           []sheet.Range
	// late are the columns that have had a value where a pass had no place for it.
	late []uint16
}

// maxText bounds a sheet's values, which shared texts can make far larger than the workbook.
const maxText = 1 << 30

// sieve says which cells count.
type sieve struct {
	skipRows int
	trim     bool
}

// run is whole rows of cells, in any order within a row.
type run struct {
	sheet.Cells
	// starts has the place in List of each row's first cell.
	starts []int32
}

func (r *run) row(i int) []sheet.Cell {
	if i+1 < len(r.starts) {
		return r.List[r.starts[i]:r.starts[i+1]]
	}
	return r.List[r.starts[i]:]
}

// add copies rows of another run.
func (r *run) add(from *run, first, end int) {
	for i := first; i < end; i++ {
		r.starts = append(r.starts, int32(len(r.List)))
		r.Copy(from.Data, from.row(i)...)
	}
}

// keep drops all rows but the first.
func (r *run) keep(rows int) {
	if rows < len(r.starts) {
		r.List, r.starts = r.List[:r.starts[rows]], r.starts[:rows]
	}
}

// rows is one pass over a sheet's cells.
type rows struct {
	stream sheet.Stream
	facts  *facts
	sieve
	cover cover
	// ahead has been read, and not yet handed out. Until the sheet has ended, its last row may be incomplete.
	ahead        run
	ended, stale bool
	err          error

	// current is the number of the row that is being read, and lastIn that of the last to have each column.
	current int32
	lastIn  []int32
	// size counts the bytes of all values, and rowSize those of the row sized.
	size, rowSize int
	sized         int32
}

func newRows(stream sheet.Stream, known *facts, which sieve) (_ *rows, err error) {
	if known.unordered {
		if stream, err = inOrder(stream); err != nil {
			return nil, err
		}
		if err := known.learnMerged(stream.Ranges().Merged); err != nil {
			return nil, err
		}
	}
	return &rows{stream: stream, facts: known, sieve: which, cover: cover{waiting: known.merged}}, nil
}

// fill reads until enough says so, or the sheet ends.
func (r *rows) fill(enough func() bool) error {
	for r.err == nil && !r.ended && !enough() {
		from := len(r.ahead.List)
		var more bool
		if more, r.err = r.stream.Read(&r.ahead.Cells); r.err == nil {
			r.err = r.sift(from)
		}
		if r.err == nil && !more && !r.ended {
			r.err = r.end()
		}
	}
	if r.ended {
		r.stream.Close() // The next pass may start before this one is closed.
	}
	return r.err
}

// fillSample reads so many rows, unless they are very large, and two more: one may be incomplete, and one the trailer.
func (r *rows) fillSample(count int) error {
	return r.fill(func() bool {
		rows := len(r.ahead.starts) - 2
		return rows >= count || rows >= grid.LeastSample && len(r.ahead.Data) >= grid.SampleSize
	})
}

// drain reads the rest only for what it shows.
func (r *rows) drain() error {
	return r.fill(func() bool {
		r.ahead.Reset()
		r.ahead.starts = r.ahead.starts[:0]
		return false
	})
}

// sift drops those of the new cells that do not count, and finds the rows.
func (r *rows) sift(from int) error {
	a := &r.ahead
	kept := a.List[:from]
	for _, c := range a.List[from:] {
		// Those that do not count have taken their room all the same.
		size := int(c.End - c.Start)
		if c.Row != r.sized {
			r.sized, r.rowSize = c.Row, 0
		}
		if r.rowSize, r.size = r.rowSize+size, r.size+size; size > input.MaxField || r.rowSize > input.MaxRecord {
			return input.Refuse("row %d is past the limit of %d MiB on a value, or %d MiB on a record", c.Row, input.MaxField>>20, input.MaxRecord>>20)
		}
		if c.Kind == grid.Text && r.trim {
			c.Cell = grid.Trimmed(a.Data, c.Cell)
		}
		if int(c.Row) <= r.skipRows || c.Start == c.End {
			continue
		}
		if missing := int(c.Column) + 1 - len(r.lastIn); missing > 0 {
			r.lastIn = append(r.lastIn, make([]int32, missing)...)
		}
		if c.Row < r.current || r.lastIn[c.Column] == c.Row {
			a.List, r.facts.unordered, r.stale, r.ended = kept, true, true, true
			return nil
		}
		if c.Row > r.current {
			r.current = c.Row
			r.cover.moveTo(c.Row)
		}
		r.lastIn[c.Column] = c.Row
		if r.cover.hides(c.Place) {
			continue
		}
		if !r.facts.whole {
			r.cover.note(c.Place)
		}
		if len(kept) == 0 || kept[len(kept)-1].Row != c.Row {
			a.starts = append(a.starts, int32(len(kept)))
		}
		kept = append(kept, c)
	}
	a.List = kept
	if len(kept) == from {
		// The text of cells that do not count must not pile up.
		end := 0
		if from > 0 {
			last := kept[from-1]
			end = int(last.Start) + len(grid.Whole(a.Data, last.Cell, last.Kind))
		}
		a.Data = a.Data[:end]
	}
	if r.size > maxText {
		return input.Refuse("the sheet is past the limit of %d MiB of text: %s", maxText>>20, sheet.Split)
	}
	return nil
}

func (r *rows) end() error {
	r.ended = true
	if r.facts.whole {
		return nil
	}
	err := r.facts.learnMerged(r.stream.Ranges().Merged)
	r.stale = r.stale || err == nil && r.cover.mayHaveHidden(r.facts.merged)
	return err
}

// take moves the first rows to another run, whose memory it takes over.
func (r *rows) take(count int, to *run) {
	*to, r.ahead = r.ahead, *to
	r.ahead.Reset()
	r.ahead.starts = r.ahead.starts[:0]
	r.ahead.add(to, count, len(to.starts))
	to.keep(count)
}

// maxUnordered bounds the cells of a sheet that has to be sorted in memory.
const maxUnordered = 96 << 20

// sorted is a stream that has been read whole.
type sorted struct {
	sheet.Stream
	cells sheet.Cells
}

// inOrder reads and closes a stream. A cell that it has twice has to have one value.
func inOrder(stream sheet.Stream) (_ sheet.Stream, err error) {
	defer stream.Close()
	s := &sorted{Stream: stream}
	for more := true; more; {
		if more, err = stream.Read(&s.cells); err != nil {
			return nil, err
		}
		if s.cells.Size() > maxUnordered {
			return nil, input.Refuse("the sheet's rows are stored out of order, and are past the limit of %d MiB on those: open the workbook in Excel or LibreOffice, and save it", maxUnordered>>20)
		}
	}
	slices.SortFunc(s.cells.List, func(a, b sheet.Cell) int { return cmp.Compare(a.Order(), b.Order()) })
	s.cells.List = slices.CompactFunc(s.cells.List, func(a, b sheet.Cell) bool {
		if a.Place == b.Place && !bytes.Equal(s.cells.Text(a), s.cells.Text(b)) {
			err = sheet.Damaged(fmt.Sprintf("cell %s%d has two values", sheet.Letters(int(a.Column)), a.Row))
		}
		return a.Place == b.Place
	})
	return s, err
}

func (s *sorted) Read(to *sheet.Cells) (more bool, _ error) {
	for until := to.Size() + sheet.Step; to.Size() < until && len(s.cells.List) > 0; s.cells.List = s.cells.List[1:] {
		to.Copy(s.cells.Data, s.cells.List[0])
	}
	return len(s.cells.List) > 0, nil
}

func (s *sorted) Close() {}
