package merge

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
)

// This file says what a history makes of a key's events. Validity goes by the first column of the sequence,
// so a version that a later column ends is valid for no time.

// packedBools are false and true as a row packs them.
var packedBools = [2][]byte{{1, 0}, {1, 2}}

// endsAt compares the end of a version with a sequence. One that is current ends after all.
func (e *event) endsAt(sequence []byte) int {
	switch {
	case len(e.until) == 0:
		return 1
	case bytes.HasPrefix(sequence, e.until):
		return 0
	}
	return bytes.Compare(e.until, sequence)
}

// recallVersions finds a key's past. Where marks and the table disagree, as after another engine's change, the table counts.
func (r *replay) recallVersions(ctx context.Context, stored []*event, marks []*mark) error {
	var open *event
	for i := 0; i < len(stored) || len(marks) > 0; {
		if i == len(stored) || len(marks) > 0 && bytes.Compare(marks[0].sequence, stored[i].sequence) < 0 {
			open, marks = r.recallBetween(open, marks[0]), marks[1:]
			continue
		}
		next := stored[i]
		if open != nil && (open.endsAt(next.sequence) > 0 || bytes.Equal(open.sequence, next.sequence)) {
			return r.keyTwice(ctx, keyRow{of: next.target, row: next.row})
		}
		if open != nil && open.endsAt(next.sequence) < 0 {
			r.recallEnd(open)
		}
		open, marks, i = next, r.recallStored(next, marks), i+1
	}
	if open != nil && len(open.until) > 0 {
		r.recallEnd(open)
	} else if open != nil {
		r.Standing++
	}
	if old := r.group.old; r.Snapshot != nil && len(old) > 0 && bytes.Compare(old[len(old)-1].sequence, r.floor) > 0 && !bytes.HasPrefix(old[len(old)-1].sequence, r.floor) {
		return &Refusal{"the history has a later snapshot, and one cannot be put in between: undo the later ones first, newest first"}
	}
	return nil
}

// recallBetween takes a mark that has no row, and returns the version that is open after it.
func (r *replay) recallBetween(open *event, k *mark) *event {
	if open != nil && open.endsAt(k.sequence) < 0 {
		r.recallEnd(open)
		open = nil
	}
	switch deletes := k.flags&deletion != 0; {
	case !deletes && open != nil:
		r.recallMark(k, open)
	case deletes && (open == nil || open.endsAt(k.sequence) == 0):
		r.recallMark(k, nil)
		return nil
	}
	return open
}

// recallEnd adds the deletion that has ended a version and has no mark: a snapshot's, or one that has been forgotten.
func (r *replay) recallEnd(version *event) {
	sequence, last := version.until, r.group.old[len(r.group.old)-1].sequence
	if bytes.Compare(sequence, last) <= 0 {
		sequence = append(slices.Clip(last), 0)
	}
	r.group.old = append(r.group.old, r.group.newEvent(event{from: implied, action: staged.Delete, sequence: sequence}))
}

// settleVersions opens a version at each event that changes a value, and ends it at the next such, or at a deletion.
func (r *replay) settleVersions(ctx context.Context, key keyOf, line []*event) error {
	var open *event
	for _, e := range line {
		opens := !e.deletes() && (open == nil || !r.same(open, e))
		r.Unsure = cmp.Or(r.Unsure, e.unsure)
		if e.from == fromFile {
			r.countVersion(e, open, opens)
		}
		if open != nil && (opens || e.deletes()) {
			if err := r.putVersion(ctx, key, open, e); err != nil {
				return err
			}
			open = nil
		}
		if opens {
			open = e
			continue
		}
		if e.stored != nil {
			r.targets[e.stored.target].Deleted.Add(e.stored.row)
		}
		if err := r.remember(ctx, key, e, ""); err != nil {
			return err
		}
	}
	if open == nil {
		return nil
	}
	return r.putVersion(ctx, key, open, nil)
}

func (r *replay) countVersion(e, open *event, opens bool) {
	switch {
	case e.deletes() && !e.repeats && (open != nil || e.stored != nil):
		r.Deleted++
	case e.deletes():
		r.Absent++
	case e.stored != nil && r.same(e, e.stored), !opens && e.stored == nil && !e.repeats:
		r.Unchanged++
	case open == nil && e.stored == nil:
		r.Inserted++
	default:
		r.Updated++
	}
}

// putVersion gives the table a version that next ends, or with nil a current one. A row that is right already stays where it is.
func (r *replay) putVersion(ctx context.Context, key keyOf, e, next *event) (err error) {
	row := e.stored
	has := row != nil && r.same(e, row)
	if has && (next == nil && len(row.until) == 0 || next != nil && row.endsAt(next.sequence) == 0) {
		return r.remember(ctx, key, e, row.origin)
	}
	switch {
	case has:
		e.values = r.group.clone(row.values)
	case e.from == fromMark:
		// It has changed nothing so far, so it has the values of the version that it lay in, and no row id of its own.
		for i, place := range r.identity[len(r.Keys):] {
			e.values[place] = r.packSequence(e.sequence, i)
		}
		copy(e.values[len(r.Table.Layout.Fields):], r.null[len(r.Table.Layout.Fields):])
	}
	e.values[r.from], e.values[r.to], e.values[r.current] = r.packSequence(e.sequence, 0), r.null[r.to], packedBools[1]
	if next != nil {
		e.values[r.to], e.values[r.current] = r.packSequence(next.sequence, 0), packedBools[0]
	}
	switch {
	case e.from == fromFile && !has:
		if row != nil {
			r.targets[row.target].Deleted.Add(row.row)
		}
		err = r.take(ctx, e, r.inserts)
	case row != nil:
		r.targets[row.target].Updated.Add(row.row)
		err = r.rewrite(e.values, true)
	default:
		err = r.rewrite(e.values, false)
	}
	return cmp.Or(err, r.remember(ctx, key, e, r.Arrival))
}

// packSequence gives the value of a sequence's n-th column.
func (r *replay) packSequence(sequence []byte, n int) []byte {
	r.spelled.Reset()
	for _, v := range r.spelled.Leaves[:n+1] {
		sequence = readSequencePart(v, sequence)
	}
	g, one := &r.group, column.Batch{Leaves: r.spelled.Leaves[n : n+1]}
	start := len(g.bytes)
	g.bytes = one.PackRow(g.bytes, 0)
	return g.bytes[start:]
}
