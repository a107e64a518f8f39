package sqldb

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Limit finds the values of a type that the database would refuse, round or cut. The column must take the type.
func (c Column) Limit(t schema.Type) sink.Limit {
	switch c.Family {
	case Boolean, Exact:
		return c.exactLimit(t)
	case Float, Double:
		return c.floatLimit(t)
	case Date, Instant, DateTime:
		return c.timeLimit(t)
	}
	if column.StorageOf(t) == column.Bytes {
		return func(node *column.Node, _, i int) string { return c.textFault(node.Leaves[0].BytesAt(i)) }
	}
	return func(node *column.Node, row, _ int) string {
		text, _ := node.Text(row)
		return c.textFault([]byte(text))
	}
}

func (c Column) exactLimit(t schema.Type) sink.Limit {
	if c.Max == nil {
		return nil
	}
	// Bounds and step are in the unit of the type's last digit.
	least, most, step := new(big.Int), new(big.Int), power(max(t.Scale-c.Scale, 0))
	for bound, own := range map[*big.Int]*big.Int{least: c.Min, most: c.Max} {
		bound.Quo(bound.Mul(own, step), power(max(c.Scale-t.Scale, 0)))
	}
	outside, tooFine := c.numberFaults()
	if column.StorageOf(t) == column.Wide {
		return func(node *column.Node, _, i int) string {
			switch value := node.Leaves[0].Wide[i].BigInt(); {
			case value.Cmp(least) < 0 || value.Cmp(most) > 0:
				return outside
			case value.Rem(value, step).Sign() != 0:
				return tooFine
			}
			return ""
		}
	}
	low, high, unit := clip(least), clip(most), clip(step)
	return func(node *column.Node, _, i int) string {
		switch value := node.Leaves[0].Ints[i]; {
		case value < low || value > high:
			return outside
		case unit > 1 && value%unit != 0:
			return tooFine
		}
		return ""
	}
}

func (c Column) numberFaults() (outside, tooFine string) {
	return "is outside the range of the database's " + c.typeName(), "has more decimal places than the database's " + c.typeName()
}

func clip(n *big.Int) int64 {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.Sign() < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

func (c Column) typeName() string {
	if c.Family == Exact && (c.Type == "numeric" || c.Type == "decimal") {
		return fmt.Sprintf("%s(%d,%d)", c.Type, c.Precision, c.Scale)
	}
	return c.Type
}

func (c Column) floatLimit(t schema.Type) sink.Limit {
	narrows := c.Family == Float && t.Kind == schema.Double
	if !c.Finite && !narrows {
		return nil
	}
	return func(node *column.Node, _, i int) string {
		value := node.Leaves[0].Floats[i]
		if math.IsNaN(value) || math.IsInf(value, 0) {
			if c.Finite {
				return "is not a number that the database can hold"
			}
			return ""
		}
		if narrows {
			// What counts is that the column shows the same digits again.
			if shown, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(value)), 'g', -1, 32), 64); shown != value {
				return "has more digits than the database's " + c.Type
			}
		}
		return ""
	}
}

const microsInDay = 24 * 60 * 60 * 1e6

func (c Column) timeLimit(t schema.Type) sink.Limit {
	latest := cmp.Or(c.Latest, time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC))
	low, high, tick := c.Earliest.UnixMicro(), latest.UnixMicro(), max(c.Tick.Microseconds(), 1)
	if t.Kind == schema.Date {
		low, high, tick = low/microsInDay, high/microsInDay, 1
	}
	outside := fmt.Sprintf("is outside the database's %s, which goes from %s to %s", c.Type, c.Earliest.Format(time.DateOnly), latest.Format(time.DateOnly))
	return func(node *column.Node, _, i int) string {
		switch value := node.Leaves[0].Ints[i]; {
		case value < low || value > high:
			return outside
		case tick > 1 && value%tick != 0:
			return c.tooFine()
		}
		return ""
	}
}

func (c Column) tooFine() string {
	return fmt.Sprintf("would be rounded by the database's %s, which counts in steps of %s", c.Type, c.Tick)
}

func (c *Column) textFault(text []byte) string {
	size := int64(len(text))
	switch {
	case c.MaxBytes > 0 && size > c.MaxBytes:
		return fmt.Sprintf("is longer than the table's limit of %d bytes", c.MaxBytes)
	case c.Padded && size < c.MaxBytes:
		return fmt.Sprintf("would be padded to the %d bytes of the database's %s", c.MaxBytes, c.Type)
	case c.MaxChars > 0 && size > c.MaxChars && int64(utf8.RuneCount(text)) > c.MaxChars:
		return fmt.Sprintf("is longer than the table's limit of %d characters", c.MaxChars)
	case c.MaxUnits > 0 && size > c.MaxUnits && int64(len(utf16.Encode(bytes.Runes(text)))) > c.MaxUnits:
		return fmt.Sprintf("is longer than the table's limit of %d characters", c.MaxUnits)
	case c.NoNUL && (bytes.IndexByte(text, 0) >= 0 || c.Family == JSON && strings.Contains(strings.ReplaceAll(string(text), `\\`, ""), `\u0000`)):
		return "holds a NUL character, which the database's text cannot"
	case c.Holds != nil && bytes.ContainsFunc(text, func(r rune) bool { return !c.Holds(r) }):
		return "holds a character that the column's character set, " + c.Charset + ", lacks"
	case c.Labels != nil && !slices.Contains(c.Labels, string(text)):
		return "is not one of the labels of the database's enum"
	case c.Family == JSON && !json.Valid(text):
		return "is not JSON"
	case c.Family == UUID && (size != 32 && size != 36 || uuid.Validate(string(text)) != nil):
		return "is not a UUID"
	case c.Check != nil:
		return c.Check(string(text))
	case c.Family == TimeOfDay:
		return c.ClockFault(string(text))
	}
	return ""
}
