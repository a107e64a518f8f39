package column

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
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
		if least, greatest := v.Extremes(); least != slices.Index(texts, slices.Min(texts)) || greatest != slices.Index(texts, slices.Max(texts)) {
			t.Fatalf("got %d and %d of %q", least, greatest, texts)
		}
	}
}

func TestNumberExtremesAreThoseOfAPlainSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		ints, floats, wide := Vector{Storage: Ints}, Vector{Storage: Floats}, Vector{Storage: Wide}
		for range 1 + r.IntN(8) {
			n := []int64{math.MinInt64, -2, -1, 0, 1, math.MaxInt64}[r.IntN(6)]
			ints.Ints, wide.Wide = append(ints.Ints, n), append(wide.Wide, decimal128.New(n/2, r.Uint64N(3)<<62))
			floats.Floats = append(floats.Floats, []float64{math.NaN(), math.Inf(-1), -1, 0, 0.5, math.Inf(1)}[r.IntN(6)])
		}
		checkExtremes(t, &ints, ints.Ints, cmp.Compare)
		checkExtremes(t, &floats, floats.Floats, cmp.Compare)
		checkExtremes(t, &wide, wide.Wide, decimal128.Num.Cmp)
	}
}

func checkExtremes[T comparable](t *testing.T, v *Vector, values []T, order func(a, b T) int) {
	t.Helper()
	first := func(wanted T) int {
		return slices.IndexFunc(values, func(value T) bool { return order(value, wanted) == 0 })
	}
	if least, greatest := v.Extremes(); least != first(slices.MinFunc(values, order)) || greatest != first(slices.MaxFunc(values, order)) {
		t.Fatalf("got %d and %d of %v", least, greatest, values)
	}
}
