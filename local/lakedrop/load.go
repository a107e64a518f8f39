package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func (a *app) loadCommand() *cobra.Command {
	f := config.NewFlow(loadFlow)
	cmd := &cobra.Command{
		Use:   "load FILE... --table URL",
		Short: "Load files into a table, with no configuration",
		Long: `Loads files, named by path or URL, into a Delta table, and leaves them in place.
A new table takes its columns from the first file. Given again, a loaded file
is a duplicate and adds nothing; a rejected one is tried afresh.`,
		Example: `  lakedrop load orders.csv --table lake/orders
  lakedrop load exports/*.csv.gz --table s3://bucket/orders --partition-by day
  lakedrop load umsatz.csv --table lake/sales --date-order dmy --decimal-mark ,`,
		Args: arguments(1, -1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Table.URL, "table", "", "path or `URL` of the table, which is created if need be")
	flags.StringVar((*string)(&f.Reject.Threshold), "threshold", string(f.Reject.Threshold), "reject a file with more bad rows than this `LIMIT`, such as 5% or 10")
	flags.StringSliceVar(&f.Table.PartitionBy, "partition-by", nil, "`COLUMNS` that a new table is partitioned by")
	flags.StringVar((*string)(&f.Table.NewColumns), "new-columns", string(f.Table.NewColumns), "`MODE` for a column that the table lacks: ignore, add or reject")
	flags.StringVar((*string)(&f.Table.Duplicates), "duplicates", string(f.Table.Duplicates), "`MODE` for bytes seen before: same_name, any_name or load")
	flags.BoolVar(&f.Table.Lineage, "lineage", false, "add _source_file, _source_line and _loaded_at")
	flags.StringVar(&f.Table.SchemaFile, "schema-file", "", "`FILE` that declares the columns, in Spark's JSON")
	complete(cmd, "new-columns", "ignore", "add", "reject")
	complete(cmd, "duplicates", "same_name", "any_name", "load")
	checkFormat := formatFlags(cmd, &f.Format)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if f.Table.URL == "" {
			return usagef("--table is missing: say where the rows go, as in --table lake/orders")
		}
		if err := f.Reject.Threshold.Validate(); err != nil {
			return usagef("--threshold: %v", err)
		}
		if f.Reject.Threshold == "" {
			return usagef("--threshold is empty: give a share such as 5%%, or a number of rows")
		}
		if err := checkFormat(); err != nil {
			return err
		}
		return a.load(cmd.Context(), f, names)
	}
	return cmd
}

func (a *app) load(ctx context.Context, f *config.Flow, names []string) error {
	tableAsGiven := f.Table.URL
	cfg, err := a.tableConfig(f)
	if err != nil {
		return err
	}
	s, err := a.startSession(ctx, cfg, byHand)
	if err != nil {
		return err
	}
	files := make([]ledger.File, len(names))
	for i, name := range names {
		if files[i], err = findFile(ctx, s.Set.Folder, name); err != nil {
			return s.end(err)
		}
	}
	entries, err := s.Load(ctx, s.Set.Flow(loadFlow), files)
	var said []string
	for _, e := range entries {
		s.add(e)
		said = append(append(said, e.Reason), e.Warnings...)
	}
	err = s.end(err)
	for _, hint := range flagHints(said...) {
		a.hint("%s", hint)
	}
	s.suggest("--table", tableAsGiven)
	return err
}
