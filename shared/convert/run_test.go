package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// The same two rows in each text format, with a new column, and without the table's note.
var withNewColumn = map[string]string{
	"in.csv":   "Name,id,Unit Price\na,1,2\nb,2,2.5\n",
	"in.jsonl": `{"Name":"a","id":1,"Unit Price":2}` + "\n" + `{"Name":"b","id":2,"Unit Price":2.5}`,
	"IN.JSON":  `[{"Name":"a","id":1,"Unit Price":2},{"Name":"b","id":2,"Unit Price":2.5}]`,
}

func TestNewAndAbsentColumns(t *testing.T) {
	for name, content := range withNewColumn {
		t.Run(name, func(t *testing.T) {
			arrived, table := arrivedAs(name), func(j *Job) {
				existing("id long", "name string", "note string")(j)
				accepting(question.MissingColumns)(j)
			}
			got := loadText(t, content, table, arrived, newColumns(config.IgnoreNewColumns))
			got.wantClean(t, "1|a|"+null, "2|b|"+null)
			got.wantWarning(t, `"Unit Price"`, "new_columns", `left null: "note"`)

			got = loadText(t, content, table, arrived, newColumns(config.AddNewColumns))
			got.wantColumns(t, "id long, name string, note string, unit_price decimal(38,6)")
			got.wantClean(t, "1|a|"+null+"|2.000000", "2|b|"+null+"|2.500000")

			wantWords(t, "the refusal", loadText(t, content, table, arrived, newColumns(config.RejectNewColumns)).Refusal, `"Unit Price"`, "new_columns")
			wantWords(t, "the refusal", loadText(t, content, table, arrived, declared("note string!")).Refusal, "required", `"note"`)
			wantWords(t, "the refusal", loadText(t, content, existing("x long"), arrived, newColumns(config.AddNewColumns)).Refusal, "none of")
		})
	}
}

func TestUnnamedColumnCountsOnlyWithValues(t *testing.T) {
	table, strict := existing("a long", "b long"), newColumns(config.RejectNewColumns)
	loadText(t, "a,,b\n1,,2\n", table, strict).wantClean(t, "1|2")
	wantWords(t, "the refusal", loadText(t, "a,,b\n1,x,2\n", table, strict).Refusal, "column_2")
	loadText(t, "a,,b\n1,x,2\n", existing("a long", "column_2 string", "b long"), strict).wantClean(t, "1|x|2")
}

func TestDeclaredColumnsOnAnExistingTable(t *testing.T) {
	got := loadText(t, "id,qty,tag\n1,5,a\n,5,a\n3,-1,a\nx,5,a\n5,5,\n6,6,b\n", existing("ID long", "qty long"),
		declared("id long!", "qty long", "tag string!"), ruled(config.Column{Name: "qty", Min: "0"}))
	got.wantColumns(t, "ID long, qty long, tag string")
	got.wantRows(t, "1|5|a", "6|6|b")
	got.wantRejectedLines(t, 3, 4, 5, 6)
	if r := got.rejects[1]; r.Raw != "3,-1,a" || r.Value != "-1" || !got.Layout.Fields[0].Nullable || !got.Layout.Fields[2].Nullable {
		t.Errorf("got %+v and fields %+v", r, got.Layout.Fields)
	}
}

func TestBadConfigurationIsNoRefusal(t *testing.T) {
	partitioned := func(j *Job) { j.Settings.PartitionBy = []string{"day"} }
	for word, settings := range map[string][]setting{
		"declared as string": {existing("id long"), declared("id string")},
		"partitioned by":     {existing("id long", "day date"), partitioned},
		"partition_by names": {partitioned},
		"lineage":            {existing("id long", "_source_line string"), func(j *Job) { j.Settings.Lineage = true }},
		"%Q":                 {declared("id date"), ruled(config.Column{Name: "id", Format: "%Q"})},
		"format.timezone":    {formatted(func(f *config.Format) { f.Timezone = "Local" })},
	} {
		got, err := Run(t.Context(), jobFor(t, "id\n1\n", settings...))
		if err == nil || got.Refusal != "" || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got refusal %q and error %v", word, got.Refusal, err)
		}
	}
	if _, err := Run(t.Context(), jobFor(t, "id\n1\n", partitioned)); !errors.As(err, new(*config.Error)) {
		t.Errorf("%v is not an error of the configuration", err)
	}
}

func TestLineage(t *testing.T) {
	lineage := func(j *Job) { j.Settings.Lineage, j.Now = true, time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC) }
	for name, content := range map[string]string{
		"a.csv":   "id,source_file\nx,y\n\n1,theirs\n",
		"a.jsonl": "{\"id\":\"x\"}\n\n\n{\"id\":1,\"source_file\":\"theirs\"}\n",
	} {
		got := loadText(t, content, existing("id long", "source_file string"), lineage, arrivedAs(name))
		got.wantRows(t, "1|theirs|"+name+"|4|2026-01-31T12:00:00Z")
	}
}

func TestPartitionValuesReadBackEqual(t *testing.T) {
	values := []string{"R&D", "A/A", "13:00", "a%20b", "ü+", "..", ""}
	got := loadText(t, "n,Sales Unit\n1,"+strings.Join(values, "\n1,")+"\n", func(j *Job) { j.Settings.PartitionBy = []string{"Sales Unit"} })
	slices.Sort(got.rows)
	got.wantClean(t, "1|..", "1|13:00", "1|A/A", "1|R&D", "1|a%20b", "1|ü+", "1|"+null)

	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&many, "\n1,%d", i)
	}
	got = loadText(t, "n,p"+many.String(), func(j *Job) { j.Settings.PartitionBy = []string{"p"} })
	wantWords(t, "the refusal", got.Refusal, "partitions")
}

func TestReplayTakesOnlyTheRejectedRows(t *testing.T) {
	content, table := "id,day\n1,2026-01-31\n2,03/04/2026\n3,never\n\n4,05/04/2026\n5,2026-01-31\n", declared("id long", "day date")
	text, err := loadText(t, content, table).Rejected.MarshalText()
	var only RowSet
	if err := errors.Join(err, only.UnmarshalText(text)); err != nil {
		t.Fatal(err)
	}
	got := loadText(t, content, table, func(j *Job) { j.Only, j.Format.DateOrder = &only, "dmy" })
	got.wantRows(t, "2|2026-04-03", "4|2026-04-05")
	got.wantRejectedLines(t, 4)
	if only.UnmarshalText([]byte("bits:AAAA")) == nil {
		t.Error("a damaged set was read")
	}
}

func TestKeepAndDryRun(t *testing.T) {
	content := gzipText(cleanCSV + "x\n")
	var asked Result
	job := jobFor(t, content, func(j *Job) { j.Keep = func(r Result) bool { asked = r; return false } })
	got, err := Run(t.Context(), job)
	hash := fmt.Sprintf("xxh3:%x", xxh3.HashString128(content).Bytes())
	if err != nil || asked.Hash != hash || asked.RowsRead != 3 || asked.RowsRejected != 1 || len(got.Files)+len(keysIn(t, *job.Out)) > 0 {
		t.Errorf("asked %+v, then got %+v, %v", asked, got, err)
	}
	job.Out, job.Keep = nil, nil
	if got, err = Run(t.Context(), job); err != nil || got.Hash != hash || got.RowsRead != 3 {
		t.Errorf("a dry run gave %+v, %v", got, err)
	}
}

func TestStoredRejectsAreLimited(t *testing.T) {
	got := loadText(t, "n\n"+strings.Repeat("x\n", input.MaxStoredRejects+5)+"1\n", declared("n long"))
	if got.wantWarning(t, "first 100000 of 100005"); len(got.rejects) != input.MaxStoredRejects || got.Cause != "in 100005 rows, n is not a number" {
		t.Errorf("stored %d, cause %q", len(got.rejects), got.Cause)
	}
	got = loadText(t, "n\n"+strings.Repeat(strings.Repeat("x", 70_000)+"\n", 600), declared("n long"))
	if got.wantWarning(t, "of 600", "32 MiB"); len(got.rejects[0].Raw) > maxStoredRaw+len("…") || len(got.rejects[0].Reason) > 200 {
		t.Errorf("a reject of %d bytes, with reason %q", len(got.rejects[0].Raw), got.rejects[0].Reason)
	}
}

// failingReads gives only the first bytes of a file, and then an error.
type failingReads struct {
	store.Backend
	after int64
	err   error
}

func (f failingReads) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	body, err := f.Backend.Read(ctx, key, o)
	return io.NopCloser(io.MultiReader(io.LimitReader(body, f.after), iotest.ErrReader(f.err))), err
}

func TestStoreFailureIsNeverBadData(t *testing.T) {
	plain := "a,b\n" + strings.Repeat("1,\"é\n\"\n", 20_000)
	for _, content := range []string{plain, gzipText(plain), zstdText(plain), inUTF16(unicode.LittleEndian, unicode.UseBOM, plain)} {
		for _, after := range []int{0, 1, 3, 11, len(content) / 2, len(content) - 1} {
			for cause, want := range map[error]error{store.ErrChanged: store.ErrChanged, io.ErrUnexpectedEOF: io.ErrUnexpectedEOF, io.EOF: io.ErrUnexpectedEOF} {
				job := jobFor(t, "", declared("a long", "b string"))
				job.chunkSize = 4096
				job.File = putFile(t, store.NewFolder(failingReads{memory.New(), int64(after), cause}, job.Out.Location()), content)
				if got, err := Run(t.Context(), job); !errors.Is(err, want) || got.Refusal != "" || len(keysIn(t, *job.Out)) > 0 {
					t.Fatalf("%v after %d of %q: got refusal %q and error %v", cause, after, content[:4], got.Refusal, err)
				}
			}
		}
	}
}

func TestRewrittenFileIsNotRefused(t *testing.T) {
	job := jobFor(t, "%PDF-"+strings.Repeat("x", 1000))
	job.Progress = func(int64) { putFile(t, job.File.Folder, cleanCSV) }
	if got, err := Run(t.Context(), job); !errors.Is(err, store.ErrChanged) {
		t.Errorf("got refusal %q and error %v", got.Refusal, err)
	}
}

func TestCancellationLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	job := jobFor(t, "n\n"+strings.Repeat("1\nx\n", 100_000), declared("n long"))
	job.chunkSize, job.Rejects = 1000, func(Reject) error { cancel(); return nil }
	if _, err := Run(ctx, job); !errors.Is(err, context.Canceled) || len(keysIn(t, *job.Out)) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestRecords(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		want    []string
	}{
		"a.csv": {"k;V\r\n1;\"x\ny\"\r\n\r\n2\r\n3;", []string{
			`2 "k;V\r\n" "1;\"x\ny\"\r\n" ["k" "V"] ["1" "x\ny"] false`, `5 "k;V\r\n" "2\r\n" [] [] true`, `6 "k;V\r\n" "3;" ["k" "V"] ["3" ""] false`,
		}},
		"a.jsonl.gz": {gzipText("{\"k\":1}\r\n\n{bad\n{\"V\":\"x\"}"), []string{
			`1 "" "{\"k\":1}\r\n" ["k"] ["1"] false`, `3 "" "{bad\n" [] [] true`, `4 "" "{\"V\":\"x\"}" ["V"] ["x"] false`,
		}},
	} {
		var got []string
		job := jobFor(t, c.content)
		result, err := Records(t.Context(), job.File, name, job.Format, func(r Record) error {
			got = append(got, fmt.Sprintf("%d %q %q %q %q %t", r.Line, r.Header, r.Raw, r.Names, r.Values, r.Problem != ""))
			return nil
		})
		if err != nil || !slices.Equal(got, c.want) || result.RowsRead != 3 || result.Hash == "" {
			t.Errorf("%s: got %s\nand %+v, %v", name, strings.Join(got, "\n"), result, err)
		}
	}
	job := jobFor(t, "\n")
	if result, err := Records(t.Context(), job.File, job.Name, job.Format, nil); err != nil || result.Refusal != "" || result.Hash == "" {
		t.Errorf("an empty file gave %+v, %v", result, err)
	}
	job = jobFor(t, "a,b\n1,2\n3,\"4\n")
	result, err := Records(t.Context(), job.File, job.Name, job.Format, func(Record) error { return nil })
	if wantWords(t, "the refusal", result.Refusal, "line 3"); err != nil {
		t.Error(err)
	}
}
