package datafile

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
)

// sorting brings the rows of each partition together while a batch is still in the cache. Picking
// them one by one from many batches would wait for memory at each.
type sorting struct {
	// order has the rows of one key after another, by the keys' first rows. ends says where those of each key end.
	order, ends []int32

	// slots is an open hash table of places in firsts, plus one.
	slots           []uint32
	firsts, numbers []int32
}

func (s *sorting) sort(keys *column.Vector) {
	rows := len(keys.Ends)
	s.slots = grown(s.slots, 2<<bits.Len(uint(rows)))
	clear(s.slots)
	s.firsts, s.ends, s.numbers = s.firsts[:0], s.ends[:0], s.numbers[:0]
	for row := range rows {
		key := keys.BytesAt(row)
		for at := xxh3.Hash(key); ; at++ {
			slot := &s.slots[at&uint64(len(s.slots)-1)]
			if *slot == 0 {
				s.firsts, s.ends = append(s.firsts, int32(row)), append(s.ends, 0)
				*slot = uint32(len(s.firsts))
			}
			if n := int32(*slot - 1); bytes.Equal(key, keys.BytesAt(int(s.firsts[n]))) {
				s.numbers, s.ends[n] = append(s.numbers, n), s.ends[n]+1
				break
			}
		}
	}
	// Each count becomes a start, which placing the rows then moves on to the end.
	var start int32
	for n, count := range s.ends {
		s.ends[n], start = start, start+count
	}
	s.order = slices.Grow(s.order[:0], rows)[:rows]
	for row, n := range s.numbers {
		s.order[s.ends[n]] = int32(row)
		s.ends[n]++
	}
}
