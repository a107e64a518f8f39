package inflate

import (
	"bytes"
	"io"
	"math/bits"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// wideBlock is Deflate64 in the fixed codes, with literals and with matches of every length and distance.
func wideBlock(seed uint64, size int) (stream, text []byte) {
	r, word, count := rand.New(rand.NewPCG(seed, 0)), 0, 0
	put := func(value, n int) {
		for word, count = word|value<<count, count+n; count >= 8; word, count = word>>8, count-8 {
			stream = append(stream, byte(word))
		}
	}
	put(0b011, 3)
	for len(text) < size {
		for range 1 + r.IntN(300) {
			text = append(text, byte(r.IntN(128)))
			put(int(bits.Reverse8(0x30+text[len(text)-1])), 8)
		}
		length, back := 3, r.IntN(min(len(text), 1<<(1+r.IntN(16))))
		if r.IntN(4) > 0 {
			put(int(bits.Reverse8(1<<1)), 7)
		} else {
			length += r.IntN(1 << (1 + r.IntN(16)))
			put(int(bits.Reverse8(0xc0+285-280)), 8)
			put(length-3, 16)
		}
		extra := max(0, bits.Len(uint(back))-2)
		put(int(bits.Reverse8(uint8(2*extra+back>>extra)<<3)), 5)
		put(back&(1<<extra-1), extra)
		for range length {
			text = append(text, text[len(text)-back-1])
		}
	}
	put(0, 7+7)
	return stream, text
}

func TestDeflate64(t *testing.T) {
	for seed := range uint64(10) {
		stream, text := wideBlock(seed, 2<<20)
		r := NewReader64(iotest.HalfReader(bytes.NewReader(stream)))
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, text) || r.Close() != nil {
			t.Fatalf("seed %d: %d bytes of %d, and %v", seed, len(got), len(text), err)
		}
		// Neither may leave its codes to the other.
		agree(t, fixedBlocks(someLines(10)))
		if _, err := io.ReadAll(NewReader64(bytes.NewReader(stream[:len(stream)/2]))); err == nil {
			t.Errorf("seed %d: half of it is taken for the whole", seed)
		}
	}
}

func FuzzDeflate64(f *testing.F) {
	stream, _ := wideBlock(1, 2000)
	f.Add(stream)
	f.Fuzz(func(t *testing.T, stream []byte) {
		read := func(in io.Reader) ([]byte, error) {
			r := NewReader64(in)
			defer r.Close()
			return io.ReadAll(io.LimitReader(r, 1<<20))
		}
		whole, err := read(bytes.NewReader(stream))
		if slowly, slowErr := read(iotest.OneByteReader(bytes.NewReader(stream))); (err == nil) != (slowErr == nil) || err == nil && !bytes.Equal(whole, slowly) {
			t.Errorf("%d bytes and %v at once, but %d and %v byte by byte", len(whole), err, len(slowly), slowErr)
		}
	})
}
