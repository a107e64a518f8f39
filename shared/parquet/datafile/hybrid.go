package datafile

import (
	"encoding/binary"
	"slices"
)

// minRunBits is the packed size from which a run pays for its header and the next one's.
const minRunBits = 32

// appendHybrid writes levels or dictionary indexes of width bits in Parquet's mix of runs and
// packed groups of eight.
func appendHybrid[T uint8 | uint32](out []byte, values []T, width int) []byte {
	packFrom := 0
	for at := 0; at+8 <= len(values); {
		first := values[at]
		if values[at+7] != first || values[at+3] != first {
			at += 8
			continue
		}
		end := at + 1
		for end < len(values) && values[end] == first {
			end++
		}
		if end-at < 8 || (end-at)*width < minRunBits {
			at += 8
			continue
		}
		out = appendPacked(out, values[packFrom:at], width)
		out = appendRun(out, uint32(first), end-at, width)
		at, packFrom = end, end
	}
	return appendPacked(out, values[packFrom:], width)
}

func appendRun(out []byte, value uint32, length, width int) []byte {
	out = binary.AppendUvarint(out, uint64(length)<<1)
	return binary.LittleEndian.AppendUint32(out, value)[:len(out)+(width+7)/8]
}

func appendPacked[T uint8 | uint32](out []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return out
	}
	groups := (len(values) + 7) / 8
	return appendBits(binary.AppendUvarint(out, uint64(groups)<<1|1), values, width)
}

// appendBits packs values from the lowest bit up, and pads the last group of eight with zeros.
func appendBits[T uint8 | uint32 | int64](out []byte, values []T, width int) []byte {
	start, size := len(out), (len(values)+7)/8*width
	out = slices.Grow(out, size+4)
	room := out[start : start+size+4]
	var word uint64
	var filled uint
	for _, value := range values {
		word |= uint64(value) << (filled & 63)
		if filled += uint(width); filled >= 32 {
			binary.LittleEndian.PutUint32(room, uint32(word))
			room, word, filled = room[4:], word>>32, filled-32
		}
	}
	clear(room)
	binary.LittleEndian.PutUint32(room, uint32(word))
	return out[:start+size]
}
