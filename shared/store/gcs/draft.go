package gcs

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"

	"cloud.google.com/go/storage"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

// chunkSize is the most that is sent in one request.
const chunkSize = 8 << 20

func newWriter(ctx context.Context, object *storage.ObjectHandle, chunk int) *storage.Writer {
	w := object.NewWriter(ctx)
	w.ChunkSize, w.ContentType = chunk, "application/octet-stream"
	return w
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	bucket, err := b.connect(ctx)
	if err != nil {
		return err
	}
	// The client retries only what it has buffered, and by default takes 16 MB for that.
	w := newWriter(ctx, guarded(bucket.Object(key), when), min(len(data)+1, chunkSize))
	w.CRC32C, w.SendCRC32C = crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), true
	_, _ = w.Write(data) // Close reports its error.
	if err = b.explain(ctx, w.Close(), when); errors.Is(err, store.ErrNotFound) && when.Version != "" {
		return store.ErrChanged
	}
	return err
}

// draft is a buffer while it is small. An upload needs its condition when it starts, and a draft
// learns that only at its end, so a large one goes to a temporary object that the server then copies.
type draft struct {
	ctx       context.Context
	cancel    context.CancelFunc
	backend   *backend
	key, temp string
	named     bool

	buffer []byte
	writer *storage.Writer
	failed error
	// stored says that the temporary object may exist.
	stored, sealed, ended bool
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	if _, err := b.connect(ctx); err != nil {
		return nil, err
	}
	d := &draft{backend: b, key: key, temp: o.TempDir + "/" + uuid.NewString() + ".tmp", named: o.Named}
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d, nil
}

func (d *draft) Write(p []byte) (int, error) {
	if d.sealed {
		return 0, fs.ErrClosed
	}
	if d.failed == nil {
		d.failed = d.ctx.Err()
	}
	if d.writer == nil && d.failed == nil {
		if len(d.buffer)+len(p) < chunkSize {
			d.buffer = append(d.buffer, p...)
			return len(p), nil
		}
		d.writer = newWriter(d.ctx, d.backend.bucket.Object(d.temp), chunkSize)
		_, d.failed = d.writer.Write(d.buffer)
		d.buffer = nil
	}
	n := 0
	if d.failed == nil {
		n, d.failed = d.writer.Write(p)
	}
	return n, denied(d.failed)
}

func (d *draft) Seal(ctx context.Context) (string, error) {
	if !d.sealed {
		d.sealed, d.failed = true, errors.Join(d.failed, d.store(ctx))
	}
	if !d.stored {
		return "", denied(d.failed)
	}
	return d.temp, denied(d.failed)
}

// store finishes the temporary object, if the draft needs one. Closing a cancelled writer stores nothing.
func (d *draft) store(ctx context.Context) error {
	defer d.cancel()
	defer context.AfterFunc(ctx, d.cancel)()
	if writer := d.writer; writer != nil {
		d.stored, d.writer = true, nil
		return writer.Close()
	}
	if !d.named || d.failed != nil {
		return nil
	}
	data := d.buffer
	d.stored, d.buffer = true, nil
	return d.backend.Put(ctx, d.temp, data, store.Condition{})
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	_, err := d.Seal(ctx)
	if err == nil && !d.stored {
		err = d.backend.Put(ctx, d.key, d.buffer, when)
	} else if err == nil {
		if err = d.backend.rewrite(ctx, d.temp, "", d.key, when); errors.Is(err, store.ErrNotFound) {
			err = errors.New("the temporary file is gone")
		}
	}
	return errors.Join(err, d.Discard(ctx))
}

func (d *draft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.cancel()
	d.failed = fs.ErrClosed
	_, _ = d.Seal(ctx) // This only waits for the upload to stop.
	if d.ended, d.buffer = true, nil; !d.stored {
		return nil
	}
	return transfer.CleanUp(ctx, "the temporary file "+d.temp, func(ctx context.Context) error {
		return d.backend.Delete(ctx, d.temp, "")
	})
}
