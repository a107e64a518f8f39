package sqldb

import (
	"strconv"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Cursor goes through a batch row by row, and within a row through each column once.
type Cursor struct {
	batch *column.Batch
	// used counts each column's values so far.
	used []int
}

// NewCursor starts at the first row.
func NewCursor(batch *column.Batch) Cursor {
	return Cursor{batch: batch, used: make([]int, len(batch.Columns))}
}

// Next gives the place in its vector of a column's value in a row, and false for a null. A nested value has no place.
func (c Cursor) Next(row, col int) (i int, present bool) {
	node := c.batch.Columns[col]
	if len(node.Children) > 0 || len(node.Leaves) == 0 {
		return 0, !node.IsNull(row)
	}
	if v := node.Leaves[0]; v.DefAt(row) < v.MaxDef {
		return 0, false
	}
	c.used[col]++
	return c.used[col] - 1, true
}

// Value gives what Next would find, as a parameter for the column. Decimals are text, so that no digit is lost.
func (c Cursor) Value(row, col int, into *Column) any {
	i, present := c.Next(row, col)
	if !present {
		return nil
	}
	node := c.batch.Columns[col]
	if into.Family == Text || node.Type.Nested() {
		text, _ := node.Text(row)
		return text
	}
	switch v := node.Leaves[0]; v.Type.Kind {
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long:
		return v.Ints[i]
	case schema.Float, schema.Double:
		return FloatFor(v, i, into)
	case schema.Date:
		return time.UnixMicro(v.Ints[i] * microsInDay).UTC()
	case schema.Timestamp, schema.TimestampNTZ:
		return time.UnixMicro(v.Ints[i]).UTC()
	case schema.Binary:
		// A nil slice would be a null.
		return append([]byte{}, v.BytesAt(i)...)
	default:
		return v.Text(i)
	}
}

// FloatFor gives the i-th value in the width of a column, so that the column shows the digits that the file had.
func FloatFor(v *column.Vector, i int, into *Column) float64 {
	switch value := v.Floats[i]; {
	case into.Family == Float:
		return float64(float32(value))
	case v.Type.Kind == schema.Float:
		wide, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', -1, 32), 64) // It reads what it wrote.
		return wide
	default:
		return value
	}
}
