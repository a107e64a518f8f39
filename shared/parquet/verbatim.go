package parquet

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

var _ input.Verbatim = (*reader)(nil)

// commonCodecs are those that every Delta engine reads.
var commonCodecs = []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Zstd}

// Fits follows the first NewDecoder, which has matched the columns.
func (r *reader) Fits(layout schema.Layout, changed []int, floats bool) bool {
	r.kept = r.kept[:len(layout.Fields)]
	isFloat := func(leaf *node) bool { return leaf.scalar.form == floatForm && leaf.rep == 0 }
	for i, c := range r.kept {
		// A leaf has to have the same place in the rows as they are read and as they are stored.
		if slices.Contains(changed, i) && (r.read[i].Type.Nested() || layout.Fields[i].Type.Nested()) {
			return false
		}
		if slices.Contains(changed, i) || c != nil && !floats && slices.ContainsFunc(r.file.leaves[c.first:c.end], isFloat) {
			r.kept[i] = nil
		}
	}
	return len(distinct(r.kept)) > 0 && len(layout.PartitionBy) == 0 && !layout.FieldIDs && r.file.packedFor(layout) && r.file.regularFooter(r.ctx)
}

// Verbatim gives statistics of the values that were read, not the footer's.
func (r *reader) Verbatim(layout schema.Layout) (stats string, ok bool) {
	head := r.file.source.window(0, int64(len(magic)), 0)
	if start, err := head.peek(r.ctx, len(magic)); err != nil || string(start) != magic || r.rows.irregular.Load() {
		return "", false
	}
	if slices.ContainsFunc(r.decoders, func(d *decoder) bool { return d.ancient }) {
		return "", false
	}
	first := r.decoders[0]
	all := &tally{leaves: slices.Clone(first.tally.leaves)}
	for _, d := range r.decoders[1:] {
		all.merge(d.tally)
	}
	var fresh []datafile.LeafStats
	if s := r.splice; s != nil && !s.complete() {
		return "", false
	} else if s != nil && s.extra != nil {
		fresh = s.extra.Stats()
	}
	for i, read := range all.leaves {
		if read.Bounds == nil {
			all.leaves[i], fresh = fresh[0], fresh[1:]
		} else if r.file.footerBelies(&first.filler.feeds[i], read) {
			return "", false
		}
	}
	return datafile.LogStats(layout, r.file.meta.NumRows, all.leaves), true
}

// keepable gives, for each of a plan's columns, the file's if that has the type that a Delta writer would have
// given it, and lies after those before. Otherwise it gives nil.
func keepable(sources []*node, plan *input.Plan) []*node {
	kept, last := make([]*node, len(sources)), 0
	for i, c := range sources {
		field := plan.Columns[i].Field
		if c == nil || c.first < last || len(plan.Columns[i].Path) > 0 || !c.isExactly(field.Type) {
			continue
		}
		// Only the column itself can be given an id, and not what lies inside it.
		if _, mapped := field.FieldID(); !mapped || !field.Type.Nested() || c.isNamed(field) {
			kept[i], last = c, c.end
		}
	}
	return kept
}

// isNamed asks for the field id too, as a layout does not say by which of the two columns are mapped.
func (n *node) isNamed(field schema.Field) bool {
	id, mapped := field.FieldID()
	return n.name == field.PhysicalName() && (!mapped || id == n.id)
}

func (n *node) isExactly(t schema.Type) bool {
	switch {
	case n.kind == "":
		return n.scalar.native && n.scalar.delta.String() == t.String()
	case n.kind != t.Kind || n.legacy:
		return false
	case n.kind == schema.Struct:
		return slices.EqualFunc(n.children, t.Fields, func(member *node, field schema.Field) bool {
			return member.isNamed(field) && member.isExactly(field.Type)
		})
	case n.kind == schema.Map && !n.children[0].isExactly(*t.Key):
		return false
	}
	return n.children[len(n.children)-1].isExactly(*t.Elem)
}

// packedFor reports whether the file has the table's codec, if that names one, and nothing that few engines decode.
func (f *opened) packedFor(layout schema.Layout) bool {
	for g, group := range f.meta.RowGroups {
		for i, chunk := range group.Columns {
			codec := f.codec(g, i)
			if !slices.Contains(commonCodecs, codec) || layout.Codec != "" && !strings.EqualFold(layout.Codec, codec.String()) {
				return false
			}
			for _, encoding := range chunk.MetaData.Encodings {
				if e := parquet.Encoding(encoding); !slices.Contains(plainEncodings, e) && !slices.Contains(deltaEncodings, e) {
					return false
				}
			}
		}
	}
	return true
}
