package parquet_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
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
