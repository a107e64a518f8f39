package csv

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// sign is something in a record that speaks for another dialect than the one in use, or against it.
type sign uint8

const (
	// A quoted value over several lines that each look like a row, and one over lines that do not.
	sawRowsInQuotes sign = iota
	sawLinesInQuotes
	sawTextAfterQuote
	sawEscapedQuote
	sawEscapedNull
	// Under escape, a value such as C:\new, which a database would have written with two backslashes.
	sawBarePath
	sawExcelText
	// A line that starts with #, and is as wide as a row, and one that is not.
	sawHashRow
	sawHashLine
	sawStrayCR
	sawWholeInQuotes
	sawShort
	sawWide
	// A last row with too few fields and no line end.
	sawCutShort
	signs
)

// The settings that signs speak for.
var (
	backslashes = grid.Backslashes
	bareQuotes  = input.Setting{Key: "quote", Value: "none"}
	hashLines   = input.Setting{Key: "comment", Value: "#"}
)

// sighting counts the records with a sign, and has the first of them.
type sighting struct {
	count, line int64
	text        string
}

// evidence is what one worker has seen.
type evidence struct {
	rows  int64
	signs [signs]sighting
}

// evidence joins what the workers have seen, in a way that does not depend on their chunks.
func (r *Reader) evidence() (all evidence) {
	for _, e := range r.seen {
		all.rows += e.rows
		for i, s := range e.signs {
			sum := &all.signs[i]
			if s.count > 0 && (sum.count == 0 || s.line < sum.line) {
				sum.line, sum.text = s.line, s.text
			}
			sum.count += s.count
		}
	}
	return all
}

func (e *evidence) saw(s sign) bool { return e.signs[s].count > 0 }

func (s *rowSplitter) note(seen sign, text []byte) {
	first := &s.seen.signs[seen]
	if first.count++; first.count == 1 {
		first.line, first.text = s.line, input.Quote(text)
	}
}

func (s *rowSplitter) found(seen sign, problem value.Problem) value.Problem {
	s.note(seen, nil)
	return problem
}

// examine looks closely at one of the few records that could hold a sign, and may find it at fault.
func (s *rowSplitter) examine() value.Problem {
	r := s.reader
	hasStrayBackslash := s.examineCells()
	if s.data[s.start] == '#' && s.comment == "" {
		if len(s.cells) == r.width {
			s.note(sawHashRow, s.raw())
		} else {
			s.note(sawHashLine, s.raw())
		}
	}
	switch {
	case s.flawed && s.hasEscapedQuote(s.raw()):
		return s.found(sawEscapedQuote, escapedQuote)
	case s.flawed:
		return s.found(sawTextAfterQuote, textAfterQuote)
	case hasStrayBackslash:
		return strayBackslash
	case !s.unusual:
	case r.endsInLF && s.at < len(s.data) && s.data[s.at-1] == '\r' && s.nextIsShort():
		return s.found(sawStrayCR, strayCR)
	case s.nextLine == s.line+1 || len(s.cells) != r.width:
	case s.linesAreRows():
		s.note(sawRowsInQuotes, nil)
	default:
		s.note(sawLinesInQuotes, nil)
	}
	return ""
}

// examineCells looks for escapes and formulas, and finds where the chunk next has any.
func (s *rowSplitter) examineCells() (hasStrayBackslash bool) {
	if s.end > s.nextBackslash {
		needle := grid.EscapedNull
		if s.escape {
			needle = `\`
		}
		for i, c := range s.cells {
			if written := s.written(c); s.escape {
				hasStrayBackslash = hasStrayBackslash || escapesNothing(written)
				if isBarePath(written) {
					s.note(sawBarePath, nil)
				}
			} else if string(written) == grid.EscapedNull && !s.isQuoted(c) && !s.reader.IsNull(i, written) && s.counts {
				s.note(sawEscapedNull, nil)
				s.reader.NoteEscapedNull(s.line, true)
			}
		}
		s.nextBackslash = s.nextPlace(needle, s.escape || !s.seen.saw(sawEscapedNull) && !s.reader.Dialect.IsNull([]byte(needle)))
	}
	if s.end > s.nextFormula {
		for _, c := range s.cells {
			if !s.excelText && !s.flawed && hasPrefix(s.written(c), `="`) && grid.IsExcelText(s.Text(c)) && s.counts {
				s.note(sawExcelText, nil)
				s.reader.NoteExcelText(s.line, s.Text(c))
			}
		}
		s.nextFormula = s.nextPlace(`="`, !s.excelText && !s.seen.saw(sawExcelText))
	}
	return hasStrayBackslash
}

func isBarePath(text []byte) bool {
	return len(text) > 3 && text[1] == ':' && text[2] == '\\' && text[3] != '\\' && unicode.IsLetter(rune(text[0]))
}

// nextPlace finds text after the current record, if it matters, or gives the end of the chunk.
func (s *rowSplitter) nextPlace(text string, matters bool) int {
	if matters && s.odd {
		if found := bytes.Index(s.data[s.end:], []byte(text)); found >= 0 {
			return s.end + found
		}
	}
	return len(s.data)
}

// nextIsShort reports whether the line after the current record is too narrow to be a row of its own.
func (s *rowSplitter) nextIsShort() bool {
	end := s.nextRecord(s.data, s.at)
	if end < 0 {
		end = len(s.data)
	}
	s.ahead.reset(s.data[s.at:end], 0)
	return s.ahead.next() && len(s.ahead.cells) < s.reader.Named
}

// linesAreRows reports whether the lines of the current record would be rows, if quotes were text:
// each is as wide as the header, has numbers where the first has, and has no delimiter as prose would.
func (s *rowSplitter) linesAreRows() bool {
	delimiter := []byte(s.delimiter)
	var room [8][]byte
	lines := room[:0]
	for piece := range bytes.Lines(s.raw()) {
		for line := range bytes.SplitSeq(bytes.TrimSuffix(piece, []byte{'\n'}), []byte{'\r'}) {
			if len(line) == 0 {
				continue
			}
			if s.reader.width < 2 || bytes.Count(line, delimiter) != s.reader.width-1 {
				return false
			}
			lines = append(lines, line)
		}
	}
	var first [][]byte
	for _, line := range lines {
		fields := bytes.Split(line, delimiter)
		if first == nil {
			first = fields
		}
		for i, field := range fields {
			isProse := (s.delimiter == "," || s.delimiter == ";") && hasPrefix(field, " ") && !hasPrefix(first[i], " ")
			if isProse || i == 0 && isNumber(first[i]) && !isNumber(field) && len(field) > 0 {
				return false
			}
		}
	}
	return true
}

func isNumber(text []byte) bool { return len(text) > 0 && len(bytes.Trim(text, "0123456789")) == 0 }

// adviceForBareQuotes is sure only of tabs and bars, whose writers seldom quote. Elsewhere a stray
// quote is more likely one bad row.
func (s *syntax) adviceForBareQuotes() []input.Setting {
	if s.delimiter == "," || s.delimiter == ";" {
		return nil
	}
	return []input.Setting{bareQuotes}
}

func (r *Reader) usesUsualQuote() bool { return r.quote == '"' }

// keepQuote spells the quote as an escape, so that a flow which hides values finds every quotation closed.
func keepQuote(when string) question.Answer { return question.Set(when, "format.quote", `"\""`) }

// weigh asks about the signs that no rejected row shows, and advises the settings that they speak for.
func (r *Reader) weigh() (questions []*question.Question, advice []input.Setting) {
	e := r.evidence()
	ask := func(q *question.Question, settings ...input.Setting) {
		if r.IsOpen(q) {
			questions, advice = append(questions, q), append(advice, settings...)
		}
	}
	// Where most values of several lines are plainly text, the others are so by chance.
	if s := e.signs[sawRowsInQuotes]; s.count > 0 && s.count >= e.signs[sawLinesInQuotes].count && r.usesUsualQuote() {
		ask(question.Ask(question.Quote, fmt.Sprintf("the quoted value on line %d takes in lines that are each as wide as the header, so rows may have vanished into it", s.line),
			question.Set("quotes are plain text in this file", "format.quote", "none"), keepQuote("it is one value")), bareQuotes)
	}
	comments := []question.Answer{question.Set("lines that start with # are comments", "format.comment", `"#"`), question.Set("they are rows", "accept", "[comment]")}
	if s := e.signs[sawHashRow]; s.count > 0 && (e.saw(sawHashLine) || r.HashTitle) {
		ask(question.Ask(question.Comment, fmt.Sprintf("line %d, %s, would be a row, although other lines that start with # are none", s.line, s.text), comments...))
	} else if s := e.signs[sawHashLine]; s.count > 0 && r.Format.ShortRows == "pad" {
		ask(question.Ask(question.Comment, fmt.Sprintf("line %d, %s, would be padded to a row", s.line, s.text), comments...))
	}
	if s := e.signs[sawCutShort]; s.count > 0 {
		ask(input.AskCutShort(s.line, "too few fields", question.Set("rows may leave out their last fields", "format.short_rows", "pad")))
	}
	return questions, append(advice, r.adviceForRejects(&e)...)
}

func (r *Reader) adviceForRejects(e *evidence) (advice []input.Setting) {
	// Where many rows start with #, it is more likely part of their first value.
	if (e.saw(sawHashLine) || r.HashTitle) && e.signs[sawHashRow].count <= e.signs[sawHashLine].count+1 {
		advice = append(advice, hashLines)
	}
	if e.saw(sawBarePath) {
		advice = append(advice, input.Setting{Key: "escape", Value: "none"})
	}
	if e.saw(sawEscapedQuote) {
		advice = append(advice, backslashes)
	} else if e.saw(sawTextAfterQuote) {
		advice = append(advice, r.adviceForBareQuotes()...)
	}
	if e.saw(sawStrayCR) && r.endsInCRLF {
		advice = append(advice, input.Setting{Key: "line_end", Value: "crlf"})
	} else if e.saw(sawStrayCR) {
		advice = append(advice, input.Setting{Key: "line_end", Value: "lf"})
	}
	return advice
}

// checkAgreement refuses to make a table from a file whose rows mostly disagree with its header.
func (r *Reader) checkAgreement() error {
	if r.noTable != nil {
		return r.noTable
	}
	e := r.evidence()
	short, wide, quoted := e.signs[sawShort], e.signs[sawWide], e.signs[sawWholeInQuotes]
	if r.Known.Len() > 0 || 2*(short.count+wide.count+quoted.count) <= e.rows {
		return nil
	}
	const refusal = "%d of %d rows have %s fields than the header, from line %d on, so no table is made from it: %s"
	switch {
	case quoted.count > max(short.count, wide.count):
		return input.Refuse("on line %d and most others, %s", quoted.line, wholeInQuotes)
	case short.count > wide.count:
		return input.Advise(input.Refuse(refusal, short.count, e.rows, "fewer", short.line,
			"set format.short_rows to pad if rows leave out their last fields, and otherwise check format.delimiter and format.skip_rows"), r.adviceForShortRows(&e)...)
	case r.preamble > 0:
		skip := strconv.Itoa(r.preamble)
		return input.Advise(input.Refuse(refusal, wide.count, e.rows, "more", wide.line,
			"if the real header is the first of them, set format.skip_rows to "+skip), input.Setting{Key: "skip_rows", Value: skip})
	}
	return input.Refuse(refusal, wide.count, e.rows, "more", wide.line,
		"set format.skip_rows to pass over a preamble, and otherwise check format.delimiter and format.quote")
}

// adviceForShortRows pads only if some row is whole. Otherwise the header is more likely another file's.
func (r *Reader) adviceForShortRows(e *evidence) []input.Setting {
	if advice := r.adviceForRejects(e); len(advice) > 0 || len(r.first) == 0 {
		return advice
	}
	return []input.Setting{{Key: "short_rows", Value: "pad"}}
}
