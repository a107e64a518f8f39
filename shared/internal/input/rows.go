package input

import (
	"cmp"
	"slices"
)

// Renumber lets change alter every row, good or bad. It must keep their order.
func (r *Rows) Renumber(change func(*Row)) {
	for i := range r.Good {
		change(&r.Good[i])
	}
	for i := range r.Bad {
		change(&r.Bad[i].Row)
	}
}

// SortBad puts the bad rows in file order again, after some have been added.
func (r *Rows) SortBad() {
	slices.SortFunc(r.Bad, func(a, b Fault) int { return cmp.Compare(a.ID, b.ID) })
}
