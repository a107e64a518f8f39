package parquet

import (
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// matcher finds, for each field, the member of the file that stands for it, or nil.
type matcher func(members []*node, fields []schema.Field) ([]*node, error)

// matchLoosely matches as for a CSV header.
func matchLoosely(members []*node, fields []schema.Field) ([]*node, error) {
	index, matched := input.NamesOf(fields), make([]*node, len(fields))
	for _, member := range members {
		i := index.Find(member.name)
		if i >= 0 && matched[i] != nil {
			return nil, refuseTwins(matched[i], member)
		}
		if i >= 0 {
			matched[i] = member
		}
	}
	return matched, nil
}

func refuseTwins(a, b *node) error {
	return input.Refuse("the nested fields %s and %s are the same name: rename one", input.Quote(a.name), input.Quote(b.name))
}

// matchStored matches as a Delta reader does, by field id or else by physical name.
func matchStored(members []*node, fields []schema.Field) ([]*node, error) {
	byName, byID := map[string]*node{}, map[int32]*node{}
	for _, member := range members {
		byName[member.name], byID[member.id] = member, member
	}
	matched := make([]*node, len(fields))
	for i, field := range fields {
		matched[i] = byName[field.PhysicalName()]
		if id, mapped := field.FieldID(); mapped && matched[i] == nil {
			matched[i] = byID[id]
		}
	}
	return matched, nil
}

// filler moves a slab's rows into a batch. It belongs to one goroutine.
type filler struct {
	match matcher
	// feeds has an entry for each leaf of the batch.
	feeds []feed
	// unknown lists the paths of nested fields that the batch has no place for.
	unknown []string
}

// feed fills one leaf of a batch.
type feed struct {
	path string
	// from is the leaf of the file that gives the levels; nil makes every row null.
	from *node
	// convert is nil for a field that the file lacks. Its nulls are put where a neighbour in the
	// same struct has entries, leaving out those with a repetition level above rep.
	convert converter
	rep     int16
	// levels turns from's definition levels into the batch's.
	levels []uint8
	// deciding is as in a plan's Target.
	deciding bool
	// asIs allows fillAsIs.
	asIs bool
	// branches stand in place of convert for a union.
	branches []feed
}

// rung pairs a definition level of the file with the batch's for the same thing.
type rung struct {
	from int16
	to   uint8
}

// add binds the batch's next column to one of the file's, which may be nil.
func (f *filler) add(to *column.Node, from *node, how spelling) error {
	if from == nil {
		f.feeds = append(f.feeds, make([]feed, len(to.Leaves))...)
		return nil
	}
	return f.bind(to.Name, to, from, nil, how)
}

func (f *filler) bind(path string, to *column.Node, from *node, ladder []rung, how spelling) error {
	switch {
	case from.scalar.form == nullForm:
		f.addNulls(to, from, ladder)
		return nil
	case from.scalar.form == unknownForm:
		return refuseType(path, from.scalar.name)
	case from.union && !to.Type.Nested():
		return f.bindUnion(path, to, from, ladder, how)
	case from.kind != to.Type.Kind && (from.kind != "" || to.Type.Nested()):
		return refuseMismatch(path, from, to.Type)
	}
	ladder = append(slices.Clip(ladder), rung{from.def, to.Def})
	if from.kind == "" {
		convert, err := newConverter(&from.scalar, to.Type, how)
		if err == nil && convert == nil {
			return refuseMismatch(path, from, to.Type)
		}
		f.feeds = append(f.feeds, feed{path: path, from: from, convert: convert, rep: from.rep, levels: climb(ladder, from.def)})
		return err
	}
	sources := from.children
	if from.repeats() {
		ladder = append(ladder, rung{from.def + 1, to.Def + 1})
	} else {
		var err error
		if sources, err = f.match(from.children, to.Type.Fields); err != nil {
			return err
		}
		for _, member := range from.children {
			if !slices.Contains(sources, member) {
				f.unknown = append(f.unknown, path+"."+member.name)
			}
		}
	}
	for i, child := range to.Children {
		if sources[i] == nil {
			f.addNulls(child, from, ladder)
		} else if err := f.bind(path+"."+child.Name, child, sources[i], ladder, spelling{how.dialect.Member(child.Name), how.utc, how.pattern}); err != nil {
			return err
		}
	}
	return nil
}

// addNulls makes to null wherever the ladder's last node is not. guide is at the same depth of arrays.
func (f *filler) addNulls(to *column.Node, guide *node, ladder []rung) {
	leaf := guide
	for leaf.kind != "" {
		leaf = leaf.children[0]
	}
	for range to.Leaves {
		f.feeds = append(f.feeds, feed{from: leaf, rep: guide.rep, levels: climb(ladder, leaf.def)})
	}
}

func climb(ladder []rung, top int16) []uint8 {
	levels := make([]uint8, top+1)
	for _, r := range ladder {
		for def := r.from; def <= top; def++ {
			levels[def] = r.to
		}
	}
	return levels
}

func refuseType(path, name string) error {
	return input.Refuse("column %s has the Parquet type %s, which is not supported: send it as another type, or leave it out of the table", input.Quote(path), name)
}

func refuseMismatch(path string, from *node, to schema.Type) error {
	return input.Refuse("column %s is of type %s in the file, and of type %s in the table", input.Quote(path), shortType(from.deltaType()), shortType(to))
}

func shortType(t schema.Type) string { return input.Clip([]byte(t.String()), 120) }

// misfit is a value that its column cannot hold.
type misfit struct {
	feed    *feed
	index   int
	problem value.Problem
	// text is the value, if the feed has no leaf of the file.
	text []byte
	// deciding means that some misfit of the row is in a column that is.
	deciding bool
}

// shown spells the value, in hexadecimal if it is not text.
func (m misfit) shown(s *slab) string {
	text := m.text
	if from := m.feed.from; from != nil {
		text = from.scalar.appendText(nil, &s.leaves[from.first], m.index)
	}
	if !utf8.Valid(text) {
		return "0x" + hex.EncodeToString(text)
	}
	return string(text)
}

// fill adds the slab's rows to an empty batch. A value that does not fit is reported, and becomes null.
func (f *filler) fill(batch *column.Batch, s *slab, report func(row int, m misfit)) {
	batch.Rows = s.rows
	for i, to := range batch.Leaves {
		switch feed := &f.feeds[i]; {
		case feed.branches != nil:
			feed.fillFromUnion(to, s, report)
		case feed.from != nil:
			feed.fill(to, &s.leaves[feed.from.first], report)
		default:
			to.Def, to.Nulls = append(to.Def, make([]uint8, s.rows)...), s.rows
			if to.MaxRep > 0 {
				to.Rep = append(to.Rep, make([]uint8, s.rows)...)
			}
		}
	}
}

func (f *feed) fill(to *column.Vector, from *values, report func(row int, m misfit)) {
	if f.asIs && f.fillAsIs(to, from) {
		return
	}
	row, index, full := -1, 0, f.from.def
	for entry, def := range from.defs {
		rep := from.repAt(entry)
		if rep == 0 {
			row++
		} else if rep > f.rep {
			continue
		}
		to.AppendRep(uint8(rep))
		if def != full || f.convert == nil {
			to.AppendNull(f.levels[def])
			continue
		}
		if problem := f.convert(to, from, index); problem != "" {
			to.AppendNull(to.MaxDef - 1)
			if problem != isNull {
				report(row, misfit{feed: f, index: index, problem: problem, deciding: f.deciding})
			}
		}
		index++
	}
}
