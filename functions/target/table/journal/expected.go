package journal

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Expected is the rows that some arrivals should have in the table.
type Expected struct {
	IDs []ledger.ID
	// origins are the names that the log has for those rows.
	origins map[string]bool
	rows    int64
	// since is no later than the first commit that added any of them.
	since int64
	// lacksFileID says that some have no _file_id.
	lacksFileID bool
	// former are arrivals that should have no rows in the table. Any that a RESTORE has brought back go with the others.
	former []ledger.ID
	// rewound says that a RESTORE has taken back some of what the arrivals did, so that rows is not what to expect.
	rewound bool
}

func newExpected() *Expected { return &Expected{origins: map[string]bool{}, since: math.MaxInt64} }

// Empty reports whether there is no arrival.
func (x *Expected) Empty() bool { return len(x.IDs) == 0 }

func (x *Expected) add(id ledger.ID, rows, since int64, hasFileID bool) {
	if !x.origins[string(id)] {
		x.IDs, x.origins[string(id)] = append(x.IDs, id), true
	}
	x.rows, x.since, x.lacksFileID = x.rows+rows, min(x.since, since), x.lacksFileID || !hasFileID
}

func (x *Expected) addRecord(r *ledger.Record, rows int64) {
	for _, file := range r.Load.Files {
		// Earlier versions tagged no file with its arrival.
		x.origins[delta.OriginOfKey(file.Key)] = true
	}
	since := r.Load.ReadVersion + 1
	if r.Load.Withheld {
		since = 0 // The record that made the commit has been pruned.
	}
	x.add(r.ID, rows, since, r.Load.HasFileID)
}

func (x *Expected) orAnyOf(former []ledger.ID) *Expected {
	for _, id := range former {
		if !x.origins[string(id)] {
			x.former, x.origins[string(id)] = append(x.former, id), true
		}
	}
	return x
}

func (x *Expected) addVersions(versions ...*Version) *Expected {
	for _, v := range versions {
		x.add(v.ID, v.Rows, v.since, v.hasFileID)
	}
	return x
}

func (x *Expected) join(other *Expected) {
	for _, id := range other.IDs {
		x.add(id, 0, other.since, !other.lacksFileID)
	}
	x.rows, x.rewound = x.rows+other.rows, x.rewound || other.rewound
	maps.Copy(x.origins, other.origins)
}

// footprint is what an arrival's attempts have done to one table.
type footprint struct {
	*Expected
	// loads are the attempts whose rows are expected, oldest first.
	loads []*ledger.Record
	// group is the last in which it has stood or been a duplicate, if any.
	group string
	// takenBack says that a RESTORE has taken back the last of its loads that left an event.
	takenBack bool
}

// footprintOf works out an arrival's footprint from its records and the log.
func (p *Planner) footprintOf(ctx context.Context, id ledger.ID) (footprint, error) {
	records, err := p.Ledger.Records(ctx, id)
	found := footprint{Expected: newExpected()}
	if err != nil || p.Snapshot == nil {
		return found, err
	}
	lone, err := p.journalOf(ctx, loneGroupOf(id), id)
	if err != nil {
		return found, err
	}
	appended, back := newExpected(), lone.takenBack(id, isUndone)
	var standing []*Version
	for _, r := range records {
		if !mode.HasRows(r) || r.Nonce == p.Record.Nonce {
			continue
		}
		joined := false
		if r.Load.Mode == ledger.Replace {
			j, err := p.journalOf(ctx, groupOf(r), id)
			if err != nil {
				return found, err
			}
			takenBack := j.takenBack(id, ledger.Outcome.Loaded)
			if e := j.decided(r); e != nil && len(e.Claimed)+len(e.Extended)+len(e.Duplicated) > 0 && (j.Loaded(id) || j.duplicates(id) || takenBack) {
				found.group, standing, joined, found.takenBack = groupOf(r), j.Standing(id), e.Outcome.Loaded(), takenBack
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
			appended, found.loads = newExpected(), nil
		}
		found.loads = append(found.loads, r)
		if !joined {
			appended.addRecord(r, r.RowsRead-r.RowsRejected)
		}
	}
	if !appended.Empty() && lone.takenBack(id, ledger.Outcome.Loaded) {
		found.takenBack, err = true, p.addEver(ctx, appended, id)
	}
	found.addVersions(standing...).join(appended)
	return found, err
}

// journalOf reads a group's journal for what it says of one arrival.
func (p *Planner) journalOf(ctx context.Context, group string, id ledger.ID) (*Journal, error) {
	j, err := read(p.Snapshot, p.Name, group)
	if err != nil {
		return nil, err
	}
	return j, j.heed(ctx, p.Snapshot, id, nil)
}

// appended reports whether an attempt added its rows to the table outside any group, and has not been undone.
// back says that a RESTORE has taken its undo back.
func (p *Planner) appended(ctx context.Context, r *ledger.Record, back bool) (bool, error) {
	if !back && (p.Txns.Has(txn.FreedPrefix+r.Load.AppID) || p.Txns.IsSet(txn.Gone(r.ID))) {
		return false, nil
	}
	if version, found := p.Snapshot.Txn(r.Load.AppID); found && version == r.TxnVersion() {
		return true, nil
	}
	if r.Load.Mode != ledger.Append || !p.Snapshot.ExpiresTxns() {
		return false, nil
	}
	moved, err := p.Origins.Moved(ctx, r.Load.Table)
	if err != nil {
		return false, err
	}
	if !slices.Contains(append(moved, r.Load.Table), p.Record.Load.Table) {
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

// Strangers returns the rows of those of some arrivals that no version in the group has displaced.
func (p *Planner) Strangers(ctx context.Context, ids []ledger.ID) (*Expected, error) {
	strangers := newExpected()
	for _, id := range ids {
		if p.Journal.displaced(id) {
			continue
		}
		past, err := p.footprintOf(ctx, id)
		if err != nil {
			return nil, err
		}
		strangers.join(past.Expected)
	}
	return strangers, nil
}

// WithVersions adds the rows of the version that stands in an undivided group, and any that its former ones have left.
func (p *Planner) WithVersions(x *Expected) *Expected {
	if top := p.Journal.Top(WholeGroup); top != nil {
		x.addVersions(top)
	}
	return x.orAnyOf(p.Journal.former())
}
