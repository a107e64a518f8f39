// Package sqltable is the target of a flow that loads rows into a SQL database. Prepare sends them in
// a transaction, which is committed once the record stands. Apply asks the database what came of that.
// Rows that merge or replace wait in the work area instead, and Apply sends them in their turn.
package sqltable

import (
	"cmp"
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Target loads a table of a database. Apply takes the table from the record, so the flow may have none.
type Target struct{ target.Env }

// New returns the target of a database flow.
func New(env target.Env) target.Target {
	t := &Target{Env: env}
	if t.mode() == ledger.Merge {
		return sequenced{t, t.keyed()}
	}
	return t
}

// sequenced is the target of a flow that merges.
type sequenced struct {
	*Target
	target.Sequencer
}

// mode is that of the flow's new files.
func (t *Target) mode() ledger.Mode {
	if t.Database == nil {
		return ledger.Append
	}
	return cmp.Or(ledger.Mode(t.Database.Mode), ledger.Append)
}

// Stage implements target.Target.
func (*Target) Stage() ledger.Stage { return ledger.Staged }

// Begin implements target.Target.
func (t *Target) Begin(r *ledger.Record, earlier []*ledger.Record) {
	r.Kind, r.Load = ledger.KindDatabase, target.NewLoad(t.Database.Place(), earlier)
	switch r.Load.Mode = t.mode(); r.Load.Mode {
	case ledger.Merge:
		t.keyed().Begin(r, earlier)
	case ledger.Replace:
		target.BeginOrder(r, earlier, t.setting())
	default:
	}
}

// Describe implements target.Target.
func (t *Target) Describe() target.Description {
	checks := []target.Check{{Name: "database", Try: t.examine}}
	if t.mode() == ledger.Merge {
		checks = append(checks, target.Check{Name: "merge", Try: t.examineMerge})
	}
	return target.Description{
		Does: "loads a database", Checks: checks,
		InfersColumns: len(t.Database.Fields) == 0, ResendAdds: t.mode() == ledger.Append,
		Missing: func(ctx context.Context, settings []store.Settings) bool {
			table, err := database.Open(ctx, t.Database.Place(), settings)
			return err == nil && !table.Exists()
		},
	}
}

func (t *Target) open(ctx context.Context, r *ledger.Record) (*database.Table, error) {
	place := r.Load.Table
	if t.Database != nil {
		place = database.Reach(place, t.Database.URL)
	}
	return database.Open(ctx, place, t.Stores.Settings())
}

// Apply implements target.Target.
func (t *Target) Apply(ctx context.Context, r *ledger.Record, queue target.Queue) error {
	if edits(r) && r.Load.Mode == ledger.Replace {
		t.applyOlder(ctx, r, queue)
	}
	// Where files merge, any attempt may free those that have waited for it.
	if edits(r) || t.mode() == ledger.Merge {
		return t.takeTurn(ctx, r, queue)
	}
	e, err := t.conclude(ctx, r)
	if err != nil {
		return err
	}
	return queue.Settle(ctx, r, e)
}

// conclude is for an attempt that has staged no rows. Those that it adds were committed or rolled back in upload, so all that is left is to find out which.
func (t *Target) conclude(ctx context.Context, r *ledger.Record) (e ledger.Entry, err error) {
	e = r.Entry(t.Name, r.Verdict, r.Reason)
	switch {
	case r.Action == ledger.Undo:
		e, err = t.undo(ctx, r, false)
		if refusal, refused := errors.AsType[target.RefusalError](err); refused {
			e, err = r.Entry(t.Name, ledger.Reject, refusal.Reason), nil
		}
	case target.HasRows(r):
		e, err = t.outcome(ctx, r)
	}
	return e, err
}

func (t *Target) outcome(ctx context.Context, r *ledger.Record) (ledger.Entry, error) {
	table, err := t.open(ctx, r)
	if err != nil {
		return ledger.Entry{}, err
	}
	switch by, found, err := table.Outcome(ctx, lineOf(r)); {
	case !found:
		return t.Superseded(r, "its transaction was not committed"), err
	case by != attemptOf(r.Key):
		return r.Entry(t.Name, ledger.Duplicate, target.LoadedBefore), err
	default:
		return r.Entry(t.Name, r.Verdict, r.Reason), err
	}
}

// PlanUndo implements target.Amender.
func (t *Target) PlanUndo(ctx context.Context, r *ledger.Record) (ledger.Entry, error) {
	return t.undo(ctx, r, true)
}

func (t *Target) undo(ctx context.Context, r *ledger.Record, rehearsal bool) (ledger.Entry, error) {
	table, err := t.open(ctx, r)
	if err == nil {
		err = t.refuseUndo(ctx, table, r.ID)
	}
	if err != nil {
		return ledger.Entry{}, err
	}
	rows, refusal, err := table.Undo(ctx, lineOf(r), rehearsal)
	if refusal != "" {
		return ledger.Entry{}, target.Refuse("%s", refusal)
	}
	e := r.Entry(t.Name, ledger.Undone, target.Count(rows, "row")+" taken out")
	e.RowsRemoved = rows
	return e, err
}
