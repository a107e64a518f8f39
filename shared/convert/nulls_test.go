package convert

import "testing"

func TestAColumnsOwnNulls(t *testing.T) {
	own := flowOf(t, `{null_values: ["", "-1"]}`,
		`[{name: n, type: long}, {name: closed, type: date, null_values: ["", "0"]}, {name: m, type: long, null_values: ["0"]}, {name: note, type: string, null_values: [none]}]`)
	for name, content := range map[string]string{
		"a.csv":   "n,closed,m,note\n0,0,0,none\n-1,2026-01-15,-1,-1\n",
		"a.jsonl": `{"n":0,"closed":"0","m":0,"note":"none"}` + "\n" + `{"n":-1,"closed":"2026-01-15","m":-1,"note":"-1"}` + "\n",
	} {
		loadText(t, content, arrivedAs(name), own).wantClean(t, "0|∅|∅|∅", "∅|2026-01-15|-1|-1")
	}
	loadText(t, "n,note\n1,\n", flowOf(t, "{}", "[{name: n, type: long}, {name: note, type: string, null_values: []}]")).wantClean(t, "1|")
}
