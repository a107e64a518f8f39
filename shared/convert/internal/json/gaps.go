package json

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// gapSheet notes, for a merge, which columns the records that are being converted have no value for. A nil one notes nothing.
type gapSheet struct {
	width int
	// marks has those of each row of a block, and row is the one that is being converted.
	marks []byte
	row   int
	last  input.Gaps
}

func newGapSheet(plan *input.Plan) *gapSheet {
	if !plan.NotesGaps {
		return nil
	}
	return &gapSheet{width: len(plan.Columns), marks: make([]byte, len(plan.Columns)*mostBlockRows)}
}

// note reports whether the target is a column, and the gap has been noted.
func (s *gapSheet) note(t *target, gap byte) bool {
	if s == nil || t.place == 0 || t.ours {
		return false
	}
	s.marks[s.row*s.width+t.place-1] = gap
	return true
}

// at goes to a row of the block, or with 0 to a record that is converted by itself.
func (s *gapSheet) at(row int) {
	if s != nil {
		s.row = row
	}
}

// take gives a row's gaps, and clears its place.
func (s *gapSheet) take(row int) input.Gaps {
	if s == nil {
		return input.Gaps{}
	}
	marks := s.marks[row*s.width:][:s.width]
	if slices.Max(marks) == input.NoGap {
		return input.Gaps{}
	}
	if string(marks) != s.last.Marks() {
		s.last = input.NewGaps(marks)
	}
	clear(marks)
	return s.last
}
