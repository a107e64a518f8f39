package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file tells from its first records that a file only looks like the dialect in use.

// checkLineEnds refuses a file whose lines end otherwise than line_end says, and notes how they do.
func (r *Reader) checkLineEnds(data []byte, records []grid.Record) error {
	if r.HasHeader() {
		records = records[:1]
	}
	lf, crlf := 0, 0
	for _, record := range records {
		if line := data[record.Start:record.Next]; bytes.HasSuffix(line, []byte("\r\n")) {
			crlf++
		} else if bytes.HasSuffix(line, []byte("\n")) {
			lf++
		}
	}
	r.endsInLF, r.endsInCRLF = r.lineEnd == anyEnd && 2*(lf+crlf) >= len(records), crlf > lf
	if r.lineEnd == anyEnd {
		return nil
	}
	// The first record's end under any tells whether a line end of another kind has been taken for text.
	loose, first := r.syntax, records[0]
	loose.lineEnd = anyEnd
	end := loose.pastRecord(data[:first.Next], first.Start)
	joined := end >= 0 && end < first.Next && (r.HasHeader() || crlf == 0 && len(records) == 1)
	if joined || r.lineEnd == onlyLF && crlf > 0 && lf == 0 {
		return input.Refuse("line %d does not end as format.line_end says (%s): set it as the file has them, or to any", first.Line, r.Format.LineEnd)
	}
	return nil
}

// preamble gives the skip_rows that would make a header of the first of the wider lines, if most lines
// have that width. The sample starts on the line top, after skipped lines.
func (s *sample) preamble(skipped int, top int64) int {
	header, votes := s.Records[s.Header], map[int]int{}
	for _, r := range s.Records[s.Header:] {
		votes[len(r.Cells)]++
	}
	i := slices.IndexFunc(s.Records[s.Header:], func(r grid.Record) bool {
		return len(r.Cells) > len(header.Cells) && 2*votes[len(r.Cells)] >= len(s.Records)-s.Header
	})
	// Straight below the header, it is more likely a row, with an index that has no name.
	if i < 0 || s.Records[s.Header+i].Line == header.Line+1 {
		return 0
	}
	return skipped + int(s.Records[s.Header+i].Line-top)
}

// checkDialect refuses, or asks about, a start that shows another delimiter or quote, or no delimiter at all.
func (r *Reader) checkDialect(s *sample, data []byte, rows []grid.Record) error {
	var lines []string
	if r.HasHeader() {
		lines = append(lines, strings.TrimRight(string(r.rawHeader), "\r\n"))
	}
	for _, row := range rows {
		lines = append(lines, strings.TrimRight(string(data[row.Start:row.Next]), "\r\n"))
	}
	if len(lines) == 0 {
		return nil
	}
	line := s.Records[s.Header].Line
	if longer := longerDelimiter(lines, r.delimiter); longer != "" {
		reason := fmt.Sprintf("the fields are separated by %q, not by %q alone: set format.delimiter to %[1]q", longer, r.delimiter)
		advice := input.Setting{Key: "delimiter", Value: longer}
		if r.Format.Delimiter == "" {
			return input.Advise(input.Refuse("%s", reason), advice)
		}
		r.Warnings, r.Advice = append(r.Warnings, reason), append(r.Advice, advice)
	}
	if err := r.checkQuotes(line); err != nil {
		return err
	}
	if len(s.Records[s.Header].Cells) > 1 || s.Matches > 0 || len(lines) < 2 {
		return nil
	}
	switch {
	case r.Format.Header == nil && r.wholeInQuotes(lines):
		r.noTable = input.Refuse("on line %d and below, %s; if it does have one column, set format.header to true", line, wholeInQuotes)
	case r.Format.Delimiter == "" && r.Known.Len() != 1 && isAligned(lines):
		r.noTable = input.Refuse("the file is text in columns of fixed width, with no delimiter: set format.type to fixed, and say where each column is with at; " +
			"if it is one column, set format.delimiter to a character that it does not have")
	case r.Format.Delimiter == "" && r.Format.Header == nil && r.Known.Len() != 1 && isPacked(lines):
		r.noTable = input.Refuse("the file has no delimiter and seems to have no header, like records of fixed width: set format.type to fixed, and say where each column is with at; " +
			"if it is one column, set format.header to false, or to true if the first line names it")
	}
	if r.Known.Len() == 0 {
		return nil // Such lines may be copied as they are, so only a survey refuses them.
	}
	return r.noTable
}

// delimiterSigns are what delimiters of several characters are made of. No ordinary value starts or
// ends with one of the first three; the others count only where they stand on both sides.
const delimiterSigns = "|~^*#@!$:"

// longerDelimiter finds a run of signs round the delimiter that takes in every one of the first
// line's, and that most lines have as often. A repeated comma or tab is an empty column.
func longerDelimiter(lines []string, delimiter string) string {
	at := strings.Index(lines[0], delimiter)
	if at < 0 || len(lines) < 2 || len(delimiter) > 1 {
		return ""
	}
	before, after := lines[0][:at], lines[0][at+1:]
	before, after = before[len(strings.TrimRight(before, delimiterSigns)):], after[:len(after)-len(strings.TrimLeft(after, delimiterSigns))]
	longer := before + delimiter + after
	mirrored := []byte(longer)
	slices.Reverse(mirrored)
	count := strings.Count(lines[0], longer)
	if len(longer) == 1 || len(longer) > 8 || string(mirrored) != longer && strings.Trim(before+after, delimiterSigns[:3]) != "" ||
		count*strings.Count(longer, delimiter) != strings.Count(lines[0], delimiter) {
		return ""
	}
	agreeing := 0
	for _, line := range lines[1:] {
		if strings.Count(line, longer) == count {
			agreeing++
		}
	}
	if 2*agreeing < len(lines) {
		return ""
	}
	return longer
}

// checkQuotes looks for the other kind of quote round every name, or round every value of a column.
func (r *Reader) checkQuotes(line int64) error {
	for _, quote := range []string{`"`, "'"} {
		if quote[0] == r.quote {
			continue
		}
		advice := input.Setting{Key: "quote", Value: quote}
		if r.HasHeader() && countInQuotes(r.Names, quote) > 0 {
			return input.Advise(input.Refuse("the names on line %d are in quotes that would stay in the values: set format.quote to %q", line, quote), advice)
		}
		values := make([]string, len(r.first))
		for column := range r.width {
			for i, row := range r.first {
				values[i] = row[column]
			}
			if countInQuotes(values, quote) > 1 {
				evidence := fmt.Sprintf("the first values of field %d are all in quotes", column+1)
				r.Advice = append(r.Advice, advice)
				if r.usesUsualQuote() {
					r.Ask(question.Ask(question.Quote, evidence, question.Set("those are no part of them", "format.quote", strconv.Quote(quote)), keepQuote("they are")))
				} else {
					r.Warnings = append(r.Warnings, fmt.Sprintf("%s, which format.quote has kept: if those are no part of them, set it to %q", evidence, quote))
				}
				return nil
			}
		}
	}
	return nil
}

// countInQuotes counts the texts that are not empty, if they are all in quotes.
func countInQuotes(texts []string, quote string) (count int) {
	for _, text := range texts {
		if len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			count++
		} else if text != "" {
			return 0
		}
	}
	return count
}

// wholeInQuotes reports whether lines of one field are each a quoted row.
func (r *Reader) wholeInQuotes(lines []string) bool {
	if slices.ContainsFunc(lines, func(line string) bool { return line[0] != r.quote }) {
		return false
	}
	return slices.ContainsFunc([]string{",", ";", "\t", "|"}, func(delimiter string) bool {
		count := strings.Count(lines[0], delimiter)
		return count > 0 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, delimiter) < count })
	})
}

// isAligned reports whether most lines are padded within, and either have one length or share a gap.
func isAligned(lines []string) bool {
	padded, sameLength := 0, true
	var gaps []bool
	for i, line := range lines {
		if strings.Contains(strings.TrimSpace(line), "  ") {
			padded++
		}
		text := []rune(line)
		if i == 0 {
			gaps = slices.Repeat([]bool{true}, len(text))
		}
		sameLength = sameLength && len(text) == len(gaps)
		for at, c := range text[:min(len(text), len(gaps))] {
			gaps[at] = gaps[at] && c == ' '
		}
	}
	// A gap parts columns only if something lies on both sides of it.
	if first := slices.Index(gaps, false); first >= 0 {
		gaps = gaps[first:]
	}
	gap := slices.Index(gaps, true)
	return 2*padded >= len(lines) && (sameLength || gap >= 0 && slices.Contains(gaps[gap:], false))
}

var manyDigits = lazy.Compile(`\d{6}`)

// isPacked reports whether lines are records that are filled with zeros, so that no gap shows: the
// first has the digits of a value, and most others have such digits and one length.
func isPacked(lines []string) bool {
	const shortestRecord = 16
	alike, most := map[int]int{}, 0
	for _, line := range lines[1:] {
		if length := utf8.RuneCountInString(line); length >= shortestRecord && manyDigits.MatchString(line) {
			alike[length]++
			most = max(most, alike[length])
		}
	}
	return manyDigits.MatchString(lines[0]) && 2*most >= len(lines)
}

var loneDelimiter = lazy.Compile("[\\^~:¦§\x01-\x08\x1c-\x1f]{1,8}| ")

// doubtLoneColumn looks in a file that was read as one column for a sign that every line has as often.
func (r *Reader) doubtLoneColumn() {
	name := r.Names[0]
	for _, found := range loneDelimiter().FindAllString(name, 8) {
		differs := func(row []string) bool { return strings.Count(row[0], found) != strings.Count(name, found) }
		if len(r.first) == 0 || slices.ContainsFunc(r.first, differs) {
			continue
		}
		if found != " " {
			r.Advice = append(r.Advice, input.Setting{Key: "delimiter", Value: found})
		}
		if r.Format.Delimiter == "" {
			r.Ask(question.Ask(question.Delimiter, fmt.Sprintf("the file would be one column, %s, although every line has %q as often", input.Quote(name), found),
				question.Set("that separates its fields", "format.delimiter", strconv.Quote(found)), question.Set("it is one column", "format.delimiter", `","`)))
		}
		return
	}
	r.Warnings = append(r.Warnings, fmt.Sprintf("the file was read as one column, %s: if it has more, set format.delimiter", input.Quote(name)))
}
