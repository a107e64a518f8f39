package parquet

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file serves a format that states its types and stores rows, as Avro does. Its reader shreds
// them into columns, and from there on they are matched and converted as a Parquet file's are.

// Shape is a column of such a file, or a part of one. Any part may be null.
type Shape struct {
	Name string
	// Kind is Struct, Array or Map, and empty for a Leaf.
	Kind schema.Kind
	Leaf Leaf
	// Children are a struct's members, an array's element, or a map's key and value.
	Children []*Shape
	// Union marks a struct of which one member has a value. It can also fill a column of single values.
	Union bool
}

// Shredded has the methods of an input.Reader and an input.Nested that need only a file's columns.
type Shredded struct{ reader reader }

// NewShredded takes the file's columns and its own metadata. utc means that the flow's times are in UTC.
func NewShredded(columns []*Shape, metadata map[string]string, utc bool) *Shredded {
	f := &opened{}
	for _, c := range columns {
		f.columns = append(f.columns, f.addShape(c, 1, 0))
	}
	markCalendars(f.leaves, metadata, "")
	return &Shredded{reader{file: f, utc: utc}}
}

func (f *opened) addShape(s *Shape, def, rep int16) *node {
	n := &node{name: s.Name, kind: s.Kind, scalar: s.Leaf.scalar, union: s.Union, optional: true, def: def, rep: rep, first: len(f.leaves)}
	if n.repeats() {
		def, rep = def+1, rep+1
	}
	for _, child := range s.Children {
		n.children = append(n.children, f.addShape(child, def+1, rep))
	}
	if s.Kind == "" {
		f.leaves = append(f.leaves, n)
	}
	n.end = len(f.leaves)
	return n
}

// Header is input.Reader's.
func (s *Shredded) Header() []string { return s.reader.Header() }

// Survey is input.Reader's.
func (s *Shredded) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	return s.reader.Survey(ctx, wanted)
}

// Report is input.Reader's.
func (s *Shredded) Report() input.Report { return s.reader.Report() }

// Has is input.Nested's.
func (s *Shredded) Has(index int, path []string) bool { return s.reader.Has(index, path) }

// Shreds takes one worker's rows, a chunk at a time.
type Shreds struct {
	// Columns has a place for each of the file's. It is nil for one that is not read.
	Columns []*Place

	decoder *decoder
	slab    slab
}

// NewShreds follows a plan. The columns at the places under also are read although it does not name them.
func (s *Shredded) NewShreds(plan *input.Plan, also []int) (*Shreds, error) {
	f := s.reader.file
	d, err := newDecoder(f, plan, s.reader.utc)
	if err != nil {
		return nil, err
	}
	s.reader.decoders = append(s.reader.decoders, d)
	for i, leaf := range column.NewBatch(fieldsOf(plan)).Leaves {
		feed := &d.filler.feeds[i]
		feed.asIs = feed.storesAsIs(leaf) && leaf.MaxRep == 0
	}
	for _, index := range also {
		d.sources = append(d.sources, f.columns[index])
	}
	shreds := &Shreds{Columns: make([]*Place, len(f.columns)), decoder: d, slab: slab{leaves: make([]values, len(f.leaves))}}
	read := map[*node]bool{}
	for _, n := range d.sources {
		read[n] = true
	}
	for i, c := range f.columns {
		if read[c] {
			shreds.Columns[i] = shreds.place(c)
		}
	}
	return shreds, nil
}

func (s *Shreds) place(n *node) *Place {
	p := &Place{Rep: n.rep, def: n.def, leaves: s.slab.leaves[n.first:n.end], leaf: &s.slab.leaves[n.first]}
	for _, child := range n.children {
		p.Children = append(p.Children, s.place(child))
	}
	return p
}

// Reset starts a chunk of so many rows, of which the first has that number.
func (s *Shreds) Reset(first int64, rows int) {
	s.slab.first, s.slab.rows, s.decoder.misfits = first, rows, s.decoder.misfits[:0]
	for i := range s.slab.leaves {
		s.slab.leaves[i].reset()
	}
}

// Reject is for what only the format's reader can find wrong with a row of the chunk.
func (s *Shreds) Reject(row int, path string, text []byte, problem value.Problem, deciding bool) {
	s.decoder.note(&s.slab, row, misfit{feed: &feed{path: path}, text: text, problem: problem, deciding: deciding})
}

// Fill converts the chunk's rows into an empty batch. Bad ones stay there until Finish.
func (s *Shreds) Fill(batch *column.Batch) { s.decoder.fill(&s.slab, batch) }

// Finish parts the good rows from the bad, as an input.Decoder does.
func (s *Shreds) Finish(batch *column.Batch, rows *input.Rows) error {
	return s.decoder.finish(&s.slab, batch, rows)
}

// Place takes the values of one Shape. Levels are as in a column.Node.
type Place struct {
	Children []*Place
	// Rep counts the arrays and maps round the place.
	Rep int16

	def    int16
	leaves []values
	leaf   *values
}

// Width counts the place's leaves.
func (p *Place) Width() int { return len(p.leaves) }

// Null records that the place is null, although what holds it is not.
func (p *Place) Null(rep int16) { p.appendLevels(p.def-1, rep) }

// Empty records an array or a map without entries.
func (p *Place) Empty(rep int16) { p.appendLevels(p.def, rep) }

func (p *Place) appendLevels(def, rep int16) {
	for i := range p.leaves {
		v := &p.leaves[i]
		v.defs, v.reps = append(v.defs, def), append(v.reps, rep)
	}
}

// Number adds a value to a leaf that is held as numbers.
func (p *Place) Number(rep int16, n int64) {
	v := p.leaf
	v.defs = append(v.defs, p.def)
	v.reps = append(v.reps, rep)
	v.numbers = append(v.numbers, n)
}

// Bytes adds a value to any other leaf.
func (p *Place) Bytes(rep int16, b []byte) {
	v := p.leaf
	v.defs = append(v.defs, p.def)
	v.reps = append(v.reps, rep)
	v.addBlob(b)
}

// EachRow gives the bytes of a column that is a leaf, row by row. A null has none.
func (p *Place) EachRow(yield func(row int, b []byte)) {
	present := 0
	for row, def := range p.leaf.defs {
		if def < p.def {
			yield(row, nil)
			continue
		}
		yield(row, p.leaf.blob(present))
		present++
	}
}

const notBytes value.Problem = "is neither text nor bytes, which are all that a binary column takes"

// bindUnion lets each branch of a union fill one leaf of the batch.
func (f *filler) bindUnion(path string, to *column.Node, from *node, ladder []rung, how spelling) error {
	if slices.ContainsFunc(from.children, func(branch *node) bool { return branch.kind != "" }) {
		return refuseMismatch(path, from, to.Type)
	}
	first := from.children[0]
	all := feed{path: path, from: first, levels: climb(ladder, first.def)}
	for _, branch := range from.children {
		convert, err := newConverter(&branch.scalar, to.Type, how)
		if err != nil {
			return err
		}
		if convert == nil {
			convert = func(*column.Vector, *values, int) value.Problem { return notBytes }
		}
		all.branches = append(all.branches, feed{path: path, from: branch, convert: convert})
	}
	f.feeds = append(f.feeds, all)
	return nil
}

func (f *feed) fillFromUnion(to *column.Vector, s *slab, report func(row int, m misfit)) {
	first, row, taken := &s.leaves[f.from.first], -1, make([]int, len(f.branches))
	for entry, def := range first.defs {
		rep := first.repAt(entry)
		if rep == 0 {
			row++
		}
		to.AppendRep(uint8(rep))
		i := slices.IndexFunc(f.branches, func(b feed) bool { return s.leaves[b.from.first].defs[entry] == b.from.def })
		if i < 0 {
			to.AppendNull(f.levels[def])
			continue
		}
		branch := &f.branches[i]
		if problem := branch.convert(to, &s.leaves[branch.from.first], taken[i]); problem != "" {
			to.AppendNull(to.MaxDef - 1)
			if problem != isNull {
				report(row, misfit{feed: branch, index: taken[i], problem: problem, deciding: f.deciding})
			}
		}
		taken[i]++
	}
}
