package datafile

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/column"
)

// pageRows is the most rows in a page that is gathered from mixed rows.
const pageRows = 16 << 10

// appendMixed keeps rows of several partitions as they came, until there are enough of them to
// give each partition pages of a fair size.
func (w *Writer) appendMixed(part *Part) error {
	if w.mixed == nil {
		w.mixed = column.NewBatch(w.fields)
	}
	for row := range part.Batch.Rows {
		p, err := w.partitionOf(part, row)
		if err != nil {
			return err
		}
		if !w.dry {
			p.waiting = append(p.waiting, int32(w.mixed.Rows+row))
		}
	}
	if w.dry {
		return nil
	}
	w.mixed.Append(part.Batch)
	const bytesToFindRow = 8
	if int64(w.mixed.Size()+bytesToFindRow*w.mixed.Rows) < w.limits.mixed {
		return nil
	}
	if err := w.scatter(w.partitions); err != nil {
		return err
	}
	w.mixed.Reset()
	return w.makeRoom(w.partitions)
}

// scatter encodes the waiting rows of these partitions. It goes a column at a time, so that what
// it picks values from stays in the cache.
func (w *Writer) scatter(partitions []*partition) error {
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(p *partition) bool { return len(p.waiting) == 0 })
	if len(partitions) == 0 {
		return nil
	}
	for _, p := range partitions {
		w.grow(p, len(p.waiting))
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
		for rows := range slices.Chunk(p.waiting, pageRows) {
			v.Reset()
			v.Gather(from, rows)
			if err := p.group.chunks[i].add(w.encoders[worker], l, v, limit); err != nil {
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
