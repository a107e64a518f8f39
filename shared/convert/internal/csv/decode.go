package csv

import (
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
	"github.com/lakedrop/lakedrop/shared/internal/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// decoder turns chunks into rows, for one worker.
type decoder struct {
	rowSplitter
	dialect *value.Dialect
	// fields are the columns that the file has, in its order, and absent the batch's others.
	fields []field
	absent []int
	// unnamed are the nameless columns that go nowhere and have had no value yet.
	unnamed, unnamedUsed []int
}

// field takes one of the file's columns to one of the batch's.
type field struct {
	source int
	// text means that any text is a value, so that quotes tell an empty string from a null.
	text bool
	// parser fills vector. A nested column has neither, and is read from JSON by nested.
	parser *value.Parser
	vector *column.Vector
	nested *json.Cell
	node   *column.Node
	target int
}

func (f *field) bind(batch *column.Batch, dialect *value.Dialect) (err error) {
	switch node := batch.Columns[f.target]; {
	case node == f.node:
	case f.parser != nil:
		f.node, f.vector = node, node.Leaves[0]
	default:
		f.node = node
		f.nested, err = json.NewCell(node, dialect)
	}
	return err
}

// NewDecoder makes a decoder for one worker.
func (r *Reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d := &decoder{rowSplitter: r.newSplitter(), dialect: plan.Dialect}
	used := make([]bool, len(r.header))
	for i, target := range plan.Columns {
		if target.Source < 0 {
			d.absent = append(d.absent, i)
			continue
		}
		t := target.Field.Type
		f := field{source: target.Source, target: i, text: t.Kind == schema.String || t.Kind == schema.Binary}
		if !t.Nested() {
			var err error
			if f.parser, err = value.NewParser(t, target.Pattern, plan.Dialect); err != nil {
				return nil, fmt.Errorf("column %s: %w", target.Field.Name, err)
			}
		}
		d.fields = append(d.fields, f)
		used[target.Source] = true
	}
	slices.SortFunc(d.fields, func(a, b field) int { return a.source - b.source })
	for index, name := range r.header {
		if name == "" && !used[index] {
			d.unnamed = append(d.unnamed, index)
		}
	}
	r.decoders = append(r.decoders, d)
	return d, nil
}

// Decode converts a chunk's records.
func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	for i := range d.fields {
		if err := d.fields[i].bind(batch, d.dialect); err != nil {
			return err
		}
	}
	for d.reset(c.Data, c.Line); d.next(); {
		row := input.Row{ID: d.line, Line: d.line, Raw: d.raw()}
		if problem := d.problem(); problem != "" {
			rows.Bad = append(rows.Bad, input.Fault{Row: row, Problem: problem})
			continue
		}
		if f, text, problem := d.convert(); problem != "" {
			batch.Rollback()
			rows.Bad = append(rows.Bad, input.Fault{Row: row, Column: f.node.Name, Value: text, Problem: problem})
			continue
		}
		for _, i := range d.absent {
			batch.Columns[i].AppendNull(0)
		}
		if len(d.unnamed) > 0 {
			d.noteUnnamed()
		}
		batch.EndRow()
		rows.Good = append(rows.Good, row)
	}
	return d.err
}

// convert appends the current record's values, up to the first that is wrong.
func (d *decoder) convert() (*field, []byte, value.Problem) {
	data, cells := d.data, d.cells
	for i := range d.fields {
		f := &d.fields[i]
		c := cells[f.source]
		text := data[c.start:c.end]
		if c.form != bare || len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' || d.dialect.MayBeNull(text) {
			if text = d.text(c); d.isNull(c, text, f.text) {
				f.node.AppendNull(0)
				continue
			}
		}
		var problem value.Problem
		switch {
		case f.text:
			f.vector.AppendBytes(text)
		case f.parser != nil:
			problem = f.parser.Append(f.vector, text)
		default:
			problem = f.nested.Append(text)
		}
		if problem != "" {
			return f, text, problem
		}
	}
	return nil, nil, ""
}

// isNull applies null_values. In a column of text, quotes make any text a value.
func (s *rowSplitter) isNull(c cell, text []byte, ofText bool) bool {
	if ofText {
		return c.form == bare && s.reader.dialect.IsNull(text)
	}
	return len(text) == 0 || s.reader.dialect.IsNull(text)
}

func (d *decoder) noteUnnamed() {
	d.unnamed = slices.DeleteFunc(d.unnamed, func(index int) bool {
		c := d.cells[index]
		if d.isNull(c, d.text(c), false) {
			return false
		}
		d.unnamedUsed = append(d.unnamedUsed, index)
		return true
	})
}
