package journal

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Reload swaps an arrival's rows for those of a new reading. place loads a file that the table lacks, and one that is a version.
func (p *Planner) Reload(ctx context.Context, place Rules) (*Plan, error) {
	r := p.Record
	past, err := p.footprintOf(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if past.takenBack && !r.Force {
		return nil, RefuseTakenBack()
	}
	if past.Empty() {
		if past.group != "" && !past.takenBack || past.group == "" && p.Txns.IsSet(txn.Gone(r.ID)) {
			return p.NewPlan(ledger.Skipped, txn.ReplacedReason), nil
		}
		return place(ctx, p)
	}
	old, err := p.findToReplace(ctx, past, r.ID)
	switch {
	case err != nil:
		return nil, err
	case old.replaced:
		return p.NewPlan(ledger.Skipped, txn.ReplacedReason), nil
	case !old.deleted && !past.takenBack && len(past.loads) == 1 && past.loads[0].Load.ReadUnder == r.Load.ReadUnder && past.loads[0].Load.Rejected == r.Load.Rejected &&
		len(past.loads[0].Load.Layout.Fields) == len(r.Load.Layout.Fields):
		return p.NewPlan(ledger.Skipped, "it has been reloaded under today's configuration already"), nil
	case r.Force:
	case old.deleted:
		return nil, target.Refuse("another engine has taken some of its rows out of the table, and a reload would bring them back: if that is meant, add --force")
	case old.unknown:
		return nil, target.Refuse("the log no longer shows whether another engine has deleted or changed any of its rows, " +
			"and a reload would bring those back: if that is meant, add --force")
	default:
		if err := checkNothingLost(past.loads, r); err != nil {
			return nil, err
		}
	}
	if old.deleted && past.group == "" {
		if err := p.checkNoTwinIsBack(ctx); err != nil {
			return nil, err
		}
	}
	pl := p.Append()
	if past.group != "" {
		if groupOf(r) != past.group {
			return nil, target.Refuse("it was loaded under another mode, resend or resend_key, or its path now gives other values: " +
				"set those back, or undo it and send it again")
		}
		if pl, err = place(ctx, p); err != nil || !pl.Outcome.Loaded() {
			return pl, err
		}
	}
	pl.Remove(old)
	pl.swaps = true
	if past.takenBack && past.group == "" && r.Load.Replaces != "" && p.Journal.Top(WholeGroup) == nil {
		// It takes that file's place a second time, and its undo has to bring the rows back.
		pl.displace(r, r.Load.Replaces)
	}
	for _, load := range past.loads {
		if load.Load.Only != "" {
			// The new reading may leave out the same rows, for another replay.
			pl.lasting = append(pl.lasting, txn.FreedPrefix+load.Load.AppID)
		}
	}
	return pl, nil
}

// checkNoTwinIsBack refuses to bring rows back beside those of an undone file of the same content.
func (p *Planner) checkNoTwinIsBack(ctx context.Context) error {
	for e, err := range PastAt(p.Env, p.Snapshot, p.Record).Holders(ctx, p.Record.Load.Fingerprint.Content) {
		if err != nil {
			return err
		}
		if e.Back && e.ID != p.Record.ID {
			return target.Refuse("another engine's RESTORE has brought back the same rows from %s: undo that file again first", e)
		}
	}
	return nil
}

// checkNothingLost refuses a reading that rejects a row which the earlier attempts had loaded.
func checkNothingLost(loads []*ledger.Record, r *ledger.Record) error {
	var was, now convert.RowSet
	if err := now.UnmarshalText([]byte(r.Load.Rejected)); err != nil {
		return err
	}
	if err := was.UnmarshalText([]byte(loads[len(loads)-1].Load.Rejected)); err != nil {
		return err
	}
	if lost := now.Without(was).Len(); lost > 0 {
		return target.Refuse("today's configuration rejects %s that had loaded (%s): if they may go, add --force", target.Count(lost, "row"), r.Reason)
	}
	return nil
}

// Displace adds to a plan the removal of an arrival's rows, so that the plan's undo brings them back. Displaced stays empty if it has none.
func (p *Planner) Displace(ctx context.Context, pl *Plan, id ledger.ID) (*Plan, error) {
	r := p.Record
	pl.Txns[txn.Gone(id)] = txn.Replaced
	past, err := p.footprintOf(ctx, id)
	if err != nil || past.Empty() || past.group != "" {
		return pl, err
	}
	old, err := p.findToReplace(ctx, past, id)
	if err != nil || old.replaced {
		return pl, err
	}
	pl.Remove(old)
	pl.displace(r, id)
	for _, load := range past.loads {
		pl.Txns[txn.ReplacedPrefix+p.Txns.OfFile(load)] = 1
	}
	return pl, nil
}

func (pl *Plan) displace(r *ledger.Record, id ledger.ID) {
	pl.Displaced, pl.Claimed, pl.HasFileID = []ledger.ID{id}, map[string]int64{WholeGroup: r.RowsRead - r.RowsRejected}, r.Load.HasFileID
}
