package flow

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Ready refuses a work area that is in a newer format, or whose store ignores put-if-absent.
// Once it has passed, it makes no more requests.
func (s *Set) Ready(ctx context.Context) error {
	return s.once(s.work, func() error {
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
	return s.once(folder, func() error { return probe(ctx, folder) })
}

// once holds no lock during the check, so that a store that hangs keeps no other waiting.
func (s *Set) once(folder store.Folder, check func() error) error {
	s.mu.Lock()
	passed := s.probed[folder.Location()]
	s.mu.Unlock()
	if passed {
		return nil
	}
	if err := check(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.probed[folder.Location()] = true
	return nil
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
		err = fmt.Errorf("the store of %s ignores put-if-absent, so racing writers would lose commits without a sign: "+
			"keep the work area and tables in a store that honours it", folder.URL(""))
	case errors.Is(err, store.ErrExists):
		err = nil
	}
	return errors.Join(err, folder.Delete(ctx, key, ""))
}
