package sqldb

import (
	"math/big"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// TextFault is Limit for a value that goes to the database as the file spells it, such as an element of an array.
func (c *Column) TextFault(text string) string {
	switch c.Family {
	case Exact:
		return c.numberFault(strings.TrimSpace(text))
	case Date, Instant, DateTime:
		return c.momentFault(strings.TrimSpace(text))
	case Boolean, Float, Double, Binary:
		// The database reads these in one way, or refuses them.
		return ""
	}
	return c.textFault([]byte(text))
}

// The limits on digits keep the arithmetic short.
// Its counts make it too slow to compile at each start.
var plainNumber = lazy.Compile(`^[+-]?(\d{1,1000}\.?\d{0,1000}|\.\d{1,1000})([eE][+-]?\d{1,3})?$`)

func (c *Column) numberFault(text string) string {
	if c.Max == nil || text == "NaN" && c.Type == "numeric" {
		return ""
	}
	if c.DecimalComma {
		text = strings.NewReplacer(",", ".", ".", ",").Replace(text)
	}
	if c.plainlyHolds(text) {
		return ""
	}
	if !plainNumber().MatchString(text) {
		return "is not a plain number"
	}
	value, _ := new(big.Rat).SetString(text) // The pattern has checked it.
	value.Mul(value, new(big.Rat).SetFrac(power(max(c.Scale, 0)), power(max(-c.Scale, 0))))
	switch outside, tooFine := c.numberFaults(); {
	case !value.IsInt():
		return tooFine
	case value.Num().Cmp(c.Min) < 0 || value.Num().Cmp(c.Max) > 0:
		return outside
	}
	return ""
}

// plainlyHolds finds most numbers that fit by counting their digits.
func (c *Column) plainlyHolds(text string) bool {
	signed, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(signed, ".")
	digits := func(s string) bool { return strings.Trim(s, "0123456789") == "" }
	// A digit takes under 3⅓ bits.
	return whole != "" && digits(whole) && digits(fraction) && len(fraction) <= c.Scale &&
		10*(len(whole)+c.Scale) <= 3*(c.Max.BitLen()-1) && (!negative || c.Min.Sign() < 0)
}

// OffsetForm matches an offset from UTC, at the end of a time.
const OffsetForm = ` ?(?:Z|UTC|[+-]\d\d(?::?\d\d){0,2})`

var isoMoment = lazy.Compile(`^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(` + OffsetForm + `)?)?$`)

func (c *Column) momentFault(text string) string {
	if text == "infinity" || text == "-infinity" {
		return ""
	}
	match := isoMoment.FindStringSubmatch(text)
	if match == nil {
		return "is not a date or time such as 2026-01-31 13:05:00, so the database would have to guess"
	}
	_, noDay := time.Parse(time.DateOnly, match[1])
	switch clock, offset := match[2], match[3]; {
	case noDay != nil:
		return "is not a day of the calendar"
	case c.Family == Instant && offset == "":
		return "has no offset from UTC, so the database would have to guess one"
	case c.Family != Instant && offset != "":
		return "has an offset from UTC, which the database's " + c.Type + " would drop"
	case c.Family == Date && strings.Trim(clock, "0:.") != "":
		return "has a time of day, which the database's date would drop"
	case c.Family == Date || clock == "":
		return ""
	default:
		return c.ClockFault(clock)
	}
}

var timeOfDay = lazy.Compile(`^(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.(\d+))?)?$`)

// ClockFault checks a time of day against the column's digits.
func (c *Column) ClockFault(text string) string {
	match := timeOfDay.FindStringSubmatch(text)
	if match == nil {
		return "is not a time of day such as 13:05:00"
	}
	if len(strings.TrimRight(match[1], "0")) > c.TimeDigits {
		return c.tooFine()
	}
	return ""
}
