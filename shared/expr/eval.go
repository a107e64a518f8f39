package expr

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// term is a node of the typed tree.
type term interface {
	typ() schema.Type
	// eval gives the values of the chosen rows of a batch, and anything for the others. A term asks
	// its parts only for the rows that they can still decide.
	eval(b *column.Batch, rows []int32) Values
}

// Values has a value or a null for each row of a batch. It holds until the batch changes.
type Values struct {
	Vector *column.Vector
	// places has each row's place in Vector. If it is nil, all rows have the place same.
	places []int32
	same   int32
}

// Eval gives the expression's value in each row.
func (e *Expr) Eval(b *column.Batch) Values {
	rows := make([]int32, b.Rows)
	for i := range rows {
		rows[i] = int32(i)
	}
	return e.root.eval(b, rows)
}

// At gives the place in Vector of a row's value, which is negative for a null.
func (v Values) At(row int) int {
	if v.places == nil {
		return int(v.same)
	}
	return int(v.places[row])
}

// True reports whether a condition is true in a row, and so neither false nor null.
func (v Values) True(row int) bool { return v.truth(int32(row)) == yes }

// truth is SQL's logic of three values. Each is its own place in booleans.
type truth = int32

const (
	unknown truth = iota - 1
	no
	yes
)

var booleans = &column.Vector{Type: schema.Type{Kind: schema.Boolean}, Storage: column.Ints, Ints: []int64{0, 1}}

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (v Values) truth(row int32) truth {
	if i := v.At(int(row)); i >= 0 {
		return truth(v.Vector.Ints[i])
	}
	return unknown
}

// Column is a column or a member of a struct. It is not null where the batch's leaf at Leaf reaches Def.
type Column struct {
	Name string
	Type schema.Type
	Leaf int
	Def  uint8
}

// At finds the column's value in a row. Its place is negative for a null.
func (c *Column) At(b *column.Batch, row int) (*column.Vector, int) {
	v := b.Leaves[c.Leaf]
	start := v.Start(row)
	if v.DefAt(int(start.Entry)) < c.Def {
		return v, -1
	}
	return v, int(start.Value)
}

func (c *Column) typ() schema.Type { return c.Type }

func (c *Column) eval(b *column.Batch, rows []int32) Values {
	if b.Leaves[c.Leaf].Dense() && len(rows) == b.Rows {
		return Values{Vector: b.Leaves[c.Leaf], places: slices.Clone(rows)}
	}
	return each(b, rows, b.Leaves[c.Leaf], func(row int32) int32 {
		_, i := c.At(b, int(row))
		return int32(i)
	})
}

// each makes Values of the place in a vector that it is given for each row.
func each(b *column.Batch, rows []int32, in *column.Vector, place func(row int32) int32) Values {
	places := make([]int32, b.Rows)
	for _, row := range rows {
		places[row] = place(row)
	}
	return Values{Vector: in, places: places}
}

// constant has one value, or none for NULL.
type constant struct{ value *column.Vector }

func (c constant) typ() schema.Type { return c.value.Type }

func (c constant) eval(*column.Batch, []int32) Values {
	return Values{Vector: c.value, same: int32(c.value.Values() - 1)}
}

// condition is embedded in the terms that are true, false or null.
type condition struct{}

func (condition) typ() schema.Type { return booleans.Type }

type isNull struct {
	condition
	of term
}

func (n isNull) eval(b *column.Batch, rows []int32) Values {
	of := n.of.eval(b, rows)
	return each(b, rows, booleans, func(row int32) truth { return truthOf(of.At(int(row)) < 0) })
}

type not struct {
	condition
	of term
}

func (n not) eval(b *column.Batch, rows []int32) Values {
	of := n.of.eval(b, rows)
	return each(b, rows, booleans, func(row int32) truth { return [...]truth{unknown, yes, no}[of.truth(row)-unknown] })
}

// junction is AND if no is decisive, and OR if yes is.
type junction struct {
	condition
	decisive truth
	parts    []term
}

func (j junction) eval(b *column.Batch, rows []int32) Values {
	return join(b, rows, j.decisive, j.parts, func(part term, open []int32) func(int32) truth { return part.eval(b, open).truth })
}

// join asks each part about the rows that no earlier one has decided.
func join[Part any](b *column.Batch, rows []int32, decisive truth, parts []Part, ask func(part Part, open []int32) func(row int32) truth) Values {
	truths, open := make([]truth, b.Rows), slices.Clone(rows)
	for i := 0; i < len(parts) && len(open) > 0; i++ {
		answer, left := ask(parts[i], open), open[:0]
		for _, row := range open {
			t := answer(row)
			if t != decisive {
				left = append(left, row)
			}
			if t == decisive || truths[row] != unknown {
				truths[row] = t
			}
		}
		open = left
	}
	return Values{Vector: booleans, places: truths}
}

// operators says whether each holds when the left side is less, equal and greater.
var operators = map[string][3]truth{
	"=": {no, yes, no}, "==": {no, yes, no}, "<=>": {no, yes, no}, "!=": {yes, no, yes}, "<>": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

// comparisons is one comparison, or the several of IN or BETWEEN, joined as in a junction.
type comparisons struct {
	condition
	decisive truth
	// subject is the left side of all. It is nil for a literal, which has a type of its own in each.
	subject term
	all     []comparison
}

type comparison struct {
	left, right term
	order       column.Comparison
	outcomes    [3]truth
	nullSafe    bool
}

func (c comparisons) eval(b *column.Batch, rows []int32) Values {
	var left Values
	if c.subject != nil {
		left = c.subject.eval(b, rows)
	}
	return join(b, rows, c.decisive, c.all, func(one comparison, open []int32) func(int32) truth {
		if c.subject == nil {
			left = one.left.eval(b, open)
		}
		right := one.right.eval(b, open)
		return func(row int32) truth {
			switch i, j := left.At(int(row)), right.At(int(row)); {
			case i >= 0 && j >= 0:
				return one.outcomes[1+one.order(left.Vector, i, right.Vector, j)]
			case one.nullSafe:
				return truthOf(i < 0 && j < 0)
			}
			return unknown
		}
	})
}
