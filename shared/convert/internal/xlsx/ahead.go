package xlsx

import (
	"bytes"
	"io"

	"github.com/lakedrop/lakedrop/shared/internal/panics"
)

// pieceSize is how much of a large part is unpacked at a time, and pieces how many may wait.
const pieceSize, pieces = 256 << 10, 4

// ahead unpacks a part on another core, beside the scanning. Until it has ended or is closed, it has the zip to itself.
type ahead struct {
	body io.ReadCloser
	// full is closed after err is set.
	full, free chan []byte
	stop       chan struct{}
	err        error
	piece      []byte
	unread     bytes.Reader
}

func readAhead(body io.ReadCloser) *ahead {
	a := &ahead{body: body, full: make(chan []byte, pieces), free: make(chan []byte, pieces), stop: make(chan struct{})}
	for range pieces {
		a.free <- make([]byte, pieceSize)
	}
	go func() {
		defer close(a.full)
		a.err = panics.Catch(a.run)
	}()
	return a
}

func (a *ahead) run() (err error) {
	for err == nil {
		select {
		case <-a.stop:
			return io.ErrClosedPipe
		case piece := <-a.free:
			var n int
			n, err = a.body.Read(piece[:pieceSize])
			a.full <- piece[:n]
		}
	}
	return err
}

func (a *ahead) Read(p []byte) (int, error) {
	for a.unread.Len() == 0 {
		if a.piece != nil {
			a.free <- a.piece
		}
		var more bool
		if a.piece, more = <-a.full; !more {
			return 0, a.err
		}
		a.unread.Reset(a.piece)
	}
	return a.unread.Read(p)
}

func (a *ahead) Close() error {
	select {
	case <-a.stop:
		return nil
	default:
		close(a.stop)
	}
	for range a.full {
	}
	return a.body.Close()
}
