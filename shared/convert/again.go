package convert

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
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
	findings map[int]*unpack.Findings
	// bringsColumns means that new columns have turned up where no header announced them.
	bringsColumns bool
	// hasNaN means that a Parquet file's floats cannot keep their pages, and rewrites that no column can.
	hasNaN, rewrites bool
	// spoiled means that the pass under way cannot stand. An archive is read on, so that one more pass serves all its members.
	spoiled   bool
	evolution evolution
	// feed is nil unless the file belongs to a change feed.
	feed *schema.Feed
}

func (l *load) findingsOf(member int) *unpack.Findings {
	if l.learned.findings[member] == nil {
		l.learned.findings[member] = unpack.NewFindings(l.Format, l.Decided)
	}
	return l.learned.findings[member]
}

func newLoad(recipe Recipe, file inputFile) *load {
	l := &load{file: file, known: input.NewNames(nil)}
	l.Recipe = recipe
	l.forget()
	return l
}

// forget has the next pass start as the first does.
func (l *load) forget() {
	l.learned = &learned{findings: map[int]*unpack.Findings{}}
	l.file.Findings = l.findingsOf(0)
}

func (k *learned) forNextPass() *learned {
	k.spoiled = false
	for _, findings := range k.findings {
		findings.Spelling.Choose()
	}
	return k
}

// runUntilRight makes passes until one stands.
func (l *load) runUntilRight(ctx context.Context) (Result, error) {
	layout := l.Layout
	for range mostPasses {
		result, err := l.run(ctx)
		if !errors.Is(err, errAgain) || l.presumes() {
			return result, err
		}
		l.Layout, l.learned = layout, l.learned.forNextPass()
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
	// blocks are compressed, and open is the one that is being filled.
	blocks [][]byte
	open   []byte
}

func (r *Reject) texts() [6]*string {
	return [...]*string{&r.Column, &r.Value, &r.Reason, &r.Raw, &r.Cause, &r.Member}
}

func (h *heldRejects) add(r Reject) error {
	const blockSize = 64 << 10
	h.open = binary.AppendUvarint(h.open, uint64(r.Line))
	for _, text := range r.texts() {
		h.open = append(binary.AppendUvarint(h.open, uint64(len(*text))), *text...)
	}
	if len(h.open) >= blockSize {
		h.closeBlock()
	}
	return nil
}

func (h *heldRejects) closeBlock() {
	h.blocks, h.open = append(h.blocks, bytes.Clone(s2.EncodeSnappy(nil, h.open))), h.open[:0]
}

func (h *heldRejects) release(report func(Reject) error) (err error) {
	if len(h.open) > 0 {
		h.closeBlock()
	}
	for _, block := range h.blocks {
		if h.open, err = s2.Decode(h.open[:cap(h.open)], block); err != nil {
			return err
		}
		for rest := h.open; len(rest) > 0 && err == nil; {
			line, n := binary.Uvarint(rest)
			r := Reject{Line: int64(line)}
			rest = rest[n:]
			for _, text := range r.texts() {
				size, n := binary.Uvarint(rest)
				*text, rest = string(rest[n:][:size]), rest[n:][size:]
			}
			err = report(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
