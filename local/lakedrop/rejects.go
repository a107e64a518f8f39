package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/listing"
)

const (
	// rowsOfEachFile keeps one bad file from filling a screen that is about several.
	rowsOfEachFile = 10
	summaryCauses  = 5
)

func (a *app) rejectsCommand() *cobra.Command {
	var all, asCSV, byCause bool
	var limit int
	cmd := &cobra.Command{
		Use:   "rejects [ID]",
		Short: "Show the rejected rows, and why",
		Long: `Prints one line for each rejected row of a file, or of all open rejects, and what
to do about each file. Rows that a replay or a later file has loaded since are
left out. The start of an id will do.`,
		Example: `  lakedrop rejects 20260403-5f1c
  lakedrop rejects --by-cause --since 7d
  lakedrop rejects --name orders.csv --csv > to-mend.csv`,
		Args: arguments(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	filter := a.filterFlags(cmd, ledger.Partial, ledger.Reject)
	cmd.Flags().BoolVar(&all, "all", false, "show every attempt, also of files that are dealt with")
	cmd.Flags().BoolVar(&byCause, "by-cause", false, "count the rows and files of each cause")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
	cmd.Flags().IntVar(&limit, "limit", 40, "show at most `N` lines; 0, as with --json or --csv, shows all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if asCSV && a.json {
			return usagef("--csv does not go with --json")
		}
		limit, err := rowLimit(cmd, limit, !a.json && !asCSV)
		if err != nil {
			return err
		}
		s, err := a.selectFiles(cmd.Context(), filter, args, report.HasRejects)
		if err != nil {
			return err
		}
		r := &rejectsReader{app: a, selection: s, filter: filter, limit: limit, all: all, asCSV: asCSV, causes: report.Causes{}}
		switch {
		case byCause:
			err = r.printCauses(cmd.Context())
		case a.json || asCSV:
			err = r.export(cmd.Context())
		default:
			err = r.printFiles(cmd.Context())
		}
		if err == nil && r.unstored > 0 {
			a.hint("%s cannot be listed: a file's first rejected rows are stored, and only while its archive or work area keeps them.",
				term.Count(r.unstored, "more rejected row"))
		}
		return cmp.Or(err, r.damage)
	}
	return cmd
}

// rejectsReader is one run of the rejects command.
type rejectsReader struct {
	*app
	selection
	filter     *fileFilter
	limit      int
	all, asCSV bool
	// files counts the attempts read so far, rows their rejected rows, and unstored those not to be had.
	files, rows, unstored int64
	// causes counts what has been read so far.
	causes report.Causes
	// closed is the file of the id in the flows where it is no open reject.
	closed []*report.File
	// damage is that of a line of history, which may have been of a reject.
	damage error
}

// each visits the stored rows, until visit says to stop. file, unless nil, is told of each attempt first.
func (r *rejectsReader) each(ctx context.Context, file func(*report.File), visit func(ledger.Entry, ledger.RejectedRow) bool) error {
	for picked, err := range r.picked(ctx) {
		if err != nil {
			return err
		}
		e := picked.Entry
		r.files, r.rows = r.files+1, r.rows+e.RowsRejected
		if file != nil {
			file(picked)
		}
		left := e.RowsRejected
		for row, err := range report.RejectedRows(ctx, r.set, e) {
			if err != nil || !visit(e, row) || r.out.Err() != nil {
				return err
			}
			r.causes.Add(e, row)
			left--
		}
		if left > 0 && left == e.RowsRejected {
			r.causes.AddUnstored(e)
		}
		r.unstored += max(left, 0)
	}
	return nil
}

// export streams JSON or CSV, oldest file first.
func (r *rejectsReader) export(ctx context.Context) error {
	if r.asCSV {
		r.csvLine("id", "source", "line", "column", "value", "reason", "raw")
	}
	printed, whole := 0, 0
	err := r.each(ctx, nil, func(_ ledger.Entry, row ledger.RejectedRow) bool {
		switch {
		case r.asCSV:
			r.csvLine(string(row.ID), row.Source, blankIfZero(row.Line), row.Column, row.Value, row.Reason, row.Raw)
		case row.Line == 0:
			whole++
			return true
		default:
			r.out.JSON(row)
		}
		printed++
		return printed != r.limit
	})
	if whole > 0 {
		r.hint("Rejected as a whole, and so with no rows here: %s. For the reason: %s",
			term.Count(whole, "file"), r.commandOn(r.filter.table, "history", "--outcome", "reject"))
	}
	return err
}

func blankIfZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func (r *rejectsReader) csvLine(cells ...string) {
	for i, cell := range cells {
		cells[i] = listing.SafeCell(cell)
		if r.out.Terminal() {
			cells[i] = term.Escape(cells[i])
		}
	}
	_ = csv.NewWriter(r.out).WriteAll([][]string{cells}) // The printer keeps the failure.
}

func (r *rejectsReader) printCauses(ctx context.Context) error {
	causes := r.causes
	err := r.each(ctx, nil, func(ledger.Entry, ledger.RejectedRow) bool { return true })
	if err != nil {
		return err
	}
	if !r.json && !r.asCSV {
		r.summarise(causes, r.limit)
		return nil
	}
	if r.asCSV {
		r.csvLine("cause", "rows", "files")
	}
	for _, cause := range firstOf(causes.Commonest(), r.limit) {
		if r.asCSV {
			r.csvLine(cause.Cause, strconv.FormatInt(cause.Rows, 10), strconv.FormatInt(cause.Files, 10))
		} else {
			r.out.JSON(cause)
		}
	}
	return nil
}

// firstOf returns the first n, or all for 0.
func firstOf[T any](all []T, n int) []T {
	if n == 0 || n > len(all) {
		return all
	}
	return all[:n]
}

// shownFile is a file on the screen, with the rows that there is room for.
type shownFile struct {
	*report.File
	rows [][]term.Cell
}

// printFiles shows the first rows of the newest files, and counts all.
func (r *rejectsReader) printFiles(ctx context.Context) error {
	r.NewestFirst = true
	var shown []*shownFile
	var current *shownFile
	lines := 0
	hasRoom := func() bool { return r.limit == 0 || lines < r.limit }
	err := r.each(ctx, func(file *report.File) {
		current = nil
		if hasRoom() {
			current = &shownFile{File: file}
			shown = append(shown, current)
		}
	}, func(_ ledger.Entry, row ledger.RejectedRow) bool {
		if current == nil || !hasRoom() || r.ID == "" && r.limit > 0 && len(current.rows) == rowsOfEachFile {
			return true
		}
		lines++
		if row.Line > 0 {
			current.rows = append(current.rows, term.Cells(strconv.FormatInt(row.Line, 10), row.Reason))
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(shown) {
		r.printTitle(file.File)
		r.out.Explain(report.Unanswered(file.Entry))
		if len(file.rows) > 0 {
			r.out.Table([]term.Column{{Title: "  LINE", Right: true}, {Title: "REASON", Whole: true}}, file.rows)
		}
		if left := file.RowsRejected - int64(len(file.rows)); left > 0 {
			r.out.Printf("  … and %s\n", term.Count(left, "more rejected row"))
		}
		if !r.all {
			r.out.Steps(file.Advice(ctx, speller{r.app}))
		}
		r.out.Printf("\n")
	}
	for _, file := range r.closed {
		r.printTitle(file)
		r.out.Steps(file.Advice(ctx, speller{r.app}))
		r.out.Printf("\n")
	}
	if older := r.files - int64(len(shown)); older > 0 {
		r.out.Printf("Not shown: %s; --limit 0 shows all.\n\n", term.Count(older, "older file"))
	}
	r.summarise(r.causes, summaryCauses)
	return nil
}

func (r *rejectsReader) summarise(causes report.Causes, limit int) {
	switch {
	case r.files > 0:
	case r.ID != "":
		r.hint("Nothing of that file is rejected now. What became of it: %s", r.commandOn(r.filter.table, "history", string(r.ID)))
		return
	case r.filter.narrows():
		r.hint("Nothing that is rejected matches.")
		return
	default:
		r.hint("Nothing is rejected.")
		return
	}
	var rows [][]term.Cell
	for _, cause := range firstOf(causes.Commonest(), limit) {
		count := "-"
		if cause.Rows > 0 {
			count = term.Number(cause.Rows)
		}
		rows = append(rows, term.Cells(count, term.Number(cause.Files), cause.Cause))
	}
	if len(rows) > 0 {
		r.out.Table([]term.Column{{Title: "ROWS", Right: true}, {Title: "FILES", Right: true}, {Title: "CAUSE", Whole: true}}, rows)
	}
	if left := len(causes) - len(rows); left > 0 {
		r.out.Printf("… and %s, which --by-cause --limit 0 shows\n", term.Count(left, "more cause"))
	}
	if r.rows > 0 {
		r.out.Printf("%s in %s.\n", term.Count(r.rows, "rejected row"), term.Count(r.files, "file"))
	}
}

func (r *rejectsReader) printTitle(file *report.File) {
	in := ""
	if r.severalFlows && r.table == "" {
		in = " in flow " + file.Flow
	}
	r.out.Printf("%s: %s%s, id %s\n", term.Cell{Text: term.Path(file.Source), Style: term.Bold}, term.Outcome(cmp.Or(file.Standing.State, file.Outcome)), in, file.ID)
}
