package database

import (
	"cmp"
	"context"
	"database/sql"
	"time"
)

// awaitEvery is how often a line is looked for where its key cannot be waited for.
const awaitEvery = 20 * time.Millisecond

// aside is the table without its open transaction.
func (t *Table) aside() *Table {
	other := *t
	other.tx = nil
	return &other
}

// Await is Outcome for another load, and is called while the table's own transaction is open.
func (t *Table) Await(ctx context.Context, line Line) (by Attempt, found bool, err error) {
	if by, found, err = t.LoadedBy(ctx, line); found || err != nil {
		return by, found, err
	}
	switch tx := t.tx; {
	case t.server.Savepoints:
		// A second connection may not be had behind a pooler.
		if err = tx.exec("SAVEPOINT lakedrop"); err == nil {
			_, err = t.insertLine(tx, t.loadKey(line), line, false)
			err = cmp.Or(err, tx.exec("ROLLBACK TO SAVEPOINT lakedrop"))
		}
	case t.server.RepeatsReads:
		err = t.watchLine(ctx, line)
	default:
		return t.aside().Outcome(ctx, line)
	}
	if err != nil {
		return by, false, t.fail("look up a load of", err)
	}
	return t.LoadedBy(ctx, line)
}

// watchLine waits without a lock until the line has been committed or rolled back.
func (t *Table) watchLine(ctx context.Context, line Line) error {
	limit := patience * t.server.stall
	ctx, cancel := context.WithTimeoutCause(ctx, limit, stalled(limit))
	defer cancel()
	dialect := *t.server.Dialect
	dialect.Isolation = sql.LevelReadUncommitted
	watcher := t.aside()
	watcher.server = &server{Dialect: &dialect, pool: t.server.pool, stall: t.server.stall}
	tx, err := watcher.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.end()
	for {
		if _, written, err := watcher.lineOf(ctx, line); !written || err != nil {
			return cause(ctx, err)
		}
		if _, committed, err := t.aside().lineOf(ctx, line); committed || err != nil {
			return cause(ctx, err)
		}
		time.Sleep(awaitEvery)
	}
}
