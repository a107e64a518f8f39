package parquet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func dryRun(t *testing.T, data []byte) (_ convert.Result, allocated uint64) {
	job := lt.Job(t, "a.parquet", data, "")
	job.Out = nil
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := lt.Must(convert.Run(t.Context(), job))
	runtime.ReadMemStats(&after)
	return result, after.TotalAlloc - before.TotalAlloc
}

func TestARowIsWeighedOverAllItsColumns(t *testing.T) {
	wide := func(columns int, values ...string) []byte {
		var fields []schema.Node
		for i := range columns {
			fields = append(fields, leaf(fmt.Sprint("c", i), required, types.ByteArray, text))
		}
		return write(fields, slices.Repeat([]chunk{{values: values}}, columns), parquet.WithStats(false), parquet.WithCompression(compress.Codecs.Zstd))
	}
	long := strings.Repeat("x", 4<<20)
	if result, _ := dryRun(t, wide(4, "a", long, "b")); result.RowsRead != 3 {
		t.Errorf("a row of 16 MiB: %+v", result.Refusal)
	}
	result, allocated := dryRun(t, wide(30, "a", long, "b"))
	if !strings.Contains(result.Refusal, "row 2 is past the limit of 16 MiB") || allocated > 60<<20 {
		t.Errorf("a row of 120 MiB took %d MiB: %q", allocated>>20, result.Refusal)
	}
}

func TestOnlyAnAbsurdlyRepetitiveFileIsPastTheLimitOnUnpackedSize(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, `
import sys, pyarrow as pa, pyarrow.parquet as pq
def constant(name, text, rows, **options):
    column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])
    pq.write_table(pa.table({"v": column}), f"{sys.argv[1]}/{name}", store_schema=False, compression="zstd", **options)
constant("ordinary", "x" * 500, 2_200_000)
constant("absurd", "x" * 1_000_000, 2000, write_statistics=False)
`, dir)
	if result, _ := dryRun(t, lt.Must(os.ReadFile(filepath.Join(dir, "ordinary")))); result.RowsRead != 2_200_000 {
		t.Errorf("1.1 GB of one text: %q", result.Refusal)
	}
	if result, _ := dryRun(t, lt.Must(os.ReadFile(filepath.Join(dir, "absurd")))); !strings.Contains(result.Refusal, "limit on unpacked size") {
		t.Errorf("2 GB in a few hundred bytes: %d rows, %q", result.RowsRead, result.Refusal)
	}
}
