package column

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTextExtremesAreThoseOfAPlainSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		v, texts, stem := Vector{Storage: Bytes}, make([]string, 1+r.IntN(40)), strings.Repeat("a", r.IntN(40))
		for i := range texts {
			texts[i] = stem[:len(stem)-r.IntN(min(len(stem), 2)+1)]
			for range r.IntN(4) {
				texts[i] += []string{"\x00", "a", " ", "\xff"}[r.IntN(4)]
			}
			v.AppendBytes([]byte(texts[i]))
		}
		if least, greatest := v.TextExtremes(); least != slices.Index(texts, slices.Min(texts)) || greatest != slices.Index(texts, slices.Max(texts)) {
			t.Fatalf("got %d and %d of %q", least, greatest, texts)
		}
	}
}
