package json_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func load(t *testing.T, name, text, columns string, changes ...func(*convert.Job)) lt.Load {
	t.Helper()
	job := lt.Job(t, name, []byte(text), columns)
	for _, change := range changes {
		change(&job)
	}
	return lt.Run(t, job)
}

func TestEveryWayOfSavingGivesTheSameRows(t *testing.T) {
	const a, b = `{"id":1,"signed_up":"2026-01-31"}`, `{"id":2,"signed_up":null}`
	const pretty = "{\n  \"id\": 1,\n  \"signed_up\": \"2026-01-31\"\n}"
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	lt.Must(lt.Must(w.Write([]byte("["+a+","+b+"]"))), w.Close())
	for _, text := range []string{
		a + "\n" + b + "\n", a + "\n" + b, a + "\r\n" + b + "\r\n", a + "\r" + b + "\r", "\n \t\n" + a + " \n\n\r\n  " + b + "\n\n",
		"\ufeff" + a + "\n" + b, "[" + a + "," + b + "]", "\r\n[\r\n" + pretty + "\r\n,\r\n" + b + "\r\n]\r\n", packed.String(),
		pretty + "\n" + b, a + "\n{\n\"id\": 2\n}", a + b, strings.Replace(pretty, "{\n", "{", 1) + b,
		`{ "Signed Up" : "31 Jan 2026", "ID" : "1" }` + "\n" + `{"\u0069d":2.0,"signedUp":""}`,
	} {
		for _, name := range []string{"a.json", "a.jsonl"} {
			load(t, name, text, "id:long,signed_up:date").Expect("1|2026-01-31", "2|∅")
		}
	}
	load(t, "a.json", pretty, "id:long,signed_up:date").Expect("1|2026-01-31")
	load(t, "a.json", "[ ]", "id:long").Expect()
}

func TestValues(t *testing.T) {
	for _, c := range [][3]string{
		{"long", "9223372036854775807", "9223372036854775807"},
		{"long", "1.2e1", "12"},
		{"long", "1.9", "*not a whole number"},
		{"long", "true", "*not a number"},
		{"long", "[1]", "*where a single value belongs"},
		{"decimal(38,9)", "12345678901234567890123456789.123456789", "12345678901234567890123456789.123456789"},
		{"decimal(12,2)", "1.239", "*2 decimal places*"},
		{"double", "-Infinity", "-Infinity"},
		{"double", "1e999", "*too large*"},
		{"boolean", `"Yes"`, "true"},
		{"timestamp", `"2026-01-31T14:30:00.123456+01:00"`, "2026-01-31T13:30:00.123456Z"},
		{"date", `"03/04/2026"`, "*date_order*"},
		{"string", "1.10", "1.10"},
		{"string", "123456789012345678901234567890", "123456789012345678901234567890"},
		{"string", `""`, ""},
		{"string", `" null "`, " null "},
		{"string", `"\"\\\/\tü\u00fc\ud83d\ude00"`, "\"\\/\tüü😀"},
		{"string", `"\ud83d"`, "*surrogate*"},
		{"string", `"\ude00\ud83d"`, "*surrogate*"},
		{"string", `"\ud83dx"`, "*surrogate*"},
		{"string", `{"a": [1.0, "\n"]}`, `{"a": [1.0, "\n"]}`},
		{"array<array<long>>", `[[1,null],[],null,["2"]]`, `[[1,null],[],null,[2]]`},
		{"array<long>", `[1,"x"]`, `*v.element*"x" is not a number`},
		{"array<long>", `1`, "*not a JSON array"},
		{"array<long>", `""`, "∅"},
		{"struct<a:long,b_c:array<date>>", `{"B C":["2026/01/31"]}`, `{"a":null,"b_c":["2026-01-31"]}`},
		{"struct<a:long>", `{}`, `{"a":null}`},
		{"struct<a:long>", `[]`, "*not a JSON object"},
		{"struct<a:long>", `{"a":1,"A":2}`, "*v.a*same key"},
		{"map<string,struct<a:long>>", `{"":{"a":1},"K":null,"k":{}}`, `{"":{"a":1},"K":null,"k":{"a":null}}`},
		{"map<string,long>", `{}`, `{}`},
		{"map<string,long>", `{"a":1,"b":2,"\u0061":3}`, "*same key twice"},
		{"map<long,long>", `{"1":1,"01":2}`, "*same key twice"},
		{"map<long,long>", `{"x":1}`, "*v.key*not a number"},
	} {
		t.Run(c[0], func(t *testing.T) {
			// The rows round it show that nothing of a rejected one stays behind.
			got := load(t, "a.jsonl", `{"v":null}`+"\n"+`{"v":`+c[1]+"}\n{}", "v:"+c[0])
			if strings.HasPrefix(c[2], "*") {
				got.Expect("∅", "∅", "line 2: "+c[2])
			} else {
				got.Expect("∅", c[2], "∅")
			}
		})
	}
}

func TestTheFlowsMarksApplyToStringsAndNotToNumbers(t *testing.T) {
	load(t, "a.jsonl", `{"a":1.234,"b":"1.234","c":"n/a"}`, "a:double,b:double,c:string", func(j *convert.Job) {
		j.Format.DecimalMark, j.Format.ThousandsMark, j.Format.NullValues = ",", ".", []string{"n/a"}
	}).Expect("1.234|1234|∅")
}

func TestABrokenLineIsOneRejectedRow(t *testing.T) {
	for _, line := range []string{`{"v":1`, `{"v":1,}`, `{"v":01}`, `{"v":"x`, `{'v':1}`, `{"v":"C:\data"}`, `{"v":1} x`, `{"v":tru}`, `{"other":1,"v"`, "\x00"} {
		for _, name := range []string{"a.json", "a.jsonl"} {
			got := load(t, name, `{"v":1}`+"\r\n\r\n"+line+"\r\n"+`{"v":2}`, "v:long")
			if got.Expect("1", "2", "line 3: the line is not valid JSON: *"); got.Rejects[0].Raw != line {
				t.Errorf("the raw row is %q, not %q", got.Rejects[0].Raw, line)
			}
			load(t, name, strings.Replace(line, "\x00", "x", 1)+"\n"+`{"v":2}`, "v:long").Expect("2", "line 1: *")
		}
	}
	load(t, "a.jsonl", "{\"v\":1,\"v\":1}\n7\n{\"v\":2}", "v:long").Expect("2", "line 1: *same key", "line 2: the record is not a JSON object")
}

func TestRowsOfAnArrayAreRejectedByTheLineWhereTheyStart(t *testing.T) {
	const text = "[{\"v\":1}, null,\n{\n\"v\":\"x\"\n},{\"v\":\"y\"},{\"v\":2}]"
	first := load(t, "a.json", text, "v:long")
	first.Expect("1", "2", "line 1: *not a JSON object", `line 2: *"x"*`, `line 4: *"y"*`)
	load(t, "a.json", text, "v:string", func(j *convert.Job) { j.Only = &first.Rejected }).Expect("x", "y", "line 1: *")
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             "*empty",
		" \n":                                          "*empty",
		"[{\"v\":1},\n{\"v\":2}\n":                     "the JSON is cut short on line 2*",
		"[{\"v\":1},\n{\"v\":\"x":                      "the JSON is cut short on line 2*",
		"[{\"v\":1},":                                  "the JSON is cut short on line 1*",
		"[{\"v\":1},\n{\"v\":2.":                       "the JSON is cut short on line 2*",
		"[{\"v\":1},\n{\"v\":tr":                       "the JSON is cut short on line 2*",
		"[{\"v\":1}]1":                                 "the JSON is broken on line 1*",
		"{\n\"v\":[\n{\"v\":1}\n":                      "the JSON is cut short on line 3*",
		"{\"v\":[\n  {\"v\":1}\n":                      "the JSON is cut short on line 2*",
		"[{\"v\":1}\r\n{\"v\":2}]":                     "the JSON is broken on line 2, near record 1: expected a comma or ]",
		"[{\"v\":1},\r]":                               "the JSON is broken on line 2*",
		"[{\"v\":\"x},\n{\"v\":2}]":                    "the JSON is broken on line 1,*: expected the quote*",
		"[{\"v\":1}]\n\n[{\"v\":2}]":                   "the JSON is broken on line 3,*: expected the end of the file*",
		"{\n\"v\":1\n},\n{\n\"v\":2\n}":                "the JSON is broken on line 3*",
		"{\"v\":1}\n{\"v\":\"\xfc\"}":                  "line 2 *encoding*",
		"// note\n[\n{\"v\":1},\n{\"v\":2}\n]":         "the JSON is broken on line 1,*: expected the { that starts a record",
		"// note\n{\n\"v\":[\n{\"v\":2}\n]}":           "the JSON is broken on line 1*",
		`{"data":[{"v":1}]}`:                           `*"data"*`,
		`{"v":` + strings.Repeat("[", 65):              "*line 1 is past the limit of 64 levels of nesting",
		`{"v":"` + strings.Repeat("x", 8<<20+1) + `"}`: "*limit of 8 MiB on a field",
		`[{"v":"` + strings.Repeat("x", 17<<20):        "*limit of 16 MiB on a record*",
	} {
		load(t, "a.json", text, "v:string").Expect("refused: " + want)
	}
	deepest := strings.Repeat("[", 64) + "1" + strings.Repeat("]", 64)
	load(t, "a.jsonl", `{"v":`+deepest+"}", "v:string").Expect(deepest)
}

func TestUnknownAndAbsentKeys(t *testing.T) {
	const text, columns = `{"id":1,"at":{"x":1}}` + "\n" + `{"id":2,"at":{"x":2,"y":3},"Nick Name":["b"]}`, "id:long,at:struct<x:long>"
	mode := func(m config.NewColumns) func(*convert.Job) {
		return func(j *convert.Job) { j.Settings.NewColumns = m }
	}
	load(t, "a.jsonl", text, columns).Expect(`1|{"x":1}`, `2|{"x":2}`, `warning: ignored*"Nick Name"*`, `warning: ignored*"at.y"*`)
	load(t, "a.jsonl", text, columns, mode(config.RejectNewColumns)).Expect(`refused: *"Nick Name"*`)
	load(t, "a.jsonl", text, columns+",nick_name:string", mode(config.RejectNewColumns)).Expect(`refused: *"at.y"*`)
	added := load(t, "a.jsonl", text, columns, mode(config.AddNewColumns))
	if added.Expect(`1|{"x":1,"y":null}|∅`, `2|{"x":2,"y":3}|["b"]`, `warning: new*"nick_name"`, `warning: new*"at.y"`); added.Columns() != "id:long,at:struct<x:long,y:long>,nick_name:array<string>" {
		t.Errorf("the table has %s", added.Columns())
	}
	load(t, "a.jsonl", `{"id":1}`, "id:long,day:date").Expect("1|∅", `warning: *"day"*`)
	load(t, "a.jsonl", `{"id":1}`, "id:long,day!:date").Expect(`refused: *"day"*`)
	load(t, "a.jsonl", "{\"id\":1}\n{}", "id!:long").Expect("1", "line 2: *id*")
}

func TestInference(t *testing.T) {
	var manyKeys []string
	for i := range 501 {
		manyKeys = append(manyKeys, fmt.Sprintf(`{"user%d":{"n":%d}}`, i, i))
	}
	for _, c := range []struct {
		want   string
		values []string
	}{
		{"long", []string{"1", "null", `""`}},
		{"decimal(38,", []string{"1", "2.5"}},
		{"double", []string{"1.5", "NaN"}},
		{"string", []string{"12345678901234567890123"}},
		{"string", []string{`"12"`}},
		{"string", []string{"1", "true"}},
		{"string", []string{"null"}},
		{"boolean", []string{"true", "false"}},
		{"timestamp", []string{`"2026-01-31"`, `"2026-01-31T10:00:00Z"`}},
		{"array<long>", []string{"[]", "[null,1]"}},
		{"array<string>", []string{"[]"}},
		{"array<string>", []string{`[1,{"a":2}]`}},
		{"string", []string{"[1]", "2"}},
		{"string", []string{"[1]", `{"a":1}`}},
		{"string", []string{"{}"}},
		{"struct<zip_code:long,at:array<struct<day:date>>>", []string{`{"Zip Code":1}`, `{"at":[{"day":"2026-01-31"}],"zipCode":2}`}},
		{"map<string,long>", []string{`{"a":1}`, `{"e":1,"E":2}`}},
		{"map<string,long>", []string{`{"€":1}`}},
		{"map<string,struct<n:long>>", manyKeys},
	} {
		got := load(t, "a.jsonl", `{"v":`+strings.Join(c.values, "}\n{\"v\":")+"}\n{\"v\":\"broken\",\"w\":\n", "")
		if !strings.HasPrefix(got.Columns(), "v:"+c.want) || len(got.Layout.Fields) != 1 || got.RowsRejected != 1 || len(got.Warnings) > 0 {
			t.Errorf("%s gave %s, not %s:\n%.300s", c.values[0], got.Columns(), c.want, got.Outcome())
		}
	}
}

func TestInferNamesTheSettingThatANestedValueNeeds(t *testing.T) {
	job := lt.Job(t, "a.json", []byte(`[{"Order ID":1,"visits":[{"n":1,"day":"03/01/2026"}]}]`), "")
	got := lt.Must(convert.Infer(t.Context(), job.File, job.Name, job.Format, nil))
	if len(got.Columns) != 2 || got.Type != "json" || got.Columns[0].Field.Name != "order_id" {
		t.Fatalf("got %+v", got)
	}
	if c := got.Columns[1]; c.Setting != "date_order" || c.Real.String() != "array<struct<n:long,day:date>>" {
		t.Errorf("got %+v", c)
	}
}

func TestRecordsGivesEachLineAndItsFields(t *testing.T) {
	job := lt.Job(t, "a.jsonl", []byte(`{"k":"\u00fc","n":1.0,"o":{"a":1},"z":null}`+"\r\n\n"+`{"k":`+"\n"), "")
	var got []string
	lt.Must(convert.Records(t.Context(), job.File, job.Name, job.Format, func(r convert.Record) error {
		got = append(got, fmt.Sprintf("%d %d %q %q %t", r.Line, len(r.Raw), r.Names, r.Values, r.Problem != ""))
		return nil
	}))
	if want := []string{`1 45 ["k" "n" "o" "z"] ["ü" "1.0" "{\"a\":1}" ""] false`, `3 6 [] [] true`}; !slices.Equal(got, want) {
		t.Errorf("got %s", strings.Join(got, "\n"))
	}
}

func TestNestedValuesInCSVCells(t *testing.T) {
	load(t, "a.csv", "id;v\n1;[{\"a\":1},null]\n2;[{\"a\":2},{\"a\":true}]\n3;[{\"b\":1}]\n4;[\n5;[]\n", "id:long,v:array<struct<a:long>>").
		Expect(`1|[{"a":1},null]`, "5|[]", "line 3: *v.element.a*not a number", "line 4: *has a key*", "line 5: *not valid JSON")
}
