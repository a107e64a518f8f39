package rules

import (
	"cmp"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// truth is SQL's three-valued logic, ordered so that AND is the least and OR the greatest.
type truth int8

const (
	no      truth = -1
	unknown truth = 0
	yes     truth = 1
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

type condition func(b *column.Batch, row int) truth

func not(c condition) condition {
	return func(b *column.Batch, row int) truth { return -c(b, row) }
}

// join is AND if no is decisive, and OR if yes is.
func join(decisive truth, parts ...condition) condition {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(b *column.Batch, row int) truth {
		result := -decisive
		for _, part := range parts {
			switch part(b, row) {
			case decisive:
				return decisive
			case unknown:
				result = unknown
			}
		}
		return result
	}
}

func isNull(o operand) condition {
	return func(b *column.Batch, row int) truth {
		_, i := o.at(b, row)
		return truthOf(i < 0)
	}
}

// operators says whether each holds when the left side is less, equal and greater.
var operators = map[string][3]truth{
	"=": {no, yes, no}, "==": {no, yes, no}, "<=>": {no, yes, no}, "!=": {yes, no, yes}, "<>": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

func relation(leftTerm term, operator string, rightTerm term) (condition, error) {
	left, leftErr := leftTerm.beside(rightTerm.t)
	right, rightErr := rightTerm.beside(leftTerm.t)
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return nil, err
	}
	compare, err := comparer(left.t, right.t)
	if err != nil && left.t.Kind != schema.Void && right.t.Kind != schema.Void {
		return nil, err
	}
	outcomes, nullSafe := operators[operator], operator == "<=>"
	return func(b *column.Batch, row int) truth {
		x, i := left.at(b, row)
		y, j := right.at(b, row)
		switch {
		case i >= 0 && j >= 0:
			return outcomes[1+compare(x, i, y, j)]
		case nullSafe:
			return truthOf(i < 0 && j < 0)
		}
		return unknown
	}, nil
}

// addCheck adds a constraint. Unlike in standard SQL, Delta fails a row for which it is null.
func (s *Set) addCheck(shape *column.Batch, name, sql string) error {
	holds, columns, err := parse(shape, sql)
	if err != nil {
		return err
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	involved, cause := strings.Join(names, ", "), "the row breaks the table's constraint "+name+" ("+sql+")"
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		for row := range b.Rows {
			if found.has(row) || holds(b, row) == yes {
				continue
			}
			values, reason := make([]string, len(columns)), cause
			for i, c := range columns {
				var shown string
				values[i], shown = c.describe(b, row)
				reason += "; " + c.name + " is " + shown
			}
			found.add(Violation{Row: row, Column: involved, Value: strings.Join(values, ", "), Reason: reason, Cause: cause})
		}
	})
	return nil
}

// describe returns a column's value in a row, in full and as a message shows it.
func (o *operand) describe(b *column.Batch, row int) (text, shown string) {
	switch v, i := o.at(b, row); {
	case i < 0:
		return "", "null"
	case o.t.Nested():
		return "", "not null"
	default:
		return v.Text(i), input.Quote(v.Text(i))
	}
}
