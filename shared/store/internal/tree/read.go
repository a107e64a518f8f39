package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/lakedrop/lakedrop/shared/store"
)

// File is an open file.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
}

// Read is [store.Backend.Read] for a file just opened, which it takes over. It reads no further
// than the file reached then, and compares a pinned version before the first byte and after the last.
func Read(ctx context.Context, fsys FS, key string, file File, o store.ReadOptions) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, fsys: fsys, key: key, file: file, version: o.Version, at: o.Offset}
	size, err := r.check()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.left = max(size-o.Offset, 0)
	if o.Length > 0 {
		r.left = min(r.left, o.Length)
	}
	return r, nil
}

type reader struct {
	ctx          context.Context
	fsys         FS
	file         File
	key, version string
	at, left     int64
}

func (r *reader) check() (size int64, err error) {
	info, err := r.file.Stat()
	switch {
	case err != nil:
		return 0, Missing(err)
	case !info.Mode().IsRegular():
		return 0, store.ErrNotFound
	case r.version != "" && r.fsys.Describe(r.key, info).Version != r.version:
		return 0, store.ErrChanged
	}
	return info.Size(), nil
}

func (r *reader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	p = p[:min(int64(len(p)), r.left)]
	n, err := r.file.ReadAt(p, r.at)
	if n < len(p) && errors.Is(err, io.EOF) {
		return 0, store.ErrChanged
	}
	if n < len(p) {
		return 0, err
	}
	// The last bytes wait for the check, since a caller who knows the length never asks for io.EOF.
	if int64(n) == r.left && r.version != "" {
		if _, err := r.check(); err != nil {
			return 0, err
		}
	}
	r.at, r.left = r.at+int64(n), r.left-int64(n)
	return n, nil
}

func (r *reader) Close() error { return r.file.Close() }
