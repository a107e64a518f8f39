package grid

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file asks about two texts that stand for something else in a file of any type.

// EscapedNull is how databases write null.
const EscapedNull = `\N`

// Backslashes is the setting under which CSV is read as a database wrote it.
var Backslashes = input.Setting{Key: "escape", Value: "backslash"}

// signs has the first line of each, whichever worker saw it.
type signs struct {
	mutex                 sync.Mutex
	nullLine, formulaLine int64
	formula               string
	// escapes means that the file's type has them.
	escapes bool
}

// IsExcelText reports whether text is ="…", the formula that keeps a spreadsheet from reading a number.
func IsExcelText(text []byte) bool {
	if len(text) < 3 || text[0] != '=' || text[1] != '"' || text[len(text)-1] != '"' {
		return false
	}
	inner := text[2 : len(text)-1]
	return bytes.Count(inner, []byte(`"`)) == 2*bytes.Count(inner, []byte(`""`))
}

// NoteEscapedNull takes a line with a \N that is no null. escapes says whether format.escape could make it one.
func (t *Table) NoteEscapedNull(line int64, escapes bool) {
	s := &t.signs
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.nullLine == 0 || line < s.nullLine {
		s.nullLine, s.escapes = line, escapes
	}
}

// NoteExcelText takes a line with such a formula.
func (t *Table) NoteExcelText(line int64, text []byte) {
	s := &t.signs
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.formulaLine == 0 || line < s.formulaLine {
		s.formulaLine, s.formula = line, input.Quote(text)
	}
}

// Unwrap gives the text inside a cell of a Plain that is such a formula, if the format says so, and otherwise notes it.
func (t *Table) Unwrap(p *Plain, c Cell, line int64) Cell {
	switch text := p.Text(c); {
	case !IsExcelText(text):
	case t.Format.ExcelText:
		start := len(p.Bytes)
		p.Bytes = append(p.Bytes, bytes.ReplaceAll(text[2:len(text)-1], []byte(`""`), []byte(`"`))...)
		return Cell{Start: uint32(start), End: uint32(len(p.Bytes))}
	default:
		t.NoteExcelText(line, text)
	}
	return c
}

func (t *Table) weighSigns(report *input.Report) (questions []*question.Question) {
	switch s := &t.signs; {
	case s.nullLine == 0 || t.Decided(question.Escape):
	case t.Decided(question.NullValues):
		report.Warnings = append(report.Warnings, fmt.Sprintf(`line %d has \N, which is text here: if it means null, add it to format.null_values, or set format.escape`, s.nullLine))
	default:
		asked := question.Ask(question.Escape, fmt.Sprintf(`line %d has \N, which is how a database writes null`, s.nullLine),
			question.Set("a database wrote the file, with backslashes as escapes", "format.escape", "backslash"),
			question.Set("it means null, and other backslashes are text", "format.null_values", value.NullValues(EscapedNull)),
			question.Set("it is text", "format.escape", "none"))
		questions = append(questions, asked)
		if s.escapes {
			report.Advice = append(report.Advice, Backslashes)
		} else {
			asked.Answers = asked.Answers[1:]
		}
	}
	if s := &t.signs; s.formulaLine > 0 && !t.Decided(question.ExcelText) {
		questions = append(questions, question.Ask(question.ExcelText,
			fmt.Sprintf("line %d has the formula %s, with which spreadsheets keep a value as text", s.formulaLine, s.formula),
			question.Set("the value is the text inside it", "format.excel_text", "true"), question.Set("it is the whole formula", "format.excel_text", "false")))
		report.Advice = append(report.Advice, input.Setting{Key: "excel_text", Value: "true"})
	}
	return questions
}
