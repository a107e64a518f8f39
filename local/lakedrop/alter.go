package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

func (a *app) alterCommand() *cobra.Command {
	var types, renames []string
	var options upkeep.AlterOptions
	var wanted delta.Alteration
	cmd := a.upkeepCommand(func(ctx context.Context, table *upkeep.Table) error { return a.alter(ctx, table, wanted, options) })
	onTable := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if wanted, err = parseAlteration(types, renames); err != nil {
			return err
		}
		return onTable(cmd, args)
	}
	cmd.Use, cmd.Short = "alter TABLE", "Change the type or the name of a table's column"
	cmd.Long = `Changes columns where the table is, in one commit, and only if every value is
kept exactly. Loads go on meanwhile, and every file can still be undone. A
renamed column is still filled from its old header. TABLE is a flow's name, or
a table's path or URL.`
	cmd.Example = "  lakedrop alter orders --type 'amount=decimal(38,4)'\n  lakedrop alter orders --type zip=string --rename qty=quantity --dry-run"
	cmd.Flags().StringArrayVar(&types, "type", nil, "give a column another type, as `NAME=TYPE`; may be repeated")
	cmd.Flags().StringArrayVar(&renames, "rename", nil, "give a column another name, as `OLD=NEW`; may be repeated")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "check every value, and change nothing")
	cmd.Flags().BoolVar(&options.Force, "force", false, "go on although later files may spell a key in another way")
	return cmd
}

func parseAlteration(types, renames []string) (a delta.Alteration, _ error) {
	if len(types)+len(renames) == 0 {
		return a, usagef("say what is to change, with --type NAME=TYPE or --rename OLD=NEW")
	}
	seen := map[string]bool{}
	split := func(flag, form, text string) (left, right string, _ error) {
		left, right, _ = strings.Cut(text, "=")
		if left, right = strings.TrimSpace(left), strings.TrimSpace(right); left == "" || right == "" {
			return "", "", usagef("%s takes %s, and not %q", flag, form, text)
		}
		if seen[flag+strings.ToLower(left)] {
			return "", "", usagef("%s names %s twice", flag, left)
		}
		seen[flag+strings.ToLower(left)] = true
		return left, right, nil
	}
	for _, text := range renames {
		path, name, err := split("--rename", "OLD=NEW", text)
		if err != nil {
			return a, err
		}
		// A member's new name may be given with the path that leads to it.
		a.Renames = append(a.Renames, delta.Rename{Path: path, To: strings.TrimPrefix(name, path[:strings.LastIndexByte(path, '.')+1])})
	}
	for _, text := range types {
		path, name, err := split("--type", "NAME=TYPE", text)
		if err != nil {
			return a, err
		}
		t, err := schema.ParseType(name)
		if err != nil {
			return a, usagef("--type %s: %v", path, err)
		}
		a.Types = append(a.Types, schema.Retype{Path: path, To: t})
	}
	return a, nil
}

func (a *app) alter(ctx context.Context, table *upkeep.Table, wanted delta.Alteration, options upkeep.AlterOptions) error {
	defer paceForRewrite()()
	done, err := table.Alter(ctx, wanted, options)
	if missing, found := errors.AsType[*delta.NoColumnError](err); found {
		return unknown("column", missing.Path, missing.Paths)
	}
	if inexact, found := errors.AsType[*value.InexactError](err); found {
		return fmt.Errorf("column %s has the value %.200q, which the type %s cannot hold exactly, so nothing was changed", inexact.Path, inexact.Value, inexact.To)
	}
	if err != nil {
		return err
	}
	changes := []string{}
	for _, rename := range done.Renames {
		changes = append(changes, rename.Path+" to the name "+rename.To)
	}
	for _, change := range done.Types {
		changes = append(changes, fmt.Sprintf("%s from %s to %s", change.Path, change.From, change.To))
	}
	what, how := term.Escape(strings.Join(changes, ", and ")), "no data file"
	if done.Files > 0 {
		how = fmt.Sprintf("%s in %s", term.Count(done.Rows, "row"), term.Count(done.Files, "data file"))
	}
	switch {
	case a.json:
		a.out.JSON(struct {
			Version int64    `json:"table_version"`
			Changes []string `json:"changes"`
			Files   int      `json:"files_rewritten"`
			Rows    int64    `json:"rows_rewritten"`
			DryRun  bool     `json:"dry_run"`
		}{done.Version, changes, done.Files, done.Rows, options.DryRun})
	case len(changes) == 0:
		a.out.Printf("The table is like that already.\n")
	case options.DryRun:
		a.out.Printf("Would change %s, and rewrite %s. Every value would be kept.\n", what, how)
	default:
		a.out.Printf("Changed %s, and rewrote %s; the table is at version %d.\n", what, how, done.Version)
	}
	for _, advice := range done.Outdated {
		a.hint(advice)
	}
	return nil
}
