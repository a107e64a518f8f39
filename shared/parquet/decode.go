package parquet

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// decoder turns slabs into batches, for one worker.
type decoder struct {
	// sources has the file's column for each of the table's, or nil.
	sources []*node
	filler  filler
	// misfits has the first of each row, once the slab has any.
	misfits []misfit
	// tally is nil unless the file is being copied in.
	tally *tally
	// ancient is set with a tally, by a value that Spark would not read from a copy.
	ancient bool
	// mirror holds the slab in types that take any value, to spell rejected rows from.
	mirror       *column.Batch
	mirrorFiller filler
	spelled      int
}

func newDecoder(f *opened, plan *input.Plan, utc bool) (*decoder, error) {
	d := &decoder{filler: filler{match: matchLoosely}, sources: make([]*node, len(plan.Columns))}
	for i, c := range plan.Columns {
		if c.Source >= 0 && !c.Ours {
			d.sources[i] = f.columns[c.Source]
		}
	}
	shape := column.NewBatch(fieldsOf(plan))
	for i, c := range plan.Columns {
		first := len(d.filler.feeds)
		if err := d.filler.add(shape.Columns[i], d.sources[i].at(c.Path), spelling{plan.Dialect.Column(c.Field.Name), utc, c.Pattern}); err != nil {
			return nil, err
		}
		for leaf := first; leaf < len(d.filler.feeds); leaf++ {
			d.filler.feeds[leaf].deciding = c.Deciding
			d.filler.feeds[leaf].asIs = d.filler.feeds[leaf].storesAsIs(shape.Leaves[leaf])
		}
	}
	return d, nil
}

func fieldsOf(plan *input.Plan) []schema.Field {
	fields := make([]schema.Field, len(plan.Columns))
	for i, c := range plan.Columns {
		fields[i] = c.Field
	}
	return fields
}

func (d *decoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	s := chunk.Part.(*slab)
	if err := s.check(d.sources); err != nil {
		return err
	}
	for i := range s.leaves {
		if leaf := &s.leaves[i]; len(leaf.bytes) > input.MaxField && leaf.longest(0) > input.MaxField {
			return input.Refuse("the file has a value that is past the limit of %d MiB on a field", input.MaxField>>20)
		}
	}
	d.misfits = d.misfits[:0]
	d.fill(s, batch)
	return d.finish(s, batch, rows)
}

func (d *decoder) fill(s *slab, batch *column.Batch) {
	d.filler.fill(batch, s, func(row int, m misfit) { d.note(s, row, m) })
}

func (d *decoder) note(s *slab, row int, m misfit) {
	if len(d.misfits) == 0 {
		d.misfits = append(d.misfits, make([]misfit, s.rows)...)
	}
	if d.misfits[row].feed == nil {
		d.misfits[row] = m
	}
	d.misfits[row].deciding = d.misfits[row].deciding || m.deciding
}

// finish takes the rows with a misfit out of the batch.
func (d *decoder) finish(s *slab, batch *column.Batch, rows *input.Rows) error {
	rows.Good = slices.Grow(rows.Good, s.rows)
	for i := range s.rows {
		row := input.Row{ID: s.first + int64(i), Line: s.first + int64(i)}
		if len(d.misfits) == 0 || d.misfits[i].feed == nil {
			rows.Good = append(rows.Good, row)
			continue
		}
		m := d.misfits[i]
		rows.Bad = append(rows.Bad, input.Fault{Row: row, Column: m.feed.path, Problem: m.problem, Spoiled: int32(i + 1), Deciding: m.deciding})
	}
	rows.Drop(batch)
	if d.tally != nil {
		if d.tally.add(batch); d.tally.hasNaN() {
			return input.ErrNaN
		}
		d.ancient = d.ancient || slices.ContainsFunc(batch.Leaves, isAncient)
	}
	return d.spell(s, rows.Bad)
}

// check refuses a slab whose levels contradict each other.
func (s *slab) check(columns []*node) error {
	for _, c := range columns {
		if c != nil && !checkLevels(c, s.leaves, nil) {
			return refuseDamage("column " + input.Quote(c.name) + ": " + errLevels.Error())
		}
	}
	return nil
}

// spell gives the faults their values, and their rows as JSON, as long as those may yet be stored.
func (d *decoder) spell(s *slab, faults []input.Fault) error {
	if len(faults) == 0 || d.spelled > input.MaxStoredRejects {
		return nil
	}
	if d.mirror == nil {
		if err := d.makeMirror(); err != nil {
			return err
		}
	}
	d.spelled += len(faults)
	d.mirror.Reset()
	d.mirrorFiller.fill(d.mirror, s, func(int, misfit) {})
	for i := range faults {
		row := int(faults[i].Spoiled - 1)
		raw, _ := d.mirror.Columns[0].Text(row)
		faults[i].Raw, faults[i].Value = []byte(raw), []byte(d.misfits[row].shown(s))
	}
	return nil
}

func (d *decoder) makeMirror() error {
	row := &node{kind: schema.Struct, children: distinct(d.sources)}
	d.mirror = column.NewBatch([]schema.Field{{Type: row.typeWith((*scalar).roomyType)}})
	d.mirrorFiller.match = func(members []*node, _ []schema.Field) (matched []*node, _ error) {
		for _, member := range members {
			if member.unsupported() != "" {
				member = nil
			}
			matched = append(matched, member)
		}
		return matched, nil
	}
	return d.mirrorFiller.add(d.mirror.Columns[0], row, spelling{dialect: value.Plain()})
}

// roomyType holds even those values that break the scalar's own type.
func (s *scalar) roomyType() schema.Type {
	switch {
	case s.form == textForm, s.form == binaryForm:
		return schema.Type{Kind: schema.Binary}
	case s.form == integerForm && s.scale == 0:
		return schema.Type{Kind: schema.Long}
	case s.form == booleanForm, s.form == floatForm, s.form == dateForm, s.form == timestampForm && s.native:
		return s.delta
	}
	return schema.Type{Kind: schema.String}
}
