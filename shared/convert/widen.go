package convert

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// joinInferred is the outcome for a column that two members both have.
func joinInferred(a, b value.Inferred) value.Inferred {
	if b.Empty {
		return a
	}
	if a.Empty || a.Setting == "" && b.Setting != "" {
		a, b = b, a
	}
	a.FitsDouble = a.FitsDouble && (b.FitsDouble || b.Empty)
	switch {
	case b.Empty:
	case a.Marks.Currency != b.Marks.Currency || a.Marks.Unit != b.Marks.Unit:
		return value.Inferred{Type: schema.Type{Kind: schema.String}}
	case a.Setting == "":
		a.Exact = widen(exactType(a), exactType(b), false)
		if a.Type = widen(a.Type, b.Type, a.FitsDouble); a.Type.Kind == schema.String && a.Exact.Numeric() {
			a.Type = a.Exact
		}
	case b.Setting == "":
		a.Real = widen(a.Real, b.Type, a.FitsDouble)
	default:
		a.Real = widen(a.Real, b.Real, a.FitsDouble)
	}
	if a.Setting != "" && a.Real.Kind == schema.String {
		return value.Inferred{Type: a.Real}
	}
	a.Marks.YesNo = a.Marks.YesNo || b.Marks.YesNo
	if a.Type.Kind == schema.String {
		a.Marks = schema.Marks{}
	}
	return a
}

func exactType(found value.Inferred) schema.Type {
	if found.Exact.Kind == "" {
		return found.Type
	}
	return found.Exact
}

// ladders lists kinds of which each holds every value of those before it.
var ladders = [][]schema.Kind{
	{schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Decimal},
	{schema.Float, schema.Double},
	{schema.Date, schema.Timestamp},
}

// widen gives a type that holds the values of both, which is a string if no other does. fitsDouble is as in value.Inferred.
func widen(a, b schema.Type, fitsDouble bool) schema.Type {
	switch {
	case a.String() == b.String():
		return a
	case fitsDouble && a.Numeric() && b.Numeric() && (a.Kind == schema.Double || b.Kind == schema.Double):
		return schema.Type{Kind: schema.Double}
	case a.Kind == schema.Decimal && b.Kind == schema.Decimal:
		return schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision, Scale: max(a.Scale, b.Scale)}
	case a.Kind == schema.Array && b.Kind == schema.Array, a.Kind == schema.Map && b.Kind == schema.Map && a.Key.String() == b.Key.String():
		a.Elem = new(widen(*a.Elem, *b.Elem, fitsDouble))
		return a
	case a.Kind == schema.Struct && b.Kind == schema.Struct:
		a.Fields = slices.Clone(a.Fields)
		for _, field := range b.Fields {
			if i := schema.Index(a.Fields, field.Name); i >= 0 {
				a.Fields[i].Type = widen(a.Fields[i].Type, field.Type, fitsDouble)
			} else {
				a.Fields = append(a.Fields, field)
			}
		}
		return a
	}
	for _, ladder := range ladders {
		i, j := slices.Index(ladder, a.Kind), slices.Index(ladder, b.Kind)
		if i < 0 || j < 0 {
			continue
		}
		if i < j {
			a = b
		}
		if a.Kind == schema.Decimal {
			a.Precision = schema.MaxPrecision
		}
		return a
	}
	return schema.Type{Kind: schema.String}
}
