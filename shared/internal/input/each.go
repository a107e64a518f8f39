package input

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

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
	p := &pass{next: next, newWorker: newWorker, spare: goroutines - 1, unmade: Slots(goroutines)}
	p.changed.L = &p.mu
	p.serve(ctx)
	p.running.Wait()
	return p.err
}

// Slots is how many chunks so many goroutines hold at most. One whose chunk is ahead of its turn leaves it, and takes the next.
func Slots(goroutines int) int { return max(1, 2*goroutines-1) }

// slot is a worker with its chunk.
type slot struct {
	Worker
	chunk  Chunk
	err    error
	worked bool
}

// pass is the state of one Each. A chunk is read, worked on and delivered, and each goroutine takes whichever step is due,
// so that none sleeps while there is one.
type pass struct {
	next      func(*Chunk) error
	newWorker func() (Worker, error)
	running   sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	// spare counts the goroutines that may yet be started, and unmade the slots that may yet be made.
	spare, unmade int
	// line has the slots that have been read, in file order, and ready those of them that no goroutine has taken.
	free, line, ready          []*slot
	reading, delivering, ended bool
	// readTime and workTime are what the last of those steps took.
	readTime, workTime time.Duration
	// large counts the large chunks. Each makes its worker's buffers as large, so from the second on only alone is used.
	large int
	alone *slot
	err   error
}

func (p *pass) serve(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		switch {
		case !p.delivering && len(p.line) > 0 && p.line[0].worked:
			p.deliver()
		case p.canRead() && (len(p.ready) == 0 || p.readsAhead()):
			p.read(ctx)
		case len(p.ready) > 0:
			p.work()
		case p.ended:
			p.changed.Broadcast()
			return
		default:
			p.changed.Wait()
		}
	}
}

// unlocked runs a step beside those of the other goroutines. It first wakes them if the last step has left them one.
func (p *pass) unlocked(step func() error) (took time.Duration, _ error) {
	if p.ended || len(p.ready) > 0 || p.canRead() {
		p.changed.Broadcast()
	}
	p.mu.Unlock()
	defer p.mu.Lock()
	start := time.Now()
	err := panics.Catch(step)
	return time.Since(start), err
}

func (p *pass) canRead() bool {
	if p.alone != nil {
		return !p.reading && !p.ended && slices.Contains(p.free, p.alone)
	}
	return !p.reading && !p.ended && len(p.free)+p.unmade > 0
}

// readsAhead reports whether reading is so slow, as of a compressed file, that it must not pause. Otherwise a chunk
// is best worked on by the core that has it in its cache.
func (p *pass) readsAhead() bool { return p.workTime > 0 && 3*p.readTime > p.workTime }

// take makes a slot only if none is free.
func (p *pass) take() *slot {
	if len(p.free) == 0 {
		p.unmade--
		return new(slot)
	}
	s := cmp.Or(p.alone, p.free[len(p.free)-1])
	p.free = slices.DeleteFunc(p.free, func(other *slot) bool { return other == s })
	return s
}

func (p *pass) read(ctx context.Context) {
	s := p.take()
	p.reading = true
	took, err := p.unlocked(func() (err error) {
		if err = ctx.Err(); err == nil && s.Work == nil {
			s.Worker, err = p.newWorker()
		}
		if err != nil {
			return err
		}
		return p.next(&s.chunk)
	})
	p.reading, p.readTime, p.ended = false, took, p.ended || err != nil || s.chunk.Last
	s.err, s.worked = err, false
	p.line, p.ready = append(p.line, s), append(p.ready, s)
	if len(s.chunk.Data) > largeChunk {
		if p.large++; p.large > 1 {
			p.alone, p.spare = s, 0
		}
	}
	if !p.ended && p.spare > 0 {
		p.spare--
		p.running.Go(func() { p.serve(ctx) })
	}
}

func (p *pass) work() {
	s, wanted := p.ready[0], p.err == nil
	p.ready = slices.Delete(p.ready, 0, 1)
	took, err := p.unlocked(func() error {
		if s.err == nil && wanted && s.chunk.Check != nil {
			s.err = s.chunk.Check(s.chunk.Data, s.chunk.Line)
		}
		if s.err != nil || !wanted {
			return s.err
		}
		return s.Work(&s.chunk)
	})
	p.workTime, s.err, s.worked = took, err, true
}

// deliver gives the first chunk in line its turn.
func (p *pass) deliver() {
	s, err := p.line[0], cmp.Or(p.err, p.line[0].err)
	p.line, p.delivering = slices.Delete(p.line, 0, 1), true
	if err == nil && s.InOrder != nil {
		_, err = p.unlocked(func() error { return s.InOrder(&s.chunk) })
	}
	p.free, p.delivering, p.err, p.ended = append(p.free, s), false, err, p.ended || err != nil
}
