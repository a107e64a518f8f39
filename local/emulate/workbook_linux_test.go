package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

// BenchmarkWorkbookThroughLambda takes the file that LAKEDROP_WORKBOOK names from MinIO to a table.
// Its first load infers the columns.
func BenchmarkWorkbookThroughLambda(b *testing.B) {
	testenv.Tool(b, "minio")
	testenv.Tool(b, lambdaEmulator)
	workbook, err := os.ReadFile(os.Getenv("LAKEDROP_WORKBOOK"))
	if err != nil {
		b.Skip("LAKEDROP_WORKBOOK names no file:", err)
	}
	flows := strings.NewReplacer("  own:\n", "  own:\n    format: {type: xlsx}\n", "new_columns: add", "duplicates: load").Replace(configuration)
	s, err := start(b.Context(), &awsCloud{}, flows, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := s.stop(); err != nil {
			b.Error(err)
		}
	})
	for files := 1; b.Loop(); files++ {
		b.StopTimer()
		if err := s.bucket.Put(b.Context(), fmt.Sprintf("landing/own/%d.xlsx", files), workbook, store.Condition{}); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
		history, err := s.await(b.Context(), "own", files)
		if err != nil || history[0].RowsLoaded == 0 {
			b.Fatalf("%+v, %v", history, err)
		}
	}
	b.ReportMetric(largest(b, s, "status", `VmHWM:\s+(\d+)`)*1024/1e6, "peak-MB")
}
