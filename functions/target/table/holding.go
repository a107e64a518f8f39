package table

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// freedPrefix is followed by the appId of rows that were undone. Its own txn stays, so that a
	// late retry of its commit adds nothing, and the same bytes then load under the next appId.
	freedPrefix = "lakedrop.freed:"
	// undonePrefix is followed by a hash of an undone file's flow, path and version.
	undonePrefix = "lakedrop.undone:"
)

func hasTxn(s *delta.Snapshot, appID string) bool {
	if s == nil {
		return false
	}
	_, found := s.Txn(appID)
	return found
}

// liveAppID passes over the ids of loads that were undone, or replaced by another.
func liveAppID(s *delta.Snapshot, appID string) string {
	for hasTxn(s, freedPrefix+appID) || txnsOf(s).isSet(replacedPrefix+appID) {
		appID = target.AppID(ledger.Digest(appID, "again"))
	}
	return appID
}

func (t *Target) undoneMark(r *ledger.Record) string {
	return undonePrefix + ledger.Digest(t.Name, t.nameOf(r), r.Source.Version)
}

// holding is the rows that some arrivals should have in the table.
type holding struct {
	ids []ledger.ID
	// origins are the names that the log has for those rows.
	origins map[string]bool
	rows    int64
	// since is no later than the first commit that added any of them.
	since int64
	// unmarked says that some have no _file_id.
	unmarked bool
	// former are arrivals that should have no rows in the table. Any that a RESTORE has brought back go with the others.
	former []ledger.ID
	// rewound says that a RESTORE has taken back some of what the arrivals did, so that rows is not what to expect.
	rewound bool
}

func newHolding() *holding { return &holding{origins: map[string]bool{}, since: math.MaxInt64} }

func (h *holding) empty() bool { return len(h.ids) == 0 }

func (h *holding) add(id ledger.ID, rows, since int64, marked bool) {
	if !h.origins[string(id)] {
		h.ids, h.origins[string(id)] = append(h.ids, id), true
	}
	h.rows, h.since, h.unmarked = h.rows+rows, min(h.since, since), h.unmarked || !marked
}

func (h *holding) addRecord(r *ledger.Record, rows int64) {
	for _, file := range r.Load.Files {
		// Earlier versions tagged no file with its arrival.
		h.origins[delta.OriginOfKey(file.Key)] = true
	}
	since := r.Load.ReadVersion + 1
	if r.Load.Withheld {
		since = 0 // The record that made the commit has been pruned.
	}
	h.add(r.ID, rows, since, r.Load.Marked)
}

func (h *holding) orAnyOf(former []ledger.ID) *holding {
	for _, id := range former {
		if !h.origins[string(id)] {
			h.former, h.origins[string(id)] = append(h.former, id), true
		}
	}
	return h
}

func (h *holding) addVersions(versions ...*version) *holding {
	for _, v := range versions {
		h.add(v.won.id, v.rows, v.since, v.marked)
	}
	return h
}

func (h *holding) join(other *holding) {
	for _, id := range other.ids {
		h.add(id, 0, other.since, !other.unmarked)
	}
	h.rows, h.rewound = h.rows+other.rows, h.rewound || other.rewound
	maps.Copy(h.origins, other.origins)
}

// past is what an arrival's attempts have done to one table.
type past struct {
	*holding
	// loads are the attempts whose rows make the holding, oldest first.
	loads []*ledger.Record
	// write names the last group in which it has stood or been a duplicate, if any.
	write *ledger.Write
	// takenBack says that a RESTORE has taken back the last of its loads that left an event.
	takenBack bool
}

// pastOf works out an arrival's holding from its records and the log.
func (p *planner) pastOf(ctx context.Context, id ledger.ID) (past, error) {
	records, err := p.Ledger.Records(ctx, id)
	found := past{holding: newHolding()}
	if err != nil || p.snapshot == nil {
		return found, err
	}
	lone, err := p.journalOf(ctx, loneGroupOf(id), id)
	if err != nil {
		return found, err
	}
	appended, back := newHolding(), lone.takenBack(id, isUndone)
	var standing []*version
	for _, r := range records {
		if !commits(r) || r.Nonce == p.record.Nonce {
			continue
		}
		joined := false
		if w := r.Load.Write; w != nil {
			j, err := p.journalOf(ctx, w.Group, id)
			if err != nil {
				return found, err
			}
			takenBack := j.takenBack(id, ledger.Outcome.Loaded)
			if e := j.decided(r); e != nil && len(e.Won)+len(e.Kept)+len(e.Same) > 0 && (j.loaded(id) || j.marks(id) || takenBack) {
				found.write, standing, joined, found.takenBack = w, j.held(id), e.Outcome.Loaded(), takenBack
			}
		}
		if !joined {
			if added, err := p.appended(ctx, r, back); err != nil {
				return found, err
			} else if !added {
				continue
			}
		}
		if r.Action == ledger.Reload {
			appended, found.loads = newHolding(), nil
		}
		found.loads = append(found.loads, r)
		if !joined {
			appended.addRecord(r, r.RowsRead-r.RowsRejected)
		}
	}
	if !appended.empty() && lone.takenBack(id, ledger.Outcome.Loaded) {
		found.takenBack, err = true, p.addEver(ctx, appended, id)
	}
	found.addVersions(standing...).join(appended)
	return found, err
}

// journalOf reads a group's journal for what it says of one arrival.
func (p *planner) journalOf(ctx context.Context, group string, id ledger.ID) (*journal, error) {
	j, err := readJournal(p.snapshot, p.Name, group)
	if err != nil {
		return nil, err
	}
	return p.heedRestores(ctx, j, id, nil)
}

// appended reports whether an attempt added its rows to the table outside any group, and has not been undone.
// back says that a RESTORE has taken its undo back.
func (p *planner) appended(ctx context.Context, r *ledger.Record, back bool) (bool, error) {
	if !back && (hasTxn(p.snapshot, freedPrefix+r.Load.AppID) || txnsOf(p.snapshot).isSet(goneTxn(r.ID))) {
		return false, nil
	}
	if version, found := p.snapshot.Txn(r.Load.AppID); found && version == r.TxnVersion() {
		return true, nil
	}
	if r.Load.Write != nil || !p.snapshot.ExpiresTxns() {
		return false, nil
	}
	moved, err := p.Origins.Moved(ctx, r.Load.Table)
	if err != nil {
		return false, err
	}
	if !slices.Contains(append(moved, r.Load.Table), p.record.Load.Table) {
		return false, nil
	}
	// Its txn may have expired.
	ended, err := p.Ledger.History(ctx, r.Key)
	return ended != nil && ended.Outcome.Loaded(), err
}

func originsOf(file delta.File, among map[string]bool) (rows int64, some, all bool) {
	origins := file.Origins()
	for _, origin := range origins {
		if among[origin.Name] {
			rows, some = rows+max(origin.Rows, 0), true
		}
	}
	return rows, some, !slices.ContainsFunc(origins, func(o delta.Origin) bool { return !among[o.Name] })
}
