// Package loadtest runs a conversion in memory, for the tests of the format readers.
package loadtest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// Must returns v, and panics on an error, which a test's set-up does not expect.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Fields reads columns such as "id:long,tags:array<string>". A name that ends in ! is required.
func Fields(columns string) []schema.Field {
	fields := Must(schema.ParseType("struct<" + columns + ">")).Fields
	for i := range fields {
		name, required := strings.CutSuffix(fields[i].Name, "!")
		fields[i].Name, fields[i].Nullable = name, !required
	}
	return fields
}

// Declaring takes the columns as Fields does, and then names and paths in turn.
func Declaring(columns string, paths ...string) func(*convert.Job) {
	return func(job *convert.Job) {
		job.Settings.Fields = Fields(columns)
		for _, f := range job.Settings.Fields {
			c := config.Column{Name: f.Name, Type: f.Type.String()}
			if i := slices.Index(paths, f.Name); i >= 0 {
				c.From = []string{paths[i+1]}
			}
			job.Settings.Columns = append(job.Settings.Columns, c)
		}
	}
}

// Put stores a file in a back end.
func Put(t testing.TB, backend store.Backend, name string, data []byte) convert.File {
	t.Helper()
	folder := store.NewFolder(backend, store.Location{Key: "in"})
	if err := folder.Put(t.Context(), name, data, store.Condition{}); err != nil {
		t.Fatal(err)
	}
	return convert.File{Folder: folder, Object: Must(folder.Stat(t.Context(), name))}
}

// Job loads a file into a table with those Fields, or into a new one if columns is empty. A file may bring and lack columns of the first.
func Job(t testing.TB, name string, data []byte, columns string) convert.Job {
	t.Helper()
	job := convert.Job{Input: convert.Input{File: Put(t, memory.New(), name, data), Name: name}}
	job.Format, job.Settings.NewColumns = config.DefaultFormat(), config.IgnoreNewColumns
	job.Out = new(store.NewFolder(memory.New(), store.Location{Key: "table"}))
	if columns != "" {
		job.Decided = question.Decided{question.NewColumns, question.MissingColumns}
		job.Layout = &schema.Layout{Fields: Fields(columns)}
		job.Extend = func(added []schema.Field) (schema.Layout, error) {
			return schema.Layout{Fields: schema.Extended(Fields(columns), added)}, nil
		}
	}
	return job
}

// Load is what a job left behind.
type Load struct {
	convert.Result
	Rejects []convert.Reject
	Out     store.Folder
	t       testing.TB
}

// Run fails the test on any error, which bad data must never cause.
func Run(t testing.TB, job convert.Job) Load {
	t.Helper()
	load := Load{Out: *job.Out, t: t}
	job.Rejects = func(r convert.Reject) error {
		load.Rejects = append(load.Rejects, r)
		return nil
	}
	var err error
	if load.Result, err = convert.Run(t.Context(), job); err != nil {
		t.Fatalf("%s: %v", job.Name, err)
	}
	return load
}

// Columns spells the layout as Fields reads it.
func (l Load) Columns() string {
	text := schema.Type{Kind: schema.Struct, Fields: l.Layout.Fields}.String()
	return text[len("struct<") : len(text)-1]
}

// Rows spells the loaded rows, with | between cells and ∅ for null.
func (l Load) Rows() (rows []string) {
	for _, file := range l.Files {
		rows = append(rows, Spell(Must(convert.Preview(l.t.Context(), l.Out, l.Layout, file, math.MaxInt)))...)
	}
	return rows
}

// Spell joins the cells of a preview as Rows does.
func Spell(preview [][]*string) (rows []string) {
	for _, row := range preview {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = "∅"
			if cell != nil {
				cells[i] = *cell
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// Outcome spells all that a sender would see, a line each: the refusal, or rows, rejects and warnings.
func (l Load) Outcome() string {
	if l.Refusal != "" {
		return "refused: " + l.Refusal
	}
	lines := l.Rows()
	for _, r := range l.Rejects {
		lines = append(lines, fmt.Sprintf("line %d: %s", r.Line, r.Reason))
	}
	for _, warning := range l.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

// Bytes is the content of the i-th data file.
func (l Load) Bytes(i int) []byte { return Must(l.Out.Get(l.t.Context(), l.Files[i].Key)) }

// Save writes the data files to a new directory, as 0.parquet and so on, for another engine to read.
func (l Load) Save() string {
	dir := l.t.TempDir()
	for i := range l.Files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.parquet", i)), l.Bytes(i), 0o600); err != nil {
			l.t.Fatal(err)
		}
	}
	return dir
}

// Expect fails the test unless the outcome has exactly the wanted lines. A * in one stands for any text.
func (l Load) Expect(want ...string) {
	l.t.Helper()
	outcome := l.Outcome()
	var got []string
	if outcome != "" {
		got = strings.Split(outcome, "\n")
	}
	matches := len(got) == len(want)
	for i := 0; matches && i < len(want); i++ {
		matches = regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want[i]), `\*`, ".*") + "$").MatchString(got[i])
	}
	if !matches {
		l.t.Errorf("got\n%s\nwant\n%s", outcome, strings.Join(want, "\n"))
	}
}
