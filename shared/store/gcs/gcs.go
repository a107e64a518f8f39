// Package gcs is the store for Google Cloud Storage. A version is the object's generation.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

const pageSize = 1000

func describe(attrs *storage.ObjectAttrs) store.Object {
	if attrs.Prefix != "" {
		return store.Object{Key: attrs.Prefix}
	}
	// Updated also moves when only metadata changes, which would give one version two dates.
	modified := attrs.Created.UTC().Truncate(time.Second)
	return store.Object{Key: attrs.Name, Size: attrs.Size, Modified: modified, Version: strconv.FormatInt(attrs.Generation, 10)}
}

func generation(version string) int64 {
	number, err := strconv.ParseInt(version, 10, 64)
	if err != nil || number <= 0 {
		return 1 // Generations are microseconds since 1970, so this matches no object.
	}
	return number
}

func guarded(object *storage.ObjectHandle, when store.Condition) *storage.ObjectHandle {
	switch {
	case when.Absent:
		return object.If(storage.Conditions{DoesNotExist: true})
	case when.Version != "":
		return object.If(storage.Conditions{GenerationMatch: generation(when.Version)})
	}
	return object
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return store.Object{Key: key}, ctx.Err()
	}
	bucket, err := b.connect(ctx)
	if err != nil {
		return store.Object{}, err
	}
	attrs, err := bucket.Object(key).Attrs(ctx)
	if err != nil {
		return store.Object{}, b.explain(ctx, err, store.Condition{})
	}
	return describe(attrs), nil
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	bucket, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	var packed atomic.Bool
	return transfer.Read(ctx, o, func(ctx context.Context, version string, offset, length int64) (io.ReadCloser, store.Object, error) {
		open := func() (*storage.Reader, error) {
			object := bucket.Object(key)
			if packed.Load() {
				object = b.packed.Object(key).ReadCompressed(true)
			}
			return guarded(object, store.IfVersion(version)).NewRangeReader(ctx, offset, length)
		}
		body, err := open()
		if err == nil && (body.Attrs.Size < 0 || body.Attrs.Decompressed || body.Attrs.ContentEncoding == "gzip") && !packed.Swap(true) {
			_ = body.Close()
			body, err = open()
		}
		if status(err) == http.StatusRequestedRangeNotSatisfiable {
			object, err := b.Stat(ctx, key)
			if err == nil && object.Size > offset {
				err = store.ErrChanged
			}
			return http.NoBody, object, err
		}
		if err != nil {
			return nil, store.Object{}, b.explain(ctx, err, store.Condition{})
		}
		if body.Attrs.Size < 0 || body.Attrs.StartOffset != offset && offset < body.Attrs.Size {
			_ = body.Close()
			return nil, store.Object{}, errors.New("the server did not answer with the range that was asked for")
		}
		return body, store.Object{Size: body.Attrs.Size, Version: strconv.FormatInt(body.Attrs.Generation, 10)}, nil
	})
}

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	query := &storage.Query{Prefix: dir, StartOffset: o.After}
	if !o.Recursive {
		query.Delimiter = "/"
	}
	return func(yield func(store.Object, error) bool) {
		bucket, err := b.connect(ctx)
		if err = errors.Join(err, query.SetAttrSelection([]string{"Name", "Size", "Created", "Generation"})); err != nil {
			yield(store.Object{}, err)
			return
		}
		// Each page has its files before its directories.
		var page []store.Object
		for objects := bucket.Objects(ctx, query); ; page = page[:0] {
			objects.PageInfo().MaxSize = pageSize
			for len(page) == 0 || objects.PageInfo().Remaining() > 0 {
				attrs, err := objects.Next()
				if errors.Is(err, iterator.Done) {
					return
				}
				if err != nil {
					yield(store.Object{}, denied(err))
					return
				}
				page = append(page, describe(attrs))
			}
			slices.SortFunc(page, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
			for _, object := range page {
				// Consoles make folders as empty objects whose keys end in a slash.
				unwanted := object.Key <= max(o.After, dir) || o.Recursive && strings.HasSuffix(object.Key, "/")
				if !unwanted && !yield(object, nil) {
					return
				}
			}
		}
	}
}

func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	source, err := b.Stat(ctx, from)
	if err != nil {
		return err
	}
	if version != "" && source.Version != version {
		return store.ErrChanged
	}
	return b.rewrite(ctx, from, source.Version, to, store.IfAbsent())
}

// rewrite looks at the target first, for servers that ignore a copy's conditions. It names the
// source by generation, so that a refused condition can only be the target's.
func (b *backend) rewrite(ctx context.Context, from, version, to string, when store.Condition) error {
	bucket, err := b.connect(ctx)
	if err != nil {
		return err
	}
	if when != (store.Condition{}) {
		target, err := b.Stat(ctx, to)
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return err
		case when.Absent && err == nil:
			return store.ErrExists
		case !when.Absent && target.Version != when.Version:
			return store.ErrChanged
		}
	}
	source := bucket.Object(from)
	if version != "" {
		source = source.Generation(generation(version))
	}
	_, err = guarded(bucket.Object(to), when).CopierFrom(source).Run(ctx)
	return b.explain(ctx, err, when)
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	bucket, err := b.connect(ctx)
	if err == nil && version != "" {
		var object store.Object
		if object, err = b.Stat(ctx, key); err == nil && object.Version != version {
			return store.ErrChanged
		}
	}
	if err == nil {
		err = b.explain(ctx, guarded(bucket.Object(key), store.IfVersion(version)).Delete(ctx), store.Condition{})
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (b *backend) Recover(context.Context, string) error { return nil }

func (b *backend) explain(ctx context.Context, err error, when store.Condition) error {
	switch {
	case status(err) == http.StatusPreconditionFailed && when.Absent:
		return store.ErrExists
	case status(err) == http.StatusPreconditionFailed:
		return store.ErrChanged
	case status(err) != http.StatusNotFound && !errors.Is(err, storage.ErrObjectNotExist):
		return denied(err)
	}
	// The client reports a missing bucket as a missing object.
	if !b.bucketSeen.Load() {
		objects := b.bucket.Objects(ctx, &storage.Query{Prefix: store.TempDir})
		objects.PageInfo().MaxSize = 1
		if _, err := objects.Next(); err != nil && !errors.Is(err, iterator.Done) {
			return fmt.Errorf("look for the bucket: %w", denied(err))
		}
		b.bucketSeen.Store(true)
	}
	return store.ErrNotFound
}
