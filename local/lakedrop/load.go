package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func (a *app) loadCommand() *cobra.Command {
	f := config.NewFlow(loadFlow)
	cmd := &cobra.Command{
		Use:   "load FILE... --table URL",
		Short: "Load files into a table, with no configuration",
		Long: `Loads files, named by path or URL, into a Delta table, and leaves them in place.
A new table takes its columns from the first file. Given again, a loaded file
is a duplicate and adds nothing; a rejected one is tried afresh. Under a mode that
replaces, several files are one delivery, with one commit.`,
		Example: `  lakedrop load orders.csv --table lake/orders
  lakedrop load exports/*.csv.gz --table s3://bucket/orders --partition-by day
  lakedrop load umsatz.csv --table lake/sales --date-order dmy --decimal-mark ,`,
		Args: arguments(1, -1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Table.URL, "table", "", "path or `URL` of the table, which is created if need be")
	accepted, check := acceptFlag(cmd), readingFlags(cmd, f)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if f.Table.URL == "" {
			return usagef("--table is missing: say where the rows go, as in --table lake/orders")
		}
		accept, err := accepted()
		if err := cmp.Or(err, check()); err != nil {
			return err
		}
		return a.load(cmd.Context(), f, names, ledger.Given{Accept: accept, Flags: givenFlags(flags)})
	}
	return cmd
}

// readingFlags declares the flags that say how to read files and what they do to the table. The
// function that it returns completes and checks the flow, once the flags are parsed.
func readingFlags(cmd *cobra.Command, f *config.Flow) (check func() error) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.Reject.Threshold), "threshold", string(f.Reject.Threshold), "reject a file with more bad rows than this `LIMIT`, such as 5% or 10")
	flags.StringSliceVar(&f.Table.PartitionBy, "partition-by", nil, "`COLUMNS` that a new table is partitioned by")
	flags.StringVar((*string)(&f.Table.NewColumns), "new-columns", string(f.Table.NewColumns), "`MODE` for a column that the table lacks: ignore, add, rescue or reject; unset, an inferred table gains it and any other asks")
	flags.StringVar((*string)(&f.Table.Types), "types", "", "`MODE` for a number that its column cannot hold: keep (default) or widen")
	flags.StringVar((*string)(&f.Table.Duplicates), "duplicates", string(f.Table.Duplicates), "`MODE` for bytes seen before: same_name, any_name or load; unset, those under another name are asked about")
	// A flag that is left out answers no question, so the help names no default.
	flags.Lookup("new-columns").DefValue, flags.Lookup("duplicates").DefValue = "", ""
	flags.BoolVar(&f.Table.Lineage, "lineage", false, "add _source_file, _source_line and _loaded_at")
	flags.BoolVar(&f.Table.Iceberg, "iceberg", false, "keep Iceberg metadata over the table's data files")
	flags.StringVar(&f.Table.SkipWhen, "skip-when", "", "`CONDITION` under which a row is left out")
	flags.StringVar(&f.Table.SchemaFile, "schema-file", "", "`FILE` that declares the columns, in Spark's JSON")
	flags.StringVar((*string)(&f.Table.Mode), "mode", "", "`MODE` of a file: append (default), replace, replace_partitions, merge or history")
	flags.StringVar((*string)(&f.Table.Resend), "resend", "", "`MODE` for new bytes under an old name: add or replace; unset, a file that repeats rows is asked about")
	flags.StringVar((*string)(&f.Table.MaxShrink), "max-shrink", "", "reject a file with over this `SHARE` fewer rows than it would replace")
	flags.BoolVar(&f.Table.TakeOver, "take-over", false, "also replace rows that were loaded in another way")
	flags.StringSliceVar(&f.Table.Keys, "keys", nil, "`COLUMNS` that a merge matches rows by")
	flags.StringSliceVar((*[]string)(&f.Table.SequenceBy), "sequence-by", nil, "`COLUMNS` that say which row of a key is newer")
	flags.StringVar(&f.Table.DeleteWhen, "delete-when", "", "`CONDITION` under which a row of a merge deletes its key")
	flags.StringVar(&f.Table.RepeatedKeys, "repeated-keys", "", "`RULE` for a merge's rows with one key: last takes the later line")
	flags.StringVar((*string)(&f.Table.AbsentKeys), "absent-keys", "", "`RULE` for a key that a merge's JSON record leaves out: null or keep")
	complete(cmd, "absent-keys", string(config.NullAbsentKeys), string(config.KeepAbsentKeys))
	flags.StringVar(&f.Table.OrderBy, "order-by", "", "`ORDER` of files that replace or merge: "+config.FileDate+" takes the date in the name")
	complete(cmd, "repeated-keys", config.LastKeyWins)
	complete(cmd, "order-by", config.FileDate)
	complete(cmd, "mode", "append", "replace", "replace_partitions", "merge", "history")
	complete(cmd, "resend", "add", "replace")
	complete(cmd, "new-columns", "ignore", "add", "rescue", "reject")
	complete(cmd, "types", "keep", "widen")
	complete(cmd, "duplicates", "same_name", "any_name", "load")
	checkFormat := formatFlags(cmd, &f.Format)
	return func() error {
		if err := f.LowerFeed(); err != nil {
			return asFlagError(err)
		}
		if f.Table.Strict() && !flags.Changed("threshold") {
			f.Reject.Threshold = "0"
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
		for _, key := range question.Keys {
			if flags.Changed(flagFor(string(key))[2:]) {
				f.Decide(key)
			}
		}
		return nil
	}
}

// loadFlags are those of readingFlags, with their defaults.
func loadFlags() *pflag.FlagSet {
	load := &cobra.Command{}
	readingFlags(load, config.NewFlow(loadFlow))
	return load.Flags()
}

// givenFlags spells those of load's flags that a command was given.
func givenFlags(flags *pflag.FlagSet) (all []string) {
	loadFlags().VisitAll(func(flag *pflag.Flag) {
		if flags.Changed(flag.Name) {
			all = append(all, givenWords(flags.Lookup(flag.Name))...)
		}
	})
	return all
}

// checkOrder holds the files of one command against each other, before any of them is read.
func checkOrder(f *config.Flow, files []ledger.File, given ledger.Given) error {
	if !f.Table.OrderDecides() || f.Decided.With(given.Accept...).Has(question.OrderBy) {
		return nil
	}
	// Merges are applied one by one, so a question to the second would come too late for the first.
	order := func(file ledger.File) ledger.Order { return ledger.Order{Modified: file.Modified, Path: file.URL()} }
	last := map[string]ledger.Order{}
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b ledger.File) int { return order(a).Compare(order(b)) }) {
		rest := filename.Date(file.URL()).Rest
		if before, found := last[rest]; found && order(file).Contradicts(before) {
			return usagef("%s is dated before %s, but was modified after it: if the dates in the names give the order, add --order-by %s; "+
				"if the modification times do, add --accept order_by", term.Path(file.URL()), term.Path(before.Path), config.FileDate)
		}
		last[rest] = order(file)
	}
	return nil
}

func (a *app) load(ctx context.Context, f *config.Flow, names []string, given ledger.Given) error {
	cfg, err := a.tableConfig(f)
	if err != nil {
		return err
	}
	if err := a.refuseManaged(ctx, cfg, f.Table.URL); err != nil {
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
	if err := checkOrder(f, files, given); err != nil {
		return s.end(err)
	}
	entries, err := s.Load(ctx, s.Set.Flow(loadFlow), files, given)
	var said []string
	for _, e := range entries {
		s.add(e)
		if e.Question == nil {
			said = append(append(said, e.Reason), e.Warnings...)
		}
	}
	err = s.end(err)
	for _, hint := range flagHints(said...) {
		a.hint("%s", hint)
	}
	s.suggest()
	return err
}
