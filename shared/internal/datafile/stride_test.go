package datafile

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

func TestStrideSnappyIsSnappyOrNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		levels, count, width := random.IntN(300), random.IntN(200), random.IntN(65)
		body, base := make([]byte, levels), random.Uint64()
		for range count {
			body = binary.LittleEndian.AppendUint64(body, base^random.Uint64()>>(64-random.IntN(width+1)))
		}
		packed := strideSnappy(nil, body, count)
		if packed == nil {
			if width <= 32 && count >= 2 {
				t.Fatalf("gave up on %d values that differ in %d bits", count, width)
			}
			continue
		}
		if unpacked, err := snappy.DecodeStrict(nil, packed); err != nil || !bytes.Equal(unpacked, body) {
			t.Fatalf("%d values of %d bits after %d bytes do not come back: %v", count, width, levels, err)
		}
	}
}
