package grid

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// doubtFooter asks if skip_footer has left out a record that would have loaded, and has neither the
// label nor the shape of a footer, as when the footer is missing.
func (t *Table) doubtFooter() *question.Question {
	if t.plan == nil {
		return nil // Without types, any record of the right width would do.
	}
	belowTotal := false
	for _, r := range t.Footer {
		called := r.called()
		if belowTotal = belowTotal || called == total; belowTotal && isLone(r.Cells) {
			continue
		}
		if len(r.Cells) >= t.Named && called == unlabelled && !t.isBare(r) && !t.isNote(r) && t.isGoodRow(r) {
			return question.Ask(question.SkipFooter, fmt.Sprintf("format.skip_footer would leave out line %d, %s, which is a good row", r.Line, input.Quote(r.Raw)),
				question.Answer{If: "the file was cut short", Do: "have it sent again"},
				question.Answer{If: "it is whole, and has no footer", Once: true, Settings: []question.Setting{{Key: "format.skip_footer", Value: "0"}}},
				question.Set("the footer always looks so", "accept", "[skip_footer]"))
		}
	}
	return nil
}

func (t *Table) isGoodRow(r Record) bool {
	plan := t.plan
	if plan == nil {
		plan = &input.Plan{Dialect: t.Dialect}
	}
	// What this record shows is no evidence about the file's rows.
	split, chunk := t.file.Alone(r)
	d, err := t.newDecoder(split, plan.Columns, plan.Dialect.WithoutVerdict())
	if err != nil {
		return false
	}
	fields := make([]schema.Field, len(plan.Columns))
	for i, target := range plan.Columns {
		fields[i] = target.Field
	}
	var rows input.Rows
	if err := d.Decode(chunk, column.NewBatch(fields), &rows); err != nil || len(rows.Good) == 0 {
		return false
	}
	return !slices.ContainsFunc(d.fields, func(f field) bool {
		isNull := func(c Cell) bool { return split.IsNull(f.dialect, c, split.Text(c), f.text) }
		return !fields[f.target].Nullable && slices.ContainsFunc(d.block.Column(f.source), isNull)
	})
}
