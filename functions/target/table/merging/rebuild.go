package merging

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Arrange implements target.Rebuilder.
func (m Mode) Arrange(ctx context.Context, loads []*ledger.Record, force bool) (a target.Arrangement, _ error) {
	table, _, err := m.Stores.Delta(ctx, m.Table.URL)
	if err != nil {
		return a, err
	}
	err = table.DryRun(ctx, func(c *delta.Change) (err error) {
		a, err = m.logAt(c.Snapshot()).arrange(ctx, loads, force)
		return err
	})
	for i := 0; i < len(a.Newer) && err == nil; i++ {
		err = table.DryRun(ctx, func(c *delta.Change) error {
			_, err := m.logAt(c.Snapshot()).takeBack(ctx, c, a.Newer[i])
			return err
		})
		if i > 0 && errors.Is(err, delta.ErrBuiltOn) {
			err = nil // By those that go back before it, for all that can be told yet.
		}
		err = refuseRebuild(a.Newer[i], err)
	}
	return a, err
}

func (l log) arrange(ctx context.Context, loads []*ledger.Record, force bool) (a target.Arrangement, _ error) {
	places := map[ledger.ID]ledger.Order{}
	var oldest ledger.Order
	enter := func(r *ledger.Record) {
		place := target.OrderOf(r)
		place.By, place.Value, place.Numeric = "", "", false
		if place = l.Valued(place); len(places) == 0 || place.Compare(oldest) < 0 {
			oldest = place
		}
		places[r.ID] = place
		if a.Since.IsZero() || r.Came().Before(a.Since) {
			a.Since = r.Came()
		}
	}
	var restored []ledger.ID
	for _, r := range loads {
		if mode.HasRows(r) && !l.txns.Has(l.txns.OfFile(r)) {
			enter(r)
		} else if !force {
			continue
		} else if takenBack, err := l.takenBack(ctx, r.ID); err != nil {
			return a, err
		} else if takenBack {
			restored = append(restored, r.ID)
			enter(r)
		}
	}
	var standing []merge
	if len(places) > 0 && l.Table.OrderDecides() {
		standing = slices.Collect(l.merges(l.ofFlow()))
	}
	standing, err := l.allInEffect(ctx, standing)
	// Merges go back newest first, so one that was forced in out of turn goes too, and may displace more.
	for i, leaving := 0, 0; i < len(standing) && err == nil; i++ {
		var e event
		for e, err = standing[i].event(); err == nil && leaving <= i && l.Valued(e.Order).Compare(oldest) >= 0; leaving++ {
			id := standing[leaving].arrival()
			records, err := l.mergedRecords(ctx, id)
			if err != nil {
				return a, refuseRebuild(id, err)
			}
			enter(records[len(records)-1])
			if !slices.Contains(a.Newer, id) {
				a.Newer = append(a.Newer, id)
			}
		}
	}
	// Those that a RESTORE has taken back only have to be freed.
	a.Newer = append(a.Newer, slices.DeleteFunc(restored, func(id ledger.ID) bool { return slices.Contains(a.Newer, id) })...)
	a.Files = slices.SortedFunc(maps.Keys(places), func(x, y ledger.ID) int { return places[x].Compare(places[y]) })
	return a, err
}

// takenBack reports whether a RESTORE has taken back any of an arrival's merges.
func (l log) takenBack(ctx context.Context, id ledger.ID) (bool, error) {
	left, err := l.allInEffect(ctx, l.of(id))
	return len(left) < len(l.of(id)), err
}

// TakeBack implements target.Rebuilder. It is no attempt, so it has nothing to settle.
func (m Mode) TakeBack(ctx context.Context, id ledger.ID) error {
	table, _, err := m.Stores.Delta(ctx, m.Table.URL)
	if err != nil {
		return err
	}
	_, err = table.Change(ctx, func(c *delta.Change) error {
		l := m.logAt(c.Snapshot())
		if err := l.checkNotBuiltOn(ctx, id); err != nil || len(l.of(id)) == 0 {
			return err
		}
		c.Limit(m.RowBudget())
		_, err := l.takeBack(ctx, c, id)
		return err
	})
	return refuseRebuild(id, err)
}

func refuseRebuild(id ledger.ID, err error) error {
	if !target.IsRefusal(refuseUndo(err)) {
		return err
	}
	return target.Refuse("the older files cannot be merged, since the newer %s is in the table and cannot be taken back (%v): "+
		"point table.url at another new table, and reload before a new file loads there", id, err)
}

// checkReload lets a reload go on only if the table lacks the file.
func (l log) checkReload(ctx context.Context, r *ledger.Record) error {
	version, found := l.txns(l.txns.OfFile(r))
	if !found {
		return nil
	}
	if takenBack, err := l.takenBack(ctx, r.ID); takenBack || err != nil {
		return cmp.Or(err, journal.RefuseTakenBack())
	}
	records, err := l.Ledger.Records(ctx, r.ID)
	switch i := slices.IndexFunc(records, func(before *ledger.Record) bool { return mode.HasRows(before) && before.TxnVersion() == version }); {
	case err != nil:
		return err
	case i < 0 && version != txn.Versioned:
		return target.MootError{Reason: target.LoadedBefore}
	case i >= 0 && records[i].Load.ReadUnder == r.Load.ReadUnder:
		return target.MootError{Reason: "it has been merged under today's configuration already"}
	}
	return target.Refuse("it has been loaded into this table, and rows that were merged by key cannot be swapped for others: " +
		"undo it and send it again, or reload into a new table")
}
