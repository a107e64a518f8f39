package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// tally gathers the statistics of values that have been read, for each leaf of a batch.
type tally struct {
	leaves []datafile.LeafStats
	// both is room for the old bounds of a leaf beside the new.
	both column.Vector
}

// newTally gives no Bounds to the leaves of a column that is not kept, and passes over them.
func newTally(fields []schema.Field, kept []*node) *tally {
	t := &tally{}
	for i, c := range column.NewBatch(fields).Columns {
		for _, leaf := range c.Leaves {
			var stats datafile.LeafStats
			if kept[i] != nil {
				stats.Bounds = new(leaf.Like())
			}
			t.leaves = append(t.leaves, stats)
		}
	}
	return t
}

func (t *tally) add(batch *column.Batch) {
	for i, leaf := range batch.Leaves[:len(t.leaves)] {
		if leaf.MaxRep == 0 && t.leaves[i].Bounds != nil {
			t.widen(i, int64(leaf.Nulls), leaf)
		}
	}
}

func (t *tally) hasNaN() bool {
	return slices.ContainsFunc(t.leaves, func(leaf datafile.LeafStats) bool {
		return leaf.Bounds != nil && slices.ContainsFunc(leaf.Bounds.Floats, math.IsNaN)
	})
}

func (t *tally) merge(other *tally) {
	for i, leaf := range other.leaves {
		if leaf.Bounds != nil {
			t.widen(i, leaf.Nulls, leaf.Bounds)
		}
	}
}

func (t *tally) widen(leaf int, nulls int64, more *column.Vector) {
	known, both := &t.leaves[leaf], &t.both
	both.Reset()
	both.Storage = more.Storage
	appendExtremes(both, known.Bounds)
	appendExtremes(both, more)
	known.Bounds.Reset()
	appendExtremes(known.Bounds, both)
	known.Nulls += nulls
}

func appendExtremes(to, from *column.Vector) {
	if from.Values() > 0 {
		least, greatest := from.Extremes()
		to.AppendValue(from, least)
		to.AppendValue(from, greatest)
	}
}

// footerNulls is the number of a leaf's nulls by the footer, or -1 if that is not to be trusted.
func (f *opened) footerNulls(leaf *node) (nulls int64) {
	if leaf.def == 0 {
		return 0
	}
	// Writers disagree on what counts as null inside arrays, and Arrow long miscounted inside structs.
	writer := f.meta.WriterVersion()
	if leaf.rep > 0 || len(f.meta.Schema.Column(leaf.first).ColumnPath()) > 1 && strings.HasPrefix(writer.App, "parquet-cpp") && writer.Version.Major < 6 {
		return -1
	}
	for _, group := range f.meta.RowGroups {
		stats := group.Columns[leaf.first].MetaData.Statistics
		if group.NumRows == 0 {
			continue
		}
		if stats == nil || stats.NullCount == nil || *stats.NullCount < 0 || *stats.NullCount > group.NumRows {
			return -1
		}
		nulls += *stats.NullCount
	}
	return nulls
}

// footerBounds adds the bounds of each row group to an empty vector, and reports whether they can
// be trusted to enclose all values. Those of floats cannot, as they pass over NaN.
func (f *opened) footerBounds(to *column.Vector, feed *feed) bool {
	leaf := feed.from
	described := f.meta.Schema.Column(leaf.first)
	physical, form := described.PhysicalType(), leaf.scalar.form
	// Before column orders, writers compared everything as signed numbers or signed bytes.
	signed := !leaf.scalar.unsigned && (physical == parquet.Types.Int32 || physical == parquet.Types.Int64 || physical == parquet.Types.Boolean)
	ordered := leaf.first < len(f.meta.ColumnOrders) && f.meta.ColumnOrders[leaf.first].IsSetTYPE_ORDER() &&
		f.meta.WriterVersion().HasCorrectStatistics(physical, described.LogicalType(), metadata.EncodedStatistics{}, described.SortOrder())
	if trusted := signed || ordered && (form == textForm || form == decimalForm); leaf.rep > 0 || form == floatForm || !trusted {
		return false
	}
	for _, group := range f.meta.RowGroups {
		stats := group.Columns[leaf.first].MetaData.Statistics
		if group.NumRows == 0 || stats != nil && stats.GetNullCount() == group.NumRows {
			continue
		}
		if stats == nil {
			return false
		}
		bounds := [2][]byte{stats.MinValue, stats.MaxValue}
		if signed && stats.MinValue == nil {
			bounds = [2][]byte{stats.Min, stats.Max}
		}
		pair := to.Like()
		for _, bound := range bounds {
			if decoded, sound := decodeBound(bound, physical, described.TypeLength()); !sound || feed.convert(&pair, &decoded, 0) != "" {
				return false
			}
		}
		if least, _ := pair.Extremes(); least != 0 {
			return false
		}
		appendExtremes(to, &pair)
	}
	return true
}

func decodeBound(bound []byte, physical parquet.Type, fixedLength int) (_ values, sound bool) {
	switch {
	case physical == parquet.Types.Boolean && len(bound) == 1:
		return values{numbers: []int64{int64(bound[0])}}, bound[0] <= 1
	case physical == parquet.Types.Int32 && len(bound) == 4:
		return values{numbers: []int64{int64(int32(binary.LittleEndian.Uint32(bound)))}}, true
	case physical == parquet.Types.Int64 && len(bound) == 8:
		return values{numbers: []int64{int64(binary.LittleEndian.Uint64(bound))}}, true
	}
	sound = physical == parquet.Types.ByteArray && bound != nil || physical == parquet.Types.FixedLenByteArray && len(bound) == fixedLength
	return oneBlob(bound), sound
}

// footerBelies reports whether the values that were read contradict the footer's statistics.
// Engines skip row groups by those, so such a file is not copied in.
func (f *opened) footerBelies(feed *feed, read datafile.LeafStats) bool {
	if nulls := f.footerNulls(feed.from); nulls >= 0 && nulls != read.Nulls {
		return true
	}
	claimed := read.Bounds.Like()
	if !f.footerBounds(&claimed, feed) || read.Bounds.Values() == 0 {
		return false
	}
	count := claimed.Values()
	appendExtremes(&claimed, read.Bounds)
	least, greatest := claimed.Extremes()
	return max(least, greatest) >= count
}
