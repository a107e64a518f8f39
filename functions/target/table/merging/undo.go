package merging

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// PlanUndo completes the record of the undo of a merged file, and says what it would come to.
func (m Mode) PlanUndo(ctx context.Context, r *ledger.Record) (e ledger.Entry, _ error) {
	records, err := m.mergedRecords(ctx, r.ID)
	if err != nil {
		return e, err
	}
	r.Load.Mode, r.Load.Write = records[len(records)-1].Load.Mode, &ledger.Write{Group: txn.MergeGroup}
	table, _, err := m.Stores.Delta(ctx, r.Load.Table)
	if err != nil {
		return e, err
	}
	err = table.DryRun(ctx, func(c *delta.Change) (err error) {
		c.Limit(m.RowBudget())
		e, err = m.planUndo(ctx, c, r)
		return err
	})
	e.TableVersion = nil
	return e, err
}

func (m Mode) planUndo(ctx context.Context, c *delta.Change, r *ledger.Record) (ledger.Entry, error) {
	l := m.logAt(c.Snapshot())
	for done := range l.merges(m.ofAttempt(unmergePrefix, r.Key)) {
		did, err := done.event()
		return m.Undone(r, done.commit, did.Deleted, did.Restored), err
	}
	if len(l.of(r.ID)) == 0 {
		return ledger.Entry{}, target.Refuse("%s records no merge of it, so there is none to take back; "+
			"if it was a duplicate, undo the file that loaded, which lakedrop history shows", r.Load.Table)
	}
	if err := l.checkNotBuiltOn(ctx, r.ID); err != nil {
		return ledger.Entry{}, err
	}
	did, err := l.takeBack(ctx, c, r.ID)
	if err != nil {
		return ledger.Entry{}, refuseUndo(err)
	}
	own, err := did.appID(m.ofAttempt(unmergePrefix, r.Key))
	c.LastingTxn(m.UndoneTxn(r), c.Version())
	c.LastingTxn(own, c.Version())
	return m.Undone(r, c.Version(), did.Deleted, did.Restored), err
}

// mergedRecords returns an arrival's attempts that staged rows for the table.
func (m Mode) mergedRecords(ctx context.Context, id ledger.ID) ([]*ledger.Record, error) {
	records, err := m.Ledger.Records(ctx, id)
	if records = slices.DeleteFunc(records, func(r *ledger.Record) bool { return !Merges(r) }); len(records) == 0 && err == nil {
		err = target.Refuse("the work area no longer has its record")
	}
	return records, err
}

// takeBack puts the table as it would be without an arrival's merges, and frees its content to be merged again.
func (l log) takeBack(ctx context.Context, c *delta.Change, id ledger.ID) (did event, _ error) {
	records, err := l.mergedRecords(ctx, id)
	if err != nil {
		return did, err
	}
	own, err := l.allInEffect(ctx, l.of(id))
	var versions []int64
	for _, m := range own {
		versions = append(versions, m.commit)
	}
	if last := records[len(records)-1].Load; len(versions) > 0 && err == nil {
		did.Deleted, did.Restored, err = c.UndoMerge(ctx, delta.Merge{Changes: *last.Merge, Layout: last.Layout, Arrival: string(id)}, versions)
	}
	if err != nil {
		return did, err
	}
	for _, m := range l.of(id) {
		c.Txn(m.appID, undoneMerge)
	}
	for _, appID := range l.txns.Frees(records) {
		c.LastingTxn(appID, c.Version())
	}
	c.Txn(txn.Gone(id), txn.Undone)
	newest, err := l.newestAmong(func(m merge) (bool, error) { return m.arrival() != id, nil })
	if newest.appID != "" {
		c.LastingTxn(newest.appID, newest.commit)
	}
	return did, err
}

// checkNotBuiltOn refuses what the table's rows cannot show: that a later file may have done nothing,
// or something that left no trace, only because of this one.
func (l log) checkNotBuiltOn(ctx context.Context, id ledger.ID) error {
	own, err := l.allInEffect(ctx, l.of(id))
	if err != nil || len(own) == 0 {
		return err
	}
	records, err := l.mergedRecords(ctx, id)
	if err != nil {
		return err
	}
	// In a history each change is placed by its neighbours, and after a restart none has any.
	wrote, deleted, all := false, false, records[len(records)-1].Load.Mode == ledger.History
	for _, m := range own {
		e, err := m.event()
		if err != nil {
			return err
		}
		wrote, deleted, all = wrote || e.Inserted+e.Updated > 0 || e.Marked, deleted || e.Deleted > 0, all || e.Restart
	}
	first := own[len(own)-1].commit
	for range l.snapshot.Commits(txn.TakeOverPrefix, first) {
		return target.Refuse("a later file has taken over the table's rows: undo that file first")
	}
	since, err := l.allInEffect(ctx, slices.Collect(l.mergesAfter(txn.MergePrefix, first)))
	for i := 0; i < len(since) && err == nil; i++ {
		var e event
		if e, err = since[i].event(); since[i].arrival() != id && (all || e.Restart || wrote && e.Outranked > 0 || deleted && e.Deleted+e.Absent > 0) {
			return target.Refuse("%s (%s) was applied later, and may have built on its changes: undo the later files first, newest first", e.Order.Path, since[i].arrival())
		}
	}
	return err
}

func refuseUndo(err error) error {
	switch {
	case errors.Is(err, delta.ErrBuiltOn):
		return target.Refuse("%v: undo the later files first, newest first; after another engine's change or OPTIMIZE, send a file that corrects the rows", err)
	case errors.Is(err, delta.ErrGone), errors.Is(err, delta.ErrCleanedUp):
		return target.Refuse("%v; send a file that corrects the rows", err)
	case errors.Is(err, delta.ErrForbidden):
		return target.Refuse("%v", err)
	}
	return err
}
