package grid

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file finds what people put below a sheet's rows without a label: the total that AutoSum
// leaves, and notes. Only their shape shows them, so the rows must all have another.

// NoteRow is the problem of a note.
const NoteRow value.Problem = "the row is a note that stands apart below the others: set format.skip_footer to 1 to leave it out, or to 0 if it is a row"

// areEven reports whether the sampled rows all have a first value and another, but for what may be a total and notes.
func areEven(rows []Record) bool {
	end := len(rows)
	for end > 0 && len(rows)-end <= MostNotes && rows[end-1].Values == 1 {
		end--
	}
	if end > 0 && !isFilled(rows[end-1].Cells[0]) {
		end--
	}
	return end > 1 && !slices.ContainsFunc(rows[:end], func(r Record) bool { return r.Values < 2 || !isFilled(r.Cells[0]) })
}

// isBare reports whether a record has the shape of a total without a label.
func (t *Table) isBare(r Record) bool {
	return t.Even && r.Values > 0 && !isFilled(r.Cells[0]) && !slices.ContainsFunc(r.Cells, func(text string) bool { return isFilled(text) && t.CouldBeName(text) })
}

// isNote reports whether a record has the shape of a note.
func (t *Table) isNote(r Record) bool {
	return t.Even && r.Values == 1 && r.called() < total && t.CouldBeName(r.Cells[r.Filled-1])
}

// judgeUnlabelled gives the first record of such an ending, and what it is.
func (t *Table) judgeUnlabelled(fromEnd iter.Seq[Record], sum Summer) (first Record, verdict unpack.Ending, _ error) {
	var last Record
	notes := 0
	for last = range fromEnd {
		if notes == MostNotes || !t.isNote(last) {
			break
		}
		first, notes = last, notes+1
	}
	if t.isBare(last) {
		switch addsUp, err := t.addsUp(last, notes, sum); {
		case err != nil:
			return last, verdict, err
		case addsUp && notes == 0:
			return last, unpack.Ending{Problem: TotalRow}, nil
		case addsUp:
			return last, askEnding(fmt.Sprintf("line %d is the total of the rows above it", last.Line), 1+notes), nil
		}
	}
	// A note with too few fields is rejected as it is.
	switch next := last.Line + 1 + int64(bytes.Count(last.Raw, []byte("\n"))); {
	case notes == 0 || last.Values < 2 || first.Line <= next || len(first.Cells) < t.Named:
	case notes == 1:
		verdict.Problem = NoteRow
	default:
		verdict = askEnding(fmt.Sprintf("line %d has only %s, and stands apart below the rows", first.Line, input.Quote(first.Cells[first.Filled-1])), notes)
	}
	return first, verdict, nil
}

func askEnding(evidence string, lines int) unpack.Ending {
	return unpack.Ending{Question: question.Ask(question.SkipFooter, evidence,
		question.Set("it and the lines below it are no rows", "format.skip_footer", strconv.Itoa(lines)), question.Accept("it is a row", question.SkipFooter))}
}

// addsUp sums the rows above a bare record, once for a file.
func (t *Table) addsUp(bare Record, notes int, sum Summer) (bool, error) {
	learned := t.Source.Learned()
	if learned.AddsUp == nil {
		above, err := sum(1 + notes)
		if err != nil {
			return false, err
		}
		learned.AddsUp = new(above.comeTo(bare.Cells))
	}
	return *learned.AddsUp, nil
}
