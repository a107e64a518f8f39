package postgres

import (
	"math/big"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Lengths of time, in microseconds.
const (
	second = 1_000_000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// unit is a length in months, or else in microseconds.
type unit struct{ months, micros int64 }

var units = func() map[string]unit {
	all := map[string]unit{}
	for names, u := range map[string]unit{
		"millennium millennia": {months: 12_000}, "century centuries": {months: 1200}, "decade decades": {months: 120},
		"y yr yrs year years": {months: 12}, "mon mons month months": {months: 1},
		"w week weeks": {micros: 7 * day}, "d day days": {micros: day}, "h hr hrs hour hours": {micros: hour},
		"m min mins minute minutes": {micros: minute}, "s sec secs second seconds": {micros: second},
		"ms msec msecs millisecond milliseconds": {micros: 1000}, "us usec usecs microsecond microseconds": {micros: 1},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = u
		}
	}
	return all
}()

// amount has few enough digits for the double in which the server keeps it.
const amount = `[+-]?(?:\d{1,15}(?:\.\d{1,12})?|\.\d{1,12})`

var (
	isoForm = lazy.Compile(strings.ReplaceAll(`^P(?:(N)Y)?(?:(N)M)?(?:(N)W)?(?:(N)D)?(?:T(?:(N)H)?(?:(N)M)?(?:(N)S)?)?$`, "N", amount))
	// ownForm is how the server writes an interval, which any column that keeps microseconds holds.
	ownForm  = lazy.Compile(`^(?:[+-]?\d+ (?:year|mon|day)s? ?)*(?:[+-]?\d+:\d\d:\d\d(?:\.\d{1,6})?)?$`)
	isoUnits = []string{"y", "mon", "w", "d", "h", "m", "s"}
	// term is an amount with its unit, SQL's years-months, or a clock after any number of days.
	term = lazy.Compile(`^(?:(` + amount + `) *([a-z]+)|([+-]?\d{1,9})-(\d\d?)|(?:([+-]?\d{1,9}) +)?([+-]?\d{1,10}):(\d\d)(?::(\d\d(?:\.\d{1,12})?))?)([ ,]*)`)
)

const (
	notInterval     = "is not an interval such as 1 day 02:03:04 or P1DT2H, so the database would have to guess"
	roundedInterval = "would be rounded by the database's interval"
)

// intervalOf returns the check of a column. Its modifier has a bit for each field that it keeps, above the digits of a second.
func intervalOf(modifier int) func(string) string {
	// step is what the column counts in. Its micros are zero if it keeps no days.
	step := unit{months: 1}
	switch has := func(bit int) bool { return modifier>>16&(1<<bit) != 0 }; {
	case has(12):
		for step.micros = second; step.micros > 1 && modifier&0xffff > 0; modifier-- {
			step.micros /= 10
		}
	case has(11):
		step.micros = minute
	case has(10):
		step.micros = hour
	case has(3):
		step.micros = day
	case !has(1):
		step.months = 12
	}
	// Under MINUTE TO SECOND the server takes 02:03 for minutes and seconds.
	needsSeconds := modifier>>16 == 1<<11|1<<12
	return func(text string) string {
		s := span{step: step, needsSeconds: needsSeconds}
		switch {
		case step.micros == 1 && text != "" && ownForm.MatchString(text):
		case !s.read(strings.TrimSpace(text)):
			return notInterval
		case !s.fits():
			return roundedInterval
		}
		return ""
	}
}

// span holds the terms of an interval against a column.
type span struct {
	step         unit
	needsSeconds bool
	// rounded is set by a term that is no whole number of months or microseconds, and hasClock by one
	// that the server would not keep as months and days.
	rounded, hasClock bool
	months, micros    big.Rat
}

func multiple(total *big.Rat, step int64) bool {
	return total.Sign() == 0 || step > 0 && new(big.Rat).Quo(total, big.NewRat(step, 1)).IsInt()
}

// add takes a number that is missing for zero.
func (s *span) add(number, name string) (known bool) {
	u, known := units[name]
	value, given := new(big.Rat).SetString(number)
	if !known || !given || value.Sign() == 0 {
		return known
	}
	if u.months > 0 {
		s.months.Add(&s.months, value.Mul(value, big.NewRat(u.months, 1)))
	} else {
		s.micros.Add(&s.micros, value.Mul(value, big.NewRat(u.micros, 1)))
		s.hasClock = s.hasClock || u.micros < day || !multiple(value, day)
	}
	s.rounded = s.rounded || !value.IsInt()
	return true
}

func (s *span) fits() bool {
	keepsClock := s.step.micros > 0 && s.step.micros < day
	return !s.rounded && multiple(&s.months, s.step.months) && multiple(&s.micros, s.step.micros) && (keepsClock || !s.hasClock)
}

// read reports whether the text has one meaning.
func (s *span) read(text string) bool {
	if match := isoForm.FindStringSubmatch(text); match != nil && len(text) > len("PT") {
		for i, name := range isoUnits {
			s.add(match[i+1], name)
		}
		return true
	}
	return text == "0" || s.readTerms(strings.TrimSuffix(strings.TrimLeft(strings.ToLower(text), "@ "), " ago"))
}

func (s *span) readTerms(text string) bool {
	// In SQL's form a first minus applies to all that has no sign, and in PostgreSQL's to one number.
	negative := false
	for first := true; first || text != ""; first = false {
		m := term.FindStringSubmatch(text)
		if m == nil {
			return false
		}
		// Only a unit may touch what follows, as in 1h30m.
		if text = text[len(m[0]):]; m[2] == "" && m[9] == "" && text != "" {
			return false
		}
		for _, number := range []string{m[1], m[3], m[5], m[6]} {
			if number != "" && negative && number[0] != '-' && number[0] != '+' {
				return false
			}
			negative = negative || m[2] == "" && strings.HasPrefix(number, "-")
		}
		sign := m[3] + m[6]
		sign = sign[:strings.Count(sign, "-")]
		switch {
		case m[2] != "":
			if !s.add(m[1], m[2]) {
				return false
			}
		case m[3] != "":
			s.add(m[3], "y")
			s.add(sign+m[4], "mon")
		case m[8] == "" && s.needsSeconds:
			return false
		default:
			s.add(m[5], "d")
			s.add(m[6], "h")
			s.add(sign+m[7], "m")
			s.add(sign+m[8], "s")
		}
	}
	return true
}
