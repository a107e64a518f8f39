package value

import (
	"bytes"
	"slices"
	"sync"
)

// sign is something in one value that says how the file's other values were meant.
type sign uint8

const (
	// A number that only a decimal point reads, without and with commas between its groups; the same
	// for a decimal comma; and one such as 1.250 or 1,250 that both read.
	sawPoint sign = iota
	sawPointAndGroups
	sawComma
	sawCommaAndGroups
	sawEitherPoint
	sawEitherComma
	// A date that has to have the day first, or the month, or can have either; and whether it has points.
	sawDayFirst
	sawMonthFirst
	sawEitherOrder
	sawDotted
	sawUndotted
	sawEarlyEpoch
	sawUsualEpoch
	sawOffset
	sawNoOffset
	signs
)

// examples has the least value of each sign, so that it does not depend on the order of chunks.
type examples [signs][]byte

// keep reports whether text is the new example.
func (e *examples) keep(s sign, text []byte) bool {
	const longest = 64
	if text = text[:min(len(text), longest)]; e[s] != nil && bytes.Compare(text, e[s]) >= 0 {
		return false
	}
	e[s] = append(e[s][:0], text...)
	return true
}

// evidence gathers the signs of each column in one pass, from all its workers.
type evidence struct {
	mutex   sync.Mutex
	columns []*columnEvidence
	byName  map[string]*columnEvidence
}

type columnEvidence struct {
	file         *evidence
	name, format string
	examples     examples
	currencies   []rune
	excess       Excess
}

func (e *evidence) column(name, format string) *columnEvidence {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.byName[name] == nil {
		e.byName[name] = &columnEvidence{file: e, name: name, format: format}
		e.columns = append(e.columns, e.byName[name])
	}
	return e.byName[name]
}

// note passes a sign on, unless this parser has passed on a lesser example of it.
func (p *Parser) note(s sign, text []byte) {
	c := p.dialect.seen
	if c == nil || !p.noted.keep(s, text) {
		return
	}
	// A column with a format of its own says nothing of the order in the others.
	if spelling := p.dialect.spelling; spelling != nil && p.pattern == nil {
		spelling.note(s, text)
	}
	c.file.mutex.Lock()
	defer c.file.mutex.Unlock()
	c.examples.keep(s, text)
}

func (p *Parser) noteCurrency(currency rune) {
	c := p.dialect.seen
	if c == nil || currency == p.currency {
		return
	}
	p.currency = currency
	c.file.mutex.Lock()
	defer c.file.mutex.Unlock()
	if !slices.Contains(c.currencies, currency) {
		c.currencies = append(c.currencies, currency)
	}
}

// noteMarks says what a number shows of the marks. Once one has confirmed those in use, only the
// numbers that they cannot read have anything to add.
func (p *Parser) noteMarks(text []byte) {
	spelling := p.dialect.spelling
	if s, found := spelling.signOf(&p.number, bytes.TrimSpace(text)); found {
		p.note(s, text)
		if m := spelling.choice.marks; m == marksComma && s == sawComma || m == marksPoint && (s == sawPointAndGroups || s == sawPoint) {
			spelling.confirmed.Store(true)
		}
	}
	p.unsure = !spelling.confirmed.Load()
}

// noteOrder says what a date whose day and month are both numbers shows of their order.
func (p *Parser) noteOrder(m *moment, text []byte) {
	if _, valid := dayNumber(m.year, m.month, m.day); valid {
		p.noteValidOrder(m.month, m.day, m.monthFirst, m.dotted, text)
	} else if _, swapped := dayNumber(m.year, m.day, m.month); swapped {
		p.noteValidOrder(m.day, m.month, !m.monthFirst, m.dotted, text)
	} else {
		p.noteDotted(m.dotted)
	}
}

// noteValidOrder is noteOrder for a date that is one in the given order.
func (p *Parser) noteValidOrder(month, day int, monthFirst, dotted bool, text []byte) {
	shown := sawDayFirst
	if monthFirst {
		shown = sawMonthFirst
	}
	// Which it is cannot be predicted, so this is a sum and no branch.
	shown += (sawEitherOrder - shown) & sign((day-13)>>63)
	if day != month {
		p.note(shown, text)
	}
	p.noteDotted(dotted)
}

func (p *Parser) noteDotted(dotted bool) {
	if dotted {
		p.noteOnce(sawDotted)
	} else {
		p.noteOnce(sawUndotted)
	}
}

// noteOnce passes on a sign that needs no example.
func (p *Parser) noteOnce(s sign) {
	if p.noted[s] == nil {
		p.note(s, []byte{'x'})
	}
}

func (p *Parser) noteOffset(has bool) {
	if has {
		p.noteOnce(sawOffset)
	} else {
		p.noteOnce(sawNoOffset)
	}
}
