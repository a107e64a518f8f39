package fixed

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file judges a file's last lines: a footer, a total, or a row that is cut short.

// Next holds back what may turn out to be the footer, and the line above it.
func (r *reader) Next(c *input.Chunk, size input.Size) error {
	footer := r.source.Format.SkipFooter
	c.Closing = nil
	err := r.text.Next(c, size, func(data []byte) int { return unpack.LastLines(data[:json.CutLines(data)], footer+1) })
	if err != nil || !c.Last {
		return err
	}
	start := unpack.LastLines(c.Data, footer)
	r.footer = input.Chunk{Data: bytes.Clone(c.Data[start:]), Line: c.Line + int64(unpack.CountLines(c.Data[:start]))}
	c.Data = c.Data[:start]
	return r.judgeLast(c)
}

// labelled parts a word at the start of a line from the digits that touch it, as in TRL000002.
var labelled = regexp.MustCompile(`^\s*(\pL+(?: \pL+)*)[ :]*(\d*)`)

func (r *reader) judgeLast(c *input.Chunk) error {
	start, s := unpack.LastLines(c.Data, 1), r.newSpeller()
	line, _ := cutLine(c.Data[start:])
	if !s.isRecord(line) {
		return nil
	}
	row := input.Row{Line: c.Line + int64(unpack.CountLines(c.Data[:start])), Raw: line}
	row.ID = row.Line
	isCut := start+len(line) == len(c.Data) && utf8.RuneCount(line) < s.width && s.format.ShortRows != "pad"
	if parts := labelled.FindSubmatch(line); parts != nil && r.findsTotal {
		// The fields keep their places, for the sums. The label stands in the first that it fills.
		last := csv.LastRow{Row: row, Cells: []string{string(parts[1]), string(line[len(parts[0]):])}, MayBeCut: isCut}
		fits := s.spellLine(line).Problem == ""
		if fits {
			last.Cells = strings.Split(string(s.csv), string(delimiter))
			last.Cells[max(0, slices.IndexFunc(last.Cells, func(cell string) bool { return strings.TrimSpace(cell) != "" }))] = string(parts[1])
		}
		last.Cells = append(last.Cells, string(parts[2]))
		verdict, err := r.judge(last)
		if verdict.Problem != "" || err != nil {
			c.Data, c.Closing = c.Data[:start], &input.Fault{Row: row, Problem: verdict.Problem}
			return err
		}
		if fits && verdict.Question != nil {
			r.questions = append(r.questions, verdict.Question)
		}
	}
	if isCut {
		r.questions = append(r.questions, input.AskCutShort(row.Line, "is shorter than the columns", question.Set("lines may leave out their last spaces", "format.short_rows", "pad")))
	}
	return nil
}

func (r *reader) judge(last csv.LastRow) (unpack.Ending, error) {
	var again *reader
	defer func() {
		if again != nil {
			again.Close()
		}
	}()
	return last.Judge(r.ctx, r.source, func() (_ *csv.Reader, err error) {
		if again, err = open(r.ctx, r.source); err != nil {
			return nil, err
		}
		// A short trailer has to count as the last row.
		s := again.newSpeller()
		again.findsTotal, s.format.ShortRows = false, "pad"
		return again.openCSV(r.ctx, &spelledRows{reader: again, speller: s})
	})
}

// Report adds the questions about the last lines.
func (r *reader) Report() input.Report {
	report, questions := r.Reader.Report(), slices.Clone(r.questions)
	if r.plan != nil {
		s := r.newSpeller()
		if i, raw := r.FirstGoodRow(input.Chunk{Data: s.spell(&r.footer)}); raw != nil {
			questions = append(questions, csv.AskFooter(r.footer.Line+i, s.lines[i]))
		}
	}
	report.Questions = append(report.Questions, slices.DeleteFunc(questions, func(q *question.Question) bool { return r.source.Learned().Decided.Has(q.Key) })...)
	return report
}
