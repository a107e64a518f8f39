//go:build !amd64

package csv

func markBlocks(marks []uint64, data []byte, delimiter, quote byte) (odd bool) {
	markWords(marks, data, delimiter, quote)
	return true
}

func listMarks(places []uint32, marks []uint64, base uint32) int {
	return listWords(places, marks, base)
}
