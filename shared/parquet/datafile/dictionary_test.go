package datafile

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
)

// checkNumbers fails unless the dictionary takes the vector, and each index then leads to its value.
func checkNumbers(t *testing.T, d *dictionary, v *column.Vector) {
	t.Helper()
	e := newEncoder(codec{})
	if !d.number(e, v, math.MaxInt32) {
		t.Fatalf("it has given up at %d values", len(d.keys))
	}
	for i, place := range e.indexes {
		if got, want := scalarAt(&d.values, int(place)), scalarAt(v, i); got != want {
			t.Fatalf("value %d is %v, and was numbered as %v", i, want, got)
		}
	}
}

func TestIntegersKeepTheirPlacesWhereverTheyMove(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	d := newDictionary(&column.Vector{Storage: column.Ints})
	for range 300 {
		distinct, centre := map[int64]bool{}, []int64{0, -500, 19_000, math.MaxInt64 - 20, math.MinInt64 + 20}[r.IntN(5)]
		for range 1 + r.IntN(6) {
			v, spread := &column.Vector{Storage: column.Ints}, []int64{1, 10, 300, 1 << 40}[r.IntN(4)]
			centre += r.Int64N(60) - 30
			for range r.IntN(400) {
				v.Ints = append(v.Ints, centre+r.Int64N(spread))
				distinct[v.Ints[len(v.Ints)-1]] = true
			}
			checkNumbers(t, d, v)
		}
		if len(d.keys) != len(distinct) {
			t.Fatalf("it has %d values for %d distinct ones", len(d.keys), len(distinct))
		}
		d = d.emptied()
	}
}

func TestAFullDictionaryNumbersItsLastInteger(t *testing.T) {
	v := &column.Vector{Storage: column.Ints}
	for i := range int64(2 * maxDictionaryValues) {
		v.Ints = append(v.Ints, i%maxDictionaryValues)
	}
	checkNumbers(t, newDictionary(v), v)
}

func TestOnlyEqualTextsShareANumber(t *testing.T) {
	for _, texts := range []string{"ab ab ab ab ab", "ab ab ab ab ac", "ac ab ab", "a aa a", "aa a aaa", "  ", "a"} {
		v := &column.Vector{Storage: column.Bytes}
		for text := range strings.SplitSeq(texts, " ") {
			v.AppendBytes([]byte(text))
		}
		checkNumbers(t, newDictionary(v), v)
	}
}
