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

func TestOtherEnginesReadAFileThatHasGainedColumns(t *testing.T) {
	paths, dir := samples(t), t.TempDir()
	testenv.Python(t, script("write.py"), dir)
	var pairs []string
	for _, path := range append(paths, lt.Must(filepath.Glob(filepath.Join(dir, "*.parquet")))...) {
		data := lt.Must(os.ReadFile(path))
		load := lt.Run(t, withLineage(lt.Job(t, filepath.Base(path), data, "")))
		if len(load.Files) == 1 && !strings.Contains(string(load.Bytes(0)), "lakedrop version") {
			pairs = append(pairs, path, filepath.Join(load.Save(), "0.parquet"))
		}
	}
	if len(pairs) < 2*8 {
		t.Errorf("only %d files kept their pages", len(pairs)/2)
	}
	if differences := testenv.Python(t, script("gained.py"), pairs...); len(differences) > 0 {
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
