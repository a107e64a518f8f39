package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// operator is one of + - * / % and their kin, for each kind of number.
type operator struct {
	// symbol is zero unless inWords has it.
	symbol byte
	// size gives Spark's precision and scale of the result.
	size func(a, b schema.Type) (precision, scale int)
	// apply may leave digits beyond the scale.
	apply func(x, y number, scale int32) (number, dropped)
	float func(x, y float64) float64
	// exact is nil if the arguments have to be.
	exact   func(z, x, y *big.Rat) *big.Rat
	divides bool
	// ofIntegers is the kind of the result for two integers, if that is not the wider of theirs.
	ofIntegers schema.Kind
}

func sumSize(a, b schema.Type) (precision, scale int) {
	scale = max(a.Scale, b.Scale)
	return max(a.Precision-a.Scale, b.Precision-b.Scale) + scale + 1, scale
}

func restSize(a, b schema.Type) (precision, scale int) {
	scale = max(a.Scale, b.Scale)
	return min(a.Precision-a.Scale, b.Precision-b.Scale) + scale, scale
}

func remainder(x, y number) number {
	q, _ := x.over(y, 0, towardZero)
	return x.plus(q.times(y).negated())
}

// leastScale is what Spark keeps of a fraction, however large the whole part may be.
const leastScale = 6

var (
	adding = operator{symbol: '+', size: sumSize, exact: (*big.Rat).Add, float: func(x, y float64) float64 { return x + y },
		apply: func(x, y number, _ int32) (number, dropped) { return x.plus(y), nothing }}
	subtracting = operator{symbol: '-', size: sumSize, exact: (*big.Rat).Sub, float: func(x, y float64) float64 { return x - y },
		apply: func(x, y number, _ int32) (number, dropped) { return x.plus(y.negated()), nothing }}
	multiplying = operator{symbol: '*', exact: (*big.Rat).Mul, float: func(x, y float64) float64 { return x * y },
		size:  func(a, b schema.Type) (int, int) { return a.Precision + b.Precision + 1, a.Scale + b.Scale },
		apply: func(x, y number, _ int32) (number, dropped) { return x.times(y), nothing }}
	dividing = operator{symbol: '/', divides: true, ofIntegers: schema.Double, exact: (*big.Rat).Quo, float: func(x, y float64) float64 { return x / y },
		size: func(a, b schema.Type) (int, int) {
			scale := max(leastScale, a.Scale+b.Precision+1)
			return a.Precision - a.Scale + b.Scale + scale, scale
		},
		apply: func(x, y number, scale int32) (number, dropped) { return x.over(y, scale, halfUp) }}
	dividingWhole = operator{divides: true, ofIntegers: schema.Long, apply: func(x, y number, _ int32) (number, dropped) {
		q, _ := x.over(y, 0, towardZero)
		return q, nothing
	}}
	modulo = operator{symbol: '%', divides: true, size: restSize, float: math.Mod,
		apply: func(x, y number, _ int32) (number, dropped) { return remainder(x, y), nothing }}
	positiveModulo = operator{divides: true, size: restSize,
		float: func(x, y float64) float64 {
			if rest := math.Mod(x, y); rest >= 0 {
				return rest
			}
			return math.Mod(math.Mod(x, y)+y, y)
		},
		apply: func(x, y number, _ int32) (number, dropped) {
			rest := remainder(x, y)
			if rest.isNegative() {
				rest = remainder(rest.plus(y), y)
			}
			return rest, nothing
		}}
)

// needNumbers gives a null the type of the number beside it.
func needNumbers(args []term) error {
	for i, arg := range args {
		t := arg.typ()
		if other := args[len(args)-1-i].typ(); t.Kind == schema.Void && other.Numeric() {
			args[i] = nullOf(other)
		} else if t.Kind == schema.Void {
			args[i] = nullOf(of(schema.Double))
		} else if !t.Numeric() {
			return fmt.Errorf("takes numbers, and is given a value of type %s: convert it with cast", t)
		}
	}
	return nil
}

func (o operator) bind(b *binder, args []term) (term, error) {
	f, err := o.call(b, args)
	if err != nil {
		return nil, err
	}
	return b.fold(f), nil
}

func (o operator) call(b *binder, args []term) (*call, error) {
	if err := needNumbers(args); err != nil {
		return nil, err
	}
	t, err := wider(args[0].typ(), args[1].typ())
	switch {
	case isFloat(t) && o.float == nil:
		return nil, errors.New("takes no float or double")
	case o.ofIntegers != "" && (t.Kind != schema.Decimal || o.size == nil):
		t = of(o.ofIntegers)
	case t.Kind == schema.Decimal:
		precision, scale := o.size(operandType(args[0]), operandType(args[1]))
		if precision > schema.MaxPrecision {
			scale = max(schema.MaxPrecision-(precision-scale), min(scale, leastScale))
		}
		t = decimalOf(precision, scale)
	}
	f := &call{t: t, args: args, divides: o.divides, kernel: o.onNumbers, run: inWords(o.symbol, args[0].typ(), args[1].typ(), t)}
	if o.exact != nil && t.Kind == schema.Decimal {
		f.rough, f.exact = worksOnRough, func(x, y *big.Rat) *big.Rat { return o.exact(new(big.Rat), x, y) }
	}
	for _, arg := range args {
		if c, is := arg.(constant); is && o.symbol == '*' && isInteger(c.typ()) && c.value.Values() > 0 {
			f.zeros = slices.Index(powers[:wordDigits], words{low: uint64(c.value.Ints[0])})
		}
	}
	for i := 0; isFloat(t) && i < len(args) && err == nil; i++ {
		f.kernel = o.onFloats
		args[i], err = b.convert(args[i], t)
	}
	return f, err
}

// operandType is the decimal type of what stands beside a decimal. A literal has no more digits than it shows.
func operandType(t term) schema.Type {
	if c, is := t.(constant); is && c.written && isInteger(c.typ()) && c.typ().Kind != schema.Byte {
		return decimalOf(len(strings.TrimPrefix(strconv.FormatInt(c.value.Ints[0], 10), "-")), 0)
	}
	return asDecimal(t.typ())
}

func (o *operator) onNumbers(c *cell) problem {
	x, y, scale := c.number(0), c.number(1), int32(c.out.Type.Scale)
	if o.divides && (y.isZero() || c.args[1].isRough(c.row) && c.args[1].exact(c.row).Sign() == 0) {
		return dividesByZero
	}
	n, early := o.apply(x, y, scale)
	n, late := n.rounded(scale, halfUp)
	p := c.putNumber(n)
	c.rounded = p == fine && c.mayNot(early != nothing || late != nothing)
	return p
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

func (o *operator) onFloats(c *cell) problem {
	x, y := c.float(0), c.float(1)
	if o.divides && y == 0 {
		return dividesByZero
	}
	return c.putFloat(o.float(x, y), finite(x) && finite(y))
}

// orDays lets an operator also move a date by days.
func orDays(o operator, days string) function {
	return function{least: 2, most: 2, bind: func(b *binder, args []term) (term, error) {
		switch left, right := args[0].typ(), args[1].typ(); {
		case left.Kind == schema.Date && isInteger(right):
			return functions[days].bind(b, args)
		case left.Temporal() || right.Temporal():
			return nil, errors.New("moves a date by a number of days, or a time by an interval, as in day + INTERVAL 1 MONTH; datediff counts the days between two dates")
		}
		return o.bind(b, args)
	}}
}

func bindTryDivide(b *binder, args []term) (term, error) {
	f, err := dividing.call(b, args)
	if err != nil {
		return nil, err
	}
	f.tries = true
	return f, nil
}

// signed is negative, or with onlyNegatives abs.
func signed(onlyNegatives bool) function {
	return function{least: 1, most: 1, bind: func(b *binder, args []term) (term, error) {
		if err := needNumbers(args); err != nil {
			return nil, err
		}
		f := &call{t: args[0].typ(), args: args, rough: worksOnRough}
		f.exact = func(x, _ *big.Rat) *big.Rat {
			if onlyNegatives {
				return new(big.Rat).Abs(x)
			}
			return new(big.Rat).Neg(x)
		}
		f.kernel = func(c *cell) problem {
			switch {
			case isFloat(c.out.Type) && onlyNegatives:
				return c.putFloat(math.Abs(c.float(0)), false)
			case isFloat(c.out.Type):
				return c.putFloat(-c.float(0), false)
			case onlyNegatives && !c.number(0).negative:
				return c.putNumber(c.number(0))
			}
			return c.putNumber(c.number(0).negated())
		}
		return b.fold(f), nil
	}}
}

// rounder is round, bround, floor or ceil.
func rounder(mode rounding) function {
	return function{least: 1, most: 2, bind: func(b *binder, args []term) (term, error) {
		if err := needNumbers(args[:1]); err != nil {
			return nil, err
		}
		t, scale, directed := args[0].typ(), 0, mode == downward || mode == upward
		if len(args) == 2 {
			c, is := args[1].(constant)
			if !is || !isInteger(c.typ()) || c.value.Values() == 0 || max(c.value.Ints[0], -c.value.Ints[0]) > schema.MaxPrecision || c.value.Ints[0] == math.MinInt64 {
				return nil, fmt.Errorf("takes the decimals to keep as a constant from -%d to %[1]d", schema.MaxPrecision)
			}
			scale = int(c.value.Ints[0])
			if directed && isFloat(t) {
				return nil, errors.New("keeps decimals only of a decimal: convert the number with cast")
			} else if directed {
				t = asDecimal(t)
			}
		}
		switch digits, kept := t.Precision-t.Scale+1, max(0, min(t.Scale, scale)); {
		case t.Kind == schema.Decimal && (t.Scale > 0 || !directed || len(args) == 2):
			t = decimalOf(max(digits, 1-scale)+kept, kept)
		case t.Kind != schema.Decimal && directed:
			t = of(schema.Long)
		}
		f := &call{t: t, args: args[:1], rough: judgesRough, kernel: func(c *cell) problem { return round(c, int32(scale), mode) }}
		if mode == halfUp && scale >= 0 {
			f.run = roundingWords(args[0].typ(), t)
		}
		return b.fold(f), nil
	}}
}

func round(c *cell, scale int32, mode rounding) problem {
	arg := &c.args[0]
	if isFloat(arg.v.Type) {
		return roundFloat(c, c.float(0), scale, mode)
	}
	x := c.number(0)
	n, rest := x.rounded(min(scale, x.scale), mode)
	// One earlier rounding, at a later digit, can only have moved a value onto a tie or a whole unit.
	if arg.isRough(c.row) && (arg.rough.scale <= int(scale) || rest == half || rest == nothing && mode > halfEven) {
		if exact, _ := roundRat(arg.exact(c.row), scale, mode); !exact.plus(n.negated()).isZero() {
			return roundsTwice
		}
	}
	return c.putNumber(n)
}

func roundFloat(c *cell, f float64, scale int32, mode rounding) problem {
	switch {
	case mode == downward:
		return c.putWhole(math.Floor(f))
	case mode == upward:
		return c.putWhole(math.Ceil(f))
	case !finite(f):
		return c.putFloat(f, false)
	}
	n := shortest(f, 64)
	if n.big != nil || n.scale > scale {
		n, _ = n.rounded(scale, mode)
	}
	f, _ = n.float(bitsOf(c.out.Type))
	return c.putFloat(f, true)
}

func bitsOf(t schema.Type) int {
	if t.Kind == schema.Float {
		return 32
	}
	return 64
}

// putWhole takes a float without a fraction.
func (c *cell) putWhole(f float64) problem {
	if f >= -(1<<63) && f < 1<<63 {
		return c.putNumber(whole(int64(f)))
	}
	return overflows
}

// onFloat is a function of one double. Where defined says no, it is null.
func onFloat(f func(float64) float64, defined func(float64) bool) function {
	return simple(schema.Double, func(c *cell) problem {
		if defined != nil && !defined(c.float(0)) {
			return null
		}
		return c.putFloat(f(c.float(0)), finite(c.float(0)))
	}, 1, schema.Double)
}

func sign(f float64) float64 {
	if f == 0 || math.IsNaN(f) {
		return f
	}
	return math.Copysign(1, f)
}
