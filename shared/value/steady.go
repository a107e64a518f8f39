package value

import (
	"math"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// A file may be read with the types that its opening shows. Its parsers then take only the values that would
// not have changed those, so a pass without a fault has the types that inference from all of the file gives.

const unforeseen Problem = "would have changed the type that the file's opening shows"

// steadyScale is the most places that a sender is taken to have fixed. Longer fractions are those of doubles, whose length varies.
const steadyScale = 10

// limitOf is the widest shape that leaves a column the type which it was inferred to have.
func limitOf(t schema.Type, marks schema.Marks) shape {
	const number = sawNumber | sawPointGroups
	switch t.Kind {
	case schema.Long:
		return shape{traits: number | sawLoss, whole: maxDigits}
	case schema.Decimal:
		// With more digits before the point, the spare places might not fit.
		return shape{traits: number | sawLoss | sawFraction, whole: maxDigits - steadyScale - 2*spareScale, scale: int32(t.Scale - spareScale)}
	case schema.Double:
		return shape{traits: number | sawHuge | sawFraction | sawExponent | sawNonFinite, whole: math.MaxInt32, scale: math.MaxInt32}
	case schema.Date:
		return shape{traits: sawDate | sawEitherDay | sawNoMidnight}
	case schema.Timestamp:
		return shape{traits: sawDate | sawEitherDay | sawTime}
	case schema.Boolean:
		if marks.YesNo {
			return shape{traits: sawBoolean | sawYes | sawNo}
		}
		return shape{traits: sawBoolean}
	}
	return shape{}
}

func (s shape) within(limit shape) bool {
	s.join(limit)
	return s == limit
}

// steady gives Inferred.Steady for a guess with that outcome.
func (guess *Guess) steady(found Inferred, c Choice) bool {
	switch t := found.Type; {
	case found.Setting != "" || len(found.Doubts) > 0:
		return false
	case t.Kind == schema.String:
		return found.Empty || guess.Settled()
	default:
		return t.Scale <= steadyScale+spareScale && guess.shapeAs(guess.reading(c)).within(limitOf(t, found.Marks))
	}
}

// Presuming is a file's dialect for a pass whose new columns have the Steady types of the file's opening.
func (d Dialect) Presuming() *Dialect {
	d.presumes = true
	return &d
}

// presumption holds a parser's values to a limit.
type presumption struct {
	limit   shape
	guesser Guesser
}

func newPresumption(t schema.Type, d *Dialect) *presumption {
	return &presumption{limitOf(t, d.column.Marks), Guesser{clock: clock{zone: d.zone}, dialects: [asEither]*Dialect{asSet: d}}}
}

func (p *presumption) admits(text []byte) bool {
	g := &p.guesser
	s, common := g.commonShape(text)
	if !common {
		s = g.shapeIn(g.dialects[asSet], nil, narrowed(text), true)
	}
	return s.within(p.limit)
}

// OnlyStrings says that the parser is given JSON strings, of which inference makes no number and no boolean.
func (p *Parser) OnlyStrings() {
	if p.presumed != nil && p.presumed.limit.traits&sawDate == 0 {
		p.presumed.limit, p.spelled = shape{}, true
	}
}
