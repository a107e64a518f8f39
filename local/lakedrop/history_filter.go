package main

import (
	"context"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const dayLength = 24 * time.Hour

// fileFilter is the flags with which history and rejects pick files.
type fileFilter struct {
	table, name        string
	since, until, date string
	flows, outcomes    []string
	// allowed is the outcomes that the command can show.
	allowed []string
}

func (a *app) filterFlags(cmd *cobra.Command, outcomes ...ledger.Outcome) *fileFilter {
	f := &fileFilter{}
	for _, outcome := range outcomes {
		f.allowed = append(f.allowed, string(outcome))
	}
	tableFlag(cmd, &f.table)
	a.flowsFlag(cmd, &f.flows)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.outcomes, "outcome", nil, "only these `OUTCOMES`: "+strings.Join(f.allowed, ", "))
	flags.StringVar(&f.name, "name", "", "only files whose name holds this `TEXT`, or matches it as a glob")
	flags.StringVar(&f.since, "since", "", "from this `TIME`: a date or time in UTC, or an age such as 7d")
	flags.StringVar(&f.until, "until", "", "up to this `TIME`; a date counts to its end")
	flags.StringVar(&f.date, "date", "", "only this `DATE` in UTC, such as 2026-01-31, today or yesterday")
	complete(cmd, "outcome", f.allowed...)
	return f
}

// narrows reports whether the filter leaves any file out.
func (f *fileFilter) narrows() bool {
	return f.name+f.since+f.until+f.date != "" || len(f.flows)+len(f.outcomes) > 0
}

// selection is the attempts that a command line asks for.
type selection struct {
	set   *flow.Set
	flows []*flow.Flow
	ledger.Query
}

func (s selection) entries(ctx context.Context) iter.Seq2[ledger.Entry, error] {
	var ledgers []*ledger.Ledger
	for _, f := range s.flows {
		ledgers = append(ledgers, f.Ledger)
	}
	return ledger.Entries(ctx, ledgers, s.Query)
}

// selectFiles applies the filter, an optional id among the arguments, and the command's own test.
func (a *app) selectFiles(ctx context.Context, f *fileFilter, args []string, keep func(ledger.Entry) bool) (s selection, err error) {
	for _, outcome := range f.outcomes {
		if err := oneOf("outcome", outcome, f.allowed...); err != nil {
			return s, err
		}
	}
	if s.Since, s.Before, err = f.period(time.Now()); err != nil {
		return s, err
	}
	s.Keep = func(e ledger.Entry) bool {
		return keep(e) && (len(f.outcomes) == 0 || slices.Contains(f.outcomes, string(e.Outcome))) && nameMatches(f.name, e.Source)
	}
	if s.set, err = a.openFlows(ctx, f.table); err != nil {
		return s, err
	}
	flows, err := pickFlows(s.set, f.flows...)
	if err == nil {
		err = ledger.CheckFormat(ctx, s.set.Work())
	}
	if err == nil && len(args) > 0 {
		s.ID, flows, err = findID(ctx, flows, args[0])
	}
	s.flows = flows
	return s, err
}

func (f *fileFilter) period(now time.Time) (since, before time.Time, err error) {
	if f.date != "" {
		if f.since+f.until != "" {
			return since, before, usagef("--date does not go with --since or --until")
		}
		since, _, err = parseMoment("date", f.date, now)
		since = since.Truncate(dayLength)
		return since, since.Add(dayLength), err
	}
	if f.since != "" {
		since, _, err = parseMoment("since", f.since, now)
	}
	if f.until != "" && err == nil {
		var length time.Duration
		before, length, err = parseMoment("until", f.until, now)
		if before = before.Add(length); err == nil && !since.Before(before) {
			err = usagef("--since %s is not before --until %s", f.since, f.until)
		}
	}
	return since, before, err
}

// parseMoment reads a date, a time or an age. It also returns how long that lasts: a day for a date.
func parseMoment(flag, text string, now time.Time) (start time.Time, length time.Duration, err error) {
	now = now.UTC()
	if back := slices.Index([]string{"today", "yesterday"}, text); back >= 0 {
		return now.Truncate(dayLength).AddDate(0, 0, -back), dayLength, nil
	}
	forms := map[string]time.Duration{time.DateOnly: dayLength, "2006-01-02T15:04": time.Minute, "2006-01-02T15:04:05": time.Second, time.RFC3339: time.Second}
	for layout, length := range forms {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at.UTC(), length, nil
		}
	}
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), 0, nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), 0, nil
	}
	return start, 0, usagef("--%s: %q is not a date such as 2026-01-31, a time such as 2026-01-31T09:30, or an age such as 12h or 7d", flag, text)
}

// nameMatches looks at as many segments from the end of the source as the pattern has, in any case.
// A pattern is tried as plain text too, since names such as report[1].csv are common.
func nameMatches(pattern, source string) bool {
	if pattern == "" {
		return true
	}
	pattern, source = strings.ToLower(filepath.ToSlash(pattern)), strings.ToLower(filepath.ToSlash(source))
	// A command prints a path as it leads from the current folder, and a narrow table cuts its start.
	for _, start := range []string{"…", "./"} {
		pattern = strings.TrimPrefix(pattern, start)
	}
	segments := strings.Split(source, "/")
	end := strings.Join(segments[max(len(segments)-1-strings.Count(pattern, "/"), 0):], "/")
	matched, _ := path.Match(pattern, end)
	return matched || strings.Contains(end, pattern) || strings.Contains(pattern, "/") && strings.Contains(source, pattern)
}

// commandOn spells a command for a hint, with the --table of this one.
func (a *app) commandOn(table string, args ...string) string {
	if table != "" {
		args = append(args, "--table", table)
	}
	return a.command(args...)
}

// rowLimit returns the value of --limit, where 0 is no limit. Unasked, only a person gets one.
func rowLimit(cmd *cobra.Command, limit int, forPerson bool) (int, error) {
	if limit < 0 {
		return 0, usagef("--limit cannot be negative")
	}
	if !forPerson && !cmd.Flags().Changed("limit") {
		return 0, nil
	}
	return limit, nil
}
