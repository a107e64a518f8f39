package rewrite

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Tracking is the two columns, outside the table's schema, in which rewritten rows keep their row id
// and the version that last changed them. Where one is null, the value follows from the log.
type Tracking struct {
	RowID, CommitVersion schema.Field
	// Stats names the table's columns that get statistics, since these two get none.
	Stats [][]string
}

// Extend adds the columns to the layout of data files. A nil Tracking adds none.
func (t *Tracking) Extend(layout schema.Layout) schema.Layout {
	if t != nil {
		layout.Fields, layout.Stats = append(slices.Clip(layout.Fields), t.RowID, t.CommitVersion), t.Stats
	}
	return layout
}

// fill gives those of the columns that a batch has the log's value in place of each null.
func (t *Tracking) fill(batch *column.Batch, source Source, first uint32) {
	if t == nil || source.BaseRowID == nil {
		return
	}
	for _, node := range batch.Columns {
		switch node.Name {
		case t.RowID.Name:
			fillNulls(node.Leaves[0], *source.BaseRowID+int64(first), 1)
		case t.CommitVersion.Name:
			fillNulls(node.Leaves[0], source.CommitVersion, 0)
		}
	}
}

func fillNulls(v *column.Vector, start, step int64) {
	rows, stored := v.Len(), len(v.Ints)
	v.Ints = slices.Grow(v.Ints, rows-stored)[:rows]
	for row := rows - 1; row >= 0; row-- {
		if v.DefAt(row) == v.MaxDef {
			stored--
			v.Ints[row] = v.Ints[stored]
		} else {
			v.Ints[row] = start + step*int64(row)
		}
	}
	v.Def, v.Nulls = v.Def[:0], 0
}
