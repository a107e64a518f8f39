package rules

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// AddLimits adds what a sink asks of the fields, which are the first columns of a batch.
func (s *Set) AddLimits(fields []schema.Field, to sink.Sink) {
	for place, field := range fields {
		limit := to.Limit(field)
		if limit == nil {
			continue
		}
		s.rules = append(s.rules, func(b *column.Batch, found *findings) {
			node, i := b.Columns[place], -1
			nested := len(node.Children) > 0
			for row := range b.Rows {
				if nested && node.IsNull(row) || !nested && node.Leaves[0].DefAt(row) < node.Def {
					continue
				}
				i++
				if problem := limit(node, row, i); problem != "" && !found.has(row) {
					text, _ := node.Text(row)
					found.add(badValue(row, field.Name, text, problem))
				}
			}
		})
	}
}
