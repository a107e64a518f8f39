package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// ErrUnconditional marks a store that cannot hold a work area or a table.
var ErrUnconditional = errors.New("ignores put-if-absent")

// Ready refuses a work area that is in a newer format, or whose store ignores put-if-absent.
// Once it has passed, it makes no more requests.
func (s *Set) Ready(ctx context.Context) error {
	return s.once(ctx, s.work, func() error {
		if err := ledger.CheckFormat(ctx, s.work); err != nil {
			return err
		}
		return probe(ctx, s.work)
	})
}

// Probe refuses a folder whose store ignores put-if-absent. Once it has passed, it makes no more requests.
func (s *Set) Probe(ctx context.Context, folder store.Folder) error {
	if folder.SameStore(s.work) {
		return s.Ready(ctx)
	}
	return s.once(ctx, folder, func() error { return probe(ctx, folder) })
}

// once holds a folder's turn during its check, so that a burst of uploads makes one probe.
func (s *Set) once(ctx context.Context, folder store.Folder, check func() error) error {
	s.mu.Lock()
	if s.probed[folder.Location()] == nil {
		s.probed[folder.Location()] = &probed{turn: semaphore.NewWeighted(1)}
	}
	p := s.probed[folder.Location()]
	s.mu.Unlock()

	if err := p.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.turn.Release(1)
	if p.passed {
		return nil
	}
	err := check()
	p.passed = err == nil
	return err
}

type probed struct {
	turn   *semaphore.Weighted
	passed bool
}

func probe(ctx context.Context, folder store.Folder) error {
	key := store.TempDir + "/probe-" + uuid.NewString()
	// The first put can meet its own object, if an answer was lost.
	if err := folder.Put(ctx, key, []byte("first"), store.IfAbsent()); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	err := folder.Put(ctx, key, []byte("second"), store.IfAbsent())
	switch {
	case err == nil:
		err = fmt.Errorf("the store of %s %w, so racing writers would lose commits without a sign: "+
			"keep the work area and tables in a store that honours it", folder.URL(""), ErrUnconditional)
	case errors.Is(err, store.ErrExists):
		err = nil
	}
	return errors.Join(err, folder.Delete(ctx, key, ""))
}
