package database

import (
	"context"
)

// Replace has the load take out the rows of an arrival, and free its duplicate key, before it sends its own.
func (l *Load) Replace(id string) { l.replaces = id }

// Removed counts those rows.
func (l *Load) Removed() int64 { return l.removed }

// beginLoad starts the transaction. If it refuses the load, that has been rolled back.
func (l *Load) beginLoad() (err error) {
	if l.tx, err = l.table.begin(l.ctx); err != nil || l.replaces == "" {
		return err
	}
	var refusal string
	if l.removed, refusal, err = l.table.takeOut(l.tx, l.replaces, false); refusal != "" {
		l.refusal = "it cannot replace " + l.replaces + ": " + refusal
		l.Close()
	}
	return err
}

// Removable reports whether an arrival's rows could be taken out. It changes nothing.
func (t *Table) Removable(ctx context.Context, id string) (bool, error) {
	tx, err := t.begin(ctx)
	if err != nil {
		return false, t.fail("look at", err)
	}
	defer tx.end()
	_, refusal, err := t.takeOut(tx, id, true)
	return refusal == "", t.fail("look at", err)
}
