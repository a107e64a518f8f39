package database

import (
	"context"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/digest"
)

// Attempt is one try at a file.
type Attempt struct {
	FileID string
	Number int
}

// Line is a row of lakedrop_loads.
type Line struct {
	Attempt
	// Key is what two sendings of one file share.
	Key, Source string
	Rows        int64
	Time        time.Time
}

// key stands for the table in lakedrop's own.
func (t *Table) key() any { return t.server.ascii(digest.Of(t.name)) }

func (t *Table) loadKey(line Line) any {
	return t.server.ascii(digest.Of(t.name, line.Key))
}

// insertLine waits for any open transaction that has the same key, and reports whether the key was free.
func (t *Table) insertLine(tx *transaction, key any, line Line, hasFileID bool) (free bool, _ error) {
	marked := 0
	if hasFileID {
		marked = 1
	}
	err := tx.exec(tx.bind("INSERT INTO %s (load_key, table_key, table_name, file_id, attempt, source, rows_loaded, has_file_id, loaded_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		t.quoted(loadsTable)), key, t.key(), t.name, line.FileID, line.Number,
		strings.ToValidUTF8(strings.ReplaceAll(line.Source, "\x00", "\uFFFD"), "\uFFFD"), line.Rows, marked, line.Time.UTC().Truncate(time.Microsecond))
	if tx.Explain(err).Duplicate {
		return false, nil
	}
	return err == nil, err
}

// LoadedBy returns the attempt that has committed the rows with a line's key, if one has.
func (t *Table) LoadedBy(ctx context.Context, line Line) (by Attempt, found bool, err error) {
	if !t.Exists() {
		return by, false, nil
	}
	by, found, err = t.lineOf(ctx, line)
	if !found && err == nil && t.server.RepeatsReads && t.tx.open() {
		by, found, err = t.aside().lineOf(ctx, line)
	}
	if t.server.Explain(err).NoTable {
		return by, false, nil
	}
	return by, found, t.fail("look up a load of", err)
}

func (t *Table) lineOf(ctx context.Context, line Line) (by Attempt, found bool, err error) {
	found, err = t.queryRow(ctx, []any{&by.FileID, &by.Number},
		t.server.bind("SELECT file_id, attempt FROM %s WHERE load_key = ?", t.quoted(loadsTable)), t.loadKey(line))
	return by, found, err
}

// Outcome is LoadedBy for a line whose load has been claimed. If it finds nothing, that load's
// transaction has ended for good: it has taken the key, and this call waits for the key.
func (t *Table) Outcome(ctx context.Context, line Line) (by Attempt, found bool, err error) {
	if by, found, err = t.LoadedBy(ctx, line); found || err != nil || !t.Exists() {
		return by, found, err
	}
	if free, err := t.tryKey(ctx, line); free || err != nil {
		return by, false, t.fail("look up a load of", err)
	}
	// Only undo takes a line away again, and the rows with it.
	return t.LoadedBy(ctx, line)
}

func (t *Table) tryKey(ctx context.Context, line Line) (free bool, _ error) {
	if err := t.need(ctx, loadsTable); err != nil {
		return false, err
	}
	tx, err := t.begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.end()
	return t.insertLine(tx, t.loadKey(line), line, false)
}

// knows reports whether the table still has the line of an earlier attempt at a line's file.
func (t *Table) knows(ctx context.Context, line Line) (bool, error) {
	return t.queryRow(ctx, []any{new(int)}, t.server.bind("SELECT 1 FROM %s WHERE table_key = ? AND file_id = ? AND load_key <> ?", t.quoted(loadsTable)),
		t.key(), t.server.ascii(line.FileID), t.undoneKey(line.FileID))
}
