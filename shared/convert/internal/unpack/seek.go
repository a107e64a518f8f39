package unpack

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lakedrop/lakedrop/shared/store"
)

// skipAhead is the longest stretch that is read and dropped to save a request.
const skipAhead = 256 << 10

// Seekable gives the content as a file whose ranges can be read: the source itself if it is stored
// as it is, and otherwise a spooled copy, which lasts until the source is closed.
func (s *Source) Seekable(ctx context.Context) (*Source, error) {
	if s.copy != nil {
		return s.copy, nil
	}
	content, err := s.Content(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if s.parent == nil && content.top.below == nil && s.Object.Size > spoolMemory {
		return s, nil
	}
	spool := new(Spool)
	s.OnClose(spool.Close)
	if err := s.Unpacks(s.Object.Size); err != nil {
		return nil, err
	}
	if _, err := io.CopyBuffer(spool, struct{ io.Reader }{content}, make([]byte, 64<<10)); err != nil {
		return nil, err
	}
	s.copy = s.inner(spool.Size(), nil)
	s.copy.Folder = store.NewFolder(spooled{spool: spool}, store.Location{})
	return s.copy, nil
}

// ranges is an io.ReaderAt over a stored file, for one goroutine. Reads that follow each other
// share a request.
type ranges struct {
	ctx    context.Context
	source *Source
	body   io.ReadCloser
	at     int64
	// allowed, if set, is how many more bytes may be read.
	allowed *int64
	// failure is the store's, which must not pass for damage.
	failure error
}

var errTooMuch = errors.New("too much has been read")

func (r *ranges) ReadAt(p []byte, offset int64) (int, error) {
	s := r.source
	if offset < 0 || offset >= s.Object.Size {
		return 0, io.EOF
	}
	if r.allowed != nil {
		if *r.allowed -= int64(len(p)); *r.allowed < 0 {
			return 0, errTooMuch
		}
	}
	wanted := p[:min(int64(len(p)), s.Object.Size-offset)]
	if r.failure == nil {
		r.failure = r.fill(wanted, offset)
	}
	if r.failure != nil {
		return 0, r.failure
	}
	if s.Progress != nil && r.allowed == nil {
		s.Progress(r.at)
	}
	if len(wanted) < len(p) {
		return len(wanted), io.EOF
	}
	return len(p), nil
}

func (r *ranges) fill(p []byte, offset int64) (err error) {
	s := r.source
	if r.body == nil || offset < r.at || offset > r.at+skipAhead {
		r.close()
		body, err := s.Folder.Read(r.ctx, s.Object.Key, store.ReadOptions{Version: s.Object.Version, Offset: offset})
		if err != nil {
			return err
		}
		r.body, r.at = body, offset
	}
	if offset > r.at {
		_, err = io.CopyN(io.Discard, r.body, offset-r.at)
	}
	if err == nil {
		_, err = io.ReadFull(r.body, p)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.Folder.URL(s.Object.Key), err)
	}
	r.at = offset + int64(len(p))
	return nil
}

func (r *ranges) close() {
	if r.body != nil {
		_ = r.body.Close() // The whole file is read for its hash, which shows any change.
		r.body = nil
	}
}
