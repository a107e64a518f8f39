package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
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

// Extremes finds the first of a vector's least values, and of its greatest. NaN is the least.
func (v *Vector) Extremes() (least, greatest int) {
	switch {
	case v.Values() == 0:
		return 0, 0
	case v.Storage == Ints:
		return intExtremes(v.Ints)
	case v.Storage == Floats:
		return floatExtremes(v.Floats)
	case v.Storage == Wide:
		return wideExtremes(v.Wide)
	}
	return v.textExtremes()
}

func intExtremes(values []int64) (least, greatest int) {
	low, span := values[0], uint64(0)
	for i, value := range values {
		if uint64(value-low) <= span {
			continue
		}
		if value < low {
			least = i
		} else {
			greatest = i
		}
		low = values[least]
		span = uint64(values[greatest] - low)
	}
	return least, greatest
}

func floatExtremes(values []float64) (least, greatest int) {
	low, high := values[0], values[0]
	for i, value := range values {
		switch {
		case value >= low && value <= high:
		case cmp.Less(value, low):
			least, low = i, value
		case cmp.Less(high, value):
			greatest, high = i, value
		}
	}
	return least, greatest
}

func wideExtremes(values []decimal128.Num) (least, greatest int) {
	// The high half decides with the borrow of the low one, so that there is no branch on a sign.
	less := func(a, b decimal128.Num) bool {
		_, borrow := bits.Sub64(a.LowBits(), b.LowBits(), 0)
		_, borrow = bits.Sub64(uint64(a.HighBits())^1<<63, uint64(b.HighBits())^1<<63, borrow)
		return borrow != 0
	}
	low, high := values[0], values[0]
	for i, value := range values {
		if less(value, low) {
			least, low = i, value
		} else if less(high, value) {
			greatest, high = i, value
		}
	}
	return least, greatest
}

func (v *Vector) textExtremes() (least, greatest int) {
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
