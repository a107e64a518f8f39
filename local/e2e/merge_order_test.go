package e2e

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestAMergeThatWasBehindIsTheNewestOnceTheNewerIsUndone(t *testing.T) {
	t.Run("in any order", func(t *testing.T) {
		s := feedSite(t, "sequence_by: at")
		c := s.merges(ledger.Processed, "c.csv", 3, "2,1,c,")
		s.merges(ledger.Processed, "b.csv", 2, "1,1,b,")
		s.ask(ledger.Undone, c.ID, undo)
		s.merges(ledger.Processed, "a.csv", 1, "1,1,a,")
		s.hasRows("1,1,b")
	})
	t.Run("in turn", func(t *testing.T) {
		s := feedSite(t, "repeated_keys: last")
		s.merges(ledger.Processed, "first.csv", 0, "3,1,first,")
		c := s.merges(ledger.Processed, "c.csv", 3, "2,1,c,")
		s.ask(ledger.Processed, s.merges(ledger.Reject, "b.csv", 2, "1,1,b,").ID, upload.Request{Force: true})
		s.ask(ledger.Undone, c.ID, undo)
		contains(t, s.merges(ledger.Reject, "a.csv", 1, "1,1,a,").Reason, "older than b.csv")
		s.hasRows("1,1,b", "3,1,first")
	})
}

// reloadAll is lakedrop reload.
func (s *site) reloadAll(q upload.Request, files ...ledger.Entry) error {
	r, _ := s.open()
	f := r.Set.Flow("f")
	var ids []ledger.ID
	for _, e := range files {
		ids = append(ids, e.ID)
	}
	return r.Reload(s.t.Context(), f, ids, q, func(id ledger.ID) bool {
		e, _, err := r.Ask(s.t.Context(), f, id, q)
		return err == nil && (e == nil || e.Outcome.Loaded())
	})
}

const inTurn = `delete_when: "op = 'D'"`

// movedFeed has loaded two files into another table, and two newer ones into lake.
func movedFeed(t *testing.T) (s *site, older []ledger.Entry) {
	s = diskSite(t)
	s.flow(fromLanding, toArchive, "reject: {threshold: 50%}", strings.Replace(feedTable(inTurn), "@/lake", "@/old", 1))
	older = append(older, s.merges(ledger.Partial, "1.csv", 1, "1,1,a,I", "2,1,a,I", "5,1,a,I", "x,1,a,I"), s.merges(ledger.Processed, "2.csv", 2, "1,1,b,U", "3,1,b,I"))
	s.ask(ledger.Dismissed, older[0].ID, dismiss)
	s.flow(fromLanding, toArchive, "reject: {threshold: 50%}", feedTable(inTurn))
	s.merges(ledger.Processed, "3.csv", 3, "1,1,c,U", "2,1,,D")
	s.merges(ledger.Processed, "4.csv", 4, "1,1,d,U", "9,1,,D")
	return s, older
}

func TestARebuildThatIsCutOffAtAnyCommitIsFinishedByTheNext(t *testing.T) {
	for commit := 2; commit <= 8; commit++ {
		s, older := movedFeed(t)
		s.inject(func(call, key string) bool {
			return call == "put" && strings.Contains(key, "lake/_delta_log/") && strings.HasSuffix(key, "0"+string(rune('0'+commit))+".json")
		})
		if err := s.reloadAll(reload, older[1], older[0]); (err == nil) != (commit == 8) {
			t.Fatalf("without commit %d: %v", commit, err)
		}
		s.inject(nil)
		s.change("5.csv", 5, "3,1,e,U")
		_, err := s.tryRun()
		must(t, err)
		must(t, s.reloadAll(reload, older...))
		s.hasRows("1,1,d", "3,1,e", "5,1,a")
		s.quiet()
	}
}

func TestARebuildIsRefusedWhereNewerFilesCannotMakeWay(t *testing.T) {
	s, older := movedFeed(t)
	s.deltaRS(`t.update(updates={"name": "'theirs'"})`)
	if err := s.reloadAll(reload, older...); err == nil || !strings.Contains(err.Error(), "another new table") {
		t.Fatal(err)
	}
	s.merges(ledger.Processed, "5.csv", 5, "3,1,e,U")
	s.hasRows("1,1,theirs", "3,1,e")
}
