package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	firstPartSize = 8 << 20
	// Parts double in size this often, so that 10,000 of them, none above 4 GiB, hold 7.8 TiB.
	partsPerSize = 1000
	// flightBudget is the memory for parts on their way, or one part once that is larger.
	flightBudget = 2 * firstPartSize
	// cleanUpTime bounds a clean-up, which has to run even when the work's own context has ended.
	cleanUpTime = 5 * time.Second
)

// Part is one piece of a large upload. Data is reused once Send has returned.
type Part struct {
	// Number counts from 1.
	Number int
	Offset int64
	Data   []byte
}

// Upload is a store's way of writing one key. A small draft calls Put alone. A large one calls
// Begin, Send for each part (several at once), and Complete; then Abort, unless that succeeded.
type Upload interface {
	Put(ctx context.Context, data []byte, when store.Condition) error
	Begin(ctx context.Context) error
	Send(ctx context.Context, part Part) error
	Complete(ctx context.Context, parts int, size int64, when store.Condition) error
	Abort(ctx context.Context) error
}

// NewDraft returns a draft that is an unfinished upload. It makes no request while it is small.
func NewDraft(ctx context.Context, upload Upload) store.Draft {
	d := &draft{upload: upload, sent: make(chan piece, flightBudget/firstPartSize)}
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d
}

type draft struct {
	ctx    context.Context
	cancel context.CancelFunc
	upload Upload

	buffer          []byte
	parts, inFlight int
	size            int64
	sent            chan piece

	failed               error
	begun, sealed, ended bool
}

func partSize(partsBefore int) int { return firstPartSize << (partsBefore / partsPerSize) }

func (d *draft) Write(p []byte) (int, error) {
	if d.sealed {
		return 0, fs.ErrClosed
	}
	d.fail(d.ctx.Err())
	written := 0
	for d.failed == nil && written < len(p) {
		limit := partSize(d.parts)
		if len(d.buffer) == limit {
			d.send()
			continue
		}
		n := min(len(p)-written, limit-len(d.buffer))
		if need := len(d.buffer) + n; need > cap(d.buffer) {
			room := limit
			if d.parts == 0 {
				room = min(limit, max(need, 2*cap(d.buffer)))
			}
			d.buffer = append(make([]byte, 0, room), d.buffer...)
		}
		d.buffer = append(d.buffer, p[written:written+n]...)
		written += n
	}
	return written, d.failed
}

func (d *draft) fail(err error) {
	if d.failed == nil && err != nil {
		d.failed = err
		d.cancel()
	}
}

// send starts the buffer on its way, after waiting for room, and takes over the buffer that made it.
func (d *draft) send() {
	if !d.begun {
		d.fail(d.upload.Begin(d.ctx))
		d.begun = d.failed == nil
	}
	part := Part{Number: d.parts + 1, Offset: d.size, Data: d.buffer}
	d.buffer = nil
	for d.inFlight >= max(1, flightBudget/partSize(d.parts)) {
		d.buffer = d.wait()
	}
	if d.failed != nil {
		return
	}
	d.parts, d.size, d.inFlight = d.parts+1, d.size+int64(len(part.Data)), d.inFlight+1
	go func() { d.sent <- piece{part.Data, d.upload.Send(d.ctx, part)} }()
}

func (d *draft) wait() (spare []byte) {
	done := <-d.sent
	d.inFlight--
	d.fail(done.err)
	return done.data[:0]
}

func (d *draft) Seal(ctx context.Context) (string, error) {
	if d.sealed {
		return "", d.failed
	}
	d.sealed = true
	defer d.cancel()
	defer context.AfterFunc(ctx, d.cancel)()
	d.fail(ctx.Err())
	if d.begun {
		if d.failed == nil {
			d.send()
		}
		for d.inFlight > 0 {
			d.wait()
		}
		d.buffer = nil
	}
	return "", d.failed
}

func (d *draft) Publish(ctx context.Context, when store.Condition) error {
	if d.ended {
		return fs.ErrClosed
	}
	_, err := d.Seal(ctx)
	if err == nil && d.begun {
		err = d.upload.Complete(ctx, d.parts, d.size, when)
		d.begun = err != nil
	} else if err == nil {
		err = d.upload.Put(ctx, d.buffer, when)
	}
	return errors.Join(err, d.Discard(ctx))
}

func (d *draft) Discard(ctx context.Context) error {
	if d.ended {
		return nil
	}
	d.fail(fs.ErrClosed)
	_, _ = d.Seal(ctx) // This only waits for the parts in flight.
	d.ended, d.buffer = true, nil
	if !d.begun {
		return nil
	}
	return CleanUp(ctx, "the unfinished upload", d.upload.Abort)
}

// CleanUp removes something temporary even if ctx has ended, or says that it remains.
func CleanUp(ctx context.Context, what string, remove func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if err := remove(ctx); err != nil {
		return fmt.Errorf("%s remains: %w", what, err)
	}
	return nil
}
