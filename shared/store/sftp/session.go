package sftp

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
)

// grace is how long a request may outlive its context. The protocol cannot cancel one, and hanging
// up ends everyone's, so that is kept for a server that has stopped answering.
const grace = 2 * time.Second

// session is one connection, shared by all calls until it breaks.
type session struct {
	client *sftp.Client
	socket net.Conn
	broken atomic.Bool
}

// run makes a request, and gives up the connection if it turns out to be dead.
func (s *session) run(ctx context.Context, request func() error) error {
	done := make(chan struct{})
	defer close(done)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(grace):
			s.hangUp()
		}
	})()
	err := request()
	if err == nil || answered(err) {
		return err
	}
	// A lost connection shows as any of several errors, io.EOF among them, so ask the server.
	if _, probe := s.client.RealPath("/"); probe == nil || answered(probe) {
		return err
	}
	s.hangUp()
	return errors.Join(errLost, ctx.Err())
}

var errLost = errors.New("the connection to the server was lost")

func answered(err error) bool {
	_, status := errors.AsType[*sftp.StatusError](err)
	return status || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func (s *session) hangUp() {
	s.broken.Store(true)
	_ = s.socket.Close()
}

func (b *backend) connect(ctx context.Context) (*session, error) {
	if s := b.session.Load(); s != nil && !s.broken.Load() {
		return s, nil
	}
	select {
	case b.dialing <- struct{}{}:
		defer func() { <-b.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := b.session.Load(); s != nil && !s.broken.Load() {
		return s, nil
	}
	s, err := b.server.dial(ctx)
	if err == nil {
		b.session.Store(s)
	}
	return s, err
}

// do makes a request, and once more on a new connection if the old one is lost: servers drop idle
// ones. A repeat may meet the first request's own effect, as after any lost answer.
func (b *backend) do(ctx context.Context, request func(*session) error) (err error) {
	for range 2 {
		var s *session
		if s, err = b.connect(ctx); err != nil {
			return err
		}
		if err = s.run(ctx, func() error { return request(s) }); !errors.Is(err, errLost) {
			break
		}
	}
	return err
}

// file is an open file, which lasts only as long as its connection.
type file struct {
	ctx     context.Context
	session *session
	handle  *sftp.File
}

func (b *backend) open(ctx context.Context, key string, flag int) (*file, error) {
	f := &file{ctx: ctx}
	return f, b.do(ctx, func(s *session) (err error) {
		f.session = s
		f.handle, err = s.client.OpenFile("/"+key, flag)
		return err
	})
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.session.run(f.ctx, func() error {
		n, err = f.handle.ReadAt(p, offset)
		return err
	})
	return n, err
}

func (f *file) Stat() (info fs.FileInfo, err error) {
	err = f.session.run(f.ctx, func() error {
		info, err = f.handle.Stat()
		return err
	})
	return info, err
}

func (f *file) write(p []byte) error {
	return f.session.run(f.ctx, func() error {
		_, err := f.handle.Write(p)
		return err
	})
}

// sync flushes the file if the server can.
func (f *file) sync() error {
	if _, able := f.session.client.HasExtension("fsync@openssh.com"); !able {
		return nil
	}
	return f.session.run(f.ctx, f.handle.Sync)
}

func (f *file) Close() error { return f.session.run(f.ctx, f.handle.Close) }
