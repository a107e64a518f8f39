package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/digest"
)

// This file keeps lakedrop_changes, which has a numbered row for each file that has merged or replaced rows of a table.
// Row 0 has the table's state, and whoever edits the table holds its lock.

// Change is such a row.
type Change struct {
	Number int64
	// FileID is the arrival's. Name and Content stand for the file's, and are not read back.
	FileID, Name, Content string
	// Fact is the caller's JSON.
	Fact json.RawMessage
}

type state struct {
	// Count is the number of the last change, Line the key of the last line that came with one, and Time when it did.
	Count int64     `json:"count,omitempty"`
	Line  string    `json:"line,omitempty"`
	Time  time.Time `json:"time,omitzero"`
	// The changes up to Unmarked have lost their marks. Marked is the size of the others'.
	Unmarked int64 `json:"unmarked,omitempty"`
	Marked   int64 `json:"marked,omitempty"`
	// Deleted and Kept say that those tables may have rows for this one, and Under what their keys and sequences are made of.
	Deleted bool      `json:"deleted,omitempty"`
	Kept    bool      `json:"kept,omitempty"`
	Under   string    `json:"under,omitempty"`
	Pruned  time.Time `json:"pruned,omitzero"`
	// Lacked has, for each column so far, the highest sequence of a file that lacked it. Top is that for any further column.
	Lacked map[string][]byte `json:"lacked,omitempty"`
	Top    []byte            `json:"top,omitempty"`
	// LeftOut is Lacked for the keys that records have left out, while nothing said what that means.
	LeftOut map[string][]byte `json:"left_out,omitempty"`
}

// readState also reports whether the owner has deleted all the table's lines, which makes its changes void.
func (t *Table) readState(ctx context.Context) (s state, found, void bool, err error) {
	var text []byte
	found, err = t.queryRow(ctx, []any{&text}, t.server.bind("SELECT fact FROM %s WHERE table_key = ? AND change_number = 0", t.quoted(changesTable)), t.key())
	if found && err == nil {
		err = json.Unmarshal(text, &s)
	}
	if s.Count == 0 || err != nil {
		return s, found, false, err
	}
	loads := t.quoted(loadsTable)
	known, err := t.queryRow(ctx, []any{new(int)}, t.server.bind("SELECT 1 FROM %s WHERE load_key = ?", loads), t.server.ascii(s.Line))
	if !known && err == nil {
		known, err = t.exists(ctx, t.server.bind("%s WHERE table_key = ?", loads), t.key())
	}
	return s, true, !known, err
}

// exists reports whether a query finds a row, given what follows its FROM.
func (t *Table) exists(ctx context.Context, from string, args ...any) (bool, error) {
	return t.queryRow(ctx, []any{new(int)}, "SELECT 1 FROM (SELECT 1 AS one) AS once WHERE EXISTS (SELECT 1 FROM "+from+")", args...)
}

// standingState is empty for a table without changes.
func (t *Table) standingState(ctx context.Context) (state, error) {
	s, _, void, err := t.readState(ctx)
	if void || !t.Exists() || t.server.Explain(err).NoTable {
		return state{}, nil
	}
	return s, err
}

// ChangedAt is when a file last merged or replaced rows, or zero.
func (t *Table) ChangedAt(ctx context.Context) (time.Time, error) {
	s, err := t.standingState(ctx)
	return s.Time, t.fail("look up the changes of", err)
}

// LastChange returns nil if there is none.
func (t *Table) LastChange(ctx context.Context) (*Change, error) {
	s, err := t.standingState(ctx)
	var last []Change
	if s.Count > 0 && err == nil {
		last, err = t.changesWhere(ctx, "change_number = ?", s.Count)
	}
	if len(last) == 0 {
		return nil, t.fail("look up the changes of", err)
	}
	return &last[0], nil
}

func (t *Table) changesWhere(ctx context.Context, condition string, args ...any) (found []Change, _ error) {
	err := t.query(ctx, func(rows *sql.Rows) error {
		var c Change
		err := rows.Scan(&c.Number, &c.FileID, (*[]byte)(&c.Fact))
		found = append(found, c)
		return err
	}, t.server.bind("SELECT change_number, file_id, fact FROM %s WHERE table_key = ? AND "+condition, t.quoted(changesTable)), append([]any{t.key()}, args...)...)
	return found, err
}

// ChangesOf yields those of an arrival, the last first.
func (t *Table) ChangesOf(ctx context.Context, id string) iter.Seq2[Change, error] {
	return t.changesBy(ctx, "file_id", id)
}

// ChangesNamed yields those with a Name.
func (t *Table) ChangesNamed(ctx context.Context, name string) iter.Seq2[Change, error] {
	return t.changesBy(ctx, "name_key", digest.Of(name))
}

// ChangesWith yields those with a Content.
func (t *Table) ChangesWith(ctx context.Context, content string) iter.Seq2[Change, error] {
	return t.changesBy(ctx, "content_key", digest.Of(content))
}

// changesBy reads one at a time, since a name may have any number of them, and the caller may make queries in between.
func (t *Table) changesBy(ctx context.Context, column, value string) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		before := "change_number = (SELECT max(change_number) FROM %[1]s WHERE table_key = ? AND " + column + " = ? AND change_number < ?)"
		s, err := t.standingState(ctx)
		for number := s.Count + 1; number > 1 && err == nil; {
			var found []Change
			if found, err = t.changesWhere(ctx, before, t.key(), t.server.ascii(value), number); len(found) == 0 {
				break
			}
			if number = found[0].Number; !yield(found[0], nil) {
				return
			}
		}
		if err != nil {
			yield(Change{}, t.fail("look up the changes of", err))
		}
	}
}

func (t *Table) insertChange(tx *transaction, c Change, marks []byte) error {
	return tx.exec(tx.bind("INSERT INTO %s (table_key, change_number, file_id, name_key, content_key, fact, marks) VALUES (?, ?, ?, ?, ?, ?, ?)", t.quoted(changesTable)),
		t.key(), c.Number, c.FileID, digest.Of(c.Name), digest.Of(c.Content), string(c.Fact), append([]byte{}, marks...))
}

// needState gives the table its row 0.
func (t *Table) needState(ctx context.Context) error {
	if _, found, _, err := t.readState(ctx); found || err != nil && !t.server.Explain(err).NoTable {
		return err
	}
	for _, own := range []string{loadsTable, changesTable} {
		if err := t.need(ctx, own); err != nil {
			return err
		}
	}
	tx, err := t.begin(ctx)
	if err != nil {
		return err
	}
	defer tx.end()
	if err = t.insertChange(tx, Change{Fact: []byte("{}")}, nil); err == nil {
		return tx.commit()
	}
	if tx.Explain(err).Duplicate {
		return nil // Another runner has been first.
	}
	return err
}
