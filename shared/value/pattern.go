package value

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/strftime"
)

// pattern is a strftime format without shorthands or padding flags.
type pattern struct {
	steps    string
	mismatch Problem
	// swappable means that day and month are numbers, before the year.
	swappable, monthFirst bool
}

func newPattern(format string) (*pattern, error) {
	steps, err := strftime.Steps(format)
	if err != nil {
		return nil, fmt.Errorf("format %q: %w", format, err)
	}
	day, month := strings.Index(steps, "%d"), strings.Index(steps, "%m")
	swappable := day >= 0 && month >= 0 && max(strings.Index(steps, "%Y"), strings.Index(steps, "%y")) > min(day, month)
	return &pattern{steps: steps, mismatch: notInFormat(format), swappable: swappable, monthFirst: month < day}, nil
}

func notInFormat(format string) Problem {
	return Problem(fmt.Sprintf("does not match the column's format %q", format))
}

// posixFirstYear is where the hundred years of %y start, unless first_year says otherwise.
const posixFirstYear = 1969

// reading is a moment, and the parts that can be applied only when all are known.
type reading struct {
	moment
	half, yearDay, weekday int
	firstYear              int
	shortYear              bool
}

func (p *pattern) read(c *cursor, d *Dialect) (moment, Problem) {
	r := reading{moment: moment{month: 1, day: 1, swappable: p.swappable, monthFirst: p.monthFirst}, half: -1, yearDay: -1, weekday: -1, firstYear: cmp.Or(d.column.FirstYear, posixFirstYear)}
	afterDigits := false
	for steps := p.steps; steps != "" && !c.failed; {
		switch {
		case steps[0] == ' ':
			c.need(" ")
			c.spaces()
			steps, afterDigits = strings.TrimLeft(steps, " "), false
		case steps[0] != '%':
			c.same(steps[0])
			steps, afterDigits = steps[1:], false
		default:
			// Numbers that touch must have their full width, or 2026111 could be read two ways.
			least := 1
			if afterDigits || len(steps) > 3 && steps[2] == '%' && isNumeric(steps[3]) {
				least = 2
			}
			r.step(c, steps[1], least)
			steps, afterDigits = steps[2:], isNumeric(steps[1])
		}
	}
	if r.half >= 0 {
		r.hour = c.onTwelveHourClock(r.hour, r.half)
	}
	switch {
	case c.problem != "":
		return r.moment, c.problem
	case c.failed || len(c.text) > 0:
		return r.moment, p.mismatch
	case r.shortYear && d.column.FirstYear == 0 && d.lastYear > 0 && r.year > d.lastYear:
		return r.moment, farAhead
	}
	return r.finish()
}

func isNumeric(verb byte) bool { return strings.IndexByte("YymdjHIMSf", verb) >= 0 }

func (r *reading) step(c *cursor, verb byte, least int) {
	switch verb {
	case 'Y':
		r.year = c.number(yearPart, 4, 4)
	case 'y':
		r.year, r.shortYear = r.firstYear+(c.digits(2, 2)+100-r.firstYear%100)%100, true
	case 'm':
		r.month = c.number(monthPart, least, 2)
	case 'b':
		r.month, c.unusual = c.name(monthNames)+1, c.unusual || c.places[monthPart].count > 0
	case 'd':
		r.day = c.number(dayPart, least, 2)
	case 'j':
		r.yearDay = c.digits(2*least-1, 3)
	case 'a':
		r.weekday, c.unusual = c.name(dayNames), true
	case 'H', 'I':
		r.hour = c.number(hourPart, least, 2)
	case 'p':
		var found bool
		if r.half, found = c.halfDay(); !found {
			c.fail("")
		}
	case 'M':
		r.minute = c.number(minutePart, 2, 2)
	case 'S':
		r.second = c.number(secondPart, 2, 2)
	case 'f':
		r.micro = c.fraction()
	case 'Z':
		if r.zoneName = c.abbreviation(); r.zoneName == nil {
			r.step(c, 'z', least)
		}
	case 'z':
		c.zone(&r.moment)
		if !r.zoned {
			c.fail("")
		}
	case 's':
		t := time.Unix(int64(c.digits(1, 11)), 0).UTC()
		r.year, r.month, r.day, r.zoned = t.Year(), int(t.Month()), t.Day(), true
		r.hour, r.minute, r.second = t.Clock()
	case '%':
		c.same('%')
	}
}

func (r *reading) finish() (moment, Problem) {
	if r.yearDay >= 0 {
		t := time.Date(r.year, time.January, r.yearDay, 0, 0, 0, 0, time.UTC)
		r.month, r.day = int(t.Month()), t.Day()
		if t.Year() != r.year {
			return r.moment, noSuchDate
		}
	}
	if r.weekday >= 0 && int(time.Date(r.year, time.Month(r.month), r.day, 0, 0, 0, 0, time.UTC).Weekday()) != r.weekday {
		return r.moment, "names the wrong day of the week"
	}
	return r.moment, ""
}
