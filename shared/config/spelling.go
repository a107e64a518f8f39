package config

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/internal/strftime"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// countedTimes are the formats of a date or time that is written as a number.
var countedTimes = []string{"epoch_days", "epoch_seconds", "epoch_millis", "epoch_micros", "excel_serial"}

// numberFormats are those of a number.
var numberFormats = []string{"accounting", value.Overpunch, Base64Format}

// checkSpelling checks the keys that say how files spell a column's values: format, null_values, unit, currency and first_year.
func (c *checker) checkSpelling(key string, column Column, t schema.Type) {
	temporal, numeric := t.Temporal(), t.Numeric()
	steps, err := strftime.Steps(column.Format)
	switch at := child(key, "format"); {
	case column.Format == value.Overpunch && column.Unit+column.Currency != "":
		c.fail(at, "overpunch is for bare digits, and does not go with unit or currency")
	case !c.has(at), numeric && slices.Contains(numberFormats, column.Format), temporal && slices.Contains(countedTimes, column.Format):
	case slices.Contains(numberFormats, column.Format):
		c.fail(at, "does not suit the column's type: it needs a number")
	case numeric:
		c.fail(at, "does not suit the column's type: it needs a date or time, and the formats of a number are accounting and overpunch")
	case !temporal:
		c.fail(at, "does not suit the column's type: it needs a date or time")
	case !strings.Contains(column.Format, "%"):
		c.fail(at, `must be a strftime pattern such as "%%d/%%m/%%Y", or a word: %s`, suggest(column.Format, countedTimes))
	case err != nil:
		c.fail(at, `must be a strftime pattern such as "%%d/%%m/%%Y": %v`, err)
	}
	if at := child(key, "null_values"); c.has(at) && !column.InFile() {
		c.fail(at, "is for a column that is read from files")
	}
	switch at := child(key, "unit"); {
	case !c.has(at):
	case !numeric:
		c.fail(at, "does not suit the column's type: it needs a number")
	case strings.TrimSpace(column.Unit) == "" || strings.ContainsAny(strings.TrimSpace(column.Unit)[:1], "0123456789.,+-"):
		c.fail(at, `must be the text after each number, such as "%%" or kg, and cannot start with a digit, mark or sign`)
	}
	switch at, signs := child(key, "currency"), []rune(column.Currency); {
	case !c.has(at):
	case !numeric:
		c.fail(at, "does not suit the column's type: it needs a number")
	case len(signs) != 1 || !unicode.Is(unicode.Sc, signs[0]):
		c.fail(at, `must be one currency sign, such as "$" or "€": letters after a number are its unit`)
	}
	switch at := child(key, "first_year"); {
	case !c.has(at):
	case !strings.Contains(steps, "%y"):
		c.fail(at, "needs a format with %%y, the year of two digits")
	case column.FirstYear < 1000 || column.FirstYear > 9900:
		c.fail(at, "must be a year of four digits, up to 9900, such as 1930")
	}
}
