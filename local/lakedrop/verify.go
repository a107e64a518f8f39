package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// printedNotices is how many notices of each kind a person is given for one flow.
const printedNotices = 5

func (a *app) verifyCommand() *cobra.Command {
	var flows []string
	var table, since string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Hold history against the table's log and the archive",
		Long: `Checks that each file which history calls loaded has its commit in the table,
that no rows stand twice, and that every data file is there. It exits 1 if not,
and names each file with the way out. What another engine has deleted or
restored is reported, and is no failure. It changes no table, and reads no row.`,
		Example: `  lakedrop verify
  lakedrop verify --flow orders --json`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var o verify.Options
			if since != "" {
				if o.Since, _, err = parseMoment("since", since, time.Now()); err != nil {
					return err
				}
			}
			return a.verify(cmd.Context(), table, flows, o)
		},
	}
	tableFlag(cmd, &table)
	a.flowsFlag(cmd, &flows)
	cmd.Flags().StringVar(&since, "since", "", "only the files that were read from this `TIME` on, such as 2026-04-01 or 7d")
	return cmd
}

func (a *app) verify(ctx context.Context, table string, names []string, o verify.Options) error {
	set, err := a.openFlows(ctx, table)
	if err != nil {
		return err
	}
	flows, err := pickWithBlocked(set, names)
	if err != nil {
		return err
	}
	if err := ledger.CheckFormat(ctx, set.Work()); err != nil {
		return err
	}
	var problems []error
	failed := false
	var all []*flow.Flow
	for _, f := range flows {
		all = append(all, f.WithOutputs()...)
	}
	for _, f := range all {
		if f.Unread != nil {
			problems = append(problems, fmt.Errorf("flow %s is not verified: %s", f.Name, f.Unread.Error()))
			continue
		}
		o.Command = func(args ...string) string {
			return a.command(append(args, a.placeOf(ledger.Entry{Flow: cmp.Or(f.Whole, f).Name})...)...)
		}
		report, err := verify.Flow(ctx, f, o)
		if err != nil {
			problems = append(problems, fmt.Errorf("flow %s is not verified: %w", f.Name, err))
			continue
		}
		failed = failed || !report.OK
		if a.json {
			a.out.JSON(report)
		} else {
			a.printVerified(report, f)
		}
		if f.Table != nil {
			// Or the logs of all tables would be in memory at the end.
			problems = append(problems, set.Forget(ctx, f.Table.URL))
		}
	}
	if err := errors.Join(problems...); err != nil || !failed {
		return err
	}
	return errReported
}

func (a *app) printVerified(r *verify.Report, of *flow.Flow) {
	verdict, looked := term.Cell{Text: "verified", Style: term.Green}, term.Count(r.Files, "file")
	if !r.OK {
		verdict = term.Cell{Text: term.Count(len(r.Failures), "failure"), Style: term.Red}
	}
	switch {
	case of.Table != nil:
		looked += ", " + term.Count(r.Commits, "commit") + ", " + term.Count(r.DataFiles, "data file")
	case len(of.OutputFlows) > 0:
		verdict.Text, looked = "archive checked", looked+"; its outputs follow"
	default:
		verdict.Text, looked = "has no Delta table", looked+", checked only against the archive"
	}
	a.out.Printf("%s: %s (%s)\n", term.Cell{Text: r.Flow, Style: term.Bold}, verdict, looked)
	for i, f := range r.Failures {
		a.printSubject("FAIL", term.Red, f)
		// Files that share a cause share its text.
		if next := i + 1; next == len(r.Failures) || r.Failures[next].Detail != f.Detail || r.Failures[next].Fix != f.Fix {
			a.out.Paragraph("      ", term.Cell{Text: f.Detail})
			a.out.Printf("      %s\n", term.Cell{Text: "fix: " + f.Fix, Style: term.Yellow})
		}
	}
	seen, left := map[verify.Kind]int{}, 0
	for _, f := range r.Notices {
		if seen[f.Kind]++; seen[f.Kind] > printedNotices {
			left++
			continue
		}
		a.printSubject("note", term.Yellow, f)
		a.out.Paragraph("      ", term.Cell{Text: f.Detail})
	}
	if left > 0 {
		a.out.Printf("… and %s; --json has all\n", term.Count(left, "more note"))
	}
}

func (a *app) printSubject(mark string, style term.Style, f verify.Finding) {
	subject := "the table"
	if f.ID != "" {
		subject = term.Path(f.Source) + " (" + string(f.ID) + ")"
	}
	a.out.Printf("%s  %s\n", term.Cell{Text: mark, Style: style}, term.Cell{Text: subject, Style: term.Bold})
}
