package expr

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// number is exact: ± size / 10^scale, or what two machine words cannot hold as a fraction.
type number struct {
	size     words
	negative bool
	scale    int32
	big      *big.Rat
}

type words struct{ high, low uint64 }

// wordDigits is the highest power of ten that a word holds.
const wordDigits = 19

var powers = func() (all [schema.MaxPrecision + 1]words) {
	all[0].low = 1
	for i := 1; i < len(all); i++ {
		all[i], _ = all[i-1].times(10)
	}
	return all
}()

func (w words) less(than words) bool {
	return w.high < than.high || w.high == than.high && w.low < than.low
}

func (w words) times(factor uint64) (_ words, fits bool) {
	carry, low := bits.Mul64(w.low, factor)
	over, high := bits.Mul64(w.high, factor)
	high, carry = bits.Add64(high, carry, 0)
	return words{high, low}, over|carry == 0
}

func (w words) over(divisor uint64) (quotient words, rest uint64) {
	if rest = w.high; rest >= divisor {
		quotient.high, rest = rest/divisor, rest%divisor
	}
	quotient.low, rest = bits.Div64(rest, w.low, divisor)
	return quotient, rest
}

func (w words) plus(v words) (_ words, fits bool) {
	low, carry := bits.Add64(w.low, v.low, 0)
	high, carry := bits.Add64(w.high, v.high, carry)
	return words{high, low}, carry == 0
}

func (w words) minus(v words) words {
	low, borrow := bits.Sub64(w.low, v.low, 0)
	return words{w.high - v.high - borrow, low}
}

// shifted has so many zeros more.
func (w words) shifted(digits int32) (_ words, fits bool) {
	for fits = true; digits > 0 && fits; digits -= wordDigits {
		w, fits = w.times(powers[min(digits, wordDigits)].low)
	}
	return w, fits
}

func whole(n int64) number {
	return number{size: words{low: uint64(max(n, -n))}, negative: n < 0}
}

func numberAt(v *column.Vector, i int32) (n number) {
	if v.Storage == column.Ints {
		n = whole(v.Ints[i])
	} else if n.size = (words{uint64(v.Wide[i].HighBits()), v.Wide[i].LowBits()}); v.Wide[i].HighBits() < 0 {
		n.size, n.negative = words{}.minus(n.size), true
	}
	n.scale = int32(v.Type.Scale)
	return n
}

var decimalForm = lazy.Compile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// readNumber takes digits with a point and an exponent.
func readNumber(text []byte) (n number, ok bool) {
	const longest = 1000
	digits, point := 0, false
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9' && digits < wordDigits:
			n.size.low, digits = n.size.low*10+uint64(c-'0'), digits+1
			if point {
				n.scale++
			}
		case c == '.' && !point:
			point = true
		case i == 0 && (c == '-' || c == '+'):
			n.negative = c == '-'
		case len(text) > longest || !decimalForm().Match(text):
			return n, false
		default:
			n.big, ok = new(big.Rat).SetString(string(bytes.TrimPrefix(text, []byte("+"))))
			return n, ok
		}
	}
	return n, digits > 0
}

// shortest is the number that a finite float is written as.
func shortest(f float64, size int) number {
	var room [32]byte
	n, _ := readNumber(strconv.AppendFloat(room[:0], f, 'f', -1, size))
	return n
}

func tenTo(digits int32) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		return power.Inv(power)
	}
	return power
}

// rat must not be changed.
func (n number) rat() *big.Rat {
	if n.big != nil {
		return n.big
	}
	size := new(big.Int).SetUint64(n.size.high)
	size.Lsh(size, 64).Or(size, new(big.Int).SetUint64(n.size.low))
	if n.negative {
		size.Neg(size)
	}
	r := new(big.Rat).SetInt(size)
	return r.Quo(r, tenTo(n.scale))
}

func (n number) isZero() bool {
	return n.big == nil && n.size == words{} || n.big != nil && n.big.Sign() == 0
}

func (n number) isNegative() bool {
	return n.big == nil && n.negative && !n.isZero() || n.big != nil && n.big.Sign() < 0
}

func (n number) negated() number {
	n.negative = !n.negative
	if n.big != nil {
		n.big = new(big.Rat).Neg(n.big)
	}
	return n
}

// float is the nearest of that size in bits. sure says that it is written with the number's own digits.
func (n number) float(size int) (f float64, sure bool) {
	const sureDigits = 15
	if size == 64 && n.big == nil && n.size.less(powers[sureDigits]) && n.scale >= 0 && n.scale <= wordDigits {
		f = float64(n.size.low) / float64(powers[n.scale].low)
		if n.isNegative() {
			f = -f
		}
		return f, true
	}
	exact := n.rat()
	f, sure = exact.Float64()
	if size == 32 {
		short, fits := exact.Float32()
		f, sure = float64(short), fits
	}
	return f, sure || !math.IsInf(f, 0) && shortest(f, size).rat().Cmp(exact) == 0
}

func (n number) plus(m number) number {
	scale := max(n.scale, m.scale)
	x, xFits := n.size.shifted(scale - n.scale)
	y, yFits := m.size.shifted(scale - m.scale)
	switch sum, fits := x.plus(y); {
	case n.big != nil || m.big != nil || !xFits || !yFits || !fits:
		return number{big: new(big.Rat).Add(n.rat(), m.rat())}
	case n.negative == m.negative:
		return number{size: sum, negative: n.negative, scale: scale}
	case x.less(y):
		return number{size: y.minus(x), negative: m.negative, scale: scale}
	}
	return number{size: x.minus(y), negative: n.negative, scale: scale}
}

func (n number) times(m number) number {
	if m.size.high != 0 {
		n, m = m, n
	}
	if size, fits := n.size.times(m.size.low); fits && m.size.high == 0 && n.big == nil && m.big == nil {
		return number{size: size, negative: n.negative != m.negative, scale: n.scale + m.scale}
	}
	return number{big: new(big.Rat).Mul(n.rat(), m.rat())}
}

// rounding is a way to drop digits.
type rounding uint8

const (
	halfUp rounding = iota
	halfEven
	towardZero
	downward
	upward
)

// dropped is how what has been dropped compares with one unit of what is kept.
type dropped int8

const (
	nothing dropped = iota
	underHalf
	half
	overHalf
)

// awayFromZero reports whether what is kept has to grow by one.
func (mode rounding) awayFromZero(rest dropped, negative, odd bool) bool {
	switch mode {
	case halfUp:
		return rest >= half
	case halfEven:
		return rest > half || rest == half && odd
	}
	return rest != nothing && mode != towardZero && negative == (mode == downward)
}

// over divides to that scale. The divisor is not zero.
func (n number) over(m number, scale int32, mode rounding) (number, dropped) {
	shift := scale - n.scale + m.scale
	size, fits := n.size.shifted(shift)
	if !fits || n.big != nil || m.big != nil || m.size.high != 0 {
		return roundRat(new(big.Rat).Quo(n.rat(), m.rat()), scale, mode)
	}
	q, rest := number{size: size, negative: n.negative != m.negative, scale: scale}, nothing
	divide := func(by uint64) {
		var left uint64
		q.size, left = q.size.over(by)
		// A power of ten is even, so what earlier steps have dropped only tips a tie or a zero.
		earlier := rest != nothing
		rest = half + dropped(cmp.Compare(left, by-left))
		if left == 0 {
			rest = nothing
		}
		if earlier && (rest == nothing || rest == half) {
			rest++
		}
	}
	if m.size.low != 1 {
		divide(m.size.low)
	}
	for ; shift < 0; shift += wordDigits {
		divide(powers[min(-shift, wordDigits)].low)
	}
	if mode.awayFromZero(rest, q.negative, q.size.low%2 == 1) {
		q.size, _ = q.size.plus(words{low: 1}) // It has just been divided.
	}
	return q, rest
}

// rounded has that scale, unless it is too large for that.
func (n number) rounded(scale int32, mode rounding) (number, dropped) {
	if n.scale == scale && n.big == nil {
		return n, nothing
	}
	return n.over(whole(1), scale, mode)
}

func roundRat(exact *big.Rat, scale int32, mode rounding) (number, dropped) {
	scaled := new(big.Rat).Mul(exact, tenTo(scale))
	size, left := new(big.Int).QuoRem(new(big.Int).Abs(scaled.Num()), scaled.Denom(), new(big.Int))
	n, rest := number{negative: exact.Sign() < 0, scale: scale}, nothing
	if left.Sign() != 0 {
		rest = half + dropped(left.Lsh(left, 1).Cmp(scaled.Denom()))
	}
	if mode.awayFromZero(rest, n.negative, size.Bit(0) == 1) {
		size.Add(size, big.NewInt(1))
	}
	if size.BitLen() <= 128 {
		n.size = words{new(big.Int).Rsh(size, 64).Uint64(), new(big.Int).And(size, new(big.Int).SetUint64(math.MaxUint64)).Uint64()}
		return n, rest
	}
	if n.negative {
		size.Neg(size)
	}
	return number{big: scaled.Quo(scaled.SetInt(size), tenTo(scale))}, rest
}

// putNumber takes a number that has no more decimals than the result's type.
func (c *cell) putNumber(n number) problem {
	t := &c.out.Type
	if n, _ = n.rounded(int32(t.Scale), towardZero); n.big != nil {
		return overflows
	}
	limit := powers[t.Precision]
	if t.Precision == 0 {
		limit.low = 1 << 63
		if t.Kind != schema.Long {
			limit.low = narrowLimit(t.Kind)
		}
		if n.negative {
			limit.low++
		}
	}
	if !n.size.less(limit) {
		return overflows
	}
	if n.negative {
		n.size = words{}.minus(n.size)
	}
	if c.out.Storage == column.Ints {
		return c.putInt(int64(n.size.low))
	}
	c.out.Wide = append(c.out.Wide, decimal128.New(int64(n.size.high), n.size.low))
	return fine
}

func narrowLimit(kind schema.Kind) uint64 {
	switch kind {
	case schema.Integer:
		return 1 << 31
	case schema.Short:
		return 1 << 15
	}
	return 1 << 7
}
