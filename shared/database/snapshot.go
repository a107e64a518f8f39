package database

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
)

// This file has a file take the place of all rows. They go by DELETE: a TRUNCATE would show an empty table
// to a reader of PostgreSQL that began before it, and commits in MySQL.

// Count counts the table's rows.
func (t *Table) Count(ctx context.Context) (rows int64, err error) {
	tx := t.tx
	if !tx.open() {
		if tx, err = t.begin(ctx); err != nil {
			return 0, t.fail("count the rows of", err)
		}
		defer tx.end()
	}
	rows, err = tx.count(t.quoted(t.name))
	return rows, t.fail("count the rows of", err)
}

// CheckReplaceable fails for a table whose rows cannot go without those of others.
func (t *Table) CheckReplaceable(ctx context.Context) error {
	keys, err := t.cascades(ctx)
	if len(keys) == 0 || err != nil {
		return t.fail("look at", err)
	}
	return misconfigured("the foreign key %s of table %s cascades from %s, so to replace its rows would delete or change rows there too: "+
		"use mode: merge, or load into another table", keys[0].name, keys[0].table, t.name)
}

// Clear deletes all rows, and forgets the files and the deletions that have made them.
func (e *Edit) Clear() error {
	if err := e.table.CheckReplaceable(e.ctx); err != nil {
		return err
	}
	return e.run(func(tx *transaction) (err error) {
		t := e.table
		if e.removed, err = tx.change("DELETE FROM " + t.quoted(t.name) + " " + tx.Editing.Emptying); err != nil {
			return err
		}
		left, err := tx.count(t.quoted(t.name))
		if err != nil {
			return err
		}
		if left > 0 {
			e.refuse("a trigger or a policy of the table keeps %d of its rows from being deleted, so they would stand beside the file's", left)
			return nil
		}
		return e.forgetKeys()
	})
}

// ForgetLoads lets the files that have loaded so far load again, as their rows have gone. It deletes
// their lines by key, since a search would wait for the lines that other tables' loads have not committed.
func (e *Edit) ForgetLoads() error {
	return e.run(func(tx *transaction) error {
		var keys []any
		err := tx.scan("SELECT load_key FROM "+e.table.rowsIn(loadsTable)+" AND rows_loaded >= 0", func(rows *sql.Rows) error {
			var key string
			err := rows.Scan(&key)
			keys = append(keys, tx.ascii(key))
			return err
		})
		const atOnce = 500
		for some := range slices.Chunk(keys, atOnce) {
			if err == nil {
				err = tx.exec(tx.bind("DELETE FROM %s WHERE load_key IN (?"+strings.Repeat(", ?", len(some)-1)+")", e.table.quoted(loadsTable)), some...)
			}
		}
		return err
	})
}

// Add inserts the rows.
func (e *Edit) Add(from Staged) error {
	batch := column.NewBatch(from.Layout.Fields)
	into := rows{e.Load}.NewPart(batch)
	return from.each(e.ctx, batch, func() error {
		into.Encode()
		return into.Send()
	})
}
