package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func deliveryFlow(keys string) []byte {
	return []byte("flows:\n  a: {source: {url: in}, " + keys + "}\n")
}

func TestDeliverySettings(t *testing.T) {
	dir := t.TempDir()
	cfg, err := Parse(deliveryFlow(`format: {type: fixed, decrypt: {key_file: not-there.asc}}, table: {url: t, columns: [
      {name: a, type: string, value: x}, {name: b, type: "decimal(9,2)", at: [3, 11], implied_decimals: 2}]}`), dir)
	if err != nil {
		t.Fatal(err)
	}
	format := cfg.Flows["a"].Format
	equal(t, "the spans", format.Spans, []Span{{Name: "b", First: 3, Last: 11, ImpliedDecimals: 2}})
	equal(t, "the key's path", format.Decrypt.KeyFile, filepath.Join(dir, "not-there.asc"))
}

func TestDeliverySettingsThatMakeNoSense(t *testing.T) {
	const table, fixed = ", table: {url: t}", "format: {type: fixed}, table: {url: t, columns: "
	for keys, want := range map[string]string{
		`format: {members: '*.csv'}` + table:                                "format.members: not a regular expression",
		`format: {members: ''}` + table:                                     "format.members: is empty",
		`format: {sheets: A}` + table:                                       "format.sheets: is for workbooks",
		`format: {type: xls, sheet: A, sheets: B}` + table:                  "format.sheets: give sheet or sheets",
		`format: {type: xlsx, sheets: "*"}` + table:                         "format.sheets: not a regular expression",
		`format: {lines: "("}` + table:                                      "format.lines: not a regular expression",
		`format: {type: parquet, lines: D}` + table:                         "format.lines: is for CSV",
		`format: {positions: bytes}` + table:                                "format.positions: says what at counts",
		`format: {sheet: A}` + table:                                        "format.sheet: is for workbooks",
		`format: {type: xlsx, delimiter: ";"}` + table:                      "format.delimiter: does not go with type: xlsx",
		`format: {type: parquet, trailer: END}` + table:                     "format.trailer: is for files that are read line by line",
		`format: {trailer: 'T(?P<count>\d+)'}` + table:                      "format.trailer: only a group named rows",
		`format: {decrypt: {}}` + table:                                     "format.decrypt: needs",
		`format: {decrypt: {key: k, key_file: f}}` + table:                  "format.decrypt.key: give key or key_file",
		`format: {decrypt: {key: k, signer: ""}}` + table:                   "format.decrypt.signer: is empty",
		`format: {decrypt: {key_file: "-----BEGIN PGP x"}}` + table:         "format.decrypt.key_file: is a path",
		`format: {decrypt: {key_file: f}}, copy: {url: c}`:                  "format.decrypt: would do nothing",
		`format: {members: a}, copy: {url: c, input: records}`:              "format.members: a copy takes records",
		`format: {type: fixed}` + table:                                     "format.type: fixed needs the table's columns",
		fixed + `[{name: a, type: long}]}`:                                  "columns[0].at: is missing",
		fixed + `[{name: a, type: long, at: [0, 3]}]}`:                      "columns[0].at: must be",
		fixed + `[{name: a, type: long, at: [3]}]}`:                         "columns[0].at: must be",
		fixed + `[{name: a, type: long, at: [1, 3], implied_decimals: 2}]}`: "columns[0].implied_decimals: needs a type with a fraction",
		`table: {url: t, columns: [{name: a, type: long, at: [1, 3]}]}`:     "columns[0].at: is for a column that is read from a file with format.type: fixed",
	} {
		if _, err := Parse(deliveryFlow(keys), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

func TestControlFilesAreKnownByName(t *testing.T) {
	for name, control := range map[string]string{"{{.Stem}}.ctl": "sub/a.csv.ctl", "{{ .Name }}.md5": "sub/a.csv.gz.md5", ".{{.Stem}}_OK": "sub/.a.csv_OK"} {
		source := defaultSource()
		source.URL, source.Control = t.TempDir(), &Control{Name: name}
		m, err := source.Matcher()
		if err != nil {
			t.Fatal(err)
		}
		const data = "sub/a.csv.gz"
		start, is := m.Controls(control)
		if m.ControlOf(data) != control || !is || !strings.HasPrefix(data, start) || m.Matches(control) || !m.Matches(data) || m.Excludes(control) != NoData {
			t.Errorf("%s: the control file of %s is %s, which leads back to %q (%t)", name, data, m.ControlOf(data), start, is)
		}
	}
	for keys, want := range map[string]string{
		"name: '{{.Name}}'":                          "control.name: must be",
		"name: 'done/{{.Name}}.ok'":                  "control.name: must be",
		"rows: '(1)'":                                "control.name: must be",
		"name: '{{.Stem}}.ctl', rows: 'rows=[0-9]+'": "control.rows: needs exactly one group",
		"name: '{{.Stem}}.ctl', checksum: '('":       "control.checksum: not a regular expression",
	} {
		_, err := Parse([]byte("flows:\n  a: {source: {url: in, control: {"+keys+"}}, table: {url: t}}\n"), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}
