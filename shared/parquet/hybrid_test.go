package parquet

import (
	"slices"
	"testing"
)

func withSlack(data ...byte) []byte { return slices.Grow(data, slack) }

// The first two are the examples in Parquet's Encodings.md.
func TestLevelsAndIndexesAreReadInAnySteps(t *testing.T) {
	counting := []uint32{0, 1, 2, 3, 4, 5, 6, 7}
	old, _ := cutOldLevels([]byte{0b00000101, 0b00111001, 0b01110111}, 8, 3)
	for name, c := range map[string]struct {
		from hybrid
		want []uint32
	}{
		"packed":                 {hybrid{width: 3, rest: withSlack(3, 0b10001000, 0b11000110, 0b11111010)}, counting},
		"deprecated":             {old, counting},
		"repeated, then packed":  {hybrid{width: 1, rest: withSlack(3<<1, 1, 3, 0b10)}, []uint32{1, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0}},
		"without its padding":    {hybrid{width: 32, rest: withSlack(3, 1, 0, 0, 0x80, 2, 0, 0, 0)}, []uint32{1<<31 + 1, 2}},
		"no bits":                {hybrid{rest: withSlack(2<<1, 3)}, make([]uint32, 10)},
		"a value that is cut":    {hybrid{width: 9, rest: withSlack(2<<1, 1)}, nil},
		"a value that's too big": {hybrid{width: 1, rest: withSlack(2<<1, 2)}, nil},
		"an empty run":           {hybrid{width: 1, rest: withSlack(0, 1, 2, 1)}, nil},
	} {
		for _, step := range []int{1, 3, 5, 64} {
			from, got := c.from, make([]uint32, len(c.want))
			for piece := range slices.Chunk(got, step) {
				if _, err := readHybrid(&from, piece); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
			if _, err := readHybrid(&from, make([]uint32, 1)); err == nil || !slices.Equal(got, c.want) {
				t.Errorf("%s in steps of %d: got %v, and past the end the error %v", name, step, got, err)
			}
		}
	}
}
