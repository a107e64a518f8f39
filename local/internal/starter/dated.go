package starter

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

var (
	// dateInName has the year first, as only then is the order certain.
	dateInName = lazy.Compile(`(?:^|\D)((?:19|20)\d\d([-_.]?)\d\d[-_.]?\d\d)(?:\D|$|\d{4,6}(?:\D|$))`)
	digitRun   = lazy.Compile(`\d+`)
)

// datedName is how to take a column from the date in a file's name.
type datedName struct{ pattern, format string }

const dateGroup = "file_date"

// findDate reports whether the name holds a date. Its other numbers may differ from file to file too.
func findDate(name string) (datedName, bool) {
	at := dateInName().FindStringSubmatchIndex(name)
	if at == nil || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return datedName{}, false
	}
	date, mark := name[at[2]:at[3]], name[at[4]:at[5]]
	if _, err := time.Parse("20060102", strings.ReplaceAll(date, mark, "")); err != nil {
		return datedName{}, false
	}
	around := func(text string) string { return digitRun.ReplaceAllString(regexp.QuoteMeta(text), `\d+`) }
	group := strings.Join([]string{`\d{4}`, `\d\d`, `\d\d`}, regexp.QuoteMeta(mark))
	return datedName{
		pattern: `(.*/)?` + around(name[:at[2]]) + "(?P<" + dateGroup + ">" + group + ")" + around(name[at[3]:]),
		format:  "%Y" + mark + "%m" + mark + "%d",
	}, true
}

// offerPattern and offerDateColumn write two lines that are of use only together.
func (d *document) offerPattern(name string) {
	if dated, found := findDate(name); found {
		d.line(3, "# With this line and "+dateGroup+" below, the date in a file's name becomes a column, and other names are rejected.", "")
		d.line(3, "# pattern: '"+strings.ReplaceAll(dated.pattern, "'", "''")+"'", "")
	}
}

func (d *document) offerDateColumn(name string) {
	if dated, found := findDate(name); found {
		d.line(4, "# - {name: "+dateGroup+", type: date, from_path: "+dateGroup+", format: "+quote(dated.format)+"}", "")
	}
}
