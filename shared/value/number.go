package value

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

const (
	notNumber Problem = "is not a number"
	notWhole  Problem = "is not a whole number"
	tooLarge  Problem = "is too large"
	tooSmall  Problem = "is too close to zero"

	// maxDigits is the precision of the widest decimal, and wordDigits what always fits an int64.
	maxDigits  = 38
	wordDigits = 18
	// maxExponent is far beyond any type, and keeps sums of exponents from overflowing.
	maxExponent = 1 << 28
)

var powers = func() (p [20]uint64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = 10 * p[i-1]
	}
	return p
}()

// number is digits × 10^exponent, read from any accepted spelling. It is reused for its buffer.
type number struct {
	negative bool
	// digits has no zero at either end, and is empty for zero.
	digits   []byte
	exponent int
	// How it was written: the digits after the decimal mark, and what inference wants to know.
	places                                    int
	pointed, scientific, signedExponent, code bool
}

// read parses text. It is the slow tail of every numeric type.
func (n *number) read(text []byte, d *Dialect) Problem {
	text = bytes.TrimSpace(text)
	if n.parse(text, d) {
		return ""
	}
	switch {
	case len(bytes.TrimLeft(text, "0123456789+-eE"+numberMarks)) == 0 && bytes.ContainsAny(text, numberMarks) && isDigit(text[len(text)-1]):
		return d.markProblem
	case isMarkedNumber(peel(text).digits):
		return needsAccounting
	case unitOf(text) != nil:
		return needsUnit
	}
	return notNumber
}

func (n *number) parse(text []byte, d *Dialect) bool {
	*n = number{digits: n.digits[:0]}
	switch {
	case hasPrefix(text, "-"):
		n.negative, text = true, text[1:]
	case hasPrefix(text, "−"):
		n.negative, text = true, text[len("−"):]
	case hasPrefix(text, "+"):
		n.code, text = true, text[1:]
	}
	whole := n.take(text)
	zeroFirst := whole > 0 && text[0] == '0'
	n.code = n.code || zeroFirst && whole > 1
	text = text[whole:]
	for mark := d.thousandsAt(text); mark > 0; mark = d.thousandsAt(text) {
		if whole == 0 || whole > 3 || zeroFirst || n.take(text[mark:]) != 3 {
			return false
		}
		text = text[mark+3:]
	}
	if len(text) > 0 && text[0] == d.point {
		n.pointed, n.places = true, n.take(text[1:])
		text = text[1+n.places:]
	}
	if whole+n.places == 0 || len(text) > 0 && !n.parseExponent(text) {
		return false
	}
	n.exponent -= n.places
	for len(n.digits) > 0 && n.digits[len(n.digits)-1] == '0' {
		n.digits, n.exponent = n.digits[:len(n.digits)-1], n.exponent+1
	}
	if len(n.digits) == 0 {
		n.exponent = 0
	}
	return true
}

// take adds the digits that text starts with, and counts them.
func (n *number) take(text []byte) int {
	count := 0
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	run := text[:count]
	for len(n.digits) == 0 && len(run) > 0 && run[0] == '0' {
		run = run[1:]
	}
	n.digits = append(n.digits, run...)
	return count
}

func (d *Dialect) thousandsAt(text []byte) int {
	for _, mark := range d.thousands {
		if hasPrefix(text, mark) {
			return len(mark)
		}
	}
	return 0
}

func (n *number) parseExponent(text []byte) bool {
	if text[0]|0x20 != 'e' {
		return false
	}
	text, n.scientific = text[1:], true
	negative := hasPrefix(text, "-")
	if n.signedExponent = negative || hasPrefix(text, "+"); n.signedExponent {
		text = text[1:]
	}
	for _, c := range text {
		if !isDigit(c) {
			return false
		}
		n.exponent = int(min(int64(n.exponent)*10+int64(c-'0'), maxExponent))
	}
	if negative {
		n.exponent = -n.exponent
	}
	return len(text) > 0
}

// wholeDigits counts the digits before the decimal mark. It is negative below 0.1.
func (n *number) wholeDigits() int { return len(n.digits) + n.exponent }

// scaled gives the number times 10^scale, which must be whole and have at most precision digits.
func (n *number) scaled(precision, scale int) (decimal128.Num, Problem) {
	zeros := n.exponent + scale
	switch {
	case len(n.digits) == 0:
		return decimal128.Num{}, ""
	case len(n.digits)+zeros > precision:
		return decimal128.Num{}, tooLarge
	case zeros < 0:
		return decimal128.Num{}, notWhole
	}
	var high, low uint64
	for i := range len(n.digits) + zeros {
		var carry, digit uint64
		if i < len(n.digits) {
			digit = uint64(n.digits[i] - '0')
		}
		carry, low = bits.Mul64(low, 10)
		high = high*10 + carry
		low, carry = bits.Add64(low, digit, 0)
		high += carry
	}
	return signed(high, low, n.negative), ""
}

func signed(high, low uint64, negative bool) decimal128.Num {
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, _ = bits.Sub64(0, high, borrow)
	}
	return decimal128.New(int64(high), low)
}

func (n *number) integer() (int64, Problem) {
	wide, problem := n.scaled(wordDigits+1, 0)
	if whole := int64(wide.LowBits()); wide.HighBits() == whole>>63 {
		return whole, problem
	}
	return 0, tooLarge
}

// float gives the nearest float of that many bits, unless it is infinite or a false zero.
func (n *number) float(size int) (float64, Problem) {
	var f float64
	if count := len(n.digits); count > 0 {
		// strconv would allocate an error for what is far out of range.
		if n.wholeDigits() > 309 {
			return 0, tooLarge
		}
		// As 0.digits, since strconv misjudges an exponent that very many digits make up for.
		n.digits = strconv.AppendInt(append(append(append(n.digits, '.'), n.digits[:count]...), 'e'), int64(n.wholeDigits()), 10)
		spelled := n.digits[count:]
		f, _ = strconv.ParseFloat(unsafe.String(&spelled[0], len(spelled)), size) // Only the range can be wrong, and f shows it.
		n.digits = n.digits[:count]
		if math.IsInf(f, 0) {
			return 0, tooLarge
		}
		if f == 0 {
			return 0, tooSmall
		}
	}
	if n.negative {
		f = -f
	}
	return f, ""
}

// nonFinite reads NaN and the infinities.
func nonFinite(text []byte) (float64, bool) {
	text, sign := bytes.TrimSpace(text), 1
	if equalFold(text, "nan") {
		// The NaN that other engines write. Go's own has another payload, and DataFusion compares bits.
		return math.Float64frombits(0x7FF8 << 48), true
	}
	if hasPrefix(text, "-") {
		text, sign = text[1:], -1
	} else if hasPrefix(text, "+") {
		text = text[1:]
	}
	return math.Inf(sign), equalFold(text, "inf") || equalFold(text, "infinity")
}
