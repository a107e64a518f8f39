package datafile

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Extra encodes columns that are to join the row groups of another writer's file.
type Extra struct {
	single
	fields []schema.Field
}

// NewExtra starts on those columns.
func NewExtra(fields []schema.Field, codecName string) (*Extra, error) {
	s, err := newSingle(fields, codecName)
	return &Extra{s, fields}, err
}

// Leaves counts the chunks that each column has in a row group.
func (x *Extra) Leaves() []int {
	counts, column := make([]int, len(x.fields)), 0
	for _, l := range x.plan.leaves {
		for x.fields[column].PhysicalName() != l.path[0] {
			column++
		}
		counts[column]++
	}
	return counts
}

// Add appends rows to the open row group, which will have so many.
func (x *Extra) Add(rows *column.Batch, groupRows int64) error {
	return x.add(rows, dictionaryFor(groupRows))
}

// Memory is what the open row group takes.
func (x *Extra) Memory() int64 { return x.group.memory() }

// Pages are those of one column chunk.
type Pages [][]byte

// Drain passes the pages to write, which must not keep them.
func (p Pages) Drain(write func([]byte) error) error {
	for _, page := range p {
		if err := write(page); err != nil {
			return err
		}
		recycle(page)
	}
	clear(p)
	return nil
}

// EndGroup gives the row group's column chunks.
func (x *Extra) EndGroup() (all []Pages) {
	chunks := x.group.chunks
	x.endGroup()
	x.file.queue = nil
	for _, c := range chunks {
		all = append(all, c.pages)
	}
	return all
}

// Stats describes the row groups that have ended.
func (x *Extra) Stats() []LeafStats {
	stats := make([]LeafStats, len(x.file.summaries))
	for _, l := range x.plan.leaves {
		s := x.file.summaries[l.index]
		if stats[l.index].Nulls = s.nulls; s.hasValue && !s.hasNaN {
			stats[l.index].Bounds = new(s.least.vector(l.t))
			stats[l.index].Bounds.AppendValue(new(s.greatest.vector(l.t)), 0)
		}
	}
	return stats
}

// Footer gives the FileMetaData of a file that would have only these columns.
func (x *Extra) Footer() []byte {
	footer := x.footer()
	return bytes.Clone(footer[:len(footer)-4-len(magic)])
}
