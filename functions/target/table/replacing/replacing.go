// Package replacing is the mode in which files are versions of each other: of the table, of its partitions, or of a name.
// The newest stands, and the journal keeps those before it for an undo.
package replacing

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Mode implements mode.Mode.
type Mode struct{ mode.Env }

// Begin implements mode.Mode.
func (m Mode) Begin(r *ledger.Record, earlier []*ledger.Record) {
	target.BeginOrder(r, earlier, m.Setting())
}

// Read implements mode.Mode.
func (m Mode) Read(ctx context.Context, f *mode.File) error {
	r := f.Record
	place := func(values map[string]string) (refusal string) {
		r.Load.Write.Group = groupOf(m.Env, r, values)
		return m.Place(r, values)
	}
	result, err := f.Convert(ctx, nil, func(result convert.Result) {
		if refusal := place(result.PathValues); refusal != "" {
			r.Verdict, r.Reason = ledger.Reject, refusal
		}
	})
	if err == nil && result.Refusal != "" && m.Source != nil {
		// By its group and order, status knows when a newer file has taken the place of one that could not be read.
		if values, found := m.PathValues(r.Source.Key); found {
			place(values)
		}
	}
	if err == nil && m.Table.Mode != config.Replace {
		err = f.Screen(ctx, askOfCorrection)
	} else if err == nil {
		err = f.ScreenParts(ctx)
	}
	if err != nil || !mode.HasRows(r) {
		return err
	}
	if err := countScopes(r, result); err != nil {
		return err
	}
	return journal.Anticipate(ctx, m.Env, f, decide)
}

// Turn implements mode.Mode.
func (m Mode) Turn(own *ledger.Record, queue target.Queue) mode.Turn {
	plan := func(ctx context.Context, c *delta.Change, attempts []*ledger.Record) ([]ledger.Entry, error) {
		return journal.Commit(ctx, m.Env, c, attempts, decide)
	}
	return &mode.Batch{Env: m.Env, Own: own, Queue: queue, InOrder: true, Plan: plan}
}

// groupOf returns the group of a file today, given the values in its path.
func groupOf(env mode.Env, r *ledger.Record, values map[string]string) string {
	if !env.Table.Corrects() {
		return env.Family()
	}
	name := []string{env.NameOf(r.FirstName())}
	if len(env.Table.ResendKey) > 0 {
		name = nil
		for _, column := range env.Table.ResendKey {
			name = append(name, values[column])
		}
	}
	return env.Family() + "-" + ledger.Digest(name...)[:24]
}

// countScopes notes which scopes a file has rows for.
func countScopes(r *ledger.Record, result convert.Result) error {
	w := r.Load.Write
	if w.Group != txn.PartitionGroup {
		w.Scopes = map[string]int64{journal.WholeGroup: r.RowsRead - r.RowsRejected}
		return nil
	}
	if len(result.Layout.PartitionBy) == 0 {
		return &config.Error{Message: "mode is replace_partitions, but the table has no partitions, so each file would replace all of it: " +
			"give a new table partition_by, or use mode: replace"}
	}
	w.Scopes = map[string]int64{}
	scoping := journal.ScopingOf(w.Group, result.Layout.Fields, result.Layout.PartitionBy)
	for _, file := range slices.Concat(result.Files, result.Planned) {
		for _, twin := range scoping.Twins(file) {
			w.Scopes[twin] += 0 // It takes them even without a row.
		}
		w.Scopes[scoping.Of(file)] += file.Rows
	}
	return nil
}

// askOfCorrection is for resend: replace, under which a name is all that ties a file to its correction.
func askOfCorrection(ctx context.Context, f *mode.File, note ledger.Namesakes) (*question.Question, error) {
	r := f.Record
	if !f.Table.Corrects() || len(f.Table.ResendKey) > 0 {
		return nil, nil
	}
	if q := f.Comparison.AskOfCopy(f.Copies); q != nil {
		return q, nil
	}
	if note.Copied == "" || r.Load.Compared.Names > 0 || r.Given.Resend != "" || r.Given.Accept.Has(question.Resend) || slices.Contains(f.Accept, question.Resend) {
		return nil, nil
	}
	for e, err := range f.Comparison.Past.Holders(ctx, note.Copied) {
		if err != nil || len(e.Loads) == 0 {
			return nil, err
		}
		return question.Ask(question.Resend, fmt.Sprintf("it would not replace %s, whose content had this name before it but loaded under another", e),
			question.Answer{If: "it corrects that file", Undo: string(e.ID)}, question.Accept("its rows are new", question.Resend)), nil
	}
	return nil, nil
}
