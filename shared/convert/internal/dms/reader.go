package dms

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const unknownOp value.Problem = "is no operation of DMS, which writes I, U or D"

// Reader shows a file without its Op.
type Reader struct {
	input.Reader
	place
	// op is the place of Op in the file, or -1.
	op int
	// ByPosition says that the file has no header.
	ByPosition bool
}

type nestedReader struct {
	*Reader
	inner input.Nested
}

// Has implements input.Nested.
func (r nestedReader) Has(index int, path []string) bool { return r.inner.Has(r.inFile(index), path) }

func (r *Reader) inFile(index int) int {
	if r.op >= 0 && index >= r.op {
		index++
	}
	return index
}

func (r *Reader) shown(index int) int {
	if r.op >= 0 && index > r.op {
		index--
	}
	return index
}

// Header implements input.Reader.
func (r *Reader) Header() []string {
	header := r.Reader.Header()
	if r.op < 0 {
		return header
	}
	return slices.Concat(header[:r.op], header[r.op+1:])
}

// Survey implements input.Reader.
func (r *Reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	found, err := r.Reader.Survey(ctx, func(name string, index int) bool { return index != r.op && wanted(name, r.shown(index)) })
	for i := range found {
		found[i].Index = r.shown(found[i].Index)
	}
	return found, err
}

// Report implements input.Reader.
func (r *Reader) Report() input.Report {
	report := r.Reader.Report()
	report.Feed = &schema.Feed{FullLoad: r.fullLoad}
	return report
}

var opColumn = schema.Field{Name: opField, Type: schema.Type{Kind: schema.String}, Nullable: true}

// NewDecoder implements input.Reader.
func (r *Reader) NewDecoder(plan *input.Plan) (_ input.Decoder, err error) {
	d := &decoder{hasOp: r.op >= 0, upsert: r.change, deletion: r.change}
	d.deletion.Deletes = true
	wide := *plan
	wide.Columns = slices.Clone(plan.Columns)
	for i := range wide.Columns {
		wide.Columns[i].Source = r.inFile(wide.Columns[i].Source)
	}
	if d.hasOp {
		wide.Columns = append(wide.Columns, input.Target{Field: opColumn, Source: r.op})
	}
	d.inner, err = r.Reader.NewDecoder(&wide)
	return d, err
}

// decoder reads Op into one more column than the batch has.
type decoder struct {
	inner            input.Decoder
	hasOp            bool
	upsert, deletion input.Change
	// batch and spare are the worker's, which stay the same, with that column.
	batch, spare *column.Batch
}

func widen(wide, batch *column.Batch) *column.Batch {
	if batch == nil {
		return nil
	}
	if wide == nil {
		wide = batch.With([]schema.Field{opColumn})
	}
	wide.Reset()
	return wide
}

func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	if !d.hasOp {
		err := d.inner.Decode(c, batch, rows)
		for i := range rows.Good {
			rows.Good[i].Change = &d.upsert
		}
		return err
	}
	spare := rows.Spare
	d.batch, d.spare = widen(d.batch, batch), widen(d.spare, spare)
	rows.Spare = d.spare
	err := d.inner.Decode(c, d.batch, rows)
	if rows.Spare = spare; err != nil {
		return err
	}
	for i := range rows.Spared {
		rows.Spared[i].Change, _ = d.changeOf(d.spare, i)
	}
	d.sort(rows)
	batch.Rows = d.batch.Rows
	return nil
}

// changeOf gives nil, and the text, for an unknown operation.
func (d *decoder) changeOf(batch *column.Batch, row int) (*input.Change, []byte) {
	var op []byte
	if v := batch.Leaves[len(batch.Leaves)-1]; v.Dense() {
		op = v.BytesAt(row)
	} else if v.DefAt(row) > 0 {
		op = v.BytesAt(int(v.Start(row).Value))
	}
	switch string(bytes.TrimSpace(op)) {
	case "I", "U":
		return &d.upsert, op
	case "D":
		return &d.deletion, op
	}
	return nil, op
}

// sort gives each good row its change, or rejects it.
func (d *decoder) sort(rows *input.Rows) {
	var unknown []int
	for i := range rows.Good {
		row := &rows.Good[i]
		var op []byte
		if row.Change, op = d.changeOf(d.batch, i); row.Change == nil {
			unknown, rows.Bad = append(unknown, i), append(rows.Bad, input.Fault{Row: *row, Column: opName, Value: bytes.Clone(op), Problem: unknownOp})
		}
	}
	if len(unknown) > 0 {
		d.batch.Drop(unknown)
		rows.Good = slices.DeleteFunc(rows.Good, func(row input.Row) bool { return row.Change == nil })
		slices.SortStableFunc(rows.Bad, func(a, b input.Fault) int { return cmp.Compare(a.ID, b.ID) })
	}
}
