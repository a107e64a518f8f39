package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// note keeps what a column's SQL type cannot say: that a DATETIME is in UTC, what a JSON column
// holds, the fingerprint of the key that its values are hashed with, or the marks of inference.
func (t *Table) note(tx *transaction, field schema.Field) error {
	if !needsNote(field) && field.Marks() == (schema.Marks{}) && field.Metadata[privateMetadata] == nil {
		return nil
	}
	text, err := json.Marshal(field)
	if err != nil {
		return err
	}
	return tx.exec(tx.bind("INSERT INTO %s (column_key, table_key, field) VALUES (?, ?, ?)", t.quoted(notesTable)),
		t.noteKey(field), t.key(), string(text))
}

func (t *Table) dropNote(tx *transaction, field schema.Field) error {
	return tx.exec(tx.bind("DELETE FROM %s WHERE column_key = ?", t.quoted(notesTable)), t.noteKey(field))
}

func (t *Table) noteKey(field schema.Field) string {
	return digest.Of(t.name, strings.ToLower(field.Name))
}

// needsNote reports whether the column could not be filled rightly by its SQL type alone.
func needsNote(field schema.Field) bool {
	return field.Type.Nested() || field.Type.Kind == schema.Timestamp || field.Metadata[config.HashKeyMetadata] != nil
}

func (t *Table) notes(ctx context.Context) (fields []schema.Field, _ error) {
	if there, err := t.has(ctx, notesTable); !there {
		return nil, err
	}
	err := t.query(ctx, func(rows *sql.Rows) error {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return err
		}
		fields = append(fields, schema.Field{})
		return json.Unmarshal(text, &fields[len(fields)-1])
	}, t.server.bind("SELECT field FROM %s WHERE table_key = ?", t.quoted(notesTable)), t.key())
	return fields, err
}

// adoptHashes notes the key of each hashed column of a table that lakedrop did not create, provided
// that the column has no values yet. A rehearsal only acts as if.
func (t *Table) adoptHashes(ctx context.Context, notes []schema.Field, flow config.Rows, rehearsal bool) ([]schema.Field, error) {
	for _, field := range flow.Fields {
		c := t.column(field.Name)
		if field.Metadata[config.HashKeyMetadata] == nil || c == nil || schema.Index(notes, field.Name) >= 0 {
			continue
		}
		filled, err := t.exists(ctx, t.quoted(t.name)+" WHERE "+t.server.Quote(c.Name)+" IS NOT NULL")
		short := slices.ContainsFunc(flow.Columns, func(d config.Column) bool { return strings.EqualFold(d.Name, field.Name) && d.HasShortKey() })
		if err == nil && !filled && short {
			return nil, config.ShortKey(field.Name)
		}
		if err == nil && !filled && !rehearsal {
			if err = t.need(ctx, notesTable); err == nil {
				err = t.alone(ctx, func(tx *transaction) error { return t.note(tx, field) })
			}
		}
		switch {
		case err != nil && !t.server.Explain(err).Duplicate:
			return nil, err
		case err != nil || filled:
			// Another runner may have been first.
			now, err := t.notes(ctx)
			if err != nil {
				return nil, err
			}
			notes = append(notes, now...)
		default:
			notes = append(notes, field)
		}
	}
	return notes, nil
}

// layout gives the columns that a flow can fill, each with the type that its values are read as.
func (t *Table) layout(ctx context.Context, flow config.Rows, rehearsal bool) (layout schema.Layout, _ error) {
	notes, err := t.notes(ctx)
	if err == nil {
		notes, err = t.adoptHashes(ctx, notes, flow, rehearsal)
	}
	if err == nil {
		layout.Private, err = privateIn(notes)
	}
	if err != nil {
		return layout, t.fail("look at", err)
	}
	for _, c := range t.columns {
		field := schema.Field{Name: c.Name, Type: c.Natural(), Nullable: c.Nullable}
		var whole []string
		for _, d := range flow.Columns {
			if len(d.Name) > len(c.Name) && t.names(d.Name, c) {
				field.Name, whole = d.Name, append(whole, d.Name)
			}
		}
		if len(whole) > 1 || len(whole) == 1 && schema.Index(flow.Fields, c.Name) >= 0 {
			return layout, misconfigured("the database cuts names to %d bytes, so two of the flow's columns would both fill %s: declare shorter names, with from naming their headers",
				t.server.MaxName, c.Name)
		}
		switch i := schema.Index(notes, field.Name); {
		case i < 0:
		case needsNote(notes[i]) && c.Takes(notes[i].Type), field.Type.String() == notes[i].Type.String():
			field.Type, field.Metadata = notes[i].Type, notes[i].Metadata
		default: // The owner has given it another type, which is no guess.
			marks := notes[i].Marks()
			field = field.WithMarks(schema.Marks{Added: marks.Added, Currency: marks.Currency, Unit: marks.Unit})
		}
		if instant := (schema.Type{Kind: schema.Timestamp}); flow.Lineage && strings.EqualFold(c.Name, "_loaded_at") && c.Takes(instant) {
			field.Type = instant
		}
		declared := schema.Index(flow.Fields, field.Name)
		unstored := slices.ContainsFunc(flow.Columns, func(d config.Column) bool { return !d.Stored() && strings.EqualFold(d.Name, field.Name) })
		switch {
		case c.Computed && declared >= 0:
			return layout, misconfigured("the database computes column %s itself: take it out of columns, or give it store: false", c.Name)
		case c.Computed, unstored && (c.Nullable || c.Defaulted):
			continue
		case schema.Index(layout.Fields, c.Name) >= 0:
			return layout, misconfigured("the table has two columns named %s but for their case, which a header cannot tell apart", c.Name)
		case declared >= 0:
			if field.Type = flow.Fields[declared].Type; !c.Takes(field.Type) {
				return layout, misconfigured("column %s is declared as %s, but the database has it as %s: declare it as %s", c.Name, field.Type, c.Type, c.Natural())
			}
		}
		layout.Fields = append(layout.Fields, field)
	}
	return layout, nil
}

// refuseToExtend says how to add the columns that a flow declares.
func (t *Table) refuseToExtend(added []schema.Field) (schema.Layout, error) {
	var statements []string
	for _, field := range added {
		statements = append(statements, t.addStatement(field)+";")
	}
	return schema.Layout{}, misconfigured("the table lacks column %s, and lakedrop alters no table for a declared column: correct the flow, or run %s",
		added[0].Name, strings.Join(statements, " "))
}

func misconfigured(format string, args ...any) error {
	return &config.Error{Message: fmt.Sprintf(format, args...)}
}
