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

// shortFixed reads digits on both sides of a point, up to seven before it and sixteen after, and
// up to 19 in all. places is zero for any other spelling.
func shortFixed(data []byte, start, end uint32, point byte) (sum uint64, places uint32) {
	if end < 16 || int(start)+8 > len(data) {
		return 0, 0
	}
	w := binary.LittleEndian.Uint64(data[start:]) ^ zeros
	whole := uint32(bits.TrailingZeros64(notDigits(w))) / 8
	places = end - start - whole - 1
	if whole-1 >= 7 || places-1 >= 16 || whole+places > wordDigits+1 || byte(w>>(8*whole&63))^'0' != point {
		return 0, 0
	}
	low := lastDigits(data, end, places)
	bad := notDigits(low)
	sum = eightDigits(w<<((64-8*whole)&63))*powers[places] + eightDigits(low)
	if places > 8 {
		high := lastDigits(data, end-8, places-8)
		bad, sum = bad|notDigits(high), sum+eightDigits(high)*1e8
	}
	if bad != 0 {
		return 0, 0
	}
	return sum, places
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
		sum, places := shortFixed(data, s.Start+negative, s.End, point)
		if places-1 >= scale {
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
		sum, places := shortFixed(data, s.Start+negative, s.End, point)
		if places == 0 || scale-places >= uint32(len(powers)) || s.End-s.Start-negative-places-1 > room {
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
		sum, places := shortFixed(data, s.Start+negative, s.End, point)
		if places == 0 {
			return i
		}
		out[i] = math.Float64frombits(math.Float64bits(quotient(sum, int(places))) | uint64(negative)<<63)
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

func (p *Parser) dateRun(out []int64, data []byte, spans []Span) int {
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
