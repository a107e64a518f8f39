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
type Extra struct{ single }

// NewExtra starts on those columns.
func NewExtra(fields []schema.Field, codecName string) (*Extra, error) {
	s, err := newSingle(fields, codecName)
	return &Extra{s}, err
}

// Add appends rows to the open row group.
func (x *Extra) Add(rows *column.Batch) error { return x.add(rows, extraDictionary) }

// EndGroup gives the row group's column chunks, one after the other.
func (x *Extra) EndGroup() []byte {
	x.file.queue = nil
	x.endGroup()
	return slices.Concat(x.file.queue...)
}

// Stats describes the row groups that have ended.
func (x *Extra) Stats() []LeafStats {
	stats := make([]LeafStats, len(x.file.summaries))
	for _, l := range x.plan.leaves {
		s := x.file.summaries[l.index]
		if stats[l.index].Nulls = s.nulls; s.hasValue && !s.hasNaN {
			stats[l.index].Bounds = s.least.vector(l.t)
			stats[l.index].Bounds.AppendValue(s.greatest.vector(l.t), 0)
		}
	}
	return stats
}

// Footer gives the FileMetaData of a file that would have only these columns.
func (x *Extra) Footer() []byte {
	footer := x.footer()
	return bytes.Clone(footer[:len(footer)-4-len(magic)])
}
