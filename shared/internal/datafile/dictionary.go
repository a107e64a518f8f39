package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/internal/column"
)

const (
	maxDictionaryValues = 1 << 16
	maxDictionaryBytes  = 1 << 20
	// shortText is the longest string that is its own key.
	shortText = 7
)

// dictionary numbers the distinct values of one column chunk.
type dictionary struct {
	values column.Vector
	// keys has each value's key. A number or a short string is known by its key alone; anything
	// else has a hash for a key, and is compared too.
	keys []uint64
	// slots is an open hash table of places in values, plus one.
	slots []uint32
	// seen counts the values that were looked up.
	seen int
}

func newDictionary(like *column.Vector) *dictionary {
	return &dictionary{values: like.Like(), slots: make([]uint32, 16)}
}

func (d *dictionary) memory() int {
	const overhead = 400
	return overhead + d.values.Size() + 8*cap(d.keys) + 4*len(d.slots)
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
	slots, keys, mask := d.slots, d.keys, uint64(len(d.slots)-1)
	for i := start; i < len(indexes); i++ {
		var key uint64
		unique := true
		if v.Storage == column.Ints {
			key = uint64(v.Ints[i])
		} else {
			key, unique = keyOf(v, i)
		}
		for at := spread(key); ; at++ {
			slot := slots[at&mask]
			if slot == 0 {
				return i
			}
			if keys[slot-1] == key && (unique || d.holds(int(slot-1), v, i)) {
				indexes[i] = slot - 1
				break
			}
		}
	}
	return len(indexes)
}

func (d *dictionary) holds(place int, v *column.Vector, i int) bool {
	if v.Storage == column.Wide {
		return d.values.Wide[place] == v.Wide[i]
	}
	return bytes.Equal(d.values.BytesAt(place), v.BytesAt(i))
}

func (d *dictionary) insert(v *column.Vector, i int) {
	key, _ := keyOf(v, i)
	d.values.AppendValue(v, i)
	d.keys = append(d.keys, key)
	first := len(d.keys) - 1
	if 4*len(d.keys) > len(d.slots) {
		d.slots, first = make([]uint32, 2*len(d.slots)), 0
	}
	mask := uint64(len(d.slots) - 1)
	for place := first; place < len(d.keys); place++ {
		at := spread(d.keys[place])
		for d.slots[at&mask] != 0 {
			at++
		}
		d.slots[at&mask] = uint32(place + 1)
	}
}

// keyOf returns a value's key, and whether no other value can have it.
func keyOf(v *column.Vector, i int) (key uint64, unique bool) {
	switch v.Storage {
	case column.Ints:
		return uint64(v.Ints[i]), true
	case column.Floats:
		return math.Float64bits(v.Floats[i]), true
	case column.Wide:
		return v.Wide[i].LowBits() ^ spread(uint64(v.Wide[i].HighBits())), false
	}
	text := v.BytesAt(i)
	if len(text) > shortText {
		// The top bit keeps hashes apart from short strings.
		return xxh3.Hash(text) | 1<<63, false
	}
	if cap(text) < 8 {
		text = append(make([]byte, 0, 8), text...)
	}
	return binary.LittleEndian.Uint64(text[:8])&(1<<(8*uint(len(text))&63)-1) | uint64(len(text))<<56, true
}

// spread makes every bit of a key count in the low bits.
func spread(key uint64) uint64 {
	high, low := bits.Mul64(key, 0x9e3779b97f4a7c15)
	return high ^ low ^ low>>40
}
