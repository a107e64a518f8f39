package mirror

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// cutLength is the least length at which writers cut a string in statistics, and exactDigits what a double keeps.
	cutLength   = 32
	exactDigits = 15
)

// describe turns an add action into an entry's data file.
func (w *writer) describe(f delta.File, rows int64) (ice.DataFile, error) {
	partition := map[int]any{}
	for i, n := range w.shape.partitions {
		partition[firstPartitionID+i] = nil
		text, _ := f.PartitionValue(n.Field)
		if text == nil || *text == "" {
			continue
		}
		v, problem := value.Parse(n.Type, *text)
		if problem != "" {
			return nil, stopped("the value of the partition column %s for the data file %q %s", n.path, f.Key, problem)
		}
		partition[firstPartitionID+i] = literalOf(v).Any()
	}
	builder, err := ice.NewDataFileBuilder(w.spec, ice.EntryContentData, w.pathOf(f.Key), ice.ParquetFile, partition, nil, nil, rows, f.Size)
	if err != nil {
		return nil, err
	}
	m := metrics{
		rows: rows, ours: w.shape.vouched(f),
		values: map[int]int64{}, nulls: map[int]int64{}, nans: map[int]int64{}, lower: map[int][]byte{}, upper: map[int][]byte{},
	}
	var stats struct{ MinValues, MaxValues, NullCount map[string]any }
	decoder := json.NewDecoder(bytes.NewReader([]byte(f.Stats)))
	decoder.UseNumber()
	if decoder.Decode(&stats) == nil {
		m.add(w.shape.nodes, stats.MinValues, stats.MaxValues, stats.NullCount)
	}
	return builder.ValueCounts(m.values).NullValueCounts(m.nulls).NaNValueCounts(m.nans).LowerBoundValues(m.lower).UpperBoundValues(m.upper).Build(), nil
}

// literalOf gives a vector's one value.
func literalOf(v *column.Vector) ice.Literal {
	switch v.Type.Kind {
	case schema.Boolean:
		return ice.BoolLiteral(v.Ints[0] != 0)
	case schema.Byte, schema.Short, schema.Integer:
		return ice.Int32Literal(v.Ints[0])
	case schema.Long:
		return ice.Int64Literal(v.Ints[0])
	case schema.Float:
		return ice.Float32Literal(v.Floats[0])
	case schema.Double:
		return ice.Float64Literal(v.Floats[0])
	case schema.Date:
		return ice.DateLiteral(v.Ints[0])
	case schema.Timestamp, schema.TimestampNTZ:
		return ice.TimestampLiteral(v.Ints[0])
	case schema.Decimal:
		if v.Storage == column.Wide {
			return ice.DecimalLiteral{Val: v.Wide[0], Scale: v.Type.Scale}
		}
		return ice.DecimalLiteral{Val: decimal128.FromI64(v.Ints[0]), Scale: v.Type.Scale}
	case schema.Binary:
		return ice.BinaryLiteral(v.BytesAt(0))
	default:
		return ice.StringLiteral(v.BytesAt(0))
	}
}

// metrics is what a file's statistics say for certain, by field id.
type metrics struct {
	rows int64
	// ours says that the bounds are lakedrop's own, which enclose every value.
	ours                bool
	values, nulls, nans map[int]int64
	lower, upper        map[int][]byte
}

func (m *metrics) add(nodes []*node, least, greatest, nulls map[string]any) {
	for _, n := range nodes {
		if n.Type.Kind == schema.Struct {
			inner := func(of map[string]any) map[string]any {
				members, _ := of[n.stored].(map[string]any) // Anything else says nothing.
				return members
			}
			m.add(n.children, inner(least), inner(greatest), inner(nulls))
		}
		if n.Type.Nested() {
			continue
		}
		id := int(n.id)
		if count, err := strconv.ParseInt(textOf(nulls[n.stored]), 10, 64); err == nil && count >= 0 {
			m.values[id], m.nulls[id] = m.rows, count
		}
		if least[n.stored] == nil || greatest[n.stored] == nil {
			continue
		}
		if lower, upper, known := m.bounds(n.Type, textOf(least[n.stored]), textOf(greatest[n.stored])); known {
			m.lower[id], m.upper[id] = lower, upper
			// A column with a NaN gets no bounds.
			if n.Type.Kind == schema.Float || n.Type.Kind == schema.Double {
				m.nans[id] = 0
			}
		}
	}
}

func textOf(decoded any) string {
	switch v := decoded.(type) {
	case string:
		return v
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	}
	return ""
}

// bounds widens or drops those of other writers, who cut times and strings, round decimals and leave out NaN.
func (m *metrics) bounds(t schema.Type, least, greatest string) (lower, upper []byte, known bool) {
	isFloat := t.Kind == schema.Float || t.Kind == schema.Double
	switch {
	case t.Kind == schema.Binary, t.Kind == schema.Void, !m.ours && (isFloat || t.Precision > exactDigits):
		return nil, nil, false
	case t.Kind == schema.String && !m.ours && len(greatest) >= cutLength:
		upper = above(greatest)
		return []byte(least), upper, upper != nil
	case t.Kind == schema.String:
		return []byte(least), []byte(greatest), true
	}
	as := t
	if isFloat {
		as.Kind = schema.Double // A float's bounds have all the digits of a double.
	}
	low, lowProblem := value.Parse(as, least)
	high, highProblem := value.Parse(as, greatest)
	if lowProblem != "" || highProblem != "" {
		return nil, nil, false
	}
	low.Type, high.Type = t, t
	if t.Temporal() && t.Kind != schema.Date && !m.ours {
		// Before 1970, a cut to milliseconds may go either way.
		low.Ints[0], high.Ints[0] = low.Ints[0]-999, high.Ints[0]+999
	}
	lower, lowErr := literalOf(low).MarshalBinary()
	upper, highErr := literalOf(high).MarshalBinary()
	return lower, upper, lowErr == nil && highErr == nil
}

// above gives a short text that sorts after all which start as this one does, whatever its last character is, or nil.
func above(text string) []byte {
	runes := []rune(text)
	for i := min(len(runes)-2, cutLength/2); i >= 0; i-- {
		if next := runes[i] + 1; utf8.ValidRune(next) && runes[i] != unicode.ReplacementChar {
			return []byte(string(runes[:i]) + string(next))
		}
	}
	return nil
}
