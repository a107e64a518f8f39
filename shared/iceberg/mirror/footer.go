package mirror

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// vouched reports whether the log alone shows that a file has the table's ids and types.
func (sh *shape) vouched(f delta.File) bool {
	return f.FieldIDs && f.Rows >= 0 && !sh.mapped && !sh.widened
}

// admit makes sure that readers of Iceberg will find in a file the rows that readers of Delta do, and counts them.
func (sh *shape) admit(ctx context.Context, table store.Folder, f delta.File) (rows int64, _ error) {
	switch {
	case f.DeletedRows > 0:
		return 0, stopped("the data file %q has a deletion vector, which version 2 of Iceberg cannot show: "+
			"run REORG TABLE … APPLY (PURGE) in Spark, and set delta.enableDeletionVectors to false", f.Key)
	case f.Outside:
		return 0, stopped("the data file %q lies outside the table's folder, as in a shallow clone", f.Key)
	case sh.vouched(f):
		return f.Rows, nil
	}
	columns, rows, err := parquet.Outline(ctx, table, store.Object{Key: f.Key, Size: f.Size})
	if err != nil {
		return 0, err
	}
	// A partition's value comes from the metadata.
	stored := slices.DeleteFunc(slices.Clone(sh.nodes), func(n *node) bool {
		return slices.Contains(sh.partitions, n) && !slices.ContainsFunc(columns, func(c parquet.Part) bool { return c.Name == n.stored })
	})
	if fault := sh.compareMembers(columns, stored, hasIDs(columns)); fault != "" {
		return 0, stopped("in the data file %q, %s, so readers of Iceberg would misread it: %s", f.Key, fault, remedy(f))
	}
	return rows, nil
}

// remedy removes no registered file, since register could not go on afterwards.
func remedy(f delta.File) string {
	if f.Registered {
		return "write it again under the same name, with the table's column names and types and without field ids"
	}
	return "have it written again, by lakedrop reload or compact, or another engine's OPTIMIZE"
}

func hasIDs(parts []parquet.Part) bool {
	return slices.ContainsFunc(parts, func(p parquet.Part) bool { return p.ID >= 0 || hasIDs(p.Parts) })
}

// compareMembers says where a reader of Iceberg would go wrong. It goes by ids if the file has any, and else by exact names.
func (sh *shape) compareMembers(parts []parquet.Part, nodes []*node, numbered bool) (fault string) {
	byName := make(map[string]*node, len(nodes))
	for _, n := range nodes {
		byName[strings.ToLower(n.stored)] = n
	}
	for _, part := range parts {
		n, owner := byName[strings.ToLower(part.Name)], sh.byID[part.ID]
		if n == nil && sh.mapped && slices.Contains(nodes, owner) {
			n = owner
		}
		switch {
		case n == nil && owner != nil:
			return fmt.Sprintf("column %q has the id of column %s", part.Name, owner.path)
		case n == nil:
		case !numbered && part.Name != n.stored:
			return fmt.Sprintf("column %s is spelled %q", n.path, part.Name)
		default:
			if fault := sh.compare(part, n, numbered); fault != "" {
				return fault
			}
		}
	}
	return ""
}

func (sh *shape) compare(part parquet.Part, n *node, numbered bool) (fault string) {
	isTime := func(t schema.Type) bool { return t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ }
	switch {
	case numbered && part.ID < 0:
		return fmt.Sprintf("%s has no field id, although others have", n.path)
	case numbered && part.ID != n.id:
		return fmt.Sprintf("%s has another field id than the table's", n.path)
	case part.Unusual:
		return fmt.Sprintf("%s is stored in an old or rare form", n.path)
	case part.Type.Family() != n.Type.Family() && (!isTime(part.Type) || !isTime(n.Type)):
		return fmt.Sprintf("%s has the type %s, which Iceberg does not widen to %s", n.path, part.Type, n.Type)
	case n.Type.Kind == schema.Struct:
		return sh.compareMembers(part.Parts, n.children, numbered)
	}
	for i, child := range n.children {
		if fault := sh.compare(part.Parts[i], child, numbered); fault != "" {
			return fault
		}
	}
	return ""
}
