package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// decideUndo takes an arrival's rows out, and puts back those that it had replaced.
func decideUndo(ctx context.Context, p *Planner) (*Plan, error) {
	r := p.Record
	if err := p.HeedRestores(ctx); err != nil {
		return nil, err
	}
	past, err := p.footprintOf(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	if past.Empty() && past.group == "" && p.Txns.IsSet(txn.Gone(r.ID)) {
		return nil, target.Refuse("a later file has replaced its rows: undo that file first")
	}
	if past.Empty() && past.group == "" {
		return nil, target.Refuse("it has loaded no rows into %s, so there are none to take out; "+
			"if it was a duplicate, undo the file that loaded, which lakedrop history shows", r.Load.Table)
	}
	rows, err := p.Find(ctx, past.Expected)
	if err != nil {
		return nil, err
	}
	if rows.replaced {
		return nil, target.Refuse("a later file has replaced or changed its rows: undo that file first")
	}
	pl := p.NewPlan(ledger.Undone, "")
	pl.Remove(rows)
	pl.lasting, pl.Txns[txn.Gone(r.ID)] = append(p.Txns.Frees(past.loads), p.UndoneTxn(r)), txn.Undone
	if err := p.putBack(ctx, pl); err != nil {
		return nil, err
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
func (p *Planner) planRestores(ctx context.Context, pl *Plan) error {
	scopes := map[*Event]map[string]bool{}
	for _, scope := range scopesOf(p.Journal.of(p.Record.ID)) {
		_, left := undo(p.Journal.stack(scope, p.Journal.in(scope)), p.Record.ID)
		if len(left) == 0 || left[len(left)-1].Commit < p.Journal.Outdated && len(pl.removals) == 0 {
			continue
		}
		if i := slices.IndexFunc(left[1:], func(v *Version) bool { return v.TookOver }); i >= 0 {
			return target.Refuse("%s took over rows of other writers together with those of a file that is undone, and they cannot be told apart: "+
				"use the RESTORE of another engine", left[i+1].ID)
		}
		if first := left[0].Event; first.Removed > 0 || first.TookOver {
			if scopes[first] == nil {
				scopes[first] = map[string]bool{}
			}
			scopes[first][scope] = true
		}
	}
	for _, e := range slices.SortedFunc(maps.Keys(scopes), func(a, b *Event) int { return int(a.Commit - b.Commit) }) {
		back, err := p.removedBy(ctx, e, scopes[e])
		if err == nil {
			err = p.restore(ctx, pl, back)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removedBy returns what an event's commit removed from some scopes.
func (p *Planner) removedBy(ctx context.Context, e *Event, scopes map[string]bool) (restoration, error) {
	entry, err := p.Snapshot.Entry(ctx, e.Commit)
	if errors.Is(err, delta.ErrCleanedUp) || err == nil && entry.Time.Before(p.Snapshot.RetainedSince(time.Now())) {
		return restoration{}, pastRetention(fmt.Sprintf("the rows that version %d replaced are past the table's retention", e.Commit))
	}
	if err != nil {
		return restoration{}, err
	}
	back := restoration{kept: map[string]bool{}, searched: e.Searched, ids: p.Journal.former()}
	if p.Record.Load.Mode == ledger.Append {
		back.ids, err = p.predecessors(e.ID)
	}
	for _, file := range entry.Adds {
		for _, origin := range file.Origins() {
			back.kept[origin.Name] = origin.Name != string(e.ID)
		}
	}
	scoping := p.Scoping()
	for _, file := range entry.Removes {
		if _, some, _ := originsOf(file, back.kept); some {
			back.shared = append(back.shared, file)
		} else if scopes[scoping.Of(file.DataFile)] {
			back.whole = append(back.whole, file)
		}
	}
	return back, err
}

func pastRetention(cause string) error {
	return target.Refuse("%s, so they cannot be put back: have the right file sent again, or take an earlier one from the archive and drop it in the source", cause)
}

// restore puts rows in a plan, but for those that another engine's RESTORE has brought back already.
// It refuses if their data files are gone, or no longer fit the table.
func (p *Planner) restore(ctx context.Context, pl *Plan, back restoration) error {
	var keys []string
	for _, file := range slices.Concat(back.whole, back.shared) {
		keys = append(keys, file.Key)
	}
	found, err := p.labelled(ctx, delta.ByKey(), keys)
	if err != nil {
		return err
	}
	live := map[string]bool{}
	for _, file := range found {
		live[file.Key] = true
	}
	isLive := func(file delta.File) bool { return live[file.Key] }
	back.whole, back.shared = slices.DeleteFunc(back.whole, isLive), slices.DeleteFunc(back.shared, isLive)
	var files []schema.DataFile
	for _, file := range slices.Concat(back.whole, back.shared) {
		kept, _, _ := originsOf(file, back.kept)
		files, pl.Restored = append(files, file.DataFile), pl.Restored+max(LiveRows(file)-kept, 0)
	}
	restorable, err := p.Snapshot.Restorable(ctx, files)
	pl.restores = append(pl.restores, back)
	if err == nil && !restorable {
		err = pastRetention("the rows that it replaced have been vacuumed, or were written for other partitions or types")
	}
	return err
}

// putBack lets the files stand again that an arrival had replaced by itself.
func (p *Planner) putBack(ctx context.Context, pl *Plan) error {
	if p.Record.Load.Mode != ledger.Append {
		return nil
	}
	for _, e := range p.Journal.events() {
		for _, id := range e.Displaced {
			records, err := p.Ledger.Records(ctx, id)
			if err != nil {
				return err
			}
			pl.Txns[txn.Gone(id)] = 0
			for _, r := range records {
				if mode.HasRows(r) && p.Txns.IsSet(txn.ReplacedPrefix+r.Load.AppID) {
					pl.Txns[txn.ReplacedPrefix+r.Load.AppID] = 0
				}
			}
		}
	}
	return nil
}
