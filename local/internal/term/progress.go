package term

import (
	"fmt"
	"math"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// Work that ends within quietStart shows no progress at all.
	quietStart     = time.Second
	redrawEvery    = 250 * time.Millisecond
	plainLineEvery = 10 * time.Second
	// stale is when a file that nobody reads any more, as after a failure, stops being shown.
	stale = 30 * time.Second
)

// Progress tells how the work is going: on a terminal in one line that is redrawn, and otherwise
// in a plain line now and then. It is safe for concurrent use.
type Progress struct {
	out     *Printer
	stop    chan struct{}
	once    sync.Once
	stopped sync.WaitGroup
	// counts is false for work without an end, where a number of files would be shown for ever.
	counts bool

	mu      sync.Mutex
	began   time.Time
	done    int
	reading map[string]*pass
}

// pass is one reading of a file. A file whose types are inferred has two.
type pass struct {
	file           ledger.File
	read           int64
	began, updated time.Time
	again          bool
}

// StartProgress reports on out until Stop. With counts it also says how many files have ended.
func StartProgress(out *Printer, counts bool) *Progress {
	p := &Progress{out: out, stop: make(chan struct{}), counts: counts, began: time.Now(), reading: map[string]*pass{}}
	p.stopped.Go(p.report)
	return p
}

// Stop takes the line off the terminal. It may be called again.
func (p *Progress) Stop() {
	p.once.Do(func() { close(p.stop) })
	p.stopped.Wait()
}

// Read notes how much of a file has been read.
func (p *Progress) Read(file ledger.File, read int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	current, now := p.reading[file.URL()], time.Now()
	if current == nil || read < current.read {
		current = &pass{file: file, began: now, again: current != nil}
		p.reading[file.URL()] = current
	}
	current.read, current.updated = read, now
}

// Ended notes that a file is done.
func (p *Progress) Ended(e ledger.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.reading, e.Source)
	p.done++
}

// Aside runs show with the line off the terminal, which another stream may share.
func (p *Progress) Aside(show func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out.setStatus("")
	show()
}

func (p *Progress) report() {
	defer p.out.setStatus("")
	every := plainLineEvery
	if p.out.Terminal() {
		every = redrawEvery
	}
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-tick.C:
		}
		p.mu.Lock()
		if line := p.line(); p.out.Terminal() {
			p.out.setStatus(line)
		} else if line != "" {
			p.out.Printf("%s\n", line)
		}
		p.mu.Unlock()
	}
}

// line describes the file with the most left to read, since that decides how long the wait is.
func (p *Progress) line() string {
	var longest *pass
	for url, current := range p.reading {
		switch {
		case time.Since(current.updated) > stale:
			delete(p.reading, url)
		case current.left() == 0 || !current.again && time.Since(current.began) < quietStart:
		case longest == nil || current.left() > longest.left():
			longest = current
		}
	}
	var parts []string
	if longest != nil {
		parts = append(parts, longest.String())
	}
	if elapsed := time.Since(p.began); p.counts && p.done > 0 && elapsed >= quietStart {
		parts = append(parts, fmt.Sprintf("%s done, %.1f a second", Count(p.done, "file"), float64(p.done)/elapsed.Seconds()))
	}
	return strings.Join(parts, "; ")
}

func (p *pass) left() int64 { return max(p.file.Size-p.read, 0) }

func (p *pass) String() string {
	name := cut(Escape(path.Base(p.file.Key)), 2*narrowestCell, true)
	if p.again {
		name += ", second pass"
	}
	rate := float64(max(p.read, 1)) / max(time.Since(p.began).Seconds(), 0.001)
	return fmt.Sprintf("%s: %d%% of %s, %s/s, %s left", name, 100*p.read/p.file.Size, Bytes(p.file.Size),
		Bytes(int64(rate)), time.Duration(math.Ceil(float64(p.left())/rate))*time.Second)
}
