// Package value reads values from text, exactly or not at all, and infers their types.
package value

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A function's image has no zone files.

	"github.com/lakedrop/lakedrop/shared/config"
)

// Problem says what is wrong with a value, in words that follow it: "is not a whole number".
// It never holds the value itself. Empty means that nothing is wrong.
type Problem string

// The values of date_order.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
)

// Dialect is how a sender spells values. It is safe for concurrent use.
type Dialect struct {
	// point is the decimal mark.
	point     byte
	thousands []string
	order     string
	zone      *time.Location
	nulls     []string
	// nullLengths has a bit for each length, modulo 64, that a null has.
	nullLengths uint64
	// valueLikeNulls means that some null, such as -999 or no, could be taken for a value.
	valueLikeNulls bool
	// markProblem is for a number that other marks would explain.
	markProblem Problem
}

// lookalikes are the marks that spreadsheets write where people type a space or an apostrophe.
var lookalikes = [][]string{{" ", "\u00a0", "\u202f"}, {"'", "’"}}

// NewDialect takes the settings of a flow that concern values.
func NewDialect(f config.Format) (*Dialect, error) {
	zone, err := time.LoadLocation(f.Timezone)
	if err != nil || f.Timezone == "Local" {
		return nil, fmt.Errorf("format.timezone: %q is not a time zone, such as UTC or Europe/Berlin", f.Timezone)
	}
	point := cmp.Or(f.DecimalMark, ".")
	if len(point) != 1 || point == f.ThousandsMark {
		return nil, fmt.Errorf("format.decimal_mark: %q must be a point or a comma, and differ from thousands_mark", point)
	}
	d := &Dialect{order: f.DateOrder, zone: zone, nulls: f.NullValues}
	for _, null := range d.nulls {
		d.nullLengths |= 1 << (len(null) % 64)
		_, isBoolean := boolean([]byte(null))
		d.valueLikeNulls = d.valueLikeNulls || isBoolean || strings.ContainsAny(null, "0123456789")
	}
	return d.withMarks(point[0], f.ThousandsMark), nil
}

// Plain is the dialect of JSON numbers and of the configuration: a decimal point, no thousands mark, UTC.
func Plain() *Dialect { return Dialect{zone: time.UTC}.withMarks('.', "") }

// WithPlainNumbers is the dialect with numbers as JSON spells them.
func (d *Dialect) WithPlainNumbers() *Dialect { return d.withMarks('.', "") }

func (d Dialect) withMarks(point byte, thousands string) *Dialect {
	d.point, d.thousands = point, nil
	grouping := "no format.thousands_mark"
	if thousands != "" {
		d.thousands, grouping = []string{thousands}, fmt.Sprintf("format.thousands_mark %q", thousands)
	}
	for _, marks := range lookalikes {
		if slices.Contains(marks, thousands) {
			d.thousands = marks
		}
	}
	d.markProblem = Problem(fmt.Sprintf("is not a number with format.decimal_mark %q and %s: set them as the file has them", string(point), grouping))
	return &d
}

func (d Dialect) withOrder(order string) *Dialect {
	d.order = order
	return &d
}

// MayBeNull is a quick test that every null passes.
func (d *Dialect) MayBeNull(text []byte) bool { return d.nullLengths&(1<<(uint(len(text))%64)) != 0 }

// IsNull reports whether text is one of null_values.
func (d *Dialect) IsNull(text []byte) bool {
	if !d.MayBeNull(text) {
		return false
	}
	for _, null := range d.nulls {
		if string(text) == null {
			return true
		}
	}
	return false
}

// equalFold reports whether text is word, which is in lower case, in any ASCII case.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c != word[i] && (!isLetter(c) || c|0x20 != word[i]) {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
