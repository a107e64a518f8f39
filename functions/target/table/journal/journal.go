package journal

import (
	"slices"
	"sort"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Version is one arrival's hold on one scope.
type Version struct {
	// Event gave it the scope.
	*Event
	Rows int64
	// since is the commit that holds its first live rows.
	since             int64
	hasFileID, undone bool
	// equals are its duplicates, which make it as new as they are.
	equals []*Event
}

// Journal is the state of one group at one snapshot. Each scope has a stack of versions, of which the last stands.
type Journal struct {
	index *index
	at    int64
	// Outdated is the last commit in which the flow took over rows under other settings, or -1.
	// Versions from before it may have lost their rows, so they hold no file back.
	Outdated int64
	// lineage says which events a RESTORE has taken back, once that has been looked into.
	lineage delta.Lineage
	tops    map[string]*Version
}

// read takes a nil snapshot for a table that does not exist.
func read(s *delta.Snapshot, flow, group string) (j *Journal, err error) {
	j = &Journal{index: &index{}, Outdated: -1, tops: map[string]*Version{}}
	if s == nil {
		return j, nil
	}
	for appID, commit := range s.Txns(txn.TakeOverPrefix + flow + ":") {
		if !strings.HasSuffix(appID, ":"+familyOf(group)) {
			j.Outdated = max(j.Outdated, commit)
		}
	}
	j.at = s.Version()
	j.index, err = indexOf(s, eventsOf(flow, group))
	return j, err
}

// pick leaves out what the index knows of later snapshots.
func (j *Journal) pick(among func(*index) []*Event) []*Event {
	j.index.mu.Lock()
	defer j.index.mu.Unlock()
	events := among(j.index)
	return events[:sort.Search(len(events), func(i int) bool { return events[i].Commit > j.at })]
}

func (j *Journal) events() []*Event { return j.pick(func(x *index) []*Event { return x.all }) }

func (j *Journal) of(id ledger.ID) []*Event {
	return j.pick(func(x *index) []*Event { return x.byArrival[id] })
}

func (j *Journal) in(scope string) []*Event {
	return j.pick(func(x *index) []*Event { return x.byScope[scope] })
}

// stack plays some events of a scope.
func (j *Journal) stack(scope string, events []*Event) (stack []*Version) {
	for _, e := range events {
		top, takenBack := last(stack), j.lineage.TakenBack(e.Commit)
		// A duplicate's date is a fact about the feed, which no RESTORE changes.
		if _, equal := slices.BinarySearch(e.Duplicated, scope); equal && top != nil && (top.Identity == e.Identity || top.ID == e.ID) {
			top.equals = append(top.equals, e)
		}
		if e.Outcome == ledger.Undone {
			for _, v := range stack {
				v.equals = slices.DeleteFunc(v.equals, func(equal *Event) bool { return equal.ID == e.ID })
			}
		}
		switch rows, claims := e.Claimed[scope]; {
		case takenBack:
		case e.Outcome == ledger.Undone:
			stack, _ = undo(stack, e.ID)
		case claims:
			stack = append(stack, &Version{Event: e, Rows: rows, since: e.Commit, hasFileID: e.HasFileID})
		case top != nil && top.ID == e.ID && e.Action == ledger.Reload && e.Outcome.Loaded():
			top.Rows, top.since, top.hasFileID = e.Extended[scope], e.Commit, e.HasFileID
		case top != nil && e.Writes(scope):
			top.Rows, top.hasFileID = top.Rows+e.Extended[scope], top.hasFileID && e.HasFileID
		}
	}
	return stack
}

func last(stack []*Version) *Version {
	if len(stack) == 0 {
		return nil
	}
	return stack[len(stack)-1]
}

// undo takes an arrival out of a stack. If it stood, versions leave: what the first of them had removed comes back.
func undo(stack []*Version, id ledger.ID) (staying, leaving []*Version) {
	for _, v := range stack {
		v.undone = v.undone || v.ID == id
	}
	n := len(stack)
	for n > 0 && stack[n-1].undone {
		n--
	}
	return slices.Clip(stack[:n]), stack[n:]
}

// Top returns the version that stands in a scope, or nil. Unless an undo has followed, it needs no event before the last claim.
func (j *Journal) Top(scope string) *Version {
	if top, known := j.tops[scope]; known {
		return top
	}
	events := j.in(scope)
	for i := len(events) - 1; i > 0 && events[i].Outcome != ledger.Undone; i-- {
		if _, claims := events[i].Claimed[scope]; claims && !j.lineage.TakenBack(events[i].Commit) {
			events = events[i:]
			break
		}
	}
	j.tops[scope] = last(j.stack(scope, events))
	return j.tops[scope]
}

// decided returns the event of an attempt, or nil.
func (j *Journal) decided(r *ledger.Record) *Event {
	for _, e := range j.of(r.ID) {
		if e.Nonce == r.Nonce {
			return e
		}
	}
	return nil
}

// Standing returns the versions of an arrival that stand.
func (j *Journal) Standing(id ledger.ID) (versions []*Version) {
	for _, scope := range scopesOf(j.of(id)) {
		if v := j.Top(scope); v != nil && v.ID == id {
			versions = append(versions, v)
		}
	}
	return versions
}

// HadScope reports whether an arrival stands in a scope, or did until another replaced it.
func (j *Journal) HadScope(scope string, id ledger.ID) bool {
	return j.EverClaimed(id) && slices.ContainsFunc(j.stack(scope, j.in(scope)), func(v *Version) bool { return v.ID == id && !v.undone })
}

// Loaded reports whether an arrival has had any scope.
func (j *Journal) Loaded(id ledger.ID) bool {
	return slices.ContainsFunc(scopesOf(j.of(id)), func(scope string) bool { return j.HadScope(scope, id) })
}

// EverClaimed reports whether an arrival has ever had one, even if it is undone.
func (j *Journal) EverClaimed(id ledger.ID) bool {
	return slices.ContainsFunc(j.of(id), func(e *Event) bool { return len(e.Claimed) > 0 })
}

// Spent reports whether an attempt that loaded an arrival had rows for a scope, written or not.
// No replay of its rejected rows reads those again.
func (j *Journal) Spent(scope string, id ledger.ID) bool {
	return slices.ContainsFunc(j.of(id), func(e *Event) bool {
		return e.Outcome.Loaded() && !j.lineage.TakenBack(e.Commit) && (e.Writes(scope) || slices.Contains(e.Duplicated, scope) || slices.Contains(e.PassedOver, scope))
	})
}

// duplicates reports whether an arrival is the duplicate of any version.
func (j *Journal) duplicates(id ledger.ID) bool {
	return slices.ContainsFunc(scopesOf(j.of(id)), func(scope string) bool {
		return slices.ContainsFunc(j.stack(scope, j.in(scope)), func(v *Version) bool {
			return slices.ContainsFunc(v.equals, func(e *Event) bool { return e.ID == id })
		})
	})
}

// displaced reports whether a version has replaced an arrival that was loaded under other settings.
func (j *Journal) displaced(id ledger.ID) bool {
	return slices.ContainsFunc(j.stack(WholeGroup, j.in(WholeGroup)), func(v *Version) bool { return slices.Contains(v.Displaced, id) })
}

// former lists the arrivals that have had a place in the group, or have lost theirs to one in it.
func (j *Journal) former() (ids []ledger.ID) {
	for _, e := range j.events() {
		ids = append(ids, e.Displaced...)
		if len(e.Claimed) > 0 {
			ids = append(ids, e.ID)
		}
	}
	return ids
}
