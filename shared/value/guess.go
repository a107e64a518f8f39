package value

import (
	"bytes"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
)

// The readings of a column: the flow's own dialect; a decimal point and the day first; a decimal
// comma and the month first; and whichever of those two reads each value.
const (
	asSet = iota
	asFirst
	asSecond
	asEither
	readings
)

// Guess gathers what a column's values have in common. The zero value has seen none. Guesses merge
// in any order to the same result.
type Guess struct {
	// common joins the values that every dialect reads alike, and by the others, for each reading.
	common shape
	by     [readings]shape
	// example is the least value that the flow's dialect could not read, while another could.
	example []byte
	// either has the least number with a point, and with a comma, that could be either mark.
	either [2][]byte
	// nones are the words for no value that have been set aside.
	nones  []specimen
	census census
}

// Guesser shows values to guesses. It belongs to one goroutine.
type Guesser struct {
	// Record and Line are the place of the value that is shown next. Record rises through a file.
	Record, Line int64

	flow     *Dialect
	dialects [asEither]*Dialect
	// times keep the layouts that each of those has read.
	times  [asEither]Parser
	plain  *Dialect
	clock  clock
	number number
	fixed  fixedRoom
	pace   pace
	// nullsOpen means that the flow has not said which texts are null.
	nullsOpen bool
}

// NewGuesser makes a Guesser for a flow's dialect, and the spelling of one of its files.
func NewGuesser(d *Dialect, s *Spelling) *Guesser {
	flow := *d
	flow.spelling = s
	g := &Guesser{flow: &flow, plain: Plain(), clock: clock{zone: d.zone}, nullsOpen: !s.decided.Has(question.NullValues)}
	for reading, c := range []Choice{asSet: {}, asFirst: {marksPoint, dayFirst}, asSecond: {marksComma, monthFirst}} {
		if s.candidates[0] == nil {
			c.marks = marksAsSet
		}
		if d.order != "" {
			c.order = ""
		}
		g.dialects[reading] = flow.choosing(c)
		g.times[reading].dialect = &Dialect{cut: d.cut}
	}
	return g
}

// Text observes a value that could be of any type, as in CSV. It must not be null.
func (g *Guesser) Text(guess *Guess, text []byte) { g.show(guess, text, false) }

// String observes a value that is text unless it is a date or time, as a JSON string.
func (g *Guesser) String(guess *Guess, text []byte) { g.show(guess, text, true) }

func (g *Guesser) show(guess *Guess, text []byte, quoted bool) {
	if len(guess.census.first) < judgedValues {
		g.count(guess, text, quoted)
	}
	if guess.common.mixed() || g.isKnownTime(guess, text) || g.setAside(guess, text, quoted) {
		return
	}
	before := guess.common.traits | guess.by[asSet].traits
	g.read(guess, text, quoted)
	if guess.common.traits|guess.by[asSet].traits != before || guess.common.mixed() {
		g.suspect(guess, text, quoted)
	}
}

func (g *Guesser) read(guess *Guess, text []byte, quoted bool) {
	if point := g.solePoint(guess); point != 0 && !quoted && guess.common.joinFixed(text, point) {
		return
	}
	if s, ok := g.commonShape(text); ok && (!quoted || s.traits&sawDate != 0) {
		guess.common.join(s)
		return
	}
	g.observe(guess, text, !quoted)
}

// solePoint is the decimal mark of every reading that is left, or 0.
func (g *Guesser) solePoint(guess *Guess) byte {
	switch first, second := g.dialects[asFirst].point, g.dialects[asSecond].point; {
	case first == second || guess.by[asSecond].traits&sawText != 0:
		return first
	case guess.by[asFirst].traits&sawText != 0:
		return second
	}
	return 0
}

// Number observes a JSON number.
func (g *Guesser) Number(guess *Guess, text []byte) {
	if len(guess.census.first) < judgedValues {
		g.count(guess, text, false)
	}
	hadFraction := guess.common.traits&sawFraction != 0
	if guess.common.mixed() || hadFraction && guess.common.joinFixed(text, '.') {
		return
	}
	switch s, common := g.commonShape(text); {
	case common:
		guess.common.join(s)
	case !hadFraction && guess.common.joinFixed(text, '.'):
	case g.number.parse(text, g.plain):
		guess.common.join(g.number.shapeOf())
	default:
		guess.Other()
	}
	g.suspect(guess, text, false)
}

// Boolean observes a JSON true or false.
func (g *Guesser) Boolean(guess *Guess, text []byte) {
	if guess.common.traits&sawBoolean == 0 || len(guess.census.first) < judgedValues {
		g.show(guess, text, false)
	}
}

// Other observes a value that only a string can hold.
func (guess *Guess) Other() { guess.common.traits |= sawText }

// Settled reports whether the column is a string whatever else it holds, and enough is known of why.
func (guess *Guess) Settled() bool {
	return guess.common.mixed() && len(guess.census.first) == judgedValues
}

// commonShape knows the commonest values, which no setting changes.
func (g *Guesser) commonShape(text []byte) (shape, bool) {
	if len(text) <= safeDigits {
		if _, ok := quickInteger(text); ok {
			digits := text
			if text[0] == '-' {
				digits = text[1:]
			}
			if digits[0] == '0' && len(digits) > 1 {
				return shape{traits: sawText}, true
			}
			return shape{traits: sawNumber, whole: int32(len(digits))}, true
		}
	}
	if _, ok := g.dialects[asSet].word(text); ok {
		return shape{traits: sawBoolean}, true
	}
	if _, ok := boolean(text); ok {
		return shape{traits: sawBoolean | [...]traits{len("no"): sawNo, len("yes"): sawYes, len("false"): 0}[len(text)]}, true
	}
	if len(text) == len(time.DateOnly) && g.clock.zone == time.UTC {
		if _, ok := quickDate(text); ok {
			return shape{traits: sawDate}, true
		}
	}
	_, zulu, ok := quickTime(text)
	return shape{traits: sawDate | sawTime}, ok && (zulu || g.clock.zone == time.UTC)
}

func (g *Guesser) observe(guess *Guess, text []byte, numbers bool) {
	text = narrowed(text)
	unread := shape{traits: sawText}
	shapes := [readings]shape{unread, unread, unread, unread}
	for reading, d := range g.dialects {
		switch {
		case guess.by[reading].mixed():
		case reading != asSet && shapes[asSet].traits&sawNumber != 0 && d.point == g.dialects[asSet].point:
			shapes[reading] = shapes[asSet]
		default:
			shapes[reading] = g.shapeIn(d, &g.times[reading], text, numbers)
		}
		shapes[asEither].take(shapes[reading])
	}
	for reading := asFirst; reading <= asSecond && shapes[asEither].mixed() && !guess.by[asEither].mixed(); reading++ {
		shapes[asEither].take(g.shapeIn(g.dialects[reading], nil, text, numbers))
	}
	alive, read := false, false
	for reading, s := range shapes {
		guess.by[reading].join(s)
		alive, read = alive || !guess.by[reading].mixed(), read || !s.mixed()
	}
	if !alive {
		guess.Other()
		return
	}
	if first, second := shapes[asFirst], shapes[asSecond]; (first.traits^second.traits)&sawFraction != 0 && !first.mixed() && !second.mixed() {
		keepLeast(&guess.either[second.traits&sawFraction/sawFraction], text)
	}
	// Only a value that would be the example is worth another look.
	if read && shapes[asSet].mixed() && (guess.example == nil || bytes.Compare(text, guess.example) < 0) && g.shapeIn(g.dialects[asSet], nil, text, numbers).mixed() {
		keepLeast(&guess.example, text)
	}
}

// take keeps what asEither needs to know of a value that some reading has read.
func (s *shape) take(read shape) {
	if read.traits&sawDate != 0 {
		*s = read
	} else if read.traits&(sawNumber|sawTriples|sawLedger) == sawNumber {
		*s = shape{traits: sawNumber}
	}
}

// keepLeast picks a value in a way that does not depend on their order.
func keepLeast(kept *[]byte, text []byte) {
	if len(text) > 0 && (*kept == nil || bytes.Compare(text, *kept) < 0) {
		*kept = append((*kept)[:0], text...)
	}
}

// shapeIn describes a value in one dialect. Unless times is nil, it learns the layout of a date or a time.
func (g *Guesser) shapeIn(d *Dialect, times *Parser, text []byte, numbers bool) shape {
	if n := &g.number; numbers && n.parse(text, d) {
		s := g.numberShape(text)
		if s.traits == sawNumber && d.spelling.groupsFree && triples.Match(text) {
			s.traits = sawTriples
		}
		if d.point == ',' && bytes.IndexByte(text, '.') >= 0 {
			s.traits |= sawPointGroups
		}
		return s
	}
	if _, found := nonFinite(text); found && numbers {
		return shape{traits: sawNumber | sawNonFinite}
	}
	c := newCursor(text, d)
	m, problem := c.moment(d, notDate)
	if problem != "" && numbers {
		return g.amountShape(d, text)
	}
	if problem != "" || len(bytes.Trim(text, "0123456789 ")) == 0 {
		return shape{traits: sawText}
	}
	local, problem := m.local()
	if problem != "" {
		return shape{traits: sawText}
	}
	if times != nil {
		times.learn(text, &m, &c.written)
	}
	return shape{traits: g.timeTraits(localTime{micros: local, offset: m.offset, timed: m.timed, zoned: m.zoned}, m.swappable && m.day <= 12 && m.day != m.month)}
}

func (g *Guesser) timeTraits(r localTime, eitherDay bool) traits {
	date := sawDate
	if eitherDay {
		date |= sawEitherDay
	}
	switch _, problem := g.clock.settle(r.micros-int64(r.offset)*microsInSecond, r.zoned); {
	case r.timed && problem == "":
		return date | sawTime
	case r.timed:
		return sawText
	case problem != "":
		return date | sawNoMidnight
	}
	return date
}

// triples are how addresses and telephone numbers are written too.
var triples = lazy.Compile(`^(\d{1,3}(\.\d{3}){3}|\d{3}(\.\d{3}){2}|\d{3}( \d{3})+)$`)

// numberShape describes the number that has just been read from text.
func (g *Guesser) numberShape(text []byte) shape {
	if g.number.isCode(text) || text[len(text)-1] == ',' {
		return shape{traits: sawText}
	}
	return g.number.shapeOf()
}

// amountShape describes a number with a currency sign, a usual unit, or the signs of a ledger.
func (g *Guesser) amountShape(d *Dialect, text []byte) shape {
	a := peel(text)
	affix := a.currency
	if unit := usualUnit(a.digits); unit > 0 && affix == 0 && !a.ledger {
		affix = rune(-unit)
		a.digits, _ = cutUnit(a.digits, usualUnits[unit-1])
	}
	if affix == 0 && !a.ledger || a.plusAfter || len(a.digits) == 0 || !isDigit(a.digits[0]) || !g.number.parse(a.digits, d) {
		return shape{traits: sawText}
	}
	s := g.numberShape(a.digits)
	s.affix = affix
	if affix != 0 {
		s.traits = s.traits&^sawNumber | sawAmount
	}
	if a.ledger {
		s.traits |= sawLedger
	}
	return s
}

// Merge adds what another guess has seen.
func (guess *Guess) Merge(other *Guess) {
	guess.common.join(other.common)
	for reading := range guess.by {
		guess.by[reading].join(other.by[reading])
	}
	keepLeast(&guess.example, other.example)
	keepLeast(&guess.either[0], other.either[0])
	keepLeast(&guess.either[1], other.either[1])
	guess.nones = append(guess.nones, other.nones...)
	guess.census.merge(&other.census)
}
