// Package journal decides the attempts that remove whole files' rows: versions that replace each other, and the
// undo and reload of those and of appended files. It knows which file stands, and where its rows are.
//
// The table's log is the authority. Every such attempt leaves one event there, whatever its outcome, so racing
// handlers agree on it. An event is the appId of a txn action that never expires, whose version is that of its commit.
package journal

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// EventPrefix is followed by flow:group:arrival:JSON.
const EventPrefix = "lakedrop.event:"

// Event is what one attempt did to its group. Once it is in the log it never changes.
type Event struct {
	ID     ledger.ID `json:"-"`
	Commit int64     `json:"-"`

	Nonce   string         `json:"nonce"`
	Action  ledger.Action  `json:"action,omitempty"`
	Outcome ledger.Outcome `json:"outcome"`
	// Reason is set unless the record's own holds, and Question stands in its place.
	Reason   string             `json:"reason,omitempty"`
	Question *question.Question `json:"question,omitempty"`
	Order    ledger.Order       `json:"order,omitzero"`
	Identity string             `json:"identity,omitempty"`

	// Claimed counts the rows with which it became the version of each scope, and Extended those that it added to a
	// scope that its arrival held. Duplicated names the scopes where an equal file stood, and PassedOver
	// the others for which it had rows and wrote none, both in order.
	Claimed    map[string]int64 `json:"won,omitempty"`
	Extended   map[string]int64 `json:"kept,omitempty"`
	Duplicated []string         `json:"same,omitempty"`
	PassedOver []string         `json:"passed,omitempty"`
	// Displaced names the arrivals that it replaced although they were no versions in its group.
	Displaced []ledger.ID `json:"took,omitempty"`
	// TookOver says that it removed rows which were not loaded under its settings.
	TookOver bool `json:"took_over,omitempty"`
	// HasFileID is about its own rows. Searched says that it found those that it removed by their _file_id.
	HasFileID bool  `json:"marked,omitempty"`
	Searched  bool  `json:"searched,omitempty"`
	Removed   int64 `json:"removed,omitempty"`
	Restored  int64 `json:"restored,omitempty"`
}

// Writes reports whether the attempt's rows for a scope join the table.
func (e *Event) Writes(scope string) bool {
	_, claimed := e.Claimed[scope]
	_, extended := e.Extended[scope]
	return claimed || extended
}

func eventsOf(flow, group string) string { return EventPrefix + flow + ":" + group + ":" }

func familyOf(group string) string {
	family, _, _ := strings.Cut(group, "-")
	return family
}

func loneGroupOf(id ledger.ID) string { return txn.LoneGroup + "-" + string(id) }

func groupOf(r *ledger.Record) string {
	if r.Load.Mode == ledger.Append {
		return loneGroupOf(r.ID)
	}
	return r.Load.Write.Group
}

func (e *Event) write(c *delta.Change, flow, group string) error {
	text, err := json.Marshal(e)
	e.Commit = c.Version()
	c.LastingTxn(eventsOf(flow, group)+string(e.ID)+":"+string(text), e.Commit)
	if e.TookOver {
		c.LastingTxn(txn.TakeOverPrefix+flow+":"+familyOf(group), e.Commit)
	}
	return err
}

// index has a group's events, oldest first. It only grows, so one serves all snapshots of a warm table.
type index struct {
	mu sync.Mutex
	// next is the first commit that it has not taken in.
	next      int64
	all       []*Event
	byArrival map[ledger.ID][]*Event
	// byScope has the events that can bear on each scope.
	byScope map[string][]*Event
}

// indexOf keeps only the index of a long history: a table may have a group for each file.
func indexOf(s *delta.Snapshot, prefix string) (*index, error) {
	const long = 16
	x, events := &index{}, 0
	for range s.Txns(prefix) {
		if events++; events == long {
			x = delta.Memo[index](s, prefix)
			break
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	var fresh []*Event
	for appID, commit := range s.Commits(prefix, x.next-1) {
		id, text, _ := strings.Cut(appID[len(prefix):], ":")
		e := &Event{ID: ledger.ID(id), Commit: min(commit, s.Version())} // A clone keeps the txn actions of a longer log.
		if err := json.Unmarshal([]byte(text), e); err != nil {
			return nil, fmt.Errorf("version %d of the Delta log has a damaged txn action of lakedrop's: %w", commit, err)
		}
		fresh = append(fresh, e)
	}
	for _, e := range slices.Backward(fresh) {
		x.add(e)
	}
	x.next = max(x.next, s.Version()+1)
	return x, nil
}

func (x *index) add(e *Event) {
	if x.all == nil {
		x.byArrival, x.byScope = map[ledger.ID][]*Event{}, map[string][]*Event{}
	}
	if slices.ContainsFunc(x.byArrival[e.ID], func(known *Event) bool { return known.Nonce == e.Nonce }) {
		return
	}
	x.all, x.byArrival[e.ID] = append(x.all, e), append(x.byArrival[e.ID], e)
	for _, scope := range scopesOf(x.byArrival[e.ID]) {
		x.byScope[scope] = append(x.byScope[scope], e)
	}
}

// scopesOf lists the scopes in which some events have had a place.
func scopesOf(events []*Event) (scopes []string) {
	for _, e := range events {
		scopes = slices.AppendSeq(slices.AppendSeq(append(scopes, e.Duplicated...), maps.Keys(e.Claimed)), maps.Keys(e.Extended))
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
