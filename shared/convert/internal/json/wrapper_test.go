package json_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
)

func recordsAt(path string) func(*convert.Job) {
	return func(j *convert.Job) { j.Format.Records = path }
}

func TestRecordsInsideAWrapper(t *testing.T) {
	for text, path := range map[string]string{
		`{"v":9,"data":[{"v":1},{"v":2}],"next":null}`:                                     "data",
		"{\r\n \"a\": {\"data\": 5, \"b\": [\r\n {\"v\": 1},\r\n {\"v\": 2} ] } }\r\n\x1a": "a.b",
		`{"x":[[1],{"data":[{"v":7}]}],"d\u0061ta":[{"v":1},{"v":2}]}`:                     "data",
		`{"@odata.value":[{"v":1},{"v":2}]}`:                                               "@odata.value",
		`{"r":[{"v":1}]}` + "\n" + `{"r":[]}{"r":[{"v":2}]}`:                               "r",
		`[{"r":[{"v":1}]},{"r":[{"v":2}]}]`:                                                "r",
	} {
		load(t, "a.json", text, "v:long", recordsAt(path)).Expect("1", "2")
		load(t, "a.jsonl", text, "", recordsAt(path)).Expect("1", "2")
	}
	load(t, "a.json", `{"r":[]}`, "v:long", recordsAt("r")).Expect()
	load(t, "a.json", "{\n\"r\":[{\n\"v\":1},\n\n{\"v\":\"x\"},7]}", "v:long", recordsAt("r")).Expect("1", "line 5: *not a number", "line 5: the record is not a JSON object")
	for text, refusal := range map[string]string{
		`{"error":"denied"}`:            `*line 1 has no array at "r"*format.records*`,
		`{"r":null}`:                    "*has no array*",
		`{"r":[{"v":1}]}` + "\n" + `{}`: "*line 2 has no array*",
		`{"r":[],"r":[{"v":1}]}`:        "*second key*",
		`{"r":[{"v":1}],"n":1`:          "*cut short*",
		`{"r":[{"v":1},{"v"`:            "*cut short*",
		"{\"r\":[{\"v\":1},\n]}":        "*broken on line 2*",
		"{\"x\":\"\xff\",\"r\":[]}":     "*encoding*",
		" ":                             "the file is empty",
	} {
		load(t, "a.json", text, "v:long", recordsAt("r")).Expect("refused: " + refusal)
	}
}

func TestWrapperLargerThanARecord(t *testing.T) {
	const rows = 20_000
	text := "{\"data\":[\n" + strings.Repeat(`{"v":1,"pad":"`+strings.Repeat("x", 1000)+"\"},\n", rows) + `{"v":"x"}]}`
	got := load(t, "a.json", text, "v:long,pad:string", recordsAt("data"))
	if got.RowsRead != rows+1 || len(got.Rejects) != 1 || got.Rejects[0].Line != rows+2 || !got.Rejected.Has(rows+1) {
		t.Errorf("read %d rows, with rejects %+v and refusal %q", got.RowsRead, got.Rejects, got.Refusal)
	}
	load(t, "a.json", text, "v:long").Expect(`refused: *limit of 16 MiB*"data", set format.records*`)
}

func TestOrdinaryRecordsAreNoWrappers(t *testing.T) {
	const order = `{"id":1,"items":[{"id":7,"n":2}]}`
	load(t, "a.json", order, "id:long,items:array<struct<id:long,n:long>>").Expect(`1|[{"id":7,"n":2}]`)
	load(t, "a.jsonl", order+"\n"+order, "").Expect(`1|*`, `1|*`)
	load(t, "a.jsonl", order+"\n"+order, "id:long").Expect("1", "1", `warning: ignored*"items"*`)
}

func TestSeveralRecordsOnAnyLine(t *testing.T) {
	const text = "{\"v\":1}\n{\"v\":2} {\"v\":3}{\"v\":4}\n{\"v\":5}{\"v\":\"x\"}\n{\"v\":6}{\"v\":99}\n{\"v\":7}{\"v\"\n{\"v\":8}"
	ruled := func(j *convert.Job) { j.Settings.Columns = []config.Column{{Name: "v", Max: "50"}} }
	got := load(t, "a.jsonl", text, "v:long", ruled)
	got.Expect("1", "2", "3", "4", "8", "line 3: *shares its line*", "line 3: *not a number", "line 4: *shares its line*", "line 4: *max*", "line 5: the line is not valid JSON*")
	if !strings.HasSuffix(got.Cause, "not a number") {
		t.Errorf("the file's cause is %q", got.Cause)
	}
	// A replay loads each of the others once.
	load(t, "a.jsonl", text, "v:string", func(j *convert.Job) { j.Only = &got.Rejected }).Expect("5", "x", "6", "99", "line 5: *")
}

// FuzzWrapper holds the records that a path leads to against encoding/json.
func FuzzWrapper(f *testing.F) {
	f.Add(`{"n":[1],"r":[{"v":1},null],"z":{}}`)
	f.Add("{\"r\" : [\r\n{\"v\":[1, 2]} ]}{\"r\"")
	f.Fuzz(func(t *testing.T, text string) {
		got := load(t, "a.json", text, "v:string", recordsAt("r"))
		var wrapper map[string]json.RawMessage
		var records []json.RawMessage
		if got.Refusal == "" && json.Unmarshal([]byte(text), &wrapper) == nil && wrapper != nil {
			if err := json.Unmarshal(wrapper["r"], &records); err != nil || int64(len(records)) != got.RowsRead {
				t.Fatalf("%q: %d rows, want %d (%v)", text, got.RowsRead, len(records), err)
			}
		}
	})
}
