package table

import (
	"context"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Another engine's RESTORE returns the table's rows to an earlier version, and leaves all txn actions as
// they are. So before the journal decides anything that a RESTORE could bear on, it is read again without
// the events that were taken back.

const takenBackReason = "another engine's RESTORE has taken its rows out; to load all of it again, run lakedrop reload --force"

// heedRestores brings a journal in line with the table, for an arrival and some scopes.
func (p *planner) heedRestores(ctx context.Context, j *journal, id ledger.ID, scopes []string) (*journal, error) {
	if len(j.events) == 0 {
		return j, nil
	}
	first := j.events[0].commit
	lineage, err := p.snapshot.Lineage(ctx, j.bearsOn(id, scopes))
	if err != nil || lineage.Straight() {
		return j, err
	}
	lineage, err = p.snapshot.Lineage(ctx, first)
	return j.under(lineage), err
}

// heed does so for the planner's own. A new file is spared the reading of the log while the versions that it meets are whole.
func (p *planner) heed(ctx context.Context) (err error) {
	r := p.record
	var scopes []string
	if r.Load.Write != nil {
		scopes = sortedKeys(r.Load.Write.Scopes)
	}
	if r.Action == "" && !r.Replay {
		if whole, err := p.standWhole(ctx, scopes); whole || err != nil {
			return err
		}
	}
	if p.journal, err = p.heedRestores(ctx, p.journal, r.ID, scopes); err == nil && r.Load.Write != nil {
		p.journal.revalue(r.Load.Write.Scopes, p.valued)
	}
	return err
}

// standWhole reports whether the tags of the data files show all rows of the versions that stand in some scopes.
func (p *planner) standWhole(ctx context.Context, scopes []string) (bool, error) {
	missing, since := map[string]int64{}, p.journal.bearsOn("", scopes)
	for _, scope := range scopes {
		if _, known := p.journal.scopes[scope]; !known {
			continue
		}
		top := p.journal.top(scope)
		if top == nil || top.rows == 0 {
			return false, nil
		}
		missing[scope] = top.rows
	}
	if len(missing) == 0 || since >= p.snapshot.Version() {
		return true, nil
	}
	scoping := p.scoping()
	err := p.eachLive(ctx, func(file delta.File) {
		if scope := scoping.of(file.DataFile); missing[scope] != 0 {
			rows, _, _ := originsOf(file, map[string]bool{string(p.journal.top(scope).won.id): true})
			missing[scope] -= rows
		}
	})
	return !slices.ContainsFunc(scopes, func(scope string) bool { return missing[scope] != 0 }), err
}

// bearsOn gives the commit after which a RESTORE could change what becomes of an arrival, or of some scopes.
func (j *journal) bearsOn(id ledger.ID, scopes []string) int64 {
	since := int64(math.MaxInt64)
	for _, e := range j.events {
		if e.id == id && e.Outcome.Loaded() {
			since, scopes = min(since, e.commit), slices.Concat(scopes, sortedKeys(e.Won))
		}
		if e.id == id && e.Outcome == ledger.Undone {
			since = min(since, e.commit)
		}
	}
	for _, scope := range scopes {
		versions, known := j.scopes[scope]
		if known && len(versions) == 0 {
			return j.events[0].commit
		}
		for i, v := range versions {
			if v.undone && id != "" || i == len(versions)-1 {
				since = min(since, v.won.commit)
			}
		}
	}
	return since
}

// under returns the journal without the events that have been taken back.
func (j *journal) under(lineage delta.Lineage) *journal {
	actual := &journal{events: j.events, scopes: map[string][]*version{}, outdated: j.outdated, lineage: lineage}
	if lineage.TakenBack(j.outdated) {
		actual.outdated = -1
	}
	for _, e := range j.events {
		actual.apply(e)
	}
	return actual
}

// takenBack reports whether a RESTORE has taken back the last of an arrival's events whose outcome is of some kind.
func (j *journal) takenBack(id ledger.ID, kind func(ledger.Outcome) bool) bool {
	for _, e := range slices.Backward(j.events) {
		if e.id == id && kind(e.Outcome) {
			return j.lineage.TakenBack(e.commit)
		}
	}
	return false
}

// loneGroupOf names the group of an appended file.
func loneGroupOf(id ledger.ID) string { return loneGroup + "-" + string(id) }

func isUndone(o ledger.Outcome) bool { return o == ledger.Undone }

// former lists the arrivals that have had a place in the group, or have lost theirs to one in it.
func (j *journal) former() (ids []ledger.ID) {
	for _, e := range j.events {
		if ids = append(ids, e.Took...); len(e.Won) > 0 {
			ids = append(ids, e.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// predecessors lists the files that an appended one has replaced, and those that they had.
func (p *planner) predecessors(id ledger.ID) ([]ledger.ID, error) {
	ids := []ledger.ID{id}
	for i := 0; i < len(ids); i++ {
		j, err := readJournal(p.snapshot, p.Name, loneGroupOf(ids[i]))
		if err != nil {
			return nil, err
		}
		ids = append(ids, slices.DeleteFunc(j.former(), func(id ledger.ID) bool { return slices.Contains(ids, id) })...)
	}
	return ids[1:], nil
}

// addEver puts in a holding whatever rows some arrivals have ever had in the table.
func (p *planner) addEver(ctx context.Context, h *holding, ids ...ledger.ID) error {
	h.rewound = true
	for _, id := range ids {
		records, err := p.Ledger.Records(ctx, id)
		if err != nil {
			return err
		}
		for _, r := range records {
			if commits(r) && !r.Load.Withheld {
				h.addRecord(r, 0)
			}
		}
	}
	return nil
}

// findToReplace is find for rows that others are to stand in place of. A RESTORE may have brought back their predecessors,
// also where the log no longer shows it.
func (p *planner) findToReplace(ctx context.Context, past past, id ledger.ID) (*removal, error) {
	found, err := p.find(ctx, past.holding)
	if err != nil || !found.unknown && !past.rewound {
		return found, err
	}
	former := p.journal.former()
	if past.write == nil {
		former, err = p.predecessors(id)
	}
	if err == nil && past.rewound {
		err = p.addEver(ctx, past.holding, former...)
	}
	if err != nil {
		return nil, err
	}
	all, err := p.find(ctx, past.orAnyOf(former))
	if err != nil {
		return nil, err
	}
	all.deleted, all.unknown = found.deleted, found.unknown
	if scoping := p.scoping(); len(scoping.partitions) > 0 {
		elsewhere := func(file delta.File) bool {
			top := p.journal.top(scoping.of(file.DataFile))
			return top == nil || top.won.id != id
		}
		all.whole, all.shared, all.searched = slices.DeleteFunc(all.whole, elsewhere), slices.DeleteFunc(all.shared, elsewhere), slices.DeleteFunc(all.searched, elsewhere)
		all.rows = found.rows
	}
	return all, nil
}

// cameBack returns the undone file, among those whose id starts with a prefix, whose rows a RESTORE has returned to the table.
func (t *Target) cameBack(ctx context.Context, s *delta.Snapshot, r *ledger.Record, prefix string) (ledger.ID, error) {
	if s == nil {
		return "", nil
	}
	group, last := eventPrefix+t.Name+":"+loneGroupOf(ledger.ID(prefix)), int64(-1)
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
	ids, err := t.Ledger.StartingWith(ctx, prefix)
	if err != nil {
		return "", err
	}
	p := &planner{Target: t, snapshot: s, record: r}
	for _, id := range ids {
		past, err := p.pastOf(ctx, id)
		if err != nil {
			return "", err
		}
		rows, err := p.find(ctx, past.holding)
		if _, mixed := asRefusal(err); mixed || err == nil && !rows.empty() {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// vetRestored holds back the appends that a RESTORE could make a second copy: the rest of a file, and an undone one that is sent again.
func (t *Target) vetRestored(ctx context.Context, s *delta.Snapshot, r *ledger.Record) (*veto, error) {
	switch {
	case s == nil:
	case r.Load.Only != "":
		j, err := (&planner{Target: t, snapshot: s}).journalOf(ctx, loneGroupOf(r.ID), r.ID)
		if err != nil || !j.takenBack(r.ID, ledger.Outcome.Loaded) {
			return nil, err
		}
		return &veto{outcome: ledger.Skipped, reason: takenBackReason + " " + string(r.ID)}, nil
	case r.Load.AppID != target.AppID(r.Load.Identity):
		lineage, err := s.Lineage(ctx, r.Load.ReadVersion)
		if err != nil || lineage.Straight() {
			return nil, err
		}
		return &veto{outcome: ledger.Superseded, reason: "another engine has restored the table meanwhile; the file is read again"}, nil
	}
	return nil, nil
}

// inEffect leaves out the merges, which are newest first, that a RESTORE has taken back.
func inEffect(ctx context.Context, s *delta.Snapshot, merges []mergeTxn) ([]mergeTxn, error) {
	if len(merges) == 0 {
		return nil, nil
	}
	lineage, err := s.Lineage(ctx, merges[len(merges)-1].commit)
	return slices.DeleteFunc(slices.Clone(merges), func(m mergeTxn) bool { return lineage.TakenBack(m.commit) }), err
}

// mergeTakenBack reports whether a RESTORE has taken back any of an arrival's merges.
func (t *Target) mergeTakenBack(ctx context.Context, s *delta.Snapshot, id ledger.ID) (bool, error) {
	own := standingMerges(s, t.ofArrival(mergePrefix, id))
	left, err := inEffect(ctx, s, own)
	return len(left) < len(own), err
}

func refuseTakenBack() error {
	return target.Refuse("another engine's RESTORE has taken it back, and a reload would apply it again: if that is meant, add --force")
}
