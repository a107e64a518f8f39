package sqltable

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func (e *editor) objectToSnapshot(ctx context.Context) (*ledger.Entry, error) {
	r, top, order := e.record, e.before.Snapshot, e.record.Load.Write.Order
	switch {
	case r.Load.Only != "" && top != nil && e.before.Newest == r.ID:
		if _, known, err := e.table.LoadedBy(ctx, lineOf(r)); known || err != nil {
			return new(r.Entry(e.Name, ledger.Skipped, target.LoadedBefore)), err
		}
		return nil, nil
	case r.Load.Only != "":
		return new(r.Entry(e.Name, ledger.Skipped, "its other rows have been replaced, so the rest is no longer wanted")), nil
	case top == nil:
		return e.guardRows(ctx, 0)
	case top.AppID == r.Load.AppID || e.before.Newest == r.ID:
		return new(r.Entry(e.Name, ledger.Duplicate, target.StandsAlready)), nil
	}
	if q := e.AskOfRival(r, target.Rival{ID: e.before.Newest, Order: top.Order, Newest: e.before.Order}); q != nil {
		return new(e.Asked(r, q)), nil
	}
	if !r.Force && order.Compare(e.before.Order) < 0 {
		return new(r.Entry(e.Name, ledger.Skipped, target.OlderThan(r, e.before.Newest, e.before.Order))), nil
	}
	return e.guardRows(ctx, top.Rows)
}

// guardRows looks at the rows that would go, of which a snapshot has loaded so many.
func (e *editor) guardRows(ctx context.Context, ours int64) (*ledger.Entry, error) {
	if !e.table.Exists() {
		return nil, nil
	}
	if err := e.table.CheckReplaceable(ctx); err != nil {
		return nil, err
	}
	rows, err := e.table.Count(ctx)
	if err != nil {
		return nil, err
	}
	if rows > ours && !e.Database.TakeOver {
		return nil, target.Refuse("the %s that it would replace were not all loaded under mode: replace: "+
			"if they may go, set database.take_over: true; if not, change the setting back or use another table", target.Count(rows, "row"))
	}
	if q := e.AskOfFewRows(e.record, lineOf(e.record).Rows, rows, ""); q != nil {
		return new(e.Asked(e.record, q)), nil
	}
	return nil, nil
}

// replace adds the rest of a partial file to its other rows.
func (e *editor) replace(did *fact) error {
	r := e.record
	rows := lineOf(r).Rows
	if r.Load.Only != "" {
		did.After.Snapshot.Rows += rows
		return e.edit.Add(e.rows)
	}
	if err := e.edit.Clear(); err != nil {
		return err
	}
	if err := e.edit.ForgetLoads(); err != nil {
		return err
	}
	did.Removed = e.edit.Removed()
	did.After = standing{Newest: r.ID, Order: did.Order, Last: r.ID, Horizon: did.Order, Snapshot: &snapshot{Order: did.Order, AppID: r.Load.AppID, Rows: rows}}
	return e.edit.Add(e.rows)
}
