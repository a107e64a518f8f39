package schema

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Retype is a change of one type. It is stored in records.
type Retype struct {
	// Path is a column's name, and then those of members, or element, key or value, with dots between.
	Path string `json:"path"`
	From Type   `json:"from"`
	To   Type   `json:"to"`
}

// String spells the change as alter's --type takes it.
func (r Retype) String() string { return r.Path + "=" + r.To.String() }

var plainWord = lazy.Compile(`^[\pL\pN_./:=@-]+$`)

// AlterCommand spells, for a shell, the command that makes some changes to a table.
func AlterCommand(table string, changes []Retype) string {
	words := []string{"lakedrop", "alter", table}
	for _, change := range changes {
		words = append(words, "--type", change.String())
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Members yields every member of every struct in a type.
func Members(t Type) iter.Seq[Field] {
	return func(yield func(Field) bool) { eachMember(&t, yield) }
}

func eachMember(t *Type, yield func(Field) bool) bool {
	if t == nil {
		return true
	}
	for _, f := range t.Fields {
		if !yield(f) || !eachMember(&f.Type, yield) {
			return false
		}
	}
	return eachMember(t.Key, yield) && eachMember(t.Elem, yield)
}

// Clone copies fields with all that is in them.
func Clone(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Metadata, fields[i].Type = maps.Clone(fields[i].Metadata), *cloneType(&fields[i].Type)
	}
	return fields
}

func cloneType(t *Type) *Type {
	if t == nil {
		return nil
	}
	own := *t
	own.Fields, own.Key, own.Elem = Clone(t.Fields), cloneType(t.Key), cloneType(t.Elem)
	return &own
}

// Place points at a type in some fields.
type Place struct {
	Type *Type
	// Column holds it. Field is the innermost column or member that does, and one of Siblings.
	Column, Field *Field
	Siblings      []Field
	// Within leads from Field to the type, through arrays and maps.
	Within []string
}

// Locate follows a path as in Retype, which may have former names. A name that has a dot of its own wins.
func Locate(fields []Field, path string) (_ Place, found bool) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if i := Find(fields, path[:end]); i >= 0 {
			f := &fields[i]
			if place, found := (Place{Type: &f.Type, Field: f, Siblings: fields}).inside(path[end:]); found {
				place.Column = f
				return place, true
			}
		}
	}
	return Place{}, false
}

// inside follows what is left of a path, which starts with a dot.
func (p Place) inside(rest string) (_ Place, found bool) {
	for rest != "" {
		step, _, _ := strings.Cut(rest[1:], ".")
		switch kind := p.Type.Kind; {
		case kind == Struct:
			return Locate(p.Type.Fields, rest[1:])
		case kind == Map && step == "key":
			p.Type = p.Type.Key
		case kind == Map && step == "value", kind == Array && step == "element":
			p.Type = p.Type.Elem
		default:
			return p, false
		}
		p.Within, rest = append(p.Within, step), rest[1+len(step):]
	}
	return p, true
}

// Union gives a type with the members that only other has, at any depth. They may be null.
func Union(t, other Type) Type {
	if t.Kind != other.Kind {
		return t
	}
	if t.Elem != nil {
		t.Elem = new(Union(*t.Elem, *other.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	own := t.Fields
	for _, member := range other.Fields {
		if i := Find(own, member.Name); i >= 0 {
			t.Fields[i].Type = Union(t.Fields[i].Type, member.Type)
		} else {
			member.Nullable = true
			t.Fields = append(t.Fields, member)
		}
	}
	return t
}

// Extended appends columns. A nested one that is there already gives its namesake the members that it lacks.
func Extended(fields, added []Field) []Field {
	own := len(fields)
	fields = slices.Clone(fields)
	for _, f := range added {
		if i := Index(fields[:own], f.Name); i >= 0 && f.Type.Nested() && f.Type.Kind == fields[i].Type.Kind {
			fields[i].Type = Union(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return fields
}

// Lacking picks those of the wanted columns that Extended would change the fields for.
func Lacking(fields, wanted []Field) []Field {
	return slices.DeleteFunc(slices.Clone(wanted), func(f Field) bool {
		i := Index(fields, f.Name)
		return i >= 0 && CountMembers(Union(fields[i].Type, f.Type)) == CountMembers(fields[i].Type)
	})
}

// CountMembers counts those of every struct in a type.
func CountMembers(t Type) (count int) {
	for range Members(t) {
		count++
	}
	return count
}

// Differences lists where two types differ, but for the members that only one has.
func Differences(path string, from, to Type) (all []Retype) {
	if from.Kind != to.Kind || from.Precision != to.Precision || from.Scale != to.Scale {
		return []Retype{{Path: path, From: from, To: to}}
	}
	for _, member := range to.Fields {
		if i := Find(from.Fields, member.Name); i >= 0 {
			all = append(all, Differences(path+"."+from.Fields[i].Name, from.Fields[i].Type, member.Type)...)
		}
	}
	switch from.Kind {
	case Array:
		return Differences(path+".element", *from.Elem, *to.Elem)
	case Map:
		return append(Differences(path+".key", *from.Key, *to.Key), Differences(path+".value", *from.Elem, *to.Elem)...)
	default:
		return all
	}
}

// Accepts reports whether a table's type can stand for another, members apart. With wider, it may be one that has taken that one's place.
func Accepts(table, other Type, wider bool) bool {
	return !slices.ContainsFunc(Differences("", table, other), func(r Retype) bool {
		widest := r.From.Kind == Double || r.From.Precision == MaxPrecision
		return !wider || !Holds(r.From, r.To) && (!widest || !r.To.Numeric())
	})
}

// WholeDigits is the most digits that an integer or a decimal has before the point, and 0 for any other type.
func (t Type) WholeDigits() int {
	return map[Kind]int{Byte: 3, Short: 5, Integer: 10, Long: 19, Decimal: t.Precision - t.Scale}[t.Kind]
}

// Holds reports whether wide has every value that narrow can have.
func Holds(wide, narrow Type) bool {
	const doubleDigits = 15
	exact := narrow.Numeric() && narrow.Kind != Float && narrow.Kind != Double
	switch wide.Kind {
	case String:
		return true
	case Byte, Short, Integer, Long:
		return exact && narrow.Scale == 0 && narrow.WholeDigits() < wide.WholeDigits()
	case Decimal:
		return exact && narrow.Scale <= wide.Scale && narrow.WholeDigits() <= wide.WholeDigits()
	case Double:
		return narrow.Kind == Float || exact && narrow.WholeDigits()+narrow.Scale <= doubleDigits
	case Timestamp, TimestampNTZ:
		return narrow.Kind == Date
	default:
		return narrow.Kind == Void
	}
}
