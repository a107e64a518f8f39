// Package appending is the mode in which a file only adds rows, and many share a commit.
// Only an operator has one take another's place, which the journal then records.
package appending

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Mode implements mode.Mode.
type Mode struct{ mode.Env }

// Begin implements mode.Mode.
func (Mode) Begin(*ledger.Record, []*ledger.Record) {}

// Read implements mode.Mode.
func (m Mode) Read(ctx context.Context, f *mode.File) error {
	_, err := f.Convert(ctx, nil, func(convert.Result) { f.WithholdIfKnown() })
	if err == nil {
		err = f.Screen(ctx, ask)
	}
	if err == nil && rebuilds(f) {
		err = f.Comparison.RefuseIfCorrected(ctx)
	}
	if err != nil || !removes(f.Record) {
		return err
	}
	return journal.Anticipate(ctx, m.Env, f, decide)
}

// rebuilds reports whether an attempt reloads a file into a table that has never had it.
func rebuilds(f *mode.File) bool {
	r, txns := f.Record, txn.Of(f.Snapshot)
	return r.Action == ledger.Reload && mode.HasRows(r) && !txns.Has(txns.OfFile(r)) && !txns.IsSet(txn.Gone(r.ID))
}

// Turn implements mode.Mode.
func (m Mode) Turn(own *ledger.Record, queue target.Queue) mode.Turn {
	return &mode.Batch{
		Env: m.Env, Own: own, Queue: queue, InOrder: removes(own), Plan: m.plan,
		Joins: func(r *ledger.Record) bool { return removes(r) == removes(own) },
	}
}

// removes reports whether an attempt may take rows out.
func removes(r *ledger.Record) bool {
	return r.Action == ledger.Undo || mode.HasRows(r) && (r.Action == ledger.Reload || r.Load.Replaces != "" && !r.Load.Withheld)
}

// plan vets each file against those before it, in the log and in the commit.
func (m Mode) plan(ctx context.Context, c *delta.Change, attempts []*ledger.Record) ([]ledger.Entry, error) {
	if removes(attempts[0]) {
		return journal.Commit(ctx, m.Env, c, attempts, decide)
	}
	appends, entries := make([]delta.Append, len(attempts)), make([]ledger.Entry, len(attempts))
	for i, r := range attempts {
		appends[i] = appendOf(r)
		appends[i].Vet = func(c *delta.Change) (bool, error) {
			veto, err := m.vet(ctx, c, r)
			if veto != nil {
				entries[i] = *veto
			}
			return veto == nil, err
		}
	}
	results, err := c.Append(ctx, appends)
	for i := 0; i < len(results) && err == nil; i++ {
		r, result := attempts[i], results[i]
		if result.Status == delta.Duplicate {
			result, err = m.reclaim(ctx, c, r, result)
		}
		if result.Status != delta.Vetoed {
			entries[i] = m.Logged(r, result)
		}
	}
	return entries, err
}

func appendOf(r *ledger.Record) delta.Append {
	return delta.Append{
		AppID: r.Load.AppID, Version: r.TxnVersion(), Layout: r.Load.Layout, AddColumns: r.Load.AddColumns,
		Files: r.Load.Files, Withheld: r.Load.Withheld, ReadVersion: r.Load.ReadVersion, Arrival: string(r.ID),
	}
}

func (m Mode) reclaim(ctx context.Context, c *delta.Change, r *ledger.Record, duplicate delta.Result) (delta.Result, error) {
	version, _ := c.TxnAfter(r.Load.AppID)
	earlier, err := m.Reclaim(ctx, r, version)
	switch {
	case earlier == nil:
		return duplicate, err
	case duplicate.Version >= 0:
		return delta.Result{Status: delta.Committed, Version: duplicate.Version}, nil
	}
	return c.Snapshot().Settled(ctx, appendOf(earlier))
}

// decide is for a reload, and for a file that takes the place of the one that it repeats.
func decide(ctx context.Context, p *journal.Planner) (*journal.Plan, error) {
	r := p.Record
	if err := p.HeedRestores(ctx); err != nil {
		return nil, err
	}
	if r.Action == ledger.Reload {
		return p.Reload(ctx, loadAfresh)
	}
	if p.Txns.Has(r.Load.AppID) {
		return p.NewPlan(ledger.Duplicate, target.LoadedBefore), nil
	}
	pl, err := p.Displace(ctx, p.Append(), r.Load.Replaces)
	if target.IsRefusal(err) || err == nil && len(pl.Displaced) == 0 {
		return p.NewPlan(ledger.Superseded, "the file that it was to replace is no longer in the table as it was"), nil
	}
	return pl, err
}

func loadAfresh(ctx context.Context, p *journal.Planner) (*journal.Plan, error) {
	r, own := p.Record, p.Txns.OfFile(p.Record)
	if p.Txns.Has(own) {
		return p.NewPlan(ledger.Duplicate, target.LoadedBefore), nil
	}
	pl := p.Append()
	pl.Txns[own] = r.TxnVersion()
	if r.Load.Replaces != "" {
		return p.Displace(ctx, pl, r.Load.Replaces)
	}
	return pl, nil
}
