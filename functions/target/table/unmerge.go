package table

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// forecastUnmerge completes the record of the undo of a merged file, and says what it would come to.
func (t *Target) forecastUnmerge(ctx context.Context, r *ledger.Record) (line ledger.Entry, err error) {
	r.Load.Mode, r.Load.Write = ledger.Merge, &ledger.Write{Group: mergeGroup}
	table, _, err := t.Stores.Delta(ctx, r.Load.Table)
	if err != nil {
		return line, err
	}
	err = table.DryRun(ctx, func(c *delta.Change) (err error) {
		line, err = t.planUnmerge(ctx, c, r)
		return err
	})
	line.TableVersion = nil
	return line, err
}

// mergedRecords returns an arrival's attempts that staged rows for the table.
func (t *Target) mergedRecords(ctx context.Context, id ledger.ID) ([]*ledger.Record, error) {
	records, err := t.Ledger.Records(ctx, id)
	return slices.DeleteFunc(records, func(before *ledger.Record) bool { return !commits(before) || before.Load.Merge == nil }), err
}

// planUnmerge takes back all of an arrival's merges.
func (t *Target) planUnmerge(ctx context.Context, c *delta.Change, r *ledger.Record) (ledger.Entry, error) {
	s := c.Snapshot()
	if done := standingMerges(s, t.ofAttempt(unmergePrefix, r.Key)); len(done) > 0 {
		e, err := done[0].event()
		return t.unmergeEntry(r, e, done[0].commit), err
	}
	own := standingMerges(s, t.ofArrival(mergePrefix, r.ID))
	if len(own) == 0 {
		return ledger.Entry{}, target.Refuse("%s records no merge of it, so there is none to take back; "+
			"if it was a duplicate, undo the file that loaded, which lakedrop history shows", r.Load.Table)
	}
	if err := checkNotBuiltOn(ctx, s, own); err != nil {
		return ledger.Entry{}, err
	}
	e, err := t.takeBack(ctx, c, r.ID)
	if err != nil {
		return ledger.Entry{}, refuseUnmerge(err)
	}
	c.LastingTxn(t.undoneMark(r), c.Version())
	undo, err := e.txn(t.ofAttempt(unmergePrefix, r.Key), c.Version())
	c.LastingTxn(undo.appID, undo.commit)
	return t.unmergeEntry(r, e, undo.commit), err
}

// takeBack puts the table as it would be without an arrival's merges, and frees its content to be merged again.
func (t *Target) takeBack(ctx context.Context, c *delta.Change, id ledger.ID) (e mergeEvent, _ error) {
	s := c.Snapshot()
	records, err := t.mergedRecords(ctx, id)
	if err != nil {
		return e, err
	}
	if len(records) == 0 {
		return e, target.Refuse("the work area no longer has its record")
	}
	own := standingMerges(s, t.ofArrival(mergePrefix, id))
	for _, m := range own {
		c.Txn(m.appID, undoneMerge)
	}
	own, err = inEffect(ctx, s, own)
	var versions []int64
	for _, m := range own {
		versions = append(versions, m.commit)
	}
	if last := records[len(records)-1].Load; len(versions) > 0 && err == nil {
		e.Deleted, e.Restored, err = c.UndoMerge(ctx, delta.Merge{Changes: *last.Merge, Layout: last.Layout, Arrival: string(id)}, versions)
	}
	if err != nil {
		return e, err
	}
	newest, _, err := t.newestMerge(slices.DeleteFunc(standingMerges(s, t.ofFlow(mergePrefix)), func(m mergeTxn) bool { return m.arrival() == id }))
	if newest.appID != "" {
		c.LastingTxn(newest.appID, newest.commit)
	}
	c.Txn(goneTxn(id), goneUndone)
	for _, merged := range records {
		for _, appID := range []string{merged.Load.AppID, liveAppID(s, target.AppID(merged.Load.Identity))} {
			if hasTxn(s, appID) {
				c.LastingTxn(freedPrefix+appID, c.Version())
			}
		}
	}
	return e, err
}

// checkNotBuiltOn refuses what the table's rows cannot show: that a later file may have done nothing,
// or something that left no trace, only because of this one. own is newest first.
func checkNotBuiltOn(ctx context.Context, s *delta.Snapshot, own []mergeTxn) error {
	own, err := inEffect(ctx, s, own)
	if err != nil || len(own) == 0 {
		return err
	}
	var wrote, deleted bool
	for _, m := range own {
		e, err := m.event()
		if err != nil {
			return err
		}
		wrote, deleted = wrote || e.Inserted+e.Updated > 0, deleted || e.Deleted > 0
	}
	first := own[len(own)-1]
	for _, commit := range s.Txns(takeOverPrefix) {
		if commit > first.commit {
			return target.Refuse("a later file has taken over the table's rows: undo that file first")
		}
	}
	since, err := inEffect(ctx, s, slices.DeleteFunc(standingMerges(s, mergePrefix), func(m mergeTxn) bool { return m.commit <= first.commit }))
	if err != nil {
		return err
	}
	for _, later := range since {
		e, err := later.event()
		if err != nil {
			return err
		}
		if later.arrival() != first.arrival() && (wrote && e.Outranked > 0 || deleted && e.Deleted+e.Absent > 0) {
			return target.Refuse("%s (%s) was applied later, and may have built on its changes: undo the later files first, newest first", e.Order.Path, later.arrival())
		}
	}
	return nil
}

func refuseUnmerge(err error) error {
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

func (t *Target) unmergeEntry(r *ledger.Record, e mergeEvent, commit int64) ledger.Entry {
	return t.entry(r, &event{Outcome: ledger.Undone, commit: commit, Removed: e.Deleted, Restored: e.Restored})
}
