package sftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"

	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

// session is one connection, shared by all calls until it breaks.
type session struct {
	client  *sftp.Client
	socket  net.Conn
	answers *answers
	// limit is how long a request may wait while the server says nothing.
	limit time.Duration
	// syncing counts the requests that the server works on in silence, and that hold up the others.
	syncing         atomic.Int32
	broken, stalled atomic.Bool
}

// run makes a request, and gives up the connection if it turns out to be dead.
func (s *session) run(ctx context.Context, request func() error) error {
	done := make(chan struct{})
	defer close(done)
	go s.watch(ctx, done)
	err := request()
	if err == nil || answered(err) {
		return err
	}
	// A lost connection shows as any of several errors, io.EOF among them, so ask the server.
	if _, probe := s.client.RealPath("/"); probe == nil || answered(probe) {
		return err
	}
	s.hangUp()
	if s.stalled.Load() {
		return fmt.Errorf("%w: %w", errLost, stall.Error{After: s.limit})
	}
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
	if err := b.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.dialing.Release(1)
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
