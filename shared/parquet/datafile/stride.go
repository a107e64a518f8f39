package datafile

import (
	"encoding/binary"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

// A snappy block is the plain size, then literals and copies. A literal's tag is its length less
// one, times four; a short copy's is its length less four, times four, plus one, and then its offset.
const (
	valueSize = 8
	minCopy   = 4
	// longestShort is the longest literal whose length is in its tag.
	longestShort = 60
)

// strideSnappy compresses a page body that ends in count values of eight bytes, taking the high
// bytes of each from the value before it. For ids, amounts and counts that finds most of what a
// search would, in a tenth of the time.
func strideSnappy(out, body []byte, count int) []byte {
	// The levels and the first value have nothing before them.
	head := len(body) - (count-1)*valueSize
	if count < 2 || head > 1<<16 {
		return nil
	}
	out = binary.AppendUvarint(out[:0], uint64(len(body)))
	out = append(binary.LittleEndian.AppendUint16(append(out, 61<<2), uint16(head-1)), body[:head]...)
	at := len(out)
	out = slices.Grow(out, count*(1+valueSize))[:at+count*(1+valueSize)]

	previous := binary.LittleEndian.Uint64(body[head-valueSize:])
	for rest := body[head:]; len(rest) >= valueSize; rest = rest[valueSize:] {
		value := binary.LittleEndian.Uint64(rest)
		differs := value ^ previous
		if differs>>(8*(valueSize-minCopy)) != 0 {
			out[at] = (valueSize - 1) << 2
			binary.LittleEndian.PutUint64(out[at+1:], value)
			at, previous = at+1+valueSize, value
			continue
		}
		// Sums find the highest byte that differs sooner than a bit scan does on some processors.
		high := ((differs+0xffffff00)>>32 + (differs+0xffff0000)>>32 + (differs+0xff000000)>>32) & 3
		binary.LittleEndian.PutUint64(out[at:], value<<8&strideSteps[high].mask|strideSteps[high].tags)
		at, previous = at+int(high)+4, value
	}
	return out[:at]
}

// strideSteps has, by the highest byte that differs, where a value's low bytes go, and the tags of
// their literal and of the copy of the others.
var strideSteps = func() (steps [4]struct{ mask, tags uint64 }) {
	for high := range uint64(len(steps)) {
		low := high + 1
		copied := (valueSize-low-minCopy)<<2 | 1 | valueSize<<8
		steps[high].mask, steps[high].tags = 1<<(8*low+8)-1, high<<2|copied<<(8*low+8)
	}
	return steps
}()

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
