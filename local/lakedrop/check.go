package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// verdict is what check prints.
type verdict struct {
	ledger.Entry
	Rejects []ledger.RejectedRow `json:"rejects"`
}

func (a *app) checkCommand() *cobra.Command {
	var flowName string
	var limit int
	var accepted func() (question.Decided, error)
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Say what would become of a file, and write nothing",
		Long: `Reads a file as its flow would, and prints the verdict and the rejected rows.
It writes nothing. The flow is the only one, or the one whose source holds the
file, unless --flow names it.`,
		Example: `  lakedrop check orders.csv
  lakedrop check ~/Downloads/march.csv --flow orders --limit 100`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return usagef("--limit cannot be negative")
			}
			accept, err := accepted()
			if err != nil {
				return err
			}
			a.checks = true
			return a.check(cmd.Context(), args[0], flowName, limit, ledger.Given{Accept: accept})
		},
	}
	a.flowFlag(cmd, &flowName, "`NAME` of the flow to check against")
	cmd.Flags().IntVar(&limit, "limit", 20, "show at most `N` rejected rows")
	accepted = acceptFlag(cmd)
	return cmd
}

func (a *app) check(ctx context.Context, name, flowName string, limit int, given ledger.Given) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	progress := a.startProgress(false)
	defer progress.Stop()
	set, err := flow.Open(ctx, cfg, flow.Options{Openers: openers(), Log: a.logger(false), Progress: progress.Read, Workers: cores})
	if err != nil {
		return err
	}
	flows, err := pickFlows(set, flowName)
	if err != nil {
		return err
	}
	file, err := findFile(ctx, set.Folder, name)
	if err != nil {
		return err
	}
	f, err := flowFor(flows, file)
	if err != nil {
		return err
	}
	// Within the source it has the id and the relative path that a run would give it.
	key, inSource := keyInSource(f, file)
	if inSource {
		file.Folder, file.Key = f.Inbox.String(), key
	}

	v := verdict{Rejects: []ledger.RejectedRow{}}
	v.Entry, err = upload.Check(ctx, f, file, given, func(row ledger.RejectedRow) error {
		if len(v.Rejects) < limit {
			v.Rejects = append(v.Rejects, row)
		}
		return nil
	})
	progress.Stop()
	if err != nil {
		return err
	}
	v.Entry = term.Complete(v.Entry)
	if v.RowsRejected == 0 {
		// Rows that came before the refusal of the whole file are void.
		v.Rejects = v.Rejects[:0]
	}
	if inSource && !f.Matcher.Matches(key) && !f.Matcher.IsManifest(key) {
		v.Warnings = append(v.Warnings, "a run would not pick this file up: the source's filter leaves it out, or its name marks it as unfinished")
	}
	a.printVerdict(v)
	if v.Outcome == ledger.Reject {
		return errRejected
	}
	return nil
}

// inPlace reports whether the flow leaves its files where they lie, and reads no rows.
func inPlace(f *flow.Flow) bool { return kinds.Describe(f.Flow).InPlace }

func keyInSource(f *flow.Flow, file ledger.File) (key string, inside bool) {
	return f.Inbox.Rel(locationOf(file))
}

// flowFor picks the flow that would read a file.
func flowFor(flows []*flow.Flow, file ledger.File) (*flow.Flow, error) {
	flows = slices.DeleteFunc(slices.Clone(flows), inPlace)
	if len(flows) == 0 {
		return nil, usagef("a flow that registers reads no rows, so there is nothing to check: run it, and history says why a file does not fit")
	}
	takers := slices.DeleteFunc(slices.Clone(flows), func(f *flow.Flow) bool {
		key, inside := keyInSource(f, file)
		return !inside || !f.Matcher.Matches(key) && !f.Matcher.IsManifest(key)
	})
	if len(takers) > 0 {
		flows = takers
	}
	if len(flows) > 1 {
		return nil, usagef("say with --flow which flow the file is for: %s", strings.Join(namesOf(flows), ", "))
	}
	return flows[0], nil
}

func (a *app) printVerdict(v verdict) {
	if a.json {
		a.out.JSON(v)
		return
	}
	a.out.Printf("%s: %s in flow %s", term.Cell{Text: term.Path(v.Source), Style: term.Bold}, term.Outcome(v.Outcome), v.Flow)
	if v.RowsRead > 0 {
		a.out.Printf(", with %s of %s to load", term.Number(v.RowsLoaded), term.Count(v.RowsRead, "row"))
	}
	a.out.Printf("\n")
	a.out.Explain(v.Entry)
	if len(v.Rejects) > 0 {
		rows := make([][]term.Cell, len(v.Rejects))
		for i, row := range v.Rejects {
			rows[i] = term.Cells(strconv.FormatInt(row.Line, 10), row.Reason)
		}
		a.out.Printf("\n")
		a.out.Table([]term.Column{{Title: "LINE", Right: true}, {Title: "REASON", Whole: true}}, rows)
		if left := v.RowsRejected - int64(len(rows)); left > 0 {
			a.out.Printf("… and %s\n", term.Count(left, "more rejected row"))
		}
	}
	a.out.Printf("\nThis was a dry run: nothing was written.\n")
}
