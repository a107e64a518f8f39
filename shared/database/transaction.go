package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

// transaction may stay open for long, but none of its steps can wait without a limit.
type transaction struct {
	*server
	ctx    context.Context
	cancel context.CancelCauseFunc
	conn   *sql.Conn
	tx     *sql.Tx
	// spoils says that its connection is not fit for another.
	spoils bool
}

var errStillOpen = errors.New("the table's transaction is still open")

// begin starts the table's one transaction. Until that ends, the table's queries go through it: a
// second connection could wait for ever behind a pooler whose last one the transaction holds.
func (t *Table) begin(ctx context.Context) (tx *transaction, err error) {
	if t.tx.open() {
		return nil, errStillOpen
	}
	t.tx, err = t.server.begin(ctx)
	return t.tx, err
}

// query calls each for every row.
func (t *Table) query(ctx context.Context, each func(*sql.Rows) error, statement string, args ...any) error {
	tx := t.tx
	if !tx.open() {
		return t.server.query(ctx, each, statement, args...)
	}
	return tx.step(func() error {
		rows, err := tx.tx.QueryContext(tx.ctx, statement, args...)
		if err != nil {
			return err
		}
		return eachRow(rows, each)
	})
}

// queryRow reports whether there is a row.
func (t *Table) queryRow(ctx context.Context, into []any, statement string, args ...any) (found bool, _ error) {
	err := t.query(ctx, func(rows *sql.Rows) error {
		found = true
		return rows.Scan(into...)
	}, statement, args...)
	return found, err
}

func (t *transaction) open() bool { return t != nil && t.conn != nil }

func (s *server) begin(ctx context.Context) (*transaction, error) {
	t := &transaction{server: s}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	err := t.within(s.stall, func() (err error) {
		if t.conn, err = s.pool.Conn(t.ctx); err == nil {
			t.tx, err = t.conn.BeginTx(t.ctx, &sql.TxOptions{Isolation: s.Isolation})
		}
		return err
	})
	if err == nil {
		err = t.execAll(s.Begin)
	}
	if err != nil {
		t.end()
		return nil, err
	}
	return t, nil
}

// within ends the whole transaction if a step takes too long.
func (t *transaction) within(limit time.Duration, step func() error) error {
	timer := time.AfterFunc(limit, func() { t.cancel(stalled(limit)) })
	defer timer.Stop()
	return cause(t.ctx, step())
}

func (t *transaction) step(step func() error) error { return t.within(patience*t.stall, step) }

func (t *transaction) exec(statement string, args ...any) error {
	return t.step(func() error {
		_, err := t.tx.ExecContext(t.ctx, statement, args...)
		return err
	})
}

func (t *transaction) execAll(statements []string) error {
	for _, statement := range statements {
		if err := t.exec(statement); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) send(bulk sqldb.Bulk) (dropped int64, err error) {
	err = t.step(func() (err error) {
		dropped, err = bulk.Send(t.ctx, t.conn, t.tx)
		return err
	})
	return dropped, err
}

// commit leaves the outcome open if it fails. Some drivers do not watch the context in a commit, so
// the wait for it is given up instead.
func (t *transaction) commit() error {
	done := make(chan error, 1)
	go func() { done <- t.tx.Commit() }()
	return t.step(func() error {
		select {
		case err := <-done:
			return err
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	})
}

// end rolls back what has not been committed, and frees the connection. If the rollback fails,
// the server does it when the connection ends.
func (t *transaction) end() { t.close(!t.spoils) }

// hangUp ends the connection too, and so any lock that it holds.
func (t *transaction) hangUp() { t.close(false) }

func (t *transaction) close(reuse bool) {
	defer t.cancel(nil)
	conn := t.conn
	t.conn = nil
	if conn == nil {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if t.tx != nil {
			_ = t.tx.Rollback()
		}
		if !reuse {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		_ = conn.Close()
	}()
	select {
	case <-done:
	case <-time.After(t.stall):
	}
}
