package disk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// syncEvery is how much a draft gathers before it is synced in the background, so that the sync
// at its end is short. Only starting the write-back would leave it all in the device's cache.
const syncEvery = 4 << 20

type draft struct {
	ctx       context.Context
	fs        *fileSystem
	key, temp string
	mode      store.Mode
	// Its file is nil once the draft is sealed.
	output
	unsynced int
	// syncing gives the result of the sync that is under way. A failure is reported only once, so none may be dropped.
	syncing chan error
	// folders syncs the names of those that were made for the draft, side by side and while it is written.
	folders errgroup.Group
	failed  error
	ended   bool
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	return b.newDraft(ctx, key, store.TempIn(o.TempDir), o.Mode)
}

func (b *backend) newDraft(ctx context.Context, key, temp string, mode store.Mode) (*draft, error) {
	if err := errors.Join(admit(ctx, key), admit(ctx, temp)); err != nil {
		return nil, err
	}
	d := &draft{ctx: ctx, fs: &b.fs, key: key, temp: temp, mode: mode}
	return d, tree.Denied(d.inFolder(temp, func() (err error) {
		d.file, err = os.OpenFile(pathOf(temp), os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, draftBits(mode))
		return err
	}))
}

func (d *draft) Write(p []byte) (n int, err error) {
	if d.file == nil {
		return 0, fs.ErrClosed
	}
	d.failed = cmp.Or(d.failed, d.ctx.Err())
	if d.failed == nil {
		n, d.failed = d.output.Write(p)
	}
	if d.unsynced += n; d.unsynced >= syncEvery && (d.syncing == nil || len(d.syncing) > 0) {
		d.awaitSync()
		file, result := d.file, make(chan error, 1)
		d.unsynced, d.syncing = 0, result
		go func() { result <- file.Sync() }()
	}
	return n, d.failed
}

func (d *draft) awaitSync() {
	if d.syncing != nil {
		d.failed, d.syncing = errors.Join(d.failed, <-d.syncing), nil
	}
}

func (d *draft) Seal(context.Context) (string, error) {
	if d.file != nil {
		d.awaitSync()
		d.failed, d.file = errors.Join(d.failed, d.drain(), d.file.Close()), nil
	}
	return d.temp, d.failed
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	err := d.flush(ctx)
	if err == nil {
		err = d.rename(ctx, when)
	}
	d.ended = err == nil
	// A caller who meets the file acts on it too, and its writer may have died before this fsync.
	if (err == nil || errors.Is(err, store.ErrExists)) && !d.fleeting() {
		dir, _ := tree.Split(d.key)
		err = cmp.Or(syncFolder(dir), err)
	}
	return errors.Join(tree.Denied(err), d.Discard(ctx))
}

// fleeting reports whether the final name is itself in a folder of temporary files, as a probe's is.
// Nothing there is of use after a power cut.
func (d *draft) fleeting() bool { return path.Base(path.Dir(d.key)) == store.TempDir }

// flush makes the bytes durable, those too that another program wrote after Seal.
func (d *draft) flush(ctx context.Context) error {
	if err := errors.Join(d.failed, ctx.Err()); err != nil {
		return err
	}
	if err := d.setMode(); err != nil {
		return err
	}
	if d.file == nil {
		return syncPath(d.temp, syncFlag)
	}
	if d.failed = d.drain(); d.failed == nil && !d.fleeting() {
		d.failed = d.file.Sync()
	}
	_, err := d.Seal(ctx)
	return err
}

func (d *draft) rename(ctx context.Context, when store.Condition) error {
	if when.Absent {
		return d.place(func() error {
			err := d.fs.RenameNew(d.temp, d.key)
			if errors.Is(err, fs.ErrExist) {
				return store.ErrExists
			}
			return err
		})
	}
	if when.Version == "" {
		return d.place(func() error { return d.fs.Rename(d.temp, d.key) })
	}
	// Inodes are reused and the kernel's clock is coarse, so a version could otherwise come back.
	if err := os.Chtimes(pathOf(d.temp), time.Time{}, time.Now()); err != nil {
		return err
	}
	unlock, err := lockBeside(ctx, d.key)
	if errors.Is(err, fs.ErrNotExist) {
		return store.ErrChanged
	}
	if err != nil {
		return err
	}
	defer unlock()
	if err := tree.Holds(d.fs, d.key, when.Version); err != nil {
		return err
	}
	return d.place(func() error { return d.fs.Rename(d.temp, d.key) })
}

// place gives the draft its final name, once the way there is durable.
func (d *draft) place(rename func() error) error {
	return d.inFolder(d.key, func() error {
		if err := d.folders.Wait(); err != nil {
			return err
		}
		return rename()
	})
}

func (d *draft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.ended = true
	_, _ = d.Seal(ctx) // The bytes are not wanted.
	_ = d.folders.Wait()
	return tree.RemoveTemp(d.fs, d.temp)
}

var errLocked = errors.New("locked")

// lockBeside shuts out other conditional writes in key's folder, from any process.
func lockBeside(ctx context.Context, key string) (unlock func(), err error) {
	dir, _ := tree.Split(key)
	for {
		lock, err := tryLock(dir)
		if !errors.Is(err, errLocked) {
			return func() { _ = lock.Close() }, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
}

// inFolder runs a step that creates key, making the folder only if the step misses it.
func (d *draft) inFolder(key string, step func() error) error {
	err := step()
	dir, _ := tree.Split(key)
	if dir == "" || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir = strings.TrimSuffix(dir, "/")
	if err := d.inFolder(dir, func() error { return os.Mkdir(pathOf(dir), 0o777) }); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	parent, _ := tree.Split(dir)
	d.folders.Go(func() error { return syncFolder(parent) })
	return step()
}

func syncPath(key string, flag int) error {
	file, err := open(key, flag)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
