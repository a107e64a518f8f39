package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/changes"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestAChangeLogOutlastsAnotherEnginesUpkeepAndTheWorkArea(t *testing.T) {
	for seed, mode := range []string{"merge", "history"} {
		s, log := diskSite(t), changes.Generate(uint64(seed), changes.Shape{Keys: 12, Changes: 300, Files: 10, Ties: true, Scattered: true})
		s.flow("source: {url: @/landing, start_after: beginning}", toArchive, "table: {url: @/lake, mode: "+mode+`, keys: [id], sequence_by: seq, delete_when: "op = 'D'", duplicates: load, `+
			"columns: [{name: op, type: string, store: false}, {name: id, type: long}, {name: seq, type: long}, {name: amount, type: long}, {name: note, type: string}]}")
		for n, f := range log.Deliveries {
			s.put("landing/"+f.Name, string(f.CSV()))
			must(t, os.Chtimes(s.root.URL("landing/"+f.Name), f.Modified, f.Modified))
			_, err := s.tryRun()
			must(t, err)
			if n == len(log.Deliveries)/3 {
				s.deltaRS("t.create_checkpoint()\nt.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)")
				must(t, os.RemoveAll(s.root.URL("work")))
			}
		}
		var want []string
		sql := "select id, seq, amount, coalesce(note, '') n from t order by id"
		for _, r := range changes.Table(log.Files) {
			want = append(want, fmt.Sprintf("%d|%d|%d|%s", r.Key, r.Seq, r.Amount, r.Note))
		}
		if mode == "history" {
			want, sql = nil, "select id, _valid_from, coalesce(_valid_to, 0) e, cast(_is_current as string) c, amount, coalesce(note, '') n from t order by id, _valid_from"
			for _, v := range changes.History(log.Files) {
				want = append(want, fmt.Sprintf("%d|%d|%d|%t|%d|%s", v.Key, v.From, v.To, v.Current(), v.Amount, v.Note))
			}
		}
		equal(t, mode, query(t, s.root.URL("lake"), sql), want...)
	}
}

func TestADeletionIsTakenBackWithItsMerge(t *testing.T) {
	for name, takeBack := range map[string]func(s *site, id ledger.ID){
		"undo":    func(s *site, id ledger.ID) { s.ask(ledger.Undone, id, undo) },
		"RESTORE": func(s *site, _ ledger.ID) { s.deltaRS("t.restore(0)") },
	} {
		t.Run(name, func(t *testing.T) {
			s := feedSite(t, byOp)
			s.merges(ledger.Processed, "1.csv", 1, "1,1,a,I")
			takeBack(s, s.merges(ledger.Processed, "wrong.csv", 2, "1,9,,D", "2,9,,D").ID)
			s.merges(ledger.Processed, "3.csv", 3, "1,2,b,U", "2,2,c,I")
			s.hasRows("1,2,b", "2,2,c")
		})
	}
}

func TestDeletionsHoldNoKeyAndFixTheTypesOfTheirColumns(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, `table: {url: @/lake, mode: merge, keys: [mail, n], sequence_by: at, delete_when: "op = 'D'", types: widen, columns: [`+
		"{name: mail, type: string}, {name: n, type: byte}, {name: at, type: byte}, {name: v, type: byte}, {name: op, type: string, store: false}]}")
	s.sendText("1.csv", 1, "mail,n,at,v,op\nann@example.com,1,5,,D\nbob,1,1,1,I\n")
	s.run(ledger.Processed)
	for _, key := range s.files("lake") {
		if strings.Contains(s.get("lake/"+key), "example.com") {
			t.Errorf("%s holds the deleted key", key)
		}
	}
	for _, column := range []string{"n", "at"} {
		_, err := s.upkeep().Alter(t.Context(), delta.Alteration{Types: []schema.Retype{{Path: column, To: schema.Type{Kind: schema.Long}}}}, upkeep.AlterOptions{Force: true})
		contains(t, fmt.Sprint(err), "deletions that the table remembers")
	}
	s.alter("mail>address", "at>since")
	s.sendText("2.csv", 2, "mail,n,at,v,op\nann@example.com,1,4,1,U\nbob,1,2,300,U\nbob,300,1,1,I\nbob,1,300,1,U\n")
	e := s.run(ledger.Partial)[0]
	equal(t, "rejected rows and advice", []int{int(e.RowsRejected), len(e.Alter)}, 2, 0)
	s.hasRows("bob,1,2,300")

	must(t, os.RemoveAll(s.root.URL("lake/_lakedrop_marks")))
	s.sendText("3.csv", 3, "mail,n,at,v,op\nann@example.com,1,3,1,U\n")
	s.blocks("is gone", "bring a deleted key back")
}

func TestAFileFromBeforeWhatIsRememberedIsRejected(t *testing.T) {
	t.Run("remember_deletes", func(t *testing.T) {
		s := feedSite(t, byOp+", remember_deletes: 90d")
		s.merges(ledger.Processed, "old2.csv", 2, "2,2,b,I")
		s.merges(ledger.Processed, "old1.csv", 1, "3,1,c,I")
		days := func(n int) int { return int(time.Since(someMonday).Minutes()) - n*24*60 }
		s.merges(ledger.Processed, "today.csv", days(1), "1,5,,D")
		s.merges(ledger.Processed, "late.csv", days(80), "1,4,late,U")
		contains(t, s.merges(ledger.Reject, "too-late.csv", days(100), "1,3,late,U").Reason, "older than today.csv", "remember_deletes")
		s.hasRows("2,2,b", "3,1,c")
	})
	t.Run("a new sequence_by", func(t *testing.T) {
		s := feedSite(t, `delete_when: "op = 'D'"`)
		s.merges(ledger.Processed, "before.csv", 5, "1,5,,D")
		s.flow(fromLanding, toArchive, feedTable(byOp))
		s.merges(ledger.Processed, "after.csv", 9, "2,9,,D")
		s.merges(ledger.Processed, "between.csv", 7, "2,7,b,I", "3,7,c,I")
		contains(t, s.merges(ledger.Reject, "older.csv", 1, "1,1,a,I").Reason, "older than after.csv", "deleted up to before.csv")
		s.hasRows("3,7,c")
	})
}

func TestAnUnavailableValueKeepsThatOfTheChangeBefore(t *testing.T) {
	const withheld = `"__debezium_unavailable_value"`
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, mode: merge, keys: [id], sequence_by: at, columns: [{name: id, type: long}, {name: at, type: long}, "+
		"{name: body, type: string, required: true, pattern: '[a-z]+'}, {name: size, type: long, expr: 'length(body)'}, {name: tags, type: 'array<string>'}, "+
		"{name: n, type: 'array<long>'}, {name: mail, type: string, hash_key: 0123456789abcdef}]}")
	s.sendText("1.jsonl", 1, `{"id":1,"at":1,"body":"first","tags":["a"],"n":[1],"mail":"m"}`)
	s.run(ledger.Processed)
	s.sendText("3.jsonl", 3, `{"id":1,"at":5,"body":`+withheld+`,"tags":[`+withheld+`],"n":`+withheld+`,"mail":`+withheld+`}`)
	s.run(ledger.Processed)
	hash := query(t, s.root.URL("lake"), "select mail from t")[0]
	s.hasRows(`1,5,first,5,["a"],[1],` + hash)
	s.sendText("2.csv", 2, "id,at,body,tags,n,mail\n1,3,between,\"[\"\"b\"\"]\",[2],m\n")
	late := s.run(ledger.Processed)[0]
	s.hasRows(`1,5,between,7,["b"],[2],` + hash)
	s.ask(ledger.Undone, late.ID, undo)
	s.hasRows(`1,5,first,5,["a"],[1],` + hash)
}

func TestAKeyThatARecordLeavesOutAsksWhereItHasAValue(t *testing.T) {
	const table = "table: {url: @/lake, mode: merge, keys: [id], %scolumns: [{name: id, type: long}, {name: a, type: string}, {name: b, type: string}]}"
	for answer, want := range map[string][]string{"null": {"1,A,", "2,,"}, "keep": {"1,A,b", "2,a,"}} {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, fmt.Sprintf(table, ""))
		s.sendText("1.jsonl", 1, `{"id":1,"a":"a","b":"b"}`+"\n"+`{"id":2}`)
		s.sendText("2.jsonl", 2, `{"id":2,"a":"a"}`)
		s.sendText("3.jsonl", 3, `{"id":1,"a":"A"}`+"\n"+`{"id":2}`)
		asked := s.run(ledger.Processed, ledger.Processed, ledger.Reject)[2]
		contains(t, asked.Reason, "leaves out", "absent_keys")
		s.hasRows("1,a,b", "2,a,")
		s.flow(fromLanding, toArchive, fmt.Sprintf(table, "absent_keys: "+answer+", "))
		s.ask(ledger.Processed, asked.ID, upload.Request{})
		s.hasRows(want...)
	}
}

func TestFlowsThatWriteOneTableTakeTheirFilesInOneOrder(t *testing.T) {
	s := diskSite(t)
	table := feedTable(`delete_when: "op = 'D'"`)
	s.configure("flows:\n  f:\n    source: {url: @/landing/full}\n    archive: {url: @/archive/full}\n    " + table +
		"\n  changes:\n    source: {url: @/landing/changes}\n    archive: {url: @/archive/changes}\n    " + table)
	s.change("full/1.csv", 1, "1,x,full,I", "2,1,full,I")
	s.change("changes/2.csv", 2, "1,2,changed,U", "2,2,,D")
	s.run(ledger.Reject)
	s.change("full/1.csv", 9, "1,1,full,I", "2,1,full,I")
	s.run(ledger.Processed, ledger.Processed)
	s.hasRows("1,2,changed")
	contains(t, s.merges(ledger.Reject, "full/0.csv", 0, "2,0,old,I").Reason, "older than 2.csv")
	s.quiet()
}
