package expr

import (
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// runKernel puts the values of the first rows for as long as they are usual ones, and counts them. The
// call's kernel then takes one row. Each is the commonest case of a kernel, in a loop of its own.
type runKernel func(c *cell, rows []int32) int

// Two numbers below smallLimit cannot overflow a word when they are added, nor two below factorLimit when multiplied.
const smallLimit, factorLimit = 1 << 61, 1 << 31

// limitOf is a size below which a type has every value.
func limitOf(t schema.Type) int64 {
	switch t.Kind {
	case schema.Decimal:
		return int64(powers[t.Precision].low)
	case schema.Long:
		return math.MaxInt64
	}
	return int64(narrowLimit(t.Kind))
}

// room gives the places for the values of so many rows, of which keep then takes the first.
func (c *cell) room(rows int) []int64 {
	c.out.Ints = slices.Grow(c.out.Ints, rows)
	return c.out.Ints[len(c.out.Ints):][:rows]
}

func (c *cell) keep(count int) int {
	c.out.Ints = c.out.Ints[:len(c.out.Ints)+count]
	return count
}

// inWords is an operator on numbers of one word, or with = a cast. It is nil if that would take more than a factor for each side.
func inWords(symbol byte, x, y, result schema.Type) runKernel {
	xShift, yShift := result.Scale-x.Scale, result.Scale-y.Scale
	switch symbol {
	case '*':
		xShift, yShift = result.Scale-x.Scale-y.Scale, 0
	case '/':
		xShift, yShift = result.Scale-x.Scale+y.Scale, 0
	}
	if symbol == 0 || min(xShift, yShift) < 0 || max(xShift, yShift) >= wordDigits ||
		slices.ContainsFunc([]schema.Type{x, y, result}, func(t schema.Type) bool { return column.StorageOf(t) != column.Ints }) {
		return nil
	}
	xFactor, yFactor, limit := int64(powers[xShift].low), int64(powers[yShift].low), limitOf(result)
	xLimit, yLimit := smallLimit/xFactor, smallLimit/yFactor
	if symbol == '*' {
		xLimit, yLimit = factorLimit/xFactor, factorLimit
	}
	return func(c *cell, rows []int32) int {
		xs, ys, out := c.args[0], c.args[len(c.args)-1], c.room(len(rows))
		if xs.rough != nil || ys.rough != nil {
			return 0
		}
		var rough *roughness
		if symbol == '/' && !c.scope.OfTable {
			rough = c.roughness()
		}
		for i, row := range rows {
			a, b := xs.v.Ints[xs.at[row]], ys.v.Ints[ys.at[row]]
			if !within(a, xLimit) || !within(b, yLimit) || b == 0 && (symbol == '/' || symbol == '%') {
				return c.keep(i)
			}
			rest := int64(0)
			a, b = a*xFactor, b*yFactor
			switch symbol {
			case '=':
			case '+':
				a += b
			case '-':
				a -= b
			case '*':
				a *= b
			case '%':
				a %= b
			default:
				a, rest = divideHalfUp(a, b)
			}
			out[i] = a
			if !within(a, limit) {
				return c.keep(i)
			}
			if rough != nil {
				rough.rows[row] = rest != 0
			}
		}
		return c.keep(len(rows))
	}
}

func within(n, limit int64) bool { return n < limit && n > -limit }

// divideHalfUp takes numbers below smallLimit. rest is the size of what a division toward zero leaves.
func divideHalfUp(a, b int64) (quotient, rest int64) {
	quotient, rest = a/b, max(a%b, -(a%b))
	// Whether it goes up cannot be predicted, so this has no branch.
	up := (max(b, -b) - 1 - 2*rest) >> 63
	return quotient + up&((a^b)>>63|1), rest
}

// roundingWords is round on a decimal of one word.
func roundingWords(from, to schema.Type) runKernel {
	if from.Kind != schema.Decimal || column.StorageOf(from) != column.Ints || column.StorageOf(to) != column.Ints {
		return nil
	}
	unit := int64(powers[from.Scale-to.Scale].low)
	return func(c *cell, rows []int32) int {
		xs, out := c.args[0], c.room(len(rows))
		if xs.rough != nil && xs.rough.scale <= to.Scale {
			return 0
		}
		for i, row := range rows {
			rounded, rest := divideHalfUp(xs.v.Ints[xs.at[row]], unit)
			out[i] = rounded
			if 2*rest == unit && xs.isRough(row) {
				return c.keep(i)
			}
		}
		return c.keep(len(rows))
	}
}

// datesOfTimes is the date of a timestamp, where that needs no zone.
func datesOfTimes(c *cell, rows []int32) int {
	xs, out := c.args[0], c.room(len(rows))
	if xs.v.Type.Kind == schema.Timestamp && c.scope.Zone != time.UTC {
		return 0
	}
	for i, row := range rows {
		out[i] = floorDiv(xs.v.Ints[xs.at[row]], microsInDay)
		if !column.InCalendar(schema.Date, out[i]) {
			return c.keep(i)
		}
	}
	return c.keep(len(rows))
}

// recasingASCII is upper or lower. It changes the letters from first on.
func recasingASCII(first byte) runKernel {
	return func(c *cell, rows []int32) int {
		xs, out := c.args[0], c.out.Bytes
		for i, row := range rows {
			var all byte
			for _, letter := range xs.v.BytesAt(int(xs.at[row])) {
				all |= letter
				if letter-first < 26 {
					letter ^= 'a' - 'A'
				}
				out = append(out, letter)
			}
			if all >= utf8.RuneSelf {
				rows = rows[:i]
				break
			}
			c.out.Bytes, c.out.Ends = out, append(c.out.Ends, uint32(len(out)))
		}
		return len(rows)
	}
}

// trimmingSpaces is trim of one argument.
func trimmingSpaces(c *cell, rows []int32) int {
	if len(c.args) > 1 {
		return 0
	}
	xs := c.args[0]
	for _, row := range rows {
		text := xs.v.BytesAt(int(xs.at[row]))
		for len(text) > 0 && text[0] == ' ' {
			text = text[1:]
		}
		for len(text) > 0 && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		c.out.AppendBytes(text)
	}
	return len(rows)
}

// quickly gives a function's calls a runKernel.
func quickly(f function, run runKernel) function {
	return function{least: f.least, most: f.most, bind: func(b *binder, args []term) (term, error) {
		t, err := f.bind(b, args)
		if made, is := t.(*call); is {
			made.run = run
		}
		return t, err
	}}
}
