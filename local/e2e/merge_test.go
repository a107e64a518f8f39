package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/internal/inspect"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	feedHeader = "id,at,name,op\n"
	byOp       = `sequence_by: at, delete_when: "op = 'D'"`
)

// feedTable merges by id, with more keys.
func feedTable(keys string) string {
	return "table: {url: @/lake, mode: merge, keys: [id], " + keys + ", columns: [{name: id, type: long}, {name: at, type: long}, " +
		"{name: name, type: string, required: true}, {name: op, type: string, store: false}]}"
}

func feedSite(t *testing.T, keys string) *site {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "reject: {threshold: 50%}", feedTable(keys))
	return s
}

func (s *site) change(name string, minute int, lines ...string) {
	s.t.Helper()
	s.sendText(name, minute, feedHeader+strings.Join(lines, "\n")+"\n")
}

func (s *site) merges(want ledger.Outcome, name string, minute int, lines ...string) ledger.Entry {
	s.t.Helper()
	s.change(name, minute, lines...)
	return s.run(want)[0]
}

// hasRows checks all of the table's cells, as lakedrop reads them.
func (s *site) hasRows(want ...string) {
	s.t.Helper()
	table, err := inspect.Read(s.t.Context(), s.root.Sub("lake"), 1000)
	must(s.t, err)
	var got []string
	for _, row := range table.FirstRows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cell != nil {
				cells[i] = *cell
			}
		}
		got = append(got, strings.Join(cells, ","))
	}
	slices.Sort(got)
	equal(s.t, "rows", got, want...)
}

func counts(e ledger.Entry) []int64 {
	return []int64{e.RowsLoaded, *e.RowsInserted, *e.RowsUpdated, *e.RowsDeleted}
}

// waiting is what status says of the files that wait.
func (s *site) waiting() string {
	r, _ := s.open()
	held, err := deltalog.Held(s.t.Context(), r.Set.Flows[0])
	must(s.t, err)
	return fmt.Sprint(len(held), held)
}

func TestAMergeInsertsUpdatesAndDeletes(t *testing.T) {
	s := feedSite(t, byOp)
	equal(t, "counts", counts(s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I", "2,1,b,I", "3,5,c,I", "3,2,old,U", "9,1,,D")), 5, 3, 0, 0)
	e := s.merges(ledger.Partial, "2.csv", 2, "1,2,first,U", "1,2,second,U", "2,2,,D", "3,4,stale,U", "4,1,d,", ",1,nokey,I", "5,,nosequence,I", "6,1,,I", ",1,,D")
	equal(t, "counts", counts(e), 5, 1, 1, 1)
	contains(t, fmt.Sprint(e.Warnings), "1 row changed nothing")
	s.hasRows("1,2,second", "3,5,c", "4,1,d")

	contains(t, fmt.Sprint(s.merges(ledger.Processed, "late.csv", 3, "2,1,back,I").Warnings), "1 row changed nothing")
	s.merges(ledger.Processed, "3.csv", 3, "2,2,back,I")
	s.merges(ledger.Duplicate, "1.csv", 4, "1,1,a,I", "2,1,b,I", "3,5,c,I", "3,2,old,U", "9,1,,D")
	s.hasRows("1,2,second", "2,2,back", "3,5,c", "4,1,d")
	s.quiet()
	for _, key := range s.files("lake") {
		if !strings.HasPrefix(key, "_delta_log") && strings.Contains(s.get("lake/"+key), "_lakedrop_action") {
			t.Errorf("the staged file %s remains", key)
		}
	}
}

func TestAColumnThatAChangeFileLacksKeepsItsValue(t *testing.T) {
	s := feedSite(t, byOp+", new_columns: add, missing_columns: warn")
	s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I", "2,1,b,I")
	s.sendText("2.csv", 2, "id,at,city,op\n1,2,Oslo,U\n")
	s.sendText("3.jsonl", 3, `{"id":1,"at":3,"name":"A"}`+"\n")
	s.sendText("4.csv", 4, "id,at,op\n2,2,D\n")
	s.run(ledger.Processed, ledger.Processed, ledger.Processed)
	s.hasRows("1,3,A,Oslo")

	s.sendText("5.csv", 5, "id,at,city,town,op\n1,4,Bergen,x,U\n7,1,Rome,y,I\n")
	contains(t, s.run(ledger.Reject)[0].Reason, "name is required")
	// Under another name, the column of operations would be added, and its deletes taken for updates.
	s.sendText("5.csv", 5, "id,at,operation\n1,4,D\n")
	contains(t, s.run(ledger.Reject)[0].Reason, `"op"`, "new ones", "renamed")
	s.sendText("5.csv", 6, "at,name\n1,a\n")
	contains(t, s.run(ledger.Reject)[0].Reason, "lacks required columns", "id")
	s.hasRows("1,3,A,Oslo")
}

func TestLaterChangesWaitForARejectedFile(t *testing.T) {
	for name, release := range map[string]func(s *site, id ledger.ID) string{
		"resent": func(s *site, _ ledger.ID) string {
			s.change("2.csv", 9, "1,1,mended,U", "2,1,mended,I")
			s.run(ledger.Processed, ledger.Processed, ledger.Processed)
			return "2,1,mended"
		},
		"replayed": func(s *site, id ledger.ID) string {
			s.flow(fromLanding, toArchive, "format: {null_values: ['?']}", feedTable("duplicates: same_name"))
			s.ask(ledger.Processed, id, upload.Request{})
			return "2,,odd"
		},
		"dismissed": func(s *site, id ledger.ID) string {
			s.ask(ledger.Dismissed, id, dismiss)
			return "2,1,b"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := feedSite(t, "duplicates: same_name")
			s.change("1.csv", 1, "1,1,a,I", "2,1,b,I")
			s.change("2.csv", 2, "1,?,odd,U", "2,?,odd,U")
			s.change("10.csv", 2, "1,1,third,U")
			s.change("0.csv", 3, "1,1,last,U")
			rejected := s.run(ledger.Processed, ledger.Reject)[1]
			s.run()
			s.hasRows("1,1,a", "2,1,b")
			contains(t, s.waiting(), "2 map", "2.csv", "was rejected", "lakedrop dismiss "+string(rejected.ID))

			second := release(s, rejected.ID)
			s.hasRows("1,1,last", second)
			s.quiet()
			contains(t, s.merges(ledger.Reject, "late.csv", 0, "1,1,late,U").Reason, "older than 0.csv")
			s.merges(ledger.Processed, "next.csv", 20, "1,1,next,U")
			equal(t, "notes", s.files("work/v1/state/f/holds"))
		})
	}
}

func TestAChangeFileWaitsForAnOlderOneThatCannotBeReadYet(t *testing.T) {
	s := diskSite(t)
	source := `source: {url: @/landing, pattern: 'sales_(?P<day>\d{8})\.csv', min_age: %s}`
	s.flow(fmt.Sprintf(source, "1h"), datedTable("mode: merge, keys: [id], order_by: day"))
	s.put("landing/sales_20240401.csv", "id\n1\n2\n")
	s.send("sales_20240402.csv", 1, "1")
	s.run()
	contains(t, s.waiting(), "sales_20240401.csv", "has not finished")
	s.flow(fmt.Sprintf(source, "0s"), datedTable("mode: merge, keys: [id], order_by: day"))
	s.run(ledger.Processed, ledger.Processed)
	s.hasRows("1,2024-04-02", "2,2024-04-01")
}

func TestAChangeFileWaitsForAnOlderOneThatLacksItsControlFile(t *testing.T) {
	s := diskSite(t)
	s.flow("source: {url: @/landing, control: {name: '{{.Name}}.done'}}", toArchive, feedTable("duplicates: same_name"))
	s.change("1.csv", 1, "1,1,older,I")
	s.change("2.csv", 2, "1,1,newer,U")
	s.put("landing/2.csv.done", "")
	s.run()
	s.put("landing/1.csv.done", "")
	s.run(ledger.Processed, ledger.Processed)
	s.hasRows("1,1,newer")
}

func TestWithASequenceAloneFilesApplyInAnyOrder(t *testing.T) {
	s := feedSite(t, "sequence_by: at")
	s.merges(ledger.Reject, "bad.csv", 0, "x,1,a,")
	s.merges(ledger.Processed, "new.csv", 5, "1,1,new,", "2,1,new,", "3,2,new,")
	s.joinFiles()
	s.merges(ledger.Processed, "old.csv", 1, "1,1,old,", "2,2,old,", "3,1,old,", "4,1,old,")
	s.merges(ledger.Processed, "middle.csv", 3, "1,1,middle,", "4,1,middle,")
	s.hasRows("1,1,new", "2,2,old", "3,2,new", "4,1,middle")
}

func TestTheRestOfAChangeFileKeepsItsPlace(t *testing.T) {
	s := diskSite(t)
	table := "table: {url: @/lake, mode: merge, keys: [id], repeated_keys: last, columns: [{name: id, type: long}, {name: at, type: long%s}]}"
	s.flow(fromLanding, toArchive, "reject: {threshold: 90%}", fmt.Sprintf(table, ", max: 5"))
	s.sendText("1.csv", 1, "id,at\n1,6\n1,1\n2,2\n2,7\n3,9\n")
	id := s.run(ledger.Partial)[0].ID
	s.flow(fromLanding, toArchive, "reject: {threshold: 90%}", fmt.Sprintf(table, ", max: 8"))
	equal(t, "counts", counts(s.ask(ledger.Partial, id, upload.Request{})), 2, 0, 1, 0)
	s.hasRows("1,1", "2,7")

	s.sendText("2.csv", 2, "id,at\n4,4\n")
	s.run(ledger.Processed)
	s.flow(fromLanding, toArchive, fmt.Sprintf(table, ""))
	contains(t, s.ask(ledger.Reject, id, upload.Request{}).Reason, "older than 2.csv")
	s.ask(ledger.Undone, id, undo)
	s.hasRows("4,4")
}

func TestUndoOfAMerge(t *testing.T) {
	s := feedSite(t, byOp)
	first := s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I", "2,1,b,I", "3,1,c,I")
	wrong := s.merges(ledger.Processed, "2.csv", 5, "1,2,wrong,U", "2,2,,D", "4,2,wrong,I")
	later := s.merges(ledger.Processed, "3.csv", 6, "2,3,,D")
	s.joinFiles()
	s.refuses(first.ID, undo, "undo the later files first")
	s.refuses(wrong.ID, undo, "3.csv", "may have built on")
	s.passesOver(wrong.ID, reload, "today's configuration already")
	s.flow(fromLanding, toArchive, "format: {null_values: ['?']}", feedTable(byOp))
	s.refuses(wrong.ID, reload, "undo it and send it again")

	s.ask(ledger.Undone, later.ID, undo)
	contains(t, s.ask(ledger.Undone, wrong.ID, upload.Request{Action: ledger.Undo, DryRun: true}).Reason, "2 rows taken out, and 2 rows")
	s.hasRows("1,2,wrong", "3,1,c", "4,2,wrong")
	s.ask(ledger.Undone, wrong.ID, undo)
	s.passesOver(wrong.ID, undo, "undone already")
	s.hasRows("1,1,a", "2,1,b", "3,1,c")
	// The mark is back, and the same bytes load again.
	s.merges(ledger.Processed, "2.csv", 2, "1,2,wrong,U", "2,2,,D", "4,2,wrong,I")
	equal(t, "delta-rs", query(t, s.root.URL("lake"), "select id, name from t order by id"), "1|wrong", "3|c", "4|wrong")
}

func TestAMergeThatCannotBeRightChangesNothing(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("duplicates: same_name"))
	s.loads(ledger.Processed, "a.csv", 1, "1", "2")
	double := s.loads(ledger.Processed, "b.csv", 2, "1")
	s.send("c.csv", 3, "1", "3")
	for keys, says := range map[string]string{
		"keys: [code]": `keys names "code"`, `keys: [id], delete_when: "op = 'D'"`: "store: false", "keys: [id], sequence_by: at": `sequence_by names "at"`,
	} {
		s.flow(fromLanding, toArchive, idTable("mode: merge, "+keys))
		s.blocks(says)
	}
	s.flow(fromLanding, toArchive, idTable("mode: merge, keys: [id]"))
	s.blocks(`holds a key twice (id = "1")`, "does not guess")
	s.ask(ledger.Undone, double.ID, undo)

	s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, "lake/_delta_log/0") })
	s.blocks("injected")
	s.has("1", "2")
	s.inject(nil)
	s.run(ledger.Processed)
	s.has("1", "2", "3")

	s.deltaRS(`t.alter.set_table_properties({"delta.appendOnly": "true"})`)
	s.send("d.csv", 4, "1")
	s.blocks("appendOnly")
}
