package datafile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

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
	// A table starts roomy, so that a few keys need not collide.
	firstSlotBits = 7
	keysAtOnce    = 256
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
	// salt changes the slots that keys have.
	salt uint64
	// seen counts the values that were looked up.
	seen int
	near near
}

func newDictionary(like *column.Vector) *dictionary {
	return &dictionary{values: like.Like(), slots: make([]uint32, 1<<firstSlotBits), shift: 64 - firstSlotBits}
}

// emptied keeps the room that it has grown to.
func (d *dictionary) emptied() *dictionary {
	d.values.Reset()
	clear(d.slots)
	d.near.reset()
	d.keys, d.seen, d.salt = d.keys[:0], 0, 0
	return d
}

// resting gives a copy that has only the values, and so takes a fraction of the memory until it is next used.
func (d *dictionary) resting() *dictionary {
	v := d.values.Like()
	v.Ints, v.Floats, v.Wide = slices.Clone(d.values.Ints), slices.Clone(d.values.Floats), slices.Clone(d.values.Wide)
	v.Bytes, v.Ends = slices.Clone(d.values.Bytes), slices.Clone(d.values.Ends)
	return &dictionary{values: v, seen: d.seen}
}

// wake finds the keys of a resting dictionary again.
func (d *dictionary) wake() {
	d.keys = make([]key, d.values.Len())
	fillKeys(d.keys, &d.values, 0)
	d.rehash(uint(max(firstSlotBits, bits.Len(uint(4*len(d.keys))))))
}

// memory counts what its values need, and not the room that an earlier row group has left, which would fill this one at once.
func (d *dictionary) memory() int {
	const overhead, keyAndSlots = 400 + 4<<firstSlotBits, 40
	return overhead + d.values.Size() + keyAndSlots*len(d.keys) + 2*len(d.near.places)
}

// number sets e.indexes to the places of v's values, adding those that are new. It returns false
// once the column looks like having more distinct values than limit.
func (d *dictionary) number(e *encoder, v *column.Vector, limit int) bool {
	if d.slots == nil {
		d.wake()
	}
	e.indexes = grown(e.indexes, v.Values())
	d.seen += len(e.indexes)
	// This many distinct values are expected among so many random draws from limit.
	allowed := 1 + int(float64(limit)*-math.Expm1(-float64(d.seen)/float64(limit)))
	switch {
	case v.Storage == column.Ints:
		done, fits := d.numberNear(e.indexes, v, allowed)
		return fits && d.numberByKeys(e.indexes, done, v, allowed)
	case repeatsText(v):
		fits := d.numberByKeys(e.indexes[:1], 0, v, allowed)
		for done := 1; done < len(e.indexes); done *= 2 {
			copy(e.indexes[done:], e.indexes[:done])
		}
		return fits
	}
	return d.numberByKeys(e.indexes, 0, v, allowed)
}

// numberByKeys sets the indexes from first on, unless that takes more distinct values than are allowed.
func (d *dictionary) numberByKeys(all []uint32, first int, v *column.Vector, allowed int) (fits bool) {
	if len(all)-first > 4*keysAtOnce {
		d.partFew()
	}
	var room [keysAtOnce]key
	for ; first < len(all); first += keysAtOnce {
		indexes := all[first:min(first+keysAtOnce, len(all))]
		keys := room[:len(indexes)]
		fillKeys(keys, v, first)
		for i := 0; i < len(keys); i++ {
			if i += d.atHome(indexes[i:], keys[i:], v.Storage == column.Bytes); i == len(keys) {
				break
			}
			if indexes[i], fits = d.place(keys[i], v, first+i, allowed); !fits {
				return false
			}
		}
	}
	return true
}

// partFew tries another salt if a few keys collide, since that costs a missed branch in many rows.
func (d *dictionary) partFew() {
	const few, step = 16, 0x3c6ef372fe94f82a
	displaced := func(k key) bool { return d.keys[d.slots[k.home(d.salt, d.shift)]-1] != k }
	if len(d.keys) <= few && slices.ContainsFunc(d.keys, displaced) {
		d.salt += step
		d.rehash(64 - d.shift)
	}
}

// place gives that of v's i-th value, whose key is k. It adds the value if that is new and there is room.
func (d *dictionary) place(k key, v *column.Vector, i, allowed int) (_ uint32, fits bool) {
	slot := d.slot(k, v, i)
	if *slot != 0 {
		return *slot - 1, true
	}
	if len(d.keys) >= allowed || d.values.Size() > maxDictionaryBytes {
		return 0, false
	}
	if len(d.keys) == cap(d.keys) && len(d.keys) >= keysAtOnce {
		// Growing by append's small steps would touch five times the memory.
		d.keys = slices.Grow(d.keys, len(d.keys))
		d.values.Reserve(2)
	}
	d.values.AppendValue(v, i)
	d.insert(slot, k)
	return uint32(len(d.keys) - 1), true
}

// repeatsText reports whether a vector has one string over and over, as a column that names the file has.
func repeatsText(v *column.Vector) bool {
	for i, end := range v.Ends {
		if end != uint32(i+1)*v.Ends[0] {
			return false
		}
	}
	return len(v.Ends) > 0 && bytes.HasPrefix(v.Bytes, v.Bytes[v.Ends[0]:])
}

// atHome numbers keys for as long as each is in the first slot that it could be in, and counts them.
func (d *dictionary) atHome(indexes []uint32, keys []key, text bool) int {
	slots, known, salt, shift := d.slots, d.keys, d.salt, d.shift
	for i, k := range keys[:len(indexes)] {
		place := slots[k.home(salt, shift)] - 1
		if place >= uint32(len(known)) || known[place] != k || text && k.high == hashed {
			return i
		}
		indexes[i] = place
	}
	return len(indexes)
}

// slot gives that of v's i-th value, whose key is k, or the empty one that it would get.
func (d *dictionary) slot(k key, v *column.Vector, i int) *uint32 {
	for at := k.home(d.salt, d.shift); ; at++ {
		slot := &d.slots[at&uint64(len(d.slots)-1)]
		if *slot == 0 || d.keys[*slot-1] == k && (v.Storage != column.Bytes || k.high != hashed || bytes.Equal(d.values.BytesAt(int(*slot-1)), v.BytesAt(i))) {
			return slot
		}
	}
}

func (d *dictionary) insert(slot *uint32, k key) {
	d.keys = append(d.keys, k)
	if *slot = uint32(len(d.keys)); 4*len(d.keys) > len(d.slots) {
		d.rehash(64 - d.shift + 1)
	}
}

func (d *dictionary) rehash(slotBits uint) {
	d.slots, d.shift = make([]uint32, 1<<slotBits), 64-slotBits
	mask := uint64(len(d.slots) - 1)
	for place, k := range d.keys {
		at := k.home(d.salt, d.shift)
		for d.slots[at&mask] != 0 {
			at++
		}
		d.slots[at&mask] = uint32(place + 1)
	}
}

// fillKeys gives those of v's values from the first.
func fillKeys(keys []key, v *column.Vector, first int) {
	switch v.Storage {
	case column.Ints:
		for i, value := range v.Ints[first:][:len(keys)] {
			keys[i] = key{low: uint64(value)}
		}
	case column.Floats:
		for i, value := range v.Floats[first:][:len(keys)] {
			keys[i] = key{low: math.Float64bits(value)}
		}
	case column.Wide:
		for i, value := range v.Wide[first:][:len(keys)] {
			keys[i] = key{low: value.LowBits(), high: uint64(value.HighBits())}
		}
	case column.Bytes:
		data, start := v.Bytes[:cap(v.Bytes)], uint32(0)
		if first > 0 {
			start = v.Ends[first-1]
		}
		for i, end := range v.Ends[first:][:len(keys)] {
			switch {
			case end-start > shortText:
				keys[i] = key{low: xxh3.Hash(data[start:end]), high: hashed}
			case int(start)+16 <= len(data):
				keys[i] = shortKey((*[16]byte)(data[start:]), end-start)
			default:
				var padded [16]byte
				keys[i] = shortKey(&padded, uint32(copy(padded[:], data[start:end])))
			}
			start = end
		}
	}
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
func (k key) home(salt uint64, shift uint) uint64 {
	return (k.low ^ bits.RotateLeft64(k.high*0xc2b2ae3d27d4eb4f, 31)) * (0x9e3779b97f4a7c15 + salt) >> (shift & 63)
}
