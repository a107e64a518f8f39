package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// blockSize is the bytes that one word of marks stands for.
const blockSize = 64

// markAll gives a bit for each byte of data, set for a quote, CR, LF or the start of a delimiter.
func markAll(marks []uint64, data []byte, delimiter string) []uint64 {
	whole := len(data) / blockSize
	marks = slices.Grow(marks[:0], whole+1)[:whole+1]
	markBlocks(marks[:whole], data, delimiter[0])
	var tail [blockSize]byte
	rest := copy(tail[:], data[whole*blockSize:])
	markBlocks(marks[whole:], tail[:], delimiter[0])
	marks[whole] &= 1<<rest - 1
	if len(delimiter) > 1 {
		unmarkOthers(marks, data, []byte(delimiter))
	}
	return marks
}

// unmarkOthers clears the characters that only start like a delimiter of several bytes.
func unmarkOthers(marks []uint64, data, delimiter []byte) {
	for i, word := range marks {
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word)
			if text := data[i*blockSize+bit:]; text[0] == delimiter[0] && !bytes.HasPrefix(text, delimiter) {
				marks[i] &^= 1 << bit
			}
		}
	}
}

// markWords marks len(marks) blocks of data, eight bytes at a time.
func markWords(marks []uint64, data []byte, delimiter byte) {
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
