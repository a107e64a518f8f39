package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func (a *app) historyCommand() *cobra.Command {
	var all bool
	var limit int
	cmd := &cobra.Command{
		Use:   "history [ID]",
		Short: "Show what became of each file",
		Long: `Prints one line for each attempt at a file, oldest first. Times are when the file
was read, in UTC. With an id, or its start, it shows all about that file.`,
		Example: `  lakedrop history --name 'orders-*.csv' --since 7d
  lakedrop history --outcome reject,partial --date yesterday
  lakedrop history --table lake/orders --json`,
		Args: arguments(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	filter := a.filterFlags(cmd, ledger.Processed, ledger.Partial, ledger.Reject, ledger.Duplicate, ledger.Skipped, ledger.Superseded, ledger.Undone, ledger.Dismissed)
	cmd.Flags().BoolVar(&all, "all", false, "show superseded attempts too")
	cmd.Flags().IntVar(&limit, "limit", 30, "show the newest `N`; 0, as with --json, shows all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		limit, err := rowLimit(cmd, limit, !a.json)
		if err != nil {
			return err
		}
		s, err := a.selectFiles(cmd.Context(), filter, args, func(e ledger.Entry) bool {
			return all || len(filter.outcomes) > 0 || e.Outcome != ledger.Superseded
		})
		if err != nil {
			return err
		}
		return a.history(cmd.Context(), s, filter, limit)
	}
	return cmd
}

func (a *app) history(ctx context.Context, s selection, filter *fileFilter, limit int) error {
	streamed := a.json && limit == 0
	s.NewestFirst = !streamed
	var shown []ledger.Entry
	more := false
	for e, err := range s.entries(ctx) {
		if err != nil {
			return err
		}
		if more = limit > 0 && len(shown) == limit; more || a.out.Err() != nil {
			break
		}
		if streamed {
			a.out.EntryJSON(e)
		} else {
			shown = append(shown, e)
		}
	}
	slices.Reverse(shown)
	switch {
	case a.json:
		for _, e := range shown {
			a.out.EntryJSON(e)
		}
	case len(shown) > 0:
		return a.printHistory(ctx, s, shown, more)
	case filter.narrows():
		a.hint("No file matches. One that has not ended yet is in %s.", a.commandOn(filter.table, "status"))
	default:
		a.hint("Nothing has ended yet. What waits is in %s.", a.commandOn(filter.table, "status"))
	}
	return nil
}

// surveyTime keeps a look at a few lines quick, where a long history has no summaries yet.
const surveyTime = 10 * time.Second

// surveysOf surveys the flows of some lines of history, by name. It lacks those that take too long.
func (a *app) surveysOf(ctx context.Context, s selection, entries []ledger.Entry) map[string]*ledger.Survey {
	ctx, cancel := context.WithTimeout(ctx, surveyTime)
	defer cancel()
	surveys := map[string]*ledger.Survey{}
	for _, f := range s.flows {
		if !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Flow == f.Name }) {
			continue
		}
		var survey *ledger.Survey
		var err error
		// What has become of a file that only adds rows is told by later days alone.
		if s.ID == "" && !f.Ordered() && !slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Attempt > 1 }) {
			survey, err = f.Ledger.SurveyFrom(ctx, entries[0].Time)
		} else {
			survey, err = f.Survey(ctx, time.Now())
		}
		if err != nil {
			a.hint("How the files of flow %s stand now is not shown: %v. %s sums its history up.", f.Name, err, speller{a}.Command("status"))
		} else {
			surveys[f.Name] = survey
		}
	}
	return surveys
}

func (a *app) printHistory(ctx context.Context, s selection, entries []ledger.Entry, more bool) error {
	surveys, open := a.surveysOf(ctx, s, entries), false
	standing := func(e ledger.Entry) (file ledger.Standing, found bool) {
		if survey := surveys[e.Flow]; survey != nil {
			file, found = survey.Of(e.ID)
		}
		return file, found
	}
	for i, e := range entries {
		file, _ := standing(e)
		entries[i], open = report.Unanswered(e), open || file.Open()
	}
	a.out.EntryTable(entries, term.EntryColumns{Time: true, ID: s.ID == "", Now: func(e ledger.Entry) ledger.Outcome {
		file, _ := standing(e)
		return cmp.Or(file.State, e.Outcome)
	}})
	if more {
		a.out.Printf("These are the newest %s; --limit 0 shows all.\n", term.Number(len(entries)))
	}
	if s.ID == "" {
		a.out.EntryNotes(entries)
		if open {
			a.hint("\nTo see the rows that are still rejected, and what to do: %s", speller{a}.Command("rejects", "ID"))
		}
		return nil
	}
	a.printAttempts(entries)
	for _, f := range s.flows {
		now, found := standing(ledger.Entry{ID: s.ID, Flow: f.Name})
		if !found {
			continue
		}
		file, err := report.ReadFile(ctx, f, surveys[f.Name], now)
		if err != nil {
			return err
		}
		a.out.Printf("\nNow in flow %s: %s\n", f.Name, term.Outcome(now.State))
		a.out.Steps(file.Advice(ctx, speller{a}))
	}
	return nil
}

func (a *app) printAttempts(entries []ledger.Entry) {
	for _, e := range entries {
		a.out.Printf("\nAttempt %d in flow %s at %s: %s\n", e.Attempt, e.Flow, e.Time.UTC().Format(time.DateTime), term.Outcome(e.Outcome))
		a.out.Explain(e)
		place := func(what, url string) {
			if url != "" {
				a.out.Printf("  %s %s\n", what, term.Path(url))
			}
		}
		for _, url := range e.DeliveredTo {
			place("delivered to", url)
		}
		place("archived to", e.ArchivedTo)
		place("rejects in", e.RejectsAt)
		if !e.Expired.IsZero() {
			a.out.Printf("  deleted on %s, under archive.retention\n", e.Expired.UTC().Format(time.DateOnly))
		}
	}
}
