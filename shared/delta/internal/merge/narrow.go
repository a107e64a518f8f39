package merge

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// A change that was merged before the table had a column could not say that it keeps that column's value. This file
// says so for it, once an earlier change comes late and brings one.

// Past tells which columns the changes so far could speak of.
type Past struct {
	// Narrowest counts the columns that the table had at the first merge whose rows keep a later one. It is zero without one.
	Narrowest int
	// Of counts those at an origin's merge, and gives what its rows say of any further one. It is called from any goroutine.
	Of func(origin string) (columns int, beyond byte, _ error)
	// Absent is what it now means that a record has left out a key.
	Absent byte
}

// errOvertaken ends a match of keys whose work a replay has to do again.
var errOvertaken = errors.New("a row from before one of the file's columns has outranked a change")

// laterColumns are the places of those that some change could not speak of.
func (m *merger) laterColumns() (places []int) {
	for place := m.Past.Narrowest; m.Memory != nil && place > 0 && place < len(m.Table.Layout.Fields); place++ {
		if m.isBeyond(place, m.Past.Narrowest) {
			places = append(places, place)
		}
	}
	return places
}

// isBeyond reports whether a column, and all that it is made from, has come after the first so many.
func (m *merger) isBeyond(place, columns int) bool {
	first, derived := m.Derived[m.Table.Layout.Fields[place].Name]
	return place >= columns && (!derived || first >= columns)
}

// afterMatch does for such changes what matching the keys has not.
func (m *merger) afterMatch(ctx context.Context) error {
	later := m.laterColumns()
	for i := 0; i < len(m.targets) && len(later) > 0; i++ {
		for _, run := range m.targets[i].Runs {
			if m.targets[i].Kept.IsEmpty() {
				break
			}
			if columns, beyond, err := m.Past.Of(run.Name); err != nil {
				return err
			} else if beyond != staged.Given && m.isBeyond(later[len(later)-1], columns) {
				return errOvertaken
			}
		}
	}
	if m.Memory == nil || m.unmarked.IsEmpty() {
		return nil
	}
	// No value from before a deletion may reach the row that has followed it.
	unmarked := m.unmarked.Clone()
	return m.scanKeys(ctx, func(r keyRow) error {
		if !unmarked.Contains(r.row) {
			return nil
		}
		return m.marks.add(ctx, mark{hash: r.hash, check: checkOf(r.key), sequence: r.sequence, flags: deletion | presumed, origin: m.Arrival})
	})
}

// resolve gives one of the table's events today's word on the keys that its record left out.
func (r *replay) resolve(e *event) {
	for place, word := range e.kept {
		if word == staged.Absent {
			e.kept[place] = r.Past.Absent
		}
	}
}

// widen gives one of the table's events its word on the columns that have come since.
// A mark has the last word on as many as it is long, and a value in its own row has been given.
func (r *replay) widen(e *event) error {
	if len(r.later) == 0 || e.from == implied || e.deletes() {
		return nil
	}
	columns, beyond, err := r.Past.Of(e.origin)
	if beyond == staged.Given || !r.isBeyond(r.later[len(r.later)-1], columns) || err != nil {
		return err
	}
	said := len(e.kept)
	e.kept, e.widened = r.padded(e.kept), beyond == staged.Keep
	for _, place := range r.later {
		if place >= said && r.isBeyond(place, columns) && (e.from == fromMark || bytes.Equal(e.values[place], r.null[place])) {
			e.kept[place] = beyond
		}
	}
	return nil
}

// padded has a word for each of the table's columns.
func (r *replay) padded(kept []byte) []byte {
	return slices.Concat(kept, make([]byte, max(len(r.Table.Layout.Fields)-len(kept), 0)))
}
