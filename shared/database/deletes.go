package database

import (
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// This file keeps lakedrop_deletes, which has the hash of each key that a file has deleted, and the sequence at which it did.

// pruneEvery is how often the deletions are searched for those that no longer count.
const pruneEvery = time.Hour

// forgetKeys empties the table's part of lakedrop_deletes and lakedrop_kept, and forgets which columns files have lacked.
func (e *Edit) forgetKeys() error {
	e.state.Lacked, e.state.LeftOut, e.state.Top = nil, nil, nil
	for own, used := range map[string]*bool{deletesTable: &e.state.Deleted, keptTable: &e.state.Kept} {
		if !*used {
			continue
		}
		if _, err := e.tx.change("DELETE FROM " + e.table.rowsIn(own)); err != nil {
			return err
		}
		*used = false
	}
	return nil
}

// reviewMemory forgets old deletions, and refuses to go on with those that were made by other keys or another sequence.
func (m *merger) reviewMemory() error {
	s, deletions, now := &m.state, m.table.rowsIn(deletesTable), time.Now().UTC()
	if s.Deleted && m.Remember > 0 && now.Sub(s.Pruned) >= min(pruneEvery, m.Remember) {
		lapsed, err := m.tx.change("DELETE FROM "+deletions+" AND noted_at < "+m.tx.Parameter(1), now.Add(-m.Remember).Truncate(time.Microsecond))
		if err != nil {
			return err
		}
		s.Pruned, m.did.Lapsed = now, lapsed > 0
	}
	under := spelling(m.keys, m.sequence)
	if s.Under == under || len(m.sequence) == 0 {
		return nil
	}
	if left, err := m.table.exists(m.ctx, deletions); err != nil {
		return err
	} else if left && !m.Queued {
		return misconfigured("the table's deletions are remembered by other keys or another sequence_by, or by other types of theirs: "+
			"change that back or, if no older file can come any more, run DELETE FROM %s", deletions)
	}
	s.Under = under
	return m.forgetKeys()
}

// sameHash is the condition that a row of lakedrop_deletes or lakedrop_kept has the key of one of the stage.
func (m *merger) sameHash(own, stage string) string {
	return own + ".table_key = " + m.table.keyText() + " AND " + own + ".key_hash = " + stage + ".key_hash"
}

// withMemory is joined for one of those tables.
func (m *merger) withMemory(own string) string {
	return m.table.quoted(own) + " t, " + m.stage + " s WHERE " + m.sameHash("t", "s")
}

// heedDeletions takes the rows from the stage whose keys have been deleted since.
func (m *merger) heedDeletions() (err error) {
	if !m.state.Deleted || len(m.sequence) == 0 {
		return nil
	}
	older := fmt.Sprintf("%s AND (s.sequence_bytes > t.sequence_bytes OR s.sequence_bytes = t.sequence_bytes AND t.tie <> %d)", m.sameHash("s", "t"), winsTies)
	m.did.Outranked, err = m.tx.change(m.tx.Editing.Delete(m.stage, m.table.quoted(deletesTable), older+" AND "+counts("t")))
	if err == nil && m.repeats && len(m.keeps) > 0 {
		_, err = m.tx.change(m.tx.Editing.Delete(m.stage, m.table.quoted(deletesTable), older))
	}
	return err
}

// rememberDeletions includes those of keys that the table lacks, whose rows may be yet to come.
func (m *merger) rememberDeletions() error {
	if !m.deletes {
		return nil
	}
	return m.remember(deletesTable, &m.state.Deleted, is("s", staged.Delete), is("s", staged.Delete))
}

// remember takes the keys of some rows of the stage out of one of lakedrop's tables, and puts in those of others. used says whether that has any.
func (m *merger) remember(own string, used *bool, out, in string) error {
	if len(m.sequence) == 0 {
		return nil
	}
	if *used {
		if _, err := m.tx.change(m.tx.Editing.Delete(m.table.quoted(own), m.stage, m.sameHash("t", "s")+" AND "+out)); err != nil {
			return err
		}
	}
	if in == "" {
		return nil
	}
	added, err := m.tx.change(fmt.Sprintf("INSERT INTO %s (table_key, key_hash, sequence_bytes, noted_at) SELECT %s, key_hash, sequence_bytes, %s FROM %s s WHERE %s",
		m.table.quoted(own), m.table.keyText(), m.tx.Parameter(1), m.stage, in), time.Now().UTC().Truncate(time.Microsecond))
	*used = *used || added > 0
	return err
}
