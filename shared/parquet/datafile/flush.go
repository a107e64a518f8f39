package datafile

import (
	"cmp"
	"slices"
)

// makeRoom measures the partitions that have grown, writes the row groups that are full, and then
// as many of the largest as the memory budget asks.
func (w *Writer) makeRoom(changed []*partition) error {
	for _, p := range changed {
		size := p.group.memory()
		w.memory, p.memory = w.memory+size-p.memory, size
		if size >= w.limits.group || p.group.rows >= maxGroupRows {
			if err := w.flushFull(p); err != nil {
				return err
			}
		}
	}
	if w.memory <= w.limits.groups {
		return nil
	}
	largest := slices.Clone(w.partitions)
	slices.SortStableFunc(largest, func(a, b *partition) int { return cmp.Compare(b.memory, a.memory) })
	count := 0
	for ; w.memory > w.limits.groups*7/8; count++ {
		w.memory -= largest[count].memory
		largest[count].memory = 0
	}
	return w.evict(largest[:count])
}

// flushFull queues a full row group in its partition's file, for later calls to write bit by bit.
func (w *Writer) flushFull(p *partition) error {
	if w.behind != nil {
		if err := w.catchUp(w.behind.Size); err != nil {
			return err
		}
	}
	if p.open == nil && len(w.open) >= w.limits.drafts {
		if err := w.closeFile(w.open[0]); err != nil {
			return err
		}
	}
	if p.open == nil {
		p.open = w.newFile(p)
		// It may have to give way while it is so small that a store would keep it in memory.
		p.open.named = len(w.partitions) > w.limits.drafts
	}
	w.open = append(slices.DeleteFunc(w.open, func(other *partition) bool { return other == p }), p)
	p.open.add(w.encoders[0], w.plan, &p.group)
	w.memory, p.memory, w.behind = w.memory-p.memory, 0, p.open
	if p.open.Size >= w.limits.file {
		return w.closeFile(p)
	}
	return nil
}

// catchUp writes some of the row group that was last queued. Writing it at once would stall the
// workers, which wait for their parts.
func (w *Writer) catchUp(amount int64) error {
	if w.behind == nil || len(w.behind.queue) == 0 {
		return nil
	}
	return w.behind.write(w.ctx, w.encoders[0], amount)
}

func (w *Writer) closeFile(p *partition) error {
	f := p.open
	p.open, w.open = nil, slices.DeleteFunc(w.open, func(other *partition) bool { return other == p })
	return f.seal(w.ctx, w.encoders[0], w.plan)
}

// evict writes row groups that are not full. Each goes to an open file if its partition has one or
// may have one, and otherwise becomes a file of its own.
func (w *Writer) evict(partitions []*partition) error {
	for _, p := range partitions {
		if p.open != nil {
			continue
		}
		if f := w.newFile(p); w.limits.cheapDrafts && len(w.open) < w.limits.drafts {
			p.open, w.open = f, append(w.open, p)
		} else {
			f.named = true
		}
	}
	err := w.each(len(partitions), storeCalls, func(worker, i int) error {
		p, e := partitions[i], w.encoders[worker]
		f := p.files[len(p.files)-1]
		f.add(e, w.plan, &p.group)
		if p.open == nil {
			return f.seal(w.ctx, e, w.plan)
		}
		return f.write(w.ctx, e, f.Size)
	})
	for _, p := range partitions {
		if err == nil && p.open != nil && p.open.Size >= w.limits.file {
			err = w.closeFile(p)
		}
	}
	return err
}
