package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// asking is the flags of a command that acts on files which have been through before.
type asking struct {
	upload.Request
	verb, flowName, since string
	// open asks for all open rejects, and passedOver says which of them are left alone.
	open       bool
	passedOver []string
	restart    bool
	flags      *pflag.FlagSet
	// load is the flow of --table, with the flags that say how to read its files.
	load      *config.Flow
	checkLoad func() error
}

func (a *app) askingCommand(cmd *cobra.Command, action ledger.Action) *asking {
	q := &asking{Request: upload.Request{Action: action}, verb: cmd.Name(), load: config.NewFlow(loadFlow), checkLoad: func() error { return nil }}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, ids []string) error { return a.ask(cmd.Context(), q, ids) }
	a.flowFlag(cmd, &q.flowName, "the flow of this `NAME`, where several share a source")
	cmd.Flags().StringVar(&q.load.Table.URL, "table", "", "act on what load did to the table at this `URL`")
	if action != ledger.Dismiss {
		cmd.Flags().BoolVar(&q.DryRun, "dry-run", false, "say what would happen, and write nothing")
	}
	if action == "" || action == ledger.Reload {
		q.checkLoad = q.rereadingFlags(cmd)
	}
	return q
}

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [ID...]",
		Short: "Run rejected files again, under today's configuration",
		Long: `Runs rejected files again from the archive, under today's configuration. Of a
partial file it loads only the rows that are still rejected. However often it is
called, no row is loaded twice. The start of an id will do, if no other has it.
The format flags of load, such as --encoding, hold for these files alone. With
--table it takes all the flags of load that say how to read a file.`,
		Example: `  lakedrop history --outcome reject
  lakedrop replay 20260403-5f1c
  lakedrop replay 20260403-5f1c --encoding windows-1252
  lakedrop replay 20260403-5f1c --resend replace
  lakedrop replay --open --flow orders`,
	}
	q := a.askingCommand(cmd, "")
	cmd.Flags().BoolVar(&q.Force, "force", false, "let a file that was skipped as older replace the newer one")
	cmd.Flags().BoolVar(&q.restart, "restart", false, "start a change feed again with this file, in place of all the table's rows")
	cmd.Flags().BoolVar(&q.open, "open", false, "replay all open rejects, oldest first, but for those whose name has loaded since")
	cmd.Flags().Lookup("resend").Usage = "`MODE` for a file that repeats one of its name: add its rows, or replace that file's"
	cmd.Args = func(cmd *cobra.Command, ids []string) error {
		switch {
		case q.restart && (q.open || len(ids) != 1):
			return usagef("--restart takes the id of one file: the others of its run follow by themselves")
		case !q.open:
			return arguments(1, -1)(cmd, ids)
		case len(ids) > 0:
			return usagef("name the files either by id or with --open")
		}
		return nil
	}
	return cmd
}

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo ID...",
		Short: "Take a file's rows out of its table",
		Long: `Takes a file's rows out of its table, in one commit, and puts back those that it
had replaced. The same bytes can then be sent again. Where the rows cannot be
found or put back, it says why and changes nothing.`,
		Example: `  lakedrop undo 20260403-5f1c --dry-run
  lakedrop undo 20260403-5f1c --table lake/orders`,
		Args: arguments(1, -1),
	}
	a.askingCommand(cmd, ledger.Undo)
	return cmd
}

func (a *app) reloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload [ID...]",
		Short: "Read loaded files again, and swap their rows",
		Long: `Reads loaded files again from the archive, under today's configuration, and swaps
their rows, in one commit for each. If the new reading is a reject, the old rows
stay. If table.url names a new table, this rebuilds it. A file keeps the format
flags and the --accept that it was loaded with, unless others are given. With
--table it takes all the flags of load that say how to read a file.`,
		Example: `  lakedrop reload 20260403-5f1c
  lakedrop reload --flow orders --since 2026-04-01 --dry-run`,
	}
	q := a.askingCommand(cmd, ledger.Reload)
	cmd.Flags().StringVar(&q.since, "since", "", "reload the flow's files that were first read from this `TIME` on, such as 2026-04-01 or 7d")
	cmd.Flags().BoolVar(&q.Force, "force", false, "also reject rows that had loaded, and bring back rows that were deleted")
	cmd.Args = func(_ *cobra.Command, ids []string) error {
		if (len(ids) == 0) == (q.since == "") {
			return usagef("name the files either by id or with --since, as in lakedrop reload --flow orders --since 2026-04-01")
		}
		return nil
	}
	return cmd
}

func (a *app) dismissCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dismiss ID...",
		Short: "Mark rejected or partial files as dealt with",
		Long: `Marks rejected or partial files as dealt with, so that rejects, status and replay
pass them over. The table and the archive stay as they are. It also ends the wait
of a part, or of a manifest and those of its parts that have come.`,
		Example: `  lakedrop dismiss 20260403-5f1c`,
		Args:    arguments(1, -1),
	}
	a.askingCommand(cmd, ledger.Dismiss)
	return cmd
}

func (a *app) ask(ctx context.Context, q *asking, ids []string) error {
	cfg, err := a.configToAsk(ctx, q, ids)
	if err != nil {
		return err
	}
	s, err := a.startSession(ctx, cfg, byHand)
	if err != nil {
		return err
	}
	arrivals, err := q.arrivals(ctx, s.Set, ids)
	if err != nil {
		return s.end(err)
	}
	var failures []error
	var passed int
	act := func(file arrival) bool {
		entry, freed, moot, err := s.ask(ctx, file, q.Request)
		switch {
		case ctx.Err() != nil:
			return false
		case err != nil:
			failures = append(failures, fmt.Errorf("%s %s: %w", q.verb, file.id, err))
		case entry != nil && entry.Action != "" && entry.Outcome == ledger.Skipped:
			failures = append(failures, fmt.Errorf("%s %s: %s", q.verb, file.id, entry.Reason))
		case entry != nil:
			s.add(*entry)
		case q.since != "":
			passed++
		case q.Action == "" && moot == "":
			s.say("%s has nothing left to load in flow %s.", file.id, file.flow.Name)
		default:
			s.say("Nothing to %s for %s in flow %s: %s.", q.verb, file.id, file.flow.Name, moot)
		}
		for _, e := range freed {
			s.add(e)
		}
		return err == nil && (entry == nil || entry.Outcome != ledger.Reject)
	}
	if q.restart {
		err = s.restart(ctx, q, arrivals, act)
	} else {
		err = s.inOrder(ctx, arrivals, q.Request, act)
	}
	if ctx.Err() != nil {
		return s.end(ctx.Err())
	}
	err = s.end(errors.Join(append(failures, err)...))
	for _, line := range q.passedOver {
		s.say("%s", line)
	}
	if q.open && len(arrivals)+len(q.passedOver) == 0 {
		s.say("No reject is open.")
	}
	if !q.open && (passed > 0 || len(arrivals) == 0) {
		s.say("Passed over %d of %d files: they are undone, dismissed, replaced or reloaded already.", passed, len(arrivals))
	}
	if q.DryRun {
		s.say("This was a dry run: nothing was written.")
	} else {
		s.suggest()
	}
	return err
}

func (a *app) configToAsk(ctx context.Context, q *asking, ids []string) (*config.Config, error) {
	if err := q.checkLoad(); err != nil {
		return nil, err
	}
	if q.load.Table.URL == "" {
		return a.loadConfig()
	}
	// This says so if load has never been run there.
	set, err := a.openFlows(ctx, q.load.Table.URL)
	if err == nil && q.flags != nil {
		err = q.placeResend(ctx, set, ids)
	}
	if err != nil {
		return nil, err
	}
	load := *q.load
	load.Table = new(*load.Table)
	return a.tableConfig(&load)
}

// arrivals returns the files to act on, in the order in which to do that.
func (q *asking) arrivals(ctx context.Context, set *flow.Set, ids []string) ([]arrival, error) {
	if q.since == "" && !q.open {
		return q.named(ctx, set, ids)
	}
	flows, err := pickFlows(set, q.flowName)
	if err != nil {
		return nil, err
	}
	if q.open {
		return q.openRejects(ctx, flows)
	}
	if len(flows) > 1 {
		return nil, usagef("say with --flow whose files to reload: one of %s", strings.Join(namesOf(flows), ", "))
	}
	since, _, err := parseMoment("since", q.since, time.Now())
	if err != nil {
		return nil, err
	}
	var arrivals []arrival
	seen := map[ledger.ID]bool{}
	query := ledger.Query{Since: since, Keep: func(e ledger.Entry) bool { return e.Outcome.Loaded() && e.Action == "" }}
	for e, err := range ledger.Entries(ctx, []*ledger.Ledger{flows[0].Ledger}, query) {
		if err != nil {
			return nil, err
		}
		if !seen[e.ID] {
			seen[e.ID], arrivals = true, append(arrivals, arrival{flow: flows[0], id: e.ID})
		}
	}
	return arrivals, nil
}
