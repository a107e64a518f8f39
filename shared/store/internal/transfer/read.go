// Package transfer moves large objects to and from a bucket a few pieces at a time, in memory that
// does not grow with the object.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

const (
	rangeSize   = 4 << 20
	rangesAhead = 3
	// bodyTries bounds the requests for one range whose body keeps breaking off. The SDKs retry
	// only until the headers have arrived.
	bodyTries = 4
)

// Fetch makes one ranged request, conditional on version unless that is empty. It returns the
// Version and the whole Size of the object that answered. A range that starts at or past the end,
// as any range of an empty object does, is an empty body and no error.
type Fetch func(ctx context.Context, version string, offset, length int64) (io.ReadCloser, store.Object, error)

// Read is [store.Backend.Read]. A small object costs one request. The rest of a large one is
// fetched ahead of the caller, pinned to the version that the first request met. Versions are
// compared here too, for servers that ignore the condition.
func Read(ctx context.Context, o store.ReadOptions, fetch Fetch) (io.ReadCloser, error) {
	length := int64(rangeSize)
	if o.Length > 0 {
		length = min(length, o.Length)
	}
	first, object, err := load(ctx, fetch, o.Version, o.Offset, length, nil)
	if err != nil {
		return nil, err
	}
	r := &reader{fetch: fetch, version: object.Version, current: first, next: o.Offset + int64(len(first)), end: object.Size}
	if o.Length > 0 {
		r.end = min(r.end, o.Offset+o.Length)
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r, nil
}

// Peek is [store.Peeker.Peek].
func Peek(ctx context.Context, limit int64, fetch Fetch) (store.Object, []byte, error) {
	data, object, err := load(ctx, fetch, "", 0, limit, nil)
	return object, data, err
}

// load reads one range whole, into buffer if that is large enough.
func load(ctx context.Context, fetch Fetch, version string, offset, length int64, buffer []byte) ([]byte, store.Object, error) {
	ctx = stall.Call(ctx)
	for try := 1; ; try++ {
		body, object, err := fetch(ctx, version, offset, length)
		if err != nil {
			return nil, object, err
		}
		if version != "" && object.Version != version {
			_ = body.Close()
			return nil, object, store.ErrChanged
		}
		size := min(length, max(object.Size-offset, 0))
		if int64(cap(buffer)) < size {
			buffer = make([]byte, size)
		}
		_, err = io.ReadFull(body, buffer[:size])
		_ = body.Close()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			return buffer[:size], object, nil
		}
		if try == bodyTries || ctx.Err() != nil || stall.GaveUp(err) {
			return nil, object, fmt.Errorf("the download broke off: %w", err)
		}
	}
}

type piece struct {
	data []byte
	err  error
}

type reader struct {
	ctx     context.Context
	cancel  context.CancelFunc
	fetch   Fetch
	version string
	// next is the first byte that has not been asked for.
	next, end int64
	ahead     []chan piece
	current   []byte
	used      int
	err       error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err == nil && r.used == len(r.current) {
		r.advance()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.current[r.used:])
	r.used += n
	// Someone who only looks at the start of a file pays for nothing more.
	for r.used > len(r.current)/4 && len(r.ahead) < rangesAhead && r.next < r.end {
		r.request(nil)
	}
	return n, nil
}

func (r *reader) advance() {
	if r.next < r.end {
		r.request(r.current)
	}
	if len(r.ahead) == 0 {
		r.err = io.EOF
		return
	}
	arrived := <-r.ahead[0]
	r.ahead, r.current, r.used, r.err = r.ahead[1:], arrived.data, 0, arrived.err
}

func (r *reader) request(buffer []byte) {
	offset, length := r.next, min(rangeSize, r.end-r.next)
	r.next += length
	done := make(chan piece, 1)
	r.ahead = append(r.ahead, done)
	go func() {
		data, _, err := load(r.ctx, r.fetch, r.version, offset, length, buffer)
		done <- piece{data, err}
	}()
}

// Close waits for the requests in flight to end.
func (r *reader) Close() error {
	r.cancel()
	for _, done := range r.ahead {
		<-done
	}
	r.ahead, r.current, r.err = nil, nil, fs.ErrClosed
	return nil
}
