package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Each merge leaves a txn action in the table's log, so that the order of a feed survives the loss of
// the work area. Its version is its commit, or undoneMerge. Only that of a flow's newest file never expires.
const (
	// mergePrefix and unmergePrefix are followed by flow:arrival:attempt:JSON.
	mergePrefix   = "lakedrop.merge:"
	unmergePrefix = "lakedrop.unmerge:"
	undoneMerge   = -1

	mergeGroup = "m"
)

// mergeEvent is what one merge, or one undo of merges, did.
type mergeEvent struct {
	Order ledger.Order `json:"order,omitzero"`
	// Behind says that a newer file had been applied before.
	Behind    bool  `json:"behind,omitempty"`
	Inserted  int64 `json:"inserted,omitempty"`
	Updated   int64 `json:"updated,omitempty"`
	Deleted   int64 `json:"deleted,omitempty"`
	Absent    int64 `json:"absent,omitempty"`
	Outranked int64 `json:"outranked,omitempty"`
	Restored  int64 `json:"restored,omitempty"`
}

// mergeTxn holds a mergeEvent, which is decoded only when it is needed: a feed may have very many.
type mergeTxn struct {
	appID  string
	commit int64
}

// standingMerges lists those with a prefix that are not undone, newest commit first. The snapshot may be nil.
func standingMerges(s *delta.Snapshot, prefix string) (found []mergeTxn) {
	if s == nil {
		return nil
	}
	for appID, commit := range s.Txns(prefix) {
		if commit != undoneMerge {
			found = append(found, mergeTxn{appID, commit})
		}
	}
	slices.SortFunc(found, func(a, b mergeTxn) int { return cmp.Compare(b.commit, a.commit) })
	return found
}

func (t *Target) ofFlow(prefix string) string { return prefix + t.Name + ":" }

func (t *Target) ofArrival(prefix string, id ledger.ID) string {
	return t.ofFlow(prefix) + string(id) + ":"
}

func (t *Target) ofAttempt(prefix string, key ledger.Key) string {
	return t.ofArrival(prefix, key.ID) + strconv.Itoa(key.Attempt) + ":"
}

// field returns the flow (1), the arrival (2), the attempt (3) or the JSON (4).
func (m mergeTxn) field(n int) string {
	if fields := strings.SplitN(m.appID, ":", 5); n < len(fields) {
		return fields[n]
	}
	return ""
}

func (m mergeTxn) arrival() ledger.ID { return ledger.ID(m.field(2)) }

func (m mergeTxn) event() (e mergeEvent, err error) {
	if err := json.Unmarshal([]byte(m.field(4)), &e); err != nil {
		return e, fmt.Errorf("version %d of the Delta log has a damaged txn action of lakedrop's: %w", m.commit, err)
	}
	return e, nil
}

// newestMerge finds the newest file among a flow's merges. Its appID is empty if there is none.
func (t *Target) newestMerge(merges []mergeTxn) (newest mergeTxn, mark ledger.Order, _ error) {
	for _, m := range merges {
		e, err := m.event()
		if err != nil {
			return newest, mark, err
		}
		// What one was behind may have been undone since.
		if order := t.valued(e.Order); newest.appID == "" || order.Compare(mark) > 0 {
			newest, mark = m, order
		}
		if !e.Behind {
			break // It was newer than all before it.
		}
	}
	return newest, mark, nil
}

// outranks tells whether an arrival that has been merged is newer than a file.
func (t *Target) outranks(merges []mergeTxn, file ledger.Order) func(origin string) (bool, error) {
	byArrival := sync.OnceValue(func() map[ledger.ID]mergeTxn {
		all := make(map[ledger.ID]mergeTxn, len(merges))
		for _, m := range merges {
			all[m.arrival()] = m
		}
		return all
	})
	return func(origin string) (bool, error) {
		m, found := byArrival()[ledger.ID(origin)]
		if !found {
			return false, nil
		}
		e, err := m.event()
		return t.valued(e.Order).Compare(file) > 0, err
	}
}

func (e mergeEvent) txn(prefix string, commit int64) (mergeTxn, error) {
	text, err := json.Marshal(e)
	return mergeTxn{prefix + string(text), commit}, err
}
