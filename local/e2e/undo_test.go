package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var (
	undo    = upload.Request{Action: ledger.Undo}
	reload  = upload.Request{Action: ledger.Reload}
	insist  = upload.Request{Action: ledger.Reload, Force: true}
	dismiss = upload.Request{Action: ledger.Dismiss}
)

// refuses checks that a request fails, and writes nothing to the table or the history.
func (s *site) refuses(id ledger.ID, q upload.Request, says ...string) {
	s.t.Helper()
	lake, history := s.files("lake"), s.files("work/v1/history")
	_, _, err := s.tryAsk(id, q)
	contains(s.t, fmt.Sprint(err), says...)
	equal(s.t, "the table's files", s.files("lake"), lake...)
	equal(s.t, "history", s.files("work/v1/history"), history...)
}

// passesOver checks that a request has nothing to do.
func (s *site) passesOver(id ledger.ID, q upload.Request, says string) {
	s.t.Helper()
	before := s.files("lake")
	e, moot, err := s.tryAsk(id, q)
	if must(s.t, err); e != nil {
		s.t.Fatalf("%+v of %s: got %+v", q, id, e)
	}
	contains(s.t, moot, says)
	equal(s.t, "the table's files", s.files("lake"), before...)
}

// joinFiles compacts the table as lakedrop does.
func (s *site) joinFiles() {
	s.t.Helper()
	table := delta.Open(s.root.Sub("lake"))
	snapshot, err := table.Snapshot(s.t.Context())
	must(s.t, err)
	var live []delta.File
	for file, err := range snapshot.Files(s.t.Context()) {
		if must(s.t, err); !file.Removed {
			live = append(live, file)
		}
	}
	_, err = table.Compact(s.t.Context(), snapshot, [][]delta.File{live}, delta.Budget{})
	must(s.t, err)
}

func limited(most int) string {
	return fmt.Sprintf("table: {url: @/lake, columns: [{name: id, type: long, max: %d}]}", most)
}

func TestUndoTakesOutAllOfAFilesAttempts(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, limited(2))
	s.loads(ledger.Processed, "b.csv", 1, "0")
	a := s.loads(ledger.Partial, "a.csv", 2, "1", "3", "9")
	s.flow(fromLanding, toArchive, limited(5))
	s.ask(ledger.Partial, a.ID, upload.Request{})

	before := s.files("")
	equal(t, "rows to remove", []int64{s.ask(ledger.Undone, a.ID, upload.Request{Action: ledger.Undo, DryRun: true}).RowsRemoved}, 2)
	equal(t, "files after a dry run", s.files(""), before...)

	s.ask(ledger.Undone, a.ID, undo)
	s.has("0")
	s.passesOver(a.ID, undo, "undone already")
	s.passesOver(a.ID, reload, "undone")
	s.passesOver(a.ID, upload.Request{}, "undone")

	again := s.loads(ledger.Partial, "a.csv", 3, "1", "3", "9")
	equal(t, "warnings", again.Warnings)
	twin := s.loads(ledger.Duplicate, "a.csv", 4, "1", "3", "9")
	s.refuses(twin.ID, undo, "undo the file that loaded")
	s.has("0", "1", "3")
}

func TestAnUndoneFileInTheSourceStaysOut(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, limited(9))
	s.ask(ledger.Undone, s.loads(ledger.Processed, "a.csv", 1, "1").ID, undo)
	s.run()
	s.flow(fromLanding, toArchive, limited(9))
	s.run()
	s.flow(fromLanding, limited(9))
	must(t, os.RemoveAll(s.root.URL("work")))
	contains(t, s.run(ledger.Skipped)[0].Reason, "undone")
	s.has()
}

func TestAnUndoThatDiesIsFinishedOnce(t *testing.T) {
	for _, at := range []string{"/records/", "/staged/", "_delta_log/", "/settled/", "/history/"} {
		t.Run(at, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, idTable("mode: replace"))
			s.loads(ledger.Processed, "a.csv", 1, "1")
			s.loads(ledger.Processed, "a.csv", 2, "2")
			last := s.loads(ledger.Processed, "a.csv", 3, "3")
			s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, at) })
			_, _, err := s.tryAsk(last.ID, undo)
			contains(t, fmt.Sprint(err), errInjected.Error())
			s.inject(nil)
			s.ask(ledger.Undone, last.ID, undo)
			s.has("2")
			s.quiet()
		})
	}
}

func TestUndoBringsBackNothingByAccident(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("mode: append"))
	appended := s.loads(ledger.Processed, "a.csv", 0, "0")
	s.flow(fromLanding, toArchive, idTable("mode: replace, take_over: true"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	second, third := s.loads(ledger.Processed, "a.csv", 2, "2"), s.loads(ledger.Processed, "a.csv", 3, "3")
	s.refuses(appended.ID, undo, "undo that file first")
	s.passesOver(second.ID, reload, "replaced")
	s.ask(ledger.Undone, second.ID, undo)
	s.has("3")
	s.ask(ledger.Undone, third.ID, undo)
	s.has("1")

	fourth := s.loads(ledger.Processed, "a.csv", 4, "4")
	s.deltaRS(`t.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)`)
	s.refuses(fourth.ID, undo, "vacuumed", "sent again")
}

func TestUndoAndCorrectionsSeeThroughOurOwnCompaction(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("resend: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	s.loads(ledger.Processed, "b.csv", 2, "2")
	c := s.loads(ledger.Processed, "c.csv", 3, "3")
	s.joinFiles()
	correction := s.loads(ledger.Processed, "a.csv", 4, "4")
	s.has("2", "3", "4")
	s.joinFiles()
	s.ask(ledger.Undone, c.ID, undo)
	s.ask(ledger.Undone, correction.ID, undo)
	s.has("1", "2")
}

func TestReloadSwapsRows(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, limited(2))
	a, b := s.loads(ledger.Partial, "a.csv", 1, "1", "2", "3"), s.loads(ledger.Processed, "b.csv", 2, "0")
	s.flow(fromLanding, toArchive, limited(9))
	equal(t, "rows removed", []int64{s.ask(ledger.Processed, a.ID, reload).RowsRemoved}, 2)
	s.has("0", "1", "2", "3")
	s.passesOver(a.ID, reload, "already")
	s.passesOver(a.ID, upload.Request{}, "")

	s.flow(fromLanding, toArchive, limited(0))
	s.ask(ledger.Reject, a.ID, reload)
	s.flow(fromLanding, toArchive, limited(1))
	s.refuses(a.ID, reload, "rejects 2 rows that had loaded", "--force")
	s.has("0", "1", "2", "3")
	s.ask(ledger.Partial, a.ID, insist)
	s.flow(fromLanding, toArchive, limited(9))
	s.ask(ledger.Processed, a.ID, upload.Request{})
	s.has("0", "1", "2", "3")

	// Into a new table, it rebuilds that.
	must(t, os.RemoveAll(s.root.URL("lake")))
	s.ask(ledger.Processed, a.ID, reload)
	s.ask(ledger.Processed, b.ID, reload)
	s.loads(ledger.Duplicate, "b.csv", 3, "0")
	s.ask(ledger.Undone, a.ID, undo)
	s.has("0")
}

func TestReloadAfterAnotherEngine(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, limited(9))
	a, b := s.loads(ledger.Processed, "a.csv", 1, "1", "2"), s.loads(ledger.Processed, "b.csv", 2, "3")
	s.deltaRS(`t.delete("id = 2"); t.delete("id = 3")`)
	for _, id := range []ledger.ID{a.ID, b.ID} {
		s.refuses(id, reload, "another engine", "--force")
		s.ask(ledger.Processed, id, insist)
	}
	s.has("1", "2", "3")
	s.deltaRS(`t.optimize.compact()`)
	s.refuses(a.ID, insist, "OPTIMIZE", "_file_id")
	s.refuses(a.ID, undo, "OPTIMIZE", "_file_id")
}

func TestDismissAndTheAdviceOfReplay(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, limited(1))
	a, b := s.loads(ledger.Reject, "a.csv", 1, "2"), s.loads(ledger.Reject, "b.csv", 1, "3")
	s.ask(ledger.Dismissed, b.ID, dismiss)
	s.passesOver(b.ID, dismiss, "already")
	s.flow(fromLanding, toArchive, limited(9))
	s.passesOver(b.ID, upload.Request{}, "dismissed")

	later := s.loads(ledger.Processed, "a.csv", 2, "2", "4")
	s.passesOver(later.ID, dismiss, "no rejected rows")
	contains(t, s.ask(ledger.Reject, a.ID, upload.Request{}).Reason, string(later.ID), "dismiss it")
	s.has("2", "4")
	s.ask(ledger.Processed, a.ID, upload.Request{Given: ledger.Given{Resend: config.ResendAdd}})
	s.ask(ledger.Undone, a.ID, undo)
	s.has("2", "4")
}

func TestRowsAreFoundAfterACheckpointThatDropsTags(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("resend: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1")
	s.loads(ledger.Processed, "b.csv", 2, "2")
	s.deltaRS(`
import glob, pyarrow.parquet
t.create_checkpoint()
name = glob.glob(sys.argv[1] + "/_delta_log/*.checkpoint.parquet")[0]
whole = pyarrow.parquet.read_table(name)
rows = whole.to_pylist()
for row in rows:
    if row["add"]:
        row["add"]["tags"] = None
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, whole.schema), name)`)
	s.loads(ledger.Processed, "a.csv", 3, "3")
	s.has("2", "3")
}
