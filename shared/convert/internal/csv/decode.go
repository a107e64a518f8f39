package csv

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// decoder turns chunks into rows, for one worker.
type decoder struct {
	rowSplitter
	// fields are the columns that the file has, in its order, and absent the batch's others.
	fields []field
	absent []int
	// unnamed are the nameless columns that go nowhere and have had no value yet.
	unnamed, unnamedUsed []int

	// block holds the rows that are split but not converted, and faults the first bad value of each.
	block  block
	faults []input.Fault
	// spoiled are the rows of the batch that have a null in place of a bad value.
	spoiled []int
}

// NewDecoder makes a decoder for one worker.
func (r *Reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, err := r.newDecoder(plan, plan.Dialect)
	if err != nil {
		return nil, err
	}
	r.plan, r.decoders = plan, append(r.decoders, d)
	return d, nil
}

func (r *Reader) newDecoder(plan *input.Plan, dialect *value.Dialect) (*decoder, error) {
	d := &decoder{rowSplitter: r.newSplitter(), block: newBlock(len(r.header))}
	used := make([]bool, len(r.header))
	for i, target := range plan.Columns {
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
	slices.SortFunc(d.fields, func(a, b field) int { return a.source - b.source })
	for index, name := range r.header {
		if name == "" && !used[index] {
			d.unnamed = append(d.unnamed, index)
		}
	}
	return d, nil
}

// Decode converts a chunk's records.
func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	d.spoiled = d.spoiled[:0]
	d.reset(c.Data, c.Line)
	for more := true; more; {
		var problem value.Problem
		problem, more = d.fill(&d.block)
		if d.convertBlock(batch, rows); problem != "" {
			rows.Bad = append(rows.Bad, input.Fault{Row: d.row(), Problem: problem})
		}
	}
	if c.Closing != nil {
		rows.Bad = append(rows.Bad, *c.Closing)
	}
	for i := range d.fields {
		d.fields[i].finish(batch)
	}
	for _, i := range d.absent {
		for range batch.Rows {
			batch.Columns[i].AppendNull(0)
		}
	}
	batch.Drop(d.spoiled)
	return d.err
}

func (d *decoder) convertBlock(batch *column.Batch, rows *input.Rows) {
	if len(d.block.rows) == 0 {
		return
	}
	d.noteUnnamed()
	d.faults = d.faults[:0]
	for i := range d.fields {
		d.convertColumn(&d.fields[i], batch.Columns[d.fields[i].target])
	}
	if len(d.faults) == 0 {
		rows.Good = append(rows.Good, d.block.rows...)
	}
	for i, fault := range d.faults {
		if fault.Row = d.block.rows[i]; fault.Problem == "" {
			rows.Good = append(rows.Good, fault.Row)
		} else {
			rows.Bad, d.spoiled = append(rows.Bad, fault), append(d.spoiled, batch.Rows+i)
		}
	}
	batch.Rows += len(d.block.rows)
}

// convertColumn takes runs of plain values quickly, and each value between them with full care.
func (d *decoder) convertColumn(f *field, node *column.Node) {
	cells, plain := d.block.column(f.source), 0
	for row := 0; row < len(cells); row++ {
		if f.text {
			if plain <= row {
				plain = row + d.plainCells(cells[row:])
			}
			row += d.appendTextRun(node.Leaves[0], cells[row:plain])
		} else if f.parser != nil {
			row += f.parser.AppendRun(node.Leaves[0], d.data, cells[row:])
		}
		if row == len(cells) {
			break
		}
		text := d.text(cells[row])
		problem := f.append(node, text, d.isNull(cells[row], text, f.text))
		if problem == "" {
			continue
		}
		if len(d.faults) == 0 {
			d.faults = append(d.faults, make([]input.Fault, len(cells))...)
		}
		if d.faults[row].Problem == "" {
			d.faults[row] = input.Fault{Column: node.Name, Value: text, Problem: problem}
		}
	}
}

func (d *decoder) noteUnnamed() {
	d.unnamed = slices.DeleteFunc(d.unnamed, func(index int) bool {
		used := slices.ContainsFunc(d.block.column(index), func(c cell) bool { return !d.isNull(c, d.text(c), false) })
		if used {
			d.unnamedUsed = append(d.unnamedUsed, index)
		}
		return used
	})
}
