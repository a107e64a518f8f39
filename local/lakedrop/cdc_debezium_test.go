package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

const debezium = "cdc: debezium"

func TestDebeziumsSchemaGivesTheTypes(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":`
	for _, c := range []struct{ field, sent, column, want string }{
		{`"type":"int32","name":"io.debezium.time.Date"`, "-1", "date", "1969-12-31"},
		{`"type":"int64","name":"io.debezium.time.Timestamp"`, "-1", "timestamp", "1969-12-31T23:59:59.999Z"},
		{`"type":"int64","name":"io.debezium.time.NanoTimestamp"`, "1529507596945104000", "timestamp", "2018-06-20T15:13:16.945104Z"},
		{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2018-06-20T15:13:16+02:00"`, "timestamp", "2018-06-20T13:13:16Z"},
		{`"type":"int64","name":"io.debezium.time.MicroTime"`, "-3020399500000", "string", "-838:59:59.5"},
		{decimal + `{"scale":"2","connect.decimal.precision":"9"}`, `"+w=="`, "decimal(9,2)", "-0.05"},
		{decimal + `{"scale":"0"}`, `"/wAAAAAAAAAA"`, "decimal(38,0)", "-18446744073709551616"},
		{decimal + `{"scale":"-2","connect.decimal.precision":"3"}`, `"Bw=="`, "decimal(5,0)", "700"},
		{decimal + `{"scale":"1","connect.decimal.precision":"65"}`, `"1234"`, "string", "-265882.4"},
		{decimal + `{"scale":"2"}`, "12.5", "decimal(38,2)", "12.50"},
		{`"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":3,"value":"MDk="}`, "string", "12.345"},
		{`"type":"array","items":{"type":"int32","name":"io.debezium.time.Date"}`, "[1,null]", "array<date>", `["1970-01-02",null]`},
		{`"type":"string"`, `"2020-01-01"`, "string", "2020-01-01"},
	} {
		s := newCDCSite(t, debezium, byID)
		s.loads("a.json", event{op: "c", at: 1, fields: `{"type":"int32","field":"id"},{"field":"v",` + c.field + "}", after: `{"id":1,"v":` + c.sent + "}"}.String())
		s.hasTypes("id:integer v:" + c.column + " _sequence:string")
		s.has("v", c.want)
	}
}

func TestWithoutASchemaDebeziumsCountsAndBytesAreNotTakenAsTheyStand(t *testing.T) {
	row := func(values string) string { return event{op: "c", at: 1, after: `{"id":1,` + values + "}"}.String() }
	for values, says := range map[string]string{
		`"price":"B1s="`: "base64", `"price":"AeJA"`: "base64", `"n":{"scale":1,"value":"Bw=="}`: "base64",
		`"order_date":19000`: "a date or a time", `"hired":19800`: "a date or a time", `"placed":1529507596945104`: "a date or a time",
		`"geb":-9000`: "a date or a time", `"hired":3650`: "a date or a time", `"retires":40000`: "a date or a time", `"ends":2932896`: "a date or a time",
		`"geb":-2208988800000`: "a date or a time", `"ends":253402300799000000`: "a date or a time",
	} {
		newCDCSite(t, debezium, byID).sends(ledger.Reject, says, "a.json", row(values))
	}
	s := newCDCSite(t, debezium, byID)
	s.loads("a.json", row(`"name":"Anna","code":"ABCD","quantity":19000,"year":2024,"n":7,"views":900000,"price":"12.50","user_id":1529507596945104`))

	const declared = byID + `, columns: [{name: id, type: long}, {name: day, type: date, format: epoch_days}, {name: price, type: "decimal(12,2)"%s}]`
	s = newCDCSite(t, debezium, fmt.Sprintf(declared, ""))
	s.sends(ledger.Reject, "format: base64", "a.json", row(`"day":1,"price":"1234"`))
	s.loads("b.json", row(`"day":1,"price":"12.34"`))
	s.has("day price", "1970-01-02|12.34")
	s = newCDCSite(t, debezium, fmt.Sprintf(declared, ", format: base64"))
	s.loads("a.json", row(`"day":1,"price":"1234"`))
	s.has("price", "-26588.24")
}

func TestEventsThatAreNoRowsOrBadOnes(t *testing.T) {
	s := newCDCSite(t, debezium, byID)
	s.loads("tombstones.json", "null\n", `{"schema":null,"payload":null}`+"\n")
	e := s.sends(ledger.Partial, "", "a.json", "null\n", `{"ts_ms":1}`+"\n", `{"status":"END","id":"7","data_collections":[]}`+"\n", lines(change("c", 1, 1, "a"), change("x", 2, 2, "b")),
		strings.Replace(lines(change("c", 3, 3, "c")), `"lsn":93`, `"lsn":null`, 1), `{"id":4,"v":"d"}`+"\n", "{broken\n", lines(event{op: "d", at: 5}, change("c", 6, 6, "f")))
	s.has("id v", "1|a", "6|f")
	rejects := fileText(t, e.RejectsAt)
	wantText(t, rejects, `"line":5`, "no operation of Debezium", "no position", "no change event", "not valid JSON", "no row in before")
	if e.RowsRead != 7 || e.RowsRejected != 5 {
		t.Errorf("%d of %d rows were rejected", e.RowsRejected, e.RowsRead)
	}
}

func TestEventsAsAnIndentedArray(t *testing.T) {
	first := event{op: "c", at: 1, after: `{"id":1,"v":{"a":[1,2]}}`}
	var text bytes.Buffer
	if err := json.Indent(&text, []byte("["+first.String()+",null,"+event{op: "c", at: 2, after: `{"id":"two"}`}.String()+"]"), "", "  "); err != nil {
		t.Fatal(err)
	}
	s := newCDCSite(t, debezium, byID+`, columns: [{name: id, type: long}, {name: v, type: "struct<a:array<long>>"}]`)
	wantText(t, fileText(t, s.sends(ledger.Partial, "", "a.json", text.String()).RejectsAt), `"line":28`, "transaction")
	s.has("id v", `1|{"a":[1,2]}`)
}

func TestAMixtureOfTablesNeedsSkipWhen(t *testing.T) {
	other := event{op: "c", at: 2, table: "users", after: `{"id":"ann","email":"a@example.com"}`}
	mixed := lines(change("c", 1, 1, "a"), other, event{op: "d", at: 3, table: "users", before: `{"id":1}`}, event{op: "t", at: 4, table: "users"}, change("c", 5, 2, "test"))
	newCDCSite(t, debezium, byID).sends(ledger.Reject, `"shop.public.orders" and "shop.public.users"`, "a.json", mixed)
	for _, keys := range []string{
		byID + `, skip_when: "_table <> 'orders' or v = 'test'"`,
		byID + `, skip_when: "v = 'test' or t <> 'orders'", columns: [{name: id, type: long}, {name: v, type: string}, {name: t, type: string, from: [source.table], store: false, private: false}]`,
	} {
		s := newCDCSite(t, debezium, keys)
		if e := s.loads("a.json", mixed); e.RowsSkipped != 4 {
			t.Errorf("%d rows were skipped", e.RowsSkipped)
		}
		s.hasTypes("id:long v:string _sequence:string")
		s.has("id v", "1|a")
	}
}

func TestAnUpdateOfTheKeyRemovesTheOldRow(t *testing.T) {
	s := newCDCSite(t, debezium, "mode: merge, keys: [v]")
	s.loads("a.json", lines(change("c", 1, 1, "a"), event{op: "u", at: 2, before: `{"id":1,"v":"a"}`, after: `{"id":1,"v":"b"}`}))
	s.has("id v", "1|b")
}

func TestAnUnavailableValueIsThatOfTheChangeBefore(t *testing.T) {
	const text, packed = `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	row := func(op string, at int64, id int, v, b string) string {
		return event{op: op, at: at, after: fmt.Sprintf(`{"id":%d,"n":%d,"v":%s,"b":%s}`, id, at, v, b)}.String()
	}
	s := newCDCSite(t, debezium, byID+", columns: [{name: id, type: long}, {name: n, type: long}, {name: v, type: string}, {name: b, type: binary}]")
	s.loads("a.json", row("c", 1, 1, `"large"`, `"AP8i"`))
	s.sends(ledger.Partial, "REPLICA IDENTITY FULL", "b.json", row("u", 2, 1, text, packed), row("c", 3, 2, text, "null"))
	s.has("id n v b", "1|2|large|0x00ff22")
}

func TestALongTransactionIsNoLogThatStartsAgain(t *testing.T) {
	s := newCDCSite(t, debezium, byID)
	s.loads("a.json", lines(change("c", 50, 1, "a")))
	s.loads("b.json", strings.Replace(lines(change("c", 10, 2, "b").on(60)), `[\"99\"`, `[\"141\"`, 1))
	s.has("id v", "1|a", "2|b")
}

// truncateOfDebezium checks the rows with has, whatever the target.
func truncateOfDebezium(s *cdcSite, has func(want ...string)) {
	s.loads("a.json", lines(change("r", 1, 1, "a"), change("c", 2, 2, "a"), change("d", 3, 9, "")))
	id := s.startsAgain("truncate", "b.json", lines(change("c", 5, 3, "gone"), change("t", 6, 0, ""), change("c", 7, 4, "b")))
	s.drop("c.json", lines(change("c", 8, 5, "c")))
	s.runs()
	s.do("replay", id, "--restart")
	has("4|b", "5|c")
	s.loads("late.json", lines(change("c", 4, 6, "gone"), change("t", 6, 0, ""), change("c", 9, 1, "again")))
	has("1|again", "4|b", "5|c")
	s.do("replay", s.startsAgain("truncate", "d.json", lines(change("t", 10, 0, ""))), "--restart")
	has()
}

func TestATruncateWaitsForARestart(t *testing.T) {
	s := newCDCSite(t, debezium, byID)
	truncateOfDebezium(s, func(want ...string) { t.Helper(); s.has("id v", want...) })
}

func secondSnapshot(s *cdcSite, has func(want ...string)) {
	s.loads("a.json", lines(change("r", 1, 1, "a"), change("r", 1, 2, "a"), change("u", 2, 1, "old")))
	s.startsAgain("second full load", "b.json", lines(change("c", 3, 7, "gone"), change("r", 20, 1, "b")))
	id := s.startsAgain("second full load", "c.json", lines(change("r", 20, 3, "b").on(21), change("c", 19, 4, "open").on(22)))
	s.do("replay", id, "--restart")
	has("1|b", "3|b", "4|open")
}

// logThatStartsAgain also has a deletion and a kept value to be forgotten, and a file of the new run that comes before the restart.
func logThatStartsAgain(s *cdcSite, has func(want ...string)) {
	s.loads("a.json", lines(change("c", 50, 1, "a"), change("d", 51, 2, ""), change("c", 52, 3, "a")))
	s.loads("b.json", lines(change("u", 53, 3, "__debezium_unavailable_value")))
	id := s.startsAgain("positions start again", "c.json", lines(change("c", 1, 2, "b").on(100)))
	s.drop("d.json", lines(change("c", 2, 3, "c").on(101)))
	s.do("run")
	for range 2 {
		s.do("replay", id, "--restart")
		has("2|b", "3|c")
	}
	s.loads("e.json", lines(change("d", 3, 2, "").on(102), change("c", 4, 1, "d").on(103)))
	has("1|d", "3|c")
}

func feedAfterALostWorkArea(s *cdcSite, has func(want ...string)) {
	lose := func() {
		if err := os.RemoveAll(filepath.Join(s.dir, ".lakedrop")); err != nil {
			s.t.Fatal(err)
		}
	}
	s.loads("a.json", lines(change("r", 1, 1, "a")))
	s.loads("b.json", lines(change("u", 2, 1, "b")))
	lose()
	s.loads("c.json", lines(change("r", 1, 2, "a")))
	lose()
	s.do("replay", s.startsAgain("second full load", "d.json", lines(change("r", 20, 3, "c"))), "--restart")
	lose()
	s.loads("e.json", lines(change("c", 5, 9, "gone"), change("r", 20, 4, "c"), change("c", 30, 5, "d")))
	has("3|c", "4|c", "5|d")
	lose()
	s.startsAgain("positions start again", "f.json", lines(change("c", 25, 6, "e").on(100)))
}

func TestASecondSnapshotWaitsForARestart(t *testing.T) {
	for _, story := range []func(*cdcSite, func(...string)){secondSnapshot, logThatStartsAgain, feedAfterALostWorkArea} {
		s := newCDCSite(t, debezium, byID)
		story(s, func(want ...string) { t.Helper(); s.has("id v", want...) })
	}
}

func TestAFileOfDeletionsLacksNoColumn(t *testing.T) {
	s := newCDCSite(t, debezium, byID)
	s.loads("a.json", lines(change("c", 1, 1, "a"), change("c", 2, 2, "a")))
	if e := s.loads("b.json", lines(event{op: "d", at: 3, before: `{"id":1}`})); len(e.Warnings) > 0 {
		t.Errorf("it warns: %q", e.Warnings)
	}
	wantText(t, fmt.Sprint(s.loads("c.json", lines(event{op: "u", at: 4, after: `{"id":2}`})).Warnings), "left null")
}

func TestInitListsTheColumnsThatItLeavesUndeclared(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "events.json", lines(event{op: "c", at: 1, after: `{"id":1,"day":19000}`}))
	runHere(t, 0, "init", "events.json", "--keys", "id")
	wantText(t, fileText(t, "lakedrop.yaml"), "# columns:", "#   - {name: id, type: long", "#   - {name: day, type: date")
	runHere(t, exitRejected, "run")
}

func TestALogThatStartsAgainWaitsForARestartWhichCanBeUndone(t *testing.T) {
	for _, source := range []string{ofPostgreSQL, ofMySQL, ofSQLServer} {
		of := func(e event) string { e.source = source; return e.String() }
		s := newCDCSite(t, debezium, byID)
		s.loads("a.json", of(change("c", 50, 1, "a")), of(change("d", 51, 2, "")))
		again := []string{of(change("c", 52, 3, "gone")), of(change("c", 1, 2, "b").on(100))}
		id := s.startsAgain("positions start again", "b.json", again...)
		s.do("replay", id, "--restart")
		s.has("id v", "2|b")
		s.startsAgain("the log has started again since", "late.json", of(change("c", 60, 4, "gone")))
		s.do("undo", id)
		s.has("id v", "1|a")
		s.startsAgain("positions start again", "c.json", of(change("c", 2, 5, "c").on(101)))
	}
}

func TestInitAndLoadTakeBothFeeds(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "shop/orders/"+changes1, "I,1,a\nD,2,\n")
	putFile(t, "events", lines(event{op: "c", at: 1, fields: `{"type":"int32","field":"id"},{"type":"int32","name":"io.debezium.time.Date","field":"day"}`, after: `{"id":1,"day":3}`}))
	for sample, has := range map[string][]string{
		"shop/orders/" + changes1: {"  orders:", "cdc: dms", "name: column_2, type: string"},
		"events":                  {"cdc: debezium", "name: day, type: date"},
	} {
		config := filepath.Join(t.TempDir(), "lakedrop.yaml")
		out, _ := runHere(t, 0, "init", sample, "-c", config)
		wantText(t, out, "primary key")
		text := fileText(t, config)
		wantText(t, text, append(has, "mode: merge", "keys: []")...)
		_, notes := runHere(t, 2, "run", "-c", config)
		wantText(t, notes, "needs keys")
		putFile(t, config, strings.NewReplacer("keys: []", "keys: [id]", "column_1", "id").Replace(text))
		out, _ = runHere(t, 0, "check", sample, "-c", config)
		wantText(t, out, "processed")
		out, _ = runHere(t, 0, "run", "-c", config)
		wantText(t, out, "1 processed")
	}

	flags := []string{"--table", "lake", "--cdc", "dms", "--mode", "merge", "--keys", "id"}
	putFile(t, load1, "id,v\n1,a\n2,b\n")
	runHere(t, 0, append([]string{"load", load1}, flags...)...)
	runHere(t, 0, append([]string{"load", "shop/orders/" + changes1}, flags...)...)
	s := &cdcSite{t: t, dir: "."}
	s.dir, _ = filepath.Abs(".")
	s.has("id v", "1|a")
	putFile(t, load1, "id,v\n3,c\n")
	out, notes := runHere(t, 3, append([]string{"load", load1}, flags...)...)
	wantText(t, out+notes, "--restart")
	runHere(t, 0, append([]string{"replay", shownID.FindString(out[strings.Index(out, "lakedrop replay"):]), "--restart"}, flags...)...)
	s.has("id v", "3|c")
}
