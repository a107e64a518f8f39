package convert

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func shaped(t testing.TB, columns string, more ...string) setting {
	t.Helper()
	for i := range more {
		if !strings.HasPrefix(more[i], "format.") {
			more[i] = "table." + more[i]
		}
	}
	return written(t, keys(append(more, "table.columns: ["+columns+"]")...)...)
}

// asParquet gives the data file that some JSON makes.
func asParquet(t *testing.T, lines string, settings ...setting) string {
	t.Helper()
	job := jobFor(t, lines, append(settings, arrivedAs("a.jsonl"))...)
	result, err := Run(t.Context(), job)
	if err != nil || len(result.Files) != 1 {
		t.Fatal(err, result.Refusal)
	}
	data, err := job.Out.Get(t.Context(), result.Files[0].Key)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const shapedOrders = `{name: city, type: string, from: [customer.address.city]}, {name: placed_at, type: timestamp},
	{name: day, type: date, expr: "date(placed_at)"}, {name: country, type: string, expr: "upper(trim(country))"},
	{name: net, type: "decimal(12,2)", expr: "round(gross / 1.25, 2)"}, {name: gross, type: "decimal(12,2)", store: false, private: false},
	{name: is_test, type: boolean, store: false, private: false}`

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryFormatIsShapedAlike(t *testing.T) {
	rows := [][]string{
		{"Oslo", "2026-01-31T23:30:00Z", " no", "10.01", "false"},
		{"Rome", "2026-01-31T10:00:00Z", "it", "1", "true"},
		{"Bern", "never", "xx ", "lots", "false"},
		{"Riga", "never", "lv", "1", "false"},
		{"Kyiv", "2026-01-31T10:00:00Z", "xx", "1", "perhaps"},
		{"Graz", "2026-01-31T10:00:00Z", "at", "5", ""},
	}
	flat, cells, nested, dotted := "customer.address.city,placed_at,country,gross,is_test\n", "customer,placed_at,country,gross,is_test\n", "", ""
	for _, r := range rows {
		customer := fmt.Sprintf(`{"name":"Kim","address":{"zip":"1","city":%q}}`, r[0])
		rest := fmt.Sprintf(`"placed_at":%q,"country":%q,"gross":%q,"is_test":%q}`+"\n", r[1], r[2], r[3], r[4])
		flat, cells = flat+strings.Join(r, ",")+"\n", cells+`"`+strings.ReplaceAll(customer, `"`, `""`)+`",`+strings.Join(r[1:], ",")+"\n"
		nested, dotted = nested+`{"customer":`+customer+","+rest, dotted+fmt.Sprintf(`{"customer.address.city":%q,`, r[0])+rest
	}
	parquet := asParquet(t, nested, formatted(func(f *config.Format) { f.Trim = false }),
		declared("customer struct<name:string,address:struct<zip:string,city:string>>", "placed_at string", "country string", "gross string", "is_test string"))
	flow := shaped(t, oneLine(shapedOrders), `skip_when: "is_test or country = 'XX'"`, "format.timezone: Europe/Berlin")
	for name, content := range map[string]string{"flat.csv": flat, "cells.csv": cells, "nested.jsonl": nested, "dotted.jsonl": dotted, "a.parquet": parquet} {
		for _, size := range []int{1, 1 << 20} {
			got := loadText(t, content, flow, arrivedAs(name), cutInto(size, 2))
			got.wantRows(t, "Oslo|2026-01-31T23:30:00Z|2026-02-01|NO|8.01", "Graz|2026-01-31T10:00:00Z|2026-01-31|AT|4.00")
			if got.RowsSkipped != 2 || got.RowsRejected != 2 || len(got.Warnings) > 0 {
				t.Errorf("%s: skipped %d rows and rejected %d: %s", name, got.RowsSkipped, got.RowsRejected, got.said())
			}
		}
	}
}

func TestOnlyWhatSkipWhenNamesHasToBeGood(t *testing.T) {
	flow := shaped(t, `{name: n, type: long, required: true}, {name: d, type: long}, {name: q, type: long, expr: "10 div d"}, {name: kind, type: string, allowed: [a]}`,
		`skip_when: "kind = 'test' or q = 5"`)
	csv, lines := "n,d,kind\n", ""
	for _, r := range [][3]string{{"x", "1", "test"}, {"", "1", "test"}, {"1", "x", "test"}, {"x", "x", "test"}, {"1", "0", "test"}, {"x", "2", "a"}, {"7", "1", "a"}, {"x", "1", "a"}} {
		csv, lines = csv+strings.Join(r[:], ",")+"\n", lines+fmt.Sprintf(`{"n":%q,"d":%q,"kind":%q}`+"\n", r[0], r[1], r[2])
	}
	// Enough rows for several blocks of each kind.
	for name, content := range map[string]string{"a.csv": csv + strings.Repeat(csv[len("n,d,kind\n"):], 299), "a.jsonl": strings.Repeat(lines, 300)} {
		got := loadText(t, content, flow, arrivedAs(name))
		if len(got.rows) != 300 || got.rows[299] != "7|1|10|a" || got.RowsSkipped != 900 || got.RowsRejected != 1200 {
			t.Fatalf("%s: loaded %d, skipped %d, rejected %d (%s)", name, len(got.rows), got.RowsSkipped, got.RowsRejected, got.Refusal)
		}
		wantWords(t, "the reason", got.rejects[2].Reason, "the expr of column q divides by zero", `d is "0"`)
		// A replay counts only its own rows.
		again := loadText(t, content, shaped(t, `{name: n, type: string}, {name: d, type: string}, {name: kind, type: string}`, `skip_when: "kind = 'test'"`),
			arrivedAs(name), func(j *Job) { j.Only = &got.Rejected })
		if len(again.rows) != 300 || again.RowsSkipped != 900 {
			t.Errorf("%s: the replay loaded %d and skipped %d", name, len(again.rows), again.RowsSkipped)
		}
	}
}

func TestPathsAndSharedHeaders(t *testing.T) {
	flow := shaped(t, `{name: id, type: long}, {name: id_text, type: string, from: [id]}, {name: a, type: string, from: [x.y.z, z]}, {name: x, type: string}`)
	got := loadText(t, `{"id":1,"x":{"y":{"z":"deep"}}}
{"id":2,"x":{"y":{"z":"deep"}},"x.y.z":"dots"}
{"id":3,"x.y.z":"dots","x":{"y.z":"half"}}
{"id":4,"x":null}
{"id":5,"x":{"y":[1]}}
{"id":6,"z":"old","x":{"y":{"z":"deep"}}}
{"id":7,"z":"old"}
{"id":8,"x":{"y":`, flow, arrivedAs("a.jsonl"), accepting("short_rows"))
	got.wantRows(t, `1|1|deep|{"y":{"z":"deep"}}`, `2|2|dots|{"y":{"z":"deep"}}`, `3|3|dots|{"y.z":"half"}`, "4|4|∅|∅", "7|7|old|∅")
	got.wantRejectedLines(t, 5, 6, 8)
	loadText(t, "id,x,X Y Z\n007,1,flat\n", flow).wantClean(t, "7|007|flat|1")

	// A path takes nothing from a column whose name only resembles it.
	two := shaped(t, `{name: a, type: long, from: [customer.id]}, {name: customer_id, type: long}, {name: b, type: string, from: [customer.id]}`)
	const record = `{"customer_id":1,"customer":{"id":2,"more":3}}`
	loadText(t, record, two, arrivedAs("a.jsonl")).wantClean(t, "2|1|2")
	loadText(t, asParquet(t, record), two, arrivedAs("a.parquet")).wantClean(t, "2|1|2")
	wantWords(t, "the question", loadText(t, asParquet(t, `{"customer_id":1,"customer":{"key":2}}`), two, arrivedAs("a.parquet")).Refusal, `lacks columns ("a", "b")`)
}

func TestAColumnsOwnNameIsItsValueInTheFile(t *testing.T) {
	loadText(t, "price,active,day,n,at,qty\n1.255,Y,31.01.2026,1-2,2026-01-31 10:00:00,\n", shaped(t, oneLine(`{name: twice, type: double, expr: "price * 2"},
		{name: price, type: "decimal(5,2)", expr: "round(price, 2)"}, {name: active, type: boolean, expr: "active = 'Y'"},
		{name: day, type: date, expr: "to_date(day, 'dd.MM.yyyy')"}, {name: n, type: long, expr: "cast(replace(n, '-', '') as long)"},
		{name: on_day, type: date, from: [at], expr: "date(on_day)"}, {name: qty, type: long, required: true, expr: "coalesce(qty, 1)"}`))).
		wantClean(t, "2.52|1.26|true|2026-01-31|12|2026-01-31|1")
	// A column that is worked out has no place in a line, and leaves the others to inference.
	loadText(t, "A 2\n", shaped(t, `{name: a, type: string, at: [1, 1], expr: "lower(a)"}, {name: m, type: long, expr: "n + 1"}, {name: n, type: long, at: [3, 3]}`, "format.type: fixed")).wantClean(t, "a|3|2")
	loadText(t, "1,2\n", shaped(t, `{name: a, type: long}, {name: m, type: long, expr: "a + b"}, {name: b, type: long}`, "format.header: false")).wantClean(t, "1|3|2")
	loadText(t, "a,b\n1,2\n5,5\n", shaped(t, `{name: m, type: long, expr: "a + b"}`, "skip_when: a = b")).wantClean(t, "3|1|2")
	_, err := Run(t.Context(), jobFor(t, "amount\n1\n", written(t, keys("table.skip_when: amont > 1")...)))
	wantWords(t, "the error", fmt.Sprint(err), "line ", "skip_when", "character 1", "did you mean amount?")
}

// withSQL gives columns of the existing table that metadata, from pairs of a name and its SQL.
func withSQL(key string, pairs ...string) setting {
	return func(j *Job) {
		for i := 0; i < len(pairs); i += 2 {
			j.Layout.Fields[schema.Index(j.Layout.Fields, pairs[i])].Metadata = map[string]json.RawMessage{key: []byte(strconv.Quote(pairs[i+1]))}
		}
	}
}

func TestGeneratedColumnsAndDefaults(t *testing.T) {
	table := func(j *Job) {
		existing("at timestamp", "day date!", "state string!", "seen date")(j)
		withSQL("delta.generationExpression", "day", "CAST(at AS DATE)")(j)
		withSQL("CURRENT_DEFAULT", "state", "'open'", "seen", "current_date()")(j)
		j.Now, j.Format.Timezone = time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC), "Asia/Tokyo"
	}
	const at = "2026-01-31T23:00:00Z"
	if got := loadText(t, "at\n"+at+"\n", table); got.said() != "" || len(got.rows) != 1 || got.rows[0] != at+"|2026-01-31|open|2026-05-01" {
		t.Errorf("got %q: %s", got.rows, got.said())
	}
	got := loadText(t, "at,day,state,seen\n"+at+",2026-01-31,a,\n"+at+",,b,\n"+at+",2026-02-01,c,\n", table)
	got.wantRows(t, at+"|2026-01-31|a|∅", at+"|2026-01-31|b|∅")
	wantWords(t, "the reason", got.said(), "day is not what the table's expression", "CAST(at AS DATE)")
	loadText(t, `{"at":"`+at+`","seen":null}`+"\n"+`{"at":"`+at+`","state":"paid"}`, table, arrivedAs("a.jsonl")).
		wantClean(t, at+"|2026-01-31|open|∅", at+"|2026-01-31|paid|2026-05-01")
	// The flow's own expr is taken in its zone, and still has to be the table's.
	loadText(t, "at\n"+at+"\n", shaped(t, `{name: day, type: date, expr: "date(at)"}`), table).wantClean(t, at+"|2026-02-01|open|2026-05-01")
	loadText(t, "at\n"+at+"\n", shaped(t, `{name: day, type: date, expr: "date(at) + 1"}`), table).wantRejectedLines(t, 2)
	wantWords(t, "the refusal", loadText(t, "at\n"+at+"\n", table, withSQL("CURRENT_DEFAULT", "state", "uuid()")).Refusal, `"state"`, "default")
}

func TestAMergeKeepsWhatIsMadeOfTheColumnsThatItKeeps(t *testing.T) {
	flow := shaped(t, `{name: id, type: long}, {name: a, type: long}, {name: b, type: long}, {name: q, type: long, expr: "a div b"}, {name: op, type: string}`,
		"mode: merge", "keys: [id]", `delete_when: "lower(op) = 'd'"`, "missing_columns: warn")
	if got := loadText(t, "id,op\n1,U\n", flow); fmt.Sprint(got.Changes.Lacks) != "[a b q]" {
		t.Errorf("it lacks %v", got.Changes.Lacks)
	}
	wantWords(t, "the refusal", loadText(t, "id,a,op\n1,2,U\n", flow).Refusal, "column q", `"b"`)
	loadText(t, "id,a,b,op\n1,2,0,D\n2,2,0,U\n", flow).wantRejectedLines(t, 3)
	partitioned := shaped(t, `{name: id, type: long}, {name: at, type: timestamp}, {name: day, type: date, expr: "date(at)"}`,
		"mode: replace_partitions", "partition_by: [day]", "missing_columns: warn")
	wantWords(t, "the refusal", loadText(t, "id\n1\n", partitioned).Refusal, `"at"`, "which rows it replaces")
}

func TestAPrivateValueReachesNoOtherColumn(t *testing.T) {
	const card = `{name: id, type: long}, {name: card, type: string, from: [pay.card], store: false}`
	got := loadText(t, `{"id":1,"pay":{"card":"4111"}}`+"\n"+`{"id":2,"pay":{"card":"x7777"}}`, arrivedAs("a.jsonl"),
		shaped(t, card+`, {name: last, type: long, expr: "cast(card as long) % 100", private: false}`))
	if got.wantRows(t, "1|11"); strings.Contains(fmt.Sprint(got.rejects, got.Cause), "7777") || len(got.Layout.Public) > 0 {
		t.Errorf("it shows %+v, and forgets %v", got.rejects, got.Layout.Public)
	}
	_, err := Run(t.Context(), jobFor(t, `{"id":1}`, arrivedAs("a.jsonl"), shaped(t, card), existing("id long", "pay struct<card:string>")))
	wantWords(t, "the error", fmt.Sprint(err), "column pay would hold", "card")
	another := loadText(t, `{"id":1,"pay":{"card":"4111"}}`, arrivedAs("a.jsonl"), existing("id long"), newColumns(config.IgnoreNewColumns),
		func(j *Job) { j.Layout.Private = got.Layout.Private })
	another.wantRows(t, "1")
	_, err = Run(t.Context(), jobFor(t, `{"id":1}`, arrivedAs("a.jsonl"), shaped(t, `{name: id, type: long}, {name: pay, type: string}`), existing("id long"),
		func(j *Job) { j.Layout.Private = got.Layout.Private }))
	wantWords(t, "the error", fmt.Sprint(err), "knows column pay to be private")
}
