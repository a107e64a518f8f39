package simulation

import (
	"maps"
	"slices"
	"testing"
)

// allowance is a case that the checker lets pass, although it is not what the promises say.
type allowance struct {
	what string
	// most is how often 1,000 seeds may need it. A fault that hides behind it then still fails the run.
	most int
}

// The windows that the manual lists, and what a model cannot foresee.
var (
	deliveredAgain      = allowance{"delivered again before it was settled", 40}
	deliveredUnreported = allowance{"delivered, and history says otherwise", 50}
	yieldedToOlder      = allowance{"yielded to an older version from before conflict: replace", 2}
	draftInOldArchive   = allowance{"a draft in an archive that is no longer configured", 16}
	supersededArchived  = allowance{"superseded, though another call archived it", 4}
	supersededCommitted = allowance{"superseded, though another call committed it", 2}
	putBackAndRemoved   = allowance{"put back, and removed by a slow call that archived it before", 2}
	takenByFirstComing  = allowance{"not archived, since a call for its first coming took it", 2}
	archivedByAnother   = allowance{"not archived, though another call archived it", 2}
	archivedTwice       = allowance{"archived under a second outcome", 6}
	registeredUnnoted   = allowance{"registered, and rewritten before its history", 10}
	registerStopped     = allowance{"left unregistered, since another engine has rewritten files", 45}
	entryInFreedPlace   = allowance{"an entry in a cleaned-up place", 8}
	controlLeft         = allowance{"a control file left behind, whose data was replaced", 10}
	actionRefused       = allowance{"an undo or a reload refused at its commit", 20}
	replaySkipped       = allowance{"a replay skipped without a commit, though no newer file is known", 4}
	shrunkUnseen        = allowance{"rejected under max_shrink without a commit", 16}
)

func (w *world) allow(a allowance) { w.allowed[a]++ }

// allowances sums up those of a run's seeds.
type allowances map[allowance]int

func (sum allowances) add(r report) {
	for a, n := range r.allowed {
		sum[a] += n
	}
}

// check holds a short run to the limits of 500 seeds.
func (sum allowances) check(t *testing.T, seeds uint64) {
	t.Helper()
	for _, a := range slices.SortedFunc(maps.Keys(sum), func(a, b allowance) int { return sum[b] - sum[a] }) {
		most := (a.most*int(max(seeds, 500)) + 999) / 1000
		t.Logf("allowed %d times of %d: %s", sum[a], most, a.what)
		if sum[a] > most {
			t.Errorf("%d seeds needed an allowance %d times, and may %d times: %s", seeds, sum[a], most, a.what)
		}
	}
}
