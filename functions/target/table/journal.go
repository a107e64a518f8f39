package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// The table's log is the authority on which version of a delivery stands. Every attempt that may
// remove rows leaves one event there, whatever its outcome, so racing handlers agree on it. An event
// is the appId of a txn action that never expires, whose version is that of its commit: no other
// part of the log outlives checkpoints and other engines' rewrites without a change of protocol.
const (
	// eventPrefix is followed by flow:group:arrival:JSON.
	eventPrefix = "lakedrop.event:"
	// takeOverPrefix is followed by flow:family. Its version is the last commit in which that family took over rows.
	takeOverPrefix = "lakedrop.takeover:"
)

// event is what one attempt did to its group.
type event struct {
	id     ledger.ID
	commit int64

	Nonce   string         `json:"nonce"`
	Action  ledger.Action  `json:"action,omitempty"`
	Outcome ledger.Outcome `json:"outcome"`
	// Reason is set unless the record's own holds.
	Reason string `json:"reason,omitempty"`
	// Question stands in place of Reason.
	Question *question.Question `json:"question,omitempty"`
	// Together is as the record was given.
	Together string       `json:"together,omitempty"`
	Order    ledger.Order `json:"order,omitzero"`
	Identity string       `json:"identity,omitempty"`
	// Won counts the rows with which it took over each scope, and Kept those that it added to a
	// scope that its arrival held. Same names the scopes where an equal file stood, and Passed
	// the others for which it had rows and wrote none.
	Won    map[string]int64 `json:"won,omitempty"`
	Kept   map[string]int64 `json:"kept,omitempty"`
	Same   []string         `json:"same,omitempty"`
	Passed []string         `json:"passed,omitempty"`
	// Took names the arrivals that it replaced although they were loaded under other settings.
	Took []ledger.ID `json:"took,omitempty"`
	// TookOver says that it removed rows which were not loaded under its settings.
	TookOver bool `json:"took_over,omitempty"`
	// Marked says that its rows have a _file_id.
	Marked bool `json:"marked,omitempty"`
	// Searched says that it found the rows that it removed by their _file_id.
	Searched bool  `json:"searched,omitempty"`
	Removed  int64 `json:"removed,omitempty"`
	Restored int64 `json:"restored,omitempty"`
}

// version is one arrival's hold on one scope.
type version struct {
	// won is the event that gave it the scope, and since the commit that holds its first live rows.
	won    *event
	since  int64
	rows   int64
	marked bool
	undone bool
	// equals are its duplicates, which make it as new as they are.
	equals []*event
}

// mark is the order that a file has to pass to take the version's place.
func (v *version) mark() ledger.Order {
	mark := v.won.Order
	for _, e := range v.equals {
		if e.Order.Compare(mark) > 0 {
			mark = e.Order
		}
	}
	return mark
}

// journal is the state of one group, as its events leave it.
type journal struct {
	events []*event
	// scopes holds each scope's versions, oldest first. The last one stands.
	scopes map[string][]*version
	// outdated is the last commit in which the flow took over rows under other settings, or -1.
	// Versions from before it may have lost their rows, so they hold no file back.
	outdated int64
	// lineage says which events a RESTORE has taken back, once that has been looked into.
	lineage delta.Lineage
}

func eventsOf(flow, group string) string { return eventPrefix + flow + ":" + group + ":" }

// readJournal takes a nil snapshot for a table that does not exist.
func readJournal(s *delta.Snapshot, flow, group string) (*journal, error) {
	j := &journal{scopes: map[string][]*version{}, outdated: -1}
	if s == nil {
		return j, nil
	}
	prefix := eventsOf(flow, group)
	for appID, commit := range s.Txns(prefix) {
		id, text, _ := strings.Cut(appID[len(prefix):], ":")
		e := &event{id: ledger.ID(id), commit: commit}
		if err := json.Unmarshal([]byte(text), e); err != nil {
			return nil, fmt.Errorf("version %d of the Delta log has a damaged txn action of lakedrop's: %w", commit, err)
		}
		j.events = append(j.events, e)
	}
	// A commit holds at most one event of a group.
	slices.SortFunc(j.events, func(a, b *event) int { return cmp.Compare(a.commit, b.commit) })
	for _, e := range j.events {
		j.apply(e)
	}
	for appID, commit := range s.Txns(takeOverPrefix + flow + ":") {
		if !strings.HasSuffix(appID, ":"+familyOf(group)) {
			j.outdated = max(j.outdated, commit)
		}
	}
	return j, nil
}

// writeEvent puts an event in a change.
func writeEvent(c *delta.Change, flow, group string, e *event) error {
	text, err := json.Marshal(e)
	e.commit = c.Version()
	c.LastingTxn(eventsOf(flow, group)+string(e.id)+":"+string(text), e.commit)
	if e.TookOver {
		c.LastingTxn(takeOverPrefix+flow+":"+familyOf(group), e.commit)
	}
	return err
}

func (j *journal) apply(e *event) {
	// A duplicate's date is a fact about the feed, which no RESTORE changes.
	for _, scope := range e.Same {
		if v := j.top(scope); v != nil && (v.won.Identity == e.Identity || v.won.id == e.id) {
			v.equals = append(v.equals, e)
		}
	}
	switch takenBack := j.lineage.TakenBack(e.commit); {
	case e.Outcome == ledger.Undone && takenBack:
		j.unmark(e.id)
		return
	case e.Outcome == ledger.Undone:
		j.undo(e.id)
		return
	case takenBack:
		return
	}
	if e.Action == ledger.Reload && e.Outcome.Loaded() {
		for _, v := range j.held(e.id) {
			v.rows, v.since, v.marked = 0, e.commit, e.Marked
		}
	}
	for scope, rows := range e.Won {
		j.scopes[scope] = append(j.scopes[scope], &version{won: e, since: e.commit, rows: rows, marked: e.Marked})
	}
	for scope, rows := range e.Kept {
		if v := j.top(scope); v != nil {
			v.rows, v.marked = v.rows+rows, v.marked && e.Marked
		}
	}
}

// unmark takes a duplicate's date away from the versions.
func (j *journal) unmark(id ledger.ID) {
	for _, versions := range j.scopes {
		for _, v := range versions {
			v.equals = slices.DeleteFunc(v.equals, func(e *event) bool { return e.id == id })
		}
	}
}

// undo takes an arrival out of every scope. For each scope in which it stood, it returns the
// versions that leave, oldest first: what the first of them had removed comes back.
func (j *journal) undo(id ledger.ID) (left map[string][]*version) {
	left = map[string][]*version{}
	j.unmark(id)
	for scope, versions := range j.scopes {
		for _, v := range versions {
			v.undone = v.undone || v.won.id == id
		}
		n := len(versions)
		for n > 0 && versions[n-1].undone {
			n--
		}
		if n < len(versions) {
			j.scopes[scope], left[scope] = slices.Clip(versions[:n]), versions[n:]
		}
	}
	return left
}

// revalue brings the orders of the versions that stand in some scopes up to today's settings.
func (j *journal) revalue(scopes map[string]int64, valued func(ledger.Order) ledger.Order) {
	for scope := range scopes {
		if v := j.top(scope); v != nil {
			for _, e := range append([]*event{v.won}, v.equals...) {
				e.Order = valued(e.Order)
			}
		}
	}
}

// decided returns the event of an attempt, or nil.
func (j *journal) decided(r *ledger.Record) *event {
	if i := slices.IndexFunc(j.events, func(e *event) bool { return e.Nonce == r.Nonce }); i >= 0 {
		return j.events[i]
	}
	return nil
}

// top returns the version that stands in a scope, or nil.
func (j *journal) top(scope string) *version {
	if versions := j.scopes[scope]; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return nil
}

// held returns the versions of an arrival that stand.
func (j *journal) held(id ledger.ID) (held []*version) {
	for scope := range j.scopes {
		if v := j.top(scope); v != nil && v.won.id == id {
			held = append(held, v)
		}
	}
	return held
}

// hadScope reports whether an arrival stands in a scope, or did until another replaced it.
func (j *journal) hadScope(scope string, id ledger.ID) bool {
	return slices.ContainsFunc(j.scopes[scope], func(v *version) bool { return v.won.id == id && !v.undone })
}

// spent reports whether an attempt that loaded an arrival had rows for a scope, written or not.
// No replay of its rejected rows reads those again.
func (j *journal) spent(scope string, id ledger.ID) bool {
	return slices.ContainsFunc(j.events, func(e *event) bool {
		return e.id == id && e.Outcome.Loaded() && !j.lineage.TakenBack(e.commit) && (e.writes(scope) || slices.Contains(e.Same, scope) || slices.Contains(e.Passed, scope))
	})
}

// loaded reports whether an arrival has had any scope.
func (j *journal) loaded(id ledger.ID) bool {
	for scope := range j.scopes {
		if j.hadScope(scope, id) {
			return true
		}
	}
	return false
}

// hasWon reports whether an arrival has ever had one, even if it is undone.
func (j *journal) hasWon(id ledger.ID) bool {
	return slices.ContainsFunc(j.events, func(e *event) bool { return e.id == id && len(e.Won) > 0 })
}

// marks reports whether an arrival is the duplicate of any version.
func (j *journal) marks(id ledger.ID) bool {
	for _, versions := range j.scopes {
		for _, v := range versions {
			if slices.ContainsFunc(v.equals, func(e *event) bool { return e.id == id }) {
				return true
			}
		}
	}
	return false
}

// took reports whether a version in the group has replaced an arrival that was loaded under other settings.
func (j *journal) took(id ledger.ID) bool {
	return slices.ContainsFunc(j.scopes[wholeGroup], func(v *version) bool { return slices.Contains(v.won.Took, id) })
}
