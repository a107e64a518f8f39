package rules

import (
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// addCheck adds a constraint. Unlike in standard SQL, Delta fails a row for which it is null.
func (s *Set) addCheck(shape *column.Batch, name, sql string) error {
	condition, err := expr.Condition(sql, shape)
	if err != nil {
		return err
	}
	columns := condition.Columns
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	involved, cause := strings.Join(names, ", "), "the row breaks the table's constraint "+name+" ("+sql+")"
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		holds := condition.Eval(b)
		for row := range b.Rows {
			if found.has(row) || holds.True(row) {
				continue
			}
			values, reason := make([]string, len(columns)), cause
			for i, c := range columns {
				var shown string
				values[i], shown = describe(c, b, row)
				reason += "; " + c.Name + " is " + shown
			}
			found.add(Violation{Row: row, Column: involved, Value: strings.Join(values, ", "), Reason: reason, Cause: cause})
		}
	})
	return nil
}

// describe returns a column's value in a row, in full and as a message shows it.
func describe(c *expr.Column, b *column.Batch, row int) (text, shown string) {
	switch v, i := c.At(b, row); {
	case i < 0:
		return "", "null"
	case c.Type.Nested():
		return "", "not null"
	default:
		return v.Text(i), input.Quote(v.Text(i))
	}
}
