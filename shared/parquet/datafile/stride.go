package datafile

import (
	"encoding/binary"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

// A snappy block is the plain size, then literals and copies. A literal's tag is its length less
// one, times four; a short copy's is its length less four, times four, plus one, and then its offset.
const (
	minCopy = 4
	// longestShort is the longest literal whose length is in its tag.
	longestShort = 60
	// A short copy has up to longestCopy bytes, from less than shortReach bytes before. Any other reaches further.
	longestCopy, shortReach, longReach = 11, 1 << 11, 1 << 16
)

// stride describes numbers of 8 to 16 bytes, whose low bytes are spelled out. The others are copied
// from a recent number that has the same. For ids, amounts and times that finds what a search
// would, in a tenth of the time.
type stride struct {
	width, low int
	bigEndian  bool
	// last counts a big-endian number's lowest bytes that are copied too. Spare decimal places leave the very lowest few values.
	last int
	// steady looks only at the number before, which is quicker still. It is for those of 8 bytes.
	steady bool
}

// snappy compresses a page body that ends in count such numbers.
func (s stride) snappy(out, body []byte, count int) []byte {
	// A step is a number's low bytes, and the high ones that follow. It may read two words past its start, and its high bytes'.
	first, end := len(body)-count*s.width, len(body)-s.low-16
	if s.bigEndian {
		first += s.width - s.low - s.last
	}
	if first > 1<<16 || s.width-s.low < minCopy {
		return nil
	}
	out = appendLiteral(binary.AppendUvarint(out[:0], uint64(len(body))), body[:first])
	at := len(out)
	out = slices.Grow(out, count*(1+s.width)+16)[:at+count*(1+s.width)+16]
	if s.steady && first <= end {
		steps := (end - first) / 8 * 8
		return appendLiteral(out[:at+s.steadySteps(out[at:], body[first:first+steps])], body[first+steps:])
	}

	word, high := binary.LittleEndian, s.width-s.low
	mask, second := uint64(1)<<(8*min(high, 8))-1, max(high-8, 0)
	reach := uint(longReach)
	if high <= longestCopy {
		reach = shortReach
	}
	var recent [1024]int32
	for ; first <= end; first += s.width {
		highs := (*[16]byte)(body[first+s.low:])
		a, b := word.Uint64(highs[:])&mask, word.Uint64(highs[second&7:])&mask
		seen, step := &recent[(a+b<<1)*0x9e3779b97f4a7c15>>54], (*[17]byte)(out[at:])
		before := (*[16]byte)(body[int(*seen)+s.low:])
		*(*[16]byte)(step[1:]) = [16]byte(body[first:])
		switch offset := first - int(*seen); {
		case ((word.Uint64(before[:])^a)|(word.Uint64(before[second&7:])^b))&mask != 0 || uint(offset-1) >= reach-1:
			step[0], at = byte(s.width-1)<<2, at+1+s.width
		case high <= longestCopy:
			word.PutUint16(step[1+s.low&7:], uint16(offset<<8|offset>>8<<5|(high-minCopy)<<2|1))
			step[0], at = byte(s.low-1)<<2, at+s.low+3
		default:
			word.PutUint32(step[1+s.low&7:], uint32(offset<<8|(high-1)<<2|2))
			step[0], at = byte(s.low-1)<<2, at+s.low+4
		}
		*seen = int32(first)
	}
	return appendLiteral(out[:at], body[first:])
}

// steadySteps spells whole numbers, and counts the bytes that it has written.
func (s stride) steadySteps(out, numbers []byte) (at int) {
	word, low := binary.LittleEndian, uint64(1)<<(8*s.low)-1
	tags := uint64(s.low-1)<<2 | uint64(8<<8|(8-s.low-minCopy)<<2|1)<<(8*s.low+8)
	for i, before := 0, uint64(0); i+8 <= len(numbers); i += 8 {
		number, step := word.Uint64(numbers[i:i+8]), (*[9]byte)(out[at:])
		if number^before <= low && i > 0 {
			word.PutUint64(step[:], number&low<<8|tags)
			at += s.low + 3
		} else {
			word.PutUint64(step[1:], number)
			step[0], at = 7<<2, at+9
		}
		before = number
	}
	return at
}

// lengthSnappy compresses a page body that ends in count strings of one short size, taking the
// length of each from the one before. In ids and hashes a search finds little more. It gives nil for any other body.
func lengthSnappy(out, body []byte, count, size int) []byte {
	step := minCopy + size
	head := len(body) - (count-1)*step
	if count < 2 || size < 1 || size > longestShort || head < step || head > 1<<16 {
		return nil
	}
	out = appendLiteral(binary.AppendUvarint(out[:0], uint64(len(body))), body[:head])
	at := len(out)
	out = slices.Grow(out, count*step+column.Piece)[:at+count*step+column.Piece]
	if int(binary.LittleEndian.Uint32(body[head-step:])) != size {
		return nil
	}
	for rest := body[head:]; len(rest) > 0; rest = rest[step:] {
		if int(binary.LittleEndian.Uint32(rest)) != size {
			return nil
		}
		out[at], out[at+1], out[at+2] = 1, byte(step), byte(size-1)<<2
		column.CopyText(out[at+3:], rest[minCopy:], size)
		at += step - 1
	}
	return out[:at]
}

// bareSnappy spells a page body as a snappy block without searching it.
func bareSnappy(out, body []byte) []byte {
	out = binary.AppendUvarint(out[:0], uint64(len(body)))
	for piece := range slices.Chunk(body, 1<<16) {
		out = appendLiteral(out, piece)
	}
	return out
}

// appendLiteral spells a short literal in the short form. Rust's decoder, which delta-rs and Polars
// use, refuses the long form within four bytes of a block's end.
func appendLiteral(out, text []byte) []byte {
	if len(text) == 0 {
		return out
	}
	if len(text) <= longestShort {
		return append(append(out, byte(len(text)-1)<<2), text...)
	}
	return append(binary.LittleEndian.AppendUint16(append(out, 61<<2), uint16(len(text)-1)), text...)
}
