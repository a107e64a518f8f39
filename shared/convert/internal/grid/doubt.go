package grid

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file asks about a header that may be a row, and about rows that may be part of the header.

// DoubtHeader follows TakeHeader, which gave the rows. width is the number of fields in a row. It
// reports whether the header itself is beyond doubt.
func (t *Table) DoubtHeader(s *Sample, rows []Record, width int) bool {
	if t.doubtPreamble(s.Records[s.Header], rows) {
		return false
	}
	if i := slices.IndexFunc(t.Names, t.looksLikeValue); i >= 0 && t.Known.Len() == 0 && t.Format.Header == nil &&
		t.Ask(t.askHeader(s, fmt.Sprintf("line %d would be the header, although %s looks like a value", s.Records[s.Header].Line, input.Quote(t.Names[i])))) {
		return false
	}
	if t.Format.HeaderRows == 0 && t.textAboveValues(rows, width) {
		below := rows[0].Line
		t.Ask(question.Ask(question.SkipRows, fmt.Sprintf("line %d has only text, where the rows below it have numbers or dates", below),
			question.Set("it gives units or notes to the names above it", "format.header_rows", "2"),
			question.Set("it has the real names", "format.skip_rows", t.SkipTo(below)),
			question.Accept("it is a row", question.SkipRows)))
	}
	return true
}

// doubtPreamble asks if a new table's header seems to be a line such as "Account, 12345" above the real
// one, which has names above numbers or dates. It reports whether it did.
func (t *Table) doubtPreamble(header Record, rows []Record) bool {
	if t.Known.Len() > 0 || t.Format.Header != nil || t.Format.HeaderRows > 0 {
		return false
	}
	least, hasValue := header.Values+1, slices.ContainsFunc(t.Names, t.looksLikeValue)
	if hasValue {
		least--
	}
	for i, row := range rows {
		// Right below names, it may have their units. If it has more fields than they, the rows are refused for that.
		if row.Values >= least && (hasValue || i > 0 && len(row.Cells) == len(header.Cells)) && row.Values > 1 && t.textAboveValues(rows[i:], len(row.Cells)) {
			skip := t.SkipTo(row.Line)
			asked := t.Ask(question.Ask(question.SkipRows, fmt.Sprintf("line %d would be the header, although line %d has only text, where the rows below it have numbers or dates", header.Line, row.Line),
				question.Set("that has the real names", "format.skip_rows", skip), question.Accept("it is a row", question.SkipRows)))
			if asked {
				t.Advice = append(t.Advice, input.Setting{Key: "skip_rows", Value: skip})
			}
			return asked
		}
		least = max(least, row.Values+1)
	}
	return false
}

func (t *Table) askHeader(s *Sample, evidence string) *question.Question {
	none := question.Set("the file has no header", "format.header", "false")
	if s.Header > 0 {
		// Titles are looked for only above a header.
		none.Settings = append(none.Settings, question.Setting{Key: "format.skip_rows", Value: t.SkipTo(s.Records[s.Header].Line)})
	}
	return question.Ask(question.Header, evidence, none, question.Set("these are the names", "format.header", "true"))
}

// SkipTo gives the skip_rows that would make a line the first.
func (t *Table) SkipTo(line int64) string {
	return strconv.FormatInt(int64(t.Format.SkipRows)+line-t.Top, 10)
}

func (t *Table) looksLikeValue(text string) bool { return text != "" && !t.CouldBeName(text) }

// unitLike is a unit as headers give them: in brackets, as a sign, or as a few letters for each of something.
var unitLike = lazy.Compile(`^([(\[].+[)\]]|\p{Sc}|%|\pL{1,3}/\pL{1,3})$`)

// textAboveValues reports whether the first row looks like more of the header: names, units or a rule.
// One word where a number belongs is more likely a bad value, which a known column rejects by itself.
func (t *Table) textAboveValues(rows []Record, width int) bool {
	if len(rows) < 2 {
		return false
	}
	first := rows[0].Cells
	if len(first) != width || slices.ContainsFunc(first, t.isValue) {
		return false
	}
	values, filled := make([]int, len(first)), make([]int, len(first))
	for _, row := range rows[1:] {
		for i, text := range row.Cells[:min(len(row.Cells), len(first))] {
			if values[i] == filled[i] && !t.saysNone(text) {
				filled[i]++
				if t.looksLikeValue(text) {
					values[i]++
				}
			}
		}
	}
	words, units, others := 0, 0, 0
	for i, text := range first {
		switch {
		case t.saysNone(text):
		case values[i] == 0 || values[i] < filled[i]:
			others++
		case unitLike.MatchString(text) || value.IsUnit(text) || t.Known.Find(text) >= 0:
			units++
		default:
			words++
		}
	}
	return units > 0 || len(rows) > 2 && (words > 1 || words == 1 && (t.Known.Len() == 0 || others == 0 && t.Named > 1))
}

// isValue is looksLikeValue for a row, in which a dash or n/a is neither a name nor a value.
func (t *Table) isValue(text string) bool { return !t.saysNone(text) && t.looksLikeValue(text) }

func (t *Table) saysNone(text string) bool {
	return text == "" || t.Dialect.IsNull([]byte(text)) || value.MeansNone([]byte(text))
}

// doubtTitle asks about a line above the header that would have loaded, as when a file was sorted with its header.
func (t *Table) doubtTitle() *question.Question {
	i := slices.IndexFunc(t.above, func(r Record) bool { return t.plan != nil && t.isGoodRow(r) })
	if i < 0 {
		return nil
	}
	return question.Ask(question.SkipRows, fmt.Sprintf("line %d, %s, stands above the header on line %d, and is a good row", t.above[i].Line, input.Quote(t.above[i].Raw), t.headerLine),
		question.Answer{If: "it is a row", Do: "have the file sent again with the header first"},
		question.Set("it is a title", "format.skip_rows", t.SkipTo(t.headerLine)))
}
