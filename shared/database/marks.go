package database

import (
	"database/sql"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// A row does not say which file it came from, and yet a tie in the sequence goes to the newer file. So each
// change keeps a mark, a hash of the key and the sequence, for each of its rows, until enough others have followed.

const (
	markSize = 8
	// mostMarks keeps a change's marks within the smallest default packet of MySQL.
	mostMarks = 400_000
	// keptMarks bounds the bytes of a table's marks, to which each change adds at least markOverhead.
	keptMarks, markOverhead = 16 << 20, 1 << 10
)

// Whether a staged row wins a tie.
const (
	losesTies = iota
	winsTies
	doubtful
)

func markOf(key, sequence []byte) uint64 {
	return xxh3.HashSeed(sequence, binary.BigEndian.Uint64(key))
}

// packMarks starts with a byte, since no bytes at all mean that the marks are not known.
func packMarks(marks []uint64) []byte {
	if len(marks) > mostMarks {
		return nil
	}
	packed := make([]byte, 1, 1+markSize*len(marks))
	for _, mark := range marks {
		packed = binary.BigEndian.AppendUint64(packed, mark)
	}
	return packed
}

// Rank says whether an earlier change came from a newer file than the one at hand, and whether any before it can have.
type Rank func(Change) (newer, more bool, err error)

// markSet has the marks of some changes. It is partial if those of others are not known.
type markSet struct {
	sorted  []uint64
	partial bool
}

func (s markSet) has(mark uint64) bool {
	_, found := slices.BinarySearch(s.sorted, mark)
	return found
}

func (s markSet) tie(mark uint64) int64 {
	switch {
	case s.has(mark):
		return losesTies
	case s.partial:
		return doubtful
	}
	return winsTies
}

// newerMarks goes back through the changes, the last first.
func (e *Edit) newerMarks(rank Rank) (set markSet, err error) {
	const atOnce = 64
	for last, more := e.state.Count, rank != nil; last > 0 && more && err == nil; last -= atOnce {
		page := fmt.Sprintf(" AND change_number > %d AND change_number <= %d ORDER BY change_number DESC", max(last-atOnce, 0), last)
		err = e.tx.scan("SELECT change_number, file_id, fact, marks FROM "+e.table.rowsIn(changesTable)+page, func(rows *sql.Rows) (err error) {
			var c Change
			var packed []byte
			if err := rows.Scan(&c.Number, &c.FileID, (*[]byte)(&c.Fact), &packed); err != nil || !more {
				return err
			}
			var newer bool
			if newer, more, err = rank(c); !newer {
				return err
			}
			for at := 1; at+markSize <= len(packed); at += markSize {
				set.sorted = append(set.sorted, binary.BigEndian.Uint64(packed[at:]))
			}
			set.partial = set.partial || len(packed) == 0
			more = more && (len(packed) > 0 || c.Number > e.state.Unmarked)
			return err
		})
	}
	slices.Sort(set.sorted)
	return set, err
}

// dropOldMarks makes room for those of the change that has just been added.
func (e *Edit) dropOldMarks() error {
	t, s := e.table, &e.state
	for s.Marked += markOverhead + int64(len(e.marks)); s.Marked > keptMarks && s.Unmarked < s.Count; {
		s.Unmarked++
		var packed []byte
		const oldest = " WHERE table_key = ? AND change_number = ?"
		_, err := t.queryRow(e.ctx, []any{&packed}, e.tx.bind("SELECT marks FROM %s"+oldest, t.quoted(changesTable)), t.key(), s.Unmarked)
		if err == nil && len(packed) > 0 {
			err = e.tx.exec(e.tx.bind("UPDATE %s SET marks = ?"+oldest, t.quoted(changesTable)), []byte{}, t.key(), s.Unmarked)
		}
		if err != nil {
			return err
		}
		s.Marked -= markOverhead + int64(len(packed))
	}
	return nil
}
