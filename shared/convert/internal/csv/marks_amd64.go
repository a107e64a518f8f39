package csv

import "golang.org/x/sys/cpu"

//go:noescape
func markAVX2(marks []uint64, data []byte, delimiter, quote byte) (odd bool)

// markBlocks is markWords, and also says whether the blocks may hold a backslash or the start of a
// formula. data must have a byte more than the blocks.
func markBlocks(marks []uint64, data []byte, delimiter, quote byte) (odd bool) {
	if !cpu.X86.HasAVX2 {
		markWords(marks, data, delimiter, quote)
		return true
	}
	return markAVX2(marks, data[:len(marks)*blockSize+1:len(data)], delimiter, quote)
}

// listBlocks is listWords without a branch for each mark, whose number cannot be predicted.
//
//go:noescape
func listBlocks(places []uint32, marks []uint64, base uint32) int

func listMarks(places []uint32, marks []uint64, base uint32) int {
	if !cpu.X86.HasPOPCNT {
		return listWords(places, marks, base)
	}
	return listBlocks(places[:(len(marks)+1)*blockSize], marks, base)
}
