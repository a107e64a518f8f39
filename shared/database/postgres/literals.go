package postgres

import (
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

// literal reads the text of a value that is made of others, as the server would. It finds each part,
// and leaves it to the server to refuse a shape that is wrong in other ways.
type literal struct{ rest string }

const spaces = " \t\n\r\v\f"

// skip passes over any of the characters.
func (l *literal) skip(characters string) { l.rest = strings.TrimLeft(l.rest, characters) }

// take passes over one of the characters, and reports whether it was there.
func (l *literal) take(characters string) bool {
	if l.rest == "" || strings.IndexByte(characters, l.rest[0]) < 0 {
		return false
	}
	l.rest = l.rest[1:]
	return true
}

// part reads up to one of the ends, outside quotes. bare says that it had no quote or backslash.
// In a range or a record, two quotes inside quotes stand for one; elsewhere spaces at its end do not count.
func (l *literal) part(ends string, record bool) (text string, bare bool) {
	var out []byte
	at, kept, quoted := 0, 0, false
	for bare = true; at < len(l.rest) && (quoted || strings.IndexByte(ends, l.rest[at]) < 0); at++ {
		switch c, more := l.rest[at], at+1 < len(l.rest); {
		case more && (c == '\\' || record && quoted && c == '"' && l.rest[at+1] == '"'):
			at++
			out, bare = append(out, l.rest[at]), false
		case c == '"':
			quoted, bare = !quoted, false
		default:
			out = append(out, c)
			if !record && !quoted && strings.IndexByte(spaces, c) >= 0 {
				continue
			}
		}
		kept = len(out)
	}
	l.rest = l.rest[at:]
	return string(out[:kept]), bare
}

func partFault(c *sqldb.Column, what, text string) string {
	if fault := c.TextFault(text); fault != "" {
		return "has " + what + " that " + fault
	}
	return ""
}

func arrayOf(element *sqldb.Column, delimiter byte) func(string) string {
	between, ends := "{}"+string(delimiter)+spaces, "{}"+string(delimiter)
	return func(text string) string {
		// Bounds may come first, as in [0:1]={1,2}.
		l := literal{strings.TrimRight(strings.TrimLeft(text, "[]:=+-0123456789"+spaces), spaces)}
		if !strings.HasPrefix(l.rest, "{") || !strings.HasSuffix(l.rest, "}") {
			return "is not an array such as {1,2}"
		}
		for l.skip(between); l.rest != ""; l.skip(between) {
			if part, bare := l.part(ends, false); !bare || !strings.EqualFold(part, "null") {
				if fault := partFault(element, "an element", part); fault != "" {
					return fault
				}
			}
		}
		return ""
	}
}

// rangesOf checks a range, or the several of a multirange.
func rangesOf(bound *sqldb.Column) func(string) string {
	bounds := []*sqldb.Column{bound, bound}
	return func(text string) string {
		l := literal{text}
		for l.skip("{,}" + spaces); l.rest != ""; l.skip("{,}" + spaces) {
			if word := l.rest[:min(len(l.rest), len("empty"))]; strings.EqualFold(word, "empty") {
				l.rest = l.rest[len(word):]
			} else if fault := l.fields(bounds, "[(", ")]", "a bound", "is not a range such as [1,5)"); fault != "" {
				return fault
			}
		}
		return ""
	}
}

func recordOf(fields []*sqldb.Column) func(string) string {
	return func(text string) string {
		l := literal{strings.TrimLeft(text, spaces)}
		return l.fields(fields, "(", ")", "a field", "is not a row of the column's type, such as (1,a)")
	}
}

// fields reads one part for each column, between brackets. An empty one is a null.
func (l *literal) fields(columns []*sqldb.Column, opens, closes, what, malformed string) string {
	before := opens
	for _, c := range columns {
		if !l.take(before) {
			return malformed
		}
		before = ","
		if part, bare := l.part(","+closes, true); part != "" || !bare {
			if fault := partFault(c, what, part); fault != "" {
				return fault
			}
		}
	}
	if !l.take(closes) {
		return malformed
	}
	return ""
}

func hstoreFault(text string) string {
	l, seen := literal{text}, map[string]bool{}
	for l.skip(spaces); l.rest != ""; l.skip("," + spaces) {
		key, _ := l.part("=", false)
		if !l.take("=") || !l.take(">") {
			return "is not a list of pairs such as a=>1, b=>2"
		}
		if seen[key] {
			return "has a key twice, and the database would keep only one of the values"
		}
		seen[key] = true
		l.skip(spaces)
		l.part(",", false)
	}
	return ""
}
