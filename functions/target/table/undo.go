package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var _ target.Amender = (*Target)(nil)

// PlanUndo implements target.Amender.
func (t *Target) PlanUndo(ctx context.Context, r *ledger.Record) (ledger.Entry, error) {
	r.Load.Mode, r.Load.Write = ledger.Append, nil
	snapshot, err := t.snapshot(ctx, r)
	if err != nil {
		return ledger.Entry{}, err
	}
	if merged, err := t.mergedRecords(ctx, r.ID); err != nil {
		return ledger.Entry{}, err
	} else if len(merged) > 0 {
		return t.forecastUnmerge(ctx, r)
	}
	past, err := (&planner{Target: t, snapshot: snapshot, record: r}).pastOf(ctx, r.ID)
	if err != nil {
		return ledger.Entry{}, err
	}
	if past.write != nil {
		r.Load.Mode, r.Load.Write = ledger.Replace, &ledger.Write{Group: past.write.Group}
	}
	return t.forecast(ctx, r, true)
}

// decideUndo takes an arrival's rows out, and puts back those that it had replaced.
func (p *planner) decideUndo(ctx context.Context) (*plan, error) {
	r := p.record
	past, err := p.pastOf(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if past.empty() && past.write == nil && txnsOf(p.snapshot).isSet(goneTxn(r.ID)) {
		return nil, target.Refuse("a later file has replaced its rows: undo that file first")
	}
	if past.empty() && past.write == nil {
		return nil, target.Refuse("it has loaded no rows into %s, so there are none to take out; "+
			"if it was a duplicate, undo the file that loaded, which lakedrop history shows", r.Load.Table)
	}
	rows, err := p.find(ctx, past.holding)
	if err != nil {
		return nil, err
	}
	if rows.replaced {
		return nil, target.Refuse("a later file has replaced or changed its rows: undo that file first")
	}
	pl := p.newPlan(ledger.Undone, "")
	pl.remove(rows)
	pl.lasting, pl.txns[goneTxn(r.ID)] = []string{p.undoneMark(r)}, goneUndone
	if err := p.putBack(ctx, pl); err != nil {
		return nil, err
	}
	for _, load := range past.loads {
		for _, appID := range []string{load.Load.AppID, liveAppID(p.snapshot, target.AppID(load.Load.Identity))} {
			if hasTxn(p.snapshot, appID) {
				pl.lasting = append(pl.lasting, freedPrefix+appID)
			}
		}
	}
	return pl, p.planRestores(ctx, pl)
}

// restoration is rows that come back, from files that one commit removed.
type restoration struct {
	whole []delta.File
	// shared are files of which that commit kept the rows of some origins. The others come back.
	shared []delta.File
	kept   map[string]bool
	// searched says that the rows in shared have to be told by their _file_id, which is one of ids.
	searched bool
	ids      []ledger.ID
}

// planRestores brings back what stood before the arrival, passing over versions that are undone too.
func (p *planner) planRestores(ctx context.Context, pl *plan) error {
	scopes := map[*event]map[string]bool{}
	for scope, left := range p.journal.undo(p.record.ID) {
		if left[len(left)-1].won.commit < p.journal.outdated && len(pl.removals) == 0 {
			continue
		}
		if i := slices.IndexFunc(left[1:], func(v *version) bool { return v.won.TookOver }); i >= 0 {
			return target.Refuse("%s took over rows of other writers together with those of a file that is undone, and they cannot be told apart: "+
				"use the RESTORE of another engine", left[i+1].won.id)
		}
		if first := left[0].won; first.Removed > 0 || first.TookOver {
			if scopes[first] == nil {
				scopes[first] = map[string]bool{}
			}
			scopes[first][scope] = true
		}
	}
	for _, e := range slices.SortedFunc(maps.Keys(scopes), func(a, b *event) int { return int(a.commit - b.commit) }) {
		back, err := p.removedBy(ctx, e, scopes[e])
		if err != nil {
			return err
		}
		pl.restores = append(pl.restores, back)
	}
	if err := p.dropLive(ctx, pl); err != nil {
		return err
	}
	return p.checkRestorable(ctx, pl)
}

// removedBy returns what an event's commit removed from some scopes.
func (p *planner) removedBy(ctx context.Context, e *event, scopes map[string]bool) (restoration, error) {
	entry, err := p.snapshot.Entry(ctx, e.commit)
	if errors.Is(err, delta.ErrCleanedUp) || err == nil && entry.Time.Before(p.snapshot.RetainedSince(time.Now())) {
		return restoration{}, pastRetention(fmt.Sprintf("the rows that version %d replaced are past the table's retention", e.commit))
	}
	if err != nil {
		return restoration{}, err
	}
	back := restoration{kept: map[string]bool{}, searched: e.Searched, ids: p.journal.former()}
	if p.record.Load.Write == nil {
		back.ids, err = p.predecessors(e.id)
	}
	for _, file := range entry.Adds {
		for _, origin := range file.Origins() {
			back.kept[origin.Name] = origin.Name != string(e.id)
		}
	}
	scoping := p.scoping()
	for _, file := range entry.Removes {
		if _, some, _ := originsOf(file, back.kept); some {
			back.shared = append(back.shared, file)
		} else if scopes[scoping.of(file.DataFile)] {
			back.whole = append(back.whole, file)
		}
	}
	return back, err
}

func pastRetention(cause string) error {
	return target.Refuse("%s, so they cannot be put back: have the right file sent again, or take an earlier one from the archive and drop it in the source", cause)
}

// dropLive counts the rows that come back, and leaves out what another engine's RESTORE has brought back already.
func (p *planner) dropLive(ctx context.Context, pl *plan) error {
	if len(pl.restores) == 0 {
		return nil
	}
	live := map[string]bool{}
	for _, back := range pl.restores {
		for _, file := range slices.Concat(back.whole, back.shared) {
			live[file.Key] = false
		}
	}
	err := p.eachLive(ctx, func(file delta.File) {
		if _, wanted := live[file.Key]; wanted {
			live[file.Key] = true
		}
	})
	isLive := func(file delta.File) bool { return live[file.Key] }
	for i := range pl.restores {
		back := &pl.restores[i]
		back.whole, back.shared = slices.DeleteFunc(back.whole, isLive), slices.DeleteFunc(back.shared, isLive)
		for _, file := range slices.Concat(back.whole, back.shared) {
			kept, _, _ := originsOf(file, back.kept)
			pl.Restored += max(file.Rows-file.DeletedRows-kept, 0)
		}
	}
	return err
}

func undoneReason(e *event) string {
	reason := count(e.Removed, "row") + " taken out"
	if e.Restored > 0 {
		reason += fmt.Sprintf(", and %s that it had replaced put back", count(e.Restored, "row"))
	}
	return reason
}
