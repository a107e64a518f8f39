package parquet

import (
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	// entryWeight is the memory that an entry takes besides its bytes.
	entryWeight = 12
	// maxRowWeight holds a row to about what a record of text can make.
	maxRowWeight = 4 * input.MaxRecord
	// Past expansionFloor, a file's values may weigh maxExpansion times as much as the file. Common
	// writers reach a third of that with columns that never change.
	maxExpansion, expansionFloor = 500_000, 1 << 30
)

var errTooLarge = input.Refuse("the file is past the limit on unpacked size (%d GiB, and %d times the file's size): split it",
	input.MaxUnpacked>>30, maxExpansion)

func refuseLongRow(row int64) error {
	return input.Refuse("row %d is past the limit of %d MiB on a record", row, input.MaxRecord>>20)
}

// applyLimits holds the reader to the limits on input, which a table's own files need not keep. It
// refuses at once a file whose number of values alone is past them.
func (r *rowReader) applyLimits() error {
	r.maxWeight = min(max(min(r.file.source.object.Size, input.MaxUnpacked)*maxExpansion, expansionFloor), input.MaxUnpacked)
	left := r.maxWeight / entryWeight
	for _, group := range r.file.meta.RowGroups {
		for _, leaf := range r.leaves {
			if left -= group.Columns[leaf.first].MetaData.NumValues; left < 0 {
				return errTooLarge
			}
		}
	}
	return nil
}

// rowScale weighs the rows of a slab while their columns are decoded, so that a long row is refused
// before the rest of it is unpacked. It looks at single rows only if all together are past the limit.
type rowScale struct {
	total, weighed int
	rows           []rowWeight
}

type rowWeight struct{ bytes, entries int }

// add takes the cursors that have been filled so far, one more at each call. It returns the first of
// their rows that is too long, or -1.
func (s *rowScale) add(filled []*cursor, rows int) int {
	if s.total += filled[len(filled)-1].weight; s.total <= input.MaxRecord {
		return -1
	}
	if s.rows == nil {
		s.rows = make([]rowWeight, rows)
	}
	for ; s.weighed < len(filled); s.weighed++ {
		c, row, present := filled[s.weighed], -1, 0
		for entry, def := range c.ahead.defs {
			if c.ahead.repAt(entry) == 0 || row < 0 {
				if row++; row == rows {
					break
				}
			}
			w := &s.rows[row]
			w.entries++
			if def == c.leaf.def && len(c.ahead.ends) > 0 {
				w.bytes += len(c.ahead.blob(present))
				present++
			}
			if w.bytes > input.MaxRecord || w.entries*entryWeight > maxRowWeight {
				return row
			}
		}
	}
	return -1
}
