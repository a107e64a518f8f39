package database

import (
	"bytes"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file is about columns that a whole file lacks, or that the table has got since. Its rows have kept their values
// there without a line in lakedrop_kept, so the state says how far in the sequence such rows go.

// topLength bounds what the state holds of a sequence.
const topLength = 64

func higher(a, b []byte) []byte {
	if b = b[:min(len(b), topLength)]; bytes.Compare(b, a) > 0 {
		return slices.Clone(b)
	}
	return a
}

// lackedUpTo is the highest sequence of a row that may have kept its value in a column, or nil.
func (m *merger) lackedUpTo(name string) []byte {
	if top, known := m.state.Lacked[strings.ToLower(name)]; known {
		return top
	}
	return m.state.Top
}

// refuseRowsBeforeLacking refuses the changes that such a row has outranked, unless they have its value or have only been sent again.
func (m *merger) refuseRowsBeforeLacking() error {
	for i, f := range m.fields {
		if first, derived := m.Derived[f.Name]; derived && first == 0 || m.Forced || len(m.sequence) == 0 || slices.Contains(m.keyAt, i) || slices.Contains(m.sequenceAt, i) {
			continue
		}
		null, own := m.ofTable("t", i)+" IS NULL", "s."+valueAt(i)
		differs := oneIf(m.compare("t", "=", "s", i)+" OR "+null+" AND "+own+" IS NULL") + " = 0"
		refused, err := m.refuseOutranked(m.lackedUpTo(f.Name), differs, "lacked column "+f.Name, "")
		if !refused && err == nil && m.Beyond != staged.Given {
			refused, err = m.refuseOutranked(m.state.LeftOut[strings.ToLower(f.Name)], null+" AND "+own+" IS NOT NULL", "left out "+f.Name,
				"set absent_keys: null and replay it, if records leave out what is null; or else ")
		}
		if refused || err != nil {
			return err
		}
	}
	return nil
}

// refuseOutranked refuses the file for its outranked rows up to a sequence that meet a condition.
func (m *merger) refuseOutranked(top []byte, condition, did, wayOut string) (bool, error) {
	if top == nil || bytes.Compare(m.bottom, top) > 0 {
		return false, nil
	}
	rows, err := m.countUnseen(m.joined()+" AND "+counts("s")+" AND "+m.outranks("t", "s")+" AND "+condition, top)
	if rows > 0 {
		m.refuse("%d of its rows fall before a change that has been applied and may have %s, whose value would then be theirs: %s", rows, did, wayOut+sendAfresh)
	}
	return rows > 0, err
}

const sendAfresh = "have today's values of its keys sent as a new file, and dismiss this one"

// countUnseen counts those of some staged rows that no earlier file had. It leaves out the sequences past top, unless that is nil.
func (m *merger) countUnseen(from string, top []byte) (int, error) {
	var early []uint64
	err := m.tx.scan("SELECT s.key_hash, s.sequence_bytes FROM "+from, func(rows *sql.Rows) error {
		var key, sequence sql.RawBytes
		err := rows.Scan(&key, &sequence)
		if err == nil && len(early) < mostTracked && (top == nil || bytes.Compare(sequence[:min(len(sequence), topLength)], top) <= 0) {
			early = append(early, markOf(key, sequence))
		}
		return err
	})
	if len(early) == 0 || err != nil {
		return 0, err
	}
	seen, err := m.newerMarks(func(Change) (bool, bool, error) { return true, true, nil })
	if err != nil {
		return 0, err
	}
	return len(slices.DeleteFunc(early, seen.has)), nil
}

// rememberLacking adds the file to the state.
func (m *merger) rememberLacking() error {
	s := &m.state
	if m.top == nil {
		return nil
	}
	if s.Lacked == nil {
		s.Lacked = map[string][]byte{}
	}
	for _, f := range m.Rows.Layout.Fields {
		s.Lacked[strings.ToLower(f.Name)] = m.lackedUpTo(f.Name)
	}
	for name, top := range s.Lacked {
		if schema.Index(m.fields, name) < 0 {
			s.Lacked[name] = higher(top, m.top)
		}
	}
	for name := range m.leftOut {
		if s.LeftOut == nil {
			s.LeftOut = map[string][]byte{}
		}
		s.LeftOut[strings.ToLower(name)] = higher(s.LeftOut[strings.ToLower(name)], m.top)
	}
	if m.Beyond != staged.Given {
		s.Top = higher(s.Top, m.top)
	}
	return nil
}

// clearRevived keeps a key that the file deletes and inserts again from having its old values in the columns that the file lacks.
// It comes before the deletions lose to those later rows.
func (m *merger) clearRevived() error {
	if !m.repeats || !m.deletes || len(m.Lacks) == 0 {
		return nil
	}
	list := fmt.Sprintf("line_number, row_action, first_value(row_action) OVER (%s) AS last_action", m.newestFirst())
	revived, err := m.temporary("revived", lineField.Name, m.ranked(list, "")+fmt.Sprintf(" WHERE %s AND last_action = %d", is("ranked", staged.Delete), staged.Upsert), lineField)
	if err != nil {
		return err
	}
	var columns, values []string
	for _, name := range m.Lacks {
		if c := m.table.column(name); c != nil {
			columns, values = append(columns, m.tx.Quote(c.Name)), append(values, "DEFAULT")
		}
	}
	if columns != nil {
		_, err = m.tx.change(m.tx.Editing.Update(m.target, m.stage, m.wins(staged.Delete)+" AND "+found{table: revived}.has(), columns, values))
	}
	return err
}
