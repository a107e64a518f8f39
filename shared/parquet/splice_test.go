package parquet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func withLineage(job convert.Job) convert.Job {
	job.Settings.Lineage, job.Settings.FileID, job.FileID = true, true, "the-id"
	job.Now = time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	return job
}

func TestAFileThatGainsColumnsKeepsItsPages(t *testing.T) {
	// The larger ones are copied while they are decoded.
	for _, shape := range []struct{ groups, rows int }{{1, 100}, {30, 1000}, {7, 40_000}} {
		data := noise(shape.groups, shape.rows)
		job := withLineage(lt.Job(t, "a.parquet", data, "a:long,b:long,absent:array<string>"))
		kept := lt.Run(t, job)
		job.Layout.Codec = "zstd"
		job.Settings.SkipWhen = "a = 0"
		encoded := lt.Run(t, job)
		if !bytes.HasPrefix(kept.Bytes(0), data[:16*shape.rows]) || bytes.HasPrefix(encoded.Bytes(0), data[:16*shape.rows]) {
			t.Errorf("%v: the first load has to keep the pages, and the second not", shape)
		}
		file := kept.Files[0]
		if kept.Outcome() != encoded.Outcome() || file.Stats != encoded.Files[0].Stats || kept.Hash != encoded.Hash || file.Size != int64(len(kept.Bytes(0))) {
			t.Errorf("%v: the rows, the hash or the size differ, or the statistics:\n%s\n%s", shape, file.Stats, encoded.Files[0].Stats)
		}
	}
}

// encodedAgain gives the same rows, in pages of our own.
func encodedAgain(job convert.Job) convert.Job {
	job.Settings.SkipWhen = "1 = 0"
	return job
}

func TestTheColumnsThatNeedNoChangeKeepTheirPages(t *testing.T) {
	for _, shape := range []struct{ groups, rows int }{{1, 100}, {7, 40_000}} {
		data := noise(shape.groups, shape.rows)
		// A part of each column's first page.
		a, b := data[4*shape.rows:][:64], data[12*shape.rows:][:64]
		for _, columns := range []string{"A:long,B:long", "a:string,b:long", "a:long,b:string", "b:long", "b:long,a:long", "none:long,a:long,absent:array<long>,b:long"} {
			job := lt.Job(t, "a.parquet", data, columns)
			if first := &job.Layout.Fields[0]; first.Name == "none" {
				first.Type.Kind = "void"
			}
			job.Settings.NewColumns = config.IgnoreNewColumns
			kept, encoded := lt.Run(t, job), lt.Run(t, encodedAgain(job))
			out, has := kept.Bytes(0), func(column string) bool { return strings.Contains(strings.ToLower(columns), column) }
			if bytes.Contains(out, a) != has("a:long") || bytes.Contains(out, b) != has("b:long") || bytes.Contains(out, []byte("lakedrop version")) {
				t.Errorf("%v as %s: the data file has other pages than it should", shape, columns)
			}
			if kept.Outcome() != encoded.Outcome() || kept.Files[0].Stats != encoded.Files[0].Stats {
				t.Errorf("%v as %s: the rows differ, or the statistics:\n%s\n%s", shape, columns, kept.Files[0].Stats, encoded.Files[0].Stats)
			}
		}
	}
}

func TestAColumnThatChangesGetsNewPagesBesideTheKept(t *testing.T) {
	ids := chunk{values: []int64{0x1111111111111111, 0x2222222222222222}}
	fields := []schema.Node{leaf("id", required, types.Int64, bare), leaf("v", required, types.Double, bare)}
	for name, c := range map[string]struct {
		last   float64
		change func(*convert.Job)
		want   string
	}{
		"NaN":           {math.NaN(), func(*convert.Job) {}, "NaN"},
		"an expression": {2, func(j *convert.Job) { j.Settings.Columns = []config.Column{{Name: "v", Type: "double", Expr: "v * 3"}} }, "6"},
		"column mapping": {2, func(j *convert.Job) {
			for i := range j.Layout.Fields {
				j.Layout.Fields[i].Metadata = map[string]json.RawMessage{
					"delta.columnMapping.physicalName": fmt.Appendf(nil, `"col-%d"`, i), "delta.columnMapping.id": fmt.Append(nil, 7+i),
				}
			}
		}, "2"},
	} {
		job := lt.Job(t, "a.parquet", write(fields, []chunk{ids, {values: []float64{1, c.last}}}), "id:long,v:double")
		c.change(&job)
		kept, encoded := lt.Run(t, job), lt.Run(t, encodedAgain(job))
		if rows := kept.Rows(); len(rows) != 2 || rows[1] != "2459565876494606882|"+c.want || kept.Files[0].Stats != encoded.Files[0].Stats {
			t.Errorf("with %s, the rows are %q and the statistics %s", name, rows, kept.Files[0].Stats)
		}
		got, want := footerOf(kept), footerOf(encoded)
		if strings.HasPrefix(got.GetCreatedBy(), "lakedrop") {
			t.Errorf("with %s, no page was kept", name)
		}
		for i, element := range got.FileMetaData.Schema[1:] {
			same, chunk := want.FileMetaData.Schema[1+i], got.RowGroups[0].Columns[i].MetaData
			if element.Name != same.Name || chunk.PathInSchema[0] != same.Name || same.FieldID != nil && element.GetFieldID() != *same.FieldID {
				t.Errorf("with %s, a column is %v and not %v", name, element, same)
			}
		}
		if bounds := got.RowGroups[0].Columns[1].MetaData.Statistics; math.IsNaN(c.last) && bounds.MaxValue != nil {
			t.Errorf("the footer's bounds hide NaN: %v", bounds)
		}
	}
}

func TestAWatchedDeliveryLoadsAPartThatCannotKeepAllItsPages(t *testing.T) {
	fields := []schema.Node{leaf("id", required, types.Int64, bare), leaf("v", required, types.Double, bare)}
	for _, c := range []struct {
		columns string
		last    float64
		want    int
	}{{"id:long,v:double", math.NaN(), 2}, {"id:byte,v:double", 2, 1}} {
		columns, want := c.columns, c.want
		data := write(fields, []chunk{{values: []int64{1, 1000}}, {values: []float64{1, c.last}}})
		job := lt.Job(t, "all.parquet", nil, columns)
		job.File.Parts = []convert.Part{{File: lt.Put(t, memory.New(), "a.parquet", data), Name: "a.parquet"}}
		var shown int
		job.Watch = func() func(*column.Batch) {
			shown = 0
			return func(b *column.Batch) { shown += b.Rows }
		}
		if rows := lt.Run(t, job).Rows(); len(rows) != want || rows[0] != "1|1" || shown != want {
			t.Errorf("as %s, the rows are %q, and %d were shown", columns, rows, shown)
		}
	}
}

func footerOf(load lt.Load) *metadata.FileMetaData {
	return lt.Must(file.NewParquetReader(bytes.NewReader(load.Bytes(0)))).MetaData()
}

func TestOtherEnginesReadAFileThatHasKeptSomePages(t *testing.T) {
	paths, dir := samples(t), t.TempDir()
	testenv.Python(t, script("write.py"), dir)
	var triples []string
	for _, path := range append(paths, lt.Must(filepath.Glob(filepath.Join(dir, "*.parquet")))...) {
		plain := lt.Job(t, filepath.Base(path), lt.Must(os.ReadFile(path)), "")
		for _, job := range []convert.Job{plain, withLineage(plain)} {
			load := lt.Run(t, job)
			if len(load.Files) == 1 && !bytes.Contains(load.Bytes(0), []byte("lakedrop version")) && load.Files[0].Size != job.File.Object.Size {
				triples = append(triples, path, filepath.Join(lt.Run(t, encodedAgain(job)).Save(), "0.parquet"), filepath.Join(load.Save(), "0.parquet"))
			}
		}
	}
	if len(triples) < 3*30 {
		t.Errorf("only %d files kept some pages", len(triples)/3)
	}
	if differences := testenv.Python(t, script("spliced.py"), triples...); len(differences) > 0 {
		t.Errorf("%s", differences)
	}
}

func TestValuesOutlastThePagesThatTheyCameFrom(t *testing.T) {
	const groups, rows = 4, 20_000
	var chunks []chunk
	var want []string
	for range groups {
		texts := make([]string, rows)
		for i := range texts {
			texts[i] = strings.Repeat(strconv.Itoa(len(want)+i), 5)
		}
		chunks, want = append(chunks, chunk{values: texts}), append(want, texts...)
	}
	for _, pageSize := range []int64{2 << 10, 100 << 10} {
		data := write([]schema.Node{leaf("v", required, types.ByteArray, schema.StringLogicalType{})}, chunks,
			parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(pageSize), parquet.WithBatchSize(50))
		job := lt.Job(t, "a.parquet", data, "V:string")
		job.Workers = 4
		if got := lt.Run(t, job).Rows(); !slices.Equal(got, want) {
			t.Errorf("with pages of %d bytes, the rows differ", pageSize)
		}
	}
}
