package journal

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Another engine's RESTORE returns the table's rows to an earlier version, and leaves all txn actions as
// they are. So before the journal decides anything that a RESTORE could bear on, it is read again without
// the events that were taken back.

// RefuseTakenBack is for the reload of a file that a RESTORE has taken back.
func RefuseTakenBack() error {
	return target.Refuse("another engine's RESTORE has taken it back, and a reload would apply it again: if that is meant, add --force")
}

// WhyNoRest says why an attempt at the rest of a file must not load, or returns "".
func (j *Journal) WhyNoRest(r *ledger.Record) string {
	if r.Load.Only == "" || !j.takenBack(r.ID, ledger.Outcome.Loaded) {
		return ""
	}
	return "another engine's RESTORE has taken its rows out; to load all of it again, run lakedrop reload --force " + string(r.ID)
}

// heed brings a journal in line with the table, for an arrival and some scopes.
func (j *Journal) heed(ctx context.Context, s *delta.Snapshot, id ledger.ID, scopes []string) error {
	events := j.events()
	if len(events) == 0 {
		return nil
	}
	lineage, err := s.Lineage(ctx, j.bearsOn(id, scopes))
	if err != nil || lineage.Straight() {
		return err
	}
	if j.lineage, err = s.Lineage(ctx, events[0].Commit); j.lineage.TakenBack(j.Outdated) {
		j.Outdated = -1
	}
	clear(j.tops)
	return err
}

// HeedRestores does so for the planner's own. A new file is spared the reading of the log while the versions that it meets are whole.
func (p *Planner) HeedRestores(ctx context.Context) error {
	r := p.Record
	var scopes []string
	if r.Load.Mode == ledger.Replace {
		scopes = sortedKeys(r.Load.Write.Scopes)
	}
	if r.Action == "" && !r.Replay {
		if whole, err := p.standWhole(ctx, scopes); whole || err != nil {
			return err
		}
	}
	return p.Journal.heed(ctx, p.Snapshot, r.ID, scopes)
}

// standWhole reports whether the tags of the data files show all rows of the versions that stand in some scopes.
func (p *Planner) standWhole(ctx context.Context, scopes []string) (bool, error) {
	missing := map[string]int64{}
	for _, scope := range scopes {
		top := p.Journal.Top(scope)
		if len(p.Journal.in(scope)) == 0 {
			continue
		} else if top == nil || top.Rows == 0 {
			return false, nil
		}
		missing[scope] = top.Rows
	}
	if len(missing) == 0 || p.Journal.bearsOn("", scopes) >= p.Snapshot.Version() {
		return true, nil
	}
	// These are the files that the plan will ask for too.
	scoping := p.Scoping()
	index, labels := scoping.index(), scopes
	if strings.HasPrefix(groupOf(p.Record), txn.NameGroup) {
		index, labels = delta.ByOrigin(), texts(p.Journal.former())
	}
	files, err := p.labelled(ctx, index, labels)
	for _, file := range files {
		if scope := scoping.Of(file.DataFile); missing[scope] != 0 {
			rows, _, _ := originsOf(file, map[string]bool{string(p.Journal.Top(scope).ID): true})
			missing[scope] -= rows
		}
	}
	return !slices.ContainsFunc(scopes, func(scope string) bool { return missing[scope] != 0 }), err
}

// bearsOn gives the commit after which a RESTORE could change what becomes of an arrival, or of some scopes.
func (j *Journal) bearsOn(id ledger.ID, scopes []string) int64 {
	since := int64(math.MaxInt64)
	for _, e := range j.of(id) {
		if e.Outcome.Loaded() || e.Outcome == ledger.Undone {
			since, scopes = min(since, e.Commit), slices.Concat(scopes, sortedKeys(e.Claimed))
		}
	}
	for _, scope := range scopes {
		if top := j.Top(scope); top != nil {
			since = min(since, top.Commit)
		} else if len(j.in(scope)) > 0 {
			return j.events()[0].Commit
		}
		if id == "" {
			continue
		}
		for _, v := range j.stack(scope, j.in(scope)) {
			if v.undone {
				since = min(since, v.Commit)
			}
		}
	}
	return since
}

// takenBack reports whether a RESTORE has taken back the last of an arrival's events whose outcome is of some kind.
func (j *Journal) takenBack(id ledger.ID, kind func(ledger.Outcome) bool) bool {
	for _, e := range slices.Backward(j.of(id)) {
		if kind(e.Outcome) {
			return j.lineage.TakenBack(e.Commit)
		}
	}
	return false
}

func isUndone(o ledger.Outcome) bool { return o == ledger.Undone }

// predecessors lists the files that an appended one has replaced, and those that they had.
func (p *Planner) predecessors(id ledger.ID) ([]ledger.ID, error) {
	ids := []ledger.ID{id}
	for i := 0; i < len(ids); i++ {
		j, err := read(p.Snapshot, p.Name, loneGroupOf(ids[i]))
		if err != nil {
			return nil, err
		}
		ids = append(ids, slices.DeleteFunc(j.former(), func(id ledger.ID) bool { return slices.Contains(ids, id) })...)
	}
	return ids[1:], nil
}

// addEver adds whatever rows some arrivals have ever had in the table.
func (p *Planner) addEver(ctx context.Context, x *Expected, ids ...ledger.ID) error {
	x.rewound = true
	for _, id := range ids {
		records, err := p.Ledger.Records(ctx, id)
		if err != nil {
			return err
		}
		for _, r := range records {
			if mode.HasRows(r) && !r.Load.Withheld {
				x.addRecord(r, 0)
			}
		}
	}
	return nil
}

// findToReplace is Find for rows that others are to stand in place of. A RESTORE may have brought back their predecessors,
// also where the log no longer shows it.
func (p *Planner) findToReplace(ctx context.Context, past footprint, id ledger.ID) (*Removal, error) {
	found, err := p.Find(ctx, past.Expected)
	if err != nil || !found.unknown && !past.rewound {
		return found, err
	}
	var former []ledger.ID
	if past.group == "" {
		former, err = p.predecessors(id)
	} else {
		former = p.Journal.former()
	}
	if err == nil && past.rewound {
		err = p.addEver(ctx, past.Expected, former...)
	}
	if err != nil {
		return nil, err
	}
	all, err := p.Find(ctx, past.orAnyOf(former))
	if err != nil {
		return nil, err
	}
	all.deleted, all.unknown = found.deleted, found.unknown
	if scoping := p.Scoping(); len(scoping.Partitions) > 0 {
		elsewhere := func(file delta.File) bool {
			top := p.Journal.Top(scoping.Of(file.DataFile))
			return top == nil || top.ID != id
		}
		all.Whole, all.shared, all.Searched = slices.DeleteFunc(all.Whole, elsewhere), slices.DeleteFunc(all.shared, elsewhere), slices.DeleteFunc(all.Searched, elsewhere)
		all.Rows = found.Rows
	}
	return all, nil
}

// cameBack returns the undone file, among those whose id starts with a prefix, whose rows a RESTORE has returned to the table.
func (p *Planner) cameBack(ctx context.Context, prefix string) (ledger.ID, error) {
	s := p.Snapshot
	if s == nil {
		return "", nil
	}
	group, last := EventPrefix+p.Name+":"+loneGroupOf(ledger.ID(prefix)), int64(-1)
	for _, commit := range s.Txns(group) {
		last = max(last, commit)
	}
	if last < 0 {
		return "", nil
	}
	lineage, err := s.Lineage(ctx, last)
	if err != nil || lineage.Straight() {
		return "", err
	}
	ids, err := p.Ledger.StartingWith(ctx, prefix)
	if err != nil {
		return "", err
	}
	for _, id := range ids {
		past, err := p.footprintOf(ctx, id)
		if err != nil {
			return "", err
		}
		rows, err := p.Find(ctx, past.Expected)
		if target.IsRefusal(err) || err == nil && !rows.Empty() {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
