package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"sync"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

const (
	// chunkUnit divides the size of every piece of a resumable upload but the last.
	chunkUnit   = 256 << 10
	contentType = "application/octet-stream"
	// statusCancelled is the answer to the deletion of a resumable upload.
	statusCancelled = 499
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func spellChecksum(sum uint32) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	facts, err := json.Marshal(map[string]string{"name": key, "contentType": contentType, "crc32c": spellChecksum(crc32.Checksum(data, castagnoli))})
	if err != nil {
		return err
	}
	boundary, query := uuid.NewString(), guard(when)
	query.Set("uploadType", "multipart")
	head := fmt.Appendf(nil, "--%[1]s\r\nContent-Type: application/json\r\n\r\n%s\r\n--%[1]s\r\nContent-Type: %[3]s\r\n\r\n", boundary, facts, contentType)
	err = b.call(ctx, request{
		method: http.MethodPost, path: "/upload" + b.objects(), query: query,
		header: map[string]string{"Content-Type": "multipart/related; boundary=" + boundary},
		body:   bytes.Join([][]byte{head, data, []byte("\r\n--" + boundary + "--\r\n")}, nil),
	}, nil)
	if err = b.explain(ctx, err, when); errors.Is(err, store.ErrNotFound) && when.Version != "" {
		return store.ErrChanged
	}
	return err
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	if o.Named {
		return transfer.NewNamedDraft(ctx, b, o.TempDir, func(ctx context.Context, temp string, when store.Condition) error {
			return b.rewrite(ctx, temp, "", key, when)
		})
	}
	u := &upload{backend: b, key: key}
	u.turn = sync.NewCond(&u.mu)
	return transfer.NewDraft(ctx, u), ctx.Err()
}

// upload is a resumable upload straight to the key: under a retention policy, a temporary object
// could not be deleted. It needs its condition when it starts, and a draft learns that only at its
// end. So it is bound to what the key holds at the start, and finishes only if that meets the condition.
type upload struct {
	backend *backend
	key     string
	session *url.URL
	// over is the generation that it may replace, or "" for none.
	over string

	mu   sync.Mutex
	turn *sync.Cond
	// parts counts those that have had their turn.
	parts    int
	checksum uint32
	failed   error
	// tail is the end of the last part, which only the request that finishes the upload can carry.
	tail []byte
}

func (u *upload) Put(ctx context.Context, data []byte, when store.Condition) error {
	return u.backend.Put(ctx, u.key, data, when)
}

func (u *upload) Begin(ctx context.Context) error {
	there, err := u.backend.Stat(ctx, u.key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	u.over = there.Version
	query := guard(store.IfStill(u.over))
	query.Set("uploadType", "resumable")
	query.Set("name", u.key)
	begin := request{
		method: http.MethodPost, path: "/upload" + u.backend.objects(), query: query,
		header: map[string]string{"X-Upload-Content-Type": contentType},
	}
	return u.backend.send(ctx, begin, func(response *http.Response) (err error) {
		u.session, err = response.Location()
		return errors.Join(err, response.Body.Close())
	})
}

// Send waits for the parts before this one, since the server takes them only in order.
func (u *upload) Send(ctx context.Context, part transfer.Part) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.parts+1 < part.Number {
		u.turn.Wait()
	}
	defer u.turn.Broadcast()
	u.parts++
	if u.failed == nil {
		u.checksum = crc32.Update(u.checksum, castagnoli, part.Data)
		whole := len(part.Data) - len(part.Data)%chunkUnit
		u.tail = bytes.Clone(part.Data[whole:])
		if whole > 0 {
			u.failed = u.sendPiece(ctx, part.Offset, part.Data[:whole], false)
		}
	}
	return u.failed
}

// sendPiece goes on until the server has all of data. It may keep less than it was sent, and
// passes over what it has already.
func (u *upload) sendPiece(ctx context.Context, offset int64, data []byte, last bool) error {
	end := offset + int64(len(data))
	for {
		piece := request{method: http.MethodPut, path: u.session.EscapedPath(), query: u.session.Query(), body: data, header: map[string]string{}}
		span, total := "*", "*"
		if len(data) > 0 {
			span = fmt.Sprintf("%d-%d", offset, end-1)
		}
		if last {
			total, piece.header["X-Goog-Hash"] = fmt.Sprint(end), "crc32c="+spellChecksum(u.checksum)
		}
		piece.header["Content-Range"] = "bytes " + span + "/" + total
		kept, finished := int64(-1), false
		err := u.backend.send(ctx, piece, func(response *http.Response) error {
			_, _ = fmt.Sscanf(response.Header.Get("Range"), "bytes=0-%d", &kept) // Without it, nothing is kept.
			finished = response.StatusCode != http.StatusPermanentRedirect
			return response.Body.Close()
		})
		switch kept++; {
		case err != nil || last && finished || !last && kept == end:
			return err
		case kept <= offset || kept > end:
			return fmt.Errorf("the server has %d bytes of an upload that was sent %d", kept, end)
		}
		offset, data = kept, data[kept-offset:]
	}
}

func (u *upload) Complete(ctx context.Context, _ int, size int64, when store.Condition) error {
	if when.Check(u.over) == nil {
		err := u.sendPiece(ctx, size-int64(len(u.tail)), u.tail, true)
		if status(err) != http.StatusPreconditionFailed {
			return err
		}
	}
	return cmp.Or(transfer.LookFirst(ctx, u.backend, u.key, when), errOvertaken)
}

var errOvertaken = errors.New("another writer changed the object during its upload, which has to start again")

func (u *upload) Abort(ctx context.Context) error {
	err := u.backend.call(ctx, request{method: http.MethodDelete, path: u.session.EscapedPath(), query: u.session.Query()}, nil)
	if code := status(err); code == statusCancelled || code == http.StatusNotFound || code == http.StatusGone || code == http.StatusPreconditionFailed {
		return nil
	}
	return err
}
