// Package merge matches a change file's keys against a table's data files, and writes the rows that
// the file inserts and updates. It holds only keys in memory, and past its budget takes them in several passes.
package merge

import (
	"bytes"
	"context"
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

// typicalKey is the bytes that a key with its sequence is expected to take.
const typicalKey = 24

var (
	// ErrKeyTwice means that the table has several rows for a key of the file.
	ErrKeyTwice = errors.New("the table holds a key twice")

	errOverBudget = errors.New("the pass needs too much memory")
)

// Job is one merge.
type Job struct {
	Table rewrite.Table
	// Changes are the file's rows in order. Without the action column, each is an upsert.
	Changes []rewrite.Pick
	// Staged says that Changes are staged files, not the table's own.
	Staged bool
	Keys   []schema.Field
	// Sequence has one field at most.
	Sequence []schema.Field
	// Lacks are the columns that keep their value in an updated row.
	Lacks []schema.Field
	// Targets lists those of the table's live files that wanted accepts. It is asked in each pass.
	Targets func(wanted func(schema.DataFile) bool) ([]rewrite.Source, error)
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
	// inserts and updates are the staged rows that go into the table and are not written yet.
	inserts, updates *rewrite.Rows
	// out is nil if nothing is to be written.
	out *output
}

// Run matches the keys and writes the new rows. After an error no file remains but those in the result.
func Run(ctx context.Context, job Job) (_ Result, err error) {
	m := newMerger(job)
	if m.out, err = newOutput(ctx, job); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, m.out.abort()) }()
	if err := m.passes(ctx); err != nil {
		return Result{}, err
	}
	if err := m.emit(ctx, nil); err != nil {
		return Result{}, err
	}
	m.Files, m.UpdateFiles, err = m.out.publish()
	return m.Result, err
}

// Probe only matches the keys.
func Probe(ctx context.Context, job Job) (map[string]Match, error) {
	job.Lacks = nil
	m := newMerger(job)
	return m.Matches, m.passes(ctx)
}

func newMerger(job Job) *merger {
	return &merger{Job: job, Result: Result{Matches: map[string]Match{}}, inserts: roaring.New(), updates: roaring.New()}
}

// budget is the memory of one pass. The rest is for reading and writing.
func (m *merger) budget() int64 { return min(m.Table.Budget()/3, math.MaxInt32) }

// span is the hashes of one pass, both ends included.
type span struct {
	first, last uint64
	// rows is how many it is expected to have.
	rows int64
}

func (s span) halves() []span {
	middle := s.first + (s.last-s.first)/2
	return []span{{s.first, middle, s.rows / 2}, {middle + 1, s.last, s.rows / 2}}
}

// passes halves the range of hashes until each part's keys fit in memory.
func (m *merger) passes(ctx context.Context) error {
	all := span{last: math.MaxUint64}
	var total int64
	for _, pick := range m.Changes {
		if total += pick.Rows; pick.Only != nil {
			all.rows += int64(pick.Only.GetCardinality())
		} else {
			all.rows += pick.Rows
		}
	}
	if total > math.MaxUint32 {
		return &Refusal{fmt.Sprintf("the file has more than %d rows, the limit for one merge: split it", uint32(math.MaxUint32))}
	}
	perRow := int64(entryCost + len(m.Keys)*partCost + 2*typicalKey)
	for waiting := []span{all}; len(waiting) > 0; {
		s, err := waiting[0], errOverBudget
		if waiting = waiting[1:]; s.rows <= 1 || s.rows*perRow <= m.budget() {
			err = m.pass(ctx, s)
		}
		if errors.Is(err, errOverBudget) && s.first < s.last {
			waiting = append(waiting, s.halves()...)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// pass settles the keys of a span. If it is over budget, it has changed nothing.
func (m *merger) pass(ctx context.Context, s span) error {
	x, err := m.readKeys(ctx, s)
	if err != nil || len(x.entries) == 0 {
		return err
	}
	targets, err := m.Targets(func(f schema.DataFile) bool {
		bounds := rewrite.BoundsOf(f)
		for n, key := range m.Keys {
			if !bounds.MayHold(key, x.values(n)) {
				return false
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	probes := make([]probe, len(targets))
	err = m.Table.Each(ctx, len(targets), func(ctx context.Context, i int) error {
		probes[i] = probe{merger: m, index: x, source: targets[i], Match: Match{roaring.New(), roaring.New(), roaring.New()}}
		return probes[i].run(ctx)
	})
	if err != nil {
		return err
	}
	old, err := m.readLacking(ctx, probes, m.budget()-x.size(len(m.Keys)))
	if err != nil {
		return err
	}
	m.note(x, probes)
	if old == nil {
		return nil
	}
	return m.emit(ctx, old)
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

func (m *merger) readKeys(ctx context.Context, s span) (*index, error) {
	x, k := newIndex(int(s.rows+s.rows/32)), keyed{keys: len(m.Keys)}
	var key, sequence []byte
	fields := slices.Concat(m.Keys, m.Sequence, []schema.Field{staged.Action})
	err := m.scanChanges(ctx, fields, func(pick rewrite.Pick, r *rewrite.Reader, first uint32, b *column.Batch) error {
		k.load(b)
		actions := b.Leaves[len(fields)-1]
		for row, hash := range k.hashes {
			if hash < s.first || hash > s.last || k.null[row] || pick.Only != nil && !pick.Only.Contains(r.First+uint32(row)) {
				continue
			}
			if key = k.appendKey(key[:0], row); len(m.Sequence) > 0 {
				sequence = k.appendSequence(sequence[:0], row)
			}
			action := uint8(staged.Upsert)
			if actions.Dense() {
				action = uint8(actions.Ints[row])
			}
			x.put(hash, key, sequence, first+uint32(row), action)
		}
		if len(x.entries) > 1 && x.size(len(m.Keys)) > m.budget() {
			return errOverBudget
		}
		return nil
	})
	x.seal(len(m.Keys))
	return x, err
}

// note adds what a pass has found to the result.
func (m *merger) note(x *index, probes []probe) {
	for _, p := range probes {
		if before, found := m.Matches[p.source.Key]; found {
			p.Updated.Or(before.Updated)
			p.Deleted.Or(before.Deleted)
			p.Kept.Or(before.Kept)
		}
		if !p.Updated.IsEmpty() || !p.Deleted.IsEmpty() || !p.Kept.IsEmpty() {
			m.Matches[p.source.Key] = p.Match
		}
	}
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

// probe looks up the keys of one data file.
type probe struct {
	*merger
	Match
	index  *index
	source rewrite.Source
	// by has the staged row for each of Updated, in order.
	by []uint32
	// outranking caches the rows whose origin wins a tie.
	outranking *rewrite.Rows
}

func (p *probe) run(ctx context.Context) error {
	x, k := p.index, keyed{keys: len(p.Keys)}
	var text []byte
	return p.Table.Scan(ctx, p.source, slices.Concat(p.Keys, p.Sequence), func(r *rewrite.Reader, b *column.Batch) error {
		k.load(b)
		for row, hash := range k.hashes {
			if !x.mayHave(hash) || k.null[row] {
				continue
			}
			text = k.appendKey(text[:0], row)
			slot, at := *x.slot(hash, text), r.First+uint32(row)
			if slot == 0 || x.entries[slot-1].action == staged.Applied || r.Hidden.Contains(at) {
				continue
			}
			e := &x.entries[slot-1]
			if atomic.AddUint32(&e.found, 1) > 1 {
				return fmt.Errorf("%w (%s)", ErrKeyTwice, k.describe(row))
			}
			order := 1
			if len(p.Sequence) > 0 {
				text = k.appendSequence(text[:0], row)
				order = bytes.Compare(x.sequence(e), text)
			}
			if err := p.settle(e, at, order); err != nil {
				return err
			}
		}
		return nil
	})
}

// settle decides between a staged row and the table's. order compares their sequences.
func (p *probe) settle(e *entry, at uint32, order int) (err error) {
	if order == 0 && p.Outranks != nil && p.outranking == nil {
		p.outranking = p.source.RowsOf(func(origin string) (wins bool) {
			if err == nil {
				wins, err = p.Outranks(origin)
			}
			return wins
		})
	}
	switch {
	case order < 0, order == 0 && p.outranking != nil && p.outranking.Contains(at):
		e.stale = true
		p.Kept.Add(at)
	case e.action == staged.Delete:
		p.Deleted.Add(at)
	default:
		p.Updated.Add(at)
		p.by = append(p.by, e.row)
	}
	return err
}
