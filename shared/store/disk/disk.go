// Package disk is the store for local and mounted file systems. A key is an absolute path without
// its leading slash.
package disk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// Open is the [store.Opener] for paths and file:// URLs.
func Open(context.Context, store.Location, store.Settings) (store.Backend, error) {
	return &backend{}, nil
}

type backend struct{ fs fileSystem }

// admit is the start of every call.
func admit(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return tree.CheckKey(filepath.ToSlash(key))
}

// open does not wait for the writer of a FIFO, and spares the runtime its calls to set that mode.
func open(key string, flag int) (*os.File, error) {
	return os.OpenFile(pathOf(key), flag|syscall.O_NONBLOCK, 0o666)
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if err := admit(ctx, key); err != nil {
		return store.Object{}, err
	}
	return tree.Stat(&b.fs, key)
}

// Writing implements [store.WriterSeer].
func (b *backend) Writing(ctx context.Context, key string) (store.Writing, error) {
	if err := admit(ctx, key); err != nil {
		return store.Untold, err
	}
	return b.fs.writing(key), nil
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	if err := admit(ctx, key); err != nil {
		return nil, err
	}
	file, err := open(key, os.O_RDONLY)
	if err != nil {
		return nil, tree.Missing(absent(err))
	}
	return tree.Read(ctx, &b.fs, key, file, o)
}

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return tree.List(ctx, &b.fs, filepath.ToSlash(dir), o)
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	d, err := b.newDraft(ctx, key, tree.TempBeside(key), store.Mode{})
	if err != nil {
		return err
	}
	if _, err := d.Write(data); err != nil {
		return errors.Join(err, d.Discard(ctx))
	}
	return d.Publish(ctx, when)
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	if err := admit(ctx, key); err != nil {
		return err
	}
	return tree.Delete(&b.fs, key, version)
}

func (b *backend) Recover(ctx context.Context, dir string) error {
	return tree.Recover(ctx, &b.fs, filepath.ToSlash(dir))
}

// Copy makes a hard link, and checks it under a temporary name: the source may be replaced at any moment.
func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	if err := errors.Join(admit(ctx, from), admit(ctx, to)); err != nil {
		return err
	}
	temp := linkName(from, version, to)
	d := &draft{ctx: ctx, fs: &b.fs, key: to, temp: temp}
	if _, err := os.Lstat(pathOf(temp)); err != nil {
		if err := d.link(from, version); err != nil {
			return cmp.Or(d.folders.Wait(), err)
		}
	}
	if version != "" {
		// A link that has gone is not a changed source: Publish reports it.
		if linked, err := tree.Stat(&b.fs, temp); err == nil && linked.Version != version {
			return errors.Join(store.ErrChanged, d.Discard(ctx))
		}
	}
	err := d.Publish(ctx, store.IfAbsent())
	if _, lookErr := os.Lstat(pathOf(to)); errors.Is(err, fs.ErrNotExist) && lookErr == nil {
		// A racing copy has published our link.
		dir, _ := tree.Split(to)
		return cmp.Or(syncFolder(dir), store.ErrExists)
	}
	return err
}

// linkName is the same for every try at one copy, so that the next takes over what a crash has left.
func linkName(from, version, to string) string {
	dir, _ := tree.Split(to)
	return dir + ".lakedrop-" + uuid.NewSHA1(uuid.Nil, []byte(from+"\x00"+version+"\x00"+to)).String() + ".tmp"
}

func (d *draft) link(from, version string) error {
	info, err := os.Lstat(pathOf(from))
	if err != nil {
		return tree.Missing(absent(err))
	}
	// Bytes that have another name can be rewritten through it, long after they were archived.
	if _, links := identify(from, info); !info.Mode().IsRegular() || links > 1 {
		return errors.ErrUnsupported
	}
	if version != "" && d.fs.Describe(from, info).Version != version {
		return store.ErrChanged
	}
	if err := d.inFolder(d.temp, func() error { return os.Link(pathOf(from), pathOf(d.temp)) }); err != nil && !errors.Is(err, fs.ErrExist) {
		// Streaming works where links do not, and otherwise meets the same fault and reports it.
		return errors.ErrUnsupported
	}
	return nil
}
