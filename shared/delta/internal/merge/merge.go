// Package merge matches a change file's keys against a table's data files, and writes the rows that
// the file inserts and updates. It holds only keys in memory, and past its budget sorts them in temporary files.
package merge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

var (
	// ErrKeyTwice means that the table has several rows for a key of the file.
	ErrKeyTwice = errors.New("the table holds a key twice")

	errOverBudget = errors.New("the keys need too much memory")
)

// Targets lists those of a table's live files of whose key columns wanted accepts the ranges.
type Targets func(wanted func([]rewrite.Range) bool) ([]rewrite.Source, error)

// Job is one merge.
type Job struct {
	Table rewrite.Table
	// Changes are the file's rows in order. Without the action column, each is an upsert.
	Changes []rewrite.Pick
	// Staged says that Changes are staged files, not the table's own.
	Staged   bool
	Keys     []schema.Field
	Sequence []schema.Field
	// Lacks are the columns that keep their value in an updated row.
	Lacks   []schema.Field
	Targets Targets
	// Outranks, unless nil, says whether the rows of an origin win where sequences are equal.
	// It is called from any goroutine.
	Outranks func(origin string) (bool, error)
	// Apart writes inserted and updated rows to files of their own.
	Apart bool
}

// Match is what becomes of those rows of a data file whose keys the change file has.
type Match struct{ Updated, Deleted, Kept *rewrite.Rows }

// Result is a merge that is ready for its commit.
type Result struct {
	// Matches is by the data file's key.
	Matches map[string]Match
	// Files hold the inserted and the updated rows, unless UpdateFiles hold the latter apart.
	Files, UpdateFiles []schema.DataFile
	// Inserted counts new rows, Outranked the keys for which the table's row has stayed, and Absent
	// those to be deleted that the table lacks.
	Inserted, Outranked, Absent int64
}

// merger is a job under way.
type merger struct {
	Job
	Result
	targets []target
	// inserts and updates are the staged rows that go into the table.
	inserts, updates *rewrite.Rows
	// pairs, if the file lacks columns, has the staged row for each updated one, by its target and its place there.
	pairs *sorter
}

// target is a data file that may hold some of the keys.
type target struct {
	rewrite.Source
	Match
	// outranking caches the rows whose origin wins a tie.
	outranking *rewrite.Rows
}

// Run matches the keys and writes the new rows. After an error no file remains but those in the result.
func Run(ctx context.Context, job Job) (Result, error) {
	m := newMerger(job)
	if len(job.Lacks) > 0 {
		m.pairs = m.newSorter()
		defer m.pairs.discard(ctx)
	}
	if err := m.match(ctx); err != nil {
		return Result{}, err
	}
	err := m.write(ctx)
	return m.Result, err
}

// Probe only matches the keys.
func Probe(ctx context.Context, job Job) (map[string]Match, error) {
	m := newMerger(job)
	return m.Matches, m.match(ctx)
}

func newMerger(job Job) *merger {
	return &merger{Job: job, Result: Result{Matches: map[string]Match{}}, inserts: roaring.New(), updates: roaring.New()}
}

// budget is the memory for keys. The rest is for reading and writing.
func (m *merger) budget() int64 { return min(m.Table.Budget()/3, math.MaxInt32) }

func (m *merger) match(ctx context.Context) error {
	var total, rows int64
	for _, pick := range m.Changes {
		total += pick.Rows
		if pick.Only != nil {
			rows += int64(pick.Only.GetCardinality())
		} else {
			rows += pick.Rows
		}
	}
	if total > math.MaxUint32 {
		return &Refusal{fmt.Sprintf("the file has more than %d rows, the limit for one merge: split it", uint32(math.MaxUint32))}
	}
	err := m.matchInMemory(ctx, rows)
	if errors.Is(err, errOverBudget) {
		err = m.join(ctx, rows)
	}
	for _, t := range m.targets {
		if !t.Updated.IsEmpty() || !t.Deleted.IsEmpty() || !t.Kept.IsEmpty() {
			m.Matches[t.Key] = t.Match
		}
	}
	return err
}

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
	values := make([][][]byte, len(m.Keys))
	err = m.findTargets(func(n int, r rewrite.Range) bool {
		if values[n] == nil {
			values[n] = x.values(n)
		}
		return r.MayHold(values[n])
	})
	if err != nil {
		return err
	}
	seen := newFilter(len(x.entries), filterBits)
	for i := range x.entries {
		seen.add(x.entries[i].hash)
	}
	err = m.scanTargets(ctx, seen, func(r keyRow) error { return m.lookUp(ctx, x, r) })
	m.count(x)
	return err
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
	table.ByID = table.ByID && !m.Staged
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

// scanKeys gives each the change file's rows, in order.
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
		if m.pairs != nil {
			m.pairs.Lock()
			defer m.pairs.Unlock()
			return m.pairs.add(ctx, uint64(r.of)<<32|uint64(r.row), binary.LittleEndian.AppendUint32(make([]byte, 0, 4), e.row))
		}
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

// count notes what becomes of the staged rows in an index, once the table's have been looked up in it.
func (m *merger) count(x *index) {
	for i := range x.entries {
		switch e := &x.entries[i]; {
		case e.stale:
			m.Outranked++
		case e.action == staged.Delete && e.found == 0:
			m.Absent++
		case e.action != staged.Upsert:
		case e.found > 0:
			m.updates.Add(e.row)
		default:
			m.inserts.Add(e.row)
			m.Inserted++
		}
	}
}
