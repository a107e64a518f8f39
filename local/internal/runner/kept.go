package runner

import (
	"context"
	"io"
	"sync"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	keptFile  = 64 << 10
	keptInAll = 8 << 20
)

// keeping makes the buckets in which a small copy is a download and an upload keep the small
// versions that they have just read, so that archiving one does not fetch it again.
func keeping(openers store.Openers) store.Openers {
	wrapped := store.Openers{}
	for scheme, open := range openers {
		wrapped[scheme] = open
		if scheme == store.S3 || scheme == store.Blob {
			wrapped[scheme] = func(ctx context.Context, root store.Location, s store.Settings) (store.Backend, error) {
				backend, err := open(ctx, root, s)
				return &keepingBackend{Backend: backend, kept: map[version][]byte{}}, err
			}
		}
	}
	return wrapped
}

type version struct{ key, version string }

type keepingBackend struct {
	store.Backend
	mu    sync.Mutex
	kept  map[version][]byte
	bytes int
}

// Unwrap lets a folder find what else the back end can do.
func (b *keepingBackend) Unwrap() store.Backend { return b.Backend }

func (b *keepingBackend) take(v version) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	data := b.kept[v]
	delete(b.kept, v)
	b.bytes -= cap(data)
	return data
}

func (b *keepingBackend) keep(v version, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A flow without an archive never takes any.
	if b.bytes += cap(data) - cap(b.kept[v]); b.bytes > keptInAll || len(b.kept) > keptInAll>>10 {
		clear(b.kept)
		b.bytes = cap(data)
	}
	b.kept[v] = data
}

func (b *keepingBackend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	body, err := b.Backend.Read(ctx, key, o)
	if err != nil || o.Version == "" || o.Offset > 0 || o.Length > 0 {
		return body, err
	}
	return &keepingBody{ReadCloser: body, backend: b, version: version{key, o.Version}}, nil
}

// Copy of a kept version succeeds also if the source has changed since: these are the bytes that were loaded.
func (b *keepingBackend) Copy(ctx context.Context, from, fromVersion, to string) error {
	if data := b.take(version{from, fromVersion}); len(data) > 0 {
		return b.Put(ctx, to, data, store.IfAbsent())
	}
	return b.Backend.Copy(ctx, from, fromVersion, to)
}

type keepingBody struct {
	io.ReadCloser
	backend *keepingBackend
	version version
	data    []byte
	// over says that the file is too large, or has ended in any way.
	over bool
}

func (k *keepingBody) Read(p []byte) (int, error) {
	n, err := k.ReadCloser.Read(p)
	if k.over = k.over || len(k.data)+n > keptFile; k.over {
		return n, err
	}
	k.data, k.over = append(k.data, p[:n]...), err != nil
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		k.backend.keep(k.version, k.data)
	}
	return n, err
}
