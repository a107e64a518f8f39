package convert

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// flowOf gives a job a format and columns, as a configuration spells them.
func flowOf(t testing.TB, format, columns string) setting {
	t.Helper()
	text := fmt.Sprintf("flows:\n  f:\n    source: {url: ./in}\n    format: %s\n    table: {url: ./t, columns: %s}\n", format, columns)
	cfg, err := config.Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatalf("%s%v", text, err)
	}
	return func(j *Job) {
		j.Format, j.Settings, j.Decided = cfg.Flows["f"].Format, cfg.Flows["f"].Loading(), cfg.Flows["f"].Decided
	}
}

// said is all that a sender is told of a file.
func (l loaded) said() string {
	lines := append([]string{l.Refusal}, l.Warnings...)
	for _, r := range l.rejects {
		lines = append(lines, r.Reason)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

type export struct {
	Format  json.RawMessage
	Columns []map[string]any
	Rows    []map[string]any
}

func (e export) settings(t *testing.T, format string, keys ...string) setting {
	var columns []map[string]any
	for _, c := range e.Columns {
		kept := map[string]any{}
		for _, key := range keys {
			if c[key] != nil {
				kept[key] = c[key]
			}
		}
		columns = append(columns, kept)
	}
	spelled, err := json.Marshal(columns)
	if err != nil {
		t.Fatal(err)
	}
	return flowOf(t, format, string(spelled))
}

func (e export) rows(fields []schema.Field) (rows []string) {
	for _, row := range e.Rows {
		var cells []string
		for _, f := range fields {
			cell := fmt.Sprint(row[f.Name])
			if row[f.Name] == nil {
				cell = null
			} else if f.Type.Kind == schema.Decimal {
				cell += strings.Repeat("0", f.Type.Scale-(len(cell)-1-strings.Index(cell, ".")))
			}
			cells = append(cells, cell)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// withoutSettings has the words that each export must be told, with its columns' names and types
// alone, and with none. After a ! comes a word of a refusal, and "" means that nothing is said.
var withoutSettings = map[string][2]string{
	"tsv-bare-quotes.tsv":          {"!format.quote", "!format.quote"},
	"ditto-marks.txt":              {"!format.quote", "!format.quote"},
	"tsv-leading-quote.tsv":        {"format.quote", "format.quote"},
	"tilde-bar.csv":                {`!format.delimiter to "~|~"`, `!format.delimiter to "~|~"`},
	"double-bar.csv":               {`!format.delimiter to "||"`, `!format.delimiter to "||"`},
	"single-quotes.csv":            {"!format.quote", "!format.quote"},
	"mysql-backslash.csv":          {"!format.escape", "!format.escape"},
	"backslash-quote-at-end.csv":   {"!format.escape", "!format.escape"},
	"postgres-copy-text.tsv":       {"!format.escape", "!format.escape"},
	"epoch-millis.csv":             {"epoch_millis", ""},
	"two-digit-year.csv":           {"first_year", "!first_year"},
	"point-thousands.csv":          {"!format.thousands_mark", "!format.thousands_mark"},
	"excel-formula-text.csv":       {"!format.excel_text", "!format.excel_text"},
	"comment-lines.csv":            {`!line 5, "#B,9.9,99"`, "!format.comment"},
	"bare-cr-in-value.tsv":         {"format.line_end", "format.line_end"},
	"json-wrapper.json":            {"!format.records", "!format.records"},
	"json-wrapper-shared-key.json": {"!format.records", "!format.records"},
	"seven-digit-fraction.jsonl":   {"format.sub_microsecond", "!format.sub_microsecond"},
	"seven-digit-fraction.csv":     {"format.sub_microsecond", "!format.sub_microsecond"},
	"nanoseconds.parquet":          {"format.sub_microsecond", "format.sub_microsecond"},
	"postgres-t-f.csv":             {"", ""},
	"trailing-minus.csv":           {"accounting", ""},
	"currency-brackets.csv":        {"accounting", "without the $"},
	"zone-names.csv":               {"format.timezone", "!format.timezone"},
	"short-rows.csv":               {"format.short_rows", "!format.short_rows"},
	"orders.csv.bz2":               {"", ""},
	"firehose-mixed.json":          {"", ""},
	"symbol-headers.jsonl":         {"with from naming", "!with from naming"},
	"symbol-headers.csv":           {"!with from naming", "!with from naming"},
	"duplicate-headers.csv":        {"!format.skip_rows", "!format.header"},
	"sqlcmd.csv":                   {"passed over line 2", "!format.null_values"},
	"us-dotted-dates.csv":          {"", ""},
	"bank-preamble.csv":            {"skipped the title", "!format.skip_rows to 3"},
	"quoted-thousands.csv":         {"", ""},
}

func TestExports(t *testing.T) {
	dir := testenv.Data(t, "exports")
	var exports map[string]export
	if err := json.Unmarshal([]byte(readSample(t, filepath.Join(dir, "expected.json"))), &exports); err != nil || len(exports) != len(withoutSettings) {
		t.Fatalf("%d exports: %v", len(exports), err)
	}
	for name, e := range exports {
		t.Run(name, func(t *testing.T) {
			content := readSample(t, filepath.Join(dir, name))
			all := e.settings(t, string(e.Format), "name", "type", "format", "first_year", "from")
			for _, size := range []int{1, 1 << 20} {
				got := loadText(t, content, arrivedAs(name), all, cutInto(size, 2))
				if got.wantClean(t, e.rows(got.Layout.Fields)...); len(got.Warnings) > 0 && name != "sqlcmd.csv" {
					t.Errorf("warnings with its settings: %q", got.Warnings)
				}
			}
			for i, columns := range []setting{e.settings(t, "{}", "name", "type"), flowOf(t, "{}", "[]")} {
				got := loadText(t, content, arrivedAs(name), columns)
				word, refused := strings.CutPrefix(withoutSettings[name][i], "!")
				if wantWords(t, "what is said", got.said(), word); refused != (got.Refusal != "") || word == "" && got.said() != "" {
					t.Errorf("refusal %q, and in all %q", got.Refusal, got.said())
				}
				if word == "" && i == 0 {
					got.wantClean(t, e.rows(got.Layout.Fields)...)
				}
			}
		})
	}
}
