package rules

import (
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// addCheck adds a constraint. Unlike in standard SQL, Delta fails a row for which it is null.
func (s *Set) addCheck(shape *column.Batch, name, sql string) error {
	condition, err := expr.Scope{Shape: shape, OfTable: true}.Condition(sql)
	if err != nil {
		return err
	}
	constraint := "the table's constraint " + name + " (" + sql + ")"
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		holds, faults := condition.Test(b)
		for _, fault := range faults {
			if !found.has(fault.Row) {
				found.add(Explain(condition, b, fault.Row, constraint+" "+fault.Problem))
			}
		}
		for row, held := range holds {
			if !held && !found.has(row) {
				found.add(Explain(condition, b, row, "the row breaks "+constraint))
			}
		}
	})
	return nil
}

// Explain gives a cause the values that an expression's columns have in a row.
func Explain(e *expr.Expr, b *column.Batch, row int, cause string) Violation {
	names, values, reason := make([]string, len(e.Columns)), make([]string, len(e.Columns)), cause
	for i, c := range e.Columns {
		var shown string
		values[i], shown = describe(c, b, row)
		names[i], reason = c.Name, reason+"; "+c.Name+" is "+shown
	}
	return Violation{Row: row, Column: strings.Join(names, ", "), Value: strings.Join(values, ", "), Reason: reason, Cause: cause}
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
