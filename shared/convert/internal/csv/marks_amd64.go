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

// listAVX512 lists a block's marks all at once.
//
//go:noescape
func listAVX512(places []uint32, marks []uint64, base uint32, offsets *[blockSize]uint8) int

var blockOffsets = func() (all [blockSize]uint8) {
	for i := range all {
		all[i] = uint8(i)
	}
	return all
}()

func listMarks(places []uint32, marks []uint64, base uint32) int {
	switch places = places[:(len(marks)+1)*blockSize]; {
	case cpu.X86.HasAVX512VBMI2 && cpu.X86.HasAVX512BW:
		return listAVX512(places, marks, base, &blockOffsets)
	case cpu.X86.HasPOPCNT:
		return listBlocks(places, marks, base)
	}
	return listWords(places, marks, base)
}
