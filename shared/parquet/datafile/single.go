package datafile

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// single encodes one file on one goroutine, and leaves to its owner when row groups end and where they go.
type single struct {
	plan    *plan
	encoder *encoder
	group   group
	file    file
}

func newSingle(fields []schema.Field, codecName string) (single, error) {
	p, err := newPlan(schema.Layout{Fields: fields})
	if err != nil {
		return single{}, err
	}
	c, err := newCodec(codecName, 1)
	return single{plan: p, encoder: newEncoder(c), file: startFile(p)}, err
}

// add gives each column of the open row group a page. A dictionary may have about so many values, or with 0 there is none.
func (s *single) add(rows *column.Batch, dictionary int) error {
	if err := checkShape(rows); err != nil || rows.Rows == 0 {
		return err
	}
	s.group.grow(s.plan, rows.Rows)
	for i := range s.plan.leaves {
		c, l := &s.group.chunks[i], &s.plan.leaves[i]
		if dictionary == 0 {
			c.closeDictionary(s.encoder, l)
		}
		if err := c.add(s.encoder, l, rows.Leaves[l.index], dictionary); err != nil {
			return err
		}
	}
	return nil
}

// endGroup queues the row group's pages in the file.
func (s *single) endGroup() { s.file.add(s.encoder, s.plan, &s.group) }

func (s *single) footer() []byte { return s.encoder.footer(s.plan, s.file.Rows, s.file.rowGroups) }
