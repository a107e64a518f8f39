package value

import (
	"bytes"
	"math"
	"slices"
)

// Amounts reads numbers roughly and in any spelling, to compare them and never to store them. It belongs to one goroutine.
type Amounts struct {
	number   number
	dialects [2]*Dialect
}

// NewAmounts makes an Amounts.
func NewAmounts() *Amounts {
	return &Amounts{dialects: NewSpelling(Settings{}, nil).candidates}
}

// Read gives the number with a decimal point and with a decimal comma, and what its last digit
// counts. Both are zero where it is no number.
func (a *Amounts) Read(text []byte) (numbers, steps [2]float64) {
	if !slices.ContainsFunc(text, isDigit) {
		return numbers, steps
	}
	peeled := amount{digits: text}
	if !isDigit(text[0]) || !isDigit(text[len(text)-1]) {
		peeled = peel(text)
		peeled.digits = bytes.TrimSpace(bytes.TrimSuffix(peeled.digits, unitOf(peeled.digits)))
	}
	for i, d := range a.dialects {
		if n := &a.number; n.parse(peeled.digits, d) {
			n.negative = peeled.negative
			numbers[i], _ = n.float(64)
			steps[i] = math.Pow10(-n.places)
		}
	}
	return numbers, steps
}

// IsUnit reports whether text is a usual unit of measure or of money.
func IsUnit(text string) bool { return slices.Contains(usualUnits, text) }
