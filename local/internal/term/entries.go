package term

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Outcome gives an outcome in its colour.
func Outcome(o ledger.Outcome) Cell {
	styles := map[ledger.Outcome]Style{ledger.Processed: Green, ledger.Partial: Yellow, ledger.Reject: Red}
	return Cell{Text: string(o), Style: styles[o]}
}

// Complete returns the entry as it is printed in JSON, where warnings are a list and never null.
func Complete(e ledger.Entry) ledger.Entry {
	if e.Warnings == nil {
		e.Warnings = []string{}
	}
	return e
}

// EntryJSON prints a file's line of JSON.
func (p *Printer) EntryJSON(e ledger.Entry) { p.JSON(Complete(e)) }

// EntryColumns chooses the columns that not every table of files has.
type EntryColumns struct {
	Time, ID bool
	// Now, unless nil, gives the state that a line's file is in today.
	Now func(ledger.Entry) ledger.Outcome
}

func manyFlows(entries []ledger.Entry) bool {
	return slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Flow != entries[0].Flow })
}

// withOutputs follows each file with the lines of its outputs.
func withOutputs(files []ledger.Entry) (entries []ledger.Entry) {
	for _, e := range files {
		entries = append(append(entries, e), e.Outputs...)
	}
	return entries
}

// EntryTable prints one row a file. The flow is shown if there is more than one.
func (p *Printer) EntryTable(entries []ledger.Entry, with EntryColumns) {
	var columns []Column
	entries = withOutputs(entries)
	rows := make([][]Cell, len(entries))
	add := func(wanted bool, column Column, cell func(ledger.Entry) Cell) {
		if !wanted {
			return
		}
		columns = append(columns, column)
		for i, e := range entries {
			rows[i] = append(rows[i], cell(e))
		}
	}
	add(with.Time, Column{Title: "TIME (UTC)", Whole: true}, func(e ledger.Entry) Cell { return Cell{Text: e.Time.UTC().Format(time.DateTime)} })
	add(with.ID, Column{Title: "ID", Whole: true}, func(e ledger.Entry) Cell { return Cell{Text: string(e.ID)} })
	add(manyFlows(entries), Column{Title: "FLOW"}, func(e ledger.Entry) Cell { return Cell{Text: e.Flow} })
	add(true, Column{Title: "FILE", KeepEnd: true}, func(e ledger.Entry) Cell {
		if e.Output != "" {
			return Cell{Text: "  output " + e.Output, Style: Faint}
		}
		return Cell{Text: p.Path(e.Source)}
	})
	add(slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Parts > 0 }), Column{Title: "PARTS", Right: true},
		func(e ledger.Entry) Cell { return Cell{Text: Number(int64(e.Parts))} })
	outdated := func(e ledger.Entry) bool { return with.Now != nil && e.Output == "" && with.Now(e) != e.Outcome }
	add(true, Column{Title: "OUTCOME"}, func(e ledger.Entry) Cell {
		if outdated(e) {
			return Cell{Text: string(e.Outcome), Style: Faint}
		}
		return Outcome(e.Outcome)
	})
	add(slices.ContainsFunc(entries, outdated), Column{Title: "NOW"}, func(e ledger.Entry) Cell {
		if e.Output != "" {
			return Cell{}
		}
		return Outcome(with.Now(e))
	})
	// A copy of bytes has no rows to count.
	counted := slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.RowsRead > 0 }) ||
		!slices.ContainsFunc(entries, func(e ledger.Entry) bool { return len(e.DeliveredTo) > 0 })
	count := func(e ledger.Entry, n int64) Cell {
		if e.RowsRead == 0 && len(e.DeliveredTo) > 0 {
			return Cell{Text: "-"}
		}
		return Cell{Text: Number(n)}
	}
	add(counted, Column{Title: "READ", Right: true}, func(e ledger.Entry) Cell { return count(e, e.RowsRead) })
	add(counted, Column{Title: "LOADED", Right: true}, func(e ledger.Entry) Cell { return count(e, e.RowsLoaded) })
	add(counted, Column{Title: "REJECTED", Right: true}, func(e ledger.Entry) Cell { return count(e, e.RowsRejected) })
	skipped := slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.RowsSkipped > 0 })
	add(skipped, Column{Title: "SKIPPED", Right: true}, func(e ledger.Entry) Cell { return Cell{Text: Number(e.RowsSkipped)} })
	committed := slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.TableVersion != nil })
	add(committed, Column{Title: "VERSION", Right: true}, func(e ledger.Entry) Cell {
		if e.TableVersion == nil {
			return Cell{Text: "-"}
		}
		return Cell{Text: strconv.FormatInt(*e.TableVersion, 10)}
	})
	// A narrow terminal does without these. The notes below the table have the ids that are needed.
	for _, title := range []string{"VERSION", "READ", "ID"} {
		if at := slices.IndexFunc(columns, func(c Column) bool { return c.Title == title }); at >= 0 && !p.Fits(columns, rows) {
			columns = slices.Delete(columns, at, at+1)
			for i := range rows {
				rows[i] = slices.Delete(rows[i], at, at+1)
			}
		}
	}
	p.Table(columns, rows)
}

// EntryNotes prints the files' reasons and warnings in full, once for all that have the same.
func (p *Printer) EntryNotes(entries []ledger.Entry) {
	var order []string
	alike := map[string][]ledger.Entry{}
	for _, e := range entries {
		if e.Reason == "" && len(e.Warnings) == 0 {
			continue
		}
		notes := ledger.Digest(append([]string{string(e.Outcome), e.Reason}, e.Warnings...)...)
		if e.Question != nil {
			notes += fmt.Sprint(e.Flow, e.Given) // They go into the commands that answer it.
		}
		if alike[notes] = append(alike[notes], e); len(alike[notes]) == 1 {
			order = append(order, notes)
		}
	}
	// Flows that share a source know a file by the same name and id.
	withFlow := manyFlows(entries)
	in := func(e ledger.Entry) string {
		if withFlow {
			return " in flow " + e.Flow
		}
		return ""
	}
	for _, notes := range order {
		group := alike[notes]
		first := group[0]
		p.Printf("\n")
		// An id is needed only where there are rejected rows to look at or replay.
		if first.Outcome == ledger.Reject || first.Outcome == ledger.Partial {
			for _, e := range group {
				p.Printf("%s: %s%s, id %s\n", Cell{Text: p.Path(e.Source), Style: Bold}, Outcome(e.Outcome), in(e), e.ID)
			}
		} else if len(group) == 1 {
			p.Printf("%s: %s%s\n", Cell{Text: p.Path(first.Source), Style: Bold}, Outcome(first.Outcome), in(first))
		} else {
			p.Printf("%s and %s above: %s\n", Cell{Text: p.Path(first.Source), Style: Bold}, Count(len(group)-1, "other file"), Outcome(first.Outcome))
		}
		p.Explain(group...)
	}
}

// Explain prints the reason and the warnings that one or more files have, indented.
func (p *Printer) Explain(files ...ledger.Entry) {
	e := files[0]
	if e.Question != nil && p.steps != nil {
		p.Paragraph("  ", Cell{Text: e.Question.Evidence})
		p.Steps(Answers(e.Question, p.steps, files))
	} else if e.Reason != "" {
		p.Paragraph("  ", Cell{Text: e.Reason})
	}
	for _, warning := range e.Warnings {
		p.Paragraph("  ", Cell{Text: "warning: " + warning, Style: Yellow})
	}
}

// EntryLine prints a file as it ends, where no table can wait for the others.
func (p *Printer) EntryLine(e ledger.Entry) {
	rows := ""
	if e.RowsRead > 0 {
		rows = Number(e.RowsLoaded) + " of " + Count(e.RowsRead, "row") + " loaded, "
	}
	p.Printf("%s  %s  %s: %s, %sid %s\n", e.Time.UTC().Format(time.RFC3339), e.Flow, p.Path(e.Source), Outcome(e.Outcome), rows, e.ID)
	p.Explain(e)
}
