package value

import (
	"encoding/binary"
	"math/bits"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file reads runs of decimals and doubles: first the digits of all, and then what they come to.

const (
	// largestFixed is so far below the largest integer that rounding to a double does not pass that.
	largestFixed = 922e16
)

// fixedRoom holds what a run has read so far.
type fixedRoom struct {
	numbers [mostInRun]int64
	places  [mostInRun]int8
	// These are for values with exponents.
	mantissas [mostInRun]Span
	exponents [mostInRun]int8
}

// fixeds reads the first spans for as long as each is a minus at most and digits, perhaps with a point between
// them, and counts them. It leaves the point out of each number, notes how many digits follow it, and stops at a negative zero.
func fixeds(out []int64, places []int8, data []byte, spans []Span, point byte) int {
	for i := quickFixeds(out, places, data, spans, point); i < len(spans); i++ {
		s := spans[i]
		if s.End == s.Start {
			return i
		}
		negative := minus(data, s)
		sum, count, ok := shortFixed(data, s.Start+negative, s.End, point)
		if !ok || sum >= largestFixed || sum < uint64(negative) {
			return i
		}
		out[i], places[i] = int64(sum)^-int64(negative)+int64(negative), int8(count)
	}
	return len(spans)
}

// shortFixed reads up to seven digits, and any fraction that leaves up to 19 in all, not counting a leading zero.
func shortFixed(data []byte, start, end uint32, point byte) (sum uint64, places uint32, ok bool) {
	if end < 24 || int(start)+8 > len(data) {
		return 0, 0, false
	}
	w := binary.LittleEndian.Uint64(data[start:]) ^ zeros
	whole := min(uint32(bits.TrailingZeros64(notDigits(w)))/8, end-start)
	sum, places = eightDigits(w<<((64-8*whole)&63)), end-start-whole-1
	if whole-1 >= 7 || whole == end-start {
		return sum, 0, whole-1 < 7
	}
	if places-1 > wordDigits || whole+places > wordDigits+1 && sum > 0 || byte(w>>(8*whole&63))^'0' != point {
		return 0, 0, false
	}
	low := lastDigits(data, end, places)
	bad := notDigits(low)
	sum = sum*powers[places] + eightDigits(low)
	if places > 8 {
		middle, high := lastDigits(data, end-8, places-8), lastDigits(data, end-16, max(places, 16)-16)
		bad, sum = bad|notDigits(middle)|notDigits(high), sum+eightDigits(middle)*1e8+eightDigits(high)*1e16
	}
	return sum, places, bad == 0
}

// read gives the first values without their points, and how many digits followed each. It takes up to mostInRun.
func (r *fixedRoom) read(data []byte, spans []Span, point byte) (numbers []int64, places []int8) {
	count := fixeds(r.numbers[:], r.places[:], data, spans, point)
	return r.numbers[:count], r.places[:count]
}

// readMantissas is read for values that may end as 1.5e-07 or 1.5E+7 do. It notes where each mantissa lies, and its exponent.
func (r *fixedRoom) readMantissas(data []byte, spans []Span, point byte) (numbers []int64, places []int8) {
	for i, s := range spans {
		r.mantissas[i], r.exponents[i] = splitExponent(data, s)
	}
	return r.read(data, r.mantissas[:len(spans)], point)
}

func (p *Parser) readFixed(data []byte, spans []Span) (numbers []int64, places []int8) {
	if p.fixed == nil {
		p.fixed = new(fixedRoom)
	}
	return p.fixed.read(data, spans, p.dialect.point)
}

func hasExponent(data []byte, s Span) bool {
	mantissa, _ := splitExponent(data, s)
	return mantissa != s
}

// splitExponent takes a signed exponent of one or two digits off a value, if it has one.
func splitExponent(data []byte, s Span) (mantissa Span, exponent int8) {
	if s.End-s.Start < uint32(len("1e-7")) {
		return s, 0
	}
	w, size := binary.LittleEndian.Uint32(data[s.End-4:s.End]), uint32(4)
	if byte(w>>8)|0x20 == 'e' {
		w, size = w>>8&0xffff|'0'<<16|w&0xff000000, 3
	}
	// A plus and a minus lie on either side of a comma.
	sign, tens, units := ','-byte(w>>8), byte(w>>16)-'0', byte(w>>24)-'0'
	if byte(w)|0x20 != 'e' || (sign+1)&^2 != 0 || tens > 9 || units > 9 {
		return s, 0
	}
	return Span{Start: s.Start, End: s.End - size}, int8(sign * (tens*10 + units))
}

func magnitude(number int64) uint64 { return uint64(max(number, -number)) }

func (p *Parser) decimalRun(out []int64, data []byte, spans []Span) int {
	scale, most := p.typ.Scale, uint64(p.most)
	numbers, places := p.readFixed(data, spans)
	for i, number := range numbers {
		if int(places[i]) > scale {
			return i
		}
		factor := powers[scale-int(places[i])]
		if high, unscaled := bits.Mul64(magnitude(number), factor); high != 0 || unscaled > most {
			return i
		}
		out[i] = number * int64(factor)
	}
	return len(numbers)
}

func (p *Parser) wideRun(v *column.Vector, data []byte, spans []Span) int {
	scale, room := p.typ.Scale, p.typ.Precision-p.typ.Scale
	mostPlaces := scale
	if p.presumed != nil {
		mostPlaces = int(p.presumed.limit.scale)
	}
	numbers, decimals := p.readFixed(data, spans)
	for i, number := range numbers {
		places, size := int(decimals[i]), magnitude(number)
		if places > mostPlaces || uint(scale-places) >= uint(len(powers)) || room+places < len(powers) && size >= powers[room+places] {
			return i
		}
		high, low := bits.Mul64(size, powers[scale-places])
		v.Wide = append(v.Wide, signed(high, low, number < 0))
	}
	return len(numbers)
}

func (p *Parser) floatRun(out []float64, data []byte, spans []Span) int {
	lossless := p.guessed && p.typ.Kind == schema.Double
	numbers, places := p.readFixed(data, spans)
	count := p.floats(out, numbers, places, lossless)
	if count < len(spans) && hasExponent(data, spans[count]) {
		numbers, places = p.fixed.readMantissas(data, spans[count:], p.dialect.point)
		for i := range places {
			places[i] -= p.fixed.exponents[i]
		}
		count += p.floats(out[count:], numbers, places, lossless)
	}
	return count
}

// floats is doubles for a column of either size.
func (p *Parser) floats(out []float64, numbers []int64, places []int8, lossless bool) int {
	count := doubles(out, numbers, places, lossless)
	if p.typ.Kind == schema.Float {
		return singles(out[:count])
	}
	return count
}
