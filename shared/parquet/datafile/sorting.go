package datafile

import (
	"bytes"
	"iter"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
)

// sorting brings the rows of each partition together while a batch is still in the cache. Picking
// them one by one from many batches would wait for memory at each.
type sorting struct {
	// order has the rows of one key after another, and ends says where those of each key end. The keys of
	// every batch come roughly by their hashes, so that picking partitions in that order reads each batch from start to end.
	order, ends []int32

	// slots is an open hash table of the keys. rows counts a key's, and then is the place of its next in order.
	slots []struct{ first, rows int32 }
	// homes has each row's slot.
	homes []uint32
}

// groups gives the rows of each key in turn, with their place in order.
func (s *sorting) groups() iter.Seq2[int32, []int32] {
	return func(yield func(int32, []int32) bool) {
		var start int32
		for _, end := range s.ends {
			if !yield(start, s.order[start:end]) {
				return
			}
			start = end
		}
	}
}

func (s *sorting) sort(keys *column.Vector) {
	rows := len(keys.Ends)
	width := bits.Len(uint(rows + rows/4))
	s.slots = slices.Grow(s.slots[:0], 1<<width)[:1<<width]
	clear(s.slots)
	s.homes, s.ends = grown(s.homes, rows), s.ends[:0]
	for row := range rows {
		key := keys.BytesAt(row)
		for at := xxh3.Hash(key) >> (64 - width); ; at = (at + 1) & (1<<width - 1) {
			slot := &s.slots[at]
			if slot.rows == 0 {
				slot.first = int32(row)
			}
			if bytes.Equal(key, keys.BytesAt(int(slot.first))) {
				s.homes[row] = uint32(at)
				slot.rows++
				break
			}
		}
	}
	var end int32
	for i, slot := range s.slots {
		if slot.rows > 0 {
			s.slots[i].rows, end = end, end+slot.rows
			s.ends = append(s.ends, end)
		}
	}
	s.order = slices.Grow(s.order[:0], rows)[:rows]
	for row, at := range s.homes {
		s.order[s.slots[at].rows] = int32(row)
		s.slots[at].rows++
	}
}
