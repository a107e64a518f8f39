package memory

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lakedrop/lakedrop/shared/store"
)

var errSwept = errors.New("the temporary file is gone")

// draft is a real object from the start, so that a simulated crash leaves it for the sweep.
type draft struct {
	ctx       context.Context
	backend   *backend
	key, temp string
	data      []byte
	sealed    bool
	failed    error
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	d := &draft{ctx: ctx, backend: b, key: key, temp: store.TempIn(o.TempDir)}
	if err := b.Put(ctx, d.temp, nil, store.IfAbsent()); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *draft) Write(p []byte) (int, error) {
	if d.sealed {
		return 0, fs.ErrClosed
	}
	if d.failed = d.ctx.Err(); d.failed != nil {
		return 0, d.failed
	}
	d.data = append(d.data, p...)
	return len(p), nil
}

func (d *draft) Seal(ctx context.Context) (string, error) {
	if !d.sealed && d.failed == nil {
		d.failed = d.backend.locked(ctx, func() error {
			if _, found := d.backend.files[d.temp]; !found {
				return errSwept
			}
			return d.backend.set(d.temp, d.data, store.Condition{})
		})
	}
	d.sealed = true
	return d.temp, d.failed
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	_, err := d.Seal(ctx)
	if err == nil {
		err = d.backend.locked(ctx, func() error {
			f, found := d.backend.files[d.temp]
			if !found {
				return errSwept
			}
			return d.backend.set(d.key, f.data, when)
		})
	}
	return errors.Join(err, d.Discard(ctx))
}

func (d *draft) Discard(ctx context.Context) error {
	d.sealed, d.data = true, nil
	return d.backend.Delete(context.WithoutCancel(ctx), d.temp, "")
}
