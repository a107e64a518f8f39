package merge

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// This file puts one key's events in line, and says what a merge makes of them.

// The ranks of events with one sequence. The last one stands.
const (
	olderFile = iota
	thisFile
	newerFile
)

func bySequence(a, b *event) int {
	return cmp.Or(bytes.Compare(a.sequence, b.sequence), a.rank-b.rank, cmp.Compare(a.row, b.row))
}

// settleKey takes the events of the file, and then those of the table.
func (r *replay) settleKey(ctx context.Context, events []*event) error {
	cut := 0
	for ; cut < len(events) && events[cut].from == fromFile; cut++ {
		events[cut].rank = thisFile
	}
	sent, stored := events[:cut], events[cut:]
	if len(sent) == 0 && r.Snapshot == nil {
		return nil // It has only passed the filter.
	}
	if len(sent) == 0 {
		sent = []*event{r.group.newEvent(event{from: fromFile, action: staged.Delete, sequence: r.floor, rank: thisFile})}
	}
	slices.SortFunc(sent, bySequence)
	slices.SortFunc(stored, bySequence)
	marks, err := r.marksOf(events[0])
	if err != nil || !r.History && len(marks) == 0 && sent[len(sent)-1].action == staged.Applied {
		return err
	}
	if sent = withoutApplied(sent); len(sent) == 0 {
		return nil
	}
	recall, settle := r.recallRow, r.settleRow
	if r.History {
		recall, settle = r.recallVersions, r.settleVersions
	}
	r.group.old = r.group.old[:0]
	if err := recall(ctx, stored, marks); err != nil {
		return err
	}
	line, err := r.lineUp(sent)
	if err != nil {
		return err
	}
	return settle(ctx, keyOf{events[0], sent[len(sent)-1], stored}, line)
}

// keyOf is a key: any event that has it, the last that the file has, and its rows in the table.
type keyOf struct {
	*event
	last *event
	rows []*event
}

// marksOf gives, in order, the mark that counts for each of a key's sequences.
func (r *replay) marksOf(e *event) (marks []*mark, _ error) {
	if len(r.group.marks) == 0 {
		return nil, nil
	}
	check := checkOf(e.key)
	for i := range r.group.marks {
		if k := &r.group.marks[i]; k.hash == e.hash && k.check == check {
			if stands, err := r.Memory.Stands(k.commit); err != nil {
				return nil, err
			} else if stands {
				marks = append(marks, k)
			}
		}
	}
	slices.SortFunc(marks, func(a, b *mark) int {
		return cmp.Or(bytes.Compare(a.sequence, b.sequence), cmp.Compare(b.precedence(), a.precedence()))
	})
	return slices.CompactFunc(marks, func(a, b *mark) bool { return bytes.Equal(a.sequence, b.sequence) }), nil
}

// withoutApplied leaves out the rows that an earlier attempt has merged, and the earlier lines of their sequences.
func withoutApplied(sent []*event) []*event {
	left := sent[:0]
	for _, e := range sent {
		if e.action != staged.Applied {
			left = append(left, e)
			continue
		}
		for len(left) > 0 && bytes.Equal(left[len(left)-1].sequence, e.sequence) {
			left = left[:len(left)-1]
		}
	}
	return left
}

// recallMark adds a mark's event. One that is no deletion has the values of the row that stood for it.
func (r *replay) recallMark(k *mark, row *event) {
	e := event{from: fromMark, action: staged.Delete, sequence: k.sequence, origin: k.origin, mark: k}
	if k.flags&deletion == 0 {
		e.action, e.values, e.digest, e.kept = staged.Upsert, r.group.clone(row.values), row.digest, slices.Clone(k.kept)
	}
	r.group.old = append(r.group.old, r.group.newEvent(e))
}

// recallStored adds the event of a row in the table, with what the first of the marks says of it. It returns the others.
func (r *replay) recallStored(row *event, marks []*mark) []*mark {
	e := r.group.newEvent(*row)
	e.values, e.stored = r.group.clone(row.values), row
	if len(marks) > 0 && bytes.Equal(marks[0].sequence, row.sequence) {
		if k := marks[0]; k.flags&deletion == 0 {
			e.mark, e.origin, e.kept = k, k.origin, slices.Clone(k.kept)
		}
		marks = marks[1:]
	}
	r.group.old = append(r.group.old, e)
	return marks
}

// recallRow finds a merged key's past. Where marks and the table disagree, as after another engine's change, the table counts.
func (r *replay) recallRow(ctx context.Context, stored []*event, marks []*mark) error {
	switch {
	case len(stored) > 1:
		return r.keyTwice(ctx, keyRow{of: stored[1].target, row: stored[1].row})
	case len(stored) == 0:
		for _, k := range marks {
			if k.flags&deletion != 0 {
				r.recallMark(k, nil)
			}
		}
		return nil
	}
	row := stored[0]
	if len(r.Sequence) > 0 {
		// Whatever the row has kept was given by a change with a mark, or else before all that the file has.
		r.group.old = append(r.group.old, r.group.newEvent(event{from: implied, values: row.values}))
	}
	for ; len(marks) > 0 && bytes.Compare(marks[0].sequence, row.sequence) < 0; marks = marks[1:] {
		r.recallMark(marks[0], row)
	}
	r.recallStored(row, marks)
	return nil
}

// lineUp gives the one event that stands for each sequence, in order, with the values that it keeps filled in.
func (r *replay) lineUp(sent []*event) (line []*event, _ error) {
	g := &r.group
	for _, e := range g.old {
		r.resolve(e)
		if err := r.widen(e); err != nil {
			return nil, err
		}
		_, tied := slices.BinarySearchFunc(sent, e, func(a, b *event) int { return bytes.Compare(a.sequence, b.sequence) })
		if !tied || r.Outranks == nil || len(r.Sequence) == 0 || e.from == implied {
			continue
		}
		if newer, err := r.Outranks(e.origin); err != nil {
			return nil, err
		} else if newer {
			e.rank = newerFile
		}
	}
	g.all, line = append(append(g.all[:0], g.old...), sent...), g.inLine[:0]
	slices.SortFunc(g.all, bySequence)
	var before *event
	for _, e := range g.all {
		r.fill(e, before)
		if before != nil && bytes.Equal(before.sequence, e.sequence) {
			r.displace(before, e)
			line = line[:len(line)-1]
		}
		line, before = append(line, e), e
	}
	g.inLine = line
	return line, nil
}

// fill gives an event the values that it keeps. With nothing before it, it has those that were staged: nulls, or the table's defaults.
func (r *replay) fill(e, before *event) {
	if e.deletes() {
		e.kept = nil
	}
	follows := before != nil && !before.deletes()
	for place, word := range e.kept {
		switch {
		case word == staged.Keep && follows:
			e.values[place] = before.values[place]
		case word == staged.Keep && before != nil && before.from == fromFile && e.from != fromFile:
			e.values[place] = r.null[place]
		case word == staged.Absent && follows && !bytes.Equal(before.values[place], r.null[place]):
			// It hands the value on, so that the next one which leaves it out is unsure too.
			e.values[place], e.unsure = before.values[place], cmp.Or(e.unsure, r.columns[place].Name)
		}
	}
	e.kept = trimmed(e.kept)
}

// displace has an event stand for another of its sequence too. It then keeps only what both do.
func (r *replay) displace(loser, e *event) {
	for place := range e.kept {
		e.kept[place] = min(e.kept[place], wordAt(loser.kept, place))
	}
	e.kept, e.stored, e.mark = trimmed(e.kept), cmp.Or(e.stored, loser.stored), cmp.Or(e.mark, loser.mark)
	e.repeats = loser.deletes() && (loser.from != fromFile || loser.repeats)
	if r.History && loser.from == fromFile && e.from != fromFile {
		r.Outranked++
	}
}

// same reports whether two events have the same values, as far as those can have changed.
func (r *replay) same(a, b *event) bool {
	return bytes.Equal(a.digest, b.digest) && !slices.ContainsFunc(r.carried, func(place int) bool { return !bytes.Equal(a.values[place], b.values[place]) })
}

// settleRow makes the last event the key's row.
func (r *replay) settleRow(ctx context.Context, key keyOf, line []*event) error {
	final := line[len(line)-1]
	origin, err := r.putRow(ctx, key, final)
	if err == nil {
		err = r.remember(ctx, key, final, origin)
	}
	// A late change can then tell whether it comes between a kept value and the change that gave it.
	owed := slices.Clone(final.kept)
	for i := len(line) - 2; i >= 0 && err == nil; i-- {
		e, gives := line[i], false
		for place, word := range owed {
			if word != staged.Given && wordAt(e.kept, place) == staged.Given {
				owed[place], gives = staged.Given, true
			}
		}
		if gives || e.deletes() {
			err = r.remember(ctx, key, e, "")
		}
	}
	return err
}

// putRow returns the origin that the key's row will have, or "" if there is none.
func (r *replay) putRow(ctx context.Context, key keyOf, final *event) (origin string, _ error) {
	r.Unsure = cmp.Or(r.Unsure, final.unsure)
	if len(key.rows) == 0 {
		switch {
		case final.deletes() && key.last.deletes():
			r.Absent++
		case final.deletes():
			r.Outranked++
		default:
			r.Inserted++
			return r.Arrival, r.take(ctx, final, r.inserts)
		}
		return "", nil
	}
	row := key.rows[0]
	switch t := &r.targets[row.target]; {
	case final.deletes():
		r.Deleted++
		t.Deleted.Add(row.row)
		return "", nil
	case final.from != fromFile && r.same(final, row):
		r.Outranked++
		t.Kept.Add(row.row)
		return row.origin, nil
	default:
		r.Updated++
		t.Updated.Add(row.row)
	}
	if final.from != fromFile {
		return r.Arrival, r.rewrite(final.values, true)
	}
	if r.rowID >= 0 {
		final.values[r.rowID] = row.values[r.rowID]
	}
	return r.Arrival, r.take(ctx, final, r.updates)
}

// remember marks an event, unless the table will show all of it anyway. rowOrigin is that of its row, or "" if it gets none.
func (r *replay) remember(ctx context.Context, key keyOf, e *event, rowOrigin string) error {
	if r.Memory == nil || e.from == implied {
		return nil
	}
	k := mark{hash: key.hash, sequence: e.sequence, kept: e.kept, origin: e.origin}
	if e.deletes() {
		k.flags = deletion
	} else if e.widened {
		k.kept = r.padded(e.kept)
	}
	switch was := e.mark; {
	case was != nil && was.flags&deletion == k.flags && was.origin == k.origin && bytes.Equal(was.kept, k.kept):
		return nil
	case was == nil && rowOrigin == e.origin && len(k.kept) == 0:
		return nil
	case bytes.Compare(e.sequence, r.floor) < 0:
		k.flags |= presumed
	}
	k.check = checkOf(key.key)
	return r.marks.add(ctx, k)
}
