package e2e

import (
	"os"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestFilesAreReadAgainAfterTheProjectHasMoved(t *testing.T) {
	for _, archive := range []string{"", archived} {
		dir := t.TempDir()
		s := newSite(t, dir+"/first")
		s.flow(fromLanding, "table: {url: @/lake, columns: [{name: id, type: long, max: 5}]}", archive)
		loaded := s.loads(ledger.Processed, "a.csv", 1, "1")
		partial := s.loads(ledger.Partial, "b.csv", 2, "2", "7")
		rejected := s.loads(ledger.Reject, "c.csv", 3, "8")

		must(t, os.Rename(dir+"/first", dir+"/second"))
		s = newSite(t, dir+"/second")
		s.flow(fromLanding, "table: {url: @/lake, columns: [{name: id, type: long}]}", archive)
		out, err := command(s.commandLine(), "rejects", string(partial.ID), "--csv").Output()
		must(t, err)
		contains(t, string(out), ",id,7,")
		s.ask(ledger.Processed, loaded.ID, upload.Request{Action: ledger.Reload})
		s.ask(ledger.Processed, partial.ID, upload.Request{})
		s.ask(ledger.Processed, partial.ID, upload.Request{Action: ledger.Reload})
		s.run()
		s.has("1", "2", "7")

		resent := s.loads(ledger.Processed, "c.csv", 4, "3", "8")
		contains(t, s.ask(ledger.Reject, rejected.ID, upload.Request{}).Reason, "which had this name", string(resent.ID))
	}
}

func TestARenamedFileIsCorrectedUnderItsFirstName(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, idTable("resend: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	s.move("landing/a.csv", "landing/b.csv")
	s.run(ledger.Duplicate)
	contains(t, s.loads(ledger.Reject, "b.csv", 2, "1", "2").Reason, "it would not replace a.csv")
	s.loads(ledger.Processed, "a.csv", 3, "2")
	s.has("2")
}

func TestAResendCorrectsTheNameThatItIsSentUnder(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, idTable("resend: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	fixed := s.loads(ledger.Processed, "a_fixed.csv", 2, "2")
	s.ask(ledger.Undone, fixed.ID, upload.Request{Action: ledger.Undo})
	s.move("landing/a_fixed.csv", "landing/a.csv")
	_, err := s.tryRun()
	must(t, err)
	s.loads(ledger.Processed, "a.csv", 3, "2")
	s.has("2")
}
