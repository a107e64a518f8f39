package column

import (
	"bytes"
	"encoding/binary"
	"math"
)

// TextExtremes finds the first of a vector's least strings, and of its greatest.
func (v *Vector) TextExtremes() (least, greatest int) {
	if len(v.Ends) == 0 {
		return 0, 0
	}
	low, high := v.BytesAt(0), v.BytesAt(0)
	lowKey, highKey, start := sortKey(low), sortKey(low), uint32(0)
	first, count := settled(lowKey, highKey)
	for i, end := range v.Ends {
		text := v.Bytes[start:end]
		start = end
		// One branch, which is seldom missed, serves even a column whose few values include both bounds.
		key := sortKey(text)
		if key-first < count {
			continue
		}
		switch {
		case key <= lowKey && bytes.Compare(text, low) < 0:
			least, low, lowKey = i, text, key
		case key >= highKey && bytes.Compare(text, high) > 0:
			greatest, high, highKey = i, text, key
		default:
			continue
		}
		first, count = settled(lowKey, highKey)
	}
	return least, greatest
}

// longKey is the last byte of the key of a text that is not all in it.
const longKey = 8

// sortKey has up to seven bytes of a text, zeros, and then its length, as a number that sorts as texts do.
func sortKey(text []byte) uint64 {
	size := uint64(min(len(text), longKey))
	if cap(text) < 8 {
		text = append(make([]byte, 0, 8), text...)
	}
	return binary.BigEndian.Uint64(text[:8])&^(math.MaxUint64>>(8*size)|0xff) | size
}

// settled gives the keys that show a text to be within two bounds.
func settled(low, high uint64) (first, count uint64) {
	first, end := low+(low&longKey)/longKey, high+1-(high&longKey)/longKey
	return first, max(end, first) - first
}
