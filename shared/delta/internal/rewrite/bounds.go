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

// Bounds is what the log says of the values in a file.
type Bounds struct {
	partition            map[string]*string
	MinValues, MaxValues map[string]json.RawMessage
}

// BoundsOf reads a file's statistics.
func BoundsOf(f schema.DataFile) Bounds {
	var b Bounds
	if json.Unmarshal([]byte(f.Stats), &b) != nil {
		b = Bounds{}
	}
	b.partition = f.Partition
	return b
}

// MayHold reports whether a column can have one of the sorted values, which AppendOrdered has spelled.
// In any doubt it says yes.
func (b Bounds) MayHold(field schema.Field, values [][]byte) bool {
	name := field.PhysicalName()
	least, greatest := textOf(b.MinValues[name]), textOf(b.MaxValues[name])
	if text, partitions := b.partition[name]; partitions {
		if text == nil || *text == "" {
			return false
		}
		least, greatest = text, text
	}
	low, high := bound(field.Type, least, 0), bound(field.Type, greatest, time.Millisecond)
	if low == nil || high == nil {
		return true
	}
	first, _ := slices.BinarySearchFunc(values, low, bytes.Compare)
	if first == len(values) {
		return false
	}
	if field.Type.Kind == schema.String && len(high) >= cutLength {
		// Writers differ in what they put at the end of a maximum that they have cut.
		_, last := utf8.DecodeLastRune(high)
		if bytes.HasPrefix(values[first], high[:len(high)-last]) {
			return true
		}
	}
	return bytes.Compare(values[first], high) <= 0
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
