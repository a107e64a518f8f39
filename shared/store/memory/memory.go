// Package memory is a store in this process that honours every condition, for tests and
// simulations. Like a bucket, it has no directories.
package memory

import (
	"bytes"
	"context"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// New returns an empty store.
func New() store.Backend { return &backend{files: map[string]file{}} }

// Open is a [store.Opener] that gives each bucket an empty store.
func Open(context.Context, store.Location, store.Settings) (store.Backend, error) { return New(), nil }

type backend struct {
	mu     sync.Mutex
	files  map[string]file
	keys   index
	writes int64
}

// file's bytes never change, so readers and copies share them.
type file struct {
	store.Object
	data []byte
}

// locked runs one atomic step, unless ctx has ended.
func (b *backend) locked(ctx context.Context, step func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return step()
}

func (b *backend) get(key, version string) (file, error) {
	f, found := b.files[key]
	if !found {
		return file{}, store.ErrNotFound
	}
	if version != "" && version != f.Version {
		return file{}, store.ErrChanged
	}
	return f, nil
}

func (b *backend) set(key string, data []byte, when store.Condition) error {
	old, found := b.files[key]
	if err := when.Check(old.Version); err != nil {
		return err
	}
	if !found {
		b.keys.add(key)
	}
	b.writes++
	b.files[key] = file{data: data, Object: store.Object{
		Key: key, Size: int64(len(data)), Modified: time.Now().UTC(), Version: strconv.FormatInt(b.writes, 10),
	}}
	return nil
}

func (b *backend) remove(key string) {
	if _, found := b.files[key]; found {
		delete(b.files, key)
		b.keys.remove(key)
	}
}

func (b *backend) load(ctx context.Context, key, version string) (f file, err error) {
	err = b.locked(ctx, func() error {
		f, err = b.get(key, version)
		return err
	})
	return f, err
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return store.Object{Key: key}, ctx.Err()
	}
	f, err := b.load(ctx, key, "")
	return f.Object, err
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	f, err := b.load(ctx, key, o.Version)
	if err != nil {
		return nil, err
	}
	data := f.data[min(o.Offset, f.Size):]
	if o.Length > 0 {
		data = data[:min(o.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

// List is a cursor, not a snapshot: as in a bucket, it may see writes made while it runs.
func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for from := max(dir, o.After+"\x00"); ; {
			var object store.Object
			err := b.locked(ctx, func() error {
				if key, found := b.keys.first(from); found && strings.HasPrefix(key, dir) {
					object = b.files[key].Object
				}
				return nil
			})
			if err != nil {
				yield(store.Object{}, err)
			}
			if object.Key == "" {
				return
			}
			from = object.Key + "\x00"
			if name, _, nested := strings.Cut(object.Key[len(dir):], "/"); nested && !o.Recursive {
				// "0" is the byte after the slash.
				object, from = store.Object{Key: dir + name + "/"}, dir+name+"0"
			}
			if object.Key > o.After && !yield(object, nil) {
				return
			}
		}
	}
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	return b.locked(ctx, func() error { return b.set(key, bytes.Clone(data), when) })
}

func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	return b.locked(ctx, func() error {
		f, err := b.get(from, version)
		if err != nil {
			return err
		}
		return b.set(to, f.data, store.IfAbsent())
	})
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	return b.locked(ctx, func() error {
		if f, found := b.files[key]; found && version != "" && f.Version != version {
			return store.ErrChanged
		}
		b.remove(key)
		return nil
	})
}

func (b *backend) Recover(ctx context.Context, _ string) error { return ctx.Err() }
