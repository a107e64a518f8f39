package input

import (
	"context"
	"sync"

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

// Each gives every chunk that next makes to one of at most workers workers, and returns the error
// that comes first in file order. next and newWorker are called one at a time. A file of one chunk
// is handled on the caller's goroutine. A panic in any of the calls is an error like another.
func Each(ctx context.Context, workers int, next func(*Chunk) error, newWorker func() (Worker, error)) error {
	p := &pass{next: next, newWorker: newWorker, spare: workers - 1, reading: make(chan struct{}, 1), turn: make(chan struct{})}
	close(p.turn)
	p.work(ctx)
	p.running.Wait()
	return p.err
}

// pass is the state of one Each. Whoever holds reading owns all up to turn; whoever's
// turn it is owns err.
type pass struct {
	next      func(*Chunk) error
	newWorker func() (Worker, error)
	running   sync.WaitGroup
	reading   chan struct{}
	spare     int
	ended     bool
	// large counts the large chunks. Each makes its worker's buffers as large, so from the second
	// on only the worker that owns alone goes on.
	large int
	alone *Chunk
	// turn is closed when the chunk that was read last has had its turn.
	turn chan struct{}
	err  error
}

func (p *pass) work(ctx context.Context) {
	var worker Worker
	var chunk Chunk
	for {
		p.reading <- struct{}{}
		if p.ended || p.alone != nil && p.alone != &chunk {
			<-p.reading
			return
		}
		err := ctx.Err()
		if err == nil && worker.Work == nil {
			err = panics.Catch(func() (err error) {
				worker, err = p.newWorker()
				return err
			})
		}
		if err == nil {
			err = panics.Catch(func() error { return p.next(&chunk) })
		}
		if len(chunk.Data) > largeChunk {
			if p.large++; p.large > 1 {
				p.alone, p.spare = &chunk, 0
			}
		}
		if p.ended = err != nil || chunk.Last; !p.ended && p.spare > 0 {
			p.spare--
			p.running.Go(func() { p.work(ctx) })
		}
		turn, done := p.turn, make(chan struct{})
		p.turn = done
		<-p.reading

		if err == nil && chunk.Check != nil {
			err = chunk.Check(chunk.Data, chunk.Line)
		}
		if err == nil {
			err = panics.Catch(func() error { return worker.Work(&chunk) })
		}
		<-turn
		if p.err == nil && err == nil && worker.InOrder != nil {
			err = panics.Catch(func() error { return worker.InOrder(&chunk) })
		}
		if p.err == nil {
			p.err = err
		}
		failed := p.err != nil
		close(done)
		if failed {
			return
		}
	}
}
