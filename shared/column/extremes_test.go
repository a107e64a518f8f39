package column

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTextExtremesAreTheFirstLeastAndGreatest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		v, texts := &Vector{Storage: Bytes}, make([]string, 1+random.IntN(8))
		stem := []string{"", "\x00\x00\x00\x00\x00\x00", "abcdef", "\xff\xff\xff\xff\xff\xff"}[random.IntN(4)]
		for i := range texts {
			texts[i] = stem
			for range random.IntN(4) {
				texts[i] += []string{"\x00", "\x08", "\xff"}[random.IntN(3)]
			}
			v.AppendBytes([]byte(texts[i]))
		}
		if least, greatest := v.TextExtremes(); least != slices.Index(texts, slices.Min(texts)) || greatest != slices.Index(texts, slices.Max(texts)) {
			t.Fatalf("%q gave %d and %d", texts, least, greatest)
		}
	}
}
