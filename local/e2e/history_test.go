package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func historyTable(keys string) string {
	return strings.Replace(feedTable(keys), "mode: merge", "mode: history", 1)
}

func TestAHistoryCanBeUndoneCompactedAlteredAndRebuilt(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, historyTable(byOp))
	first := s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I", "1,7,a,U", "2,1,b,I")
	second := s.merges(ledger.Processed, "2.csv", 2, "1,4,late,U", "2,3,,D", "3,3,c,I")
	equal(t, "counts", slices.Concat(counts(first), counts(second), []int64{second.RowsRemoved}), 3, 2, 0, 0, 3, 1, 1, 1, 0)
	all := []string{"1,1,a,1,4,false", "1,4,late,4,7,false", "1,7,a,7,,true", "2,1,b,1,3,false", "3,3,c,3,,true"}
	s.hasRows(all...)

	s.joinFiles()
	s.alter("name>title", "at>since")
	_, err := s.upkeep().Alter(t.Context(), delta.Alteration{Renames: []delta.Rename{{Path: "_valid_to", To: "until"}}}, upkeep.AlterOptions{})
	contains(t, fmt.Sprint(err), "columns of a history")
	s.refuses(first.ID, undo, "2.csv", "undo the later files first")
	s.ask(ledger.Undone, second.ID, undo)
	s.hasRows("1,1,a,1,,true", "2,1,b,1,,true")
	second = s.merges(ledger.Processed, "2.csv", 2, "1,4,late,U", "2,3,,D", "3,3,c,I")
	s.hasRows(all...)

	s.flow(fromLanding, toArchive, strings.Replace(historyTable(byOp), "@/lake", "@/rebuilt", 1))
	must(t, s.reloadAll(reload, second, first))
	equal(t, "delta-rs", query(t, s.root.URL("rebuilt"), "select id, name from t where _valid_from <= 5 and (_valid_to > 5 or _is_current) order by id"), "1|late", "3|c")
}

func TestOnlyAHistoryWritesAHistory(t *testing.T) {
	s := feedSite(t, byOp)
	s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I")
	s.flow(fromLanding, toArchive, historyTable(byOp))
	s.change("2.csv", 2, "1,2,b,U")
	s.blocks("so it is no history")

	s = diskSite(t)
	s.flow(fromLanding, toArchive, historyTable(byOp))
	s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I")
	s.flow(fromLanding, toArchive, feedTable(byOp))
	s.change("2.csv", 2, "1,2,b,U")
	s.blocks("is a history")
}

func TestAHistoryOfSnapshots(t *testing.T) {
	s := diskSite(t)
	s.flow(`source: {url: @/landing, pattern: '(?P<day>[\d-]+)\.csv'}`, toArchive, "table: {url: @/lake, mode: history, snapshot: true, keys: [id], order_by: day, max_shrink: 70%, lineage: true, "+
		"columns: [{name: id, type: long}, {name: name, type: string}, {name: day, type: date, from_path: day}]}")
	minute := 0
	send := func(want ledger.Outcome, day string, lines ...string) ledger.Entry {
		t.Helper()
		minute++
		s.sendText("2024-04-"+day+".csv", minute, "id,name\n"+strings.Join(lines, "\n"))
		return s.run(want)[0]
	}
	has := func(want ...string) {
		t.Helper()
		equal(t, "versions", query(t, s.root.URL("lake"), "select id, name, extract(day from _valid_from) f, extract(day from _valid_to) e from t order by id, f"), want...)
	}
	send(ledger.Processed, "01", "1,a", "2,b", "3,c")
	send(ledger.Processed, "02", "1,a", "2,b", "3,c")
	equal(t, "counts", counts(send(ledger.Processed, "04", "1,a", "2,wrong", "4,wrong")), 3, 1, 1, 1)
	send(ledger.Processed, "04", "2,b", "3,c", "5,e")
	has("1|a|1|4", "2|b|1|None", "3|c|1|None", "5|e|4|None")

	late := send(ledger.Reject, "03", "1,a", "2,b")
	contains(t, late.Reason, "older than 2024-04-04.csv")
	contains(t, s.ask(ledger.Reject, late.ID, upload.Request{Force: true}).Reason, "later snapshot")
	contains(t, send(ledger.Reject, "05", "7,x", "8,y", "9,z").Reason, "0 rows of the current keys", "max_shrink")
	empty := send(ledger.Reject, "05")
	contains(t, empty.Reason, "no rows")
	s.ask(ledger.Processed, empty.ID, upload.Request{Given: ledger.Given{Accept: question.Decided{question.MaxShrink}}})
	has("1|a|1|4", "2|b|1|5", "3|c|1|5", "5|e|4|5")
}

// followFeed has delta-rs apply the change data feed, version by version, and hold the result against the table at each.
const followFeed = `
import collections, json, sys, pyarrow
from deltalake import DeltaTable
table, rows, kinds = DeltaTable(sys.argv[1]), collections.Counter(), set()
names = [field.name for field in table.schema().fields]
cells = lambda row: tuple(row[name] for name in names)
feed = pyarrow.table(table.load_cdf(starting_version=0).read_all()).to_pylist()
for version in range(table.version() + 1):
    for row in (row for row in feed if row["_commit_version"] == version):
        rows[cells(row)] += 1 if row["_change_type"] in ("insert", "update_postimage") else -1
        kinds.add(row["_change_type"])
    held = collections.Counter(map(cells, DeltaTable(sys.argv[1], version=version).to_pyarrow_table().to_pylist()))
    assert rows == held, (version, rows, held)
print(json.dumps(sorted(kinds) + [str(table.protocol().min_reader_version)]))
`

func TestTheChangeDataFeedFollowsEveryModeAndItsUndo(t *testing.T) {
	const columns = "properties: {delta.enableChangeDataFeed: true}, columns: [{name: id, type: long}, {name: at, type: long}, {name: name, type: string}, {name: op, type: string}]}"
	whole, byKey := []string{"delete", "insert", "1"}, []string{"delete", "insert", "update_postimage", "update_preimage", "1"}
	for keys, want := range map[string][]string{
		"resend: add": whole, "resend: replace": whole, "mode: replace": whole, "mode: replace_partitions, partition_by: [op]": whole,
		"mode: merge, keys: [id], " + byOp: byKey, "mode: history, keys: [id], partition_by: [name], " + byOp: byKey,
	} {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, "table: {url: @/lake, "+keys+", "+columns)
		s.merges(ledger.Processed, "a.csv", 1, "1,1,a,U", "2,1,b,U", "3,1,c,I")
		s.merges(ledger.Processed, "b.csv", 2, "4,1,d,U", "1,9,a,U")
		if !strings.Contains(keys, "partition_by") {
			s.joinFiles()
		}
		s.ask(ledger.Undone, s.merges(ledger.Processed, "a.csv", 3, "1,5,e,U", "2,2,b,D", "5,2,f,U").ID, undo)
		var got []string
		must(t, json.Unmarshal(testenv.Python(t, followFeed, s.root.URL("lake")), &got))
		equal(t, keys, got, want...)
	}
}
