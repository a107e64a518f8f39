package parquet

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// objectsWhole is the size up to which one request fetches a checkpoint with its footer, and objectsAhead how much is held of a larger one.
const objectsWhole, objectsAhead = 1 << 20, 2 << 20

// EachObject gives each row of a file to each as a JSON object, which is valid during the call. It
// serves checkpoints, which hold the log's JSON actions as nested columns. It reads only the fields
// whose path, and whose parents' paths, are wanted. Null fields are left out, as are rows that have
// no other. Its own error is a refusal unless the store has failed.
func EachObject(ctx context.Context, folder store.Folder, object store.Object, wanted func(path []string) bool, each func(object []byte) error) error {
	f, err := open(ctx, folder, object, objectsWhole)
	if err != nil {
		return err
	}
	row := (&node{kind: schema.Struct, children: f.columns}).only(nil, wanted)
	if row == nil {
		return nil
	}
	batch := column.NewBatch([]schema.Field{{Type: row.typeWith((*scalar).jsonType)}})
	bound, err := bindStored(batch, []*node{row})
	if err != nil {
		return err
	}
	var columns []*node
	for _, c := range f.columns {
		if slices.ContainsFunc(row.children, func(kept *node) bool { return kept.first == c.first }) {
			columns = append(columns, c)
		}
	}
	reader, err := newRowReader(f, columns, objectsAhead, 1)
	var text []byte
	for s := new(slab); err == nil && !reader.ended(); batch.Reset() {
		if err := reader.read(ctx, s, readStep, storedBytes); err != nil {
			return err
		}
		if err := s.check(columns); err != nil {
			return err
		}
		bound.fill(batch, s, func(int, misfit) {})
		at := make([]column.Position, len(batch.Leaves))
		for i := 0; i < s.rows && err == nil; i++ {
			if text = batch.Columns[0].AppendSparse(text[:0], at); len(text) > len("{}") {
				err = each(text)
			}
		}
	}
	return err
}

// only gives a struct without the members that are not wanted, or nil if it has no others.
func (n *node) only(path []string, wanted func(path []string) bool) *node {
	if n.kind != schema.Struct {
		return n
	}
	kept := *n
	kept.children = nil
	for _, member := range n.children {
		if path := append(slices.Clip(path), member.name); wanted(path) && member.scalar.form != unknownForm {
			if member = member.only(path, wanted); member != nil {
				kept.children = append(kept.children, member)
			}
		}
	}
	if kept.children == nil {
		return nil
	}
	return &kept
}

// jsonType is a type whose JSON keeps all of a value. A float gets all the digits of its double, so
// that a bound stays true if its column is widened.
func (s *scalar) jsonType() schema.Type {
	switch {
	case s.form == binaryForm, s.form == int96Form, s.form == timestampForm && !s.native:
		return schema.Type{Kind: schema.String}
	case s.form == floatForm:
		return schema.Type{Kind: schema.Double}
	}
	return s.delta
}
