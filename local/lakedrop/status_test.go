package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// quickDisk puts files without waiting for the disk, to lay a long history down.
type quickDisk struct{ store.Backend }

func (quickDisk) Put(_ context.Context, key string, data []byte, _ store.Condition) error {
	path := store.Location{Scheme: store.Disk, Key: key}.String()
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666))
}

// BenchmarkStatus has 100,000 files of history on disk, all within the period of the totals.
func BenchmarkStatus(b *testing.B) {
	const files = 100_000
	for _, days := range []int{30, 1} {
		b.Run(fmt.Sprint(days, "-days"), func(b *testing.B) {
			dir := b.TempDir()
			configFile := filepath.Join(dir, "lakedrop.yaml")
			work, err := store.Parse(filepath.Join(dir, ".lakedrop"))
			err = errors.Join(err, os.Mkdir(filepath.Join(dir, "in"), 0o777),
				os.WriteFile(configFile, []byte("flows: {f: {source: {url: ./in}, table: {url: ./t}, archive: {url: ./a}}}"), 0o666))
			history := ledger.New(store.NewFolder(quickDisk{}, work), "f")
			for i := 0; i < files && err == nil; i++ {
				at := time.Now().UTC().AddDate(0, 0, -i%days)
				file := ledger.File{Folder: dir, Object: store.Object{Key: fmt.Sprint(i, ".csv"), Modified: at}}
				_, _, err = history.CreateHistory(b.Context(), ledger.Entry{
					ID: file.ID(), Attempt: 1, Flow: "f", Source: file.URL(), ArchivedTo: file.URL(), Time: at, Outcome: ledger.Processed,
				})
			}
			if err != nil {
				b.Fatal(err)
			}
			measure := func(name string, before func() error, want string, args ...string) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						var out strings.Builder
						err := before()
						if execute(b.Context(), append(args, "-c", configFile), &out, io.Discard); err != nil || !strings.Contains(out.String(), want) {
							b.Fatalf("%v\n%s", err, &out)
						}
					}
				})
			}
			forget := func() error { return os.RemoveAll(work.Join("v1/totals").String()) }
			keep := func() error { return nil }
			measure("first", forget, "100,000 files", "status")
			measure("again", keep, "100,000 files", "status")
			measure("history", keep, "the newest 30", "history", "--date", "today")
		})
	}
}
