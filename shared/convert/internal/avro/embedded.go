package avro

import (
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// embedded fills a column from the JSON that a field's text or bytes hold, as the Body of an event does.
type embedded struct {
	input.Target
	// index is the column's place in a batch.
	index int
	// values has that column alone, a row at a time.
	values *column.Batch
	cell   *json.Cell
}

func newEmbedded(index int, to input.Target, dialect *value.Dialect) (e *embedded, err error) {
	e = &embedded{Target: to, index: index, values: column.NewBatch([]schema.Field{to.Field})}
	if len(to.Path) > 0 {
		e.cell, err = json.NewPathCell(e.values, to, dialect)
	} else {
		e.cell, err = json.NewCell(e.values.Columns[0], dialect)
	}
	if err != nil {
		return nil, err
	}
	e.cell.Sifted = to.Sifted
	return e, nil
}

func (e *embedded) fill(shreds *parquet.Shreds, batch *column.Batch) {
	e.values.Reset()
	shreds.Columns[e.Source].EachRow(func(row int, text []byte) {
		problem := notText
		if len(text) > 0 && utf8.Valid(text) {
			problem = e.cell.Append(text)
		}
		if problem != "" {
			e.values.Rollback()
			e.values.Columns[0].AppendNull(0)
		}
		if problem != "" && len(text) > 0 {
			shreds.Reject(row, e.Field.Name, text, problem, e.Deciding)
		}
		e.values.EndRow()
	})
	for i, leaf := range batch.Columns[e.index].Leaves {
		leaf.Reset()
		leaf.AppendRows(e.values.Leaves[i], 0, e.values.Rows)
	}
}
