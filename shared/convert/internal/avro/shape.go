package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// step reads one place of a record into its shape. Unlike types, steps form a tree.
type step struct {
	*typ
	shape *parquet.Shape
	// path is for messages.
	path string
	// inner has a step for each of the type's children.
	inner []*step
	// member is which of a union's members the branch fills, or -1 if it fills the union's own shape.
	member int
	// asJSON marks a record that no struct can hold: one inside itself, or without fields.
	asJSON bool
}

var (
	errTooWide = input.Refuse("the file is past the limit of %d columns, counting nested ones", input.MaxColumns)
	errTooDeep = input.Refuse("the file is past the limit of %d levels of nesting", input.MaxNesting)
)

// shaper lays a schema out.
type shaper struct {
	// around are the records that enclose the type at hand.
	around        []*typ
	leaves, steps int
	// widestItem is the most leaves in an array's or a map's entry.
	widestItem int
}

// columns gives a record's fields, or else one column for the whole value.
func (s *shaper) columns(root *typ) ([]*step, error) {
	if root.form != recordForm {
		root = &typ{form: recordForm, fields: []string{"value"}, children: []*typ{root}}
	}
	if len(root.children) == 0 {
		return nil, input.Refuse("the records of the Avro file have no fields")
	}
	all, err := s.step(root, "", "", 0)
	if err != nil {
		return nil, err
	}
	return all.inner, nil
}

func (s *shaper) step(t *typ, name, path string, depth int) (*step, error) {
	st := &step{typ: t, shape: &parquet.Shape{Name: name}, path: path, member: -1}
	switch s.steps++; {
	case depth > input.MaxNesting:
		return nil, errTooDeep
	case s.leaves > input.MaxColumns || s.steps > 8*input.MaxColumns:
		return nil, errTooWide
	case t.form == recordForm && (len(t.children) == 0 || slices.Contains(s.around, t)):
		st.asJSON, st.shape.Leaf = true, parquet.PlainLeaf(schema.String)
		s.leaves++
		return st, nil
	case t.form == unionForm:
		return st, s.union(st, depth)
	case len(t.children) == 0:
		st.shape.Leaf = t.leaf
		s.leaves++
		return st, nil
	}
	names, before := t.fields, s.leaves
	switch t.form {
	case arrayForm:
		st.shape.Kind, names = schema.Array, []string{"element"}
	case mapForm:
		st.shape.Kind, names = schema.Map, []string{"key", "value"}
	default:
		st.shape.Kind = schema.Struct
	}
	s.around = append(s.around, t)
	for i, child := range t.children {
		inner, err := s.step(child, names[i], strings.TrimPrefix(path+"."+names[i], "."), depth+1)
		if err != nil {
			return nil, err
		}
		st.inner, st.shape.Children = append(st.inner, inner), append(st.shape.Children, inner.shape)
	}
	s.around = s.around[:len(s.around)-1]
	if t.form != recordForm {
		s.widestItem = max(s.widestItem, s.leaves-before)
	}
	return st, nil
}

// union gives a union the shape of its one type besides null, or of the wider of two numbers, or else a member for each branch.
func (s *shaper) union(st *step, depth int) error {
	var names []string
	for _, branch := range st.children {
		if branch.form != nullForm {
			names = append(names, branch.name)
		}
	}
	wider := map[string]schema.Kind{"int long": schema.Long, "double float": schema.Double}[strings.Join(slices.Sorted(slices.Values(names)), " ")]
	apart := len(names) > 1 && (wider == "" || slices.ContainsFunc(st.children, func(branch *typ) bool { return branch.fullName != "" }))
	if apart {
		st.shape.Kind, st.shape.Union = schema.Struct, true
		depth++
	} else if len(names) == 0 {
		st.shape.Leaf = parquet.PlainLeaf(schema.Void)
		s.leaves++
	}
	for i, branch := range st.children {
		if branch.form == nullForm {
			st.inner = append(st.inner, &step{typ: branch, member: -1})
			continue
		}
		inner, err := s.step(branch, st.shape.Name, st.path, depth)
		if err != nil {
			return err
		}
		st.inner = append(st.inner, inner)
		if !apart {
			*st.shape = *inner.shape
			continue
		}
		inner.shape.Name, inner.member = branchName(st.children, i), len(st.shape.Children)
		st.shape.Children = append(st.shape.Children, inner.shape)
	}
	if !apart && wider != "" && len(names) > 1 {
		st.shape.Leaf = parquet.PlainLeaf(wider)
	}
	return nil
}

// branchName goes by the type, so that it stays when a sender reorders the branches, or adds one.
func branchName(branches []*typ, i int) string {
	t := branches[i]
	switch {
	case !slices.ContainsFunc(branches, func(other *typ) bool { return other != t && strings.EqualFold(other.name, t.name) }):
		return t.name
	case t.fullName != "":
		return strings.ReplaceAll(t.fullName, ".", "_")
	}
	return fmt.Sprint(t.name, "_", i)
}
