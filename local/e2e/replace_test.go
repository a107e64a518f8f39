package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/inspect"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	datedSource = `source: {url: @/landing, pattern: 'sales_(?P<day>\d{8})(_v\d+)?\.csv'}`
	dayColumn   = `{name: day, type: date, from_path: day, format: "%Y%m%d"}`
)

// idTable is a table of ids, with more keys.
func idTable(keys string) string {
	return "table: {url: @/lake, columns: [{name: id, type: long}], " + keys + "}"
}

func datedTable(keys string) string {
	return "table: {url: @/lake, columns: [{name: id, type: long}, " + dayColumn + "], " + keys + "}"
}

var someMonday = time.Date(2024, 4, 1, 9, 0, 0, 0, time.UTC)

// send drops a file of ids that was modified at that minute.
func (s *site) send(name string, minute int, ids ...string) {
	s.t.Helper()
	s.sendText(name, minute, strings.Join(append([]string{"id"}, ids...), "\n")+"\n")
}

func (s *site) sendText(name string, minute int, text string) {
	s.t.Helper()
	s.put("landing/"+name, text)
	at := someMonday.Add(time.Duration(minute) * time.Minute)
	must(s.t, os.Chtimes(s.root.URL("landing/"+name), at, at))
}

// loads sends a file and runs it to an outcome.
func (s *site) loads(want ledger.Outcome, name string, minute int, ids ...string) ledger.Entry {
	s.t.Helper()
	s.send(name, minute, ids...)
	return s.run(want)[0]
}

// has checks the table's first column, as lakedrop reads it.
func (s *site) has(want ...string) {
	s.t.Helper()
	table, err := inspect.Read(s.t.Context(), s.root.Sub("lake"), 1000)
	must(s.t, err)
	var got []string
	for _, row := range table.FirstRows {
		got = append(got, *row[0])
	}
	slices.Sort(got)
	equal(s.t, "ids", got, want...)
}

func (s *site) commits() int { return len(s.files("lake/_delta_log")) }

// blocks checks that a run fails, and leaves the table as it is.
func (s *site) blocks(says ...string) {
	s.t.Helper()
	before := s.commits()
	_, err := s.tryRun()
	contains(s.t, fmt.Sprint(err), says...)
	equal(s.t, "log entries", []int{s.commits()}, before)
}

// deltaRS has delta-rs work on the table, which is t there.
func (s *site) deltaRS(statements string) {
	s.t.Helper()
	testenv.Python(s.t, "import sys, deltalake, pyarrow\nt = deltalake.DeltaTable(sys.argv[1])\n"+statements, s.root.URL("lake"))
}

func (s *site) tryAsk(id ledger.ID, q upload.Request) (*ledger.Entry, string, error) {
	r, _ := s.open()
	return r.Ask(s.t.Context(), r.Set.Flows[0], id, q)
}

// ask makes a request that must end with that outcome.
func (s *site) ask(want ledger.Outcome, id ledger.ID, q upload.Request) ledger.Entry {
	s.t.Helper()
	e, moot, err := s.tryAsk(id, q)
	must(s.t, err)
	if e == nil || e.Outcome != want {
		s.t.Fatalf("%+v of %s: got %+v %s, want %s", q, id, e, moot, want)
	}
	return *e
}

func TestTheNewestSnapshotStands(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("mode: replace"))
	s.loads(ledger.Processed, "c.csv", 1, "1", "2")
	equal(t, "rows removed", []int64{s.loads(ledger.Processed, "c.csv", 2, "3").RowsRemoved}, 2)
	s.loads(ledger.Processed, "c.csv", 3, "1", "2")
	s.has("1", "2")

	// A duplicate moves the mark.
	s.loads(ledger.Duplicate, "c.csv", 10, "1", "2")
	older := s.loads(ledger.Skipped, "c.csv", 5, "4")
	contains(t, older.Reason, "older than c.csv", "replay --force")
	s.ask(ledger.Skipped, older.ID, upload.Request{})
	s.has("1", "2")
	s.ask(ledger.Processed, older.ID, upload.Request{Force: true})
	s.has("4")

	// The log knows what stands.
	must(t, os.RemoveAll(s.root.URL("work")))
	s.loads(ledger.Skipped, "d.csv", 4, "5")
	s.send("v9.csv", 20, "9")
	s.send("v10.csv", 20, "10")
	s.run(ledger.Processed, ledger.Processed)
	s.has("10")
	s.quiet()
}

func TestARejectedSnapshotChangesNothing(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("mode: replace, max_shrink: 20%"))
	s.loads(ledger.Processed, "a.csv", 1, "1", "2", "3", "4", "5")
	before := s.files("lake")
	contains(t, s.loads(ledger.Reject, "b.csv", 9, "1", "2", "3", "4", "x").Reason, "threshold of 0")
	contains(t, s.loads(ledger.Reject, "c.csv", 9, "1", "2", "3").Reason, "max_shrink, 20%")
	empty := s.loads(ledger.Reject, "d.csv", 9)
	contains(t, empty.Reason, "no rows", "max_shrink: 100%")
	equal(t, "the table's files", s.files("lake"), before...)
	s.loads(ledger.Processed, "e.csv", 2, "1", "2", "3", "4")

	s.flow(fromLanding, toArchive, idTable("mode: replace, max_shrink: 100%"))
	s.ask(ledger.Processed, empty.ID, upload.Request{})
	s.has()
}

func TestOneWrongDateFreezesNothing(t *testing.T) {
	s := diskSite(t)
	s.flow(datedSource, toArchive, datedTable("mode: replace, order_by: day"))
	s.loads(ledger.Processed, "sales_20240402.csv", 1, "2")
	s.loads(ledger.Skipped, "sales_20240401.csv", 2, "1")
	contains(t, s.loads(ledger.Reject, "sales_29990403.csv", 3, "3").Reason, "over a year ahead")
	wrong := s.loads(ledger.Processed, "sales_20240903.csv", 4, "3")
	held := s.loads(ledger.Skipped, "sales_20240404.csv", 5, "4")
	s.ask(ledger.Undone, wrong.ID, undo)
	s.has("2")
	s.ask(ledger.Processed, held.ID, upload.Request{})
	s.has("4")

	s.put("landing/sales_20240405.csv", "id\n5\n")
	s.age("landing/sales_20240405.csv", -time.Hour)
	s.run()
}

func TestPartitionsAreReplacedOneByOne(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: [{name: id, type: long}, {name: p, type: string}], partition_by: [p], mode: replace_partitions}")
	s.sendText("1.csv", 1, "id,p\n1,a\n2,b\n")
	s.run(ledger.Processed)
	s.sendText("3.csv", 3, "id,p\n3,b\n4,c\n")
	third := s.run(ledger.Processed)[0]
	s.has("1", "3", "4")
	s.sendText("2.csv", 2, "id,p\n5,a\n6,b\n7,\n")
	contains(t, fmt.Sprint(s.run(ledger.Processed)[0].Warnings), "1 partition", "p=b")
	s.has("3", "4", "5", "7")
	s.sendText("0.csv", 0, "id,p\n8,a\n")
	s.run(ledger.Skipped)
	s.ask(ledger.Undone, third.ID, undo)
	s.has("2", "5", "7")
}

func TestACorrectionTakesThePlaceOfItsDelivery(t *testing.T) {
	s := diskSite(t)
	s.flow(datedSource, toArchive, datedTable("resend: replace, resend_key: [day]"))
	s.send("sales_20240401.csv", 1, "1", "2")
	s.send("sales_20240402.csv", 2, "3")
	s.run(ledger.Processed, ledger.Processed)
	equal(t, "commits", []int{s.commits()}, 1)
	bad := s.loads(ledger.Reject, "sales_20240401_v2.csv", 3, "x")
	s.loads(ledger.Processed, "sales_20240401_v3.csv", 4, "4")
	s.has("3", "4")
	s.ask(ledger.Reject, bad.ID, upload.Request{})
	s.loads(ledger.Duplicate, "sales_20240401_v3.csv", 5, "4")
	s.loads(ledger.Processed, "sales_20240401.csv", 6, "1", "2")
	s.has("1", "2", "3")
}

func TestTheRestOfAPartialFileJoinsOnlyItsOwnVersion(t *testing.T) {
	s := diskSite(t)
	strict := []string{fromLanding, toArchive, "reject: {threshold: 100%}", "table: {url: @/lake, columns: [{name: id, type: long, max: 5}], resend: replace}"}
	s.flow(strict...)
	a, b := s.loads(ledger.Partial, "a.csv", 1, "1", "6"), s.loads(ledger.Partial, "b.csv", 1, "2", "7")
	contains(t, s.ask(ledger.Partial, a.ID, upload.Request{}).Reason, "no more rows")
	s.loads(ledger.Processed, "b.csv", 2, "3")
	s.flow(fromLanding, toArchive, idTable("resend: replace"))
	s.ask(ledger.Processed, a.ID, upload.Request{})
	s.ask(ledger.Skipped, b.ID, upload.Request{})
	s.has("1", "3", "6")
	s.loads(ledger.Processed, "a.csv", 3, "4")
	s.has("3", "4")
}

func TestAChangeOfSettingDestroysNothing(t *testing.T) {
	for keys, want := range map[string][]string{"mode: replace": {"4"}, "resend: replace": {"3", "4"}} {
		t.Run(keys, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, idTable("mode: append"))
			s.loads(ledger.Processed, "orders.csv", 1, "1")
			s.loads(ledger.Processed, "orders.csv", 2, "2")
			s.loads(ledger.Processed, "other.csv", 3, "3")
			s.flow(fromLanding, toArchive, idTable(keys))
			s.send("orders.csv", 4, "4")
			s.blocks("take_over: true")

			s.flow(fromLanding, toArchive, idTable(keys+", take_over: true"))
			taker := s.run(ledger.Processed)[0]
			s.has(want...)
			s.ask(ledger.Undone, taker.ID, undo)
			s.has("1", "2", "3")

			// Going back frees a blocked file.
			s.flow(fromLanding, toArchive, idTable(keys))
			s.send("orders.csv", 5, "5")
			s.blocks("take_over: true")
			s.flow(fromLanding, toArchive, idTable("mode: append"))
			s.run(ledger.Processed)
			s.has("1", "2", "3", "5")
		})
	}
}

func TestOtherEnginesBesideSnapshots(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("mode: replace"))
	s.loads(ledger.Processed, "a.csv", 1, "1", "2")
	s.deltaRS(`t.optimize.z_order(["id"]); t.create_checkpoint()`)
	second := s.loads(ledger.Processed, "b.csv", 2, "3")
	s.ask(ledger.Undone, second.ID, undo)
	s.loads(ledger.Processed, "c.csv", 3, "4")

	s.deltaRS(`deltalake.write_deltalake(t, pyarrow.table({"id": [9]}), mode="append"); t.optimize.compact()`)
	s.send("d.csv", 4, "5")
	s.blocks("2 rows", "take_over: true")
	s.flow(fromLanding, toArchive, idTable("mode: replace, take_over: true"))
	s.deltaRS(`t.alter.set_table_properties({"delta.appendOnly": "true"})`)
	s.blocks("delta.appendOnly")
	s.deltaRS(`t.alter.set_table_properties({"delta.appendOnly": "false"})`)
	s.run(ledger.Processed)
	s.has("5")
}

func TestACorrectionAfterAnotherEnginesCompaction(t *testing.T) {
	for _, fileID := range []bool{false, true} {
		t.Run(fmt.Sprint("file_id ", fileID), func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, idTable(fmt.Sprint("resend: replace, file_id: ", fileID)))
			s.loads(ledger.Processed, "a.csv", 1, "1")
			s.loads(ledger.Processed, "b.csv", 2, "2")
			s.deltaRS(`t.optimize.compact()`)
			s.send("a.csv", 3, "3")
			if !fileID {
				s.blocks("OPTIMIZE", "file_id: true")
				return
			}
			correction := s.run(ledger.Processed)[0]
			s.has("2", "3")
			s.ask(ledger.Undone, correction.ID, undo)
			s.has("1", "2")
			s.loads(ledger.Processed, "b.csv", 4, "4")
			s.loads(ledger.Processed, "a.csv", 5, "5")
			s.has("4", "5")
		})
	}
}
