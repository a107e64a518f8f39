package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const minimal = "flows:\n  a:\n    source: {url: in}\n    table:\n      url: lake\n"

func mustParse(t *testing.T, text, dir string) *Config {
	t.Helper()
	config, err := Parse([]byte(text), dir)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDefaults(t *testing.T) {
	dir := t.TempDir()
	config := mustParse(t, minimal+"  b:\n    source: {url: s3a://x/out/, listing: {url: l}}\n    copy: {url: 'abfs://c@Acct.dfs.core.windows.net//d'}\n"+
		"notify: {webhook: 'http://127.0.0.1/hook'}\n", dir)
	equal(t, "work", config.Work, filepath.Join(dir, ".lakedrop"))
	equal(t, "retry_after", config.RetryAfter, Duration(5*time.Minute))
	equal(t, "notify.on", config.Notify.On, []string{"partial", "reject", "damaged"})
	want := &Flow{
		Name:   "a",
		Source: &Source{URL: filepath.Join(dir, "in"), Recursive: true, Filter: `[^\.].*`, FilterMode: "directories_and_files", Tracking: "entities", UntoldAge: time.Minute},
		Format: Format{Encoding: "utf-8", Trim: true, NullValues: []string{""}, DecimalMark: ".", Timezone: "UTC",
			Quote: `"`, Escape: "none", LineEnd: "any", ShortRows: "reject", SubMicrosecond: "reject"},
		Table:  &Table{URL: filepath.Join(dir, "lake"), Loading: Loading{Rows: Rows{NewColumns: "ignore", Duplicates: "same_name", MissingColumns: "warn"}}},
		Reject: Reject{Threshold: "100%"},
	}
	equal(t, "table flow", config.Flows["a"], want)
	want.Source.URL, want.Table.URL = "", ""
	equal(t, "NewFlow", NewFlow("a"), want)
	equal(t, "source URL", config.Flows["b"].Source.URL, "s3://x/out")
	equal(t, "listing", config.Flows["b"].Source.Listing, &Listing{URL: filepath.Join(dir, "l"), Format: "jsonl"})
	equal(t, "copy", config.Flows["b"].Copy, &Copy{
		URL: "abfss://c@acct.dfs.core.windows.net/d", Conflict: "fail", Name: "{{.Path}}", Input: "bytes", Compression: "none",
		CreateDirectory: true, EmptyFiles: true, TempDir: "_lakedrop_tmp", CommandTimeout: Duration(5 * time.Minute),
	})
}

func TestScalarsKeepTheirText(t *testing.T) {
	flow := mustParse(t, minimal+`      columns:
        - {name: no, type: "decimal(22,2)", required: yes, min: -1.10, max: 12345678901234567890.10}
        - {name: null, type: string, allowed: [01, 1.10, no, 2026-01-31, 0x1F, 1_000, 1e3, .inf, True, ~, !!str 7, 'a''b', "\u00e9"]}
        - {name: at, type: timestamp, min: 2026-01-31, max: 2026-02-01 10:00:00+01:00}
      partition_by: [AT]
    format: {null_values: [NULL, null, "", N/A, -1], header: false, skip_rows: 010}
    reject: {threshold: 010}
`, t.TempDir()).Flows["a"]
	equal(t, "columns", flow.Table.Columns, []Column{
		{Name: "no", Type: "decimal(22,2)", Required: true, Min: "-1.10", Max: "12345678901234567890.10"},
		{Name: "null", Type: "string", Allowed: []string{"01", "1.10", "no", "2026-01-31", "0x1F", "1_000", "1e3", ".inf", "True", "~", "7", "a'b", "é"}},
		{Name: "at", Type: "timestamp", Min: "2026-01-31", Max: "2026-02-01 10:00:00+01:00"},
	})
	equal(t, "field", flow.Table.Fields[0], schema.Field{Name: "no", Type: schema.Type{Kind: schema.Decimal, Precision: 22, Scale: 2}})
	equal(t, "partition_by", flow.Table.PartitionBy, []string{"at"})
	equal(t, "null_values", flow.Format.NullValues, []string{"NULL", "null", "", "N/A", "-1"})
	equal(t, "header", flow.Format.Header, new(false))
	equal(t, "skip_rows", flow.Format.SkipRows, 10)
	equal(t, "threshold", flow.Reject.Threshold, "010")
}

func TestVariables(t *testing.T) {
	values := map[string]string{"N": "3", "B": "true", "P": "a: #b\n${N}"}
	dir := t.TempDir()
	config, err := LoadWith(write(t, dir, "c.yaml", minimal+`      lineage: ${B} # ${UNSET}
    format: {skip_rows: "${N}", null_values: ['$${N}', '$N$']}
retry_after: ${N}d12h
stores:
  - url: sftp://u@host/
    password: ${P}
    key_file: keys/id
`), func(r Reference) (string, error) { return values[r.Name], nil })
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "boolean", config.Flows["a"].Table.Lineage, true)
	equal(t, "number", config.Flows["a"].Format.SkipRows, 3)
	equal(t, "escaped", config.Flows["a"].Format.NullValues, []string{"${N}", "$N$"})
	equal(t, "duration", config.RetryAfter, Duration(84*time.Hour))
	equal(t, "password", config.Stores[0].Password, values["P"])
	equal(t, "key_file", config.Stores[0].KeyFile, filepath.Join(dir, "keys", "id"))
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "0s": 0, "1.5d": 36 * time.Hour, "1h30m": 90 * time.Minute, "100ms": 100 * time.Millisecond} {
		equal(t, text, mustParse(t, minimal+"retry_after: "+text, ".").RetryAfter, Duration(want))
	}
}

func TestAsEditorsSaveIt(t *testing.T) {
	text := "# é\n" + minimal + "    format:\n      delimiter: tab # c\n      null_values:\n        - NULL\n        - é\n"
	want := mustParse(t, text, ".")
	equal(t, "delimiter", want.Flows["a"].Format.Delimiter, "\t")
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"BOM and CRLF": "\uFEFF" + crlf, "UTF-16": utf16, "document marks": "%YAML 1.2\n---\n" + text + "...\n",
		`\t`: strings.Replace(text, "tab #", `\t #`, 1), `"\t"`: strings.Replace(text, "tab #", `"\t" #`, 1),
		"a tab in quotes": strings.Replace(text, "tab #", "\"\t\"\t#", 1), "tabs as spaces": strings.Replace(text, ": tab #", ":\ttab\t#\t", 1),
		"empty sections": text + "    reject:\nstores:\n",
	} {
		equal(t, name, mustParse(t, saved, "."), want)
	}
}

func TestAnchors(t *testing.T) {
	flows := mustParse(t, minimal+`    format: &german
      delimiter: ";"
      decimal_mark: &comma ","
  b:
    source: {url: in2}
    table: {url: lake}
    format:
      delimiter: *comma
      <<: *german
`, ".").Flows
	equal(t, "anchored", flows["a"].Format.Delimiter, ";")
	equal(t, "own key", flows["b"].Format.Delimiter, ",")
	equal(t, "merged key", flows["b"].Format.DecimalMark, ",")
}

func TestSchemaFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "s.json", "\uFEFF"+`{"type":"struct","fields":[{"name":"id","type":"long","nullable":false,
		"metadata":{"delta.columnMapping.physicalName":"col-1","comment":"key"}}]}`)
	table := mustParse(t, minimal+"      schema_file: s.json\n", dir).Flows["a"].Table
	equal(t, "path", table.SchemaFile, filepath.Join(dir, "s.json"))
	equal(t, "type", table.Fields[0].Type.Kind, schema.Long)
	equal(t, "physical name", table.Fields[0].PhysicalName(), "id")
	equal(t, "comment", string(table.Fields[0].Metadata["comment"]), `"key"`)

	for want, fields := range map[string]string{
		"no fields":                  ``,
		"twice":                      `{"name":"a","type":"long"},{"name":"A","type":"long"}`,
		"variant":                    `{"name":"a","type":"variant"}`,
		"CURRENT_DEFAULT":            `{"name":"a","type":"long","metadata":{"CURRENT_DEFAULT":"1"}}`,
		"delta.generationExpression": `{"name":"a","type":"long","metadata":{"delta.generationExpression":"1"}}`,
		"Spark's JSON":               `{`,
	} {
		write(t, dir, "s.json", `{"type":"struct","fields":[`+fields+`]}`)
		refusal{minimal + "      schema_file: s.json #!", "flows.a.table.schema_file", want}.check(t, dir)
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "c.yaml", minimal+"wrok: w\n")
	_, err := Load(path)
	equal(t, "message", err.Error(), path+": line 6: wrok: unknown key; did you mean work?")

	_, err = Load(filepath.Join(dir, "absent.yaml"))
	if _, ours := errors.AsType[*Error](err); !ours || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err = Load(filepath.Join(dir, "c.yml")); err == nil || !strings.HasSuffix(err.Error(), "did you mean -c "+path+"?") {
		t.Errorf("a misspelt file gave %v", err)
	}
	if _, err = Load(write(t, dir, "big.yaml", minimal+strings.Repeat("#\n", maxFileSize))); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("a large file gave %v", err)
	}
}

func TestPath(t *testing.T) {
	t.Setenv("LAKEDROP_CONFIG", "")
	equal(t, "default", Path(""), "lakedrop.yaml")
	t.Setenv("LAKEDROP_CONFIG", "env.yaml")
	equal(t, "variable", Path(""), "env.yaml")
	equal(t, "flag", Path("flag.yaml"), "flag.yaml")
}

func TestValidateFormat(t *testing.T) {
	format := DefaultFormat()
	format.Delimiter = "tab"
	equal(t, "valid", format.Validate(), nil)
	equal(t, "delimiter", format.Delimiter, "\t")
	format.DateOrder = "ymd"
	equal(t, "invalid", format.Validate().Error(), `date_order: "ymd" is not a choice; use one of dmy, mdy`)
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"ordres": "orders", "ORDERS": "orders", "invoices": "", "xy": "", "--flow": "", "--jsno": "--json", "d": "", "cc": "c", "fdw": "fwd"} {
		equal(t, word, Nearest(word, []string{"on", "borders", "orders", "--json", "fwd", "c"}), want)
	}
}

func TestThresholdIsExact(t *testing.T) {
	for threshold, most := range map[Threshold]int64{"7%": 70, "0.1 %": 1, "0%": 0, "010": 10} {
		if threshold.Validate() != nil || !threshold.Allows(most, 1000) || threshold.Allows(most+1, 1000) {
			t.Errorf("%s does not allow exactly %d of 1000 rows", threshold, most)
		}
	}
}

func TestDecimalMarkGivesWayToTheThousandsMark(t *testing.T) {
	for format, want := range map[string]string{`{thousands_mark: "."}`: ",", `{thousands_mark: ","}`: ".", `{<<: {decimal_mark: ","}}`: ","} {
		equal(t, format, mustParse(t, minimal+"    format: "+format+"\n", t.TempDir()).Flows["a"].Format.DecimalMark, want)
	}
	format := DefaultFormat()
	format.ThousandsMark = "."
	equal(t, "both are set", format.Validate().Error(), "thousands_mark: is the same as decimal_mark")
	format.DecimalMark = ""
	equal(t, "valid", format.Validate(), nil)
	equal(t, "decimal_mark", format.DecimalMark, ",")
}
