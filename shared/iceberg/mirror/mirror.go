// Package mirror keeps Iceberg metadata over a Delta table's data files, from the log alone. Each snapshot
// equals one version of the log. Mirrors race for the next metadata file by the store's put-if-absent.
//
// Importing the package makes it [iceberg.Linked].
package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// startSize is how much of a metadata file tells it from another of its number: the table's id and the time.
	startSize = 160
	// mostLostRaces ends a call that others keep overtaking with older versions of the log.
	mostLostRaces    = 50
	parallelRequests = 16
)

func init() { iceberg.Register(Mirror{}) }

// Mirror implements [iceberg.Mirror].
type Mirror struct{}

// memory is what a process keeps of a table's metadata, for as long as its Delta log goes on from what it has read.
type memory struct {
	once sync.Once
	turn *semaphore.Weighted
	// head is the newest version that it has seen, and absent says that it has found none.
	head   *head
	absent bool
	// stop is why the metadata could not be brought to the version stoppedAt.
	stop      error
	stoppedAt int64
}

// head is a metadata file, and what is known of its current snapshot.
type head struct {
	iceberg.Version
	start []byte
	// onLog says that the commit which the snapshot equals is known to be in this log.
	onLog bool
	// manifests is nil until they are needed.
	manifests []*manifest
}

// pass is one call of Follow.
type pass struct {
	*memory
	iceberg.Options
	table, dir store.Folder
	on         *delta.Snapshot
}

func stopped(format string, args ...any) error {
	return fmt.Errorf("%w: %s", iceberg.ErrStopped, fmt.Sprintf(format, args...))
}

// Follow implements [iceberg.Mirror]. After a commit that only adds files, a warm one makes seven requests.
func (Mirror) Follow(ctx context.Context, table store.Folder, s *delta.Snapshot, o iceberg.Options) (*iceberg.Version, error) {
	m := delta.Memo[memory](s, "iceberg")
	m.once.Do(func() { m.turn = semaphore.NewWeighted(1) })
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("wait for the Iceberg metadata of %s: %w", table.URL(""), err)
	}
	defer m.turn.Release(1)
	p := &pass{memory: m, Options: o, table: table, dir: table.Sub(iceberg.Dir), on: s}
	err := p.follow(ctx)
	if m.head == nil {
		return nil, err
	}
	return &m.head.Version, err
}

func (p *pass) follow(ctx context.Context) error {
	behind := int64(-1)
	if p.head != nil && p.head.onLog {
		behind = max(p.on.Version()-p.head.Current().DeltaVersion(), 0)
	}
	switch {
	case p.Thorough:
	case behind == 0 || p.absent && !p.Create:
		return nil
	case p.stop != nil && p.stoppedAt == p.on.Version():
		return p.stop
	}
	// One commit further on, another mirror is unlikely to have come first, and the put would show it.
	search := p.Thorough || behind != 1
	for range mostLostRaces {
		if err := p.look(ctx, search); err != nil || p.head == nil && !p.Create {
			return err
		}
		next, err := p.plan(ctx)
		if p.stop = nil; errors.Is(err, iceberg.ErrStopped) {
			p.stop, p.stoppedAt = err, p.on.Version()
		}
		if next == nil || err != nil || p.DryRun {
			return err
		}
		if err = p.commit(ctx, next); !errors.Is(err, store.ErrExists) {
			return err
		}
		search = true
	}
	return fmt.Errorf("other writers of the Iceberg metadata in %s came first %d times", p.dir.URL(""), mostLostRaces)
}

// look makes sure of the head. Clean deletes the oldest files first, so while the head's stands, a put cannot fill an old gap.
func (p *pass) look(ctx context.Context, search bool) error {
	if p.head != nil {
		stands, err := p.stands(ctx)
		if err != nil || stands && !search {
			return err
		}
		if !stands {
			p.head = nil
		}
	}
	number, hinted, err := iceberg.Newest(ctx, p.table)
	if p.absent = err == nil && number == 0; number == 0 || err != nil {
		return err
	}
	if p.head == nil || p.head.Number < number {
		newest, err := readHead(ctx, p.table, number)
		if err != nil {
			return err
		}
		p.head = newest
	}
	if p.Thorough && !p.DryRun && hinted != p.head.Number {
		return p.point(ctx, p.head.Number)
	}
	return nil
}

func (p *pass) stands(ctx context.Context) (bool, error) {
	body, err := p.dir.Read(ctx, iceberg.FileName(p.head.Number), store.ReadOptions{Length: startSize})
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer body.Close()
	start, err := io.ReadAll(body)
	return bytes.Equal(start, p.head.start), err
}

func readHead(ctx context.Context, table store.Folder, number int64) (*head, error) {
	name := iceberg.FileName(number)
	data, err := table.Sub(iceberg.Dir).Get(ctx, name)
	if err != nil {
		return nil, err
	}
	h := &head{Version: iceberg.Version{Number: number, URL: iceberg.URL(table, name)}, start: startOf(data)}
	if err := json.Unmarshal(data, &h.Metadata); err != nil {
		return nil, damaged(table, name, err)
	}
	return h, nil
}

func startOf(data []byte) []byte { return bytes.Clone(data[:min(len(data), startSize)]) }

func damaged(table store.Folder, name string, cause error) error {
	return stopped("its file %s cannot be read (%v): delete the folder %s, and it is made again", name, cause, table.URL(iceberg.Home))
}

// commit fails with store.ErrExists if the number is taken, even by a put of its own whose answer was lost.
func (p *pass) commit(ctx context.Context, next *head) error {
	data, err := json.Marshal(next.Metadata)
	if err != nil {
		return err
	}
	if err := p.dir.Put(ctx, iceberg.FileName(next.Number), data, store.IfAbsent()); err != nil {
		return err
	}
	next.start, p.head, p.absent = startOf(data), next, false
	return p.point(ctx, next.Number)
}

// point sets the hint. That may undo a racing mirror's newer one, so it looks for a newer file afterwards.
func (p *pass) point(ctx context.Context, number int64) (err error) {
	for number > 0 && err == nil {
		if err = p.dir.Put(ctx, iceberg.Hint, strconv.AppendInt(nil, number, 10), store.Condition{}); err == nil {
			number, err = iceberg.LastFrom(ctx, p.dir, number+1)
		}
	}
	return err
}
