package sftp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

type draft struct {
	ctx       context.Context
	backend   *backend
	key, temp string
	// file is nil once the draft is sealed.
	file          *file
	buffer        []byte
	failed        error
	synced, ended bool
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	return b.newDraft(ctx, key, store.TempIn(o.TempDir))
}

func (b *backend) newDraft(ctx context.Context, key, temp string) (*draft, error) {
	r, err := b.admit(ctx, key, temp)
	if err != nil {
		return nil, err
	}
	d := &draft{ctx: ctx, backend: b, key: key, temp: temp}
	return d, tree.Denied(r.inFolder(temp, func() (err error) {
		d.file, err = b.open(ctx, temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		return err
	}))
}

func (d *draft) Write(p []byte) (int, error) {
	if d.file == nil {
		return 0, fs.ErrClosed
	}
	d.failed = cmp.Or(d.failed, d.ctx.Err())
	if d.failed != nil {
		return 0, d.failed
	}
	if d.buffer = append(d.buffer, p...); len(d.buffer) >= burst {
		d.failed, d.buffer = d.file.write(d.buffer), d.buffer[:0]
	}
	return len(p), d.failed
}

func (d *draft) Seal(ctx context.Context) (string, error) {
	if d.file != nil {
		d.file.ctx = ctx
		if d.failed == nil && len(d.buffer) > 0 {
			d.failed = d.file.write(d.buffer)
		}
		if d.failed == nil {
			d.failed, d.synced = d.file.sync(), true
		}
		d.failed, d.file, d.buffer = errors.Join(d.failed, d.file.Close()), nil, nil
	}
	return d.temp, d.failed
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	d.failed = cmp.Or(d.failed, ctx.Err())
	r := remote{ctx: ctx, backend: d.backend}
	_, err := d.Seal(ctx)
	if err == nil && !d.synced {
		err = r.sync(d.temp)
	}
	if err == nil && when.Version != "" {
		err = tree.Holds(r, d.key, when.Version)
	}
	if err == nil {
		rename := r.Rename
		if when.Absent {
			rename = r.RenameNew
		}
		err = r.inFolder(d.key, func() error { return rename(d.temp, d.key) })
		r.syncFolderOf(d.key)
	}
	d.ended = err == nil
	if errors.Is(err, fs.ErrExist) {
		err = store.ErrExists
	}
	return errors.Join(tree.Denied(err), d.Discard(ctx))
}

// Discard works after ctx has ended too, for as long as the server answers.
func (d *draft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.ended, d.failed = true, fs.ErrClosed
	_, _ = d.Seal(ctx) // This only closes the file.
	return tree.RemoveTemp(remote{ctx: ctx, backend: d.backend}, d.temp)
}
