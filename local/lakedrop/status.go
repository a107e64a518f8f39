package main

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// statusDays is the period of the totals, today included, unless --since gives another.
const statusDays = 30

type statusFlags struct{ table, flow, since, html string }

func (a *app) statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what waits, what is blocked, and the totals",
		Long: `Shows for each flow the files that wait, those that are blocked with the way out,
the last file, and totals. It exits 0 whatever it finds.`,
		Example: `  lakedrop status
  lakedrop status --since 7d --json
  lakedrop status --html status.html`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context(), flags) },
	}
	tableFlag(cmd, &flags.table)
	a.flowFlag(cmd, &flags.flow, "only the flow of this `NAME`")
	cmd.Flags().StringVar(&flags.since, "since", "", "count from this `DATE` in UTC, or an age such as 7d (default the last 30 days)")
	cmd.Flags().StringVar(&flags.html, "html", "", "also write a self-contained page to this `FILE`")
	return cmd
}

// start returns a time in the first day of the totals.
func (f statusFlags) start(now time.Time) (time.Time, error) {
	if f.since == "" {
		return now.UTC().AddDate(0, 0, 1-statusDays), nil
	}
	since, _, err := parseMoment("since", f.since, now)
	if err == nil && (since.After(now) || since.Before(time.Unix(0, 0))) {
		err = usagef("--since %s is not between 1970 and now", f.since)
	}
	return since, err
}

func (a *app) status(ctx context.Context, flags statusFlags) error {
	now := time.Now()
	since, err := flags.start(now)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(flags.html)); errors.Is(err, fs.ErrNotExist) {
		return usagef("--html: there is no folder %s", filepath.Dir(flags.html))
	}
	set, err := a.openFlows(ctx, flags.table)
	if err != nil {
		return err
	}
	flows, err := pickFlows(set, flags.flow)
	if err != nil {
		return err
	}
	if err := ledger.CheckFormat(ctx, set.Work()); err != nil {
		return err
	}
	statuses, err := report.Statuses(ctx, flows, since)
	for i, s := range statuses {
		if a.json {
			a.out.JSON(s)
			continue
		}
		if i > 0 {
			a.out.Printf("\n")
		}
		s.Print(a.out, now)
	}
	// A page that silently lacks a flow would look healthy.
	if err != nil || flags.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WritePage(ctx, &page, statuses, since, now, flags.table); err != nil {
		return err
	}
	if err := os.WriteFile(flags.html, page.Bytes(), 0o666); err != nil {
		return err
	}
	a.hint("\nThe page is in %s.", flags.html)
	return nil
}
