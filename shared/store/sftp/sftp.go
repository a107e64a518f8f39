// Package sftp is the store for SFTP servers. A key is an absolute path without its leading slash.
package sftp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// burst is how much is read or written at once. The client cuts it into requests that travel together.
const burst = 1 << 20

type backend struct {
	server  server
	dialing *semaphore.Weighted
	session atomic.Pointer[session]
}

// Open is the [store.Opener] for sftp:// URLs.
func Open(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	address := at.Host
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), "22")
	}
	return &backend{server: server{address: address, user: at.Bucket, settings: s}, dialing: semaphore.NewWeighted(1)}, nil
}

// admit is the start of every call.
func (b *backend) admit(ctx context.Context, keys ...string) (remote, error) {
	return remote{ctx: ctx, backend: b}, errors.Join(ctx.Err(), tree.CheckKey(strings.Join(keys, "/")))
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	r, err := b.admit(ctx, key)
	if err != nil {
		return store.Object{}, err
	}
	return tree.Stat(r, key)
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	// Opening a FIFO would stop the server, for every call on the connection.
	object, err := b.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	f, err := b.open(ctx, key, os.O_RDONLY)
	if err != nil {
		return nil, tree.Missing(err)
	}
	r := remote{ctx: ctx, backend: b}
	body, err := tree.Read(ctx, r, key, &download{file: f, remote: r, key: key}, o)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(body, int(min(object.Size, burst))), body}, nil
}

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range tree.List(ctx, remote{ctx: ctx, backend: b}, dir, o) {
			// Without a connection, each further directory would only try to sign in again.
			if !yield(object, err) || err != nil && !b.connected() {
				return
			}
		}
	}
}

func (b *backend) connected() bool {
	s := b.session.Load()
	return s != nil && !s.broken.Load()
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	for try := 1; ; try++ {
		d, err := b.newDraft(ctx, key, tree.TempBeside(key))
		if err != nil {
			return err
		}
		_, _ = d.Write(data) // Seal and Publish report its error.
		if _, err := d.Seal(ctx); !errors.Is(err, errLost) || try > 1 || ctx.Err() != nil {
			return d.Publish(ctx, when)
		}
		_ = d.Discard(ctx) // The sweep removes a temporary file that remains.
	}
}

// Copy makes a hard link, and checks it under a temporary name: the source may be replaced at any moment.
func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	r, err := b.admit(ctx, from, to)
	if err != nil {
		return err
	}
	info, err := r.lstat(from)
	if err != nil {
		return tree.Missing(err)
	}
	d := &draft{ctx: ctx, backend: b, key: to, temp: tree.TempBeside(to)}
	if !info.Mode().IsRegular() || r.inFolder(d.temp, func() error { return r.link(from, d.temp) }) != nil {
		// Streaming works where links do not, and otherwise meets the same fault and reports it.
		return errors.ErrUnsupported
	}
	linked, err := r.Stat(d.temp)
	if err == nil && version != "" && r.Describe(d.temp, linked).Version != version {
		err = store.ErrChanged
	}
	if err != nil {
		return errors.Join(err, d.Discard(ctx))
	}
	return d.Publish(ctx, store.IfAbsent())
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	r, err := b.admit(ctx, key)
	if err != nil {
		return err
	}
	return tree.Delete(r, key, version)
}

func (b *backend) Recover(ctx context.Context, dir string) error {
	return tree.Recover(ctx, remote{ctx: ctx, backend: b}, dir)
}
