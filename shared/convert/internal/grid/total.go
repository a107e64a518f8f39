package grid

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file finds a last row that is a total or a trailer. Such a row fits any table whose first
// column is text, and doubles every sum. Only a file whose last row looks like one pays for the check.

// TotalRow and TrailerRow are the problems of such rows.
const (
	TotalRow   value.Problem = "the row is the total of those above it: set format.skip_footer to 1 to leave it out, or to 0 if it is a row"
	TrailerRow value.Problem = "the row is a trailer: set format.trailer to match it, or format.skip_footer to 1 to leave it out, or to 0 if it is a row"
)

// label is what a row's first value calls it.
type label uint8

const (
	unlabelled label = iota
	// A total's word with more before or after it, as in Total sales, may be a name too.
	likeTotal
	total
	trailer
)

const (
	totalWords   = `(grand |sub ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|totalt|total général|totaux|somme|summa|suma|razem|celkem|итого|всего|合計|合计|总计|총계|합계`
	trailerWords = `trl|tlr|trlr|trailer|eof|end of file|(record|row) ?count`
)

// groupTotal is how Excel labels a subtotal, as in North Total.
var groupTotal = lazy.Compile(` (?i:` + totalWords + `|ergebnis):?$`)

var labels = [...]lazy.Regexp{
	likeTotal: lazy.Compile(`^(?i:` + totalWords + `)[ :(]`),
	total:     lazy.Compile(`^(?i:(` + totalWords + `) ?:?|\(\d+ rows?( affected)?\)|\d+ rows? selected\.)$`),
	trailer:   lazy.Compile(`^(?i:` + trailerWords + `) ?:?$`),
}

const longestLabel = 64

// MostNotes is how many lines, such as the date of a report, may follow its total.
const MostNotes = 5

func labelOf(cells []string) label {
	first := slices.IndexFunc(cells, isFilled)
	if first < 0 || len(cells[first]) > longestLabel || !strings.ContainsFunc(cells[first], unicode.IsLetter) {
		return unlabelled
	}
	text := strings.TrimSpace(cells[first])
	for l := trailer; l > unlabelled; l-- {
		if labels[l].MatchString(text) {
			return l
		}
	}
	// The end of every chunk comes here, and this search is the slow one.
	if strings.Contains(text, " ") && groupTotal.MatchString(text) {
		return likeTotal
	}
	return unlabelled
}

// isLone reports whether a record has one value, as a note has.
func isLone(cells []string) bool {
	first := slices.IndexFunc(cells, isFilled)
	return first >= 0 && !slices.ContainsFunc(cells[first+1:], isFilled)
}

// HasLabel reports whether a record's first value calls it a total or a trailer.
func HasLabel(first string) bool { return labelOf([]string{first}) != unlabelled }

func (r Record) called() label {
	if r.Marked {
		return total
	}
	return labelOf(r.Cells)
}

// lastRow is the last record of a file, but for so many notes.
type lastRow struct {
	Record
	notes int
}

func (last lastRow) label() string {
	return input.Quote(last.Cells[max(0, slices.IndexFunc(last.Cells, isFilled))])
}

// lastRows gives the last record of a file, after any total above it that only notes follow.
func (t *Table) lastRows(fromEnd iter.Seq[Record]) (rows []lastRow) {
	notes := 0
	for r := range fromEnd {
		isNote := len(r.Cells) < t.Named || isLone(r.Cells) && t.Named > 1
		if notes == 0 || !isNote && r.called() == total {
			rows = slices.Insert(rows, 0, lastRow{r, notes})
		}
		if notes++; !isNote || notes > MostNotes {
			break
		}
	}
	return rows
}

// Summer starts another pass, and sums all records but so many at the end.
type Summer func(leaveOut int) (*Sums, error)

// JudgeEnd looks at the records of the last chunk, the last first. If that is a total, it becomes the
// chunk's Closing, for the decoder to reject, and the caller takes off all from start on. Otherwise start is -1.
func (t *Table) JudgeEnd(c *input.Chunk, fromEnd iter.Seq[Record], sum Summer) (start int, _ error) {
	for _, last := range t.lastRows(fromEnd) {
		if last.called() >= total {
			t.doubtful = fmt.Sprintf("line %d starts with %s, and counts as a row: if it is a footer or a trailer, set format.skip_footer or format.trailer", last.Line, last.label())
		}
		if t.KeepsTotal {
			continue
		}
		if verdict, err := last.judge(t.Source.Learned(), sum); err != nil || verdict != (unpack.Ending{}) {
			return t.end(c, last.Record, verdict), err
		}
	}
	if t.KeepsTotal || !t.Even {
		return -1, nil
	}
	first, verdict, err := t.judgeUnlabelled(fromEnd, sum)
	return t.end(c, first, verdict), err
}

// end acts on the verdict about a record, and gives JudgeEnd's start.
func (t *Table) end(c *input.Chunk, r Record, verdict unpack.Ending) (start int) {
	switch r.Raw = bytes.Clone(r.Raw); {
	case verdict.Problem != "":
		c.Closing, t.closing, t.doubtful = &input.Fault{Row: r.Row, Problem: verdict.Problem}, verdict.Problem, ""
		return r.Start
	case verdict.Question != nil:
		t.suspect, t.suspicion, t.doubtful = r, verdict.Question, ""
	}
	return -1
}

// doubtTotal asks about what may be a total, unless that is rejected anyway.
func (t *Table) doubtTotal() *question.Question {
	if t.suspicion == nil || !t.isGoodRow(t.suspect) {
		return nil
	}
	return t.suspicion
}

// judge says what the record is. It sums the other rows if it needs them, once for a file.
func (last lastRow) judge(learned *unpack.Findings, sum Summer) (verdict unpack.Ending, _ error) {
	if last.Marked && last.notes == 0 {
		return unpack.Ending{Problem: TotalRow}, nil
	} else if last.Marked {
		return unpack.Ending{Question: last.ask(true, false)}, nil
	}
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
	above, err := sum(1 + last.notes)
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
func (last lastRow) ask(matches, subtotals bool) *question.Question {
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
