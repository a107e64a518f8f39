package datafile

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A snappy block is the plain size, then literals and copies. A literal's tag is its length less
// one, times four; a short copy's is its length less four, times four, plus one, and then its offset.
const (
	valueSize = 8
	minCopy   = 4
)

// strideSnappy compresses a page body that ends in count values of eight bytes, taking the high
// bytes of each from the value before it. For ids, amounts and counts that finds most of what a
// search would, in a tenth of the time. It gives up, with nil, on values that differ in too many bytes.
func strideSnappy(out, body []byte, count int) []byte {
	// The levels and the first value have nothing before them.
	head := len(body) - (count-1)*valueSize
	if count < 2 || head > 1<<16 {
		return nil
	}
	out = binary.AppendUvarint(out[:0], uint64(len(body)))
	out = append(binary.LittleEndian.AppendUint16(append(out, 61<<2), uint16(head-1)), body[:head]...)
	at := len(out)
	out = slices.Grow(out, count*valueSize)[:at+count*valueSize]

	previous := binary.LittleEndian.Uint64(body[head-valueSize:])
	for rest := body[head:]; len(rest) >= valueSize; rest = rest[valueSize:] {
		value := binary.LittleEndian.Uint64(rest)
		low := uint(bits.Len64(value^previous|1)+7) / 8
		if valueSize < low+minCopy {
			return nil
		}
		literal := uint64(low-1)<<2 | value<<8&(1<<((8*low+8)&63)-1)
		copied := uint64(valueSize-low-minCopy)<<2 | 1 | valueSize<<8
		binary.LittleEndian.PutUint64(out[at:], literal|copied<<((8*low+8)&63))
		at, previous = at+int(low)+3, value
	}
	return out[:at]
}
