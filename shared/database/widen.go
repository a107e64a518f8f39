package database

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file adds a file's new columns to a table that lakedrop has inferred. It alters no other table.

// errNewColumns ends a reading, before its first row, of a file that brings such columns.
var errNewColumns = errors.New("the table has to get the file's new columns first")

// extend is a job's Extend. Columns that inference has not made are the owner's to add.
func (t *Table) extend(added []schema.Field) (schema.Layout, error) {
	if slices.ContainsFunc(added, func(f schema.Field) bool { return !f.Marks().Added }) {
		return t.refuseToExtend(added)
	}
	for _, field := range added {
		if t.column(field.Name) != nil || len(field.Name) > t.server.MaxName {
			return schema.Layout{}, question.Ask(question.NewColumns, fmt.Sprintf("the file has column %q, which the database computes itself, or whose name is too long for it", field.Name),
				question.Set("such columns are to be left out", "database.new_columns", "ignore"),
				question.Answer{If: "it is to be kept", Do: "add a column of another name to the table, and declare it with from naming the header"})
		}
	}
	return schema.Layout{}, errNewColumns
}

// Convert runs a job that Aim has aimed. A file that brings new columns is first read as if the table
// had them, and adds them only if loads says that it will load.
func (l *Load) Convert(ctx context.Context, job convert.Job, loads func(convert.Result) bool) (convert.Result, error) {
	result, err := convert.Run(ctx, job)
	if !errors.Is(err, errNewColumns) {
		return result, err
	}
	trial, had := job, *job.Layout
	trial.Sink, trial.Extend = asIfWidened{rows: rows{l}}, func(added []schema.Field) (schema.Layout, error) {
		return schema.Layout{Fields: slices.Concat(had.Fields, added), Private: had.Private}, nil
	}
	if l.rehearsal {
		return convert.Run(ctx, trial)
	}
	quiet := trial
	quiet.Rejects = nil
	tried, err := convert.Run(ctx, quiet)
	if err != nil || tried.Refusal != "" {
		return tried, err
	}
	if !loads(tried) {
		return convert.Run(ctx, trial)
	}
	added := slices.DeleteFunc(slices.Clone(tried.Layout.Fields), func(f schema.Field) bool { return schema.Index(had.Fields, f.Name) >= 0 })
	if err := l.table.addColumns(ctx, added); err != nil {
		return convert.Result{}, l.table.fail("add a column to", fmt.Errorf("%w; to load without it, set database.new_columns to ignore", err))
	}
	layout, err := l.table.layout(ctx, job.Settings, false)
	if err != nil {
		return convert.Result{}, err
	}
	job.Layout = &layout
	if result, err = convert.Run(ctx, job); result.Refusal == "" {
		result.Warnings = tried.Warnings // They say which columns are new, and how their types were chosen.
	}
	return result, err
}

// addColumns leaves those alone that another runner has just added.
func (t *Table) addColumns(ctx context.Context, fields []schema.Field) error {
	for _, field := range fields {
		// MySQL commits before and after the ALTER, so it comes last, in a step of its own.
		err := t.alone(ctx, func(tx *transaction) error {
			if err := t.refresh(ctx); err != nil || t.column(field.Name) != nil {
				return err
			}
			if err := t.dropNote(tx, field); err != nil {
				return err
			}
			if err := t.note(tx, field); err != nil {
				return err
			}
			return tx.exec(t.addStatement(field))
		})
		if err != nil {
			return err
		}
	}
	return t.refresh(ctx)
}

func (t *Table) addStatement(field schema.Field) string {
	return fmt.Sprintf("ALTER TABLE %s ADD %s %s", t.quoted(t.name), t.server.Quote(field.Name), t.typeOf(field))
}

// asIfWidened checks rows against the columns that the table has, and sends none.
type asIfWidened struct{ rows }

func (w asIfWidened) Limit(field schema.Field) sink.Limit {
	if w.table.column(field.Name) == nil {
		return nil
	}
	return w.rows.Limit(field)
}

func (asIfWidened) NewPart(*column.Batch) sink.Part { return nowhere{} }
