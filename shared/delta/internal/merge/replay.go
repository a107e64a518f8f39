package merge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// A replay is for a history, and for rows that keep values. It sorts all that is known of the file's keys by their hashes:
// staged rows, the table's rows and marks. It then goes through each key's changes in the order of their sequences.

// maxEvents bounds those of one key, which are all in memory at once.
const maxEvents = 500_000

// replay is one under way.
type replay struct {
	*merger
	// columns are those of a data file, and null has a null of each, packed. All that follows are places among them.
	columns []schema.Field
	null    [][]byte
	// identity are the keys and then the sequence. carried are the columns that some change keeps.
	identity, carried []int
	// later are those that came after some change.
	later []int
	// compared are the others that tell a history's versions apart.
	compared []int
	// read are those that are read of the table's rows, and patched those that a staged row gets from the replay.
	read, patched []int
	// The validity of a history's row, and the id of a tracked one, are -1 if there is none.
	from, to, current, rowID int

	forecast forecast
	// given marks the carried columns that the file does not lack.
	given []bool
	// spellers has idle ones for the table's rows.
	spellers        sync.Pool
	events, patches *sorter
	out             *output
	group           group
	// spelled holds one sequence, and packed one row.
	spelled *column.Batch
	packed  []byte
}

// replays reports whether matching the keys is not enough.
func (m *merger) replays() bool {
	return m.History || m.overtaken || len(m.Lacks)+len(m.Keeps) > 0 || m.Table.Tracking != nil || len(keptIn(m.Memory.reaching(m.floor))) > 0
}

func keptIn(files []MarkFile) (places []int) {
	for _, f := range files {
		places = append(places, f.Keeps...)
	}
	return places
}

func (m *merger) newReplay() *replay {
	r := &replay{merger: m, columns: m.Table.Tracking.Extend(m.Table.Layout).Fields, from: -1, to: -1, current: -1, rowID: -1}
	r.events, r.patches, r.spelled = m.newSorter(), m.newSorter(), column.NewBatch(m.Sequence)
	for _, f := range slices.Concat(m.Keys, m.Sequence) {
		r.identity = append(r.identity, schema.Index(r.columns, f.Name))
	}
	if m.History {
		r.from, r.to, r.current = schema.Index(r.columns, schema.ValidFrom), schema.Index(r.columns, schema.ValidTo), schema.Index(r.columns, schema.IsCurrent)
	} else if m.Table.Tracking != nil {
		r.rowID = len(m.Table.Layout.Fields)
	}
	// Only a row that has kept a value can get another from a late change, and so have to be written again.
	r.later = m.laterColumns()
	mended := append(keptIn(m.Memory.reaching(m.floor)), r.later...)
	for place, node := range column.NewBatch(r.columns).Columns {
		node.AppendNull(0)
		r.null = append(r.null, column.View([]*column.Node{node}).PackRow(nil, 0))
		identifies, dates := slices.Contains(r.identity, place), place == r.from || place == r.to || place == r.current
		carried := !identifies && !dates && (m.Lacks.Has(node.Name) || m.Keeps.Has(node.Name) || slices.Contains(mended, place))
		r.given = append(r.given, carried && !m.Lacks.Has(node.Name))
		if carried {
			r.carried = append(r.carried, place)
		} else if m.History && !identifies && !dates && place < len(m.Table.Layout.Fields) && !m.Incidental.Has(node.Name) {
			r.compared = append(r.compared, place)
		}
		if carried || dates || place == r.rowID {
			r.patched = append(r.patched, place)
		}
		// The last column of a tracked row is the version that changed it, which is this one.
		if whole := m.History || len(mended) > 0; identifies || carried || place == r.rowID || whole && place <= len(m.Table.Layout.Fields) {
			r.read = append(r.read, place)
		}
	}
	return r
}

func (r *replay) fieldsAt(places []int) (fields []schema.Field) {
	for _, place := range places {
		fields = append(fields, r.columns[place])
	}
	return fields
}

func (m *merger) replay(ctx context.Context, s *survey) (err error) {
	r := m.newReplay()
	r.forecast, r.spellers.New = r.newForecast(s.rows), func() any { return r.newSpeller(r.read) }
	defer r.events.discard(ctx)
	defer r.patches.discard(ctx)
	if err := r.gather(ctx, s); err != nil {
		return err
	}
	if r.out, err = newOutput(ctx, m.Job, true); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.out.abort()) }()
	for r.events.first() != nil {
		if err := r.settleGroup(ctx); err != nil {
			return err
		}
	}
	r.events.discard(ctx)
	if m.Unsure != "" {
		return nil
	}
	if err := r.patches.finish(ctx); err != nil {
		return err
	}
	return m.write(ctx, r.out, patch{r.fieldsAt(r.patched), r.patches})
}

// group is the events of one half of a hash. They are those of one key, unless two collide.
type group struct {
	events []*event
	marks  []mark
	// What those point to, and the lists that a key's events go through, serve the next group again.
	bytes            []byte
	slab             []event
	values           [][]byte
	old, all, inLine []*event
}

func (g *group) newEvent(e event) *event {
	g.slab = append(g.slab, e)
	return &g.slab[len(g.slab)-1]
}

// clone gives values a list of their own.
func (g *group) clone(values [][]byte) [][]byte {
	g.values = append(g.values, values...)
	return g.values[len(g.values)-len(values):]
}

func (r *replay) settleGroup(ctx context.Context) error {
	g, upper := &r.group, r.events.first().key
	g.events, g.marks, g.bytes, g.slab, g.values = g.events[:0], g.marks[:0], g.bytes[:0], g.slab[:0], g.values[:0]
	for next := r.events.first(); next != nil && next.key == upper; next = r.events.first() {
		if len(g.events)+len(g.marks) == maxEvents {
			return &Refusal{fmt.Sprintf("one key has more than %d changes to put in order, the limit for one merge: split the file", maxEvents)}
		}
		g.bytes = append(g.bytes, next.value...)
		r.parse(upper, g.bytes[len(g.bytes)-len(next.value):])
		if err := r.events.next(ctx); err != nil {
			return err
		}
	}
	slices.SortStableFunc(g.events, func(a, b *event) int { return bytes.Compare(a.key, b.key) })
	for rest := g.events; len(rest) > 0; {
		n := 1
		for n < len(rest) && bytes.Equal(rest[n].key, rest[0].key) {
			n++
		}
		if err := r.settleKey(ctx, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// rewrite writes a row from its values. updates says that it takes the place of one in the table.
func (r *replay) rewrite(values [][]byte, updates bool) error {
	w := 0
	if updates {
		w = len(r.out.parts) - 1
	}
	r.packed = r.packed[:0]
	for _, value := range values {
		r.packed = append(r.packed, value...)
	}
	batch := r.out.parts[w].Batch
	batch.UnpackRow(r.packed)
	if batch.Rows < partRows && batch.Size() < partBytes {
		return nil
	}
	return r.out.append(w)
}

// take has a staged row go into the table, with the values that the replay has found for it.
func (r *replay) take(ctx context.Context, e *event, chosen *rewrite.Rows) error {
	chosen.Add(e.row)
	r.packed = r.packed[:0]
	for _, place := range r.patched {
		r.packed = append(r.packed, e.values[place]...)
	}
	return r.patches.add(ctx, uint64(e.row), r.packed)
}
