package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Edit is the transaction in which one file changes the rows that a table has. It holds a lock that all
// such transactions take, so what is read of the table's changes while it is open stays true.
type Edit struct {
	*Load
	state state
	// marks are those of the rows that it has merged.
	marks []byte
}

// NewEdit waits for the lock. The caller ends the edit with Close. merge is nil for one that replaces all rows.
func (t *Table) NewEdit(ctx context.Context, s Settings, merge *schema.Changes) (*Edit, error) {
	e := &Edit{Load: &Load{ctx: ctx, table: t, flow: s.Rows, decided: s.Decided, hideValues: s.HideValues}}
	err := t.needState(ctx)
	if merge != nil && err == nil {
		err = t.need(ctx, deletesTable)
	}
	if merge != nil && len(merge.Keeps) > 0 && len(merge.SequenceBy) > 0 && err == nil {
		err = t.need(ctx, keptTable)
	}
	if err == nil {
		err = e.lock()
	}
	if err != nil {
		e.Close()
		return nil, t.fail("change", err)
	}
	return e, nil
}

func (e *Edit) lock() (err error) {
	t := e.table
	if e.tx, err = t.beginEditing(e.ctx); err != nil {
		return err
	}
	if _, err := e.tx.change("UPDATE " + t.quoted(changesTable) + " SET file_id = file_id WHERE table_key = " + t.keyText() + " AND change_number = 0"); err != nil {
		return err
	}
	var found, void bool
	switch e.state, found, void, err = t.readState(e.ctx); {
	case err != nil:
		return err
	case !found:
		return errors.New("it has just been created anew")
	case !void:
		return nil
	}
	if err = e.forgetKeys(); err == nil {
		_, err = e.tx.change("DELETE FROM " + t.rowsIn(changesTable) + " AND change_number > 0")
	}
	e.state = state{}
	return errors.Join(err, e.saveState())
}

// beginEditing is begin for an Edit.
func (t *Table) beginEditing(ctx context.Context) (_ *transaction, err error) {
	if t.tx.open() {
		return nil, errStillOpen
	}
	dialect := *t.server.Dialect
	dialect.Isolation, dialect.Begin = dialect.Editing.Isolation, slices.Concat(dialect.Begin, dialect.Editing.Begin)
	if t.tx, err = (&server{Dialect: &dialect, pool: t.server.pool, stall: t.server.stall}).begin(ctx); err == nil {
		t.tx.spoils = dialect.Editing.HangUp
	}
	return t.tx, err
}

// keyText is the table's key in a statement without parameters. It has only hex digits.
func (t *Table) keyText() string { return "'" + digest.Of(t.name) + "'" }

// rowsIn is what follows FROM for the table's rows in one of lakedrop's.
func (t *Table) rowsIn(own string) string { return t.quoted(own) + " WHERE table_key = " + t.keyText() }

func (e *Edit) saveState() error {
	text, err := json.Marshal(e.state)
	if err != nil {
		return err
	}
	return e.tx.exec(e.tx.bind("UPDATE %s SET fact = ? WHERE table_key = ? AND change_number = 0", e.table.quoted(changesTable)), string(text), e.table.key())
}

// Finish adds the change, and the line unless that is nil, and commits. It does nothing after a refusal, and may
// meet one itself. rest is as for Claim. After an error, the next edit finds the change if it has been committed.
func (e *Edit) Finish(c Change, line *Line, rest bool) error {
	if line != nil {
		claimed, err := e.Claim(*line, rest)
		if !claimed && err == nil && e.refusal == "" {
			err = e.table.fail("change", errors.New("a flow that appends has loaded the same file meanwhile"))
		}
		if !claimed {
			return err
		}
		e.state.Line, e.state.Time = digest.Of(e.table.name, line.Key), time.Now().UTC()
	}
	e.state.Count++
	c.Number = e.state.Count
	err := e.table.insertChange(e.tx, c, e.marks)
	if err == nil {
		err = e.dropOldMarks()
	}
	if err == nil {
		err = e.saveState()
	}
	if err != nil {
		return e.table.fail("change", err)
	}
	return e.Commit()
}

// refuse ends the edit with a reason.
func (e *Edit) refuse(format string, args ...any) {
	e.refusal = fmt.Sprintf(format, args...)
	e.Close()
}

// expect runs a statement that is to change so many rows.
func (e *Edit) expect(rows int64, statement string) error {
	if rows == 0 {
		return nil
	}
	changed, err := e.tx.change(statement)
	// In SQL Server the count includes what triggers have written elsewhere.
	e.sent, e.dropped = e.sent+rows, e.dropped+max(rows-changed, 0)
	return err
}

// change runs a statement that may go through the whole table, and counts the rows that it has changed.
func (t *transaction) change(statement string, args ...any) (rows int64, _ error) {
	err := t.within(longDelete*t.stall, func() error {
		result, err := t.tx.ExecContext(t.ctx, statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

// scan is change for a query. It calls each for every row.
func (t *transaction) scan(statement string, each func(*sql.Rows) error) error {
	return t.within(longDelete*t.stall, func() error {
		rows, err := t.tx.QueryContext(t.ctx, statement)
		if err != nil {
			return err
		}
		return eachRow(rows, each)
	})
}

// count is scan for the number of rows, given what follows the FROM.
func (t *transaction) count(from string) (rows int64, _ error) {
	err := t.scan("SELECT count(*) FROM "+from, func(found *sql.Rows) error { return found.Scan(&rows) })
	return rows, err
}
