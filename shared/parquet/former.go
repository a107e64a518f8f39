package parquet

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file reads a data file that was written before its table's columns were altered.

// Outdated reports whether the file has one of the columns under another name or type, so that only lakedrop can read it.
func (s *Stored) Outdated() bool { return s.outdated }

// asStored gives the shape in which the file's columns are read. Those of another type are recast afterwards.
func (s *Stored) asStored(shape *column.Batch) *column.Batch {
	for i, c := range shape.Columns {
		if s.sources[i] == nil || !c.Altered() {
			continue
		}
		field := c.Field
		if field.Type = s.storedType(field, s.sources[i], c.MemberNames()); !c.Retyped() || field.Type.String() == c.Type.String() {
			continue
		}
		if s.former == nil {
			s.former = map[int]*column.Node{}
		}
		s.former[i], s.outdated = column.NewBatch([]schema.Field{field}).Columns[0], true
	}
	return s.view(shape)
}

// storedType is the field's type, with the file's own where the two differ.
func (s *Stored) storedType(field schema.Field, n *node, names map[string]string) schema.Type {
	t := field.Type
	if n == nil || n.scalar.form == nullForm {
		return t
	}
	if _, mapped := field.FieldID(); !mapped && field.WasNamed(n.name) && n.name != field.Name {
		s.outdated = true
	}
	switch {
	case !t.Nested():
		return named(n.deltaType(), names)
	case n.kind != t.Kind && t.Kind == schema.Array:
		return s.storedType(schema.Field{Type: *t.Elem}, n, names)
	case n.kind != t.Kind:
	case t.Kind == schema.Struct:
		members, _ := s.filler.match(n.children, t.Fields) // Binding meets the error again.
		t.Fields = slices.Clone(t.Fields)
		for i, member := range members {
			t.Fields[i].Type = s.storedType(t.Fields[i], member, names)
		}
	case t.Kind == schema.Map:
		t.Key = new(s.storedType(schema.Field{Type: *t.Key}, n.children[0], names))
		fallthrough
	default:
		t.Elem = new(s.storedType(schema.Field{Type: *t.Elem}, n.children[len(n.children)-1], names))
	}
	return t
}

// named gives the members of a file's type their logical names.
func named(t schema.Type, names map[string]string) schema.Type {
	for i, member := range t.Fields {
		if name, found := names[member.Name]; found {
			member = member.With("delta.columnMapping.physicalName", member.Name)
			member.Name = name
		}
		member.Type = named(member.Type, names)
		t.Fields[i] = member
	}
	if t.Elem != nil {
		t.Elem = new(named(*t.Elem, names))
	}
	return t
}

// view is an empty batch with the former columns in place of its own.
func (s *Stored) view(batch *column.Batch) *column.Batch {
	if s.former == nil {
		return batch
	}
	view := &column.Batch{Columns: slices.Clone(batch.Columns)}
	for i := range view.Columns {
		if former := s.former[i]; former != nil {
			view.Columns[i] = former
		}
		view.Leaves = append(view.Leaves, view.Columns[i].Leaves...)
	}
	view.Reset()
	return view
}

// recast moves the former columns' values to the batch.
func (s *Stored) recast(batch *column.Batch) error {
	spared := func(row int) bool { return s.Hidden != nil && s.Hidden(uint32(s.slab.first-1)+uint32(row)) }
	for i, to := range batch.Columns {
		if former := s.former[i]; former != nil {
			if err := value.Recast(to, former, spared); err != nil {
				return err
			}
		}
	}
	return nil
}
