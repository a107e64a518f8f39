package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

const (
	// A file up to smallFile is sent in one piece, which can be tried again. A larger one is streamed.
	smallFile = 1 << 20
	// cleanUpTime bounds the removal of a temporary file, which has to run even when the work's context has ended.
	cleanUpTime = 5 * time.Second
)

type draft struct {
	ctx       context.Context
	client    *client
	key, temp string
	buffer    []byte
	stream    *stream
	failed    error
	// sent says that the temporary file may exist.
	sent, sealed, ended bool
}

func (b backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	return b.newDraft(ctx, key, store.TempIn(o.TempDir))
}

func (b backend) newDraft(ctx context.Context, key, temp string) (*draft, error) {
	_, err := b.admit(ctx, key, temp)
	return &draft{ctx: ctx, client: b.client, key: key, temp: temp}, err
}

func (d *draft) Write(p []byte) (int, error) {
	if d.sealed || d.ended {
		return 0, fs.ErrClosed
	}
	if d.failed = cmp.Or(d.failed, d.ctx.Err()); d.failed != nil {
		return 0, d.failed
	}
	if len(d.buffer)+len(p) <= smallFile {
		d.buffer = append(d.buffer, p...)
		return len(p), nil
	}
	if d.stream == nil {
		d.sent = true
		d.stream, d.failed = d.client.stream(d.ctx, d.temp)
	}
	if d.failed == nil {
		d.failed, d.buffer = d.stream.write(d.ctx, d.buffer, p), d.buffer[:0]
	}
	return len(p), d.failed
}

func (d *draft) Seal(ctx context.Context) (string, error) {
	if d.failed = cmp.Or(d.failed, ctx.Err()); d.sealed || d.failed != nil {
		return d.temp, d.failed
	}
	if d.stream == nil {
		d.sent, d.failed = true, unclassed(d.client.create(ctx, d.temp, d.buffer))
	} else if d.failed = d.stream.write(ctx, d.buffer); d.failed == nil {
		d.failed = d.stream.close(ctx)
	}
	d.sealed, d.buffer = true, nil
	return d.temp, d.failed
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	r := remote{ctx: ctx, client: d.client}
	_, err := d.Seal(ctx)
	if err == nil && when.Version != "" {
		err = r.replace(d.temp, d.key, when.Version)
	} else if err == nil {
		rename := r.Rename
		if when.Absent {
			rename = r.RenameNew
		}
		err = r.inFolder(d.key, func() error { return rename(d.temp, d.key) })
	}
	d.ended = err == nil
	if when.Absent && errors.Is(err, fs.ErrExist) {
		err = store.ErrExists
	}
	return errors.Join(err, d.Discard(ctx))
}

func (d *draft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.ended, d.buffer = true, nil
	if !d.sent {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if d.stream != nil {
		// Until it has answered, the data node could still create the file.
		_ = d.stream.close(ctx)
	}
	return tree.RemoveTemp(remote{ctx: ctx, client: d.client}, d.temp)
}

// stream is one request to a data node, whose body is written bit by bit.
type stream struct {
	body   *io.PipeWriter
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// stream outlives ctx, so that a draft can still be closed in good order.
func (c *client) stream(ctx context.Context, key string) (*stream, error) {
	var redirect *http.Response
	if err := c.retry(ctx, func(ctx context.Context, nameNode string) (err error) {
		redirect, err = c.ask(ctx, nameNode, c.creation(key)) //nolint:bodyclose // Following it closes it.
		return err
	}); err != nil {
		return nil, unclassed(err)
	}
	from, body := io.Pipe()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &stream{body: body, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		s.err = unclassed(c.upload(ctx, redirect, from))
		close(s.done)
		_ = from.Close()
	}()
	return s, nil
}

// abort also closes the pipe, since the transport waits for its body's Read to return.
func (s *stream) abort() {
	s.cancel()
	_ = s.body.CloseWithError(context.Canceled)
}

func (s *stream) write(ctx context.Context, pieces ...[]byte) error {
	defer context.AfterFunc(ctx, s.abort)()
	for _, piece := range pieces {
		if len(piece) == 0 {
			continue
		}
		if _, err := s.body.Write(piece); err != nil {
			<-s.done
			return cmp.Or(ctx.Err(), s.err, err)
		}
	}
	return nil
}

func (s *stream) close(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.abort)()
	_ = s.body.Close()
	<-s.done
	return s.err
}
