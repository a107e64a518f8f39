package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file has the types of literals, and how values of different types meet.

func of(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }

func decimalOf(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: min(precision, schema.MaxPrecision), Scale: scale}
}

// integers go from the narrowest, and so do times.
var (
	integers = []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long}
	times    = []schema.Kind{schema.Date, schema.TimestampNTZ, schema.Timestamp}
)

func isInteger(t schema.Type) bool { return slices.Contains(integers, t.Kind) }

func isFloat(t schema.Type) bool { return t.Kind == schema.Float || t.Kind == schema.Double }

func same(a, b schema.Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale
}

// asDecimal gives the decimal type that holds an integer type.
func asDecimal(t schema.Type) schema.Type {
	if i := slices.Index(integers, t.Kind); i >= 0 {
		return decimalOf([]int{3, 5, 10, 20}[i], 0)
	}
	return t
}

// wider gives the type that two are converted to where they meet.
func wider(a, b schema.Type) (schema.Type, error) {
	later := func(ladder []schema.Kind) schema.Type {
		return of(ladder[max(slices.Index(ladder, a.Kind), slices.Index(ladder, b.Kind))])
	}
	switch {
	case a.Nested() || b.Nested():
		return a, errors.New("takes no struct, array or map")
	case same(a, b), b.Kind == schema.Void:
		return a, nil
	case a.Kind == schema.Void:
		return b, nil
	case a.Temporal() && b.Temporal():
		return later(times), nil
	case !a.Numeric() || !b.Numeric():
		return a, fmt.Errorf("mixes %s with %s: convert one with cast", a, b)
	case isFloat(a) || isFloat(b):
		return of(schema.Double), nil
	case isInteger(a) && isInteger(b):
		return later(integers), nil
	}
	a, b = asDecimal(a), asDecimal(b)
	scale := max(a.Scale, b.Scale)
	return decimalOf(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), nil
}

// unite converts all the terms to one type. A quoted literal takes that of the others.
func (b *binder) unite(terms []term) (t schema.Type, err error) {
	t = of(schema.Void)
	for _, one := range terms {
		if _, quoted := quotedText(one); !quoted {
			if t, err = wider(t, one.typ()); err != nil {
				return t, err
			}
		}
	}
	for i, one := range terms {
		if _, quoted := quotedText(one); quoted && t.Kind == schema.Void {
			t = one.typ()
		}
		if terms[i], err = b.convert(one, t); err != nil {
			return t, err
		}
	}
	// Nulls before the first literal have no type yet.
	for i, one := range terms {
		if one.typ().Kind == schema.Void {
			terms[i] = nullOf(t)
		}
	}
	return t, nil
}

// convert is a cast that nobody wrote. It reads a quoted literal at once.
func (b *binder) convert(from term, to schema.Type) (term, error) {
	if text, quoted := quotedText(from); quoted && to.Kind != schema.String {
		return b.readLiteral(text, to)
	}
	b.noteSpelling(from, to)
	converted, err := b.cast(from, to, false)
	if c, isCall := converted.(*call); isCall && converted != from && from.typ().Kind == schema.Decimal && to.Kind == schema.Decimal && to.Scale >= from.typ().Scale {
		c.rough = keepsRough
	}
	return converted, err
}

// argument converts what a function is given to the kind that it takes.
func (b *binder) argument(arg term, kind schema.Kind) (term, error) {
	t := arg.typ()
	_, quoted := quotedText(arg)
	c, isColumn := arg.(*Column)
	switch {
	case t.Kind == kind, kind == schema.Long && isInteger(t):
		return arg, nil
	case kind == schema.String && isColumn && c.own:
		return nil, fmt.Errorf("takes text, and column %s is a %s", c.Name, t)
	case of(kind).Temporal() && (t.Temporal() || t.Kind == schema.String):
		return b.cast(arg, of(kind), false)
	case quoted, t.Kind == schema.Void, kind == schema.String && !t.Nested(), kind == schema.Double && t.Numeric():
		return b.convert(arg, of(kind))
	}
	wanted := map[schema.Kind]string{schema.String: "text", schema.Long: "a whole number", schema.Double: "a number"}[kind]
	if of(kind).Temporal() {
		wanted = "a date or a time"
	}
	return nil, fmt.Errorf("takes %s where it is given a value of type %s", wanted, t)
}

func vectorOf(t schema.Type) *column.Vector {
	return &column.Vector{Type: t, Storage: column.StorageOf(t), MaxDef: 1}
}

func nullOf(t schema.Type) constant { return constant{value: vectorOf(t)} }

func textLiteral(text string) constant {
	c := constant{value: vectorOf(of(schema.String)), written: true}
	c.value.AppendBytes([]byte(text))
	return c
}

// constantText gives a string that is the same in every row, and quotedText one that was written as a literal.
func constantText(t term) (string, bool) {
	if c, is := t.(constant); is && c.value.Type.Kind == schema.String && c.value.Values() > 0 {
		return string(c.value.BytesAt(0)), true
	}
	return "", false
}

func quotedText(t term) (string, bool) {
	text, is := constantText(t)
	return text, is && t.(constant).written
}

func (b *binder) readLiteral(text string, t schema.Type) (term, error) {
	if t.Kind == schema.Timestamp && b.Zone != time.UTC {
		read, err := b.cast(textLiteral(text), t, false)
		if _, is := read.(constant); !is {
			return nil, fmt.Errorf("%q is not one time in format.timezone", text)
		}
		return read, err
	}
	v, err := Constant(t, text)
	return constant{value: v}, err
}

var suffixes = map[string]schema.Kind{"L": schema.Long, "S": schema.Short, "Y": schema.Byte, "D": schema.Double, "F": schema.Float, "BD": schema.Decimal}

func numberLiteral(text string) (term, error) {
	digits := strings.TrimRight(strings.ToUpper(text), "LSYDFB")
	t := of(suffixes[strings.ToUpper(text[len(digits):])])
	whole, fraction, _ := strings.Cut(strings.TrimLeft(digits, "+-"), ".")
	switch n, err := strconv.ParseInt(digits, 10, 64); {
	case !decimalForm.MatchString(digits) || t.Kind == "" && len(digits) < len(text):
		return nil, fmt.Errorf("%q is not a number", text)
	case t.Kind != "" && t.Kind != schema.Decimal:
	case strings.Contains(digits, "E") && t.Kind == schema.Decimal:
		v, err := Number(digits, schema.Type{})
		return constant{value: v}, err
	case strings.Contains(digits, "E"):
		t = of(schema.Double)
	case t.Kind == "" && err == nil && n >= math.MinInt32 && n <= math.MaxInt32:
		t = of(schema.Integer)
	case t.Kind == "" && err == nil:
		t = of(schema.Long)
	case len(fraction) > schema.MaxPrecision:
		return nil, fmt.Errorf("%q has over %d digits", text, schema.MaxPrecision)
	default:
		t = decimalOf(max(1, len(strings.TrimLeft(whole, "0"))+len(fraction)), len(fraction))
	}
	v, err := Constant(t, digits)
	return constant{value: v, written: true}, err
}

// Constant reads text exactly as a value of that type. A time without an offset is in UTC.
func Constant(t schema.Type, text string) (*column.Vector, error) {
	v, problem := value.Parse(t, text)
	if problem != "" {
		return nil, fmt.Errorf("%q %s", text, problem)
	}
	return v, nil
}

// Number reads a number for comparison with the other type: as that type if it fits, which compares
// fastest, and otherwise as a decimal with all its digits. Beside a float it is a double, as in Spark.
func Number(text string, other schema.Type) (*column.Vector, error) {
	if isFloat(other) {
		return Constant(of(schema.Double), text)
	}
	if v, err := Constant(other, text); err == nil && other.Numeric() {
		return v, nil
	}
	for scale := range schema.MaxPrecision + 1 {
		if v, err := Constant(decimalOf(schema.MaxPrecision, scale), text); err == nil {
			return v, nil
		}
	}
	return nil, fmt.Errorf("%q is not a number of at most %d digits", text, schema.MaxPrecision)
}
