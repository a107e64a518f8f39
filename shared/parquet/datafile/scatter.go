package datafile

import (
	"cmp"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

const (
	// pageRows is the most rows in a page that is gathered from mixed rows.
	pageRows = 16 << 10
	// fewRows are too few for a dictionary to pay for its page.
	fewRows = 32
	// largeBatch is a size in bytes that suggests a file with many more batches.
	largeBatch = 256 << 10
)

// appendMixed keeps rows of several partitions in one batch, until there are enough of them to
// give each partition pages of a fair size.
func (w *Writer) appendMixed(part *Part) error {
	if w.mixed == nil {
		w.mixed = column.NewBatch(w.fields)
		w.findPlainLeaves(part.Batch)
	}
	for start, rows := range part.sorted.groups() {
		p, err := w.partitionOf(part, int(rows[0]))
		if err != nil {
			return err
		}
		if w.dry {
			p.planned += int64(len(rows))
			continue
		}
		w.touch(p)
		for row := range int32(len(rows)) {
			p.waiting = append(p.waiting, int32(w.mixed.Rows)+start+row)
		}
	}
	if w.dry {
		return nil
	}
	first := w.mixed.Rows == 0
	for i, v := range w.mixed.Leaves {
		v.Gather(part.Batch.Leaves[i], part.sorted.order)
	}
	w.mixed.Rows += part.Batch.Rows
	if size := int64(w.mixed.Size()); first && size > largeBatch {
		w.mixed.Reserve(float64(w.limits.mixed+size) / float64(size))
	}
	switch {
	case !w.mixedIsFull():
		return nil
	case w.crowded():
		w.startSpill()
		return nil
	}
	return w.encodeMixed(w.partitions)
}

func (w *Writer) mixedIsFull() bool {
	const bytesToFindRow = 8
	return int64(w.mixed.Size()+bytesToFindRow*w.mixed.Rows) >= w.limits.mixed
}

// encodeMixed empties the mixed batch, whose rows all belong to these partitions.
func (w *Writer) encodeMixed(partitions []*partition) error {
	if err := w.scatter(partitions); err != nil {
		return err
	}
	w.mixed.Reset()
	return w.makeRoom(partitions)
}

// findPlainLeaves spares each partition the trial of a dictionary for a column that is too varied.
func (w *Writer) findPlainLeaves(b *column.Batch) {
	for i, l := range w.plan.leaves {
		if v := b.Leaves[l.index]; !newDictionary(v).number(w.encoders[0], v, w.limits.dictionary) {
			w.stayPlain(i)
		}
	}
}

// scatter encodes the waiting rows of these partitions. It goes a column at a time, so that what
// it picks values from stays in the cache.
func (w *Writer) scatter(partitions []*partition) error {
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(p *partition) bool { return len(p.waiting) == 0 })
	if len(partitions) == 0 {
		return nil
	}
	slices.SortFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.hash, b.hash) })
	for _, p := range partitions {
		p.group.grow(w.plan, len(p.waiting))
	}
	for _, v := range w.mixed.Leaves {
		v.Start(0) // Builds the index that the goroutines share.
	}
	picked := make([]column.Vector, w.workers)
	err := w.each(len(w.plan.leaves)*len(partitions), w.workers, func(worker, task int) error {
		i, p := task/len(partitions), partitions[task%len(partitions)]
		l, v := &w.plan.leaves[i], &picked[worker]
		from := w.mixed.Leaves[l.index]
		v.Type, v.Storage, v.MaxDef, v.MaxRep = from.Type, from.Storage, from.MaxDef, from.MaxRep
		// A small partition cannot fill a large dictionary.
		limit := min(w.limits.dictionary, max(256, 2*int(p.group.rows)))
		c, e := &p.group.chunks[i], w.encoders[worker]
		if w.plain[i].Load() || w.spill != nil && p.group.rows < fewRows {
			c.closeDictionary(e, l)
		}
		for rows := range slices.Chunk(p.waiting, pageRows) {
			v.Reset()
			v.Gather(from, rows)
			if err := c.add(e, l, v, limit); err != nil {
				return err
			}
		}
		return nil
	})
	for _, p := range partitions {
		// Only a short list is worth keeping, since the next rows may belong elsewhere.
		if p.waiting = p.waiting[:0]; cap(p.waiting) > 512 {
			p.waiting = nil
		}
	}
	return err
}
