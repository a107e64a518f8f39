package parquet

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/store"
)

// source reads ranges of one version of a file. It keeps the file's end and the last block that it
// was asked to hold, so that neighbouring column chunks cost one request.
type source struct {
	folder      store.Folder
	object      store.Object
	tail, block span
}

// span is a stretch of the file.
type span struct {
	start int64
	data  []byte
}

func (s span) slice(start, end int64) ([]byte, bool) {
	if start < s.start || end > s.start+int64(len(s.data)) {
		return nil, false
	}
	return s.data[start-s.start : end-s.start], true
}

// storeError marks a failure of the store, which must not pass for damage on its way through arrow-go.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func (s *source) held(start, end int64) ([]byte, bool) {
	if data, found := s.tail.slice(start, end); found {
		return data, true
	}
	return s.block.slice(start, end)
}

// fetch fills into with the file's bytes from start.
func (s *source) fetch(ctx context.Context, into []byte, start int64) error {
	if len(into) == 0 {
		return nil
	}
	body, err := s.folder.Read(ctx, s.object.Key, store.ReadOptions{Version: s.object.Version, Offset: start, Length: int64(len(into))})
	if err != nil {
		return storeError{err}
	}
	defer body.Close()
	if _, err = io.ReadFull(body, into); err == nil {
		// A store may find only at the end of the body that the file has changed.
		_, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		return storeError{fmt.Errorf("read %s: %w", s.folder.URL(s.object.Key), err)}
	}
	return nil
}

// holdTail keeps at least the last n bytes of the file.
func (s *source) holdTail(ctx context.Context, n int64) error {
	n = min(n, s.object.Size)
	missing := n - int64(len(s.tail.data))
	if missing <= 0 {
		return nil
	}
	tail := span{start: s.object.Size - n, data: make([]byte, n)}
	copy(tail.data[missing:], s.tail.data)
	s.tail = tail
	return s.fetch(ctx, tail.data[:missing], tail.start)
}

// hold keeps the bytes from start to end in place of the last block, in room if that is large enough.
func (s *source) hold(ctx context.Context, room []byte, start, end int64) error {
	s.block = span{start: start, data: slices.Grow(room[:0], int(end-start))[:end-start]}
	return s.fetch(ctx, s.block.data, start)
}

// window reads one column chunk from front to back, in requests of at least step bytes.
type window struct {
	source *source
	// ahead lies in room, unless the source holds the whole chunk.
	ahead, room     []byte
	next, end, step int64
}

func (s *source) window(start, end, step int64) window {
	if data, found := s.held(start, end); found {
		return window{source: s, ahead: data, next: end, end: end}
	}
	return window{source: s, next: start, end: end, step: step}
}

// roomFor is a little larger than asked, since the next page is likely to be about as large.
func roomFor(size int) []byte { return make([]byte, size+size/16) }

// peek returns the bytes ahead: n or more, unless the chunk ends sooner. They last until the next call.
func (w *window) peek(ctx context.Context, n int) ([]byte, error) { return w.load(ctx, n, &w.room) }

// take cuts off n bytes, unless the chunk ends sooner. They last until the next call, or lie in large if they are more than a step.
func (w *window) take(ctx context.Context, n int, large *[]byte) ([]byte, error) {
	ahead, err := w.load(ctx, n, large)
	if err != nil {
		return nil, err
	}
	n = min(n, len(ahead))
	w.skip(n)
	return ahead[:n:n], nil
}

func (w *window) load(ctx context.Context, n int, large *[]byte) ([]byte, error) {
	more := min(max(int64(n-len(w.ahead)), w.step), w.end-w.next)
	if len(w.ahead) >= n || more == 0 {
		return w.ahead, nil
	}
	size, room := len(w.ahead)+int(more), &w.room
	if more > w.step {
		room = large
	}
	if cap(*room) < size {
		*room = roomFor(size)
	}
	grown := (*room)[:size]
	if err := w.source.fetch(ctx, grown[copy(grown, w.ahead):], w.next); err != nil {
		return nil, err
	}
	w.ahead, w.next = grown, w.next+more
	return w.ahead, nil
}

func (w *window) skip(n int) { w.ahead = w.ahead[n:] }
