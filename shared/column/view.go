package column

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// With returns a batch that has b's very columns and then more, for values that are read and not
// written. Whoever changes its rows sets b.Rows to match.
func (b *Batch) With(more []schema.Field) *Batch {
	wide := &Batch{Columns: slices.Clone(b.Columns), Leaves: slices.Clone(b.Leaves), repeated: slices.Clone(b.repeated), Rows: b.Rows}
	for _, field := range more {
		wide.Columns = append(wide.Columns, wide.newNode(field, 1, 0))
	}
	return wide
}

// View returns a batch of columns that other batches have. Whoever changes its rows sets theirs to match.
func View(columns []*Node) *Batch {
	view := &Batch{Columns: columns}
	for _, node := range columns {
		view.Leaves = append(view.Leaves, node.Leaves...)
	}
	view.repeated = slices.DeleteFunc(slices.Clone(view.Leaves), func(v *Vector) bool { return v.MaxRep == 0 })
	return view
}

// Blank makes a column null in every row.
func (b *Batch) Blank(index int) {
	node := b.Columns[index]
	for _, leaf := range node.Leaves {
		leaf.Reset()
	}
	node.AppendNulls(b.Rows)
}
