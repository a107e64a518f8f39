package expr

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// kernel works out one row's value. It either puts one, or returns why there is none.
type kernel func(c *cell) problem

// call is an operator or a function.
type call struct {
	t      schema.Type
	args   []term
	kernel kernel
	// run may be nil.
	run runKernel
	// takesNulls gives the kernel the rows with a null too. Otherwise those are null.
	takesNulls bool
	// tries turns the kernel's errors into null. divides has the last argument evaluated first, as Spark has a divisor.
	tries, divides bool
	rough          roughUse
	// zeros is above 0 if the call multiplies by that power of ten, as for a percentage, and so only moves the point.
	zeros int
	// exact gives the result for exact arguments, under worksOnRough.
	exact func(x, y *big.Rat) *big.Rat
}

// roughUse says what a call makes of an argument that has been rounded.
type roughUse uint8

const (
	refusesRough roughUse = iota
	keepsRough
	worksOnRough
	// judgesRough leaves it to the kernel.
	judgesRough
)

// cell is what a kernel sees of its row.
type cell struct {
	*run
	call *call
	args []values
	row  int32
	out  *column.Vector
	// rounded is set by a kernel whose value is not exact, under worksOnRough.
	rounded bool
	rough   *roughness
}

func (f *call) typ() schema.Type { return f.t }

func (f *call) eval(r *run, rows []int32) values {
	c := &cell{run: r, call: f, args: make([]values, len(f.args)), out: r.vector(f.t)}
	at, known, asked := r.places(), r.places(), len(rows)
	for k := range f.args {
		if f.divides {
			k = len(f.args) - 1 - k
		}
		c.args[k] = f.args[k].eval(r, rows)
		if !f.takesNulls {
			rows = notNull(c.args[k], rows, known[:0], at)
		}
	}
	for i := 0; f.rough == refusesRough && i < len(c.args); i++ {
		r.needExact(c.args[i], rows)
	}
	var next int32
	for i := 0; i < len(rows); i++ {
		if f.run != nil {
			done := f.run(c, rows[i:])
			for _, row := range rows[i : i+done] {
				at[row], next = next, next+1
			}
			i += done
			if i == len(rows) {
				break
			}
		}
		at[rows[i]] = -1
		if c.work(rows[i]) {
			at[rows[i]], next = next, next+1
		}
	}
	return values{v: c.out, at: at, rough: c.rough, full: int(next) == asked}
}

// work gives the kernel one row, and reports whether that has a value.
func (c *cell) work(row int32) bool {
	f, start := c.call, len(c.out.Bytes)
	c.row, c.rounded = row, false
	p := f.kernel(c)
	if p == fine && c.out.Storage == column.Bytes {
		p = c.endText(start)
	}
	if p != fine {
		c.out.Bytes = c.out.Bytes[:start]
		if p != null && (!f.tries || p == losesDigits || p == unclearTime) {
			c.fail(row, p)
		}
		return false
	}
	if (f.rough == keepsRough || f.rough == worksOnRough) && (c.rounded || c.args[0].isRough(row) || c.args[len(c.args)-1].isRough(row)) {
		c.roughness().rows[row] = true
	}
	return true
}

// roughness is that of the call's values.
func (c *cell) roughness() *roughness {
	if c.rough != nil {
		return c.rough
	}
	f, x, y := c.call, c.args[0], c.args[len(c.args)-1]
	c.rough = &roughness{scale: f.t.Scale, exact: func(row int32) *big.Rat { return f.exact(x.exact(row), y.exact(row)) }}
	switch before := cmp.Or(x.rough, y.rough); {
	case before == nil:
	case f.rough == keepsRough:
		c.rough.scale, c.rough.exact = before.scale, before.exact
	case f.zeros > 0 && before.scale >= 0 && before.scale-f.zeros <= f.t.Scale:
		c.rough.scale = before.scale - f.zeros
	default:
		c.rough.scale = math.MinInt
	}
	return c.rough
}

// fold evaluates a call of constants once. One that fails is left to fail the rows that come to it.
func (b *binder) fold(f *call) term {
	if slices.ContainsFunc(f.args, func(arg term) bool { _, is := arg.(constant); return !is }) {
		return f
	}
	v := vectorOf(f.t)
	if faults := (&Expr{root: f, scope: b.Scope}).Fill(&column.Batch{Rows: 1}, v); len(faults) > 0 {
		return f
	}
	return constant{value: v}
}

func (c *cell) isNull(k int) bool { return c.args[k].at[c.row] < 0 }

func (c *cell) int(k int) int64 { return c.args[k].v.Ints[c.args[k].at[c.row]] }

func (c *cell) float(k int) float64 { return c.args[k].v.Floats[c.args[k].at[c.row]] }

func (c *cell) text(k int) []byte { return c.args[k].v.BytesAt(int(c.args[k].at[c.row])) }

func (c *cell) number(k int) number { return numberAt(c.args[k].v, c.args[k].at[c.row]) }

// intOr and textOr give an argument that may be left out.
func (c *cell) intOr(k int, otherwise int64) int64 {
	if k < len(c.args) {
		return c.int(k)
	}
	return otherwise
}

func (c *cell) textOr(k int, otherwise []byte) []byte {
	if k < len(c.args) {
		return c.text(k)
	}
	return otherwise
}

// mayNot reports whether a loss is one that fails the row.
func (c *cell) mayNot(lost bool) bool { return lost && !c.scope.OfTable }

func (c *cell) putInt(n int64) problem {
	c.out.Ints = append(c.out.Ints, n)
	return fine
}

func (c *cell) putBool(holds bool) problem { return c.putInt(int64(truthOf(holds))) }

// putFloat rounds to the type. finite says that an infinity would be an overflow.
func (c *cell) putFloat(f float64, finite bool) problem {
	if c.out.Type.Kind == schema.Float {
		f = float64(float32(f))
	}
	if c.mayNot(finite && math.IsInf(f, 0)) {
		return overflows
	}
	c.out.Floats = append(c.out.Floats, f)
	return fine
}

func (c *cell) putTime(n int64) problem {
	if !column.InCalendar(c.out.Type.Kind, n) {
		return overflows
	}
	return c.putInt(n)
}

// write adds to the row's text, which ends when the kernel returns.
func (c *cell) write(text []byte) problem {
	c.out.Bytes = append(c.out.Bytes, text...)
	return fine
}

func (c *cell) endText(start int) problem {
	if !c.fits(int64(len(c.out.Bytes) - start)) {
		return tooLong
	}
	c.out.Ends = append(c.out.Ends, uint32(len(c.out.Bytes)))
	return fine
}

// A text may have freeText bytes, or mostGrowth times those of the columns that it is made from.
// So what a chunk of rows can become is bounded.
const freeText, mostGrowth = 4096, 4

func (c *cell) fits(size int64) bool { return size <= freeText || size <= mostGrowth*c.textInRow() }

func (c *cell) textInRow() (size int64) {
	for _, named := range c.Columns {
		if v, i := named.At(c.batch, c.first+int(c.row)); i >= 0 && column.StorageOf(named.Type) == column.Bytes {
			size += int64(len(v.BytesAt(i)))
		}
	}
	return size
}
