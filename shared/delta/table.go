// Package delta reads a Delta table's log, commits changes to it and checkpoints it.
// The store's put-if-absent, or the catalog of a managed table, is its only coordination with other writers.
package delta

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/store"
)

// ErrNoTable means that the folder has no Delta log.
var ErrNoTable = errors.New("no Delta table")

// Table is a Delta table, or the place for one. It is safe for concurrent use.
type Table struct {
	log log
	// warm is a starting point only: it is checked against the store before each use.
	warm atomic.Pointer[Snapshot]
	// checkpointed is the version of the newest checkpoint that we know of, or 0.
	checkpointed atomic.Int64
	// looked is the last check that SnapshotSince made.
	looked atomic.Pointer[look]

	loading, committing, checkpointing turns
}

// Open returns the table in folder, without looking at the store.
func Open(folder store.Folder) *Table {
	catalog, _ := store.Owner[Catalog](folder)
	return &Table{
		log:     log{table: folder, dir: folder.Sub(logFolder), steps: &steps{}, catalog: catalog},
		loading: make(turns, 1), committing: make(turns, 1), checkpointing: make(turns, 1),
	}
}

// Snapshot returns the table's newest state. Once warm it costs two requests, and one more for
// each commit that another process has made since.
func (t *Table) Snapshot(ctx context.Context) (*Snapshot, error) {
	for {
		warm := t.warm.Load()
		if warm != nil {
			if s, err := t.advance(ctx, warm); s != nil || err != nil {
				return s, err
			}
		}
		if s, err := t.loadUnlessReplaced(ctx, warm); s != nil || err != nil {
			return s, err
		}
	}
}

// advance applies the log's tail to s. It returns nil if the log no longer leads through s.
func (t *Table) advance(ctx context.Context, s *Snapshot) (*Snapshot, error) {
	next := s
	for {
		e, err := t.log.entry(ctx, next.version+1)
		if errors.Is(err, errMissing) {
			break
		}
		if err != nil {
			return nil, err
		}
		next = next.apply(e)
	}
	// This check comes last. Clean-up removes the oldest entries first, so if s's entry is still
	// there, the entry that was just missing has not been written yet, rather than been removed.
	if !s.stands(ctx) {
		return nil, nil
	}
	t.keep(next)
	return next, nil
}

func (t *Table) keep(s *Snapshot) {
	if warm := t.warm.Load(); warm != nil && warm.version < s.version {
		t.warm.CompareAndSwap(warm, s)
	}
}

// loadUnlessReplaced lets one of many cold callers read the log. The others get nil, and go on
// from its snapshot.
func (t *Table) loadUnlessReplaced(ctx context.Context, stale *Snapshot) (*Snapshot, error) {
	if err := t.loading.take(ctx); err != nil {
		return nil, err
	}
	defer t.loading.done()
	if warm := t.warm.Load(); warm != nil && warm != stale {
		return nil, nil
	}
	return t.load(ctx)
}

// load reads the log afresh.
func (t *Table) load(ctx context.Context) (*Snapshot, error) {
	s, err := t.log.load(ctx)
	if errors.Is(err, errMissing) {
		// Another engine may have checkpointed and cleaned up between our listing and our reads.
		s, err = t.log.load(ctx)
	}
	switch {
	case err == nil:
		t.warm.Store(s)
		t.checkpointed.Store(max(s.base, 0))
	case errors.Is(err, ErrNoTable), errors.Is(err, errMissing):
		t.warm.Store(nil)
	}
	return s, err
}

// turns is a lock that may be held across store calls, and that a context can give up on.
type turns chan struct{}

func (t turns) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for the table: %w", ctx.Err())
	}
}

func (t turns) done() { <-t }
