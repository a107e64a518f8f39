package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The tables that lakedrop keeps in the schema of those that it loads.
const (
	loadsTable   = "lakedrop_loads"
	notesTable   = "lakedrop_columns"
	changesTable = "lakedrop_changes"
	deletesTable = "lakedrop_deletes"
	keptTable    = "lakedrop_kept"
)

// ownColumns spells the columns of one of those. A key is a digest, so no collation can confuse two.
func (t *Table) ownColumns(name string) string {
	text := t.server.Type(schema.Type{Kind: schema.String})
	binary, instant := t.server.Type(schema.Type{Kind: schema.Binary}), t.server.Type(schema.Type{Kind: schema.Timestamp})
	switch name {
	case notesTable:
		return fmt.Sprintf("column_key char(32) NOT NULL PRIMARY KEY, table_key char(32) NOT NULL, field %s NOT NULL", text)
	case changesTable:
		// UNIQUE is the one way to an index that every database has in CREATE TABLE.
		return fmt.Sprintf("table_key char(32) NOT NULL, change_number bigint NOT NULL, file_id varchar(64) NOT NULL, name_key char(32) NOT NULL, content_key char(32) NOT NULL, "+
			"fact %s NOT NULL, marks %s NOT NULL, PRIMARY KEY (table_key, change_number), UNIQUE (table_key, file_id, change_number), "+
			"UNIQUE (table_key, name_key, change_number), UNIQUE (table_key, content_key, change_number)", text, binary)
	case deletesTable, keptTable:
		return fmt.Sprintf("table_key char(32) NOT NULL, key_hash %s NOT NULL, sequence_bytes %s NOT NULL, noted_at %s NOT NULL, PRIMARY KEY (table_key, key_hash)",
			t.server.Editing.Digest, binary, instant)
	}
	return fmt.Sprintf("load_key char(32) NOT NULL PRIMARY KEY, table_key char(32) NOT NULL, table_name %[1]s NOT NULL, file_id varchar(64) NOT NULL, "+
		"attempt int NOT NULL, source %[1]s NOT NULL, rows_loaded bigint NOT NULL, has_file_id smallint NOT NULL, loaded_at %[2]s NOT NULL",
		text, instant)
}

// alone runs a step while no other lakedrop creates anything in the database.
func (t *Table) alone(ctx context.Context, step func(*transaction) error) error {
	tx, err := t.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.hangUp()
	var locked sql.NullInt64
	if err := tx.step(func() error { return tx.tx.QueryRowContext(tx.ctx, tx.Lock).Scan(&locked) }); err != nil {
		return err
	}
	if locked.Int64 != 1 {
		return errors.New("another runner has been creating a table for too long")
	}
	if err := step(tx); err != nil {
		return err
	}
	return tx.commit()
}

func (t *Table) has(ctx context.Context, name string) (bool, error) {
	columns, err := t.columnsOf(ctx, name)
	return len(columns) > 0, err
}

// need creates one of lakedrop's tables if it is missing. A user who may not create any is fine while it is there.
func (t *Table) need(ctx context.Context, name string) error {
	if there, err := t.has(ctx, name); there || err != nil {
		return err
	}
	err := t.alone(ctx, func(tx *transaction) error {
		if there, err := t.has(ctx, name); there || err != nil {
			return err
		}
		return tx.exec("CREATE TABLE " + t.quoted(name) + " (" + t.ownColumns(name) + ") " + tx.TableOptions)
	})
	if err != nil {
		return fmt.Errorf("create %s, in which lakedrop keeps track: %w", name, err)
	}
	return nil
}

// Create makes the table unless another runner has just done so, and looks at it again. What is
// known of an earlier table of that name is forgotten, since its rows have gone with it. keys, if any, become its primary key.
func (t *Table) Create(ctx context.Context, fields []schema.Field, keys schema.Names) error {
	return t.fail("create", t.create(ctx, fields, keys))
}

func (t *Table) create(ctx context.Context, fields []schema.Field, keys schema.Names) error {
	statement, err := t.definition(ctx, fields, keys)
	if err != nil {
		return err
	}
	for _, own := range []string{loadsTable, notesTable} {
		if err := t.need(ctx, own); err != nil {
			return err
		}
	}
	// This fails on purpose, which in most databases would end the transaction below.
	hidden := t.confirmMissing(ctx)
	// MySQL commits before and after the CREATE. Nobody can load until then, so it comes last.
	err = t.alone(ctx, func(tx *transaction) error {
		if err := t.refresh(ctx); err != nil || t.Exists() {
			return err
		}
		if tx.CreateCommits {
			hidden = t.confirmMissing(ctx)
		}
		if hidden != nil {
			return hidden
		}
		if err := t.forget(ctx, tx); err != nil {
			return err
		}
		for _, field := range fields {
			if err := t.note(tx, field); err != nil {
				return err
			}
		}
		return tx.exec(statement)
	})
	if err != nil {
		return err
	}
	return t.refresh(ctx)
}

// forget takes the table out of all of lakedrop's.
func (t *Table) forget(ctx context.Context, tx *transaction) error {
	for _, own := range []string{loadsTable, notesTable, changesTable, deletesTable, keptTable} {
		there, err := t.has(ctx, own)
		if there {
			_, err = tx.change("DELETE FROM " + t.rowsIn(own))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirmMissing asks for the table itself, since the catalog also hides one that the user has no right to.
func (t *Table) confirmMissing(ctx context.Context) error {
	if _, err := t.queryRow(ctx, nil, t.server.bind("SELECT 1 FROM %s WHERE 1 = 0", t.quoted(t.name))); !t.server.Explain(err).NoTable {
		return errors.Join(errors.New("the user can see no column of it, and cannot tell that it is missing"), err)
	}
	return nil
}

func (t *Table) definition(ctx context.Context, fields []schema.Field, keys schema.Names) (_ string, err error) {
	s := t.server
	names, columns := []string{t.name}, make([]string, len(fields))
	for i, field := range fields {
		spelled, null := t.typeOf(field), " NULL"
		if kind := field.Type.Kind; keys.Has(field.Name) && s.Editing.KeyType != nil && (kind == schema.String || kind == schema.Binary) {
			if spelled, err = s.Editing.KeyType(kind, len(keys), t.lookUp(ctx)); err != nil {
				return "", err
			}
		}
		if !field.Nullable || keys.Has(field.Name) {
			null = " NOT NULL"
		}
		names, columns[i] = append(names, field.Name), s.Quote(field.Name)+" "+spelled+null
	}
	if len(keys) > 0 {
		quoted := make([]string, len(keys))
		for i, key := range keys {
			quoted[i] = s.Quote(key)
		}
		columns = append(columns, "PRIMARY KEY ("+strings.Join(quoted, ", ")+")")
	}
	for _, name := range names {
		if len(name) > s.MaxName {
			return "", fmt.Errorf("the name %q is longer than the database's limit of %d bytes: declare a shorter one, for a column with from naming its header", name, s.MaxName)
		}
	}
	return "CREATE TABLE " + t.quoted(t.name) + " (" + strings.Join(columns, ", ") + ") " + s.TableOptions, nil
}

// typeOf spells the type of a new column. A file's id gets one that every database can index.
func (t *Table) typeOf(field schema.Field) string {
	if strings.EqualFold(field.Name, config.FileIDColumn) && field.Type.Kind == schema.String {
		return "varchar(64)"
	}
	return t.server.Type(field.Type)
}
