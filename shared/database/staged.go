package database

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Staged is a file's checked rows, which have waited as Parquet.
type Staged struct {
	Folder store.Folder
	Files  []schema.DataFile
	Layout schema.Layout
}

// each fills the batch with all the rows in turn.
func (s Staged) each(ctx context.Context, batch *column.Batch, visit func() error) error {
	for _, file := range s.Files {
		stored, err := parquet.OpenStored(ctx, s.Folder, file, batch, false)
		for err == nil {
			if err = stored.Next(ctx, batch); err != nil || batch.Rows == 0 {
				break
			}
			err = visit()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Limits is the sink of a file whose rows are staged. It says what fits the table, and takes no row.
// A file has to have the columns in needed, even if the database has a default for them.
func (l *Load) Limits(needed schema.Names) sink.Sink {
	if l.Layout == nil {
		return nowhere{}
	}
	return limits{asIfWidened{rows{l}}, needed}
}

type limits struct {
	asIfWidened
	needed schema.Names
}

func (l limits) Optional(name string) bool {
	return !l.needed.Has(name) && l.asIfWidened.Optional(name)
}

// Shape stands for what the columns of some fields can hold. Rows that were checked under another shape have to be checked again.
func (t *Table) Shape(fields []schema.Field) string {
	var parts []string
	for _, field := range fields {
		if c := t.column(field.Name); c != nil {
			parts = append(parts, fmt.Sprint(c.Name, c.Type, c.Charset, c.Scale, c.Min, c.Max, c.Tick, c.MaxChars, c.MaxUnits, c.MaxBytes))
		}
	}
	return digest.Of(parts...)
}

// columnsFor needs a table that has them all.
func (t *Table) columnsFor(fields []schema.Field) []sqldb.Column {
	columns := make([]sqldb.Column, len(fields))
	for i, field := range fields {
		columns[i] = *t.column(field.Name)
	}
	return columns
}
