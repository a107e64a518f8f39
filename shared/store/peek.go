package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

// smallFile is the most that a look at a file brings along.
const smallFile = 1 << 20

// Peeker is a back end in which one request both describes a file and reads its start.
type Peeker interface {
	// Peek is Stat, and also returns the first bytes of that version, up to limit. now is the time by the
	// store's own clock, or zero if it does not tell.
	Peek(ctx context.Context, key string, limit int64) (_ Object, data []byte, now time.Time, _ error)
}

type heldKey struct{}

// held is one version of a small file.
type held struct {
	at      Location
	version string
	data    []byte
	age     time.Duration
}

// FindToRead is Find for a file that is about to be read. If the store can send a small file with the
// answer, reads of that version make no request under the context that it returns.
func (f Folder) FindToRead(ctx context.Context, key string) (_ context.Context, _ Object, found bool, _ error) {
	if peeker, able := as[Peeker](f.backend); able {
		object, data, now, err := peeker.Peek(ctx, f.at.Prefix()+key, smallFile)
		if object.Key = key; err == nil && int64(len(data)) == object.Size {
			ctx = context.WithValue(ctx, heldKey{}, held{f.at.Join(key), object.Version, data, max(now.Sub(object.Modified), 0)})
		}
		if err == nil || errors.Is(err, ErrNotFound) {
			return ctx, object, err == nil, nil
		}
		// A file that cannot be read may still be described, so that the failure is noted as that file's.
	}
	object, found, err := f.Find(ctx, key)
	return ctx, object, found, err
}

// Holds reports whether FindToRead has brought that version along.
func (f Folder) Holds(ctx context.Context, key, version string) bool {
	h, some := ctx.Value(heldKey{}).(held)
	return some && h.version == version && h.at == f.at.Join(key)
}

// HeldAge returns how old the file that the context holds was when it was read. No clock but the store's has a part in that.
func HeldAge(ctx context.Context) time.Duration {
	h, _ := ctx.Value(heldKey{}).(held)
	return h.age
}

// readHeld reads a file that the context holds.
func readHeld(ctx context.Context, o ReadOptions) (io.ReadCloser, error) {
	data := ctx.Value(heldKey{}).(held).data
	if data = data[min(o.Offset, int64(len(data))):]; o.Length > 0 {
		data = data[:min(o.Length, int64(len(data)))]
	}
	return io.NopCloser(bytes.NewReader(data)), ctx.Err()
}
