package datafile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/store"
)

// spill holds the rows of a file that has too many columns in too many partitions to keep a column
// chunk open for each. They wait packed, in memory and then in temporary files, and are encoded at
// the end, a few partitions at a time.
type spill struct {
	// memory is that of the partitions' packed rows.
	memory int64
	runs   []run
}

// run is a temporary file of packed rows, in the order of their partitions.
type run struct {
	draft store.Draft
	key   string
	// parts has a place for each partition that there was by then.
	parts []runPart
}

type runPart struct {
	start, end int64
	// sum guards rows that come back from the store.
	sum uint64
}

// crowded reports whether the waiting rows would open too many column chunks.
func (w *Writer) crowded() bool {
	count := 0
	for _, p := range w.partitions {
		count += min(len(p.waiting), 1)
	}
	return count > 1 && count*len(w.plan.leaves) > w.limits.chunks
}

// startSpill packs the waiting rows. All later rows follow them, which keeps each partition's order.
func (w *Writer) startSpill() {
	w.spill = &spill{}
	for _, p := range w.partitions {
		for _, row := range p.waiting {
			w.pack(p, w.mixed, int(row))
		}
		p.waiting = nil
	}
	w.mixed = nil
}

func (w *Writer) pack(p *partition, b *column.Batch, row int) {
	before := cap(p.packed)
	p.packed = b.PackRow(p.packed, row)
	w.spill.memory += int64(cap(p.packed) - before)
}

func (w *Writer) appendSpilled(part *Part) error {
	for row := range part.Batch.Rows {
		p, err := w.partitionOf(part, row)
		if err != nil {
			return err
		}
		w.pack(p, part.Batch, row)
	}
	if w.spill.memory < max(w.limits.groups-w.memory, w.limits.groups/4) {
		return nil
	}
	return w.writeRun()
}

func (w *Writer) writeRun() error {
	draft, err := w.folder.Create(w.ctx, "spill-"+uuid.NewString(), store.DraftOptions{Named: true})
	if err != nil {
		return err
	}
	w.spill.runs, w.spill.memory = append(w.spill.runs, run{draft: draft}), 0
	r, out, end := &w.spill.runs[len(w.spill.runs)-1], bufio.NewWriterSize(draft, 4*smallWrite), int64(0)
	for _, p := range w.partitions {
		r.parts = append(r.parts, runPart{start: end, end: end + int64(len(p.packed)), sum: xxh3.Hash(p.packed)})
		end += int64(len(p.packed))
		_, _ = out.Write(p.packed) // Flush reports the failure.
		p.packed = nil
	}
	if err := out.Flush(); err != nil {
		return err
	}
	r.key, err = draft.Seal(w.ctx)
	return err
}

// publishSpilled takes the partitions in waves, each as large as the memory allows.
func (w *Writer) publishSpilled() error {
	w.mixed = column.NewBatch(w.fields)
	for first := 0; first < len(w.partitions); {
		end := first + 1
		for size := w.spilledSize(first); end < len(w.partitions) && (end+1-first)*len(w.plan.leaves) <= w.limits.chunks; end++ {
			if size += w.spilledSize(end); size > w.limits.mixed/2 {
				break
			}
		}
		if err := w.publishWave(first, w.partitions[first:end]); err != nil {
			return err
		}
		first = end
	}
	return w.discardRuns()
}

func (w *Writer) spilledSize(partition int) int64 {
	size := int64(len(w.partitions[partition].packed))
	for _, r := range w.spill.runs {
		if partition < len(r.parts) {
			size += r.parts[partition].end - r.parts[partition].start
		}
	}
	return size
}

// publishWave publishes the files of some neighbouring partitions, of which first is the first's number.
func (w *Writer) publishWave(first int, wave []*partition) error {
	var data []byte
	for _, r := range w.spill.runs {
		parts := r.parts[min(first, len(r.parts)):min(first+len(wave), len(r.parts))]
		if len(parts) == 0 || parts[0].start == parts[len(parts)-1].end {
			continue
		}
		start := parts[0].start
		data = grown(data, int(parts[len(parts)-1].end-start))
		if err := w.readRun(r, start, data); err != nil {
			return err
		}
		for i, part := range parts {
			rows := data[part.start-start : part.end-start]
			if xxh3.Hash(rows) != part.sum {
				return fmt.Errorf("the temporary file %s has changed", w.folder.URL(r.key))
			}
			if err := w.unpack(wave, wave[i], rows); err != nil {
				return err
			}
		}
	}
	for _, p := range wave {
		if err := w.unpack(wave, p, p.packed); err != nil {
			return err
		}
		p.packed = nil
	}
	if err := w.scatter(wave); err != nil {
		return err
	}
	w.mixed.Reset()
	if err := w.publishFiles(wave); err != nil {
		return err
	}
	for _, p := range wave {
		w.memory, p.memory, p.open = w.memory-p.memory, 0, nil
	}
	w.open = slices.DeleteFunc(w.open, func(p *partition) bool { return p.open == nil })
	return nil
}

func (w *Writer) readRun(r run, start int64, into []byte) error {
	body, err := w.folder.Read(w.ctx, r.key, store.ReadOptions{Offset: start, Length: int64(len(into))})
	if err == nil {
		defer body.Close()
		_, err = io.ReadFull(body, into)
	}
	if err != nil {
		// Without its class, which callers would take for that of the input file.
		return errors.New("read back a temporary file: " + err.Error())
	}
	return nil
}

// unpack makes a partition's packed rows wait in the mixed batch, and encodes that whenever it is full.
func (w *Writer) unpack(wave []*partition, p *partition, data []byte) error {
	const step = 256 << 10
	for len(data) > 0 {
		for stop := max(len(data)-step, 0); len(data) > stop; {
			p.waiting = append(p.waiting, int32(w.mixed.Rows))
			data = w.mixed.UnpackRow(data)
		}
		if w.mixedIsFull() {
			if err := w.encodeMixed(wave); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) discardRuns() error {
	if w.spill == nil {
		return nil
	}
	var failure error
	for _, r := range w.spill.runs {
		failure = errors.Join(failure, r.draft.Discard(w.ctx))
	}
	w.spill.runs = nil
	return failure
}
