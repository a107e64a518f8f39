package rows

import (
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pq "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// decimalBytes holds any decimal.
const decimalBytes = 16

// column buffers one leaf of a row group.
type column struct {
	of         schema.Type
	defs, reps []int16
	// integers also holds booleans, dates and times, and bytes holds strings and decimals.
	integers []int64
	floats   []float64
	bytes    []parquet.ByteArray
}

var integerBits = map[schema.Kind]int{schema.Byte: 8, schema.Short: 16, schema.Integer: 32, schema.Long: 64}

func leafNode(name string, t schema.Type, repetition parquet.Repetition) pq.Node {
	var logical pq.LogicalType = pq.NoLogicalType{}
	physical, length := parquet.Types.Int32, -1
	switch t.Kind {
	case schema.Boolean:
		physical = parquet.Types.Boolean
	case schema.Byte, schema.Short:
		logical = pq.NewIntLogicalType(int8(integerBits[t.Kind]), true)
	case schema.Integer:
	case schema.Long:
		physical = parquet.Types.Int64
	case schema.Float:
		physical = parquet.Types.Float
	case schema.Double:
		physical = parquet.Types.Double
	case schema.Date:
		logical = pq.DateLogicalType{}
	case schema.Timestamp, schema.TimestampNTZ:
		physical, logical = parquet.Types.Int64, pq.NewTimestampLogicalType(t.Kind == schema.Timestamp, pq.TimeUnitMicros)
	case schema.Decimal:
		physical, length = parquet.Types.FixedLenByteArray, decimalBytes
		logical = pq.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale))
	case schema.String:
		physical, logical = parquet.Types.ByteArray, pq.StringLogicalType{}
	default:
		physical = parquet.Types.ByteArray
	}
	return pq.Must(pq.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, -1))
}

// add appends a boolean, an integer, or the log's text for a value of any type. It returns the
// memory taken, or 0 if the column's type cannot hold the value exactly.
func (c *column) add(v reflect.Value) (size int) {
	var text string
	switch {
	case v.Kind() == reflect.String:
		text = v.String()
	case v.Kind() == reflect.Bool:
		text = strconv.FormatBool(v.Bool())
	case v.CanInt():
		text = strconv.FormatInt(v.Int(), 10)
	default:
		return 0
	}
	switch c.of.Kind {
	case schema.String, schema.Binary:
		c.bytes = append(c.bytes, parquet.ByteArray(text))
		return 24 + len(text)
	case schema.Decimal:
		unscaled, ok := parseDecimal(text, c.of)
		if !ok {
			return 0
		}
		c.bytes = append(c.bytes, unscaled)
		return 24 + decimalBytes
	case schema.Float, schema.Double:
		bits := 64
		if c.of.Kind == schema.Float {
			bits = 32
		}
		number, err := strconv.ParseFloat(text, bits)
		if err != nil {
			return 0
		}
		c.floats = append(c.floats, number)
		return 8
	}
	number, err := parseInteger(text, c.of.Kind)
	if err != nil {
		return 0
	}
	c.integers = append(c.integers, number)
	return 8
}

func parseInteger(text string, kind schema.Kind) (int64, error) {
	switch kind {
	case schema.Boolean:
		truth, err := strconv.ParseBool(text)
		if truth {
			return 1, nil
		}
		return 0, err
	case schema.Date:
		day, err := time.Parse(time.DateOnly, text)
		return day.Unix() / secondsPerDay, err
	case schema.Timestamp, schema.TimestampNTZ:
		text = strings.Replace(text, " ", "T", 1)
		moment, err := time.Parse(time.RFC3339, text)
		if err != nil {
			moment, err = time.Parse(time.RFC3339, text+"Z")
		}
		if err != nil {
			moment, err = time.Parse(time.DateOnly, text) // From before the column was widened.
		}
		return moment.UnixMicro(), err
	}
	return strconv.ParseInt(text, 10, integerBits[kind])
}

// parseDecimal gives the unscaled value in two's complement.
func parseDecimal(text string, t schema.Type) ([]byte, bool) {
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, false
	}
	unscaled := value.Mul(value, new(big.Rat).SetInt(powerOfTen(t.Scale))).Num()
	if !value.IsInt() || unscaled.CmpAbs(powerOfTen(t.Precision)) >= 0 {
		return nil, false
	}
	if unscaled.Sign() < 0 {
		unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes))
	}
	return unscaled.FillBytes(make([]byte, decimalBytes)), true
}

// writeTo empties the column into its chunk of a row group.
func (c *column) writeTo(chunk file.ColumnChunkWriter) (err error) {
	switch chunk := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = chunk.WriteBatch(convert(c.integers, func(v int64) bool { return v != 0 }), c.defs, c.reps)
	case *file.Int32ColumnChunkWriter:
		_, err = chunk.WriteBatch(convert(c.integers, func(v int64) int32 { return int32(v) }), c.defs, c.reps)
	case *file.Int64ColumnChunkWriter:
		_, err = chunk.WriteBatch(c.integers, c.defs, c.reps)
	case *file.Float32ColumnChunkWriter:
		_, err = chunk.WriteBatch(convert(c.floats, func(v float64) float32 { return float32(v) }), c.defs, c.reps)
	case *file.Float64ColumnChunkWriter:
		_, err = chunk.WriteBatch(c.floats, c.defs, c.reps)
	case *file.ByteArrayColumnChunkWriter:
		_, err = chunk.WriteBatch(c.bytes, c.defs, c.reps)
	case *file.FixedLenByteArrayColumnChunkWriter:
		fixed := convert(c.bytes, func(v parquet.ByteArray) parquet.FixedLenByteArray { return parquet.FixedLenByteArray(v) })
		_, err = chunk.WriteBatch(fixed, c.defs, c.reps)
	}
	clear(c.bytes)
	c.defs, c.reps, c.integers, c.floats, c.bytes = c.defs[:0], c.reps[:0], c.integers[:0], c.floats[:0], c.bytes[:0]
	return err
}

func convert[From, To any](values []From, each func(From) To) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = each(v)
	}
	return converted
}
