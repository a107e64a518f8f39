package value

import (
	"bytes"
	"math"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// printedFromDoubles reports whether long fractions without an exponent are doubles all the same: the first are the shortest
// prints of doubles, and many have a last digit that is finer than a double resolves. Few such decimals are so by chance.
func (guess *Guess) printedFromDoubles(reading int) bool {
	s, c := guess.shapeAs(reading), &guess.census
	if s.narrowest().Kind != schema.Decimal || s.scale <= steadyScale || s.traits&sawLoss != 0 || len(c.first) < judgedValues {
		return false
	}
	g, fine := NewGuesser(c.dialect, c.dialect.spelling), 0
	for _, first := range c.first {
		// A JSON number has a point, whatever the file's strings have.
		text, n := narrowed([]byte(first.text)), &g.number
		if g.shapeIn(g.dialects[reading], nil, text, true).mixed() && !n.parse(text, g.plain) {
			return false
		}
		double, problem := n.float(64)
		if problem != "" || n.exponent < 0 && (endsInZero(text) || !n.isPrintOf(double, fewestPlaces)) {
			return false
		}
		if size := math.Abs(double); math.Nextafter(size, math.Inf(1))-size > math.Pow10(n.exponent) {
			fine++
		}
	}
	return fine >= judgedValues/10
}

func endsInZero(number []byte) bool { return number[bytes.LastIndexAny(number, "0123456789")] == '0' }
