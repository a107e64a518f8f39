//go:build !amd64

package csv

func markBlocks(marks []uint64, data []byte, delimiter byte) { markWords(marks, data, delimiter) }
