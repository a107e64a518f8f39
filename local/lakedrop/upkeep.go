package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/heapfloor"
	"github.com/lakedrop/lakedrop/shared/store"
)

// rewriteGCPercent is high since opening many small files makes much short-lived garbage. heapLimit still bounds it.
const rewriteGCPercent = 250

func paceForRewrite() (restore func()) {
	heapfloor.Leave()
	usual := debug.SetGCPercent(rewriteGCPercent)
	return func() { debug.SetGCPercent(usual) }
}

func (a *app) compactCommand() *cobra.Command {
	var dryRun bool
	cmd := a.upkeepCommand(func(ctx context.Context, table *upkeep.Table) error { return a.compact(ctx, table, dryRun) })
	cmd.Use, cmd.Short = "compact TABLE", "Join a table's small data files"
	cmd.Long = `Joins the small data files of each partition, in commits that change no row.
Loads go on meanwhile, and every file can still be undone. TABLE is a flow's
name, or a table's path or URL.`
	cmd.Example = "  lakedrop compact orders\n  lakedrop compact ./lake/orders --dry-run"
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be joined, and change nothing")
	return cmd
}

func (a *app) vacuumCommand() *cobra.Command {
	var o delta.VacuumOptions
	cmd := a.upkeepCommand(func(ctx context.Context, table *upkeep.Table) error { return a.vacuum(ctx, table, o) })
	cmd.Use, cmd.Short = "vacuum TABLE", "Delete a table's files that are past its retention"
	cmd.Long = `Deletes data files that were removed longer ago than the table's
delta.deletedFileRetentionDuration (7 days), and log entries that are past its
delta.logRetentionDuration (30 days). TABLE is a flow's name, or a table's path
or URL.`
	cmd.Example = "  lakedrop vacuum orders --dry-run\n  lakedrop vacuum orders"
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "list what would be deleted, and delete nothing")
	cmd.Flags().BoolVar(&o.Force, "force", false, "accept a retention of under 7 days")
	return cmd
}

func (a *app) upkeepCommand(do func(context.Context, *upkeep.Table) error) *cobra.Command {
	return &cobra.Command{
		Args: arguments(1, 1), ValidArgsFunction: a.completeTable,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			named, err := a.nameTable(args[0])
			if err != nil {
				return err
			}
			// A configuration that cannot be read may hold a flow that has to be taken into account.
			if named.broken() {
				return named.configErr
			}
			if named.configErr != nil {
				named.cfg.Work = named.url
			}
			set, err := a.open(ctx, named.cfg)
			if err != nil {
				return err
			}
			table, err := upkeep.Open(ctx, set, named.url)
			if err == nil {
				err = do(ctx, table)
			}
			return named.explain(ctx, set.Folder, err)
		},
	}
}

func (a *app) compact(ctx context.Context, table *upkeep.Table, dryRun bool) error {
	defer paceForRewrite()()
	done, err := table.Compact(ctx, dryRun)
	switch {
	case err != nil && done.Commits == 0:
	case a.json:
		a.out.JSON(struct {
			upkeep.Compaction
			DryRun bool `json:"dry_run"`
		}{done, dryRun})
	case done.Removed == 0:
		a.out.Printf("No partition has two small files, so there is nothing to join.\n")
	case dryRun:
		a.out.Printf("Would join %s into %s.\n", term.Count(done.Removed, "file"), term.Number(done.Added))
	default:
		a.out.Printf("Joined %s into %s; the table is at version %d.\n", term.Count(done.Removed, "file"), term.Number(done.Added), done.Version)
	}
	return err
}

func (a *app) vacuum(ctx context.Context, table *upkeep.Table, o delta.VacuumOptions) error {
	verb := "Deleted"
	if o.DryRun {
		verb = "Would delete"
	}
	if !a.json && (o.DryRun || a.verbose) {
		o.Deleted = func(file store.Object) { a.out.Printf("%s\n", term.Escape(file.Key)) }
	}
	done, sparedOrphans, err := table.Vacuum(ctx, o)
	switch {
	case errors.Is(err, delta.ErrShortRetention):
		return fmt.Errorf("%w: raise it, or add --force", err)
	case err != nil && done.Files+done.LogFiles == 0:
		return err
	case a.json:
		a.out.JSON(struct {
			Files    int   `json:"files_deleted"`
			LogFiles int   `json:"log_files_deleted"`
			Bytes    int64 `json:"bytes_deleted"`
			DryRun   bool  `json:"dry_run"`
		}{done.Files, done.LogFiles, done.Bytes, o.DryRun})
	case done.Files+done.LogFiles == 0:
		a.out.Printf("Nothing is past the table's retention.\n")
	default:
		a.out.Printf("%s %s and %s, %s in all.\n", verb, term.Count(done.Files, "data file"), term.Count(done.LogFiles, "log file"), term.Bytes(done.Bytes))
	}
	if sparedOrphans {
		a.hint("No flow of the configuration has this table, so files that the log never named were left: they may wait for their commit.")
	}
	return err
}
