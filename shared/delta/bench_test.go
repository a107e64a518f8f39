package delta

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// grown returns a table on disk that has that many files, each with its txn and statistics for 11 columns.
func grown(b *testing.B, files int) (l *lake, dir string) {
	dir = b.TempDir()
	l = diskLake(b, dir)
	l.load("first")
	for done := 0; done < files; done += 1000 {
		must(l.table.Change(b.Context(), func(c *Change) error {
			for i := range min(1000, files-done) {
				bounds := map[string]int{}
				for column := range 11 {
					bounds[fmt.Sprint("column_", column)] = (done + i) * 7919 * (column + 1)
				}
				stats := jsonOf(map[string]any{"numRecords": 10, "minValues": bounds, "maxValues": bounds, "nullCount": bounds})
				c.txns = append(c.txns, txn{AppID: "lakedrop-" + uuid.NewString()})
				c.adds = append(c.adds, addition{DataFile: schema.DataFile{Key: "part-" + uuid.NewString() + ".parquet", Size: 999, Stats: stats}})
			}
			_, err := c.Admit(ids, false)
			return err
		}))
	}
	return l, dir
}

func BenchmarkWarmAppend(b *testing.B) {
	for _, files := range []int{100, 100_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			l, _ := grown(b, files)
			a := l.stage("a", ids)
			for b.Loop() {
				a.AppID = uuid.NewString()
				l.snapshot()
				l.commit(a)
			}
		})
	}
}

func BenchmarkColdSnapshot(b *testing.B) {
	l, _ := grown(b, 100_000)
	l.checkpoint()
	for b.Loop() {
		l.other().snapshot()
	}
}

func BenchmarkCheckpoint(b *testing.B) {
	for _, from := range []string{"commits", "a checkpoint"} {
		b.Run("100000 files from "+from, func(b *testing.B) {
			l, dir := grown(b, 100_000)
			if from != "commits" {
				l.checkpoint()
				l.load("one more")
			}
			written := filepath.Join(dir, checkpointKey(l.snapshot().Version()))
			peak := watchMemory()
			for b.Loop() {
				l.checkpoint()
				b.ReportMetric(float64(must(os.Stat(written)).Size())/1e6, "file-MB")
				check(os.Remove(written))
			}
			b.ReportMetric(peak()/1e6, "peak-MB")
		})
	}
}

// watchMemory samples all that the runtime holds of the system's memory, until peak is called.
func watchMemory() (peak func() float64) {
	debug.FreeOSMemory()
	result := make(chan float64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for highest := 0.0; ; {
			metrics.Read(samples)
			highest = max(highest, float64(samples[0].Value.Uint64()-samples[1].Value.Uint64()))
			select {
			case result <- highest:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	return func() float64 { return <-result }
}
