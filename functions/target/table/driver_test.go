package table_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

func TestOneFilesFaultFailsNoOtherInItsCommit(t *testing.T) {
	for _, keys := range []string{"mode: append", "resend: replace"} {
		s := tabletest.New(t, keys)
		bad, good := s.Stage("bad.csv", "1,a"), s.Stage("good.csv", "2,b")
		// The store refuses every entry that names the bad file.
		s.BeforePutData = func(key string, data []byte) error {
			if strings.HasPrefix(key, "table/_delta_log/") && bytes.Contains(data, []byte(bad.ID)) {
				return store.ErrDenied
			}
			return nil
		}
		s.Want(s.Apply(good), ledger.Processed, "2,b")
		if err := deltalog.Staged(t.Context(), s.Flow, bad); !errors.Is(err, store.ErrDenied) {
			t.Errorf("%s: the bad file's own call gave %v", keys, err)
		}
	}
}

func TestEveryModeReportsItsOwnCommitAfterACrash(t *testing.T) {
	for _, keys := range []string{"mode: append", "mode: replace", "mode: merge, keys: [id]"} {
		s := tabletest.New(t, keys+", properties: {owner: us}")
		key := s.Stage("a.csv", "1,a")
		s.BeforePut = func(key string) error {
			if strings.Contains(key, "/settled/") {
				return store.ErrDenied
			}
			return nil
		}
		if err := deltalog.Staged(t.Context(), s.Flow, key); err == nil {
			t.Fatalf("%s: it was settled", keys)
		}
		s.BeforePut = nil
		s.Configure(keys + ", properties: {owner: us}")
		e := s.Apply(key)
		// The second commit sets the property.
		if s.Want(e, ledger.Processed, "1,a"); *e.TableVersion != 0 || len(s.Keys("table/_delta_log")) != 2 {
			t.Errorf("%s: version %d of %v", keys, *e.TableVersion, s.Keys("table/_delta_log"))
		}
	}
}

func TestAnUndoHasTheModeOfWhatItTakesBack(t *testing.T) {
	s := tabletest.New(t, "mode: append")
	appended := s.Want(s.Apply(s.Stage("a.csv", "1,a")), ledger.Processed, "1,a")
	s.Configure("mode: merge, keys: [id]")
	merged := s.Want(s.Apply(s.Stage("b.csv", "1,b")), ledger.Processed, "1,b")
	s.Configure("mode: replace")
	s.Want(s.Ask(merged, upload.Request{Action: ledger.Undo}), ledger.Undone, "1,a")
	s.Want(s.Ask(appended, upload.Request{Action: ledger.Undo}), ledger.Undone)
}
