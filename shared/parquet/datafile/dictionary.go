package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
)

const (
	maxDictionaryValues = 1 << 16
	maxDictionaryBytes  = 1 << 20
	// shortText is the longest string that is its own key.
	shortText = 15
	// hashed marks the key of a longer one, which has to be compared too.
	hashed = math.MaxUint64
	// A table starts roomy, since a collision among a few common values costs a missed branch in many rows.
	firstSlotBits = 7
)

// key is a number, or a short string with its length in the last byte.
type key struct{ low, high uint64 }

// dictionary numbers the distinct values of one column chunk.
type dictionary struct {
	values column.Vector
	keys   []key
	// slots is an open hash table of places in values, plus one. It has 1 << (64 - shift) of them.
	slots []uint32
	shift uint
	// seen counts the values that were looked up.
	seen int
}

func newDictionary(like *column.Vector) *dictionary {
	return &dictionary{values: like.Like(), slots: make([]uint32, 1<<firstSlotBits), shift: 64 - firstSlotBits}
}

func (d *dictionary) memory() int {
	const overhead = 400
	return overhead + d.values.Size() + 16*cap(d.keys) + 4*len(d.slots)
}

// number sets e.indexes to the places of v's values, adding those that are new. It returns false
// once the column looks like having more distinct values than limit.
func (d *dictionary) number(e *encoder, v *column.Vector, limit int) bool {
	e.indexes = grown(e.indexes, v.Values())
	d.seen += len(e.indexes)
	// This many distinct values are expected among so many random draws from limit.
	allowed := 1 + int(float64(limit)*-math.Expm1(-float64(d.seen)/float64(limit)))
	for i := d.numberKnown(e.indexes, v, 0); i < len(e.indexes); i = d.numberKnown(e.indexes, v, i) {
		if len(d.keys) >= allowed || d.values.Size() > maxDictionaryBytes {
			return false
		}
		d.insert(v, i)
	}
	return true
}

// numberKnown fills indexes from start, and returns where it met a value that is not in the dictionary.
func (d *dictionary) numberKnown(indexes []uint32, v *column.Vector, start int) int {
	for i := start; i < len(indexes); i++ {
		switch v.Storage {
		case column.Ints:
			i += d.integerRun(indexes[i:], v.Ints[i:])
		case column.Bytes:
			i += d.textRun(indexes[i:], v, i)
		}
		if i == len(indexes) {
			break
		}
		k := keyOf(v, i)
		for at := k.home(d.shift); ; at++ {
			slot := d.slots[at&uint64(len(d.slots)-1)]
			if slot == 0 {
				return i
			}
			if d.keys[slot-1] == k && (v.Storage != column.Bytes || k.high != hashed || bytes.Equal(d.values.BytesAt(int(slot-1)), v.BytesAt(i))) {
				indexes[i] = slot - 1
				break
			}
		}
	}
	return len(indexes)
}

// integerRun numbers values for as long as each is in the first slot that it could be in, and counts them.
func (d *dictionary) integerRun(indexes []uint32, values []int64) int {
	slots, keys, shift := d.slots, d.keys, d.shift
	for i, value := range values[:len(indexes)] {
		place := slots[key{low: uint64(value)}.home(shift)] - 1
		if place >= uint32(len(keys)) || keys[place].low != uint64(value) {
			return i
		}
		indexes[i] = place
	}
	return len(indexes)
}

// textRun is integerRun for the short strings from the first.
func (d *dictionary) textRun(indexes []uint32, v *column.Vector, first int) int {
	slots, keys, shift, data := d.slots, d.keys, d.shift, v.Bytes[:cap(v.Bytes)]
	var start uint32
	if first > 0 {
		start = v.Ends[first-1]
	}
	for i, end := range v.Ends[first:][:len(indexes)] {
		if end-start > shortText || int(start)+16 > len(data) {
			return i
		}
		k := shortKey((*[16]byte)(data[start:]), end-start)
		place := slots[k.home(shift)] - 1
		if place >= uint32(len(keys)) || keys[place] != k {
			return i
		}
		indexes[i], start = place, end
	}
	return len(indexes)
}

func (d *dictionary) insert(v *column.Vector, i int) {
	d.values.AppendValue(v, i)
	d.keys = append(d.keys, keyOf(v, i))
	first := len(d.keys) - 1
	if 4*len(d.keys) > len(d.slots) {
		d.slots, d.shift, first = make([]uint32, 2*len(d.slots)), d.shift-1, 0
	}
	mask := uint64(len(d.slots) - 1)
	for place := first; place < len(d.keys); place++ {
		at := d.keys[place].home(d.shift)
		for d.slots[at&mask] != 0 {
			at++
		}
		d.slots[at&mask] = uint32(place + 1)
	}
}

func keyOf(v *column.Vector, i int) key {
	switch v.Storage {
	case column.Ints:
		return key{low: uint64(v.Ints[i])}
	case column.Floats:
		return key{low: math.Float64bits(v.Floats[i])}
	case column.Wide:
		return key{low: v.Wide[i].LowBits(), high: uint64(v.Wide[i].HighBits())}
	}
	text := v.BytesAt(i)
	if len(text) > shortText {
		return key{low: xxh3.Hash(text), high: hashed}
	}
	var padded [16]byte
	return shortKey(&padded, uint32(copy(padded[:], text)))
}

// shortKey takes the first bytes of window, without a branch on how many.
func shortKey(window *[16]byte, length uint32) key {
	mask := &firstBytes[length&shortText]
	return key{
		low:  binary.LittleEndian.Uint64(window[:]) & mask.low,
		high: binary.LittleEndian.Uint64(window[8:])&mask.high | uint64(length)<<56,
	}
}

var firstBytes = func() (masks [shortText + 1]key) {
	for n := range masks {
		masks[n] = key{low: 1<<(8*n) - 1, high: 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// home is a key's first slot. Fibonacci hashing gives a dense range, as of dates, no collision.
func (k key) home(shift uint) uint64 {
	return (k.low ^ bits.RotateLeft64(k.high*0xc2b2ae3d27d4eb4f, 31)) * 0x9e3779b97f4a7c15 >> (shift & 63)
}
