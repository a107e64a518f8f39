package expr

import (
	"math/big"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// blockRows are evaluated together. So few keep what lies between two operators in the cache.
const blockRows = 512

// term is a node of the typed tree.
type term interface {
	typ() schema.Type
	// eval gives the values of the chosen rows of a block, and anything for the others. A term asks
	// its parts only for the rows that they can still decide, so that no other row can fail.
	eval(r *run, rows []int32) values
}

// places has, for each row of a block, a place in a vector, or a negative number for null.
type places = [blockRows]int32

// values has a value or a null for each row of a block.
type values struct {
	v  *column.Vector
	at *places
	// full is set where it is known that none of the rows is null.
	full bool
	// rough is nil unless some of the values have been rounded to fit Spark's type.
	rough *roughness
}

// roughness lets a quotient such as 1.00 / 3 go on to what rounds or compares it. That holds Spark's
// value against the exact one, and fails the row if they give different results.
type roughness struct {
	rows [blockRows]bool
	// scale is where the values were rounded, or the least int if they have been worked on since.
	scale int
	exact func(row int32) *big.Rat
}

func (v values) isRough(row int32) bool { return v.rough != nil && v.rough.rows[row] }

func (v values) exact(row int32) *big.Rat {
	if v.isRough(row) {
		return v.rough.exact(row)
	}
	return numberAt(v.v, v.at[row]).rat()
}

// Fault is a row for which an expression has no value.
type Fault struct {
	Row int
	// Problem follows the expression in a sentence, and holds no value.
	Problem string
}

// problem is why a row has no value.
type problem uint8

const (
	fine problem = iota
	// null is no fault: the value is null.
	null
	overflows
	dividesByZero
	losesDigits
	roundsTwice
	unreadable
	unclearTime
	tooLong
	badArgument
)

var problems = [...]string{
	overflows:     "overflows",
	dividesByZero: "divides by zero",
	losesDigits:   "would lose digits, which only round, floor and ceil may drop",
	roundsTwice:   "would lose digits in a quotient or a product on the way, which changes the result: divide last, or give the numbers more decimals",
	unreadable:    "is given text that is not a value of the type which it is converted to",
	unclearTime:   "would lose digits of a time, or guess at one that a change of the clocks skips or repeats",
	tooLong:       "gives a text that is past the limit of 4,096 bytes, or four times that of its columns",
	badArgument:   "gives a function a value that it does not take",
}

// run is the evaluation of one expression on one batch. What it lends lasts for one block.
type run struct {
	*Expr
	batch *column.Batch
	// first is the batch's row at which the block starts.
	first  int
	faults [blockRows]problem
	failed bool

	vectors                 []*column.Vector
	lists                   []*places
	usedVectors, usedPlaces int
}

var runs = sync.Pool{New: func() any { return new(run) }}

// every counts the rows of a block, and the two others put all of them at one place.
var every, allFirst, allNull = func() (every, first, none *places) {
	every, first, none = new(places), new(places), new(places)
	for row := range every {
		every[row], none[row] = int32(row), -1
	}
	return every, first, none
}()

func (r *run) vector(t schema.Type) *column.Vector {
	if r.usedVectors == len(r.vectors) {
		r.vectors = append(r.vectors, vectorOf(t))
	}
	v := r.vectors[r.usedVectors]
	r.usedVectors++
	v.Reset()
	v.Type, v.Storage = t, column.StorageOf(t)
	return v
}

func (r *run) places() *places {
	if r.usedPlaces == len(r.lists) {
		r.lists = append(r.lists, new(places))
	}
	r.usedPlaces++
	return r.lists[r.usedPlaces-1]
}

func (r *run) copyOf(rows []int32) []int32 { return append(r.places()[:0], rows...) }

// fail keeps a row's first problem.
func (r *run) fail(row int32, p problem) {
	r.failed = true
	if r.faults[row] == fine {
		r.faults[row] = p
	}
}

// needExact fails the rows whose values have been rounded.
func (r *run) needExact(v values, rows []int32) {
	for i := 0; v.rough != nil && i < len(rows); i++ {
		if v.rough.rows[rows[i]] {
			r.fail(rows[i], losesDigits)
		}
	}
}

// each gives take the values of one block after another, with a null for each row that has failed.
func (e *Expr) each(b *column.Batch, take func(first int, in *column.Vector, at []int32)) (faults []Fault) {
	r := runs.Get().(*run)
	r.Expr, r.batch = e, b
	for r.first = 0; r.first < b.Rows; r.first += blockRows {
		rows := every[:min(blockRows, b.Rows-r.first)]
		r.usedVectors, r.usedPlaces = 0, 0
		v := e.root.eval(r, rows)
		r.needExact(v, rows)
		at := v.at[:len(rows)]
		if r.failed {
			at = r.copyOf(at)
			for row, p := range r.faults {
				if p != fine {
					at[row], faults = -1, append(faults, Fault{Row: r.first + row, Problem: problems[p]})
				}
			}
			r.faults, r.failed = [blockRows]problem{}, false
		}
		take(r.first, v.v, at)
	}
	r.Expr, r.batch = nil, nil
	runs.Put(r)
	return faults
}

// Test says for each row whether a condition is true, and so neither false, null nor a fault.
func (e *Expr) Test(b *column.Batch) ([]bool, []Fault) {
	holds := make([]bool, b.Rows)
	faults := e.each(b, func(first int, in *column.Vector, at []int32) {
		for row, i := range at {
			holds[first+row] = i >= 0 && in.Ints[i] != 0
		}
	})
	return holds, faults
}

// Fill adds each row's value to the vector of a column of the expression's type, and a null for each fault.
func (e *Expr) Fill(b *column.Batch, to *column.Vector) []Fault {
	return e.each(b, func(_ int, in *column.Vector, at []int32) {
		if in.Dense() && slices.Equal(at, every[:len(at)]) {
			to.AppendRows(in, 0, len(at))
			return
		}
		for _, i := range at {
			if i < 0 {
				to.AppendNull(0)
			} else {
				to.AppendValue(in, int(i))
			}
		}
	})
}

// Column is a column or a member of a struct. It is not null where the batch's leaf at Leaf reaches Def.
type Column struct {
	Name string
	Type schema.Type
	Leaf int
	Def  uint8
	// own marks a column's value in the file.
	own bool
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

func (c *Column) eval(r *run, rows []int32) values {
	out := values{v: r.batch.Leaves[c.Leaf], at: r.places()}
	if out.full = out.v.Dense(); out.full {
		for _, row := range rows {
			out.at[row] = int32(r.first) + row
		}
		return out
	}
	for _, row := range rows {
		_, i := c.At(r.batch, r.first+int(row))
		out.at[row] = int32(i)
	}
	return out
}

// constant has one value, or none for NULL. written means that it is a literal.
type constant struct {
	value   *column.Vector
	written bool
}

func (c constant) typ() schema.Type { return c.value.Type }

func (c constant) eval(*run, []int32) values {
	if c.value.Values() == 0 {
		return values{v: c.value, at: allNull}
	}
	return values{v: c.value, at: allFirst, full: true}
}
