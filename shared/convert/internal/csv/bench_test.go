package csv

import (
	"bytes"
	"testing"
)

// BenchmarkMarks sets the processor's own instructions beside the portable code.
func BenchmarkMarks(b *testing.B) {
	data := bytes.Repeat([]byte("1000001,2026-01-31,\"some text\",\n"), 1<<14)
	marks := make([]uint64, len(data)/blockSize-1)
	for name, mark := range map[string]func(){
		"native":   func() { markBlocks(marks, data, ',', '"') },
		"portable": func() { markWords(marks, data, ',', '"') },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				mark()
			}
		})
	}
}
