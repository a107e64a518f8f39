package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// headSize is long enough to tell most addresses and paths apart.
const headSize = 32

// head has the first bytes of a text, zeros, and in its last byte the length up to headSize, as numbers that sort as texts do.
// Equal heads mean equal texts, unless they are as long as that.
type head struct{ a, b, c, d uint64 }

// headMasks has one for each length.
var headMasks = func() (masks [headSize + 1]head) {
	ones := func(count int) uint64 { return ^(^uint64(0) >> (8 * max(count, 0))) }
	for length := range masks {
		masks[length] = head{ones(length), ones(length - 8), ones(length - 16), ones(length-24) &^ 0xff}
	}
	return masks
}()

func headOf(window *[headSize]byte, length uint32) head {
	word, mask := binary.BigEndian, &headMasks[length]
	return head{word.Uint64(window[:]) & mask.a, word.Uint64(window[8:]) & mask.b, word.Uint64(window[16:]) & mask.c, word.Uint64(window[24:])&mask.d | uint64(length)}
}

// below is 1 if h sorts before other, or if they are equal and orEqual is 1. Otherwise it is 0.
func (h *head) below(other *head, orEqual uint64) uint64 {
	_, borrow := bits.Sub64(h.d, other.d, orEqual)
	_, borrow = bits.Sub64(h.c, other.c, borrow)
	_, borrow = bits.Sub64(h.b, other.b, borrow)
	_, borrow = bits.Sub64(h.a, other.a, borrow)
	return borrow
}

// TextExtremes finds the first of a vector's least strings, and of its greatest.
func (v *Vector) TextExtremes() (least, greatest int) {
	if len(v.Ends) == 0 {
		return 0, 0
	}
	low, high := v.head(0), v.head(0)
	for i := 1; ; i++ {
		if i = v.between(i, &low, &high); i == len(v.Ends) {
			return least, greatest
		}
		if text := v.BytesAt(i); bytes.Compare(text, v.BytesAt(least)) < 0 {
			least, low = i, v.head(i)
		} else if bytes.Compare(text, v.BytesAt(greatest)) > 0 {
			greatest, high = i, v.head(i)
		}
	}
}

func (v *Vector) head(i int) head {
	var window [headSize]byte
	return headOf(&window, uint32(copy(window[:], v.BytesAt(i))))
}

// between passes over the strings from the i-th on, for as long as their heads lie between these two.
func (v *Vector) between(i int, low, high *head) int {
	data, start := v.Bytes[:cap(v.Bytes)], v.Ends[i-1]
	for k, end := range v.Ends[i:] {
		if int(start)+headSize > len(data) {
			return i + k
		}
		window := (*[headSize]byte)(data[start : int(start)+headSize])
		// A text of eight bytes or more is mostly settled by those.
		if first := binary.BigEndian.Uint64(window[:]); end-start < 8 || first <= low.a || first >= high.a {
			length := min(end-start, headSize)
			h, whole := headOf(window, length), uint64(1-length/headSize)
			if low.below(&h, whole)&h.below(high, whole) == 0 {
				return i + k
			}
		}
		start = end
	}
	return len(v.Ends)
}
