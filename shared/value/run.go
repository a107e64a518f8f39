package value

import (
	"encoding/binary"
	"math"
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
	return p.pace.run(spans, func(piece []Span) int { return p.appendPiece(v, data, piece) })
}

const mostInRun = 128

// pace gives a run its values in pieces. A run goes over a piece in stages, and all that an early one has done past the
// value at which a later one stops is lost. So pieces are short where runs have been.
type pace struct{ shortBy int }

func (p *pace) run(spans []Span, take func(piece []Span) int) (count int) {
	for count < len(spans) {
		size := mostInRun - p.shortBy
		piece := spans[count:min(count+size, len(spans))]
		taken := take(piece)
		if count += taken; taken < len(piece) {
			p.shortBy = max(mostInRun-2*count-2, 0)
			break
		}
		p.shortBy = max(mostInRun-2*size, 0)
	}
	return count
}

func (p *Parser) appendPiece(v *column.Vector, data []byte, spans []Span) int {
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
		v.Floats = slices.Grow(v.Floats, len(spans))
		count = p.vet(data, spans[:p.floatRun(v.Floats[len(v.Floats):][:len(spans)], data, spans)])
		v.Floats = v.Floats[:len(v.Floats)+count]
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

func (p *Parser) booleanRun(out []int64, data []byte, spans []Span) int {
	for i, s := range spans {
		truth, ok := booleanOrLetter(data[s.Start:s.End])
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
		if !ok || local.timed && p.presumed != nil && p.typ.Kind == schema.Date {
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
