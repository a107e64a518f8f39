package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/changes"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	changeColumns = `columns: [{name: op, type: string, store: false, private: false}, {name: id, type: long}, {name: seq, type: long}, {name: amount, type: long}, {name: note, type: string}]`
	byKey         = `mode: merge, keys: [id], delete_when: "op = 'D'", ` + changeColumns
	bySequence    = byKey + ", sequence_by: seq"
)

// sendAt drops a file that was modified so many minutes into a day long ago.
func (s dbSite) sendAt(minute int, name, content string) {
	s.sendFile(name, content, time.Date(2024, time.March, 1, 0, minute, 0, 0, time.UTC))
}

func (s dbSite) sendFile(name, content string, modified time.Time) {
	s.t.Helper()
	s.put("landing/"+name, content)
	must(s.t, os.Chtimes(s.root.URL("landing/"+name), modified, modified))
}

// change sends lines of a change log, and runs the flow.
func (s dbSite) change(minute int, want ledger.Outcome, lines ...string) ledger.Entry {
	s.t.Helper()
	s.sendAt(minute, fmt.Sprintf("c%c.csv", 'a'+minute), changes.Header+"\n"+strings.Join(lines, "\n")+"\n")
	return s.run(want)[0]
}

// replay reads a file again, and returns what has ended by that.
func (s dbSite) replay(id ledger.ID, q upload.Request) []ledger.Entry {
	s.t.Helper()
	r, ended := s.open()
	_, err := upload.Ask(s.t.Context(), r.Set.Flow("f"), id, q)
	must(s.t, errors.Join(err, r.Run(s.t.Context())))
	return ended()
}

func (s dbSite) changed(table string) []string {
	return s.sql("SELECT id, seq, amount, coalesce(note, '') FROM " + table + " ORDER BY id")
}

func modelled(files []changes.File) (rows []string) {
	for _, row := range changes.Table(files) {
		rows = append(rows, fmt.Sprintf("%d|%d|%d|%s", row.Key, row.Seq, row.Amount, row.Note))
	}
	return rows
}

func counted(e ledger.Entry) []int64 { return []int64{*e.RowsInserted, *e.RowsUpdated, *e.RowsDeleted} }

func changeLogsEndAsTheModel(s dbSite) {
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("LAKEDROP_SEEDS"), "3"), 10, 64)
	must(s.t, err)
	for seed := range seeds {
		s.site = newSite(s.t, s.t.TempDir(), s.db.settings)
		table, random := fmt.Sprint("log", seed), rand.New(rand.NewPCG(seed, 1))
		if seed%2 == 1 {
			s.sql("CREATE TABLE " + table + " (id int, seq int, amount int, note varchar(9))")
		}
		s.into(table, bySequence)
		log := changes.Generate(seed, changes.Shape{Keys: 8, Changes: 80, Files: 6, Ties: true, Scattered: seed%4 != 0})
		for i, file := range log.Deliveries {
			s.sendFile(file.Name, string(file.CSV()), file.Modified)
			if random.IntN(4) == 0 && i+1 < len(log.Deliveries) {
				continue
			}
			_, err := s.tryRun()
			must(s.t, err)
			equal(s.t, fmt.Sprintf("rows of seed %d after delivery %d", seed, i), s.changed(table), modelled(log.Deliveries[:i+1])...)
			equal(s.t, "rejected and staged files", slices.Concat(s.files("archive/reject"), s.files("work/v1/rows")))
			if random.IntN(4) == 0 {
				must(s.t, os.RemoveAll(s.root.URL("work")))
			}
		}
	}
}

// changeLogsOutlastKills has three runners race and die at random, while the database crashes and the work area is lost now and then.
func changeLogsOutlastKills(s dbSite) {
	t := s.t
	s.into("killedlog", bySequence)
	line, random := s.commandLine(), rand.New(rand.NewPCG(3, 4))
	log := changes.Generate(7, changes.Shape{Keys: 400, Changes: 4000, Files: int(kills(t)) / 2, Ties: true, Scattered: true})
	var span time.Duration
	var killed int64
	for i, file := range log.Deliveries {
		s.sendFile(file.Name, string(file.CSV()), file.Modified)
		if i == 0 {
			began := time.Now()
			_, err := execute(command(line, "run"))
			must(t, err)
			span = 3 * time.Since(began) / 2
		}
		if i%2 == 0 {
			continue
		}
		wait := startDoomed(t, 3, line, random, span)
		if db := s.db.local; db != nil && i%16 == 7 {
			time.Sleep(time.Duration(random.Int64N(int64(span / 2))))
			must(t, db.Crash())
			must(t, db.Recover(t.Context()))
		}
		if killed += wait(); i%8 == 5 {
			must(t, os.RemoveAll(s.root.URL("work")))
		}
	}
	t.Logf("%d kills, %d deliveries, of which %d were left for the last run", killed, len(log.Deliveries), len(s.files("landing")))
	_, err := execute(command(line, "run"))
	must(t, err)
	equal(t, "rows", s.changed("killedlog"), modelled(log.Files)...)
	equal(t, "landing and rejects", slices.Concat(s.files("landing"), s.files("archive/reject")))
	s.quiet()
}

func aMergeIsCountedOnce(s dbSite) {
	s.into("counted", bySequence+", file_id: true")
	first := s.change(1, ledger.Processed, "I,1,1,1,a", "I,2,2,2,b", "I,3,9,3,c")
	// The first try dies after its commit, and the second must find that out.
	s.sendAt(2, "second.csv", changes.Header+"\nU,1,3,5,x\nD,2,4,,\nU,3,5,0,old\nI,4,6,4,d\nD,77,7,,\n")
	s.inject(func(_, key string) bool { return strings.Contains(key, "/settled/") })
	if _, err := s.tryRun(); err == nil {
		s.t.Fatal("the fault was not met")
	}
	s.inject(nil)
	e := s.run(ledger.Processed)[0]
	equal(s.t, "counts", counted(e), 1, 1, 1)
	contains(s.t, fmt.Sprint(e.Warnings), "1 row changed nothing")
	equal(s.t, "rows", s.changed("counted"), "1|3|5|x", "3|9|3|c", "4|6|4|d")
	_, err := s.ask(first.ID, ledger.Undo)
	contains(s.t, fmt.Sprint(err), "cannot be undone")

	s.change(0, ledger.Processed, "I,77,6,1,late", "I,2,3,1,late")
	equal(s.t, "rows", s.sql("SELECT count(*) FROM counted"), "3")
	s.into("counted", byKey+", sequence_by: amount")
	s.sendAt(3, "other.csv", changes.Header+"\nI,77,1,1,\n")
	s.blocked("another sequence_by")
	// Without its lines a table starts afresh.
	s.sql("DELETE FROM counted; DELETE FROM lakedrop_loads WHERE table_name = 'counted'")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.changed("counted"), "77|1|1|")
}

func mergesTakeTurns(s dbSite) {
	s.into("turns", byKey)
	bad := s.change(1, ledger.Reject, "I,x,0,0,")
	s.sendAt(2, "waits.csv", changes.Header+"\nI,1,0,2,\n")
	s.run()
	ended, err := s.ask(bad.ID, ledger.Dismiss)
	must(s.t, err)
	equal(s.t, "outcomes", []ledger.Outcome{ended[0].Outcome, ended[1].Outcome}, ledger.Dismissed, ledger.Processed)
	must(s.t, os.RemoveAll(s.root.URL("work")))
	contains(s.t, s.change(0, ledger.Reject, "U,1,0,9,").Reason, "it is older than waits.csv")
	s.sendAt(3, "waits.csv", changes.Header+"\nI,1,0,3,\n")
	s.run(ledger.Processed)
	s.sendAt(4, "waits.csv", changes.Header+"\nI,1,0,2,\n")
	back := s.run(ledger.Reject)[0]
	contains(s.t, back.Reason, "earlier file of its name", "database")
	_, err = s.ask(back.ID, ledger.Dismiss)
	must(s.t, err)

	twice := s.change(5, ledger.Reject, "U,1,0,4,", "U,1,0,5,")
	contains(s.t, twice.Reason, "repeated_keys")
	equal(s.t, "rows", s.changed("turns"), "1|0|3|")
	s.into("turns", byKey+", repeated_keys: last")
	s.replay(twice.ID, upload.Request{})
	equal(s.t, "rows", s.changed("turns"), "1|0|5|")
}

func keysThatACollationConfuses(s dbSite) {
	folding := s.db.pick("text COLLATE folding", "varchar(9) COLLATE utf8mb4_general_ci", "nvarchar(9) COLLATE Latin1_General_CI_AI")
	s.sql(s.db.pick("CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false);", "", "") +
		"CREATE TABLE folded (k " + folding + ", seq " + folding + ", v int); CREATE TABLE onefold (k " + folding + " PRIMARY KEY, seq " + folding + ", v int);" +
		"INSERT INTO folded VALUES (NULL, NULL, 0), ('a', NULL, 0)")
	const settings = "mode: merge, keys: [k], sequence_by: seq, columns: [{name: k, type: string}, {name: seq, type: string}, {name: v, type: integer}]"
	for i, table := range []string{"folded", "unfolded"} {
		s.into(table, settings)
		s.sendAt(i, table+"1.csv", "k,seq,v\na,a,1\nA,B,2\n\"a \",a,3\ná,a,4\n,a,5\n")
		s.run(ledger.Partial)
		// As bytes, B is below a.
		s.sendAt(i+2, table+"2.csv", "k,seq,v\na,B,6\nA,a,7\n")
		s.run(ledger.Processed)
		equal(s.t, "rows", s.sql("SELECT v FROM "+table+" WHERE k IS NOT NULL ORDER BY v"), "1", "3", "4", "7")
	}
	equal(s.t, "rows without a key", s.sql("SELECT v FROM folded WHERE k IS NULL"), "0")
	s.into("onefold", settings)
	s.sendAt(4, "lower.csv", "k,seq,v\na,a,1\n")
	s.run(ledger.Processed)
	s.sendAt(5, "upper.csv", "k,seq,v\nA,b,2\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, "the database refused the rows")
	equal(s.t, "rows", s.sql("SELECT k, v FROM onefold"), "a|1")
}

func mergeIntoAnothersTable(s dbSite) {
	s.sql("CREATE TABLE theirs (id decimal(9,2), day date, seq int, amount int NOT NULL, note varchar(3) DEFAULT 'new', extra int);" +
		"INSERT INTO theirs VALUES (1.01, '2024-01-01', 1, 1, 'own', 7), (2, NULL, 1, 1, NULL, 7), (2, NULL, 1, 2, NULL, 7)")
	s.into("theirs", `mode: merge, keys: [id], sequence_by: [day, seq], delete_when: "amount < 0", missing_columns: warn, columns: [{name: id, type: "decimal(9,3)"}]`)
	// Rounded, the key of the deletion would be another row's.
	s.sendAt(1, "a.csv", "id,day,seq,amount\n1.01,2024-01-02,0,5\n1.01,2024-01-01,9,6\n3,2024-01-01,1,7\n1.005,2024-02-01,1,-1\n")
	equal(s.t, "counts", counted(s.run(ledger.Partial)[0]), 1, 1, 0)
	s.sendAt(2, "b.csv", "id,day,seq,amount\n2,2024-01-02,1,9\n")
	s.blocked("twice")
	s.sql("DELETE FROM theirs WHERE amount = 2")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT amount, coalesce(note, '-'), coalesce(extra, 0) FROM theirs ORDER BY id"), "5|own|7", "9|-|7", "7|new|0")
}

func valuesAreKept(s dbSite) {
	const unavailable = "__debezium_unavailable_value"
	s.into("kept", bySequence)
	s.change(1, ledger.Processed, "I,1,10,1,one", "I,2,10,1,two", "I,3,10,1,three", "I,4,10,1,four")
	s.change(3, ledger.Processed, "U,1,30,2,"+unavailable, "U,2,30,2,"+unavailable, "U,2,20,1,between", "U,3,5,1,stale", "U,3,30,2,"+unavailable,
		"D,4,20,,", "I,4,30,2,"+unavailable)
	rows := []string{"1|30|2|one", "2|30|2|between", "3|30|2|three", "4|30|2|"}
	equal(s.t, "rows", s.changed("kept"), rows...)
	s.change(4, ledger.Processed, "U,2,20,1,between")
	late := s.change(2, ledger.Reject, "U,1,20,1,missed")
	contains(s.t, late.Reason, "has kept a value")
	equal(s.t, "rows", s.changed("kept"), rows...)

	s.sendAt(5, "sparse.jsonl", `{"op":"U","id":1,"seq":40,"amount":3}`+"\n"+`{"op":"U","id":2,"seq":40,"amount":3,"note":null}`+"\n")
	asked := s.run(ledger.Reject)[0]
	contains(s.t, asked.Reason, "absent_keys", "database")
	s.into("kept", bySequence+", absent_keys: keep")
	s.replay(asked.ID, upload.Request{})
	equal(s.t, "rows", s.changed("kept")[:2], "1|40|3|one", "2|40|3|")
}

func deletionsAreForgotten(s dbSite) {
	s.into("forgetful", bySequence+", remember_deletes: 90d")
	s.change(3, ledger.Processed, "I,1,1,1,", "D,2,5,,")
	s.change(2, ledger.Processed, "I,2,4,1,")
	equal(s.t, "rows", s.changed("forgetful"), "1|1|1|")
	s.into("forgetful", bySequence+", remember_deletes: 1ms")
	s.change(4, ledger.Processed, "I,2,4,2,")
	contains(s.t, s.change(1, ledger.Reject, "I,3,1,1,").Reason, "remember_deletes")
	equal(s.t, "rows", s.changed("forgetful"), "1|1|1|", "2|4|2|")
}

func tiesThatCannotBeDecided(s dbSite) {
	s.into("tied", bySequence)
	s.change(1, ledger.Processed, "I,1,1,1,", "I,2,1,1,")
	s.change(9, ledger.Processed, "I,3,1,1,")
	s.sql("UPDATE lakedrop_changes SET marks = " + s.db.pick("''", "''", "0x"))
	s.change(2, ledger.Processed, "U,1,1,1,", "U,2,2,2,")
	tie := s.change(3, ledger.Reject, "U,1,1,5,", "I,4,1,1,")
	contains(s.t, tie.Reason, "not known which are the newer")
	s.replay(tie.ID, upload.Request{Force: true})
	equal(s.t, "rows", s.changed("tied"), "1|1|1|", "2|2|2|", "3|1|1|", "4|1|1|")
}

func mergedTableFollowsItsSender(s dbSite) {
	s.into("mergedinto", "mode: merge, keys: [id], sequence_by: v, lineage: true")
	s.sendAt(0, "text.jsonl", `{"id":1,"v":"x9"}`)
	contains(s.t, s.run(ledger.Reject)[0].Reason, "inferred as string")
	s.sendAt(1, "a.jsonl", `{"id":1,"v":1,"tags":["a"]}`+"\n"+`{"id":2,"v":1,"tags":[]}`)
	s.run(ledger.Processed)
	s.sendAt(2, "b.jsonl", `{"id":1,"v":2,"tags":["b"],"more":true}`)
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id, tags, CASE WHEN more IS NULL THEN 0 ELSE 1 END FROM mergedinto ORDER BY id"), `1|["b"]|1`, "2|[]|0")
}

func updatesThatATriggerDrops(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	s.sql(`CREATE TABLE frozen (id bigint GENERATED ALWAYS AS IDENTITY, seq bigint, amount bigint, note text);
		CREATE FUNCTION nothing_at_all() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER frozen BEFORE UPDATE ON frozen FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION nothing_at_all()`)
	s.into("frozen", bySequence)
	s.change(1, ledger.Processed, "I,1,1,1,", "I,2,1,1,")
	contains(s.t, s.change(2, ledger.Reject, "U,1,2,2,", "U,2,2,2,").Reason, "applied only 1 of the 2 rows", "dropped_rows")
	equal(s.t, "rows", s.changed("frozen"), "1|1|1|", "2|1|1|")
}

func restOfAMerge(s dbSite) {
	s.into("rested", strings.Replace(bySequence, "amount, type: long", "amount, type: long, max: 5", 1))
	partial := s.change(1, ledger.Partial, "I,1,1,9,", "U,1,1,1,later", "I,2,1,9,", "D,2,2,,", "I,3,1,9,", "I,4,1,9,")
	s.change(2, ledger.Processed, "U,4,1,2,newer")
	s.into("rested", bySequence)
	equal(s.t, "counts", counted(s.replay(partial.ID, upload.Request{})[0]), 1, 0, 0)
	equal(s.t, "rows", s.changed("rested"), "1|1|1|later", "3|1|9|", "4|1|2|newer")
}

func flowsThatShareATableTakeTurns(s dbSite) {
	s.configure(fmt.Sprintf(`flows:
		  f: {source: {url: @/landing/a}, database: {url: %q, table: sharedby, %s}}
		  g: {source: {url: @/landing/b}, database: {url: %[1]q, table: sharedby, %[2]s}}`, s.db.url, byKey))
	for minute, name := range []string{"b/1.csv", "a/2.csv", "b/3.csv", "a/4.csv"} {
		s.sendAt(minute, name, fmt.Sprintf("%s\nU,1,0,%d,\n", changes.Header, minute))
	}
	s.run(ledger.Processed, ledger.Processed, ledger.Processed, ledger.Processed)
	equal(s.t, "rows", s.changed("sharedby"), "1|0|3|")
}
