package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func widening(j *Job) { j.Settings.Types = config.WidenTypes }

func inChunks(j *Job) { j.chunkSize = 64 }

func wantText(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func TestNewFieldsAreAddedAtAnyDepth(t *testing.T) {
	table, add := existing("id long", "c struct<l:array<struct<x:long>>,m:map<string,struct<y:long>>>"), newColumns(config.AddNewColumns)
	cells := []string{`{"l":[{"x":1}],"Nil":null}`, `{"l":[{"x":2,"New X":1}],"m":{"k":{"y":1,"z":"b"}}}`, `{"Geo":{"lat":true},"l":[{"newX":2.5}]}`}
	var lines, rows string
	for i, cell := range cells {
		lines += fmt.Sprintf(`{"id":%d,"c":%s}`+"\n", i, cell)
		rows += fmt.Sprintf("%d,\"%s\"\n", i, strings.ReplaceAll(cell, `"`, `""`))
	}
	// A row that is rejected has no say.
	lines, rows = lines+`{"id":"x","c":{"junk":1}}`+"\n", "id,c\n"+rows+`x,"{""junk"":1}"`+"\n"
	for name, content := range map[string]string{"in.jsonl": lines, "in.csv": rows} {
		got := loadText(t, content, table, add, arrivedAs(name), inChunks)
		got.wantColumns(t, "id long, c struct<l:array<struct<x:long,new_x:decimal(38,6)>>,m:map<string,struct<y:long,z:string>>,geo:struct<lat:boolean>>")
		got.wantRows(t, `0|{"l":[{"x":1,"new_x":null}],"m":null,"geo":null}`, `1|{"l":[{"x":2,"new_x":1.000000}],"m":{"k":{"y":1,"z":"b"}},"geo":null}`,
			`2|{"l":[{"x":null,"new_x":2.500000}],"m":null,"geo":{"lat":true}}`)
	}
}

func TestKeysThatAreDataAreNotAdded(t *testing.T) {
	var content string
	for i := range maxAdded + 1 {
		content += fmt.Sprintf(`{"c":{"user%d":1}}`+"\n", i)
	}
	settings := []setting{existing("c struct<x:long>"), newColumns(config.AddNewColumns), arrivedAs("in.jsonl")}
	wantWords(t, "the refusal", loadText(t, content, settings...).Refusal, "1000", "map")
	wantWords(t, "the refusal", loadText(t, `{"c":{"%":1}}`, settings...).Refusal, `"%"`, "map")
}

func TestRescueKeepsTheSendersNamesAndText(t *testing.T) {
	table, rescue := existing("id long", "c array<struct<x:long>>"), newColumns(config.RescueNewColumns)
	loadText(t, `{"id":1,"Tax":2.50,"no":null,"c":[{"x":1},{"x":2,"\u00e9":{"a":[]}}]}`+"\n"+`{"id":2}`, table, rescue, arrivedAs("in.jsonl")).
		wantRows(t, `1|[{"x":1},{"x":2}]|{"Tax":2.50,"c":[null,{"\u00e9":{"a":[]}}]}`, "2|∅|∅")
	loadText(t, "id,c,Nick Name,\n1,\"[{\"\"y\"\":1}]\",\"a \"\"b\"\"\",007\n2,,,\n", table, rescue).
		wantRows(t, `1|[{"x":null}]|{"c":[{"y":1}],"Nick Name":"a \"b\"","column_4":"007"}`, "2|∅|∅")

	job := jobFor(t, "id\n1\n", table, rescue)
	job.Layout.Private = schema.Private{"card": nil}
	_, err := Run(t.Context(), job)
	wantWords(t, "the error", fmt.Sprint(err), "rescue", "private")
}

func TestNumbersWidenTheirColumns(t *testing.T) {
	for _, c := range []struct{ was, value, becomes, stored string }{
		{"byte", "128", "long", "128"},
		{"long", "9223372036854775808", "decimal(38,0)", "9223372036854775808"},
		{"integer", "-5.5", "decimal(38,6)", "-5.500000"},
		{"decimal(5,2)", "1234.567", "decimal(18,3)", "1234.567"},
		{"decimal(38,6)", "0.1234567", "decimal(38,11)", "0.12345670000"},
		{"float", "1e100", "double", "1e+100"},
	} {
		content := "a,b\n" + c.value + "," + c.value + "\n"
		table := existing("a "+c.was, "b "+c.was)
		got := loadText(t, content, table, widening)
		got.wantColumns(t, "a "+c.becomes+", b "+c.becomes)
		got.wantRows(t, c.stored+"|"+c.stored)
		wantText(t, "widened", got.Layout.Widened, "[a="+c.becomes+" b="+c.becomes+"]")

		kept := loadText(t, content, table)
		kept.wantRejectedLines(t, 2)
		wantText(t, "the advice", kept.Alter, "[a="+c.becomes+" b="+c.becomes+"]")
	}
	loadText(t, `{"c":[{"x":1.5}]}`, existing("c array<struct<x:long>>"), widening, arrivedAs("in.jsonl")).wantColumns(t, "c array<struct<x:decimal(38,6)>>")
}

func TestWhatWidensNoColumn(t *testing.T) {
	table, refused := existing("a long", "b date"), func(j *Job) { j.CanRetype = func(schema.Retype) (bool, error) { return false, nil } }
	for name, got := range map[string]loaded{
		"text":                     loadText(t, "a,b\nfive,\n1,\n", table, widening),
		"a row that is bad anyway": loadText(t, "a,b\n5.5,never\n1,\n", table, widening),
		"a number beyond any type": loadText(t, "a,b\n"+strings.Repeat("7", 50)+",\n1,\n", table, widening),
		"a table that cannot":      loadText(t, "a,b\n5.5,\n1,\n", table, widening, refused),
	} {
		got.wantRejectedLines(t, 2)
		wantText(t, name, fmt.Sprint(got.columns(), got.Layout.Widened), "a long, b date[]")
	}
	wantText(t, "the advice", loadText(t, "a,b\nfive,\n1,2026-01-01 10:00:00\n", table).Alter, "[a=string b=timestamp]")
}

func TestAFlowFollowsAnAlteredTable(t *testing.T) {
	altered := func(j *Job) {
		existing("qty decimal(38,6)", "c struct<x:long,y:long>")(j)
		fields := j.Layout.Fields
		fields[0], fields[1].Type.Fields[0], j.TableName = fields[0].Renamed("quantity"), fields[1].Type.Fields[0].Renamed("z"), "orders"
	}
	flow := declared("qty long", "c struct<x:long>")
	for _, content := range []string{`{"qty":1,"c":{"x":2}}`, `{"quantity":1,"c":{"z":2}}`} {
		loadText(t, content, altered, arrivedAs("in.jsonl")).wantClean(t, `1.000000|{"z":2,"y":null}`)
		loadText(t, content, altered, flow, widening, arrivedAs("in.jsonl")).wantClean(t, `1.000000|{"z":2,"y":null}`)
	}
	_, err := Run(t.Context(), jobFor(t, "qty\n1\n", altered, flow))
	wantWords(t, "the error", fmt.Sprint(err), "lakedrop alter orders --type quantity=long")
}

func TestExpressionsAndPathsFollowToo(t *testing.T) {
	renamed := func(j *Job) {
		existing("qty long", "twice long")(j)
		j.Layout.Fields[0], j.Settings.SkipWhen = j.Layout.Fields[0].Renamed("n"), "qty = 2 or qty=3"
	}
	loadText(t, "qty\n1\n2\n", renamed, declared("qty long", "twice long"), ruled(config.Column{Name: "twice", Type: "long", Expr: "2*qty"})).wantRows(t, "1|2")

	const cell = `{"at":{"x":1,"y":2},"other":3}`
	for name, content := range map[string]string{"in.jsonl": `{"c":` + cell + "}", "in.csv": "c\n\"" + strings.ReplaceAll(cell, `"`, `""`) + "\"\n"} {
		flow := []setting{existing("p struct<x:long>"), declared("p struct<x:long>"), ruled(config.Column{Name: "p", From: []string{"c.at"}}), arrivedAs(name)}
		loadText(t, content, append(flow, newColumns(config.AddNewColumns))...).wantRows(t, `{"x":1,"y":2}`)
		loadText(t, content, append(flow, newColumns(config.RescueNewColumns))...).wantRows(t, `{"x":1}|{"c":{"at":{"y":2},"other":3}}`)
	}
}
