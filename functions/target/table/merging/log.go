package merging

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Each merge leaves a txn action in the table's log, so that the order of a feed survives the loss of
// the work area. Only that of the newest file never expires.
const (
	// unmergePrefix is followed by the same as txn.MergePrefix.
	unmergePrefix = "lakedrop.unmerge:"
	undoneMerge   = -1
)

// event is what one merge, or one undo of merges, did.
type event struct {
	Order ledger.Order `json:"order,omitzero"`
	// Behind says that a newer file had been applied before.
	Behind    bool  `json:"behind,omitempty"`
	Inserted  int64 `json:"inserted,omitempty"`
	Updated   int64 `json:"updated,omitempty"`
	Deleted   int64 `json:"deleted,omitempty"`
	Absent    int64 `json:"absent,omitempty"`
	Outranked int64 `json:"outranked,omitempty"`
	Restored  int64 `json:"restored,omitempty"`
	Unchanged int64 `json:"unchanged,omitempty"`
	// Marked says that it left marks, and Restart that it replaced all rows.
	Marked  bool `json:"marked,omitempty"`
	Restart bool `json:"restart,omitempty"`
	// By says by which columns deletions are remembered. They have been for all files from the Horizon on.
	By      string       `json:"by,omitempty"`
	Horizon ledger.Order `json:"horizon,omitzero"`
	// Its rows say Beyond of any column past the first Columns. Narrowest is as in a delta.Past, with this merge.
	Columns   int  `json:"columns,omitempty"`
	Beyond    byte `json:"beyond,omitempty"`
	Narrowest int  `json:"narrowest,omitempty"`
	// Feed is what it has shown of Debezium's.
	Feed keyed.Shown `json:"feed,omitzero"`
}

func (e event) appID(prefix string) (string, error) {
	text, err := json.Marshal(e)
	return prefix + string(text), err
}

// merge holds an event, which is decoded only when it is needed: a feed may have very many.
type merge struct {
	appID  string
	commit int64
}

// field returns the flow (1), the arrival (2), the attempt (3) or the JSON (4).
func (m merge) field(n int) string {
	if fields := strings.SplitN(m.appID, ":", 5); n < len(fields) {
		return fields[n]
	}
	return ""
}

func (m merge) arrival() ledger.ID { return ledger.ID(m.field(2)) }

func (m merge) event() (e event, err error) {
	if err := json.Unmarshal([]byte(m.field(4)), &e); err != nil {
		return e, fmt.Errorf("version %d of the Delta log has a damaged txn action of lakedrop's: %w", m.commit, err)
	}
	return e, nil
}

func (l log) ofFlow() string { return txn.MergePrefix + l.flow + ":" }

func (m Mode) ofAttempt(prefix string, key ledger.Key) string {
	return fmt.Sprintf("%s%s:%s:%d:", prefix, m.Name, key.ID, key.Attempt)
}

// log is the merges that one snapshot shows.
type log struct {
	Mode
	// snapshot is nil if there is no table.
	snapshot *delta.Snapshot
	txns     txn.View
	// flow is whose merges they are.
	flow string
}

func (m Mode) logAt(s *delta.Snapshot) log { return log{m, s, txn.Of(s), m.Name} }

// family has the log of each flow that writes the table by key.
func (l log) family() []log {
	all := []log{l}
	for _, l.flow = range l.Siblings {
		all = append(all, l)
	}
	return all
}

// merges yields those with a prefix that are not undone, the last commit first.
func (l log) merges(prefix string) iter.Seq[merge] { return l.mergesAfter(prefix, undoneMerge) }

func (l log) mergesAfter(prefix string, after int64) iter.Seq[merge] {
	return func(yield func(merge) bool) {
		if l.snapshot != nil {
			l.snapshot.Commits(prefix, after)(func(appID string, commit int64) bool { return yield(merge{appID, commit}) })
		}
	}
}

func (l log) of(id ledger.ID) []merge { return slices.Collect(l.merges(l.ofFlow() + string(id) + ":")) }

// last is the flow's last merge. Its appID is empty if there is none.
func (l log) last() merge {
	for m := range l.merges(l.ofFlow()) {
		return m
	}
	return merge{commit: undoneMerge}
}

// inEffect reports whether no RESTORE has taken a merge back.
func (l log) inEffect(ctx context.Context, m merge) (bool, error) {
	lineage, err := l.snapshot.Lineage(ctx, m.commit)
	return !lineage.TakenBack(m.commit), err
}

// allInEffect leaves out the merges, which come newest first, that one has.
func (l log) allInEffect(ctx context.Context, merges []merge) ([]merge, error) {
	if len(merges) == 0 {
		return nil, nil
	}
	lineage, err := l.snapshot.Lineage(ctx, merges[len(merges)-1].commit)
	return slices.DeleteFunc(slices.Clone(merges), func(m merge) bool { return lineage.TakenBack(m.commit) }), err
}

// newest is the merge of the newest file. Its appID is empty if there is none.
type newest struct {
	merge
	order ledger.Order
	// asOf is the version of the table.
	asOf int64
}

func (n newest) isAfter(o ledger.Order) bool { return n.appID != "" && o.Compare(n.order) < 0 }

// horizon is the newest file whose deletions the table does not remember by some columns, or zero.
func (l log) horizon(n newest, by string) (ledger.Order, error) {
	if n.appID == "" || by == "" {
		return ledger.Order{}, nil
	}
	e, err := n.event()
	if e.By != by {
		return n.order, err
	}
	return l.Valued(e.Horizon), err
}

// newestBy is the newest of those that each flow of the family has.
func (l log) newestBy(ofFlow func(log) (newest, error)) (top newest, _ error) {
	if l.snapshot == nil {
		return top, nil
	}
	for _, member := range l.family() {
		n, err := ofFlow(member)
		if err != nil {
			return top, err
		}
		if top.appID == "" || n.isAfter(top.order) {
			top = n
		}
	}
	return top, nil
}

func (l log) newest() (newest, error) { return l.newestBy(log.newestOfFlow) }

// newestAmong counts only some merges.
func (l log) newestAmong(counts func(merge) (bool, error)) (newest, error) {
	return l.newestBy(func(l log) (newest, error) { return l.newestSince(newest{asOf: undoneMerge}, counts) })
}

// newestOfFlow goes on from the last answer, since any number of files may have been applied behind the newest.
func (l log) newestOfFlow() (newest, error) {
	kept, before := delta.Memo[atomic.Pointer[newest]](l.snapshot, l.flow), newest{asOf: undoneMerge}
	if known := kept.Load(); known != nil && known.asOf <= l.snapshot.Version() {
		if commit, found := l.txns(known.appID); found && commit == known.commit {
			before = *known
		}
	}
	n, err := l.newestSince(before, func(merge) (bool, error) { return true, nil })
	if err == nil {
		kept.Store(&n)
	}
	return n, err
}

// newestFor lets a reload apply again what a RESTORE has taken back.
func (l log) newestFor(ctx context.Context, r *ledger.Record) (newest, error) {
	if r.Action != ledger.Reload {
		return l.newest()
	}
	return l.newestAmong(func(m merge) (bool, error) { return l.inEffect(ctx, m) })
}

func (l log) newestSince(before newest, counts func(merge) (bool, error)) (n newest, _ error) {
	n.asOf = l.snapshot.Version()
	for m := range l.mergesAfter(l.ofFlow(), before.asOf) {
		counted, err := counts(m)
		e, damage := m.event()
		if err = cmp.Or(err, damage); err != nil {
			return n, err
		}
		// What one was behind may have been undone since.
		if order := l.Valued(e.Order); counted && (n.appID == "" || order.Compare(n.order) > 0) {
			n.merge, n.order = m, order
		}
		if counted && !e.Behind {
			return n, nil // It was newer than all before it.
		}
	}
	if n.appID == "" || before.isAfter(n.order) {
		n.merge, n.order = before.merge, before.order
	}
	return n, nil
}

// origins gives the last event of an arrival that has been merged, or nil. It may be called from any goroutine.
func (l log) origins() func(origin string) (*event, error) {
	var known sync.Map
	return func(origin string) (*event, error) {
		answer, _ := known.Load(origin)
		if e, found := answer.(*event); found {
			return e, nil
		}
		for _, member := range l.family() {
			for _, own := range member.of(ledger.ID(origin)) {
				e, err := own.event()
				e.Order = l.Valued(e.Order)
				known.Store(origin, &e)
				return &e, err
			}
		}
		known.Store(origin, (*event)(nil))
		return nil, nil
	}
}

// outranks tells whether an arrival that has been merged is newer than a file.
func (l log) outranks(file ledger.Order) func(origin string) (bool, error) {
	eventOf := l.origins()
	return func(origin string) (bool, error) {
		e, err := eventOf(origin)
		return e != nil && e.Order.Compare(file) > 0, err
	}
}
