package workbook

import (
	"cmp"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Merged cells show the value of the first. The others may keep values that nobody sees, and a sheet
// says which are merged only after its last row.

// maxSpan bounds the widths and heights of a sheet's merged ranges together, which is what they cost.
const maxSpan = 100_000_000

func (f *facts) learnMerged(ranges []sheet.Range) error {
	span := 0
	for _, r := range ranges {
		span += int(r.Last.Row-r.First.Row) + int(r.Last.Column-r.First.Column)
	}
	if span > maxSpan {
		return input.Refuse("the sheet's merged ranges are past the limit of %d million rows and columns in all: %s", maxSpan/1_000_000, sheet.Split)
	}
	slices.SortFunc(ranges, func(a, b sheet.Range) int { return cmp.Compare(a.First.Row, b.First.Row) })
	f.merged, f.whole = ranges, true
	return nil
}

// cover follows the merged ranges down a sheet.
type cover struct {
	// waiting start below the current row, and over has the last that has started in each column.
	waiting []sheet.Range
	over    []sheet.Range
	// filled is kept while the ranges are unknown. For each row, it has a bit for its columns with a value, modulo 32.
	filled []uint32
}

func (c *cover) moveTo(row int32) {
	for ; len(c.waiting) > 0 && c.waiting[0].First.Row <= row; c.waiting = c.waiting[1:] {
		r := c.waiting[0]
		if missing := int(r.Last.Column) + 1 - len(c.over); missing > 0 {
			c.over = append(c.over, make([]sheet.Range, missing)...)
		}
		for column := r.First.Column; column <= r.Last.Column; column++ {
			c.over[column] = r
		}
	}
}

func (c *cover) hides(p sheet.Place) bool {
	return int(p.Column) < len(c.over) && p.Row <= c.over[p.Column].Last.Row && p != c.over[p.Column].First
}

func (c *cover) note(p sheet.Place) {
	if missing := int(p.Row) + 1 - len(c.filled); missing > 0 {
		c.filled = append(c.filled, make([]uint32, missing)...)
	}
	c.filled[p.Row] |= 1 << (p.Column % 32)
}

// mayHaveHidden reports whether the ranges may hide a value that has been noted.
func (c *cover) mayHaveHidden(ranges []sheet.Range) bool {
	for _, r := range ranges {
		var columns uint32
		for column := r.First.Column + 1; column <= r.Last.Column; column++ {
			columns |= 1 << (column % 32)
		}
		for row := int(r.First.Row); row <= int(r.Last.Row) && row < len(c.filled); row++ {
			if c.filled[row]&columns != 0 {
				return true
			}
			columns |= 1 << (r.First.Column % 32)
		}
	}
	return false
}
