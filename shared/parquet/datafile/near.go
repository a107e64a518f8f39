package datafile

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

// near spares a dictionary the hashing of integers that lie close together, as dates, counts and codes do.
type near struct {
	// places has one for each integer from base on: its place in the dictionary plus one, or zero if that is not known here.
	places []uint16
	base   int64
	// scattered is set once a vector has not been close enough together.
	scattered bool
}

func (n *near) reset() { n.places, n.scattered = n.places[:0], false }

// numberNear sets the first indexes, which are all of them unless the integers are scattered, and counts them.
func (d *dictionary) numberNear(indexes []uint32, v *column.Vector, allowed int) (done int, fits bool) {
	n := &d.near
	for ; !n.scattered; done++ {
		if done += n.lookUp(indexes[done:], v.Ints[done:]); done == len(indexes) {
			break
		}
		value := v.Ints[done]
		if uint64(value-n.base) >= uint64(len(n.places)) && !n.cover(v) {
			break
		}
		if indexes[done], fits = d.place(key{low: uint64(value)}, v, done, allowed); !fits {
			return done, false
		}
		n.places[value-n.base] = uint16(indexes[done] + 1) // The last place of a full dictionary stays unknown.
	}
	return done, true
}

// lookUp numbers values for as long as their places are known, and counts them.
func (n *near) lookUp(indexes []uint32, values []int64) int {
	places, base := n.places, n.base
	for i, value := range values[:len(indexes)] {
		at := uint64(value - base)
		if at >= uint64(len(places)) || places[at] == 0 {
			return i
		}
		indexes[i] = uint32(places[at]) - 1
	}
	return len(indexes)
}

// cover starts afresh with room for a vector's values and some on either side, if that is little beside their number.
func (n *near) cover(v *column.Vector) bool {
	const mostForEach = 8
	least, greatest := v.Extremes()
	span := uint64(v.Ints[greatest] - v.Ints[least])
	if n.scattered = span > uint64(min(mostForEach*len(v.Ints), maxDictionaryValues)); n.scattered {
		n.places = n.places[:0]
		return false
	}
	margin := int(span/8) + 8
	size := int(span) + 2*margin
	n.places, n.base = slices.Grow(n.places[:0], size)[:size], v.Ints[least]-int64(margin)
	clear(n.places)
	return true
}
