package parquet

import (
	"math"
	"slices"
	"unicode/utf8"

	simdutf8 "github.com/segmentio/asm/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// storesAsIs reports whether the feed's values need no conversion for a vector.
func (f *feed) storesAsIs(to *column.Vector) bool {
	if f.convert == nil || f.from.rep > 0 {
		return false
	}
	s := &f.from.scalar
	if !s.native || s.calendar != gregorian || s.delta.String() != to.Type.String() {
		return false
	}
	return s.form != decimalForm && to.Storage != column.Wide
}

// inRange reports whether numbers are all that their type says they are. Parquet stores small ones in larger words.
func inRange(numbers []int64, t schema.Type) bool {
	most := integerMax[t.Kind]
	if t.Kind == schema.Decimal {
		most = int64(math.Pow10(t.Precision)) - 1
	} else if t.Kind != schema.Byte && t.Kind != schema.Short {
		return true
	}
	return !slices.ContainsFunc(numbers, func(n int64) bool { return n > most || n < -most })
}

// fillAsIs is fill for such a feed, a slab at a time. It leaves the vector empty, and returns false,
// if a string is not UTF-8 or a number may be out of range.
func (f *feed) fillAsIs(to *column.Vector, from *values) bool {
	switch to.Storage {
	case column.Ints:
		if !inRange(from.numbers, to.Type) {
			return false
		}
		to.Ints = append(to.Ints, from.numbers...)
	case column.Floats:
		added := extend(&to.Floats, len(from.numbers))
		for i, bits := range from.numbers {
			added[i] = math.Float64frombits(uint64(bits))
		}
	default:
		if f.from.scalar.form == textForm && !from.isText() {
			return false
		}
		to.Bytes, to.Ends = append(to.Bytes, from.bytes...), append(to.Ends, from.ends...)
	}
	if to.Nulls = len(from.defs) - to.Values(); to.Nulls > 0 {
		added := extend(&to.Def, len(from.defs))
		for i, def := range from.defs {
			added[i] = f.levels[def]
		}
	}
	return true
}

// isText reports whether each blob is UTF-8: all together are, and none starts inside a character.
func (v *values) isText() bool {
	for _, end := range v.ends {
		if int(end) < len(v.bytes) && !utf8.RuneStart(v.bytes[end]) {
			return false
		}
	}
	return simdutf8.Valid(v.bytes)
}
