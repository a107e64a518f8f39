package input

import "github.com/lakedrop/lakedrop/shared/column"

// Renumber lets change alter every row, good or bad. It must keep their order.
func (r *Rows) Renumber(change func(*Row)) {
	for i := range r.Good {
		change(&r.Good[i])
	}
	for i := range r.Bad {
		change(&r.Bad[i].Row)
	}
}

// Drop takes the rows that have a null in place of a bad value out of the batch.
func (r *Rows) Drop(batch *column.Batch) {
	var spoiled []int
	var spared []int32
	for i := range r.Bad {
		fault := &r.Bad[i]
		if fault.Spoiled == 0 {
			continue
		}
		spoiled = append(spoiled, int(fault.Spoiled-1))
		if r.Spare != nil && !fault.Deciding {
			spared, r.Spared = append(spared, fault.Spoiled-1), append(r.Spared, fault.Row)
			fault.Spared = int32(len(spared))
		}
	}
	for i := 0; len(spared) > 0 && i < len(batch.Leaves); i++ {
		r.Spare.Leaves[i].Gather(batch.Leaves[i], spared)
	}
	batch.Drop(spoiled)
}
