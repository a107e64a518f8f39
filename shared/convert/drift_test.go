package convert

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestAnInferredTableGetsNewColumns(t *testing.T) {
	for name, content := range map[string]string{
		"in.csv":     "id,name,Unit Price\n1,a,\n2,b,2.5\n",
		"blank.csv":  "id,name,\n1,a,\n2,b,2.5\n",
		"late.jsonl": `{"id":1,"name":"a"}` + "\n" + `{"id":2,"name":"b","price":2.5}`,
	} {
		table := madeFrom(t, "id,name\n0,x\n")
		got := loadText(t, content, table, arrivedAs(name), cutInto(1, 2))
		if got.wantClean(t, "1|a|∅", "2|b|2.500000"); got.Layout.Fields[2].Marks() != (schema.Marks{Inferred: true, Added: true, Sparse: name == "late.jsonl"}) {
			t.Errorf("%s: the new column has %+v", name, got.Layout.Fields[2].Marks())
		}
		// Senders who do not have it yet are asked nothing, and one of the first columns is still missed.
		loadText(t, "id,name\n3,c\n", into(t, got)).wantClean(t, "3|c|∅")
		wantWords(t, "the question", loadText(t, "id\n3\n", into(t, got)).Refusal, `lacks columns ("name")`)

		wantWords(t, "the question", loadText(t, content, table, arrivedAs(name), declared("id long")).Refusal, "new_columns")
		loadText(t, content, table, arrivedAs(name), accepting(question.NewColumns)).wantClean(t, "1|a", "2|b")
	}
}

func TestANewColumnIsReadAsTheKnownOnesShow(t *testing.T) {
	table := madeFrom(t, "day,amount\n2026-01-01,1.5\n")
	loadText(t, "day;amount;due;units\n25/04/2026;2,5;03/04/2026;1.250\n", table).wantClean(t, "2026-04-25|2.500000|2026-04-03|1250")
	wantWords(t, "the question", loadText(t, "day,amount,due\n2026-04-25,2.5,03/04/2026\n", table).Refusal, "format.date_order")
}

func TestARenamedHeaderIsFollowedByItsAnswer(t *testing.T) {
	const renamed = "id,note,Amt ${x}\n007,a,5\n2,b,6\n"
	table := madeFrom(t, "id,note,amount\n1,x,4\n")
	asked := loadText(t, renamed, table).Question
	if asked == nil || asked.Key != question.MissingColumns {
		t.Fatalf("asked %v", asked)
	}
	answered := written(t, asked.Answers[0].Settings...)
	loadText(t, renamed, answered, table).wantRows(t, "2|b|6")
	loadText(t, "id,note,amount\n3,c,7\n4,d,08\n", answered, table).wantRows(t, "3|c|7")
	// The answer leaves the other columns as well guarded as they were, also in a table without marks.
	for _, table := range []setting{table, existing("id long", "note string", "amount long")} {
		wantWords(t, "the question", loadText(t, "id,amount\n3,7\n", answered, table).Refusal, `lacks columns ("note")`)
	}

	wantWords(t, "the question", loadText(t, `{"id":1,"amt":2}`, arrivedAs("a.jsonl"), flowOf(t, "{}", "[{name: id, type: long}, {name: amount, type: long}]")).Refusal, `from: ["amount", "amt"]`)
}

func TestColumnsThatAFileMayLack(t *testing.T) {
	loadText(t, `{"id":1}`, arrivedAs("a.jsonl"), existing("id long", "note string")).wantClean(t, "1|∅")
	loadText(t, "id\n1\n", declared("id long"), existing("id long", "theirs string", "_source_line long")).wantClean(t, "1|∅|∅")

	const columns = "table.columns: [{name: id, type: long}, {name: day, type: date}, {name: op, type: string}]"
	merging := keys(columns, "table.mode: merge", "table.keys: [id]", `table.delete_when: "op = 'D'"`)
	run := func(content string, settings ...question.Setting) Result {
		result, err := Run(t.Context(), jobFor(t, content, written(t, settings...), cutInto(1, 2)))
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	if got := run("id,op\n1,D\n2,D\n", merging...); got.Refusal != "" || got.RowsRead != 2 {
		t.Errorf("a file of deletions: %+v", got)
	}
	wantWords(t, "the question", run("id,op\n1,D\n2,U\n", merging...).Refusal, `"day"`, "kept in updated rows")

	warn := keys("table.missing_columns: warn")
	wantWords(t, "the refusal", run("id,day\n1,2026-01-01\n", append(merging, warn...)...).Refusal, `"op"`, "whatever missing_columns says")
	byDay := keys(columns, "table.mode: replace_partitions", "table.partition_by: [day]")
	wantWords(t, "the refusal", run("id,op\n1,x\n", append(byDay, warn...)...).Refusal, `"day"`, "whatever missing_columns says")
}

func TestAPrivateColumnThatOnlyDeletesLetsColumnsBeAdded(t *testing.T) {
	flow := keys("table.columns: [{name: id, type: long}, {name: op, type: string, store: false}]", "table.new_columns: add", "table.mode: merge", "table.keys: [id]")
	for condition, asked := range map[string]bool{`"op = 'D'"`: false, `"id < 0"`: true} {
		got, err := Run(t.Context(), jobFor(t, "id,op,note\n1,U,x\n", written(t, append(flow, keys("table.delete_when: "+condition)...)...)))
		if err != nil || asked != (got.Question != nil) || !asked && len(got.Layout.Fields) != 2 {
			t.Errorf("%s: %+v, %v", condition, got, err)
		}
	}
	renamed := jobFor(t, `{"id":1,"operation":"D"}`, written(t, append(flow, keys(`table.delete_when: "op = 'D'"`)...)...), arrivedAs("a.jsonl"))
	if got, err := Run(t.Context(), renamed); err != nil || !strings.Contains(got.Refusal, "replaces or deletes") {
		t.Errorf("a renamed operation: %+v, %v", got, err)
	}
}

func TestAnInferredColumnRejectsWhatWouldHaveMadeItAString(t *testing.T) {
	for _, c := range []struct{ first, kind, good, bad string }{
		{"12", "long", "0 -5 12.0 1e+2", "02134 -007 +44 12E3"},
		{"1.5", "decimal(38,6)", "0.5 -0.25 +1.5 (2.50) 3-", "012.5 00 12E3"},
		{"1.5e-3", "double", "0.30000000000000004 9007199254740992 0.1234567890123456 NaN", "9007199254740993 0.12345678901234567891 01.5"},
		{"true", "boolean", "FALSE True", "NO yes 1 t"},
		{"yes no", "boolean", "No YES true", "0 n"},
		{"2026-01-31", "date", "31.01.2026", "20260131"},
	} {
		// Runs of plain values lie on both sides of each.
		rows := func(values string) string {
			return "k|v\n" + strings.Repeat("x", 20) + "|" + strings.ReplaceAll(values, " ", "\nx|") + "\n"
		}
		plain := strings.Repeat(strings.Fields(c.first)[0]+" ", 5)
		table, bad := madeFrom(t, rows(c.first)), int64(len(strings.Fields(c.bad)))
		guess := flowOf(t, "{}", `[{name: k, type: string}, {name: v, type: "`+c.kind+`", inferred: true}]`)
		for _, way := range []setting{table, guess} {
			if got := loadText(t, rows(plain+c.bad+" "+plain[:len(plain)-1]), table, way); got.RowsRejected != bad || len(got.rows) != 10 {
				t.Errorf("%s took %q (%s)", c.kind, got.rows, got.Refusal)
			}
			if got := loadText(t, rows(plain+c.good), table, way); got.said() != "" {
				t.Errorf("%s: %s", c.kind, got.said())
			}
		}
		// A declared type takes them, over the table's mark too, and so does a column without a mark.
		for _, ways := range [][]setting{{table, declared("k string", "v "+c.kind)}, {existing("k string", "v "+c.kind)}} {
			if got := loadText(t, rows(plain+c.bad), ways...); got.said() != "" {
				t.Errorf("declared %s: %s", c.kind, got.said())
			}
		}
	}
	got := loadText(t, `{"v":"007"}`+"\n"+`{"v":12E3}`+"\n"+`{"v":null}`+"\n"+`{"v":"01"}`+"\n"+`{"v":"12"}`+"\n"+strings.Repeat(" ", 40), arrivedAs("a.jsonl"), madeFrom(t, "v\n1\n"))
	got.wantRows(t, "12000", null, "12")
}

func TestAColumnRemembersItsCurrencyOrUnit(t *testing.T) {
	first := loadText(t, "price|share|weight\n£1,200.00|12.5%|80 kg\n(£3.10)|-3 %|7 kg\n")
	first.wantClean(t, "1200.000000|12.500000|80", "-3.100000|-3.000000|7")
	for _, flow := range []setting{func(*Job) {}, declared("price decimal(38,6)", "share decimal(38,6)", "weight long")} {
		got := loadText(t, "price|share|weight\n£5|1%|1 kg\n$5|1%|1 kg\n6|1%|1 kg\n£5|0.01|1 kg\n£5|1%|1 g\n", into(t, first), flow)
		got.wantRows(t, "5.000000|1.000000|1", "6.000000|1.000000|1")
		got.wantRejectedLines(t, 3, 5, 6)
		wantWords(t, "the reason", got.rejects[0].Reason, "another currency sign", "£")
	}
	loadText(t, "seat,size\n12A,5G\n14A,4G\n").wantClean(t, "12A|5G", "14A|4G")
}

func TestAShortYearFarAheadIsRejected(t *testing.T) {
	const content = "born\n14.03.68\n02.11.88\n01.01.26\n"
	got := loadText(t, content, flowOf(t, "{}", `[{name: born, type: date, format: "%d.%m.%y"}]`))
	got.wantRows(t, "1988-11-02", "2026-01-01")
	wantWords(t, "the cause", got.Cause, "first_year")
	loadText(t, content, flowOf(t, "{}", `[{name: born, type: date, format: "%d.%m.%y", first_year: 1969}]`)).wantClean(t, "2068-03-14", "1988-11-02", "2026-01-01")
}
