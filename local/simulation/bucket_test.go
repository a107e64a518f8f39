package simulation

import (
	"context"
	"io"
	"iter"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// bucket is the memory store, but a source file can come back under the version that it once had,
// as one does on a disk when somebody moves it back from the archive.
type bucket struct {
	store.Backend
	// restored gives the arrival that a version of the memory store passes for.
	restored map[string]*arrival
}

func newBucket() *bucket { return &bucket{Backend: memory.New(), restored: map[string]*arrival{}} }

func (b *bucket) restore(a *arrival) {
	check(b.Put(context.Background(), a.key, a.content.data, store.IfAbsent()))
	b.restored[must(b.Backend.Stat(context.Background(), a.key)).Version] = a
}

func (b *bucket) shown(object store.Object, err error) (store.Object, error) {
	if a := b.restored[object.Version]; a != nil {
		object.Version, object.Modified = a.version, a.modified
	}
	return object, err
}

func (b *bucket) stored(version string) string {
	for stored, a := range b.restored {
		if a.version == version {
			return stored
		}
	}
	return version
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Object, error) {
	return b.shown(b.Backend.Stat(ctx, key))
}

func (b *bucket) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range b.Backend.List(ctx, dir, o) {
			if !yield(b.shown(object, err)) {
				return
			}
		}
	}
}

func (b *bucket) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	o.Version = b.stored(o.Version)
	return b.Backend.Read(ctx, key, o)
}

func (b *bucket) Copy(ctx context.Context, from, version, to string) error {
	return b.Backend.Copy(ctx, from, b.stored(version), to)
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	return b.Backend.Delete(ctx, key, b.stored(version))
}
