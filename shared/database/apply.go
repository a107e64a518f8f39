package database

import (
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// This file changes the table by the rows that are left on the stage. It deletes first and inserts
// last, so that a value which has to be unique is free when another row takes it.

// found is a temporary table of the lines whose keys the table has.
type found struct {
	table string
	// The lines either win, or are outranked.
	wins, outranked int64
}

// has is the condition that it has the line of a row of the stage.
func (f found) has() string {
	return "EXISTS (SELECT 1 FROM " + f.table + " f WHERE f.line_number = s.line_number)"
}

// find looks up the rows of the stage that meet a condition.
func (m *merger) find(name, condition string) (found, error) {
	table, err := m.temporary(name, "s.line_number, "+oneIf(m.outranks("t", "s"))+" AS outranked", m.joined()+" AND "+condition, lineField)
	if err != nil {
		return found{}, err
	}
	return m.tally(table)
}

func (m *merger) tally(table string) (found, error) {
	f := found{table: table}
	var rows, lines int64
	err := m.tx.scan("SELECT count(*), count(DISTINCT line_number), coalesce(sum(outranked), 0) FROM "+table, func(counts *sql.Rows) error {
		return counts.Scan(&rows, &lines, &f.outranked)
	})
	if err == nil && rows > lines {
		err = m.keyTwice()
	}
	f.wins = rows - f.outranked
	m.did.Outranked += f.outranked
	return f, err
}

func (m *merger) keyTwice() error {
	return fmt.Errorf("the table holds one of the file's keys twice, and lakedrop does not guess which row is meant: "+
		"add to keys (%v) the column that tells them apart, or delete the surplus rows", m.Keys)
}

// refuseKeysTwice is for the merges in which one of a key's rows can settle a line, so that find never meets the other.
func (m *merger) refuseKeysTwice() error {
	if m.tx.Editing.Listing == nil && len(m.keeps) == 0 && !m.state.Kept {
		return nil
	}
	unique, err := m.keysAreUnique()
	if unique || err != nil {
		return err
	}
	var surplus int64
	err = m.tx.scan("SELECT count(*) - count(DISTINCT s.line_number) FROM "+m.joined(), func(rows *sql.Rows) error { return rows.Scan(&surplus) })
	if surplus > 0 {
		return m.keyTwice()
	}
	return err
}

// keysAreUnique reports whether an index is known to see to that.
func (m *merger) keysAreUnique() (bool, error) {
	if m.tx.Editing.Unique == "" {
		return false, nil
	}
	ofKeys := map[int64]bool{}
	err := m.table.query(m.ctx, func(rows *sql.Rows) error {
		var index int64
		var column string
		err := rows.Scan(&index, &column)
		soFar, seen := ofKeys[index]
		ofKeys[index] = (soFar || !seen) && slices.ContainsFunc(m.keyAt, func(i int) bool { return m.name(i) == m.tx.Quote(column) })
		return err
	}, m.tx.Editing.Unique, m.table.schema, m.table.name)
	return slices.Contains(slices.Collect(maps.Values(ofKeys)), true), err
}

// wins is the condition that a row of the stage has an action, and takes the place of the table's.
func (m *merger) wins(action int) string {
	return m.sameKey("t", "s") + " AND " + oneIf(m.outranks("t", "s")) + " < 1 AND " + is("s", action)
}

func (m *merger) deleteRows() error {
	if !m.deletes {
		return nil
	}
	f, err := m.find("deleted", is("s", staged.Delete))
	if err != nil {
		return err
	}
	m.did.Deleted = f.wins
	return m.expect(f.wins, m.tx.Editing.Delete(m.target, m.stage, m.wins(staged.Delete)))
}

// updateStatement is empty if the file has no column but its keys.
func (m *merger) updateStatement() string {
	var columns, values []string
	for i := range m.fields {
		value := "s." + valueAt(i)
		if slices.Contains(m.keeps, i) {
			value = fmt.Sprintf("CASE WHEN s.%s = %d THEN %s ELSE %s END", keptAt(i), staged.Keep, m.ofTable("t", i), value)
		}
		if !slices.Contains(m.keyAt, i) {
			columns, values = append(columns, m.name(i)), append(values, value)
		}
	}
	if columns == nil {
		return ""
	}
	return m.tx.Editing.Update(m.target, m.stage, m.wins(staged.Upsert), columns, values)
}

// updateAndList is for a database that can say which lines it has used, so that only the others have to be looked up.
func (m *merger) updateAndList(update string) (found, error) {
	table := m.tx.Editing.Temporary + "lakedrop_updated"
	_, err := m.tx.change(m.tx.Editing.Listing(table, update, "s.line_number, 0 AS outranked"))
	if err == nil {
		err = m.analyze(table, lineField.Name)
	}
	if err != nil {
		return found{}, err
	}
	return m.tally(table)
}

func (m *merger) upsertRows() error {
	left, update := is("s", staged.Upsert), m.updateStatement()
	upserts, err := m.tx.count(m.stage + " s WHERE " + left)
	if upserts == 0 || err != nil {
		return err
	}
	var listed found
	if m.tx.Editing.Listing != nil && update != "" {
		if listed, err = m.updateAndList(update); err != nil {
			return err
		}
		left += " AND NOT " + listed.has()
	}
	f, err := m.find("found", left)
	switch {
	case err != nil, update == "":
	case listed.table != "":
		// A trigger has passed over those that still win.
		m.sent, m.dropped = m.sent+listed.wins+f.wins, m.dropped+f.wins
	default:
		err = m.expect(f.wins, update)
	}
	if err != nil {
		return err
	}
	m.did.Updated = listed.wins + f.wins
	m.did.Inserted = upserts - m.did.Updated - f.outranked
	columns, values := make([]string, len(m.fields)), make([]string, len(m.fields))
	for i := range m.fields {
		columns[i], values[i] = m.name(i), "s."+valueAt(i)
	}
	return m.expect(m.did.Inserted, fmt.Sprintf("INSERT INTO %s (%s) %s SELECT %s FROM %s s WHERE %s AND NOT %s ORDER BY s.line_number",
		m.target, strings.Join(columns, ", "), m.tx.Editing.Inserting, strings.Join(values, ", "), m.stage, left, f.has()))
}
