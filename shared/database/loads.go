package database

import (
	"context"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// key stands for the table in lakedrop's own.
func (t *Table) key() any { return t.server.ascii(ledger.Digest(t.name)) }

func (t *Table) loadKey(r *ledger.Record) any {
	return t.server.ascii(ledger.Digest(t.name, r.Load.AppID))
}

// insertLine waits for any open transaction that has the same key, and reports whether the key was free.
func (t *Table) insertLine(tx *transaction, key any, r *ledger.Record, hasFileID bool) (free bool, _ error) {
	marked := 0
	if hasFileID {
		marked = 1
	}
	err := tx.exec(tx.bind("INSERT INTO %s (load_key, table_key, table_name, file_id, attempt, source, rows_loaded, has_file_id, loaded_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		t.quoted(loadsTable)), key, t.key(), t.name, string(r.ID), r.Attempt,
		strings.ToValidUTF8(strings.ReplaceAll(r.Source.URL(), "\x00", "\uFFFD"), "\uFFFD"), r.RowsRead-r.RowsRejected, marked, r.Time.UTC().Truncate(time.Microsecond))
	if tx.Explain(err).Duplicate {
		return false, nil
	}
	return err == nil, err
}

// LoadedBy returns the attempt that has committed the rows with a record's duplicate key, if one has.
func (t *Table) LoadedBy(ctx context.Context, r *ledger.Record) (by ledger.Key, found bool, err error) {
	if !t.Exists() {
		return by, false, nil
	}
	by, found, err = t.lineOf(ctx, r)
	if !found && err == nil && t.server.RepeatsReads && t.tx.open() {
		by, found, err = t.aside().lineOf(ctx, r)
	}
	if t.server.Explain(err).NoTable {
		return by, false, nil
	}
	return by, found, t.fail("look up a load of", err)
}

func (t *Table) lineOf(ctx context.Context, r *ledger.Record) (by ledger.Key, found bool, err error) {
	found, err = t.queryRow(ctx, []any{&by.ID, &by.Attempt},
		t.server.bind("SELECT file_id, attempt FROM %s WHERE load_key = ?", t.quoted(loadsTable)), t.loadKey(r))
	return by, found, err
}

// Outcome is LoadedBy for a record that has been stored. If it finds nothing, the record's own
// transaction has ended for good: that took the key before the record was written, and this call waits for the key.
func (t *Table) Outcome(ctx context.Context, r *ledger.Record) (by ledger.Key, found bool, err error) {
	if by, found, err = t.LoadedBy(ctx, r); found || err != nil || !t.Exists() {
		return by, found, err
	}
	if free, err := t.tryKey(ctx, r); free || err != nil {
		return by, false, t.fail("look up a load of", err)
	}
	// Only undo takes a line away again, and the rows with it.
	return t.LoadedBy(ctx, r)
}

func (t *Table) tryKey(ctx context.Context, r *ledger.Record) (free bool, _ error) {
	if err := t.need(ctx, loadsTable); err != nil {
		return false, err
	}
	tx, err := t.begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.end()
	return t.insertLine(tx, t.loadKey(r), r, false)
}

// knows reports whether the table still has the line of an earlier attempt at a record's arrival.
func (t *Table) knows(ctx context.Context, r *ledger.Record) (bool, error) {
	return t.queryRow(ctx, []any{new(int)}, t.server.bind("SELECT 1 FROM %s WHERE table_key = ? AND file_id = ? AND load_key <> ?", t.quoted(loadsTable)),
		t.key(), t.server.ascii(string(r.ID)), t.undoneKey(r.ID))
}
