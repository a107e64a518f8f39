package value

import "time"

// Run observes the first values of a column for as long as they are spelled like those before, and
// counts them. The one that stops it is for Text, which makes the same of any of them, only more slowly.
func (g *Guesser) Run(guess *Guess, data []byte, spans []Span) int {
	if len(guess.census.first) < judgedValues || g.dialects[asSet].valueLikeNulls {
		return 0
	}
	inUTC := g.clock.zone == time.UTC
	switch guess.common.traits {
	case sawNumber:
		return guess.common.wholeRun(data, spans)
	case sawNumber | sawFraction:
		if point := g.solePoint(guess); point != 0 {
			return guess.common.fixedRun(data, spans, point)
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

// wholeRun takes whole numbers without a sign or a leading zero.
func (s *shape) wholeRun(data []byte, spans []Span) int {
	for i, span := range spans {
		count := span.End - span.Start
		if count-1 >= safeDigits || span.End < 16 || data[span.Start] == '0' && count > 1 {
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

func (s *shape) fixedRun(data []byte, spans []Span, point byte) int {
	for i, span := range spans {
		found, ok := fixedShape(data[span.Start:span.End], point)
		if !ok {
			return i
		}
		s.join(found)
	}
	return len(spans)
}
