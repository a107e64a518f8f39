package starter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// started gives the configuration that a sample leads to, what is said of it, and a dry run of the sample under it.
func started(t *testing.T, name string, content []byte) (text, said string, result convert.Result) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(name, err)
		}
	}
	folder, path := store.NewFolder(memory.New(), store.Location{Scheme: "s3", Bucket: "samples"}), filepath.Join(t.TempDir(), "lakedrop.yaml")
	check(folder.Put(t.Context(), name, content, store.Condition{}))
	object, err := folder.Stat(t.Context(), name)
	check(err)
	sample := convert.File{Folder: folder, Object: object}
	start, err := Write(t.Context(), Request{Config: path, Sample: sample, Format: config.DefaultFormat()})
	check(err)
	cfg, err := config.Load(path)
	check(err)
	flow := cfg.Flows[start.Flow]
	result, err = convert.Run(t.Context(), convert.Job{
		Input: convert.Input{File: sample, Name: name}, Recipe: convert.Recipe{Format: flow.Format, Settings: flow.Loading(), Decided: flow.Decided},
	})
	check(err)
	written, err := os.ReadFile(path)
	check(err)
	return string(written), strings.Join(start.Warnings, "\n"), result
}

func TestWritesWhatAnExportShows(t *testing.T) {
	dir := testenv.Data(t, "exports")
	for name, c := range map[string]struct {
		line string
		rows int64
	}{
		"tsv-bare-quotes.tsv": {" quote: none", 6}, "ditto-marks.txt": {" quote: none", 4}, "tsv-leading-quote.tsv": {" quote: none", 3},
		"tilde-bar.csv": {` delimiter: "~|~"`, 2}, "double-bar.csv": {` delimiter: "||"`, 3}, "single-quotes.csv": {` quote: "'"`, 2},
		"mysql-backslash.csv": {" escape: backslash", 4}, "backslash-quote-at-end.csv": {" escape: backslash", 4}, "postgres-copy-text.tsv": {" escape: backslash", 3},
		"point-thousands.csv": {` thousands_mark: "."`, 3}, "quoted-thousands.csv": {` thousands_mark: ","`, 3}, "us-dotted-dates.csv": {" date_order: mdy", 2},
		"excel-formula-text.csv": {" excel_text: true", 3}, "comment-lines.csv": {` comment: "#"`, 2}, "bare-cr-in-value.tsv": {" line_end: lf", 2},
		"json-wrapper.json": {" records: data", 2}, "json-wrapper-shared-key.json": {" records: data", 2}, "short-rows.csv": {" short_rows: pad", 3},
		"trailing-minus.csv": {"format: accounting", 3}, "currency-brackets.csv": {"format: accounting", 3},
		"bank-preamble.csv": {" skip_rows: 3", 3},
		// Only the user may give up digits, or a word.
		"sqlcmd.csv":               {"# null_values: ['', 'NULL']", 1},
		"seven-digit-fraction.csv": {"# sub_microsecond: cut", 1},
	} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		text, _, got := started(t, name, content)
		if !strings.Contains(text, c.line) || got.RowsRead-got.RowsRejected != c.rows || got.RowsRejected > 0 && c.line[0] != '#' {
			t.Errorf("%s: %d rows, %d rejected (%s%s), under\n%s", name, got.RowsRead, got.RowsRejected, got.Refusal, got.Cause, text)
		}
	}
}

func TestNamesOnlyTheKeysThatItSets(t *testing.T) {
	_, warnings, _ := started(t, "in.csv", []byte("id,amount\n1,\"1,250.50\"\n2,12.00\n"))
	if !strings.Contains(warnings, "set from it: thousands_mark") {
		t.Errorf("got %q", warnings)
	}
}

func TestOneBadRowChangesNoSetting(t *testing.T) {
	for content, key := range map[string]string{
		"a\tb\n\"x\"\t\"1\"\n\"y\"\t\"2\"\n\"5\" pipe\t\"3\"\n": "quote:",
		"a,b\n\"x,y\",1\n\"5\" pipe,2\n":                        "quote:",
		"tag,n\n#a,1\n#b,2\n#c,3\n#d\n":                         "comment:",
		"a,b\nC:\\data,\\N\n":                                   "escape:",
		"a,b\nC:\\new\\temp,\\N\n":                              "escape:",
		"id;kg\n1;1.125\n2;980\n":                               "thousands_mark:",
		"id,tags\n1,\"1,2\"\n":                                  "decimal_mark:",
	} {
		if text, _, _ := started(t, "a.csv", []byte(content)); strings.Contains(text, "\n      "+key) {
			t.Errorf("%q gave\n%s", content, text)
		}
	}
}

func TestPointsOutWholeNumbersThatMayBeMoreThanThat(t *testing.T) {
	text, said, _ := started(t, "a.csv", []byte("id,Unit Price,ZIP,qty,payment_id\n1,10,12134,2,7\n"))
	if lines := strings.Split(said, "\n"); len(lines) != 2 || !strings.Contains(lines[0], "unit_price") || !strings.Contains(lines[0], "10.50") ||
		!strings.Contains(lines[1], "column zip") || !strings.Contains(text, "if these are codes") {
		t.Errorf("%s\n%s", said, text)
	}
}
