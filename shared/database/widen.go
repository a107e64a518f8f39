package database

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file adds a file's new columns to a table that lakedrop has inferred. It alters no other table.

// ErrNewColumns ends a reading, before its first row, of a file that brings such columns.
var ErrNewColumns = errors.New("the table has to get the file's new columns first")

// Extend is asked for the columns that the table lacks. Those that inference has not made are the owner's to add.
func (l *Load) Extend(added []schema.Field) (schema.Layout, error) {
	t := l.table
	// A column that gets new members holds JSON, so only its note changes.
	added = slices.DeleteFunc(slices.Clone(added), func(f schema.Field) bool { return f.Type.Nested() && schema.Index(l.Layout.Fields, f.Name) >= 0 })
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
	return schema.Layout{}, ErrNewColumns
}

// Widen adds columns to the table, and to the load's Layout.
func (l *Load) Widen(ctx context.Context, added []schema.Field) error {
	if err := l.table.addColumns(ctx, added); err != nil {
		return l.table.fail("add a column to", fmt.Errorf("%w; to load without it, set database.new_columns to ignore", err))
	}
	layout, err := l.table.layout(ctx, l.flow, false)
	l.Layout = &layout
	return err
}

// addColumns leaves those alone that another runner has just added.
func (t *Table) addColumns(ctx context.Context, fields []schema.Field) error {
	for _, field := range fields {
		// MySQL commits before and after the ALTER, so it comes last, in a step of its own.
		err := t.alone(ctx, func(tx *transaction) error {
			if err := t.refresh(ctx); err != nil {
				return err
			}
			if t.column(field.Name) != nil {
				return t.addMembers(ctx, tx, field)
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

// addMembers gives the note of a nested column those that it lacks.
func (t *Table) addMembers(ctx context.Context, tx *transaction, field schema.Field) error {
	notes, err := t.notes(ctx)
	i := schema.Index(notes, field.Name)
	if err != nil || i < 0 || !field.Type.Nested() {
		return err
	}
	notes[i].Type = schema.Union(notes[i].Type, field.Type)
	if err := t.dropNote(tx, notes[i]); err != nil {
		return err
	}
	return t.note(tx, notes[i])
}

func (t *Table) addStatement(field schema.Field) string {
	return fmt.Sprintf("ALTER TABLE %s ADD %s %s", t.quoted(t.name), t.server.Quote(field.Name), t.typeOf(field))
}

// AsIfWidened checks rows against the columns that the table has, and sends none.
func (l *Load) AsIfWidened() sink.Sink { return asIfWidened{rows{l}} }

type asIfWidened struct{ rows }

func (w asIfWidened) Limit(field schema.Field) sink.Limit {
	if w.table.column(field.Name) == nil {
		return nil
	}
	return w.rows.Limit(field)
}

func (asIfWidened) NewPart(*column.Batch) sink.Part { return nowhere{} }
