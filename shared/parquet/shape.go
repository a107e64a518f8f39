package parquet

import (
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// node is a column, or a part of one, with Parquet's several spellings of lists and maps resolved.
type node struct {
	name string
	// id is the field id, or negative.
	id int32
	// kind is Struct, Array or Map, and empty for a leaf, which has a scalar.
	kind   schema.Kind
	scalar scalar
	// children are a struct's members, an array's element, or a map's key and value.
	children []*node
	optional bool
	// def is the definition level from which the node is not null; from def+1 an array or a map
	// has entries. rep counts the arrays and maps that enclose it.
	def, rep int16
	// The node's leaves are the file's columns from first up to end.
	first, end int
	// legacy marks an array or a map that is not in today's three-level form.
	legacy bool
	// union is as in a Shape.
	union bool
}

func (n *node) repeats() bool { return n.kind == schema.Array || n.kind == schema.Map }

func (n *node) depth() int {
	depth := 0
	for _, child := range n.children {
		depth = max(depth, 1+child.depth())
	}
	return depth
}

// deltaType is the Delta type that holds every value of the node. Everything in it may be null.
func (n *node) deltaType() schema.Type {
	return n.typeWith(func(s *scalar) schema.Type { return s.delta })
}

func (n *node) typeWith(leafType func(*scalar) schema.Type) schema.Type {
	t := schema.Type{Kind: n.kind}
	switch n.kind {
	case schema.Struct:
		for _, child := range n.children {
			t.Fields = append(t.Fields, schema.Field{Name: child.name, Type: child.typeWith(leafType), Nullable: true})
		}
	case schema.Array:
		t.Elem, t.ElemNullable = new(n.children[0].typeWith(leafType)), true
	case schema.Map:
		t.Key, t.Elem, t.ElemNullable = new(n.children[0].typeWith(leafType)), new(n.children[1].typeWith(leafType)), true
	default:
		return leafType(&n.scalar)
	}
	return t
}

// unsupported names a type in the node that has no counterpart in Delta, if there is one.
func (n *node) unsupported() string {
	for _, child := range n.children {
		if name := child.unsupported(); name != "" && n.scalar.form != unknownForm {
			return name
		}
	}
	if n.scalar.form == unknownForm {
		return n.scalar.name
	}
	return ""
}

// shaper turns a Parquet schema into nodes.
type shaper struct{ leaves []*node }

// field shapes a member of a group whose own levels are def and rep.
func (s *shaper) field(from pqschema.Node, def, rep int16) *node {
	switch from.RepetitionType() {
	case parquet.Repetitions.Repeated:
		element := s.value(from, def+1, rep+1)
		return &node{
			name: from.Name(), id: from.FieldID(), kind: schema.Array, children: []*node{element},
			def: def, rep: rep, first: element.first, end: element.end, legacy: true,
		}
	case parquet.Repetitions.Optional:
		n := s.value(from, def+1, rep)
		n.optional = true
		return n
	default:
		return s.value(from, def, rep)
	}
}

// value shapes a field whose repetition is already counted in def and rep.
func (s *shaper) value(from pqschema.Node, def, rep int16) *node {
	n := &node{name: from.Name(), id: from.FieldID(), def: def, rep: rep, first: len(s.leaves)}
	if group, isGroup := from.(*pqschema.GroupNode); isGroup {
		s.group(n, group)
	} else {
		n.scalar = scalarOf(from.(*pqschema.PrimitiveNode))
		s.leaves = append(s.leaves, n)
	}
	n.end = len(s.leaves)
	return n
}

// group follows the backward-compatibility rules in Parquet's LogicalTypes.md.
func (s *shaper) group(n *node, from *pqschema.GroupNode) {
	_, isList := from.LogicalType().(pqschema.ListLogicalType)
	_, isMap := from.LogicalType().(pqschema.MapLogicalType)
	if !isList && !isMap || from.NumFields() != 1 || from.Field(0).RepetitionType() != parquet.Repetitions.Repeated {
		n.kind, n.children = schema.Struct, s.members(from, n.def, n.rep)
		if _, isVariant := from.LogicalType().(pqschema.VariantLogicalType); isVariant {
			n.scalar = scalar{form: unknownForm, name: "VARIANT"}
		}
		return
	}
	entry, _ := from.Field(0).(*pqschema.GroupNode)
	switch {
	case isMap && entry != nil && entry.NumFields() == 2:
		n.kind, n.children = schema.Map, s.members(entry, n.def+1, n.rep+1)
		n.legacy = entry.Name() != "key_value" || n.children[0].optional
	case entry == nil || entry.NumFields() != 1 || entry.Field(0).RepetitionType() == parquet.Repetitions.Repeated ||
		entry.Name() == "array" || entry.Name() == from.Name()+"_tuple":
		n.kind, n.children, n.legacy = schema.Array, []*node{s.value(from.Field(0), n.def+1, n.rep+1)}, true
	default:
		n.kind, n.children, n.legacy = schema.Array, s.members(entry, n.def+1, n.rep+1), isMap
	}
}

func (s *shaper) members(from *pqschema.GroupNode, def, rep int16) []*node {
	members := make([]*node, from.NumFields())
	for i := range members {
		members[i] = s.field(from.Field(i), def, rep)
	}
	return members
}
