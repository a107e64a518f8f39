package convert

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
)

// A file is read as the usual one would be: with the likeliest marks and order of dates, and with
// no new key in its records. One that shows otherwise is read again, with what has been learned.

// errAgain ends a pass whose rows must not stand.
var errAgain = errors.New("the file has to be read again")

// mostPasses is more than a file can need, as what it shows only grows.
const mostPasses = 10

// learned is what a job keeps from one pass to the next.
type learned struct {
	// findings are by a member's number, or under zero for a file that is no archive.
	findings map[int]*input.Findings
	// bringsColumns means that new columns have turned up where no header announced them.
	bringsColumns bool
	// spoiled means that the pass under way cannot stand. An archive is read on, so that one more pass serves all its members.
	spoiled bool
}

func (l *load) findingsOf(member int) *input.Findings {
	if l.learned.findings[member] == nil {
		l.learned.findings[member] = input.NewFindings(l.Format, l.Decided)
	}
	return l.learned.findings[member]
}

func newLoad(job Job, file inputFile) *load {
	l := &load{Job: job, file: file, known: input.NewNames(nil), learned: &learned{findings: map[int]*input.Findings{}}}
	l.file.Findings = l.findingsOf(0)
	return l
}

// runUntilRight makes passes until one stands.
func (l *load) runUntilRight(ctx context.Context) (Result, error) {
	layout := l.Layout
	for range mostPasses {
		result, err := l.run(ctx)
		if !errors.Is(err, errAgain) {
			return result, err
		}
		l.Layout, l.learned.spoiled = layout, false
		for _, findings := range l.learned.findings {
			findings.Spelling.Choose()
		}
		if l.Sink != nil {
			l.Sink.Restart()
		}
	}
	return Result{}, fmt.Errorf("%d passes have not settled how the file is read", mostPasses)
}

// misread reports whether the pass so far cannot stand, and is not worth going on with.
func (l *load) misread() bool { return l.firstID == 0 && l.file.Findings.Spelling.Misread() }

// heldRejects keeps a pass's rejected rows, packed, until it is known to stand.
type heldRejects struct {
	packed  bytes.Buffer
	packer  *s2.Writer
	encoder *gob.Encoder
	count   int
}

func (h *heldRejects) add(r Reject) error {
	if h.count++; h.encoder == nil {
		h.packer = s2.NewWriter(&h.packed, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
		h.encoder = gob.NewEncoder(h.packer)
	}
	return h.encoder.Encode(&r)
}

func (h *heldRejects) release(report func(Reject) error) error {
	if h.count == 0 {
		return nil
	}
	err := h.packer.Close()
	decoder := gob.NewDecoder(s2.NewReader(&h.packed, s2.ReaderMaxBlockSize(64<<10)))
	for left := h.count; left > 0 && err == nil; left-- {
		var r Reject
		if err = decoder.Decode(&r); err == nil {
			err = report(r)
		}
	}
	return err
}
