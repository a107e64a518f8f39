package transfer

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Promote gives what a temporary object holds the draft's key, under the condition.
type Promote func(ctx context.Context, temp string, when store.Condition) error

// NewNamedDraft returns a draft that is a real object in tempDir once it is sealed. It writes that
// object through an ordinary draft of backend, and deletes it after promote.
func NewNamedDraft(ctx context.Context, backend store.Backend, tempDir string, promote Promote) (store.Draft, error) {
	temp := store.TempIn(tempDir)
	inner, err := backend.Create(ctx, temp, store.DraftOptions{TempDir: tempDir})
	if err != nil {
		return nil, err
	}
	return Named(inner, backend, temp, promote, func(sealed bool) bool { return sealed }), nil
}

// Named is NewNamedDraft for a back end that writes temp in its own way. mayExist says whether that has to be deleted.
func Named(writer store.Draft, backend store.Backend, temp string, promote Promote, mayExist func(sealed bool) bool) store.Draft {
	return &namedDraft{Draft: writer, backend: backend, temp: temp, promote: promote, mayExist: mayExist}
}

type namedDraft struct {
	store.Draft
	backend       store.Backend
	temp          string
	promote       Promote
	mayExist      func(sealed bool) bool
	failed        error
	sealed, ended bool
}

func (d *namedDraft) Seal(ctx context.Context) (string, error) {
	if !d.sealed {
		d.sealed, d.failed = true, d.Draft.Publish(ctx, store.Condition{})
	}
	return d.temp, d.failed
}

func (d *namedDraft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	_, err := d.Seal(ctx)
	if err == nil {
		err = d.promote(ctx, d.temp, when)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errors.New("the temporary file is gone")
	}
	return errors.Join(err, d.Discard(ctx))
}

func (d *namedDraft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.ended = true
	if err := d.Draft.Discard(ctx); err != nil || !d.mayExist(d.sealed) {
		return err
	}
	return CleanUp(ctx, "the temporary file "+d.temp, func(ctx context.Context) error {
		return d.backend.Delete(ctx, d.temp, "")
	})
}
