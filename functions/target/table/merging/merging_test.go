package merging_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const byID = "mode: merge, keys: [id]"

func TestAFileWaitsForAnOlderOneAndIsTakenAlong(t *testing.T) {
	s := tabletest.New(t, byID)
	older := s.Drop("1.csv", "id,v\n1,a\n2,a\n")
	newer := s.Stage("2.csv", "1,b")
	s.Want(s.Apply(newer), "")
	s.Must(upload.Created(t.Context(), s.Flow, "1.csv", event.Closed{}))
	s.Apply(older)
	s.Want(s.Ended(newer), ledger.Processed, "1,b", "2,a")
	s.Want(s.Ask(newer.ID, upload.Request{Action: ledger.Undo}), ledger.Undone, "1,a", "2,a")
}

func TestWaitingBehindARejectedFileIsNoTry(t *testing.T) {
	s := tabletest.New(t, byID)
	rejected := s.Want(s.Apply(s.Stage("1.csv", "x,a")), ledger.Reject)
	waiting := s.Stage("2.csv", "1,b")
	for range 3 {
		_, err := list.Run(t.Context(), s.Flow, list.Options{All: true})
		s.Must(err)
		s.Want(s.Apply(waiting), "")
	}
	if marker, _ := s.Flow.Ledger.Marker(t.Context(), ledger.Ref{Stage: ledger.Staged, Key: waiting}); marker.Tries != 0 {
		t.Errorf("it has %d tries", marker.Tries)
	}
	s.Want(s.Ask(rejected, upload.Request{Action: ledger.Dismiss}), ledger.Dismissed, "1,b")
}

func TestAFailingFileIsLeftToItsOwnCallAndHoldsTheLine(t *testing.T) {
	s := tabletest.New(t, byID)
	first, second, third := s.Stage("1.csv", "1,a"), s.Stage("2.csv", "1,b"), s.Stage("3.csv", "1,c")
	woken := false
	s.BeforePutData = func(key string, data []byte) error {
		woken = woken || strings.Contains(key, "/staged/f/"+string(second.ID))
		if strings.HasPrefix(key, "table/_delta_log/") && bytes.Contains(data, []byte(second.ID)) {
			return store.ErrDenied
		}
		return nil
	}
	if s.Want(s.Apply(first), ledger.Processed, "1,a"); !woken {
		t.Error("the failing file got no event")
	}
	s.BeforePutData = nil
	s.Apply(second)
	s.Want(s.Ended(third), ledger.Processed, "1,c")
}

func TestAMergeCostsTheSameAfterManyOthers(t *testing.T) {
	s := tabletest.New(t, byID)
	s.WantSteadyCost(func(n int) { s.Apply(s.Stage(fmt.Sprint(n, ".csv"), fmt.Sprint(n, ",a"), fmt.Sprint(n+1, ",b"))) })
}
