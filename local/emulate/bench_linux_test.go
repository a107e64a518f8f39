package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

// BenchmarkGigabyteThroughLambda reports the functions' peak memory, and what they wrote to disk,
// while 1 GB of CSV streams from MinIO to a table.
func BenchmarkGigabyteThroughLambda(b *testing.B) {
	s := benchStack(b, configuration)
	for files := 1; b.Loop(); files++ {
		b.StopTimer()
		rows := dropGigabyte(b, s, fmt.Sprintf("landing/own/%d.csv", files))
		b.StartTimer()
		history, err := s.await(b.Context(), "own", files)
		if err != nil || history[0].RowsLoaded != rows {
			b.Fatalf("of %d rows: %+v, %v", rows, history, err)
		}
	}
	b.ReportMetric(largest(b, s, "status", `VmHWM:\s+(\d+)`)*1024/1e6, "peak-MB")
	b.ReportMetric(largest(b, s, "io", `(?m)^write_bytes: (\d+)`), "disk-bytes")
}

// BenchmarkWorkbookThroughLambda takes the file that LAKEDROP_WORKBOOK names from MinIO to a table.
// Its first load infers the columns.
func BenchmarkWorkbookThroughLambda(b *testing.B) {
	workbook, err := os.ReadFile(os.Getenv("LAKEDROP_WORKBOOK"))
	if err != nil {
		b.Skip("LAKEDROP_WORKBOOK names no file:", err)
	}
	flows := strings.NewReplacer("  own:\n", "  own:\n    format: {type: xlsx}\n", "new_columns: add", "duplicates: load").Replace(configuration)
	s := benchStack(b, flows)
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

func benchStack(b *testing.B, flows string) *stack {
	testenv.Tool(b, "minio")
	testenv.Tool(b, lambdaEmulator)
	s, err := start(b.Context(), &awsCloud{}, flows, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := s.stop(); err != nil {
			b.Error(err)
		}
	})
	return s
}

func dropGigabyte(b *testing.B, s *stack, key string) (rows int64) {
	draft, err := s.bucket.Create(b.Context(), key, store.DraftOptions{})
	if err != nil {
		b.Fatal(err)
	}
	chunk := []byte("id,amount,day,status,token,note\n")
	for written := 0; written < 1e9; written, chunk = written+len(chunk), chunk[:0] {
		for ; len(chunk) < 1<<20; rows++ {
			mixed := uint64(rows) * 0x9e3779b97f4a7c15
			chunk = fmt.Appendf(chunk, "%d,%d.%02d,2026-01-%02d,s%d,t%016x,order number %d of a customer in region %d\n",
				rows, mixed>>50, rows%100, 1+rows%28, rows%5, mixed, mixed>>40, rows%97)
		}
		if _, err := draft.Write(chunk); err != nil {
			b.Fatal(err)
		}
	}
	if err := draft.Publish(b.Context(), store.Condition{}); err != nil {
		b.Fatal(err)
	}
	return rows
}

// largest reads a figure from /proc for each running copy of the stack's Lambda binary.
func largest(b *testing.B, s *stack, file, pattern string) float64 {
	most := -1.0
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		if program, _ := os.Readlink(link); program != filepath.Join(s.dir, "app", "bootstrap") {
			continue
		}
		text, _ := os.ReadFile(filepath.Join(filepath.Dir(link), file))
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			figure, _ := strconv.ParseFloat(string(match[1]), 64) // Digits.
			most = max(most, figure)
		}
	}
	if most < 0 {
		b.Fatalf("no function has %s in /proc/PID/%s", pattern, file)
	}
	return most
}
