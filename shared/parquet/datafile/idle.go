package datafile

import "slices"

// This file is for rows that come in the order of their partitions, as by time. A partition that the last
// batches had no rows for is then likely to be complete. Nothing is lost if it is not.

const (
	idleBatches = 2
	// mostUnpaid is how many such partitions in a row show that a column's dictionaries do not pay.
	mostUnpaid = 3
)

func (w *Writer) touch(p *partition) {
	if p.lastBatch == 0 {
		w.awake = append(w.awake, p)
	}
	p.lastBatch = w.batches
}

// restIdle starts a batch. No partition rests twice.
func (w *Writer) restIdle() error {
	w.batches++
	var rested []*partition
	w.awake = slices.DeleteFunc(w.awake, func(p *partition) bool {
		idle := p.lastBatch < w.batches-idleBatches && len(p.waiting) == 0
		if idle {
			w.rest(&p.group)
			rested = append(rested, p)
		}
		return idle
	})
	return w.makeRoom(rested)
}

// rest hands the hash tables of a group's dictionaries on to others, and learns which were worth having.
func (w *Writer) rest(g *group) {
	for i := range g.chunks {
		c, l := &g.chunks[i], &w.plan.leaves[i]
		awake := c.dictionary
		if awake == nil {
			continue
		}
		if 2*awake.values.Len() <= awake.seen {
			w.unpaid[i] = 0
		} else if awake.seen >= fairRows {
			w.unpaid[i]++
		}
		c.dictionary = awake.resting()
		l.spare.Store(awake.emptied())
		if w.unpaid[i] >= mostUnpaid {
			w.stayPlain(i)
		}
	}
}
