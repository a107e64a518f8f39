package grid

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// decoder turns chunks into rows, for one worker.
type decoder struct {
	Splitter
	dialect *value.Dialect
	// fields are the columns that the file has, in its order, and absent the batch's others.
	fields []field
	absent []int
	// unnamed are the nameless columns that go nowhere and have had no value yet.
	unnamed, unnamedUsed []int

	// block holds the rows that are split but not converted, and faults the first bad value of each that has one.
	block  Block
	faults []input.Fault
	// faultOf has each row's place in faults, from 1.
	faultOf [mostBlockRows]uint8
	gaps    gaps
}

// NewDecoder makes a decoder for one worker.
func (t *Table) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, err := t.newDecoder(t.file.NewSplitter(), plan.Columns, plan.Dialect)
	if err != nil {
		return nil, err
	}
	t.decoders = append(t.decoders, d)
	if t.plan == nil {
		t.plan, t.dialects = plan, make([]*value.Dialect, len(t.Names))
		for _, f := range d.fields {
			t.dialects[f.source] = f.dialect
		}
	}
	return d, nil
}

func (t *Table) newDecoder(split Splitter, targets []input.Target, dialect *value.Dialect) (*decoder, error) {
	d := &decoder{Splitter: split, dialect: dialect, block: NewBlock(len(t.Names))}
	used := make([]bool, len(t.Names))
	for i, target := range targets {
		if target.Source < 0 {
			d.absent = append(d.absent, i)
			continue
		}
		f, err := newField(i, target, dialect.Column(target.Field.Name))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", target.Field.Name, err)
		}
		d.fields, used[target.Source] = append(d.fields, f), true
	}
	slices.SortStableFunc(d.fields, func(a, b field) int { return a.source - b.source })
	for index, name := range t.Names {
		if name == "" && !used[index] {
			d.unnamed = append(d.unnamed, index)
		}
	}
	return d, nil
}

// Decode converts a chunk's records.
func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	d.Reset(c)
	for more := true; more; {
		var bad input.Fault
		bad, more = d.Fill(&d.block)
		d.convertBlock(batch, rows)
		rows.Reserve(batch, c)
		if bad.Problem != "" {
			rows.Bad = append(rows.Bad, bad)
		}
	}
	if speller, spells := d.Splitter.(Speller); spells {
		rows.Spell = speller.Spell
		for i := range rows.Bad {
			if bad := &rows.Bad[i]; bad.Raw == nil {
				bad.Raw = speller.Spell(bad.Line)
			}
		}
	}
	if c.Closing != nil {
		rows.Bad = append(rows.Bad, *c.Closing)
	}
	for i := range d.fields {
		d.fields[i].finish(batch)
	}
	for _, i := range d.absent {
		batch.Columns[i].AppendNulls(batch.Rows)
	}
	rows.Drop(batch)
	return d.Err()
}

func (d *decoder) convertBlock(batch *column.Batch, rows *input.Rows) {
	if len(d.block.Rows) == 0 {
		return
	}
	d.noteUnnamed()
	d.faults = d.faults[:0]
	for i := range d.fields {
		d.convertColumn(&d.fields[i], batch.Columns[d.fields[i].target])
	}
	good := 0
	for i := 0; len(d.faults) > 0 && i < len(d.block.Rows); i++ {
		if d.faultOf[i] > 0 {
			fault := d.faults[d.faultOf[i]-1]
			fault.Row, fault.Spoiled = d.block.Rows[i], int32(batch.Rows+i+1)
			rows.Good, rows.Bad = append(rows.Good, d.block.Rows[good:i]...), append(rows.Bad, fault)
			good, d.faultOf[i] = i+1, 0
		}
	}
	rows.Good = append(rows.Good, d.block.Rows[good:]...)
	batch.Rows += len(d.block.Rows)
}

// convertColumn takes runs of plain values quickly, and each value between them with full care.
func (d *decoder) convertColumn(f *field, node *column.Node) {
	cells, data := d.block.Column(f.source), d.Data()
	first := 0
	// A column that has had many nulls in this chunk will have more.
	if v := node.Leaves[0]; f.nested == nil && d.block.Kinds == nil && v.Nulls > v.Values()/16 && v.Storage != column.None {
		first = d.runOverGaps(f, v, cells)
	}
	for row, kind, end, plain := first, Text, first, 0; row < len(cells); {
		if row == end {
			kind, end = d.block.run(f.source, row)
		}
		if f.text && kind < Failed {
			if plain <= row {
				plain = row + d.Undecoded(cells[row:end])
			}
			row += d.AppendTexts(node.Leaves[0], cells[row:plain], f.dialect)
		} else if parser := f.parserOfRun(kind); parser != nil {
			row += parser.AppendRun(node.Leaves[0], data, cells[row:end])
		}
		if row == end {
			continue
		}
		at, text := row, d.Text(cells[row])
		row++
		var problem value.Problem
		if d.IsNull(f.dialect, cells[at], text, f.text) {
			f.appendNull(node)
		} else {
			problem = f.append(node, kind, text, data, cells[at])
		}
		if problem == "" {
			continue
		}
		if d.faultOf[at] == 0 {
			d.faults = append(d.faults, input.Fault{Column: node.Name, Value: text, Problem: problem})
			d.faultOf[at] = uint8(len(d.faults))
		}
		fault := &d.faults[d.faultOf[at]-1]
		fault.Deciding = fault.Deciding || f.deciding
	}
}

func (d *decoder) noteUnnamed() {
	d.unnamed = slices.DeleteFunc(d.unnamed, func(index int) bool {
		used := slices.ContainsFunc(d.block.Column(index), func(c Cell) bool { return !d.IsNull(d.dialect, c, d.Text(c), false) })
		if used {
			d.unnamedUsed = append(d.unnamedUsed, index)
		}
		return used
	})
}
