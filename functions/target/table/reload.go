package table

import (
	"context"
	"encoding/json"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// reading hashes the settings that decide which rows a file gives.
func (t *Target) reading(given ledger.Given) (string, error) {
	settings := struct {
		Format  config.Format
		Table   *config.Table
		Pattern string
		Accept  question.Decided   `json:",omitempty"`
		Given   []question.Setting `json:",omitempty"`
	}{Format: t.Format, Table: t.Table, Accept: given.Accept.With(t.Accept...), Given: given.Format}
	if t.Source != nil {
		settings.Pattern = t.Source.Pattern
	}
	text, err := json.Marshal(settings)
	return ledger.Digest(string(text)), err
}

// decideReload swaps an arrival's rows for those of a new reading. In a table that it has not loaded, it loads.
func (p *planner) decideReload(ctx context.Context) (*plan, error) {
	r := p.record
	past, err := p.pastOf(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if past.takenBack && !r.Force {
		return nil, refuseTakenBack()
	}
	if past.empty() {
		return p.rebuild(ctx, past)
	}
	old, err := p.findToReplace(ctx, past, r.ID)
	switch {
	case err != nil:
		return nil, err
	case old.replaced:
		return p.newPlan(ledger.Skipped, replacedReason), nil
	case !old.deleted && !past.takenBack && len(past.loads) == 1 && past.loads[0].Load.Reading == r.Load.Reading && past.loads[0].Load.Rejected == r.Load.Rejected &&
		len(past.loads[0].Load.Layout.Fields) == len(r.Load.Layout.Fields):
		return p.newPlan(ledger.Skipped, "it has been reloaded under today's configuration already"), nil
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
	if old.deleted && past.write == nil {
		if err := p.checkNoTwinIsBack(ctx); err != nil {
			return nil, err
		}
	}
	pl := p.append()
	if past.write != nil {
		if r.Load.Write == nil || r.Load.Write.Group != past.write.Group {
			return nil, target.Refuse("it was loaded under another mode, resend or resend_key, or its path now gives other values: " +
				"set those back, or undo it and send it again")
		}
		if pl, err = p.decideVersion(ctx); err != nil || !pl.Outcome.Loaded() {
			return pl, err
		}
	}
	pl.remove(old)
	pl.swaps = true
	for _, load := range past.loads {
		if load.Load.Only != "" {
			// The new reading may leave out the same rows, for another replay.
			pl.lasting = append(pl.lasting, freedPrefix+load.Load.AppID)
		}
	}
	return pl, nil
}

// checkNoTwinIsBack refuses to bring rows back beside those of an undone file of the same content.
func (p *planner) checkNoTwinIsBack(ctx context.Context) error {
	for e, err := range p.pastAt(p.snapshot, p.record).Holders(ctx, p.record.Load.Fingerprint.Content) {
		if err != nil {
			return err
		}
		if e.Back && e.ID != p.record.ID {
			return target.Refuse("another engine's RESTORE has brought back the same rows from %s: undo that file again first", e)
		}
	}
	return nil
}

// rebuild loads a file into a table that has none of its rows.
func (p *planner) rebuild(ctx context.Context, past past) (*plan, error) {
	r := p.record
	if past.write != nil && !past.takenBack || past.write == nil && txnsOf(p.snapshot).isSet(goneTxn(r.ID)) {
		return p.newPlan(ledger.Skipped, replacedReason), nil
	}
	if r.Load.Write != nil {
		return p.decideVersion(ctx)
	}
	own := liveAppID(p.snapshot, target.AppID(r.Load.Identity))
	if hasTxn(p.snapshot, own) {
		return p.newPlan(ledger.Duplicate, target.LoadedBefore), nil
	}
	pl := p.append()
	if pl.txns[own] = r.TxnVersion(); r.Load.Replaces != "" {
		return p.takeOut(ctx, pl, r.Load.Replaces)
	}
	return pl, nil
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
		return target.Refuse("today's configuration rejects %s that had loaded (%s): if they may go, add --force", count(lost, "row"), r.Reason)
	}
	return nil
}
