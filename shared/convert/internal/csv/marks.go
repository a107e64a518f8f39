package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// blockSize is the bytes that one word of marks stands for.
const blockSize = 64

// markAll sets a bit for each byte of the data that is a quote, a CR or LF of a line end, or the start
// of a delimiter, and is not escaped.
func (s *splitter) markAll() {
	data, whole, hidden := s.data, max(len(s.data)-1, 0)/blockSize, false
	marks := slices.Grow(s.marks[:0], whole+1)[:whole+1]
	var tail [blockSize + 1]byte
	rest := copy(tail[:], data[whole*blockSize:])
	s.odd = markBlocks(marks[whole:], tail[:], s.delimiter[0], s.quote)
	s.odd = whole > 0 && markBlocks(marks[:whole], data, s.delimiter[0], s.quote) || s.odd
	marks[whole] &= 1<<rest - 1
	if s.escape && s.odd {
		hidden = s.unmarkEscaped(marks, data)
	}
	if s.lineEnd != anyEnd {
		hidden = s.unmarkBareEnds(marks, data) || hidden
	}
	if len(s.delimiter) > 1 {
		unmarkOthers(marks, data, s.delimiter)
	}
	s.marks, s.hidden = marks, hidden
}

func unmark(marks []uint64, at int) { marks[at/blockSize] &^= 1 << (at % blockSize) }

// find is the place of the next c from data[from] on, or the end of the data.
func find(data []byte, from int, c byte) int {
	if found := bytes.IndexByte(data[min(from, len(data)):], c); found >= 0 {
		return from + found
	}
	return len(data)
}

func (s *syntax) unmarkEscaped(marks []uint64, data []byte) (hidden bool) {
	for at := find(data, 0, '\\') + 1; at < len(data); at = find(data, at+1, '\\') + 1 {
		unmark(marks, at)
		hidden = hidden || isLineEnd(data[at])
		if s.lineEnd != onlyLF && hasPrefix(data[at:], "\r\n") {
			unmark(marks, at+1)
		}
	}
	return hidden
}

func (s *syntax) unmarkBareEnds(marks []uint64, data []byte) (hidden bool) {
	for at := find(data, 0, '\r'); at < len(data); at = find(data, at+1, '\r') {
		if s.lineEnd == onlyLF || !hasPrefix(data[at:], "\r\n") {
			unmark(marks, at)
			hidden = true
		}
	}
	if s.lineEnd == onlyLF {
		return hidden
	}
	// An LF that ends the file has been added by an editor, and is no part of the last value.
	for at := find(data, 0, '\n'); at < len(data)-1; at = find(data, at+1, '\n') {
		if at == 0 || data[at-1] != '\r' {
			unmark(marks, at)
			hidden = true
		}
	}
	return hidden
}

// unmarkOthers clears the characters that only start like a delimiter of several bytes, or lie inside one.
func unmarkOthers(marks []uint64, data []byte, delimiter string) {
	free := 0
	for i, word := range marks {
		for ; word != 0; word &= word - 1 {
			switch at := i*blockSize + bits.TrailingZeros64(word); {
			case data[at] != delimiter[0]:
			case at >= free && hasPrefix(data[at:], delimiter):
				free = at + len(delimiter)
			default:
				unmark(marks, at)
			}
		}
	}
}

// markWords marks len(marks) blocks of data, eight bytes at a time.
func markWords(marks []uint64, data []byte, delimiter, quote byte) {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	// differs sets the top bit of each byte of w that is not c.
	differs := func(w uint64, c byte) uint64 {
		w ^= ones * uint64(c)
		return w&low + low | w
	}
	for i := range marks {
		block, found := data[i*blockSize:][:blockSize], uint64(0)
		for at := 0; at < blockSize; at += 8 {
			w := binary.LittleEndian.Uint64(block[at:])
			tops := ^(differs(w, delimiter)&differs(w, quote)&differs(w, '\n')&differs(w, '\r') | low)
			found |= (tops >> 7 * 0x0102040810204080 >> 56) << at
		}
		marks[i] = found
	}
}

// listWords writes the place of each mark, counting from base, and counts them. places must have
// room for one block more than there are marks.
func listWords(places []uint32, marks []uint64, base uint32) (count int) {
	for _, word := range marks {
		for ; word != 0; word &= word - 1 {
			places[count] = base + uint32(bits.TrailingZeros64(word))
			count++
		}
		base += blockSize
	}
	return count
}
