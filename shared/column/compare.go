package column

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Comparison orders the i-th value of a and the j-th of b, as -1, 0 or +1.
type Comparison func(a *Vector, i int, b *Vector, j int) int

// Comparer chooses how values of two types are compared: exactly, unless one of them is a float.
func Comparer(a, b schema.Type) (Comparison, error) {
	left, right := StorageOf(a), StorageOf(b)
	numbers := a.Numeric() && b.Numeric()
	switch {
	case numbers && (left == Floats || right == Floats):
		return compareFloats, nil
	case numbers && (a.Scale != b.Scale || left == Wide || right == Wide):
		return compareDecimals, nil
	case numbers, left == Ints && a.Kind == b.Kind:
		return func(a *Vector, i int, b *Vector, j int) int { return cmp.Compare(a.Ints[i], b.Ints[j]) }, nil
	case a.Temporal() && b.Temporal():
		return compareTimes, nil
	case left == Bytes && right == Bytes:
		return func(a *Vector, i int, b *Vector, j int) int {
			return bytes.Compare(a.BytesAt(i), b.BytesAt(j))
		}, nil
	}
	return nil, fmt.Errorf("it compares %s with %s", a, b)
}

// compareFloats follows Spark, where NaN equals itself and is above all else.
func compareFloats(a *Vector, i int, b *Vector, j int) int {
	x, y := floatAt(a, i), floatAt(b, j)
	if math.IsNaN(x) || math.IsNaN(y) {
		return -cmp.Compare(x, y)
	}
	return cmp.Compare(x, y)
}

func floatAt(v *Vector, i int) float64 {
	switch {
	case v.Storage == Floats:
		return v.Floats[i]
	case v.Type.Kind != schema.Decimal:
		return float64(v.Ints[i])
	}
	f, _ := strconv.ParseFloat(v.Text(i), 64) // A decimal's text is always a number in range.
	return f
}

func compareDecimals(a *Vector, i int, b *Vector, j int) int {
	if a.Type.Scale > b.Type.Scale {
		return -compareDecimals(b, j, a, i)
	}
	x, y, shift := unscaledAt(a, i), unscaledAt(b, j), int32(b.Type.Scale-a.Type.Scale)
	if shift == 0 || shift < schema.MaxPrecision && x.FitsInPrecision(schema.MaxPrecision-shift) {
		return x.IncreaseScaleBy(shift).Cmp(y)
	}
	return new(big.Int).Mul(x.BigInt(), decimal128.GetScaleMultiplier(int(shift)).BigInt()).Cmp(y.BigInt())
}

func unscaledAt(v *Vector, i int) decimal128.Num {
	if v.Storage == Wide {
		return v.Wide[i]
	}
	return decimal128.FromI64(v.Ints[i])
}

// compareTimes takes a date as its midnight, and a time without a zone as UTC.
func compareTimes(a *Vector, i int, b *Vector, j int) int {
	microseconds := func(v *Vector, i int) decimal128.Num {
		if v.Type.Kind == schema.Date {
			return unscaledAt(v, i).Mul(decimal128.FromI64(24 * 60 * 60 * 1_000_000))
		}
		return unscaledAt(v, i)
	}
	return microseconds(a, i).Cmp(microseconds(b, j))
}
