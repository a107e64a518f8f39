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
	lowStart, highStart, start := firstWord(low), firstWord(low), uint32(0)
	for i, end := range v.Ends {
		text := v.Bytes[start:end]
		start = end
		// The first bytes settle most comparisons without a call, and all of short strings.
		w := firstWord(text)
		if w <= lowStart && (w < lowStart || len(text) != len(low) || len(text) > 8) && bytes.Compare(text, low) < 0 {
			least, low, lowStart = i, text, w
		}
		if w >= highStart && (w > highStart || len(text) != len(high) || len(text) > 8) && bytes.Compare(text, high) > 0 {
			greatest, high, highStart = i, text, w
		}
	}
	return least, greatest
}

// firstWord has up to eight bytes of a text, and then zeros, as a number that sorts as they do.
func firstWord(text []byte) uint64 {
	if cap(text) >= 8 {
		return binary.BigEndian.Uint64(text[:8]) &^ (math.MaxUint64 >> (8 * uint(len(text))))
	}
	var padded [8]byte
	copy(padded[:], text)
	return binary.BigEndian.Uint64(padded[:])
}
