package json

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// maxMembers is the most keys that the objects of a column may have between them and be a struct.
const maxMembers = 500

// outline is what is known of the values at one place in the records. Outlines merge in any order
// to the same result, so no chunk or worker can change a type.
type outline struct {
	scalars value.Guess
	// element is set once there was an array.
	element *outline
	// members, by loose name, is set once there was an object, until its keys prove to be data and
	// not names; from then on entry has the values of them all.
	members map[string]*member
	entry   *outline
	// spellings finds members by the exact text of a key, and visits counts the objects.
	spellings map[string]*member
	visits    int64
}

// member is a key of objects, under the name with which it first appears.
type member struct {
	outline
	name  string
	first place
	// visit is the last object that had the key.
	visit int64
	// records counts those that have a top-level key.
	records int64
}

// becomeMap gives up on telling the keys apart.
func (o *outline) becomeMap() {
	if o.entry == nil {
		o.entry = &outline{}
	}
	for _, m := range o.members {
		o.entry.merge(&m.outline)
	}
	o.members, o.spellings = nil, nil
}

// merge adds what other knows, and takes over its parts.
func (o *outline) merge(other *outline) {
	o.scalars.Merge(&other.scalars)
	o.element, o.entry = merged(o.element, other.element), merged(o.entry, other.entry)
	o.mergeMembers(other)
	if o.entry != nil || len(o.members) > maxMembers {
		o.becomeMap()
	}
}

func merged(a, b *outline) *outline {
	if a == nil {
		return b
	}
	if b != nil {
		a.merge(b)
	}
	return a
}

func (o *outline) mergeMembers(other *outline) {
	if o.members == nil && other.members != nil {
		o.members = map[string]*member{}
	}
	for loose, theirs := range other.members {
		ours := o.members[loose]
		if ours == nil {
			o.members[loose], theirs.visit = theirs, 0
			continue
		}
		ours.records += theirs.records
		ours.merge(&theirs.outline)
		if theirs.first.compare(ours.first) < 0 {
			ours.name, ours.first = theirs.name, theirs.first
		}
	}
}

func (o *outline) inOrder() []*member {
	members := make([]*member, 0, len(o.members))
	for _, m := range o.members {
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b *member) int { return a.first.compare(b.first) })
	return members
}

// testify shows a file's spelling the values that will have a column, or a member, of their own.
func (o *outline) testify(spelling *value.Spelling) {
	if o.element == nil && o.members == nil && o.entry == nil {
		o.scalars.Testify(spelling)
	}
	for _, inner := range []*outline{o.element, o.entry} {
		if inner != nil {
			inner.testify(spelling)
		}
	}
	for _, m := range o.members {
		m.testify(spelling)
	}
}

// infer gives the type that holds every value. Where objects, arrays and single values mix, or
// objects are always empty, that is a string, which keeps their JSON text.
func (o *outline) infer(choice value.Choice) value.Inferred {
	scalars, objects := o.scalars.Result(choice), o.members != nil || o.entry != nil
	switch {
	case o.element == nil && !objects:
		return scalars
	case !scalars.Empty, o.element != nil && objects, o.members != nil && len(o.members) == 0:
		return value.Inferred{Type: schema.Type{Kind: schema.String}}
	case o.element != nil:
		return around(o.element.infer(choice), func(t schema.Type) schema.Type {
			return schema.Type{Kind: schema.Array, Elem: &t, ElemNullable: true}
		})
	case o.entry != nil:
		entry := o.entry.infer(choice)
		// Keys that are data may well have values of many kinds.
		entry.Doubts = nil
		if len(entry.Nones) > 0 {
			entry = value.Inferred{Type: entry.Type}
		}
		entry.Hollow = append([]bool{false}, entry.Hollow...)
		return around(entry, func(t schema.Type) schema.Type {
			return schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.String}, Elem: &t, ElemNullable: true}
		})
	}
	return o.inferStruct(choice)
}

// around puts an inner outcome, with the setting that it may be waiting for, into an outer type.
func around(inner value.Inferred, outer func(schema.Type) schema.Type) value.Inferred {
	result := value.Inferred{
		Type: outer(inner.Type), Setting: inner.Setting, Open: inner.Open, Example: inner.Example, Nones: inner.Nones,
		Steady: inner.Steady, Hollow: inner.Hollow, FitsDouble: inner.FitsDouble,
	}
	if inner.Setting != "" {
		result.Real = outer(inner.Real)
	}
	for _, doubt := range inner.Doubts {
		doubt.Path = ".element" + doubt.Path
		result.Doubts = append(result.Doubts, doubt)
	}
	return result
}

// inferStruct reports the first setting that a member is waiting for.
func (o *outline) inferStruct(choice value.Choice) value.Inferred {
	result := value.Inferred{Steady: true, FitsDouble: true}
	var fields, settled []schema.Field
	for i, m := range o.inOrder() {
		inner := m.infer(choice)
		field := schema.Field{Name: input.Snake(m.name, i), Type: inner.Type, Nullable: true}
		fields = append(fields, field)
		if result.Setting == "" {
			result.Setting, result.Open, result.Example = inner.Setting, inner.Open, inner.Example
		}
		result.Nones, result.Hollow = value.JoinNones(result.Nones, inner.Nones), append(result.Hollow, inner.Hollow...)
		result.Steady, result.FitsDouble = result.Steady && inner.Steady, result.FitsDouble && inner.FitsDouble
		for _, doubt := range inner.Doubts {
			doubt.Path = "." + field.Name + doubt.Path
			result.Doubts = append(result.Doubts, doubt)
		}
		if inner.Setting != "" && inner.Setting == result.Setting {
			field.Type = inner.Real
		}
		settled = append(settled, field)
	}
	result.Type = (schema.Type{Kind: schema.Struct, Fields: fields})
	if result.Setting != "" {
		result.Real = schema.Type{Kind: schema.Struct, Fields: settled}
	}
	return result
}

func countLeaves(t schema.Type) int {
	count := 0
	for _, field := range t.Fields {
		count += countLeaves(field.Type)
	}
	if t.Elem != nil {
		count += countLeaves(*t.Elem)
	}
	return max(count, 1)
}
