// Package value reads values from text, exactly or not at all, and infers their types.
package value

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A function's image has no zone files.

	"github.com/lakedrop/lakedrop/shared/schema"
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
	// words are true_values and false_values.
	words []booleanWord
	// cut means that digits below the microsecond are dropped.
	cut bool

	// lastYear is the latest that %y may stand for without a first_year.
	lastYear int
	// typed means that the values are numbers by the file's own word, and no text that could be a code.
	typed    bool
	from1904 bool
	presumes bool

	// spelling, columns and file belong to the dialect of one file, and the rest to that of one of its columns.
	spelling *Spelling
	columns  map[string]Column
	file     *evidence
	column   Column
	seen     *columnEvidence
}

// Column is what a flow and its table say of how one column's values are written.
type Column struct {
	Name, Format string
	FirstYear    int
	// NullValues, unless nil, stand in place of the flow's.
	NullValues []string
	// Marks has the column's unit and currency too, wherever they come from.
	schema.Marks
	// Fresh means that the column was inferred from this very file.
	Fresh bool
}

// yearsAhead is how far from today a year of two digits is believed.
const yearsAhead = 20

type booleanWord struct {
	text  []byte
	truth int64
}

// lookalikes are the marks that spreadsheets write where people type a space or an apostrophe.
var lookalikes = [][]string{{" ", "\u00a0", "\u202f"}, {"'", "’"}}

// Settings are those of a flow's format that concern values. The zero value reads plain numbers, and times in UTC.
type Settings struct {
	DecimalMark, ThousandsMark, DateOrder, Timezone string
	NullValues, TrueValues, FalseValues             []string
	// Cut drops digits below the microsecond.
	Cut bool
}

// NewDialect fails for settings that name no zone, or whose marks clash.
func NewDialect(f Settings) (*Dialect, error) {
	zone, err := time.LoadLocation(f.Timezone)
	if err != nil || f.Timezone == "Local" {
		return nil, fmt.Errorf("format.timezone: %q is not a time zone, such as UTC or Europe/Berlin", f.Timezone)
	}
	point := cmp.Or(f.DecimalMark, ".")
	if len(point) != 1 || point == f.ThousandsMark {
		return nil, fmt.Errorf("format.decimal_mark: %q must be a point or a comma, and differ from thousands_mark", point)
	}
	d := &Dialect{order: f.DateOrder, zone: zone, cut: f.Cut, lastYear: time.Now().Year() + yearsAhead}
	for truth, words := range [][]string{f.FalseValues, f.TrueValues} {
		for _, word := range words {
			d.words = append(d.words, booleanWord{[]byte(strings.TrimSpace(word)), int64(truth)})
		}
	}
	d.setNulls(f.NullValues)
	return d.withMarks(point[0], f.ThousandsMark), nil
}

func (d *Dialect) setNulls(nulls []string) {
	d.nulls, d.nullLengths, d.valueLikeNulls = nulls, 0, false
	for _, null := range nulls {
		d.nullLengths |= 1 << (len(null) % 64)
		_, isBoolean := booleanOrLetter([]byte(null))
		d.valueLikeNulls = d.valueLikeNulls || isBoolean || strings.ContainsAny(null, "0123456789")
	}
}

// Under is the dialect of a pass over a file, as its spelling has chosen.
func (d Dialect) Under(s *Spelling) *Dialect {
	d.spelling = s
	return d.choosing(s.choice)
}

// choosing keeps markProblem, which speaks of the flow's settings.
func (d Dialect) choosing(c Choice) *Dialect {
	switch s := d.spelling; {
	case c.marks >= marksPoint:
		d.point, d.thousands = s.candidates[c.marks-marksPoint].point, s.candidates[c.marks-marksPoint].thousands
	case s.groupsFree:
		d.thousands = neutralGroups
	}
	d.order = cmp.Or(c.order, d.order)
	return &d
}

// ForFile is the dialect for one pass over one file, which ends with a Verdict.
func (d Dialect) ForFile(columns []Column) *Dialect {
	d.columns, d.file = map[string]Column{}, &evidence{byName: map[string]*columnEvidence{}}
	for _, c := range columns {
		d.columns[strings.ToLower(c.Name)] = c
	}
	return &d
}

// Column is a file's dialect for one column. What its parsers see counts for the Verdict.
func (d Dialect) Column(name string) *Dialect {
	d.column = d.columns[strings.ToLower(name)]
	if d.file != nil {
		d.seen = d.file.column(name, d.column.Format)
	}
	if d.column.NullValues != nil {
		d.setNulls(d.column.NullValues)
	}
	return &d
}

// Member is a column's dialect for what lies inside it under a name.
func (d Dialect) Member(name string) *Dialect {
	if d.seen != nil {
		d.seen = d.file.column(d.seen.name+"."+name, "")
	}
	return &d
}

// WithoutVerdict is the dialect for values that are read only to try them.
func (d Dialect) WithoutVerdict() *Dialect {
	d.file, d.seen, d.presumes = nil, nil, false
	return &d
}

// WithoutUnit is the dialect for a number that is stored as one, and so cannot have a unit.
func (d Dialect) WithoutUnit() *Dialect {
	d.column.Unit = ""
	return &d
}

// Cuts reports whether digits below the microsecond are dropped.
func (d *Dialect) Cuts() bool { return d.cut }

// word looks text up in true_values and false_values, in any case.
func (d *Dialect) word(text []byte) (truth int64, found bool) {
	for _, w := range d.words {
		if bytes.EqualFold(text, w.text) {
			return w.truth, true
		}
	}
	return 0, false
}

// redefinesBoolean reports whether true_values or false_values give a usual word the opposite meaning.
func (d *Dialect) redefinesBoolean() bool {
	return slices.ContainsFunc(d.words, func(w booleanWord) bool {
		truth, usual := booleanOrLetter(w.text)
		return usual && truth != w.truth
	})
}

// Plain is the dialect of JSON numbers and of the configuration: a decimal point, no thousands mark, UTC.
func Plain() *Dialect { return Dialect{zone: time.UTC}.withMarks('.', "") }

// WithPlainNumbers is the dialect with numbers as JSON spells them.
func (d Dialect) WithPlainNumbers() *Dialect {
	d.typed = true
	return d.withMarks('.', "")
}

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

// MayBeNull is a quick test that every null passes.
func (d *Dialect) MayBeNull(text []byte) bool { return d.nullLengths&(1<<(uint(len(text))%64)) != 0 }

// HasWordNulls reports whether any of null_values is more than the empty text.
func (d *Dialect) HasWordNulls() bool { return d.nullLengths > 1 }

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
