package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// statusDays is the period of the totals, today included, unless --since gives another.
const statusDays = 30

type statusFlags struct {
	table, since, html string
	flows              []string
	check              bool
}

func (a *app) statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is late, blocked or still rejected, and the totals",
		Long: `Shows for each flow whether it is late, the files that wait, are blocked, are
left out or are still rejected, the last file, and totals. A healthy flow gets
one line, unless --flow names it. Without --check it exits 0 whatever it finds.`,
		Example: `  lakedrop status
  lakedrop status --check || echo 'someone has to act'
  lakedrop status --since 7d --json
  lakedrop status --html status.html`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.status(cmd.Context(), flags) },
	}
	tableFlag(cmd, &flags.table)
	a.flowsFlag(cmd, &flags.flows)
	cmd.Flags().StringVar(&flags.since, "since", "", "count from this `DATE` in UTC, or an age such as 7d (default the last 30 days)")
	cmd.Flags().StringVar(&flags.html, "html", "", "also write a self-contained page to this `FILE`")
	cmd.Flags().BoolVar(&flags.check, "check", false, "exit 1 if a flow is late or stuck, or a file is rejected whole and open")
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
	if err := a.checkPageName(flags.html); err != nil {
		return err
	}
	set, err := a.openFlows(ctx, flags.table)
	if err != nil {
		return err
	}
	flows, err := pickWithBlocked(set, flags.flows)
	if err != nil {
		return err
	}
	if err := checkPageFolder(set, flags.html); err != nil {
		return err
	}
	if err := ledger.CheckFormat(ctx, set.Work()); err != nil {
		return err
	}
	look := report.Look{Since: since, Now: now, Spell: speller{a}}
	statuses, unread := look.Statuses(ctx, flows)
	if a.json {
		for _, s := range statuses {
			a.out.JSON(s)
		}
	} else {
		report.PrintAll(a.out, statuses, now, len(flags.flows) > 0)
	}
	if flags.html != "" {
		var page bytes.Buffer
		if err = look.WritePage(ctx, &page, statuses, unread); err == nil {
			err = os.WriteFile(flags.html, page.Bytes(), 0o666)
		}
		if err != nil {
			return errors.Join(unread, fmt.Errorf("the page was not written: %w", err))
		}
		a.hint("\nThe page is in %s.", flags.html)
	}
	problems := []error{unread}
	for _, s := range statuses {
		if len(s.Damaged) > 0 {
			problems = append(problems, fmt.Errorf("flow %s: %s", s.Flow, s.Damaged[0]))
		} else if alarm := s.Alarm(); flags.check && alarm != "" {
			problems = append(problems, fmt.Errorf("flow %s: %s", s.Flow, alarm))
		}
	}
	return errors.Join(problems...)
}

// checkPageName keeps a page from overwriting anything but a page.
func (a *app) checkPageName(name string) error {
	if _, err := os.Stat(filepath.Dir(name)); errors.Is(err, fs.ErrNotExist) {
		return usagef("--html: there is no folder %s", filepath.Dir(name))
	}
	info, err := os.Stat(name)
	if err == nil && info.IsDir() {
		return usagef("--html: %s is a folder: name a file, such as %s", name, filepath.Join(name, "status.html"))
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil //nolint:nilerr // There is nothing to lose.
	}
	configFile, err := os.Stat(config.Path(a.configFlag))
	isConfig := err == nil && os.SameFile(info, configFile)
	if !isConfig && slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(name))) {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(report.PageStart))))
	if err == nil && string(start) != report.PageStart {
		err = usagef("--html: %s is there already and is no page, so it is left as it is: name another file, such as status.html", name)
	}
	return err
}

// checkPageFolder keeps the page from arriving in a flow as a sender's file.
func checkPageFolder(set *flow.Set, name string) error {
	if name == "" {
		return nil
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	page, err := store.Parse(name)
	if err != nil {
		return err
	}
	for _, f := range set.Flows {
		if key, inside := f.Inbox.Rel(page); inside && f.Matcher != nil && f.Matcher.Matches(key) {
			return usagef("--html: flow %s would take %s for a sender's file: name a file outside its source", f.Name, key)
		}
	}
	return nil
}
