package value

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file makes an array of one of each value that is not null, where a column has become an array.

func wraps(to, from schema.Type) bool { return to.Kind == schema.Array && from.Kind != schema.Array }

// inArrays gives a column arrays wherever a type has them.
func inArrays(from *column.Node, to schema.Type) *column.Node {
	field := from.Field
	if field.Type = withArrays(from.Type, to); field.Type.String() == from.Type.String() {
		return from
	}
	made := column.NewBatch([]schema.Field{field}).Columns[0]
	moveInto(made, from, nil)
	return made
}

func withArrays(t, like schema.Type) schema.Type {
	switch {
	case wraps(like, t):
		like.Elem = new(withArrays(t, *like.Elem))
		return like
	case t.Kind != like.Kind:
	case t.Elem != nil:
		t.Elem = new(withArrays(*t.Elem, *like.Elem))
	default:
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i].Type = withArrays(t.Fields[i].Type, like.Fields[i].Type)
		}
	}
	return t
}

// moveInto takes the nodes on the way that have got an array, the innermost first.
func moveInto(to, from *column.Node, wrapped []*column.Node) {
	if wraps(to.Type, from.Type) {
		to, wrapped = to.Children[0], append([]*column.Node{from}, wrapped...)
	}
	for i, child := range to.Children {
		moveInto(child, from.Children[i], wrapped)
	}
	if len(to.Children) > 0 {
		return
	}
	out, in := to.Leaves[0], from.Leaves[0]
	for entry, values := 0, 0; entry < in.Len(); entry++ {
		def, rep := in.DefAt(entry), uint8(0)
		if in.MaxRep > 0 {
			rep = in.Rep[entry]
		}
		// An array takes two levels of definition, and one of repetition.
		for _, n := range wrapped {
			if def >= n.Def {
				def += 2
			}
			if rep > n.Rep {
				rep++
			}
		}
		if out.AppendRep(rep); def < out.MaxDef {
			out.AppendNull(def)
			continue
		}
		out.AppendValue(in, values)
		values++
	}
}
