package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// MaxPrecision is the most digits of a decimal.
const MaxPrecision = 38

var decimalForm = lazy.Compile(`^decimal\(\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?\)$`)

// sqlNames are the other spellings that Spark SQL accepts.
var sqlNames = map[string]Kind{"bool": Boolean, "tinyint": Byte, "smallint": Short, "int": Integer, "bigint": Long}

var plainKinds = []Kind{Boolean, Byte, Short, Integer, Long, Float, Double, String, Binary, Date, Timestamp, TimestampNTZ}

// ParseType reads a type as a configuration spells it: long, decimal(12,2), array<string>,
// map<string,long> or struct<a:long,b:date>. Whatever is inside a nested type may be null.
func ParseType(text string) (Type, error) {
	text = strings.TrimSpace(text)
	name := strings.ToLower(text)
	if kind, found := sqlNames[name]; found {
		return Type{Kind: kind}, nil
	}
	if slices.Contains(plainKinds, Kind(name)) {
		return Type{Kind: Kind(name)}, nil
	}
	if match := decimalForm.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi("0" + match[2])
		if precision < 1 || precision > MaxPrecision || scale > precision {
			return Type{}, fmt.Errorf("%s: the precision must be 1 to %d, and the scale no larger", text, MaxPrecision)
		}
		return Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
	}
	if outer, inner, found := strings.Cut(text, "<"); found && strings.HasSuffix(inner, ">") {
		return parseNested(Kind(strings.ToLower(strings.TrimSpace(outer))), splitOutermost(inner[:len(inner)-1]))
	}
	return Type{}, fmt.Errorf("unknown type %q: use string, long, integer, short, byte, double, float, decimal(p,s), boolean, "+
		"date, timestamp, timestamp_ntz, binary, array<T>, map<K,V> or struct<name:T>", text)
}

func parseNested(kind Kind, parts []string) (Type, error) {
	fields := make([]Field, len(parts))
	for i, part := range parts {
		var name string
		if kind == Struct {
			name, part, _ = strings.Cut(part, ":")
			if name = strings.TrimSpace(name); name == "" || Index(fields[:i], name) >= 0 {
				return Type{}, fmt.Errorf("member %d of a struct needs a name of its own, as in struct<name:T>", i+1)
			}
		}
		inner, err := ParseType(part)
		if err != nil {
			return Type{}, err
		}
		fields[i] = Field{Name: name, Type: inner, Nullable: true}
	}
	switch {
	case kind == Struct:
		return Type{Kind: Struct, Fields: fields}, nil
	case kind == Array && len(fields) == 1:
		return Type{Kind: Array, Elem: &fields[0].Type, ElemNullable: true}, nil
	case kind == Map && len(fields) == 2:
		return Type{Kind: Map, Key: &fields[0].Type, Elem: &fields[1].Type, ElemNullable: true}, nil
	}
	return Type{}, fmt.Errorf("unknown type %s<…>: use array<T>, map<K,V> or struct<name:T>", kind)
}

// splitOutermost cuts text at the commas that no bracket encloses.
func splitOutermost(text string) []string {
	var parts []string
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth--
		case c == ',' && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

// String spells the type as ParseType reads it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Array:
		return fmt.Sprintf("array<%s>", t.Elem)
	case Map:
		return fmt.Sprintf("map<%s,%s>", t.Key, t.Elem)
	case Struct:
		members := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			members[i] = f.Name + ":" + f.Type.String()
		}
		return "struct<" + strings.Join(members, ",") + ">"
	default:
		return string(t.Kind)
	}
}

// Nested reports whether the type is a struct, an array or a map.
func (t Type) Nested() bool { return t.Kind == Struct || t.Kind == Array || t.Kind == Map }

// Index finds a field by name, ignoring case as Delta does. It returns -1 if there is none.
func Index(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Numeric reports whether the type is an integer, a decimal or a float.
func (t Type) Numeric() bool {
	return slices.Contains([]Kind{Byte, Short, Integer, Long, Decimal, Float, Double}, t.Kind)
}

// Temporal reports whether the type is a date or a timestamp.
func (t Type) Temporal() bool { return t.Kind == Date || t.Kind == Timestamp || t.Kind == TimestampNTZ }

// Nullable gives the fields with null allowed everywhere but in the keys of maps.
func Nullable(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Nullable, fields[i].Type = true, *nullableType(&fields[i].Type)
	}
	return fields
}

func nullableType(t *Type) *Type {
	if t == nil {
		return nil
	}
	loose := *t
	loose.Fields, loose.Elem, loose.ElemNullable = Nullable(t.Fields), nullableType(t.Elem), t.Elem != nil
	return &loose
}
