package delta

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"
)

type txnState struct {
	appID   string
	version int64
	// updated is in milliseconds, or 0 if the writer left it out.
	updated int64
	// heldBy is the table version of the action, or -1 if it came from a checkpoint.
	heldBy int64
}

// txnLayer is the last action of each application in some commits, in the order of their ids.
type txnLayer struct {
	states []txnState
	// upTo is the last of those commits.
	upTo int64
}

func (l txnLayer) from(appID string) []txnState {
	return l.states[sort.Search(len(l.states), func(i int) bool { return l.states[i].appID >= appID }):]
}

func (l txnLayer) startingWith(prefix string) []txnState {
	states := l.from(prefix)
	return states[:sort.Search(len(states), func(i int) bool { return !strings.HasPrefix(states[i].appID, prefix) })]
}

// txnIndex is an immutable map from appId, in layers that snapshots share. Newer layers come
// last, each under half the size of the one before, so a txn is copied only O(log n) times.
type txnIndex []txnLayer

func (x txnIndex) find(appID string) (txnState, bool) {
	for _, layer := range slices.Backward(x) {
		if states := layer.from(appID); len(states) > 0 && states[0].appID == appID {
			return states[0], true
		}
	}
	return txnState{}, false
}

// with adds the actions of a commit, and takes the slice over.
func (x txnIndex) with(states []txnState, version int64) txnIndex {
	if len(states) == 0 {
		return x
	}
	slices.SortStableFunc(states, func(a, b txnState) int { return strings.Compare(a.appID, b.appID) })
	last := states[:0]
	for i, state := range states {
		if i+1 == len(states) || states[i+1].appID != state.appID {
			last = append(last, state)
		}
	}
	for ; len(x) > 0 && len(x[len(x)-1].states) <= 2*len(last); x = x[:len(x)-1] {
		last = overlay(x[len(x)-1].states, last)
	}
	return append(slices.Clip(x), txnLayer{last, version})
}

func overlay(older, newer []txnState) []txnState {
	all := make([]txnState, 0, len(older)+len(newer))
	for _, state := range newer {
		for ; len(older) > 0 && older[0].appID <= state.appID; older = older[1:] {
			if older[0].appID != state.appID {
				all = append(all, older[0])
			}
		}
		all = append(all, state)
	}
	return append(all, older...)
}

// appIDs lists every application once, in order.
func (x txnIndex) appIDs() (ids []string) {
	for _, layer := range x {
		for _, state := range layer.states {
			ids = append(ids, state.appID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Txn returns the version in an application's latest txn action, unless that has expired.
func (s *Snapshot) Txn(appID string) (version int64, found bool) {
	state, found := s.txns.find(appID)
	if !found || state.updated < s.txnCutoff(time.Now()) {
		return 0, false
	}
	return state.version, true
}

// Txns yields, in no order, each application whose id starts with prefix, with its version as Txn gives it.
func (s *Snapshot) Txns(prefix string) iter.Seq2[string, int64] { return s.TxnsAfter(prefix, -1) }

// TxnsAfter is Txns for the actions of the commits after a version. Those of a checkpoint count as its own.
func (s *Snapshot) TxnsAfter(prefix string, after int64) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for layer := len(s.txns) - 1; layer >= 0 && s.txns[layer].upTo > after; layer-- {
			for state := range s.latestIn(layer, prefix) {
				if (state.heldBy > after || state.heldBy < 0 && s.base > after) && !yield(state.appID, state.version) {
					return
				}
			}
		}
	}
}

func (s *Snapshot) latestIn(layer int, prefix string) iter.Seq[txnState] {
	return func(yield func(txnState) bool) {
		cutoff := s.txnCutoff(time.Now())
		for _, state := range s.txns[layer].startingWith(prefix) {
			if _, later := s.txns[layer+1:].find(state.appID); !later && state.updated >= cutoff && !yield(state) {
				return
			}
		}
	}
}

// Commits is Txns for applications whose version names a commit: their action's own, or an earlier one. It yields
// those after a commit, newest first. A caller that stops early pays for little more than it has taken.
func (s *Snapshot) Commits(prefix string, after int64) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		var found []txnState
		for layer := len(s.txns) - 1; layer >= 0 && s.txns[layer].upTo > after; layer-- {
			found = slices.AppendSeq(found, s.latestIn(layer, prefix))
			slices.SortFunc(found, func(a, b txnState) int {
				return cmp.Or(cmp.Compare(b.version, a.version), strings.Compare(a.appID, b.appID))
			})
			floor := after
			if layer > 0 {
				floor = max(floor, s.txns[layer-1].upTo)
			}
			for ; len(found) > 0 && found[0].version > floor; found = found[1:] {
				if !yield(found[0].appID, found[0].version) {
					return
				}
			}
		}
	}
}
