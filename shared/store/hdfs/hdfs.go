// Package hdfs is the store for hdfs:// URLs. It speaks WebHDFS, whose rename can refuse to
// overwrite, and which also reaches through HttpFS and Knox. A key is an absolute path without its leading slash.
package hdfs

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

type backend struct{ *client }

// Open is the [store.Opener] for hdfs:// URLs.
func Open(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	c, err := newClient(at.Bucket, s)
	if err != nil {
		return nil, err
	}
	return backend{c}, nil
}

// admit is the start of every call.
func (b backend) admit(ctx context.Context, keys ...string) (remote, error) {
	return remote{ctx: ctx, client: b.client}, errors.Join(ctx.Err(), tree.CheckKey(strings.Join(keys, "/")))
}

func (b backend) Stat(ctx context.Context, key string) (store.Object, error) {
	r, err := b.admit(ctx, key)
	if err != nil {
		return store.Object{}, err
	}
	return tree.Stat(r, key)
}

// Writing implements [store.WriterSeer].
func (b backend) Writing(ctx context.Context, key string) (store.Writing, error) {
	r, err := b.admit(ctx, key)
	if err != nil {
		return store.Untold, err
	}
	return r.writing(key)
}

func (b backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	r, err := b.admit(ctx, key)
	if err != nil {
		return nil, err
	}
	return r.read(key, o)
}

func (b backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range tree.List(ctx, remote{ctx: ctx, client: b.client, after: o.After}, dir, o) {
			// Any fault but a folder's own permissions would only come again for each further folder.
			if !yield(object, err) || err != nil && !is(err, accessControl) {
				return
			}
		}
	}
}

func (b backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	d, err := b.newDraft(ctx, key, tree.TempBeside(key))
	if err != nil {
		return err
	}
	d.buffer = data
	return d.Publish(ctx, when)
}

// Copy leaves the work to the caller, since HDFS has neither links nor copies.
func (backend) Copy(context.Context, string, string, string) error { return errors.ErrUnsupported }

func (b backend) Delete(ctx context.Context, key, version string) error {
	r, err := b.admit(ctx, key)
	if err != nil {
		return err
	}
	if version != "" {
		// A file that has been opened to append keeps its version until the writer closes it.
		if err := r.checkClosed(key); err != nil {
			return err
		}
	}
	return tree.Delete(r, key, version)
}

func (b backend) Recover(ctx context.Context, dir string) error {
	return tree.Recover(ctx, remote{ctx: ctx, client: b.client}, dir)
}
