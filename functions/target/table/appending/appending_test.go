package appending_test

import (
	"fmt"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

var undo = upload.Request{Action: ledger.Undo}

func TestFilesOfOneCommitAreHeldAgainstEachOther(t *testing.T) {
	s := tabletest.New(t, "mode: append")
	first, copied, other := s.Stage("a.csv", "1,a"), s.Stage("a copy.csv", "1,a"), s.Stage("b.csv", "2,b")
	s.Want(s.Apply(copied), ledger.Reject, "1,a", "2,b")
	if a, b := s.Ended(first), s.Ended(other); *a.TableVersion != 0 || *b.TableVersion != 0 || s.Ended(copied).Question.Key != question.Duplicates {
		t.Errorf("got %+v, %+v and %+v", a, b, s.Ended(copied))
	}
}

func TestAnUndoneFileLoadsAgain(t *testing.T) {
	s := tabletest.New(t, "mode: append")
	id := s.Want(s.Apply(s.Stage("a.csv", "1,a")), ledger.Processed, "1,a")
	s.Want(s.Apply(s.Stage("a.csv", "1,a")), ledger.Duplicate, "1,a")
	s.Want(s.Ask(id, undo), ledger.Undone)
	s.Want(s.Apply(s.Stage("a.csv", "1,a")), ledger.Processed, "1,a")
}

func TestAFileTakesThePlaceOfTheOneThatItRepeatsUntilItIsUndone(t *testing.T) {
	s := tabletest.New(t, "mode: append")
	s.Apply(s.Stage("a.csv", "1,a", "2,a"))
	id := s.Want(s.Apply(s.Stage("a.csv", "1,a", "2,b")), ledger.Reject, "1,a", "2,a")
	s.Want(s.Ask(id, upload.Request{Given: ledger.Given{Resend: config.ResendReplace}}), ledger.Processed, "1,a", "2,b")
	s.Want(s.Ask(id, undo), ledger.Undone, "1,a", "2,a")
}

func TestAReloadCostsTheSameAfterManyOthers(t *testing.T) {
	s := tabletest.New(t, "mode: append")
	s.WantSteadyCost(func(n int) {
		s.Ask(s.Apply(s.Stage(fmt.Sprint(n, ".csv"), fmt.Sprint(n, ",a"))).ID, upload.Request{Action: ledger.Reload})
	})
}
