package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var _ target.Rebuilder = (*Target)(nil)

// Rebuilds implements target.Rebuilder.
func (t *Target) Rebuilds() bool { return t.Table != nil && t.Table.Mode == config.Merge }

// Arrange implements target.Rebuilder.
func (t *Target) Arrange(ctx context.Context, loads []*ledger.Record, force bool) (a target.Arrangement, _ error) {
	table, _, err := t.Stores.Delta(ctx, t.Table.URL)
	if err != nil {
		return a, err
	}
	err = table.DryRun(ctx, func(c *delta.Change) error {
		places := map[ledger.ID]ledger.Order{}
		var oldest *ledger.Order
		enter := func(r *ledger.Record) {
			place := orderOf(r)
			place.By, place.Value, place.Numeric = "", "", false
			place = t.valued(place)
			places[r.ID] = place
			if oldest == nil || place.Compare(*oldest) < 0 {
				oldest = &place
			}
			if a.Since.IsZero() || r.Came().Before(a.Since) {
				a.Since = r.Came()
			}
		}
		var restored []ledger.ID
		for _, r := range loads {
			lacks := commits(r) && !hasTxn(c.Snapshot(), liveAppID(c.Snapshot(), target.AppID(r.Load.Identity)))
			if !lacks && force {
				if lacks, err = t.mergeTakenBack(ctx, c.Snapshot(), r.ID); err != nil {
					return err
				} else if lacks {
					restored = append(restored, r.ID)
				}
			}
			if lacks {
				enter(r)
			}
		}
		if oldest == nil {
			return nil
		}
		// Merges go back newest first, so one that was forced in out of turn goes too, and may displace more.
		standing, err := inEffect(ctx, c.Snapshot(), standingMerges(c.Snapshot(), t.ofFlow(mergePrefix)))
		if err != nil {
			return err
		}
		for i, leaving := 0, 0; i < len(standing) && t.inTurn(); i++ {
			e, err := standing[i].event()
			if err != nil {
				return err
			}
			for ; leaving <= i && t.valued(e.Order).Compare(*oldest) >= 0; leaving++ {
				id := standing[leaving].arrival()
				records, err := t.mergedRecords(ctx, id)
				if err != nil || len(records) == 0 {
					return errors.Join(err, cannotMakeWay(id, errors.New("the work area no longer has its record")))
				}
				if enter(records[len(records)-1]); !slices.Contains(a.Newer, id) {
					a.Newer = append(a.Newer, id)
				}
			}
		}
		// Those that a RESTORE has taken back only have to be freed.
		a.Newer = append(a.Newer, slices.DeleteFunc(restored, func(id ledger.ID) bool { return slices.Contains(a.Newer, id) })...)
		a.Files = slices.SortedFunc(maps.Keys(places), func(x, y ledger.ID) int { return places[x].Compare(places[y]) })
		return nil
	})
	for i := 0; i < len(a.Newer) && err == nil; i++ {
		err = table.DryRun(ctx, func(c *delta.Change) error {
			_, err := t.takeBack(ctx, c, a.Newer[i])
			return err
		})
		if i > 0 && errors.Is(err, delta.ErrBuiltOn) {
			err = nil // By those that go back before it, for all that can be told yet.
		}
		err = refuseRebuild(a.Newer[i], err)
	}
	return a, err
}

// TakeBack implements target.Rebuilder.
func (t *Target) TakeBack(ctx context.Context, id ledger.ID) error {
	table, _, err := t.Stores.Delta(ctx, t.Table.URL)
	if err != nil {
		return err
	}
	_, err = table.Change(ctx, func(c *delta.Change) error {
		workers, memory := t.Budget()
		c.Limit(delta.Budget{Workers: workers, Memory: memory})
		own := standingMerges(c.Snapshot(), t.ofArrival(mergePrefix, id))
		if len(own) == 0 {
			return nil
		}
		if err := checkNotBuiltOn(ctx, c.Snapshot(), own); err != nil {
			return err
		}
		_, err := t.takeBack(ctx, c, id)
		return err
	})
	return refuseRebuild(id, err)
}

func refuseRebuild(id ledger.ID, err error) error {
	if _, refused := asRefusal(refuseUnmerge(err)); refused {
		return cannotMakeWay(id, err)
	}
	return err
}

func cannotMakeWay(id ledger.ID, why error) error {
	return target.RefusalError{Reason: fmt.Sprintf("the older files cannot be merged, since the newer %s is in the table and cannot be taken back (%v): "+
		"point table.url at another new table, and reload before a new file loads there", id, why)}
}

// refuseReload is for a file whose rows the table has.
func (t *Target) refuseReload(ctx context.Context, s *delta.Snapshot, r *ledger.Record, version int64) error {
	if takenBack, err := t.mergeTakenBack(ctx, s, r.ID); takenBack || err != nil {
		return cmp.Or(err, refuseTakenBack())
	}
	records, err := t.Ledger.Records(ctx, r.ID)
	switch i := slices.IndexFunc(records, func(before *ledger.Record) bool { return commits(before) && before.TxnVersion() == version }); {
	case err != nil:
		return err
	case i < 0 && version != versionedTxn:
		return target.MootError{Reason: target.LoadedBefore}
	case i >= 0 && records[i].Load.Reading == r.Load.Reading:
		return target.MootError{Reason: "it has been merged under today's configuration already"}
	}
	return target.Refuse("it has been loaded into this table, and under mode: merge its rows cannot be swapped for others: " +
		"undo it and send it again, or reload into a new table")
}
