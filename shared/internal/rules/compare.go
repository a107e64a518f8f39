package rules

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// comparison orders the i-th value of a and the j-th of b, as -1, 0 or +1.
type comparison func(a *column.Vector, i int, b *column.Vector, j int) int

func isNumeric(t schema.Type) bool {
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Decimal, schema.Float, schema.Double:
		return true
	}
	return false
}

func isTemporal(t schema.Type) bool {
	return t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}

// comparer chooses how values of two types are compared: exactly, unless one of them is a float.
func comparer(a, b schema.Type) (comparison, error) {
	left, right := column.StorageOf(a), column.StorageOf(b)
	numbers := isNumeric(a) && isNumeric(b)
	switch {
	case numbers && (left == column.Floats || right == column.Floats):
		return compareFloats, nil
	case numbers && (a.Scale != b.Scale || left == column.Wide || right == column.Wide):
		return compareDecimals, nil
	case numbers, left == column.Ints && a.Kind == b.Kind:
		return func(a *column.Vector, i int, b *column.Vector, j int) int { return cmp.Compare(a.Ints[i], b.Ints[j]) }, nil
	case isTemporal(a) && isTemporal(b):
		return compareTimes, nil
	case left == column.Bytes && right == column.Bytes:
		return func(a *column.Vector, i int, b *column.Vector, j int) int {
			return bytes.Compare(a.BytesAt(i), b.BytesAt(j))
		}, nil
	}
	return nil, fmt.Errorf("it compares %s with %s", a, b)
}

// compareFloats follows Spark, where NaN equals itself and is above all else.
func compareFloats(a *column.Vector, i int, b *column.Vector, j int) int {
	x, y := floatAt(a, i), floatAt(b, j)
	if math.IsNaN(x) || math.IsNaN(y) {
		return -cmp.Compare(x, y)
	}
	return cmp.Compare(x, y)
}

func floatAt(v *column.Vector, i int) float64 {
	switch {
	case v.Storage == column.Floats:
		return v.Floats[i]
	case v.Type.Kind != schema.Decimal:
		return float64(v.Ints[i])
	}
	f, _ := strconv.ParseFloat(v.Text(i), 64) // A decimal's text is always a number in range.
	return f
}

func compareDecimals(a *column.Vector, i int, b *column.Vector, j int) int {
	if a.Type.Scale > b.Type.Scale {
		return -compareDecimals(b, j, a, i)
	}
	x, y, shift := unscaledAt(a, i), unscaledAt(b, j), int32(b.Type.Scale-a.Type.Scale)
	if shift == 0 || shift < maxPrecision && x.FitsInPrecision(maxPrecision-shift) {
		return x.IncreaseScaleBy(shift).Cmp(y)
	}
	return new(big.Int).Mul(x.BigInt(), decimal128.GetScaleMultiplier(int(shift)).BigInt()).Cmp(y.BigInt())
}

func unscaledAt(v *column.Vector, i int) decimal128.Num {
	if v.Storage == column.Wide {
		return v.Wide[i]
	}
	return decimal128.FromI64(v.Ints[i])
}

// compareTimes takes a date as its midnight, and a time without a zone as UTC.
func compareTimes(a *column.Vector, i int, b *column.Vector, j int) int {
	microseconds := func(v *column.Vector, i int) decimal128.Num {
		if v.Type.Kind == schema.Date {
			return unscaledAt(v, i).Mul(decimal128.FromI64(24 * 60 * 60 * 1_000_000))
		}
		return unscaledAt(v, i)
	}
	return microseconds(a, i).Cmp(microseconds(b, j))
}
