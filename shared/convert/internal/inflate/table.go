package inflate

import (
	"math/bits"
	"slices"
)

const (
	// A code longer than a table's first level is found in a second, of the bits that are left.
	longestCode, litBits, distBits = 15, 11, 8
	// The sizes are powers of two, so that a mask stands in for a check of bounds.
	litSize, distSize = 8192, 4096

	litSymbols, distSymbols = 286, 30
)

// An entry of a table has, from its low end: a byte with the bits of the code and its extra bits
// together, four bits with those of the code alone, the flags, and the value.
const (
	isLiteral = 1 << 12
	isLink    = 1 << 13
	isEnd     = 1 << 14
	isBad     = 1 << 15
	isSpecial = isLink | isEnd | isBad
	// isLong starts one of Deflate64's long matches.
	isLong = isEnd | isBad
)

// litMeaning gives the entry of a literal, a length or the end, without the bits of its code.
func litMeaning(symbol uint32) uint32 {
	switch n := symbol - 257; {
	case symbol < 256:
		return symbol<<16 | isLiteral
	case symbol == 256:
		return isEnd
	case n < 8:
		return (n + 3) << 16
	case n < 28:
		extra := n/4 - 1
		return (3+(4+n%4)<<extra)<<16 | extra
	case n == 28:
		return 258 << 16
	}
	return isBad
}

func litMeaning64(symbol uint32) uint32 {
	if symbol == litSymbols-1 {
		return isLong
	}
	return litMeaning(symbol)
}

func distMeaning(symbol uint32) uint32 {
	if symbol >= distSymbols {
		return isBad
	}
	return distMeaning64(symbol)
}

func distMeaning64(symbol uint32) uint32 {
	if symbol < 4 {
		return (symbol + 1) << 16
	}
	extra := symbol/2 - 1
	return (1+(2+symbol%2)<<extra)<<16 | extra
}

func lengthMeaning(symbol uint32) uint32 { return symbol << 16 }

// build fills a table from the lengths of the symbols' codes. It reports whether they make a code:
// a complete one, none at all, or a single one of one bit.
func build(table []uint32, first uint, lengths []uint8, meaning func(uint32) uint32) bool {
	var counts, next [longestCode + 2]uint32
	for _, length := range lengths {
		counts[length]++
	}
	for length := 1; length <= longestCode; length++ {
		next[length+1] = (next[length] + counts[length]) << 1
	}
	if used := len(lengths) - int(counts[0]); next[longestCode+1] != 1<<(longestCode+1) {
		if used > 1 || used != int(counts[1]) {
			return false
		}
	}
	// Short codes repeat all through the first level, so only their share of it is worked out.
	width := first
	for width > 1 && !slices.ContainsFunc(counts[width:], func(count uint32) bool { return count > 0 }) {
		width--
	}
	for i := range table[:1<<width] {
		table[i] = isBad
	}
	free, second := uint32(1)<<first, longestCode-first
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		code, size := uint32(bits.Reverse16(uint16(next[length]))>>(16-length)), uint32(length)
		next[length]++
		level := table[:1<<width]
		if uint(length) > first {
			link := &table[code&(1<<first-1)]
			if *link&isLink == 0 {
				*link, free = free<<16|isLink, free+1<<second
			}
			level, code, size = table[*link>>16:][:1<<second], code>>first, size-uint32(first)
		}
		entry := meaning(uint32(symbol)) + size<<8 + size
		for ; code < uint32(len(level)); code += 1 << size {
			level[code] = entry
		}
	}
	for ; width < first; width++ {
		copy(table[1<<width:], table[:1<<width])
	}
	return true
}
