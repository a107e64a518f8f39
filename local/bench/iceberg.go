package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/iceberg/mirror"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

// metered counts the requests that a warm mirror makes, and the bytes that it writes.
type metered struct {
	store.Backend
	requests, written atomic.Int64
}

func (m *metered) Stat(ctx context.Context, key string) (store.Object, error) {
	m.requests.Add(1)
	return m.Backend.Stat(ctx, key)
}

func (m *metered) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	m.requests.Add(1)
	return m.Backend.Read(ctx, key, o)
}

func (m *metered) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	m.requests.Add(1)
	m.written.Add(int64(len(data)))
	return m.Backend.Put(ctx, key, data, when)
}

// mirroring is what the Iceberg metadata has cost over some commits.
type mirroring struct {
	cost
	written, mostRequests int64
}

// iceberg times only the mirror, after each of many commits to a table of orders.
func (b *bench) iceberg() (lines []line, _ error) {
	for rewrites, what := range []string{"%d commits that add a file", "%d that also rewrite one"} {
		var tenth mirroring
		for _, commits := range []int{b.scaled(200), b.scaled(2000)} {
			var spent mirroring
			err := b.inSite(tableWith(orders, "iceberg: true"), func(s site) (err error) {
				spent, err = s.mirrorCommits(commits, rewrites)
				return err
			})
			if err != nil {
				return nil, err
			}
			note := fmt.Sprintf("%.1f MB written, at most %d requests for a commit", float64(spent.written)/1e6, spent.mostRequests)
			if tenth.written > 0 {
				note += fmt.Sprintf("; %.1f times the time, and %.1f times the bytes", float64(spent.wall)/float64(tenth.wall), float64(spent.written)/float64(tenth.written))
			}
			lines, tenth = append(lines, line{fmt.Sprintf(what, commits), spent.cost, note}), spent
		}
	}
	return lines, nil
}

// mirrorCommits loads one file, and then commits copies of its add action, which is all that the mirror reads.
func (s site) mirrorCommits(commits, rewrites int) (spent mirroring, _ error) {
	if err := s.send(1, 0); err != nil {
		return spent, err
	}
	if _, err := s.run(expected{outcome: "processed", files: 1, loadedInEach: smallFileRows}); err != nil {
		return spent, err
	}
	at, err := store.Parse(s.path("table"))
	backend, openErr := disk.Open(s.ctx, at, store.Settings{})
	if err := errors.Join(err, openErr); err != nil {
		return spent, err
	}
	meter := &metered{Backend: backend}
	folder := store.NewFolder(meter, at)
	table := delta.Open(folder)
	for i := range commits + 1 {
		if _, err := table.Change(s.ctx, func(c *delta.Change) error { return addCopies(s.ctx, c, rewrites) }); err != nil {
			return spent, err
		}
		requests, written, start := meter.requests.Load(), meter.written.Load(), time.Now()
		if _, err := (mirror.Mirror{}).Follow(s.ctx, folder, table.Known(), iceberg.Options{}); err != nil {
			return spent, err
		}
		// The first finds the metadata.
		if i > 0 {
			spent.wall, spent.written = spent.wall+time.Since(start), spent.written+meter.written.Load()-written
			spent.mostRequests = max(spent.mostRequests, meter.requests.Load()-requests)
		}
	}
	return spent, nil
}

func addCopies(ctx context.Context, c *delta.Change, rewrites int) error {
	last, err := c.Snapshot().Entry(ctx, c.Snapshot().Version())
	layout, layoutErr := c.Snapshot().Layout()
	if err := errors.Join(err, layoutErr); err != nil {
		return err
	}
	if rewrites > 0 {
		live, err := c.Snapshot().Labelled(ctx, delta.ByKey(), last.Adds[0].Key)
		if err != nil {
			return err
		}
		c.Remove(live[0])
	}
	_, err = c.Admit(layout, false)
	for range 1 + rewrites {
		file := last.Adds[0].DataFile
		file.Key = "part-00000-" + uuid.NewString() + file.Key[strings.IndexByte(file.Key, '.'):]
		c.Add([]schema.DataFile{file}, "")
	}
	return err
}
