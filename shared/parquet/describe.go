package parquet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Footer is what a file's footer says, in Delta's terms.
type Footer struct {
	Fields, Extra []schema.Field
	Rows          int64
	Stats         string
	Held          map[string][]string
}

// Describe reads a footer, and refuses the file unless it can join the layout as it lies. A nil
// layout has the file's own columns. Fields and Rows are filled even then, if they could be read.
func Describe(ctx context.Context, folder store.Folder, object store.Object, layout *schema.Layout) (Footer, error) {
	f, err := openInput(ctx, folder, object, footerGuess)
	if err != nil {
		return Footer{}, err
	}
	root := &node{kind: schema.Struct, children: f.columns}
	footer := Footer{Fields: root.deltaType().Fields, Rows: f.meta.NumRows}
	layout = cmp.Or(layout, &schema.Layout{Fields: footer.Fields})
	if len(layout.Checks) > 0 {
		return footer, input.Refuse("the table has CHECK constraints, which a footer cannot show to hold: load the file through a source instead")
	}
	if err := f.checkCodecs(f.leaves); err != nil {
		return footer, err
	}
	sources, extra, err := f.fitMembers("", f.columns, layout.Fields, layout)
	if err != nil {
		return footer, err
	}
	if !slices.ContainsFunc(sources, func(n *node) bool { return n != nil }) {
		return footer, input.Refuse("the file has none of the table's columns")
	}
	for i, c := range sources {
		if field := layout.Fields[i]; c != nil && !isMapped(field) && schema.CountMembers(schema.Union(field.Type, c.deltaType())) > schema.CountMembers(field.Type) {
			extra = append(extra, c)
		}
	}
	for _, c := range extra {
		footer.Extra = append(footer.Extra, schema.Field{Name: c.name, Type: c.deltaType(), Nullable: true})
	}
	footer.Held = map[string][]string{}
	for _, name := range layout.PartitionBy {
		partition := layout.Fields[schema.Index(layout.Fields, name)]
		if i := schema.Index(footer.Fields, partition.PhysicalName()); i >= 0 && !footer.Fields[i].Type.Nested() {
			footer.Held[name] = f.footerValues(footer.Fields[i], f.columns[i])
		}
	}
	footer.Stats, err = f.footerStats(*layout, sources)
	return footer, err
}

// footerValues spells the bounds of a column's row groups, and "" if it has a null.
func (f *opened) footerValues(field schema.Field, source *node) (texts []string) {
	if f.footerNulls(source) > 0 {
		texts = append(texts, "")
	}
	shape := column.NewBatch([]schema.Field{field})
	bound, err := bindStored(shape, []*node{source})
	if err != nil || bound.feeds[0].convert == nil || !f.footerBounds(shape.Leaves[0], &bound.feeds[0]) {
		return texts
	}
	for i := range shape.Leaves[0].Values() {
		texts = append(texts, shape.Leaves[0].Text(i))
	}
	return texts
}

// fitMembers holds a group's members against fields, and returns the source of each field and the
// members that are left over. layout is given for the top level only.
func (f *opened) fitMembers(prefix string, members []*node, fields []schema.Field, layout *schema.Layout) (sources, extra []*node, err error) {
	sources, _ = matchStored(members, fields)
	alike, folded := map[string]*node{}, map[string]bool{}
	for _, member := range members {
		if folded[strings.ToLower(member.name)] {
			return nil, nil, input.Refuse("the file has two columns named %s, apart from letter case", input.Quote(prefix+member.name))
		}
		folded[strings.ToLower(member.name)] = true
		if !slices.Contains(sources, member) {
			extra, alike[input.Key(member.name)] = append(extra, member), member
		}
	}
	for i, field := range fields {
		path := prefix + field.Name
		partitions := layout != nil && slices.ContainsFunc(layout.PartitionBy, func(name string) bool { return strings.EqualFold(name, field.Name) })
		source, kept := sources[i], !partitions || layout.KeepPartitionColumns
		switch stored := cmp.Or(source, alike[input.Key(field.Name)]); {
		case field.Generated() != "":
			err = input.Refuse("column %s is generated, and a footer cannot show its values to be right: load the file through a source instead", input.Quote(path))
		case field.SizedType() != "" && (source != nil || partitions):
			err = input.Refuse("column %s is %s, and a footer cannot show its values to fit: load the file through a source instead", input.Quote(path), field.SizedType())
		case !kept || field.Type.Kind == schema.Void:
			// Readers take it from the log, whatever the file has.
			sources[i], extra = nil, slices.DeleteFunc(extra, func(n *node) bool { return n == stored })
		case stored != nil && !stored.isNamed(field):
			err = refuseName(path, stored, field)
		case source == nil && (!field.Nullable || partitions):
			err = input.Refuse("the file lacks column %s, which the table requires", input.Quote(path))
		case source == nil && field.Default() != "":
			err = input.Refuse("the file lacks column %s, which readers would give null and not the table's default", input.Quote(path))
		case source != nil:
			err = f.fit(path, source, field.Type, field.Nullable)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return sources, extra, nil
}

func isMapped(f schema.Field) bool {
	_, mapped := f.FieldID()
	return mapped
}

func refuseName(path string, stored *node, field schema.Field) error {
	if _, mapped := field.FieldID(); mapped {
		return input.Refuse("the table maps its columns, and the file does not store %s under its physical name and field id: load the file through a source instead", input.Quote(path))
	}
	return input.Refuse("column %s is spelled %s in the file, so readers would not find it: load the file through a source instead", input.Quote(path), input.Quote(stored.name))
}

func (f *opened) fit(path string, n *node, t schema.Type, nullable bool) error {
	switch {
	case n.scalar.form == unknownForm:
		return refuseType(path, n.scalar.name)
	case n.kind == "" && !n.scalar.widelyRead():
		return input.Refuse("column %s is stored as %s, which is not a Delta type: load the file through a source, which converts it", input.Quote(path), n.scalar.name)
	case n.kind == "" && f.showsLegacyDays(n):
		return input.Refuse("column %s has old values in Spark's legacy calendar, which other engines would misread: load the file through a source, which converts it", input.Quote(path))
	case n.kind == "" && n.scalar.delta.String() != t.String(), n.kind != "" && n.kind != t.Kind:
		return refuseMismatch(path, n, t)
	case !nullable && n.optional && !slices.ContainsFunc(f.leaves[n.first:n.end], func(leaf *node) bool { return f.footerNulls(leaf) == 0 }):
		return input.Refuse("column %s is required, and the file's footer does not show it to be free of nulls", input.Quote(path))
	case n.kind == schema.Struct:
		_, extra, err := f.fitMembers(path+".", n.children, t.Fields, nil)
		if len(extra) > 0 && slices.ContainsFunc(t.Fields, isMapped) {
			return input.Refuse("the file has the nested field %s, which the table lacks", input.Quote(path+"."+extra[0].name))
		}
		return err
	case n.kind == schema.Array:
		return f.fit(path+".element", n.children[0], *t.Elem, t.ElemNullable)
	case n.kind == schema.Map:
		// Some old writers mark keys as optional, although Parquet forbids a null there.
		return cmp.Or(f.fit(path+".key", n.children[0], *t.Key, true), f.fit(path+".value", n.children[1], *t.Elem, t.ElemNullable))
	}
	return nil
}

// widelyRead reports whether Delta's readers take the type for its delta, though they may not write it so.
func (s *scalar) widelyRead() bool {
	return s.native || s.form == int96Form || s.form == textForm || s.form == timestampForm && s.perSecond < microsPerSecond ||
		s.form == decimalForm && s.delta.Kind == schema.Decimal
}

func (f *opened) footerStats(layout schema.Layout, sources []*node) (string, error) {
	shape := column.NewBatch(layout.Fields)
	bound, err := bindStored(shape, sources)
	if err != nil {
		return "", err
	}
	leaves := make([]datafile.LeafStats, len(shape.Leaves))
	for i, leaf := range shape.Leaves {
		feed := &bound.feeds[i]
		if feed.convert == nil {
			leaves[i].Nulls = f.meta.NumRows
			continue
		}
		leaves[i].Nulls = f.footerNulls(feed.from)
		if f.footerBounds(leaf, feed) {
			leaves[i].Bounds = leaf
		}
	}
	return datafile.LogStats(layout, f.meta.NumRows, leaves), nil
}

// bindStored makes the filler for a data file of a table, with a source for each column of the batch.
func bindStored(batch *column.Batch, sources []*node) (*filler, error) {
	f := &filler{match: matchStored}
	for i, c := range batch.Columns {
		if err := f.add(c, sources[i], spelling{dialect: value.Plain(), utc: true}); err != nil {
			return nil, err
		}
	}
	return f, nil
}
