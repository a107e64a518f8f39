package value

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
)

func TestTextsComeBackWithOneQuoteForTwo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var data []byte
		var cells []Span
		var want []string
		size := 0
		for range r.IntN(12) {
			text, rarity := make([]byte, r.IntN(1<<r.IntN(9))), 1+r.IntN(100)
			for i := range text {
				if text[i] = byte('a' + r.IntN(26)); r.IntN(rarity) == 0 {
					text[i] = '"'
				}
			}
			written, quote := string(text), ""
			if r.IntN(2) == 0 {
				written, quote = strings.ReplaceAll(written, `"`, `""`), `"`
			}
			start := len(data) + len(quote)
			data, size = append(data, quote+written+quote+","...), size+len(written)
			cells, want = append(cells, Span{Start: uint32(start), End: uint32(start + len(written))}), append(want, string(text))
		}
		quick, plain := &column.Vector{Bytes: []byte("first"), Ends: []uint32{5}}, &column.Vector{Bytes: make([]byte, size), Ends: make([]uint32, len(cells))}
		AppendTexts(quick, data, cells, size, '"')
		end := copyTextsPlainly(plain.Bytes, plain.Ends, 0, data, cells, '"')
		for i, text := range want {
			if got, plainly := string(quick.BytesAt(i+1)), string(plain.BytesAt(i)); got != text || plainly != text {
				t.Fatalf("value %d of %q: got %q and %q, want %q", i, data, got, plainly, text)
			}
		}
		if all := strings.Join(want, ""); string(quick.Bytes) != "first"+all || end != len(all) {
			t.Fatalf("%q: got %q, and an end of %d", data, quick.Bytes, end)
		}
	}
}
