package parquet

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Part is a column of a data file, or something inside one, as the footer describes it.
type Part struct {
	Name string
	// ID is the field id, or negative.
	ID   int32
	Type schema.Type
	// Parts are a struct's members, an array's element, or a map's key and value.
	Parts []Part
	// Unusual marks a way of storing the type that not every engine reads.
	Unusual bool
}

// Outline reads the footer of a table's data file.
func Outline(ctx context.Context, folder store.Folder, object store.Object) (columns []Part, rows int64, _ error) {
	f, err := open(ctx, folder, object, footerGuess)
	if reason := input.Reason(err); reason != "" {
		err = errors.New(folder.URL(object.Key) + ": " + reason)
	}
	if err != nil {
		return nil, 0, err
	}
	return partsOf(f.columns), f.meta.NumRows, nil
}

func partsOf(nodes []*node) (parts []Part) {
	for _, n := range nodes {
		unusual := n.kind == schema.Array && n.legacy || n.kind == "" && !n.scalar.widelyRead()
		parts = append(parts, Part{Name: n.name, ID: n.id, Type: n.deltaType(), Parts: partsOf(n.children), Unusual: unusual})
	}
	return parts
}
