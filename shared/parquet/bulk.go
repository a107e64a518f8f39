package parquet

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
)

// storesAsIs reports whether the feed's values need no conversion for a vector, and no test that a
// table's own file could fail.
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

// fillAsIs is fill for such a feed, a slab at a time. It leaves the vector empty, and returns false,
// if a string is not UTF-8.
func (f *feed) fillAsIs(to *column.Vector, from *values) bool {
	switch to.Storage {
	case column.Ints:
		to.Ints = append(to.Ints, from.numbers...)
	case column.Floats:
		added := extend(&to.Floats, len(from.numbers))
		for i, bits := range from.numbers {
			added[i] = math.Float64frombits(uint64(bits))
		}
	default:
		size, whole := 0, true
		for _, blob := range from.blobs {
			size += len(blob)
		}
		at := len(to.Bytes)
		to.Bytes = slices.Grow(to.Bytes, size)[:at+size]
		out, ends := to.Bytes[:cap(to.Bytes)], extend(&to.Ends, len(from.blobs))
		for i, blob := range from.blobs {
			whole = whole && (len(blob) == 0 || utf8.RuneStart(blob[0]))
			at += copy(out[at:], blob)
			ends[i] = uint32(at)
		}
		if f.from.scalar.form == textForm && (!whole || !utf8.Valid(to.Bytes)) {
			to.Reset()
			return false
		}
	}
	if to.Nulls = len(from.defs) - to.Values(); to.Nulls > 0 {
		for _, def := range from.defs {
			to.Def = append(to.Def, f.levels[def])
		}
	}
	return true
}
