package rows

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pq "github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	batchSize       = 512
	secondsPerDay   = 24 * 60 * 60
	julianDayOf1970 = 2440588
)

// cursor walks one column of a row group. It panics on damage, for reader.next to recover.
type cursor struct {
	column     int
	chunk      file.ColumnChunkReader
	defs, reps [batchSize]int16
	// level and value are the places in the batch, which has count levels.
	level, value, count int
	maxDef              int16
	fill                func() (levels int64, err error)
	// format appends a value of the batch as JSON, or nothing if JSON cannot hold it.
	format func(text []byte, value int) []byte
}

func (c *cursor) open(column file.ColumnChunkReader) {
	c.level, c.count, c.maxDef = 0, 0, column.Descriptor().MaxDefinitionLevel()
	c.chunk = column
	logical := column.Descriptor().LogicalType()
	switch column := column.(type) {
	case *file.BooleanColumnChunkReader:
		bind(c, column.ReadBatch, strconv.AppendBool)
	case *file.Int32ColumnChunkReader:
		bind(c, column.ReadBatch, func(text []byte, v int32) []byte { return appendInteger(text, int64(v), logical) })
	case *file.Int64ColumnChunkReader:
		bind(c, column.ReadBatch, func(text []byte, v int64) []byte { return appendInteger(text, v, logical) })
	case *file.Int96ColumnChunkReader:
		bind(c, column.ReadBatch, appendInt96)
	case *file.Float32ColumnChunkReader:
		// All the digits of its double are written, so that a bound stays true if the column is widened.
		bind(c, column.ReadBatch, func(text []byte, v float32) []byte { return appendFloat(text, float64(v)) })
	case *file.Float64ColumnChunkReader:
		bind(c, column.ReadBatch, appendFloat)
	case *file.ByteArrayColumnChunkReader:
		bind(c, column.ReadBatch, func(text []byte, v parquet.ByteArray) []byte { return appendBytes(text, v, logical) })
	case *file.FixedLenByteArrayColumnChunkReader:
		bind(c, column.ReadBatch, func(text []byte, v parquet.FixedLenByteArray) []byte { return appendBytes(text, v, logical) })
	}
}

func bind[T any](c *cursor, read func(int64, []T, []int16, []int16) (int64, int, error), format func([]byte, T) []byte) {
	values := make([]T, batchSize)
	c.fill = func() (int64, error) {
		levels, _, err := read(batchSize, values, c.defs[:], c.reps[:])
		return levels, err
	}
	c.format = func(text []byte, value int) []byte { return format(text, values[value]) }
}

func (c *cursor) more() bool {
	if c.level == c.count {
		levels, err := c.fill()
		if err := errors.Join(err, c.chunk.Err()); err != nil {
			panic(err)
		}
		c.level, c.value, c.count = 0, 0, int(levels)
	}
	return c.level < c.count
}

func (c *cursor) def() int16 {
	if !c.more() {
		panic("a column has fewer values than its row group has rows")
	}
	return c.defs[c.level]
}

func (c *cursor) repeats(rep int16) bool { return c.more() && c.reps[c.level] == rep }

func (c *cursor) skip() {
	if c.def() == c.maxDef {
		panic("a null field holds a value")
	}
	c.level++
}

func (c *cursor) take(text []byte) []byte {
	if c.def() != c.maxDef {
		panic("a required field is null")
	}
	c.level, c.value = c.level+1, c.value+1
	return c.format(text, c.value-1)
}

func appendInteger(text []byte, v int64, logical pq.LogicalType) []byte {
	switch logical := logical.(type) {
	case pq.DecimalLogicalType:
		return appendDecimal(text, big.NewInt(v), logical.Scale())
	case pq.DateLogicalType:
		return appendTime(text, time.Unix(v*secondsPerDay, 0), time.DateOnly)
	case pq.TimestampLogicalType:
		layout := "2006-01-02T15:04:05.999999999"
		if logical.IsAdjustedToUTC() {
			layout = time.RFC3339Nano
		}
		switch logical.TimeUnit() {
		case pq.TimeUnitMillis:
			return appendTime(text, time.UnixMilli(v), layout)
		case pq.TimeUnitMicros:
			return appendTime(text, time.UnixMicro(v), layout)
		default:
			return appendTime(text, time.Unix(0, v), layout)
		}
	}
	return strconv.AppendInt(text, v, 10)
}

func appendInt96(text []byte, v parquet.Int96) []byte {
	days := int64(binary.LittleEndian.Uint32(v[8:])) - julianDayOf1970
	return appendTime(text, time.Unix(days*secondsPerDay, int64(binary.LittleEndian.Uint64(v[:8]))), time.RFC3339Nano)
}

func appendTime(text []byte, t time.Time, layout string) []byte {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return text
	}
	return append(t.AppendFormat(append(text, '"'), layout), '"')
}

func appendFloat(text []byte, v float64) []byte {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return text
	}
	return strconv.AppendFloat(text, v, 'g', -1, 64)
}

func appendBytes(text, v []byte, logical pq.LogicalType) []byte {
	decimal, isDecimal := logical.(pq.DecimalLogicalType)
	if !isDecimal {
		return appendString(text, v)
	}
	unscaled := new(big.Int).SetBytes(v)
	if len(v) > 0 && v[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
	}
	return appendDecimal(text, unscaled, decimal.Scale())
}

func appendDecimal(text []byte, unscaled *big.Int, scale int32) []byte {
	return append(text, new(big.Rat).SetFrac(unscaled, powerOfTen(int(scale))).FloatString(int(scale))...)
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func appendString(text, v []byte) []byte {
	if !utf8.Valid(v) {
		return text
	}
	quoted, _ := json.Marshal(string(v)) // A string always marshals.
	return append(text, quoted...)
}
