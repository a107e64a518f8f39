package rewrite

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	signBit = 1 << 63
	// cutLength is the least length at which writers cut a string in statistics.
	cutLength = 32
)

// AppendOrdered spells the i-th value of a vector so that the bytes compare as the values do in Spark.
func AppendOrdered(out []byte, v *column.Vector, i int) []byte {
	switch v.Storage {
	case column.Ints:
		return appendInt(out, v.Ints[i])
	case column.Floats:
		return binary.BigEndian.AppendUint64(out, OrderedFloat(v.Floats[i]))
	case column.Wide:
		return binary.BigEndian.AppendUint64(appendInt(out, v.Wide[i].HighBits()), v.Wide[i].LowBits())
	default:
		return append(out, v.BytesAt(i)...)
	}
}

// ReadOrdered adds to a vector the number that AppendOrdered has spelled, and returns what follows it.
func ReadOrdered(v *column.Vector, spelled []byte) []byte {
	word := binary.BigEndian.Uint64(spelled)
	switch {
	case v.Storage == column.Ints:
		v.Ints = append(v.Ints, int64(word^signBit))
	case v.Storage == column.Wide:
		v.Wide = append(v.Wide, decimal128.New(int64(word^signBit), binary.BigEndian.Uint64(spelled[8:])))
		return spelled[16:]
	case word&signBit == 0:
		v.Floats = append(v.Floats, math.Float64frombits(^word))
	default:
		v.Floats = append(v.Floats, math.Float64frombits(word^signBit))
	}
	return spelled[8:]
}

func appendInt(out []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(out, uint64(n)^signBit)
}

// OrderedFloat has one zero, and one NaN that is above all else.
func OrderedFloat(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | signBit
}

// Range is what the log says of a column's values in a file, spelled as by AppendOrdered.
type Range struct {
	// low and high are nil if it says nothing.
	low, high []byte
	// stem, unless nil, starts values that may lie above high: writers differ in how they end a maximum that they have cut.
	stem []byte
	// null says that the file has no value.
	null bool
}

// RangesOf reads a file's statistics and its partition.
func RangesOf(f schema.DataFile, fields ...schema.Field) []Range {
	var stats struct{ MinValues, MaxValues map[string]json.RawMessage }
	if json.Unmarshal([]byte(f.Stats), &stats) != nil {
		stats.MinValues = nil
	}
	ranges := make([]Range, len(fields))
	for i, field := range fields {
		name, r := field.PhysicalName(), &ranges[i]
		least, greatest := textOf(stats.MinValues[name]), textOf(stats.MaxValues[name])
		if text, partitions := f.Partition[name]; partitions {
			least, greatest, r.null = text, text, text == nil || *text == ""
		}
		r.low, r.high = bound(field.Type, least, 0), bound(field.Type, greatest, time.Millisecond)
		if field.Type.Kind == schema.String && len(r.high) >= cutLength {
			_, last := utf8.DecodeLastRune(r.high)
			r.stem = r.high[:len(r.high)-last]
		}
	}
	return ranges
}

// Overlaps reports whether the column can have a value from least to greatest. In any doubt it says yes.
func (r Range) Overlaps(least, greatest []byte) bool {
	if r.null || r.low == nil || r.high == nil {
		return !r.null
	}
	return bytes.Compare(greatest, r.low) >= 0 && (bytes.Compare(least, r.high) <= 0 || r.stem != nil && bytes.HasPrefix(least, r.stem))
}

// MayHold is Overlaps for any of some sorted values, of which there is one at least.
func (r Range) MayHold(values [][]byte) bool {
	first, _ := slices.BinarySearchFunc(values, r.low, bytes.Compare)
	return first < len(values) && r.Overlaps(values[first], values[first])
}

func textOf(raw json.RawMessage) *string {
	text := string(raw)
	if text == "" || text == "null" || raw[0] == '"' && json.Unmarshal(raw, &text) != nil {
		return nil
	}
	return &text
}

// bound spells a bound as AppendOrdered would, or returns nil. A time is moved on by slack, since the
// log cuts it. Writers round the bounds of decimals and leave NaN out of those of floats, so neither is used.
func bound(t schema.Type, text *string, slack time.Duration) []byte {
	if text == nil {
		return nil
	}
	switch t.Kind {
	case schema.String:
		return []byte(*text)
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		if n, err := strconv.ParseInt(*text, 10, 64); err == nil {
			return appendInt(nil, n)
		}
	case schema.Date:
		if day, err := time.Parse(time.DateOnly, *text); err == nil {
			return appendInt(nil, day.Unix()/(24*60*60))
		}
	case schema.Timestamp, schema.TimestampNTZ:
		spelled := strings.Replace(*text, " ", "T", 1)
		if t.Kind == schema.TimestampNTZ {
			spelled += "Z"
		}
		if at, err := time.Parse(time.RFC3339Nano, spelled); err == nil {
			return appendInt(nil, at.Add(slack).UnixMicro())
		}
	}
	return nil
}
