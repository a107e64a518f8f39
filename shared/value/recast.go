package value

import (
	"bytes"
	"fmt"
	"math"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file gives a table's own values another type, exactly or not at all.

// InexactError is a value that its column's new type cannot hold.
type InexactError struct {
	Path, Value string
	To          schema.Type
}

func (e *InexactError) Error() string {
	return fmt.Sprintf("column %s has a value that the type %s cannot hold exactly", e.Path, e.To)
}

// Recastable reports whether any value of one type can be a value of another, which is not nested or is an array of just that type.
func Recastable(from, to schema.Type) bool {
	switch {
	case wraps(to, from):
		return to.Elem.String() == from.String()
	case to.Kind == schema.String, from.Kind == schema.Void:
		return true
	case from.Kind == schema.String:
		return !to.Nested()
	}
	return from.Numeric() && to.Numeric() || from.Temporal() && to.Temporal()
}

// Recast fills an empty column from one that has other types in the same places, and uses that one up.
// In the rows that spared accepts, a value need not fit.
func Recast(to, from *column.Node, spared func(row int) bool) error {
	return recast(to.Name, to, inArrays(from, to.Type), spared)
}

func recast(path string, to, from *column.Node, spared func(row int) bool) error {
	if to.Type.Nested() {
		for i, child := range to.Children {
			if err := recast(path+"."+child.Name, child, from.Children[i], spared); err != nil {
				return err
			}
		}
		return nil
	}
	out := to.Leaves[0]
	if from.Type.Nested() {
		from.SpellInto(out)
		return nil
	}
	in := from.Leaves[0]
	if in.Type.String() == out.Type.String() {
		*out, *in = *in, *out
		return nil
	}
	convert, err := caster(out.Type, in.Type)
	if err != nil {
		return err
	}
	for i := range in.Values() {
		if convert(out, in, i) {
			continue
		}
		if !spared(rowOf(in, i)) {
			return &InexactError{Path: path, Value: in.Text(i), To: out.Type}
		}
		if out.Values() == i {
			appendZero(out)
		}
	}
	out.Def, out.Rep, out.Nulls = append(out.Def, in.Def...), append(out.Rep, in.Rep...), in.Nulls
	return nil
}

// rowOf finds the row of the i-th value.
func rowOf(v *column.Vector, i int) int {
	rows := v.Len()
	if v.MaxRep > 0 {
		rows = bytes.Count(v.Rep, []byte{0})
	}
	return sort.Search(rows, func(row int) bool { return int(v.Start(row+1).Value) > i })
}

func appendZero(v *column.Vector) {
	switch v.Storage {
	case column.Floats:
		v.Floats = append(v.Floats, 0)
	case column.Bytes:
		v.AppendBytes(nil)
	default:
		appendUnscaled(v, decimal128.Num{})
	}
}

// cast adds the i-th value to another vector, and reports whether it is the same there. If not, it may have added nothing.
type cast func(to, from *column.Vector, i int) bool

func caster(to, from schema.Type) (cast, error) {
	stored, instants := column.StorageOf(from), from.Temporal() && from.Kind != schema.Date && to.Temporal() && to.Kind != schema.Date
	switch {
	case !Recastable(from, to):
		return func(_, _ *column.Vector, _ int) bool { return false }, nil
	case column.StorageOf(to) == column.Bytes:
		return castToBytes, nil
	case instants:
		return func(out, in *column.Vector, i int) bool {
			out.AppendValue(in, i)
			return true
		}, nil
	case stored == column.Floats && column.StorageOf(to) == column.Floats:
		return func(out, in *column.Vector, i int) bool {
			f := in.Floats[i]
			out.Floats = append(out.Floats, f)
			return to.Kind == schema.Double || float64(float32(f)) == f || math.IsNaN(f)
		}, nil
	case stored != column.Floats && from.Numeric() && to.Kind == schema.Decimal && to.Scale >= from.Scale:
		return scalingUp(to.Precision, to.Scale-from.Scale), nil
	case stored == column.Ints && from.Numeric() && column.StorageOf(to) == column.Ints && schema.Holds(to, from):
		return func(out, in *column.Vector, i int) bool {
			out.Ints = append(out.Ints, in.Ints[i])
			return true
		}, nil
	}
	return respelling(to, from)
}

func castToBytes(to, from *column.Vector, i int) bool {
	switch {
	case from.Storage == column.Bytes && (to.Type.Kind == schema.Binary || utf8.Valid(from.BytesAt(i))):
		to.Bytes = append(to.Bytes, from.BytesAt(i)...)
	case from.Storage == column.Ints && from.Type.Numeric() && from.Type.Scale == 0:
		to.Bytes = strconv.AppendInt(to.Bytes, from.Ints[i], 10)
	default:
		to.Bytes = append(to.Bytes, from.Text(i)...)
	}
	to.AppendBytes(nil)
	return true
}

// scalingUp gives an integer or a decimal more places.
func scalingUp(precision, places int) cast {
	factor, limit := decimal128.GetScaleMultiplier(places), decimal128.GetScaleMultiplier(precision-places)
	least := limit.Negate()
	return func(to, from *column.Vector, i int) bool {
		var n decimal128.Num
		if from.Storage == column.Wide {
			n = from.Wide[i]
		} else {
			n = decimal128.FromI64(from.Ints[i])
		}
		appendUnscaled(to, n.Mul(factor))
		return n.Less(limit) && least.Less(n)
	}
}

// respelling goes by way of text. A string has to be spelled plainly, since its spelling is lost.
func respelling(to, from schema.Type) (cast, error) {
	plain := Plain()
	parser, err := NewParser(to, "", plain)
	var was, is number
	return func(out, in *column.Vector, i int) bool {
		text := exactText(in, i)
		if parser.Append(out, []byte(text)) != "" {
			return false
		}
		switch now := exactText(out, i); {
		case now == text:
			return true
		case to.Temporal():
			return from.Temporal() || to.Kind != schema.Date && literalTime(text)
		default:
			return to.Numeric() && was.parse([]byte(text), plain) && is.parse([]byte(now), plain) && !was.isCode([]byte(text)) &&
				was.exponent == is.exponent && bytes.Equal(was.digits, is.digits)
		}
	}, err
}

// exactText spells a large whole float in full, as its shortest spelling may be that of another number.
func exactText(v *column.Vector, i int) string {
	if v.Storage == column.Floats {
		if f := math.Abs(v.Floats[i]); f >= 1<<24 && f < 1e21 && f == math.Trunc(f) {
			return strconv.FormatFloat(v.Floats[i], 'f', 0, 64)
		}
	}
	return v.Text(i)
}
