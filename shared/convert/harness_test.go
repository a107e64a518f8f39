package convert

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// null is how loaded.rows spells a null.
const null = "∅"

// setting changes a job.
type setting func(*Job)

// loaded is a job's result, with the rows that its files hold, their cells joined by |.
type loaded struct {
	Result
	rows    []string
	rejects []Reject
}

func emptyFolder() store.Folder {
	return store.NewFolder(memory.New(), store.Location{Scheme: "s3", Bucket: "test"})
}

func putFile(t testing.TB, folder store.Folder, content string) File {
	t.Helper()
	if err := folder.Put(t.Context(), "in", []byte(content), store.Condition{}); err != nil {
		t.Fatal(err)
	}
	object, err := folder.Stat(t.Context(), "in")
	if err != nil {
		t.Fatal(err)
	}
	return File{Folder: folder, Object: object}
}

func jobFor(t testing.TB, content string, settings ...setting) Job {
	t.Helper()
	out := emptyFolder()
	job := Job{Input: Input{File: putFile(t, emptyFolder(), content), Name: "in.csv"}, Recipe: Recipe{Format: config.DefaultFormat()}, Output: Output{Out: &out}}
	for _, set := range settings {
		set(&job)
	}
	return job
}

func keysIn(t testing.TB, folder store.Folder) []string {
	t.Helper()
	var keys []string
	for object, err := range folder.List(t.Context(), store.ListOptions{Recursive: true}) {
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, object.Key)
	}
	return keys
}

// loadText runs a job, reads its files back, and checks what must hold for any result.
func loadText(t testing.TB, content string, settings ...setting) loaded {
	t.Helper()
	var got loaded
	job := jobFor(t, content, settings...)
	job.Rejects = func(r Reject) error {
		got.rejects = append(got.rejects, r)
		return nil
	}
	var err error
	if got.Result, err = Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	for _, file := range got.Files {
		rows, err := Preview(t.Context(), *job.Out, got.Layout, file, int(file.Rows))
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			cells := slices.Repeat([]string{null}, len(row))
			for i, cell := range row {
				if cell != nil {
					cells[i] = *cell
				}
			}
			got.rows = append(got.rows, strings.Join(cells, "|"))
		}
	}
	if got.RowsRead != int64(len(got.rows))+got.RowsRejected || got.Rejected.Len() != got.RowsRejected {
		t.Fatalf("read %d rows, but loaded %d and rejected %d (%d in the set)", got.RowsRead, len(got.rows), got.RowsRejected, got.Rejected.Len())
	}
	if keys := keysIn(t, *job.Out); len(keys) != len(got.Files) {
		t.Fatalf("the table's folder has %q, but the result names %d files", keys, len(got.Files))
	}
	return got
}

func (l loaded) columns() string {
	var columns []string
	for _, f := range l.Layout.Fields {
		columns = append(columns, f.Name+" "+f.Type.String())
	}
	return strings.Join(columns, ", ")
}

func (l loaded) wantRows(t testing.TB, rows ...string) {
	t.Helper()
	if l.Refusal != "" || !slices.Equal(l.rows, rows) {
		t.Errorf("got rows %q, want %q (refusal %q, rejects %+v)", l.rows, rows, l.Refusal, l.rejects)
	}
}

func (l loaded) wantClean(t testing.TB, rows ...string) {
	t.Helper()
	if l.wantRows(t, rows...); l.RowsRejected > 0 {
		t.Errorf("rejected %+v", l.rejects)
	}
}

func (l loaded) wantColumns(t testing.TB, columns string) {
	t.Helper()
	if l.columns() != columns {
		t.Errorf("got columns %q, want %q (refusal %q)", l.columns(), columns, l.Refusal)
	}
}

func wantWords(t testing.TB, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s %q lacks %q", what, text, word)
		}
	}
}

func (l loaded) wantWarning(t testing.TB, words ...string) {
	t.Helper()
	wantWords(t, "the warning", strings.Join(l.Warnings, "\n"), words...)
}

func (l loaded) wantRejectedLines(t testing.TB, lines ...int64) {
	t.Helper()
	var got []int64
	for _, r := range l.rejects {
		got = append(got, r.Line)
	}
	if !slices.Equal(got, lines) {
		t.Fatalf("rejected lines %v, want %v: %+v (refusal %q)", got, lines, l.rejects, l.Refusal)
	}
}

// fieldsOf reads "name type" pairs. A ! after the type makes the column required.
func fieldsOf(columns ...string) []schema.Field {
	var fields []schema.Field
	for _, c := range columns {
		name, spelled, _ := strings.Cut(c, " ")
		spelled, required := strings.CutSuffix(spelled, "!")
		t, err := schema.ParseType(spelled)
		if err != nil {
			panic(err)
		}
		fields = append(fields, schema.Field{Name: name, Type: t, Nullable: !required})
	}
	return fields
}

func declared(columns ...string) setting {
	return func(j *Job) { j.Settings.Fields = fieldsOf(columns...) }
}

func existing(columns ...string) setting {
	return func(j *Job) {
		j.Layout = &schema.Layout{Fields: fieldsOf(columns...)}
		j.Extend = func(added []schema.Field) (schema.Layout, error) {
			return schema.Layout{Fields: schema.Extended(j.Layout.Fields, added)}, nil
		}
	}
}

func formatted(change func(*config.Format)) setting { return func(j *Job) { change(&j.Format) } }

func withHeader(has bool) setting { return func(j *Job) { j.Format.Header = &has } }

func arrivedAs(name string) setting { return func(j *Job) { j.Name = name } }

func ruled(columns ...config.Column) setting { return func(j *Job) { j.Settings.Columns = columns } }

func newColumns(mode config.NewColumns) setting {
	return func(j *Job) { j.Settings.NewColumns, j.Decided = mode, j.Decided.With(question.NewColumns) }
}

func accepting(keys ...question.Key) setting {
	return func(j *Job) { j.Decided = j.Decided.With(keys...) }
}

// drifting lets a file bring and lack any columns.
var drifting = accepting(question.NewColumns, question.MissingColumns)

func gzipText(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}
