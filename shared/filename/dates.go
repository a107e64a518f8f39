// Package filename reads what the names of two files say of each other: which is dated later, and
// whether they are parts of one whole.
package filename

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

const (
	year   = `((?:19|20)\d\d)`
	months = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`
	// between parts a date's numbers, also where each is a folder such as month=04.
	between = `(?:[-_. ]|/(?:[a-z]+=)?)`
	clock   = `(?:[-_. t/]?((?:[01]\d|2[0-3])(?:[-_.:h]?[0-5]\d){0,2}))?`
)

// spelling is one way to write a date. Each of its orders names the groups before the time of day.
type spelling struct {
	pattern lazy.Regexp
	orders  []string
}

func spell(date string, orders ...string) spelling {
	return spelling{lazy.Compile(`(?:^|\D)(` + date + `)(?:\D|$)`), orders}
}

// spellings are tried in turn. A week counts as its year's, and a month without a day as its first.
var spellings = []spelling{
	spell(year+between+`(\d\d?)`+between+`(\d\d?)`+clock, "ymd"),
	spell(year+`(\d\d)(\d\d)`+clock, "ymd"),
	spell(`(\d\d?)`+between+`(\d\d?)`+between+year+clock, "dmy", "mdy"),
	spell(`(\d\d)(\d\d)`+year+clock, "dmy", "mdy"),
	spell(`(\d\d?)`+between+`?`+months+between+`?`+year+clock, "dmy"),
	spell(months+between+`?(\d\d?),?`+between+year+clock, "mdy"),
	spell(year+between+`?(?:w|kw|week)`+between+`?(\d\d?)`, "yw"),
	spell(year+between+`?(\d\d)`, "ym"),
	spell(months+between+`?`+year, "my"),
	spell(`(\d\d)`+between+year, "my"),
}

// Dated is a name with its first date taken out.
type Dated struct {
	// Rest is the name without the date. It is empty if there is none.
	Rest string
	// moments has the date in sortable form, with the day first and with the month first. A reading that is no date is empty.
	moments [2]string
}

// Date finds the first date in a name, which may be a path.
func Date(name string) Dated {
	name = strings.ToLower(name)
	for _, s := range spellings {
		for from := 0; from < len(name); {
			at := s.pattern().FindStringSubmatchIndex(name[from:])
			if at == nil {
				break
			}
			var groups []string
			for i := 4; i < len(at); i += 2 {
				groups = append(groups, name[from+max(at[i], 0):from+max(at[i+1], 0)])
			}
			d := Dated{Rest: name[:from+at[2]] + "\x00" + name[from+at[3]:]}
			if d.moments = [2]string{moment(s.orders[0], groups), moment(s.orders[len(s.orders)-1], groups)}; d.moments != [2]string{} {
				return d
			}
			from += at[3]
		}
	}
	return Dated{}
}

func moment(order string, groups []string) string {
	parts := map[rune]string{'m': "1", 'd': "1"}
	for i, part := range order {
		parts[part] = groups[i]
	}
	if week, found := parts['w']; found {
		return parts['y'] + "-00-" + strings.Repeat("0", 2-len(week)) + week
	}
	layout := "2006 1 2"
	if len(parts['m']) == len("jan") {
		layout = "2006 Jan 2"
	}
	day, err := time.Parse(layout, parts['y']+" "+parts['m']+" "+parts['d'])
	if err != nil {
		return ""
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, strings.Join(groups[len(order):], ""))
	return day.Format(time.DateOnly) + digits + strings.Repeat("0", len("150405")-len(digits))
}

// Compare is negative if d is dated before e. It is 0 if either has no date, or the order depends on whether the day comes first.
func (d Dated) Compare(e Dated) int {
	var orders []int
	for i := range d.moments {
		if d.moments[i] != "" && e.moments[i] != "" {
			orders = append(orders, cmp.Compare(d.moments[i], e.moments[i]))
		}
	}
	if orders = slices.Compact(orders); len(orders) != 1 {
		return 0
	}
	return orders[0]
}

// Day is the earliest day that the name may mean, as in 2026-01-31, or "".
func (d Dated) Day() string {
	day := min(cmp.Or(d.moments[0], d.moments[1]), cmp.Or(d.moments[1], d.moments[0]))
	return day[:min(len(day), len(time.DateOnly))]
}

// Contradicts reports whether two names differ only in their dates, and those put the files the other way round than order does.
func (d Dated) Contradicts(e Dated, order int) bool {
	return d.Rest == e.Rest && d.Compare(e)*order < 0
}
