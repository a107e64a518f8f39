package merge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file matches keys where only the last change of each counts, and it has all its values.

// matchInMemory has changed nothing if it is over budget.
func (m *merger) matchInMemory(ctx context.Context, rows int64) error {
	budget := m.budget()
	if rows > budget/int64(entryCost+len(m.Keys)*partCost) {
		// So many rows fit only if they repeat a few keys, which shows soon.
		rows, budget = 0, budget/16
	}
	x := newIndex(int(rows))
	err := m.scanKeys(ctx, func(r keyRow) error {
		x.put(r.hash, r.key, r.sequence, r.row, uint8(r.of))
		if len(x.entries) > 1 && x.size(len(m.Keys)) > budget {
			return errOverBudget
		}
		return nil
	})
	if err != nil || len(x.entries) == 0 {
		return err
	}
	if err := m.findTargets(x.mayHold(len(m.Keys))); err != nil {
		return err
	}
	seen := newFilter(len(x.entries), filterBits)
	for i := range x.entries {
		seen.add(x.entries[i].hash)
	}
	err = m.scanTargets(ctx, seen, func(r keyRow) error { return m.lookUp(ctx, x, r) })
	if err == nil {
		err = m.scanMarks(ctx, seen, func(k mark) error { return m.lookUpMark(x, k) })
	}
	if err != nil {
		return err
	}
	return m.count(ctx, x)
}

// findTargets passes over the files for which mayHold denies any key column.
func (m *merger) findTargets(mayHold func(column int, r rewrite.Range) bool) error {
	sources, err := m.Targets(func(ranges []rewrite.Range) bool {
		for n, r := range ranges {
			if !mayHold(n, r) {
				return false
			}
		}
		return true
	})
	for _, source := range sources {
		m.targets = append(m.targets, target{Source: source, Match: Match{roaring.New(), roaring.New(), roaring.New()}})
	}
	return err
}

// scanChanges gives each the batches of some columns of the change file. first counts through all its files.
func (m *merger) scanChanges(ctx context.Context, fields []schema.Field, each func(pick rewrite.Pick, r *rewrite.Reader, first uint32, b *column.Batch) error) error {
	table, before := m.Table, uint32(0)
	table.ByID = table.ByID && m.StagedFor == nil
	for _, pick := range m.Changes {
		err := table.Scan(ctx, pick.Source, fields, func(r *rewrite.Reader, b *column.Batch) error { return each(pick, r, before+r.First, b) })
		if err != nil {
			return err
		}
		before += uint32(pick.Rows)
	}
	return nil
}

// keyRow is the key of a row of the change file, or of the table.
type keyRow struct {
	hash          uint64
	key, sequence []byte
	row           uint32
	// of is the action of a staged row, and the target of a table's.
	of int
}

func (m *merger) spell(r *keyRow, k *keyed, row int) {
	r.hash, r.key = k.hashes[row], k.appendKey(r.key[:0], row)
	if len(m.Sequence) > 0 {
		r.sequence = k.appendSequence(r.sequence[:0], row, len(m.Sequence))
	}
}

// scanKeys gives each the change file's rows, in order, and finds the floor.
func (m *merger) scanKeys(ctx context.Context, each func(keyRow) error) error {
	k, r := keyed{keys: len(m.Keys)}, keyRow{}
	fields := slices.Concat(m.Keys, m.Sequence, []schema.Field{staged.Action})
	return m.scanChanges(ctx, fields, func(pick rewrite.Pick, reader *rewrite.Reader, first uint32, b *column.Batch) error {
		k.load(b)
		actions := b.Leaves[len(fields)-1]
		for row := range b.Rows {
			if k.null[row] || pick.Only != nil && !pick.Only.Contains(reader.First+uint32(row)) {
				continue
			}
			r.row, r.of = first+uint32(row), staged.Upsert
			if actions.Dense() {
				r.of = int(actions.Ints[row])
			}
			m.spell(&r, &k, row)
			if r.of == staged.Delete {
				m.unmarked.Add(r.row)
			}
			if len(m.Sequence) > 0 && (m.floor == nil || bytes.Compare(r.sequence, m.floor) < 0) {
				m.floor = k.appendSequence(nil, row, 1)
			}
			if err := each(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanTargets gives each the table's rows that pass a filter. Each target has a goroutine of its own.
func (m *merger) scanTargets(ctx context.Context, seen filter, each func(keyRow) error) error {
	return m.Table.Each(ctx, len(m.targets), func(ctx context.Context, i int) error {
		k, r := keyed{keys: len(m.Keys)}, keyRow{of: i}
		return m.Table.Scan(ctx, m.targets[i].Source, slices.Concat(m.Keys, m.Sequence), func(reader *rewrite.Reader, b *column.Batch) error {
			k.load(b)
			for row, hash := range k.hashes {
				if r.row = reader.First + uint32(row); !seen.mayHave(hash) || k.null[row] || reader.Hidden.Contains(r.row) {
					continue
				}
				m.spell(&r, &k, row)
				if err := each(r); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// lookUp decides between a row of the table and the staged one of its key, if there is one.
func (m *merger) lookUp(ctx context.Context, x *index, r keyRow) (err error) {
	slot := *x.slot(r.hash, r.key)
	if slot == 0 || x.entries[slot-1].action == staged.Applied {
		return nil
	}
	e, t, order := &x.entries[slot-1], &m.targets[r.of], 1
	if atomic.AddUint32(&e.found, 1) > 1 {
		return m.keyTwice(ctx, r)
	}
	if len(m.Sequence) > 0 {
		order = bytes.Compare(x.sequence(e), r.sequence)
	}
	if order == 0 && m.Outranks != nil && t.outranking == nil {
		t.outranking = t.RowsOf(func(origin string) (wins bool) {
			if err == nil {
				wins, err = m.Outranks(origin)
			}
			return wins
		})
	}
	switch {
	case err != nil:
	case order < 0, order == 0 && t.outranking != nil && t.outranking.Contains(r.row):
		e.stale = true
		t.Kept.Add(r.row)
	case e.action == staged.Delete:
		t.Deleted.Add(r.row)
	default:
		t.Updated.Add(r.row)
	}
	return err
}

// keyTwice reads the key again, to name it.
func (m *merger) keyTwice(ctx context.Context, r keyRow) error {
	return cmp.Or(m.Table.Scan(ctx, m.targets[r.of].Source, m.Keys, func(reader *rewrite.Reader, b *column.Batch) error {
		if row := int(r.row - reader.First); row < b.Rows {
			return fmt.Errorf("%w (%s)", ErrKeyTwice, (&keyed{batch: b, keys: len(m.Keys)}).describe(row))
		}
		return nil
	}), ErrKeyTwice)
}

// lookUpMark decides between a deletion and the staged row of its key. It has no say if the table has a row.
func (m *merger) lookUpMark(x *index, k mark) (err error) {
	e := x.marked(&k)
	if e == nil || e.found > 0 || e.stale || e.action == staged.Applied || k.flags&deletion == 0 {
		return nil
	}
	order := bytes.Compare(x.sequence(e), k.sequence)
	wins := order < 0 && e.action == staged.Upsert
	if order == 0 && m.Outranks != nil {
		wins, err = m.Outranks(k.origin)
	}
	if wins && err == nil {
		e.stale, err = m.Memory.Stands(k.commit)
	}
	return err
}

// count notes what becomes of the staged rows in an index, once the table's have been looked up in it.
func (m *merger) count(ctx context.Context, x *index) error {
	for i := range x.entries {
		e := &x.entries[i]
		switch {
		case e.stale:
			m.Outranked++
		case e.action == staged.Delete && e.found == 0:
			m.Absent++
		case e.action == staged.Delete:
			m.Deleted++
		case e.action != staged.Upsert:
		case e.found > 0:
			m.updates.Add(e.row)
			m.Updated++
		default:
			m.inserts.Add(e.row)
			m.Inserted++
		}
		if e.action == staged.Delete && !e.stale && m.Memory != nil {
			m.unmarked.Remove(e.row)
			if err := m.marks.add(ctx, mark{hash: e.hash, check: checkOf(x.key(e)), sequence: x.sequence(e), flags: deletion, origin: m.Arrival}); err != nil {
				return err
			}
		}
	}
	return nil
}
