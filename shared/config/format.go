package config

import (
	"strings"
	_ "time/tzdata" // Functions and Windows have no zone database of their own.
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/charset"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Validate checks a format that was built from flags, turns the delimiters tab and \t into a
// tab, and fills in an empty DecimalMark, Quote and the like. Its error is an [*Error] whose key is the setting's
// name, such as date_order.
func (f *Format) Validate() error {
	var c checker
	c.checkFormat("", f)
	return c.err()
}

func (c *checker) checkFormat(key string, f *Format) {
	if f.Type == "xls" {
		f.Type = Workbook // It takes both.
	}
	if f.Type != "" {
		c.oneOf(child(key, "type"), f.Type, FileTypes())
	}
	if f.DateOrder != "" {
		c.oneOf(child(key, "date_order"), f.DateOrder, dateOrders)
	}
	switch at := child(key, "header_rows"); {
	case f.HeaderRows == 0 && !c.has(at):
	case f.HeaderRows < 1 || f.HeaderRows > maxHeaderRows:
		c.fail(at, "must be 1 to %d", maxHeaderRows)
	case f.Header != nil && !*f.Header, f.Type != "" && f.Type != CSV && f.Type != Workbook:
		c.fail(at, "is for CSV files and workbooks that have a header")
	}
	if f.SkipRows < 0 {
		c.fail(child(key, "skip_rows"), "cannot be negative")
	}
	if f.SkipFooter < 0 {
		c.fail(child(key, "skip_footer"), "cannot be negative")
	}
	if found, _ := charset.Find(f.Encoding); found == nil {
		at := child(key, "encoding")
		c.fail(at, "%s is not an encoding: use a WHATWG or IANA name, such as utf-8, windows-1252, utf-16le, shift_jis or IBM850", c.quote(at, f.Encoding))
	}
	c.checkZone(child(key, "timezone"), f.Timezone)
	c.checkFeedFormat(key, f)
	c.checkDialect(key, f)
	c.checkMarks(key, f)
	c.checkDelivery(key, f)
}

// checkMarks lets a number's mark equal the delimiter, since such numbers arrive in quotes.
func (c *checker) checkMarks(key string, f *Format) {
	if f.DecimalMark == "" && !c.has(child(key, "decimal_mark")) {
		f.DecimalMark = "."
		if f.ThousandsMark == "." {
			f.DecimalMark = ","
		}
	}
	if f.DecimalMark != "." && f.DecimalMark != "," {
		c.fail(child(key, "decimal_mark"), `must be "." or ","`)
	}
	partOfNumber := func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.Cc) || r == '+' || r == '-' }
	switch at := child(key, "thousands_mark"); {
	case utf8.RuneCountInString(f.ThousandsMark) > 1 || strings.ContainsFunc(f.ThousandsMark, partOfNumber):
		c.fail(at, `must be one character that is no digit, letter or sign, such as "," "." "'" or a space`)
	case f.ThousandsMark == f.DecimalMark:
		c.fail(at, "is the same as decimal_mark")
	}
}

// maxHeaderRows is far more than names, units and notes take.
const maxHeaderRows = 20

// Values gives the settings that say how values are spelled.
func (f Format) Values() value.Settings {
	return value.Settings{
		DecimalMark: f.DecimalMark, ThousandsMark: f.ThousandsMark, DateOrder: f.DateOrder, Timezone: f.Timezone,
		NullValues: f.NullValues, TrueValues: f.TrueValues, FalseValues: f.FalseValues, Cut: f.SubMicrosecond == "cut",
	}
}
