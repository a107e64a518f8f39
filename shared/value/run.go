package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Span is where a value lies in a buffer.
type Span struct{ Start, End uint32 }

// AppendRun adds the first values of a column for as long as they have the commonest spelling, and
// counts them. It never takes a null or a value with space round it. The one that stops it is for
// Append, which gives the same result for any of them, only more slowly.
func (p *Parser) AppendRun(v *column.Vector, data []byte, spans []Span) int {
	if p.spelled {
		return 0
	}
	if p.dialect.valueLikeNulls {
		if null := slices.IndexFunc(spans, func(s Span) bool { return p.dialect.IsNull(data[s.Start:s.End]) }); null >= 0 {
			spans = spans[:null]
		}
	}
	count := 0
	switch v.Storage {
	case column.Ints:
		v.Ints = slices.Grow(v.Ints, len(spans))
		count = p.vet(data, spans[:p.run(p, v.Ints[len(v.Ints):][:len(spans)], data, spans)])
		v.Ints = v.Ints[:len(v.Ints)+count]
	case column.Wide:
		had := len(v.Wide)
		count = p.vet(data, spans[:p.wideRun(v, data, spans)])
		v.Wide = v.Wide[:had+count]
	case column.Floats:
		if p.typ.Kind == schema.Double {
			v.Floats = slices.Grow(v.Floats, len(spans))
			count = p.vet(data, spans[:p.doubleRun(v.Floats[len(v.Floats):][:len(spans)], data, spans)])
			v.Floats = v.Floats[:len(v.Floats)+count]
		}
	}
	return count
}

// vet looks again at the values that a run has read, if anything is in doubt, and counts the first that stand.
func (p *Parser) vet(data []byte, spans []Span) int {
	if p.guessed {
		spans = spans[:p.undoubted(data, spans)]
	}
	// The run of a whole number takes no mark.
	for i := 0; p.unsure && p.inexact != notWhole && i < len(spans); i++ {
		p.noteMarks(data[spans[i].Start:spans[i].End])
	}
	return len(spans)
}

// lastDigits gives the values of the count bytes before end, which is 8 at least, behind zeros.
func lastDigits(data []byte, end, count uint32) uint64 {
	return (binary.LittleEndian.Uint64(data[end-8:end]) ^ zeros) &^ (math.MaxUint64 >> (8 * count))
}

// minus is 1 if a value that is not empty starts with a minus sign.
func minus(data []byte, s Span) uint32 {
	if data[s.Start] == '-' {
		return 1
	}
	return 0
}

func (p *Parser) integerRun(out []int64, data []byte, spans []Span) int {
	most := uint64(p.most)
	for i := wholes(out, data, spans, most); i < len(spans); i++ {
		s := spans[i]
		if s.End == s.Start || s.End < 16 {
			return i
		}
		negative := minus(data, s)
		count := s.End - s.Start - negative
		low := lastDigits(data, s.End, count)
		bad, sum := notDigits(low), eightDigits(low)
		if count-1 >= 8 {
			if count-1 >= 16 {
				return i
			}
			high := lastDigits(data, s.End-8, count-8)
			bad, sum = bad|notDigits(high), sum+eightDigits(high)*1e8
		}
		if bad != 0 || sum > most {
			return i
		}
		out[i] = int64(sum) ^ -int64(negative) + int64(negative)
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

// fixedRoom holds what fixeds reads.
type fixedRoom struct {
	numbers [128]int64
	places  [128]uint8
}

// readFixed gives the first values without their points, and how many digits followed each.
func (p *Parser) readFixed(data []byte, spans []Span) (numbers []int64, places []uint8) {
	if p.fixed == nil {
		p.fixed = new(fixedRoom)
	}
	room := p.fixed
	count := fixeds(room.numbers[:], room.places[:], data, spans[:min(len(spans), len(room.numbers))], p.dialect.point)
	return room.numbers[:count], room.places[:count]
}

func (p *Parser) decimalRun(out []int64, data []byte, spans []Span) int {
	point, scale, most := p.dialect.point, uint32(p.typ.Scale), uint64(p.most)
	numbers, decimals := p.readFixed(data, spans)
	for i, number := range numbers {
		if uint32(decimals[i]) > scale {
			return i
		}
		factor := powers[scale-uint32(decimals[i])]
		if high, unscaled := bits.Mul64(uint64(max(number, -number)), factor); high != 0 || unscaled > most {
			return i
		}
		out[i] = number * int64(factor)
	}
	for i := len(numbers); i < len(spans); i++ {
		s := spans[i]
		if s.End == s.Start {
			return i
		}
		negative := minus(data, s)
		sum, places, ok := shortFixed(data, s.Start+negative, s.End, point)
		if !ok || places > scale {
			return i
		}
		high, unscaled := bits.Mul64(sum, powers[scale-places])
		if high != 0 || unscaled > most {
			return i
		}
		out[i] = int64(unscaled) ^ -int64(negative) + int64(negative)
	}
	return len(spans)
}

func (p *Parser) wideRun(v *column.Vector, data []byte, spans []Span) int {
	point, scale, room := p.dialect.point, uint32(p.typ.Scale), uint32(p.typ.Precision-p.typ.Scale)
	for i, s := range spans {
		if s.End == s.Start {
			return i
		}
		negative := minus(data, s)
		sum, places, ok := shortFixed(data, s.Start+negative, s.End, point)
		if !ok || scale-places >= uint32(len(powers)) || s.End-s.Start-negative-places-min(places, 1) > room {
			return i
		}
		high, low := bits.Mul64(sum, powers[scale-places])
		v.Wide = append(v.Wide, signed(high, low, negative == 1))
	}
	return len(spans)
}

func (p *Parser) doubleRun(out []float64, data []byte, spans []Span) int {
	point := p.dialect.point
	numbers, decimals := p.readFixed(data, spans)
	for i, number := range numbers {
		// Both are exact as doubles, so the division is the only rounding.
		out[i] = float64(number) / float64(int64(powers[decimals[i]&15]))
	}
	for i := len(numbers); i < len(spans); i++ {
		s := spans[i]
		if s.End == s.Start {
			return i
		}
		negative := minus(data, s)
		sum, places, ok := shortFixed(data, s.Start+negative, s.End, point)
		if !ok {
			return i
		}
		// Among long numbers, whether the short way would do cannot be predicted.
		var f float64
		if s.End-s.Start > safeDigits {
			f = longQuotient(sum, int(places))
		} else {
			f = quotient(sum, int(places))
		}
		out[i] = math.Float64frombits(math.Float64bits(f) | uint64(negative)<<63)
	}
	return len(spans)
}

func (p *Parser) booleanRun(out []int64, data []byte, spans []Span) int {
	for i, s := range spans {
		truth, ok := boolean(data[s.Start:s.End])
		if !ok {
			return i
		}
		out[i] = truth
	}
	return len(spans)
}

// temporalRun takes what needs no more than ISO 8601 by loops of their own, until another layout is known.
func (p *Parser) temporalRun(out []int64, data []byte, spans []Span) (count int) {
	switch {
	case p.layouts != nil || p.pattern != nil:
	case p.typ.Kind == schema.Date:
		count = dateRun(out, data, spans)
	default:
		count = p.timestampRun(out, data, spans)
	}
	for _, s := range spans[count:] {
		local, ok := p.quickLocal(data[s.Start:s.End])
		if !ok {
			break
		}
		stored, problem := p.settle(local)
		if problem != "" {
			break
		}
		out[count] = stored
		count++
	}
	return count
}

func dateRun(out []int64, data []byte, spans []Span) int {
	for i, s := range spans {
		if s.End-s.Start != uint32(len(time.DateOnly)) {
			return i
		}
		days, ok := quickDate(data[s.Start:s.End])
		if !ok {
			return i
		}
		out[i] = days
	}
	return len(spans)
}

// timestampRun takes times for as long as they are all in UTC, or all without an offset.
func (p *Parser) timestampRun(out []int64, data []byte, spans []Span) (count int) {
	if len(spans) == 0 || spans[0].End == spans[0].Start {
		return 0
	}
	instant, zoned := p.typ.Kind == schema.Timestamp, data[spans[0].End-1] == 'Z'
	if zoned && !instant || !zoned && instant && p.clock.zone != time.UTC {
		return 0
	}
	for _, s := range spans {
		micros, zulu, ok := quickTime(data[s.Start:s.End])
		if !ok || zulu != zoned {
			break
		}
		out[count] = micros
		count++
	}
	if count > 0 && instant {
		p.noteOffset(zoned)
	}
	return count
}
