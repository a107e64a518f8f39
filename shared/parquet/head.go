package parquet

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// headAhead is small, as the first page of each column is usually enough.
const headAhead = 256 << 10

// Head spells the first rows of a table's data file, with a cell for each field; nil is null.
func Head(ctx context.Context, folder store.Folder, object store.Object, fields []schema.Field, limit int) ([][]*string, error) {
	f, err := open(ctx, folder, object, footerGuess)
	if err != nil {
		return nil, err
	}
	sources, _ := matchStored(f.columns, fields)
	batch := column.NewBatch(fields)
	bound, err := bindStored(batch, sources)
	if err != nil {
		return nil, err
	}
	reader, err := newRowReader(f, sources, headAhead, 1)
	if err != nil {
		return nil, err
	}
	var rows [][]*string
	for s := new(slab); len(rows) < limit && !reader.ended(); batch.Reset() {
		if err := reader.read(ctx, s, min(limit-len(rows), readStep), headAhead); err != nil {
			return nil, err
		}
		if err := s.check(sources); err != nil {
			return nil, err
		}
		rows = append(rows, spellRows(batch, bound, s)...)
	}
	return rows, nil
}

func spellRows(batch *column.Batch, bound *filler, s *slab) [][]*string {
	rows := make([][]*string, s.rows)
	for i := range rows {
		rows[i] = make([]*string, len(batch.Columns))
	}
	// A value that breaks its column's type is shown as the file has it.
	bound.fill(batch, s, func(row int, m misfit) {
		for i, c := range batch.Columns {
			if c.Name == m.feed.path {
				rows[row][i] = new(m.shown(s))
			}
		}
	})
	for i, c := range batch.Columns {
		for row := range rows {
			if text, present := c.Text(row); present {
				rows[row][i] = &text
			}
		}
	}
	return rows
}
