package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

func (r remote) read(key string, o store.ReadOptions) (io.ReadCloser, error) {
	if o.Version == "" {
		body, err := r.open(key, o.Offset, o.Length)
		return body, tree.Missing(err)
	}
	// Every use of a whole file starts at its first byte.
	if o.Offset == 0 {
		if err := r.checkClosed(key); err != nil {
			return nil, err
		}
	}
	f := &file{remote: r, key: key, version: o.Version}
	if o.Length > 0 {
		f.end = o.Offset + o.Length
	}
	return tree.Read(r.ctx, r, key, f, o)
}

// open streams a part of whatever has the name. A length of zero reads to the end.
func (r remote) open(key string, offset, length int64) (body io.ReadCloser, _ error) {
	query := url.Values{"offset": {strconv.FormatInt(offset, 10)}}
	if length > 0 {
		query.Set("length", strconv.FormatInt(length, 10))
	}
	err := r.retry(r.ctx, func(ctx context.Context, nameNode string) error {
		response, err := r.ask(ctx, nameNode, request{method: http.MethodGet, op: "OPEN", key: key, query: query})
		if err == nil && redirects(response) {
			response, err = r.follow(ctx, response, http.NoBody) //nolint:bodyclose // The caller gets the body.
		}
		if err == nil {
			body = response.Body
		}
		return err
	})
	if refused, _ := errors.AsType[refusal](err); refused.Exception == "IOException" && offset > 0 {
		// The name node has no data node to offer for the end of a file.
		if info, statErr := r.Stat(key); statErr == nil && info.Size() <= offset {
			return http.NoBody, nil
		}
	}
	return body, err
}

// file is one version of a file, which is read in order through one download, or through another if that breaks off.
type file struct {
	remote
	key, version string
	// end is where the reading stops, or zero.
	end  int64
	body io.ReadCloser
}

func (f *file) Stat() (fs.FileInfo, error) { return f.remote.Stat(f.key) }

func (f *file) ReadAt(p []byte, at int64) (n int, err error) {
	for try := 1; ; try++ {
		if f.body == nil {
			f.body, err = f.open(f.key, at+int64(n), max(f.end-at-int64(n), 0))
		}
		opened := f.body != nil
		if opened {
			var more int
			more, err = io.ReadFull(f.body, p[n:])
			n += more
		}
		if err == nil {
			return n, nil
		}
		_ = f.Close()
		if changed := tree.Holds(f.remote, f.key, f.version); errors.Is(changed, store.ErrChanged) {
			return 0, changed
		}
		if !opened || try == stall.Tries || f.ctx.Err() != nil {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return 0, err
		}
	}
}

func (f *file) Close() error {
	body := f.body
	f.body = nil
	if body == nil {
		return nil
	}
	return body.Close()
}
