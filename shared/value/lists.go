package value

import (
	"strconv"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

var pairOfNumbers = lazy.Compile(`^([1-9]\d*),([1-9]\d*)$`)

// mayBeLists reports whether a column that only a decimal comma reads could as well hold lists, such as 1,2 and 3,10.
// Those rise, and are no amounts with cents. Beside semicolons the comma is a decimal one.
func (guess *Guess) mayBeLists() bool {
	c := &guess.census
	if len(c.first) == 0 || c.dialect.spelling.semicolons || !c.dialect.spelling.pointFree || guess.isDates() || guess.fits(asFirst) || !guess.fits(asSecond) {
		return false
	}
	pairs, cents := 0, 0
	for _, s := range c.first {
		if _, err := strconv.ParseUint(s.text, 10, 64); err == nil {
			continue
		}
		parts := pairOfNumbers.FindStringSubmatch(s.text)
		if parts == nil || len(parts[1]) > len(parts[2]) || len(parts[1]) == len(parts[2]) && parts[1] >= parts[2] {
			return false
		}
		pairs++
		if len(parts[2]) == 2 {
			cents++
		}
	}
	return pairs > 0 && cents < len(c.first)
}
