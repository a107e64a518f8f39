package database

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/digest"
)

// longDelete multiplies the stall limit for the search for a file's rows, which may go through the whole table.
const longDelete = 90

// undoneKey is that of the line which an undo leaves in place of the file's. Its rows_loaded is negative.
func (t *Table) undoneKey(id string) any {
	return t.server.ascii(digest.Of(t.name, "undone", id))
}

// Undone reports whether an arrival has ever been undone.
func (t *Table) Undone(ctx context.Context, id string) (bool, error) {
	found, err := t.queryRow(ctx, []any{new(int)}, t.server.bind("SELECT 1 FROM %s WHERE load_key = ?", t.quoted(loadsTable)), t.undoneKey(id))
	if t.server.Explain(err).NoTable {
		return false, nil
	}
	return found, t.fail("look up a load of", err)
}

// Undo takes out the rows of a line's file, and frees its duplicate key, in one transaction.
// Called again with that line, it only tells how many they were. With a refusal, or in a
// rehearsal, nothing has changed.
func (t *Table) Undo(ctx context.Context, line Line, rehearsal bool) (rows int64, refusal string, _ error) {
	rows, refusal, err := t.undo(ctx, line, rehearsal)
	return rows, refusal, t.fail("undo in", err)
}

func (t *Table) undo(ctx context.Context, line Line, rehearsal bool) (rows int64, refusal string, _ error) {
	tx, err := t.begin(ctx)
	if err != nil {
		return 0, "", err
	}
	defer tx.end()
	loads, key := t.quoted(loadsTable), t.undoneKey(line.FileID)
	// The line comes first, so that of racing calls only one goes on.
	if err := tx.exec(tx.bind("DELETE FROM %s WHERE load_key = ? AND loaded_at < ?", loads), key, line.Time.UTC().Truncate(time.Microsecond)); err != nil {
		return 0, "", err
	}
	if free, err := t.insertLine(tx, key, line, true); !free {
		tx.end()
		if err == nil {
			_, err = t.queryRow(ctx, []any{&rows}, tx.bind("SELECT -rows_loaded FROM %s WHERE load_key = ?", loads), key)
		}
		return rows, "", err
	}

	if rows, refusal, err = t.takeOut(tx, line.FileID, rehearsal); refusal != "" || err != nil || rehearsal {
		return rows, refusal, err
	}
	if err := tx.exec(tx.bind("UPDATE %s SET rows_loaded = ? WHERE load_key = ?", loads), -rows, key); err != nil {
		return 0, "", err
	}
	return rows, "", tx.commit()
}

// takeOut deletes an arrival's rows and its lines. After a refusal the transaction has to be rolled back.
func (t *Table) takeOut(tx *transaction, arrival string, rehearsal bool) (rows int64, refusal string, _ error) {
	if t.column(config.FileIDColumn) == nil {
		return 0, fmt.Sprintf("%s has no column %s, so the file's rows cannot be told from others: delete them yourself, "+
			"and set file_id: true for the files to come", t.place, config.FileIDColumn), nil
	}
	loads, key, id := t.quoted(loadsTable), t.undoneKey(arrival), tx.ascii(arrival)
	const ofFile = " WHERE table_key = ? AND file_id = ? AND load_key <> ?"
	var lines, loaded, unmarked, left int64
	if other, err := t.cascadesTo(tx, id); err != nil {
		return 0, "", err
	} else if other != "" {
		return 0, "rows of " + other + " refer to its rows, and the database would delete or change them too: remove what refers to them first", nil
	}
	where := t.quoted(t.name) + " WHERE " + tx.Quote(t.column(config.FileIDColumn).Name) + " = " + tx.Parameter(1)
	err := tx.within(longDelete*tx.stall, func() error {
		if err := tx.tx.QueryRowContext(tx.ctx, tx.bind("SELECT count(*), coalesce(sum(rows_loaded), 0), coalesce(sum(rows_loaded * (1 - has_file_id)), 0) FROM %s"+ofFile, loads),
			t.key(), id, key).Scan(&lines, &loaded, &unmarked); err != nil {
			return err
		}
		if rehearsal {
			return tx.tx.QueryRowContext(tx.ctx, "SELECT count(*) FROM "+where, id).Scan(&rows)
		}
		result, err := tx.tx.ExecContext(tx.ctx, "DELETE FROM "+where, id)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		if err == nil && rows < loaded {
			err = tx.tx.QueryRowContext(tx.ctx, "SELECT count(*) FROM "+where, id).Scan(&left)
		}
		if err == nil {
			err = tx.execAll(tx.Finish)
		}
		return err
	})
	switch failure := tx.Explain(err); {
	case failure.BadRows:
		return 0, "the database will not let its rows go (" + failure.Bare + "): remove what refers to them first", nil
	case err != nil:
		return 0, "", err
	case lines == 0:
		return 0, "it has loaded no rows into " + t.place + "; if it was a duplicate, undo the file that loaded, which lakedrop history shows", nil
	case unmarked > 0:
		return 0, "it was loaded without file_id: true, so its rows cannot be told from others: delete them yourself", nil
	case rows > loaded:
		return 0, fmt.Sprintf("it loaded %d rows, but %d have its %s, so some are not its own: delete the right ones yourself", loaded, rows, config.FileIDColumn), nil
	case left > 0:
		return 0, fmt.Sprintf("a trigger or a policy of the table keeps %d of its rows from being deleted, so sending it again would double them: delete them yourself", left), nil
	case rehearsal:
		return rows, "", nil
	}
	return rows, "", tx.exec(tx.bind("DELETE FROM %s"+ofFile, loads), t.key(), id, key)
}
