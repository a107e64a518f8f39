package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file asks about a header that may be a row, and about rows that may be part of the header.

// doubtHeader follows the choice of the header. rows counts the sampled records below it.
func (r *Reader) doubtHeader(s *sample, data []byte, rows int) {
	line, name := s.records[s.header].line, r.header[0]
	switch i := slices.IndexFunc(r.header, r.looksLikeValue); {
	case r.known.Len() > 0:
	case i >= 0 && r.format.Header == nil && r.ask(r.askHeader(s, fmt.Sprintf("line %d would be the header, although %s looks like a value", line, input.Quote(r.header[i])))):
		return
	case len(r.header) == 1 && (strings.ContainsAny(name, ",;|^~:") || strings.ContainsFunc(name, unicode.IsControl) || strings.Count(name, " ") > 1):
		r.doubtLoneColumn()
	}
	if r.format.HeaderRows == 0 && r.textAboveValues(s, data, rows) {
		below := s.records[s.header+1].line
		r.ask(question.Ask(question.SkipRows, fmt.Sprintf("line %d has only text, where the rows below it have numbers or dates", below),
			question.Set("it gives units or notes to the names above it", "format.header_rows", "2"),
			question.Set("it has the real names", "format.skip_rows", r.skipTo(below)),
			question.Accept("it is a row", question.SkipRows)))
	}
}

func (r *Reader) askHeader(s *sample, evidence string) *question.Question {
	none := question.Set("the file has no header", "format.header", "false")
	if s.header > 0 {
		// Titles are looked for only above a header.
		none.Settings = append(none.Settings, question.Setting{Key: "format.skip_rows", Value: r.skipTo(s.records[s.header].line)})
	}
	return question.Ask(question.Header, evidence, none, question.Set("these are the names", "format.header", "true"))
}

// skipTo gives the skip_rows that would make a line the first.
func (r *Reader) skipTo(line int64) string {
	return strconv.FormatInt(int64(r.format.SkipRows)+line-r.top, 10)
}

var loneDelimiter = regexp.MustCompile("[\\^~:¦§\x01-\x08\x1c-\x1f]{1,8}| ")

// doubtLoneColumn looks in a file that was read as one column for a sign that every line has as often.
func (r *Reader) doubtLoneColumn() {
	name := r.header[0]
	for _, found := range loneDelimiter.FindAllString(name, 8) {
		differs := func(row []string) bool { return strings.Count(row[0], found) != strings.Count(name, found) }
		if len(r.first) == 0 || slices.ContainsFunc(r.first, differs) {
			continue
		}
		if found != " " {
			r.advice = append(r.advice, input.Setting{Key: "delimiter", Value: found})
		}
		if r.format.Delimiter == "" {
			r.ask(question.Ask(question.Delimiter, fmt.Sprintf("the file would be one column, %s, although every line has %q as often", input.Quote(name), found),
				question.Set("that separates its fields", "format.delimiter", strconv.Quote(found)), question.Set("it is one column", "format.delimiter", `","`)))
		}
		return
	}
	r.warnings = append(r.warnings, fmt.Sprintf("the file was read as one column, %s: if it has more, set format.delimiter", input.Quote(name)))
}

func (r *Reader) looksLikeValue(text string) bool { return text != "" && !r.couldBeName(text) }

// unitLike is a unit as headers give them: in brackets, as a sign, or as a few letters for each of something.
var unitLike = regexp.MustCompile(`^([(\[].+[)\]]|\p{Sc}|%|\pL{1,3}/\pL{1,3})$`)

// textAboveValues reports whether the first row looks like more of the header: names, units or a rule.
// One word where a number belongs is more likely a bad value, which a known column rejects by itself.
func (r *Reader) textAboveValues(s *sample, data []byte, rows int) bool {
	if rows < 2 {
		return false
	}
	first := s.texts(data, s.header+1)
	if len(first) != r.width || slices.ContainsFunc(first, r.isValue) {
		return false
	}
	values, filled := make([]int, len(first)), make([]int, len(first))
	for row := 2; row <= rows; row++ {
		texts := s.texts(data, s.header+row)
		for i, text := range texts[:min(len(texts), len(first))] {
			if values[i] == filled[i] && !r.saysNone(text) {
				if filled[i]++; r.looksLikeValue(text) {
					values[i]++
				}
			}
		}
	}
	words, units, others := 0, 0, 0
	for i, text := range first {
		switch {
		case r.saysNone(text):
		case values[i] == 0 || values[i] < filled[i]:
			others++
		case unitLike.MatchString(text) || value.IsUnit(text) || r.known.Find(text) >= 0:
			units++
		default:
			words++
		}
	}
	return units > 0 || rows > 2 && (words > 1 || words == 1 && (r.known.Len() == 0 || others == 0 && r.named > 1))
}

// isValue is looksLikeValue for a row, in which a dash or n/a is neither a name nor a value.
func (r *Reader) isValue(text string) bool { return !r.saysNone(text) && r.looksLikeValue(text) }

func (r *Reader) saysNone(text string) bool {
	return text == "" || r.dialect.IsNull([]byte(text)) || value.MeansNone([]byte(text))
}

// passHeaderRows takes the rest of the header off the sample's rows, and returns where the last
// ends. It stops at a row with a number or a date, since a file may lack the units that others have.
func (r *Reader) passHeaderRows(s *sample, data []byte, end int) int {
	for left := r.format.HeaderRows - 1; s.header+1 < len(s.records); left-- {
		switch texts, record := s.texts(data, s.header+1), s.records[s.header+1]; {
		case left > 0 && !slices.ContainsFunc(texts, r.isValue):
		case left >= -1 && r.isUnderline(texts):
			r.warnings, left = append(r.warnings, fmt.Sprintf("passed over line %d, whose only text is dashes that underline the header", record.line)), -2
		default:
			return end
		}
		end = s.records[s.header+1].next
		s.records = slices.Delete(s.records, s.header+1, s.header+2)
	}
	return end
}

// noteTitle keeps those of the lines above the header that are full enough to be rows.
func (r *Reader) noteTitle(s *sample, data []byte) {
	title := bytes.TrimRight(data[s.records[0].start:s.records[0].next], "\r\n"+s.delimiter)
	warning := fmt.Sprintf("skipped the title above the header on line %d, which starts %s", s.records[s.header].line, input.Quote(title))
	if r.hashTitle = r.comment == "" && hasPrefix(title, "#") && data[s.records[s.header].start] != '#'; r.hashTitle {
		warning += `: if such lines are comments, set format.comment to "#"`
	}
	r.warnings, r.headerLine = append(r.warnings, warning), s.records[s.header].line
	for _, record := range s.records[:s.header] {
		if record.values > 1 && 2*record.values > s.records[s.header].values && !record.hashed {
			r.above = append(r.above, input.Row{Line: record.line, Raw: bytes.Clone(bytes.TrimRight(data[record.start:record.next], "\r\n"))})
		}
	}
}

// doubtTitle asks about a line above the header that would have loaded, as when a file was sorted with its header.
func (r *Reader) doubtTitle() *question.Question {
	i := slices.IndexFunc(r.above, func(row input.Row) bool { return r.plan != nil && r.isGoodRow(row.Raw) })
	if i < 0 {
		return nil
	}
	return question.Ask(question.SkipRows, fmt.Sprintf("line %d, %s, stands above the header on line %d, and is a good row", r.above[i].Line, input.Quote(r.above[i].Raw), r.headerLine),
		question.Answer{If: "it is a row", Do: "have the file sent again with the header first"},
		question.Set("it is a title", "format.skip_rows", r.skipTo(r.headerLine)))
}
