package merge

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
)

const (
	// entryCost is the memory of an entry with its slots and its share of the filter, and partCost that
	// of each part of its key once the parts are sorted.
	entryCost, partCost = 64, 24
	// filterBits for each key let few absent ones reach the slots.
	filterBits = 32
)

// entry is the staged row that wins among those of one key.
type entry struct {
	hash uint64
	// Its key lies in the index's text from start to middle, and its sequence from there to end.
	start, middle, end uint32
	// row counts through all staged files.
	row uint32
	// found counts the table's rows with the key. It is set atomically.
	found  uint32
	action uint8
	// stale says that the table's row, or a deletion, outranks it.
	stale bool
	// roomBits, once the sequence has outgrown its first place, says that there is room for 1<<roomBits bytes.
	roomBits uint8
}

// index holds a change file's keys, or a slice of them.
type index struct {
	entries []entry
	text    []byte
	// slots is an open hash table of places in entries, plus one.
	slots []uint32
}

func newIndex(expected int) *index {
	return &index{entries: make([]entry, 0, expected), slots: make([]uint32, powerOfTwo(2*expected))}
}

func powerOfTwo(least int) int {
	n := 64
	for n < least {
		n *= 2
	}
	return n
}

func (x *index) size(keys int) int64 {
	return int64(2*len(x.text) + len(x.entries)*(entryCost+keys*partCost))
}

func (x *index) key(e *entry) []byte      { return x.text[e.start:e.middle] }
func (x *index) sequence(e *entry) []byte { return x.text[e.middle:e.end] }

// slot finds the place of a key, or the empty one where it belongs.
func (x *index) slot(hash uint64, key []byte) *uint32 {
	for at := hash; ; at++ {
		slot := &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || x.entries[*slot-1].hash == hash && bytes.Equal(x.key(&x.entries[*slot-1]), key) {
			return slot
		}
	}
}

// put takes rows in the file's order, so that of two with one sequence the later wins.
func (x *index) put(hash uint64, key, sequence []byte, row uint32, action uint8) {
	slot := x.slot(hash, key)
	if *slot != 0 {
		e := &x.entries[*slot-1]
		if bytes.Compare(sequence, x.sequence(e)) < 0 {
			return
		}
		if len(sequence) > max(len(x.sequence(e)), 1<<e.roomBits&^1) {
			// Doubling keeps a sequence that grows on each row from leaving a copy of each length behind.
			e.roomBits = uint8(bits.Len(uint(len(sequence))))
			x.store(e, key, 1<<e.roomBits)
		}
		e.row, e.action = row, action
		x.setSequence(e, sequence)
		return
	}
	x.entries = append(x.entries, entry{hash: hash, row: row, action: action})
	e := &x.entries[len(x.entries)-1]
	x.store(e, key, len(sequence))
	x.setSequence(e, sequence)
	*slot = uint32(len(x.entries))
	if 2*len(x.entries) > len(x.slots) {
		x.slots = make([]uint32, 2*len(x.slots))
		for i := range x.entries {
			*x.slot(x.entries[i].hash, x.key(&x.entries[i])) = uint32(i + 1)
		}
	}
}

// store gives an entry a new place, with room for its sequence.
func (x *index) store(e *entry, key []byte, room int) {
	e.start, e.middle = uint32(len(x.text)), uint32(len(x.text)+len(key))
	x.text = append(append(x.text, key...), make([]byte, room)...)
}

func (x *index) setSequence(e *entry, sequence []byte) {
	e.end = e.middle + uint32(copy(x.text[e.middle:], sequence))
}

func (x *index) reset() {
	x.entries, x.text = x.entries[:0], x.text[:0]
	clear(x.slots)
}

// values sorts the n-th part of every key.
func (x *index) values(n int) [][]byte {
	sorted := make([][]byte, len(x.entries))
	for i := range x.entries {
		sorted[i] = part(x.key(&x.entries[i]), n)
	}
	slices.SortFunc(sorted, bytes.Compare)
	return sorted
}

// mayHold tells whether a range of the n-th of so many key columns has any of the keys.
func (x *index) mayHold(keys int) func(n int, r rewrite.Range) bool {
	values := make([][][]byte, keys)
	return func(n int, r rewrite.Range) bool {
		if values[n] == nil {
			values[n] = x.values(n)
		}
		return r.MayHold(values[n])
	}
}

// marked finds the entry of a mark's key, or returns nil.
func (x *index) marked(k *mark) *entry {
	for at := k.hash; ; at++ {
		slot := x.slots[at&uint64(len(x.slots)-1)]
		if slot == 0 {
			return nil
		}
		if e := &x.entries[slot-1]; e.hash == k.hash && checkOf(x.key(e)) == k.check {
			return e
		}
	}
}

// filter has two bits set for each hash.
type filter []uint64

func newFilter(keys, bitsEach int) filter { return make(filter, powerOfTwo(keys*bitsEach)/64) }

func (f filter) place(hash uint64) (word *uint64, mask uint64) {
	return &f[hash>>6&uint64(len(f)-1)], 1<<(hash&63) | 1<<(hash>>58)
}

func (f filter) add(hash uint64) {
	word, mask := f.place(hash)
	*word |= mask
}

func (f filter) mayHave(hash uint64) bool {
	word, mask := f.place(hash)
	return *word&mask == mask
}
