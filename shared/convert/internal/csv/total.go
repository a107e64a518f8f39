package csv

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file finds a last row that is a total or a trailer. Such a row fits any table whose first
// column is text, and doubles every sum. Only a file whose last row has a label pays for the check.

// TotalRow and TrailerRow are the problems of such rows.
const (
	TotalRow   value.Problem = "the row is the total of those above it: set format.skip_footer to 1 to leave it out, or to 0 if it is a row"
	TrailerRow value.Problem = "the row is a trailer: set format.trailer to match it, or format.skip_footer to 1 to leave it out, or to 0 if it is a row"
)

// label is what a row's first value calls it.
type label uint8

const (
	unlabelled label = iota
	// A total's word with more after it, as in Total sales, may be a name too.
	likeTotal
	total
	trailer
)

const (
	totalWords   = `(grand |sub ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|totalt|total général|totaux|somme|summa|suma|razem|celkem|итого|всего|合計|合计|总计|총계|합계`
	trailerWords = `trl|tlr|trlr|trailer|eof|end of file|(record|row) ?count`
)

var labels = [...]*regexp.Regexp{
	likeTotal: regexp.MustCompile(`^(?i:` + totalWords + `)[ :(]`),
	total:     regexp.MustCompile(`^(?i:(` + totalWords + `) ?:?|\(\d+ rows?( affected)?\)|\d+ rows? selected\.)$`),
	trailer:   regexp.MustCompile(`^(?i:` + trailerWords + `) ?:?$`),
}

const (
	longestLabel = 64
	// mostNotes is how many lines, such as the date of a report, may follow its total.
	mostNotes = 5
)

func labelOf(cells []string) label {
	if first := slices.IndexFunc(cells, isFilled); first >= 0 && len(cells[first]) <= longestLabel {
		for l := trailer; l > unlabelled; l-- {
			if labels[l].MatchString(strings.TrimSpace(cells[first])) {
				return l
			}
		}
	}
	return unlabelled
}

// isLone reports whether a record has one value, as a note has.
func isLone(cells []string) bool {
	first := slices.IndexFunc(cells, isFilled)
	return first >= 0 && !slices.ContainsFunc(cells[first+1:], isFilled)
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// LooksForTotal reports whether a file's last row is to be checked.
func LooksForTotal(source *unpack.Source) bool {
	return source.Format.SkipFooter == 0 && !source.Learned().Decided.Has(question.SkipFooter)
}

// mayEndInTotal looks at the last lines that are neither blank nor comments.
func (r *Reader) mayEndInTotal(data []byte) bool {
	if known := r.source.Learned().LastRow; known != nil && known.Problem != "" {
		return true
	}
	for left := mostNotes + 1; len(data) > 0 && left > 0; {
		data = bytes.TrimRight(data, " \t\r\n\f\x1a"+r.delimiter)
		start := bytes.LastIndexAny(data, "\r\n") + 1
		if line := data[start:]; !r.isComment(line) {
			first, _, _ := bytes.Cut(bytes.TrimLeft(line, " \t\f\"'"+r.delimiter), []byte(r.delimiter))
			if labelOf([]string{string(bytes.TrimRight(first[:min(len(first), 128)], ` "'`))}) != unlabelled {
				return true
			}
			left--
		}
		data = data[:start]
	}
	return false
}

// lastRows gives the last record of a file, after any total above it that only notes follow.
func (r *Reader) lastRows(c *input.Chunk) (rows []LastRow) {
	split := splitter{syntax: r.syntax}
	for notes, start := 0, len(c.Data); notes <= mostNotes && start > 0; notes++ {
		start = r.footer(c.Data[:start], 1, true)
		if split.reset(c.Data[start:], c.Line+int64(unpack.CountLines(c.Data[:start]))); !split.next() || split.flawed {
			break
		}
		row := LastRow{Row: input.Row{ID: split.line, Line: split.line, Raw: bytes.Clone(split.raw())}, Cells: split.texts(), start: start, notes: notes}
		row.MayBeCut = split.end == len(split.data) && len(row.Cells) < r.named
		isNote := len(row.Cells) < r.named || isLone(row.Cells) && r.named > 1
		if notes == 0 || !isNote && labelOf(row.Cells) == total {
			rows = slices.Insert(rows, 0, row)
		}
		if !isNote {
			break
		}
	}
	return rows
}

// takeTotal takes a total off the last chunk, for its decoder to reject and for inference not to see.
func (r *Reader) takeTotal(c *input.Chunk) error {
	if !r.mayEndInTotal(c.Data) {
		return nil
	}
	for _, last := range r.lastRows(c) {
		if labelOf(last.Cells) >= total {
			r.doubtful = fmt.Sprintf("line %d starts with %s, and counts as a row: if it is a footer or a trailer, set format.skip_footer or format.trailer", last.Line, last.label())
		}
		if r.keepsTotal {
			continue
		}
		verdict, err := last.Judge(r.ctx, r.source, func() (*Reader, error) { return NewReader(r.ctx, r.source, r.known) })
		switch {
		case err != nil:
			return err
		case verdict.Problem != "":
			c.Data, c.Closing = c.Data[:last.start], &input.Fault{Row: last.Row, Problem: verdict.Problem}
			r.closed, r.doubtful = true, ""
			return nil
		case verdict.Question != nil:
			r.suspect, r.suspicion, r.doubtful = last.Raw, verdict.Question, ""
			return nil
		}
	}
	return nil
}

// doubtTotal asks about what may be a total, unless that is rejected anyway.
func (r *Reader) doubtTotal() *question.Question {
	if r.suspicion == nil || !r.isGoodRow(r.suspect) {
		return nil
	}
	return r.suspicion
}

// LastRow is the last record of a file, but for notes.
type LastRow struct {
	input.Row
	Cells []string
	// MayBeCut means that it has too few fields and no line end, so that its being empty shows nothing.
	MayBeCut bool
	// start is its place in the last chunk, and notes counts the records that follow it.
	start, notes int
}

func (last LastRow) label() string {
	return input.Quote(last.Cells[slices.IndexFunc(last.Cells, isFilled)])
}

// Judge says what the record is. It has again start a pass if it needs the other rows, once for a file.
func (last LastRow) Judge(ctx context.Context, source *unpack.Source, again func() (*Reader, error)) (verdict unpack.Ending, _ error) {
	learned := source.Learned()
	if known := learned.LastRow; known != nil && *known != verdict {
		if known.Problem != "" && last.notes > 0 {
			return verdict, nil // That is about the very last row.
		}
		return *known, nil
	}
	called, certain := labelOf(last.Cells), unpack.Ending{Problem: TotalRow}
	if called == unlabelled {
		return verdict, nil
	}
	if called == trailer {
		certain.Problem = TrailerRow
	}
	if isLone(last.Cells) {
		// A count of rows in words, as in (2 rows), is whole.
		if called == likeTotal || last.MayBeCut && called == total && !strings.ContainsAny(last.label(), "0123456789") {
			return verdict, nil
		}
		return certain, nil
	}
	if learned.LastRow != nil {
		return verdict, nil
	}
	r, err := again()
	if err != nil {
		return verdict, err
	}
	defer r.Close()
	above, err := r.sumAllBut(ctx, 1+last.notes)
	if err != nil {
		return verdict, err
	}
	switch matches := above.matches(last.Cells, called); {
	case matches && last.notes == 0:
		verdict = certain
	case matches || called != likeTotal && above.resembles(last.Cells, called):
		verdict.Question = last.ask(matches, above.subtotals > 0 && !matches)
	}
	learned.LastRow = &verdict
	return verdict, nil
}

// ask never offers skip_footer for a file with subtotals, which would then load.
func (last LastRow) ask(matches, subtotals bool) *question.Question {
	asked := question.Ask(question.SkipFooter, fmt.Sprintf("line %d starts with %s", last.Line, last.label()))
	leaveOut := question.Set("it and any lines below it are no rows", "format.skip_footer", strconv.Itoa(1+last.notes))
	switch {
	case subtotals:
		asked.Evidence += ", and rows above it have such a label too"
		asked.Answers = append(asked.Answers, question.Answer{If: "they are totals", Do: "have the file sent without them", Dismiss: true})
	case matches:
		asked.Evidence += ", and is the total of the rows above it"
		asked.Answers = append(asked.Answers, leaveOut)
	default:
		asked.Evidence += ", but has neither the sum nor the count of the rows above it"
		asked.Answers = append(asked.Answers, question.Answer{If: "rows are missing", Do: "have all of the file sent again", Dismiss: true}, leaveOut)
	}
	asked.Answers = append(asked.Answers, question.Accept("it is a row", question.SkipFooter))
	return asked
}
