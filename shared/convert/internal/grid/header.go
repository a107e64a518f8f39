package grid

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// HeaderAgain is the problem of a row that repeats the header, as where files have been joined.
const HeaderAgain value.Problem = "the row repeats the header"

// titlesForEachRow is the most title lines that are believed, for each row below the header.
const titlesForEachRow = 5

// TakeHeader names the columns, by the sample's header or by position. It gives the sampled rows but
// for a footer, and where the header ends: at its last record's Next.
func (t *Table) TakeHeader(s *Sample) (rows []Record, end int, _ error) {
	first := s.Records[s.Header]
	if t.HasHeader() {
		t.Names = slices.Clone(first.Cells)
		end = t.passHeaderRows(s)
	}
	below := s.Header + 1
	if !t.HasHeader() {
		below--
	}
	rows = slices.DeleteFunc(slices.Clone(s.Records[below:]), func(r Record) bool { return r.Skipped })
	switch {
	case t.HasHeader():
	case t.Known.Len() > 0:
		t.Names = slices.Clone(t.Known.List())
	case len(rows) == 0:
		return nil, 0, input.Refuse("format.lines matches none of the file's first lines, so there is no column to make a table from")
	default:
		t.Names = namesByPosition(rows)
	}
	// In a list of one column, a late value with a delimiter in it looks like a header too.
	if t.Known.Len() == 0 && s.Header > max(1, titlesForEachRow*len(rows)) {
		return nil, 0, input.Refuse("line %d could be the header below %d lines of titles, or a stray row in a file of one column: "+
			"set format.skip_rows to pass over the titles, or format.delimiter to a character that the file does not have", first.Line, s.Header)
	}
	if s.Header > 0 {
		t.noteTitle(s)
	}
	for i, name := range t.Names {
		if t.Format.ExcelText && IsExcelText([]byte(name)) {
			name = name[2 : len(name)-1]
		}
		if t.Names[i] = strings.TrimSpace(name); t.Names[i] != "" {
			t.Named = i + 1
		}
	}
	if t.Named > input.MaxColumns {
		return nil, 0, input.Refuse("line %d is past the limit of %d columns", first.Line, input.MaxColumns)
	}
	rows = rows[:max(0, len(rows)-t.Format.SkipFooter)]
	t.Even = areEven(rows)
	return rows, end, nil
}

// namesByPosition leaves empty fields at the end unnamed, as they may be a trailing delimiter.
func namesByPosition(rows []Record) []string {
	names, filled := make([]string, len(rows[0].Cells)), 0
	for _, r := range rows {
		if len(r.Cells) == len(names) {
			filled = max(filled, r.Filled)
		}
	}
	for i := range filled {
		names[i] = input.Snake("", i)
	}
	return names
}

// CheckNames gives the question, which nothing but an answer stops, about a header that has no name in it. It is usually nil.
func (t *Table) CheckNames(s *Sample) *question.Question {
	if t.Format.Header != nil || s.Matches > 0 || t.Named == 0 || slices.ContainsFunc(t.Names, t.CouldBeName) {
		return nil
	}
	return t.askHeader(s, fmt.Sprintf("line %d has only numbers or dates where the names of columns should be", s.Records[s.Header].Line))
}

// CouldBeName reports whether text is neither empty, nor a number or a date.
func (t *Table) CouldBeName(text string) bool {
	if !strings.ContainsFunc(text, unicode.IsDigit) {
		return text != ""
	}
	if !strings.ContainsFunc(text, unicode.IsLetter) {
		return false
	}
	var guess value.Guess
	t.guesser().Text(&guess, []byte(text))
	return !guess.HasType()
}

// passHeaderRows takes the rest of the header off the sample's rows, and returns where the last
// ends. It stops at a row with a number or a date, since a file may lack the units that others have.
func (t *Table) passHeaderRows(s *Sample) (end int) {
	end = s.Records[s.Header].Next
	for left := t.Format.HeaderRows - 1; s.Header+1 < len(s.Records); left-- {
		switch record := s.Records[s.Header+1]; {
		case left > 0 && !slices.ContainsFunc(record.Cells, t.isValue):
		case left >= -1 && t.isUnderline(record.Cells):
			t.Warnings, left = append(t.Warnings, fmt.Sprintf("passed over line %d, whose only text is dashes that underline the header", record.Line)), -2
		default:
			return end
		}
		end = s.Records[s.Header+1].Next
		s.Records = slices.Delete(s.Records, s.Header+1, s.Header+2)
	}
	return end
}

// isUnderline reports whether a record is the dashes that sqlcmd, psql and others put below the names.
// A few short ones could be nulls.
func (t *Table) isUnderline(texts []string) bool {
	if len(texts) == 1 && len(t.Names) > 1 {
		return strings.Trim(texts[0], "-+= ") == "" && len(texts[0]) > len(t.Names)+2
	}
	if len(texts) != len(t.Names) {
		return false
	}
	for i, text := range texts {
		text, name := strings.TrimSpace(text), strings.TrimSpace(t.Names[i])
		if strings.Trim(text, "-=") != "" || len(text) < 3 && len(text) != utf8.RuneCountInString(name) || t.Dialect.IsNull([]byte(text)) && text != "" {
			return false
		}
	}
	return true
}

// noteTitle keeps those of the lines above the header that are full enough to be rows.
func (t *Table) noteTitle(s *Sample) {
	title, header := s.Records[0], s.Records[s.Header]
	warning := fmt.Sprintf("skipped the title above the header on line %d, which starts %s", header.Line, input.Quote(bytes.TrimRight(title.Raw, s.Delimiter)))
	if t.HashTitle = t.Format.Comment == "" && title.Hashed && !header.Hashed; t.HashTitle {
		warning += `: if such lines are comments, set format.comment to "#"`
	}
	t.Warnings, t.headerLine = append(t.Warnings, warning), header.Line
	for _, record := range s.Records[:s.Header] {
		if record.Values > 1 && 2*record.Values > header.Values && !record.Hashed {
			record.Raw = bytes.Clone(record.Raw)
			t.above = append(t.above, record)
		}
	}
}
