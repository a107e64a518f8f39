package value

import (
	"bytes"
	"time"
)

// Run observes the first values of a column for as long as they are spelled like those before, and
// counts them. The one that stops it is for Text, which makes the same of any of them, only more slowly.
func (g *Guesser) Run(guess *Guess, data []byte, spans []Span) int {
	if len(guess.census.first) < judgedValues || g.dialects[asSet].valueLikeNulls {
		return 0
	}
	if guess.by[asEither].traits&sawDate != 0 {
		return runOf(data, spans, func(text []byte) bool { return g.isKnownTime(guess, text) })
	}
	inUTC := g.clock.zone == time.UTC
	switch guess.common.traits {
	case sawNumber:
		return guess.common.wholeRun(data, spans)
	case sawNumber | sawFraction, sawNumber | sawFraction | sawExponent:
		if point := g.solePoint(guess); point != 0 {
			return g.pace.run(spans, func(piece []Span) int { return guess.common.fixedRun(&g.fixed, data, piece, point) })
		}
	case sawBoolean, sawBoolean | sawYes | sawNo:
		shortest := len("true")
		if guess.common.traits&sawYes != 0 {
			shortest = len("no")
		}
		return runOf(data, spans, func(text []byte) bool {
			_, ok := boolean(text)
			return ok && len(text) >= shortest
		})
	case sawDate:
		return runOf(data, spans, func(text []byte) (ok bool) {
			if inUTC && len(text) == len(time.DateOnly) {
				_, ok = quickDate(text)
			}
			return ok
		})
	case sawDate | sawTime:
		return runOf(data, spans, func(text []byte) bool {
			_, zulu, ok := quickTime(text)
			return ok && (zulu || inUTC)
		})
	}
	return 0
}

func runOf(data []byte, spans []Span, fits func(text []byte) bool) int {
	for i, s := range spans {
		if !fits(data[s.Start:s.End]) {
			return i
		}
	}
	return len(spans)
}

// isKnownTime reports whether a value has a layout that the readings know, and would add nothing to the guess.
func (g *Guesser) isKnownTime(guess *Guess, text []byte) bool {
	either := guess.by[asEither].traits
	if either&sawDate == 0 || guess.by[asSet].traits&sawText != 0 && (guess.example == nil || bytes.Compare(text, guess.example) < 0) {
		return false
	}
	var shown traits
	var order swapping
	for reading := range g.times {
		by := guess.by[reading].traits
		if by&sawText != 0 {
			continue
		}
		// The readings differ only in the order of day and month.
		if shown == 0 || order.swappable {
			local, swapped, ok := g.times[reading].recall(text)
			if !ok {
				return false
			}
			shown, order = g.timeTraits(local, swapped.otherDay), swapped
		}
		if shown&^(by&either) != 0 || by&(sawBoolean|sawNumber|sawAmount|sawTriples) != 0 {
			return false
		}
	}
	return shown != 0
}

// wholeRun takes whole numbers without a plus or a leading zero.
func (s *shape) wholeRun(data []byte, spans []Span) int {
	for i, span := range spans {
		if span.End == span.Start || span.End < 16 {
			return i
		}
		start := span.Start + minus(data, span)
		count := span.End - start
		if count == 0 || span.End-span.Start > safeDigits || data[start] == '0' && count > 1 {
			return i
		}
		bad := notDigits(lastDigits(data, span.End, count))
		if count > 8 {
			bad |= notDigits(lastDigits(data, span.End-8, count-8))
		}
		if bad != 0 {
			return i
		}
		s.whole = max(s.whole, int32(count))
	}
	return len(spans)
}

// fixedRun takes those, and numbers with a point, for a shape that has seen some.
func (s *shape) fixedRun(room *fixedRoom, data []byte, spans []Span, point byte) int {
	mantissas, read := spans, room.read
	if s.traits&sawExponent != 0 {
		mantissas, read = room.mantissas[:], room.readMantissas
	}
	numbers, allPlaces := read(data, spans, point)
	for i, number := range numbers {
		span, places := mantissas[i], int(allPlaces[i])
		digits := data[span.Start+minus(data, span) : span.End]
		if span != spans[i] {
			if !s.joinScientific(digits, magnitude(number), places, int(room.exponents[i])) {
				return i
			}
			continue
		}
		whole := len(digits) - places - min(places, 1)
		// Most values add nothing. The last test is for a leading zero, with no branch on the count of digits.
		if whole <= int(s.whole) && places <= int(s.scale) && len(digits) <= safeDigits && int(digits[0]-'0')+int(uint32(whole-2)>>31) != 0 {
			continue
		}
		if !s.joinDigits(digits, magnitude(number), places) && s.wholeRun(data, spans[i:i+1]) == 0 {
			return i
		}
	}
	return len(numbers)
}
