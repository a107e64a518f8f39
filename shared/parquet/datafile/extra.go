package datafile

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// extraDictionary is enough for columns that are constant, or nearly so.
const extraDictionary = 256

// Extra encodes columns that are to join the row groups of another writer's file.
type Extra struct {
	plan    *plan
	encoder *encoder
	group   group
	file    file
}

// NewExtra starts on those columns.
func NewExtra(fields []schema.Field, codecName string) (*Extra, error) {
	p, err := newPlan(schema.Layout{Fields: fields})
	if err != nil {
		return nil, err
	}
	c, err := newCodec(codecName, 1)
	return &Extra{plan: p, encoder: newEncoder(c), file: startFile(p)}, err
}

// Add appends rows to the open row group.
func (x *Extra) Add(rows *column.Batch) error {
	if err := checkShape(rows); err != nil {
		return err
	}
	x.group.grow(x.plan, rows.Rows)
	for i := range x.plan.leaves {
		l := &x.plan.leaves[i]
		if err := x.group.chunks[i].add(x.encoder, l, rows.Leaves[l.index], extraDictionary); err != nil {
			return err
		}
	}
	return nil
}

// EndGroup gives the row group's column chunks, one after the other.
func (x *Extra) EndGroup() []byte {
	x.file.queue = nil
	x.file.add(x.encoder, x.plan, &x.group)
	return slices.Concat(x.file.queue...)
}

// Footer gives the FileMetaData of a file that would have only these columns.
func (x *Extra) Footer() []byte {
	footer := x.encoder.footer(x.plan, x.file.Rows, x.file.rowGroups)
	return bytes.Clone(footer[:len(footer)-4-len(magic)])
}
