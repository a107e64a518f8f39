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

// Blank makes a column null in every row.
func (b *Batch) Blank(index int) {
	node := b.Columns[index]
	for _, leaf := range node.Leaves {
		leaf.Reset()
	}
	for range b.Rows {
		node.AppendNull(0)
	}
}
