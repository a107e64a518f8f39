package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/lakedrop/lakedrop/shared/column"
)

// slack is the capacity that a page has beyond its length, so that decoders may load whole words and pieces at its end.
const slack = column.Piece

var errFewValues = errors.New("a page holds fewer values than it says")

// hybrid reads levels, booleans or dictionary indexes from Parquet's mix of repeated and bit-packed runs.
type hybrid struct {
	width uint
	// left counts the values that remain of the current run, and rest has the runs after it.
	left int
	rest []byte
	// The run repeats value, unless packed has its values from bit on.
	value  uint64
	packed []byte
	bit    uint
}

// packedBits reads values of one bit that have no header.
func packedBits(data []byte) hybrid { return hybrid{width: 1, left: 8 * len(data), packed: data} }

// cutOldLevels takes off count levels in the deprecated BIT_PACKED encoding, which starts at the highest bit.
func cutOldLevels(data []byte, count int, width uint) (_ hybrid, rest []byte) {
	size := (count*int(width) + 7) / 8
	if size > len(data) {
		return hybrid{}, nil
	}
	packed := make([]byte, size, size+slack)
	for from := range uint(count) * width {
		to := from - from%width + (width - 1 - from%width)
		packed[to/8] |= data[from/8] >> (7 - from%8) & 1 << (to % 8)
	}
	return hybrid{width: width, left: count, packed: packed}, data[size:]
}

// nextRun takes a packed run that is cut short as far as it goes, since some writers leave out its padding.
func (h *hybrid) nextRun() bool {
	header, n := binary.Uvarint(h.rest)
	if n <= 0 || header >= 1<<32 || h.width > 32 {
		return false
	}
	data, length, width := h.rest[n:], int(header>>1), int(h.width)
	size := (width + 7) / 8
	h.left, h.value, h.packed, h.bit = length, 0, nil, 0
	switch {
	case header&1 == 1 && width == 0:
		h.left = 8 * length
	case header&1 == 1:
		size = min(length*width, len(data))
		h.left, h.packed = 8*size/width, data[:size]
	case size > len(data):
		return false
	default:
		h.value = binary.LittleEndian.Uint64(data[:8]) & (1<<(8*size) - 1)
	}
	h.rest = data[size:]
	return h.left > 0 && h.value>>h.width == 0
}

// readHybrid fills into, and reports whether one repeated run has given it all.
func readHybrid[T int16 | uint32 | int64](h *hybrid, into []T) (same bool, _ error) {
	for rest := into; len(rest) > 0; {
		if h.left == 0 && !h.nextRun() {
			return false, errFewValues
		}
		run := rest[:min(len(rest), h.left)]
		if h.packed == nil {
			repeat(run, T(h.value))
			same = len(run) == len(into)
		} else {
			unpackBits(run, h.packed[:cap(h.packed)], h.bit, h.width)
			h.bit += uint(len(run)) * h.width
		}
		h.left, rest = h.left-len(run), rest[len(run):]
	}
	return same, nil
}

func repeat[T int16 | uint32 | int64](into []T, value T) {
	filled := min(len(into), 16)
	for i := range into[:filled] {
		into[i] = value
	}
	for filled < len(into) {
		filled += copy(into[filled:], into[:filled])
	}
}

func unpackBits[T int16 | uint32 | int64](into []T, packed []byte, bit, width uint) {
	mask := uint64(1)<<width - 1
	// One load serves four narrow values, wherever in a byte they start.
	for ; width <= 14 && len(into) >= 4; into, bit = into[4:], bit+4*width {
		word := binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7)
		into[0] = T(word & mask)
		word >>= width & 63
		into[1] = T(word & mask)
		word >>= width & 63
		into[2], into[3] = T(word&mask), T(word>>(width&63)&mask)
	}
	for i := range into {
		into[i] = T(binary.LittleEndian.Uint64(packed[bit>>3:]) >> (bit & 7) & mask)
		bit += width
	}
}
