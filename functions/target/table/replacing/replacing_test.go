package replacing_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var undo = upload.Request{Action: ledger.Undo}

// There are enough versions for the journal to keep its index, and each is checked by a cold process too.
func TestVersionsAreUndoneInAnyOrder(t *testing.T) {
	for _, cold := range []bool{false, true} {
		s := tabletest.New(t, "mode: replace")
		var standing []int
		ids := map[int]ledger.ID{}
		random := rand.New(rand.NewPCG(1, 2))
		for n := range 60 {
			if cold {
				s.Configure("mode: replace")
			}
			if len(standing) < 2 || random.IntN(5) > 1 {
				standing = append(standing, n)
				ids[n] = s.Want(s.Apply(s.Stage("a.csv", fmt.Sprint(n, ",a"))), ledger.Processed, fmt.Sprint(n, ",a"))
				continue
			}
			i := max(len(standing)-1-random.IntN(3), 0)
			e := s.Ask(ids[standing[i]], undo)
			standing = slices.Delete(standing, i, i+1)
			s.Want(e, ledger.Undone, fmt.Sprint(standing[len(standing)-1], ",a"))
		}
	}
}

func TestWaitingFilesGoOldestFirstAndTakeOnlyTheirPartitions(t *testing.T) {
	s := tabletest.New(t, "mode: replace_partitions, partition_by: [id]")
	older, newer := s.Stage("a.csv", "1,a", "2,a"), s.Stage("b.csv", "2,b", "3,b")
	s.Want(s.Apply(newer), ledger.Processed, "1,a", "2,b", "3,b")
	s.Want(s.Ended(older), ledger.Processed, "1,a", "2,b", "3,b")
	s.Want(s.Ask(newer.ID, undo), ledger.Undone, "1,a", "2,a")
}

func TestAWarmProcessSeesFilesThatWereAppendedMeanwhile(t *testing.T) {
	s := tabletest.New(t, "resend: replace, take_over: true")
	s.Apply(s.Stage("a.csv", "1,a"))
	s.Want(s.Apply(s.Stage("a.csv", "1,b")), ledger.Processed, "1,b")
	warm := s.Flow
	s.Configure("resend: add")
	s.Want(s.Apply(s.Stage("a.csv", "2,c")), ledger.Processed, "1,b", "2,c")
	s.Flow = warm
	s.Want(s.Apply(s.Stage("a.csv", "1,d")), ledger.Processed, "1,d")
}

func TestAVersionCostsTheSameAfterManyOthers(t *testing.T) {
	for _, keys := range []string{"mode: replace", "mode: replace_partitions, partition_by: [id]", "resend: replace"} {
		s := tabletest.New(t, keys)
		s.WantSteadyCost(func(n int) { s.Apply(s.Stage("a.csv", fmt.Sprint(n, ",a"), fmt.Sprint(n+1, ",b"))) })
	}
}

func TestACorrectionDoesNotReadTheRecordsOfOlderOnesAgain(t *testing.T) {
	s := tabletest.New(t, "resend: replace")
	var skipped []ledger.Key
	for n := range 20 {
		skipped = append(skipped, s.Stage("a.csv", fmt.Sprint(n, ",old")))
		s.Must(s.Flow.Ledger.Unmark(t.Context(), ledger.Ref{Stage: ledger.Staged, Key: skipped[n]}))
	}
	var reads atomic.Int64
	s.BeforeRead = func() { reads.Add(1) }
	for n := range 4 {
		reads.Store(0)
		s.Apply(s.Stage("a.csv", fmt.Sprint(n, ",new")))
	}
	if reads.Load() >= int64(2*len(skipped)) {
		t.Errorf("it read %d objects", reads.Load())
	}
}
