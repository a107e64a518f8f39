package input

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/internal/panics"
)

// largeChunk is a size that only a huge record gives a chunk.
const largeChunk = 5 << 20

// Chunk is a run of whole records that any worker can decode. Each worker reuses its own.
type Chunk struct {
	// Data is the records' text, which Each has checked to be UTF-8, and Line the line it starts on.
	Data []byte
	Line int64
	// First is the number of the first record, in a format whose rows go by number.
	First int64
	// Last marks the file's last chunk, which may be empty.
	Last bool
	// Closing is a last record that is no row. It has been taken off Data, and the decoder rejects it.
	Closing *Fault
	// Skipped counts the records that format.lines leaves out. It is known once the chunk is decoded.
	Skipped int64
	// Strays are those of them that no other output takes either.
	Strays []Row
	// Part is the reader's own, for what does not fit in Data. It stays with the Chunk for reuse.
	Part any

	// Check, if set, refuses Data unless it is UTF-8. Each calls it on the worker.
	Check func(data []byte, line int64) error
}

// Worker handles chunks, one at a time.
type Worker struct {
	// Work runs beside the other workers' calls.
	Work func(*Chunk) error
	// InOrder, if set, follows Work. It runs for one chunk at a time, in file order.
	InOrder func(*Chunk) error
}

// Each gives every chunk that next makes to a worker, on at most that many goroutines, and returns the
// error that comes first in file order. It makes up to Slots workers. next and newWorker are called one at a time.
// A file of one chunk is handled on the caller's goroutine. A panic in any of the calls is an error like another.
func Each(ctx context.Context, goroutines int, next func(*Chunk) error, newWorker func() (Worker, error)) error {
	p := &pass{next: next, newWorker: newWorker, spare: goroutines - 1, free: make(chan *slot, Slots(goroutines))}
	p.work(ctx)
	p.running.Wait()
	return p.err
}

// Slots is how many chunks so many goroutines hold at most. One whose chunk is ahead of its turn leaves it, and takes the next.
func Slots(goroutines int) int {
	if goroutines <= 1 {
		return 1
	}
	return max(4, 2*goroutines-1)
}

// slot is a worker with its chunk.
type slot struct {
	Worker
	chunk  Chunk
	err    error
	worked bool
}

// pass is the state of one Each.
type pass struct {
	next      func(*Chunk) error
	newWorker func() (Worker, error)
	running   sync.WaitGroup
	free      chan *slot
	failed    atomic.Bool

	reading     sync.Mutex
	spare, made int
	ended       bool
	// large counts the large chunks. Each makes its worker's buffers as large, so from the second on only alone is used.
	large int
	alone *slot

	// line has the slots that wait for their turn. Whoever has set delivering owns err.
	inLine     sync.Mutex
	line       []*slot
	delivering bool
	err        error
}

func (p *pass) work(ctx context.Context) {
	for s := p.read(ctx); s != nil; s = p.read(ctx) {
		if s.err == nil && s.chunk.Check != nil {
			s.err = s.chunk.Check(s.chunk.Data, s.chunk.Line)
		}
		if s.err == nil {
			s.err = panics.Catch(func() error { return s.Work(&s.chunk) })
		}
		p.deliver(s)
	}
}

// read puts the next chunk in line. It gives nil at the end.
func (p *pass) read(ctx context.Context) *slot {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.ended {
		return nil
	}
	s := p.take()
	if p.failed.Load() {
		p.ended = true
		return nil
	}
	s.err = ctx.Err()
	if s.err == nil && s.Work == nil {
		s.err = panics.Catch(func() (err error) {
			s.Worker, err = p.newWorker()
			return err
		})
	}
	if s.err == nil {
		s.err = panics.Catch(func() error { return p.next(&s.chunk) })
	}
	if len(s.chunk.Data) > largeChunk {
		if p.large++; p.large > 1 {
			p.alone, p.spare = s, 0
		}
	}
	if p.ended = s.err != nil || s.chunk.Last; !p.ended && p.spare > 0 {
		p.spare--
		p.running.Go(func() { p.work(ctx) })
	}
	p.inLine.Lock()
	defer p.inLine.Unlock()
	p.line, s.worked = append(p.line, s), false
	return s
}

// take makes a slot only if none is free. Every slot in line comes back, whatever fails.
func (p *pass) take() *slot {
	if len(p.free) == 0 && p.made < cap(p.free) && p.alone == nil {
		p.made++
		return new(slot)
	}
	for {
		if s := <-p.free; p.alone == nil || s == p.alone {
			return s
		}
	}
}

// deliver gives every chunk its turn that can now have it, unless another goroutine is doing so.
func (p *pass) deliver(worked *slot) {
	p.inLine.Lock()
	defer p.inLine.Unlock()
	worked.worked = true
	if p.delivering {
		return
	}
	p.delivering = true
	for len(p.line) > 0 && p.line[0].worked {
		s := p.line[0]
		p.line = slices.Delete(p.line, 0, 1)
		p.inLine.Unlock()
		p.err = cmp.Or(p.err, s.err)
		if p.err == nil && s.InOrder != nil {
			p.err = panics.Catch(func() error { return s.InOrder(&s.chunk) })
		}
		p.failed.Store(p.err != nil)
		p.free <- s
		p.inLine.Lock()
	}
	p.delivering = false
}
