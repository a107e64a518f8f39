package merge

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file reads a replay's events into its sorter.

// Where an event is from.
const (
	fromFile = iota
	fromTable
	fromMark
	// implied is one that the table's rows show to have happened.
	implied
)

// event is one change of a key.
type event struct {
	from          int
	hash          uint64
	key, sequence []byte
	action        int
	// row is its place in the staged files, or in its target.
	row    uint32
	target int
	// values has each column that was read, packed. digest stands for the compared ones.
	values [][]byte
	digest []byte
	// kept is as in a mark.
	kept   []byte
	origin string
	// until is the spelled end of a version in the table. It is empty while that is current.
	until []byte

	// stored and mark are what the table has for its sequence so far. Either may be nil.
	stored *event
	mark   *mark
	// rank orders those of one sequence. repeats says that it deletes where an earlier one has.
	rank    int
	repeats bool
	// unsure names a column that it has left out, and that had a value.
	unsure string
	// widened says that it keeps columns which the table has got since, so that its mark has to speak of them all.
	widened bool
}

func (e *event) deletes() bool { return e.action == staged.Delete }

// survey is what a first look at the change file's keys has found.
type survey struct {
	rows    int64
	seen    filter
	extents []extent
	// few is nil if the keys do not fit in memory.
	few *index
}

func (m *merger) survey(ctx context.Context, rows int64) (*survey, error) {
	s := &survey{rows: rows, seen: newFilter(int(min(rows, m.budget()/16)), filterBits), extents: make([]extent, len(m.Keys))}
	if rows < m.budget()/4/int64(entryCost+len(m.Keys)*partCost) {
		s.few = newIndex(int(rows))
	}
	return s, m.scanKeys(ctx, func(r keyRow) error {
		s.seen.add(r.hash)
		for n := range s.extents {
			s.extents[n].add(part(r.key, n))
		}
		if s.few != nil {
			s.few.put(r.hash, r.key, nil, 0, 0)
			if s.few.size(len(m.Keys)) > m.budget()/4 {
				s.few = nil
			}
		}
		return nil
	})
}

func (r *replay) gather(ctx context.Context, s *survey) error {
	mayHold := func(n int, within rewrite.Range) bool {
		return within.Overlaps(s.extents[n].least, s.extents[n].greatest)
	}
	switch {
	case r.Snapshot != nil:
		mayHold = func(int, rewrite.Range) bool { return true }
	case s.extents[0].least == nil:
		return nil
	case s.few != nil:
		mayHold = s.few.mayHold(len(r.Keys))
	}
	err := r.gatherFile(ctx)
	if err == nil {
		err = r.findTargets(mayHold)
	}
	if err == nil {
		err = r.Table.Each(ctx, len(r.targets), func(ctx context.Context, i int) error { return r.gatherTarget(ctx, s, i) })
	}
	if err == nil {
		err = r.copyAhead(ctx)
	}
	r.forecast = nil
	if err == nil {
		err = r.scanMarks(ctx, s.seen, func(k mark) error {
			upper, lower := halves(k.hash)
			r.packed = k.appendTo(appendNumbers(r.packed[:0], lower, fromMark))
			return r.events.add(ctx, upper, r.packed)
		})
	}
	if err != nil {
		return err
	}
	return r.events.finish(ctx)
}

// speller makes events of the rows of one goroutine's batches.
type speller struct {
	*replay
	keyed
	// places are those of a batch's first columns. single has a view of each by its place.
	places        []int
	single        []*column.Batch
	comparing     *column.Batch
	e             event
	value, record []byte
	// digest stands for the values that the file gives and a history compares, in the row that was spelled last.
	digest uint64
}

func (r *replay) newSpeller(places []int) *speller {
	return &speller{replay: r, keyed: keyed{keys: len(r.Keys)}, places: places, single: make([]*column.Batch, len(r.columns))}
}

func (s *speller) start(b *column.Batch) {
	view := func(places ...int) *column.Batch {
		nodes := make([]*column.Node, len(places))
		for i, place := range places {
			nodes[i] = b.Columns[slices.Index(s.places, place)]
		}
		made := column.View(nodes)
		made.Rows = b.Rows
		return made
	}
	for _, place := range s.places {
		s.single[place] = view(place)
	}
	s.comparing = view(s.compared...)
	s.load(view(s.identity...))
}

// spell completes the event of a row, and leaves its record with the values at some places.
func (s *speller) spell(row int, places []int) (upper uint64) {
	e := &s.e
	e.key, e.sequence = s.appendKey(e.key[:0], row), s.appendSequence(e.sequence[:0], row, len(s.Sequence))
	var digest []byte
	s.digest = 0
	if len(s.compared) > 0 {
		s.value = s.comparing.PackRow(s.value[:0], row)
		sum := xxh3.Hash128(s.value)
		spelled := sum.Bytes()
		digest, s.digest = spelled[:], sum.Lo
	}
	upper, lower := halves(s.hashes[row])
	s.record = appendNumbers(s.record[:0], lower, uint64(e.from), uint64(e.action), uint64(e.row), uint64(e.target))
	s.record = appendParts(s.record, e.key, e.sequence, digest, e.kept, e.until)
	for _, place := range places {
		s.value = s.single[place].PackRow(s.value[:0], row)
		s.record = appendParts(s.record, s.value)
		if s.given[place] {
			s.digest = mix(s.digest, xxh3.Hash(s.value))
		}
	}
	s.digest |= 1
	return upper
}

// parse adds a record to the group.
func (r *replay) parse(upper uint64, data record) {
	g, hash, from := &r.group, data.hash(upper), int(data.number())
	if from == fromMark {
		g.marks = append(g.marks, parseMark(hash, data))
		return
	}
	e := g.newEvent(event{
		from: from, hash: hash, action: int(data.number()), row: uint32(data.number()), target: int(data.number()),
		key: data.part(), sequence: data.part(), digest: data.part(), kept: data.part(), until: data.part(),
		origin: r.Arrival, values: g.clone(r.null),
	})
	places := r.carried
	if from == fromTable {
		places, e.origin = r.read, r.targets[e.target].originOf(e.row)
	}
	for _, place := range places {
		e.values[place] = data.part()
	}
	g.events = append(g.events, e)
}

func (r *replay) gatherFile(ctx context.Context) error {
	s := r.newSpeller(slices.Concat(r.identity, r.carried, r.compared))
	// at is where a staged row has its word on each carried column, or -1 if none of them gives it.
	at := make([]int, len(r.carried))
	for i, place := range r.carried {
		if at[i] = schema.Index(r.StagedFor, r.columns[place].Name); r.Lacks.Has(r.columns[place].Name) {
			at[i] = -1
		}
	}
	kept := make([]byte, len(r.columns))
	return r.scanChanges(ctx, append(r.fieldsAt(s.places), staged.Action, staged.Kept), func(_ rewrite.Pick, _ *rewrite.Reader, first uint32, b *column.Batch) error {
		s.start(b)
		actions, words := b.Columns[len(s.places)].Leaves[0], b.Columns[len(s.places)+1].Leaves[0]
		for row := range b.Rows {
			said := bytesIn(words, row)
			for i, place := range r.carried {
				if kept[place] = staged.Keep; at[i] >= 0 {
					kept[place] = wordAt(said, at[i])
				}
			}
			s.e.from, s.e.action, s.e.row, s.e.kept = fromFile, int(actions.Ints[row]), first+uint32(row), trimmed(kept)
			upper := s.spell(row, r.carried)
			r.forecast.add(s.hashes[row], s.e.action, s.digest)
			if err := r.events.add(ctx, upper, s.record); err != nil {
				return err
			}
		}
		return nil
	})
}

func wordAt(kept []byte, place int) byte {
	if place < len(kept) {
		return kept[place]
	}
	return staged.Given
}

func trimmed(kept []byte) []byte {
	for len(kept) > 0 && kept[len(kept)-1] == staged.Given {
		kept = kept[:len(kept)-1]
	}
	return kept
}

var errEnough = errors.New("the rest of the file is not needed now")

// gatherTarget reads more than the keys only of a data file that has a row which matters. It stops at a row that is sure to leave, for copyAhead to go on.
func (r *replay) gatherTarget(ctx context.Context, found *survey, i int) error {
	t := &r.targets[i]
	inOrder, err := r.findRows(ctx, found, t)
	if err != nil || t.wanted.IsEmpty() {
		return err
	}
	err = r.Table.Scan(ctx, t.Source, r.fieldsAt(r.read), func(reader *rewrite.Reader, b *column.Batch) error {
		closing, err := r.gatherRows(ctx, i, reader, b)
		if inOrder && len(closing) > 0 {
			t.closing = roaring.BitmapOf(closing...)
		}
		if err == nil && (t.closing != nil || t.wanted.IsEmpty()) {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// gatherRows makes events of the wanted rows of a batch. It names those that the change file closes, if all of it is later than they are.
func (r *replay) gatherRows(ctx context.Context, i int, reader *rewrite.Reader, b *column.Batch) (closing []uint32, err error) {
	t := &r.targets[i]
	rows := rewrite.Within(nil, t.wanted, reader.First, b.Rows)
	if len(rows) == 0 {
		return nil, nil
	}
	t.wanted.RemoveRange(0, uint64(reader.First)+uint64(b.Rows))
	s := r.spellers.Get().(*speller)
	defer r.spellers.Put(s)
	s.start(named(b, r.fieldsAt(r.read)))
	r.events.Lock()
	defer r.events.Unlock()
	for n := 0; n < len(rows) && err == nil; n++ {
		s.e.from, s.e.target, s.e.row = fromTable, i, reader.First+uint32(rows[n])
		if r.History {
			s.e.until = appendEnd(s.e.until[:0], s.single[r.to].Leaves[0], rows[n])
		}
		upper := s.spell(rows[n], r.read)
		if digest, sent := r.forecast[s.hashes[rows[n]]]; sent && digest != s.digest {
			closing = append(closing, s.e.row)
		}
		err = r.events.add(ctx, upper, s.record)
	}
	return closing, err
}

// named gives some of a batch's columns, in the order of the fields.
func named(b *column.Batch, fields []schema.Field) *column.Batch {
	byName := make(map[string]*column.Node, len(b.Columns))
	for _, node := range b.Columns {
		byName[node.Name] = node
	}
	nodes := make([]*column.Node, len(fields))
	for i, f := range fields {
		nodes[i] = byName[f.Name]
	}
	return &column.Batch{Columns: nodes, Rows: b.Rows}
}

func appendEnd(out []byte, validTo *column.Vector, row int) []byte {
	if validTo.DefAt(row) == 0 {
		return out
	}
	return appendSequencePart(out, validTo, row)
}

// findRows leaves out the versions that had ended before the change file begins. inOrder says that the others are current, and began before it.
func (r *replay) findRows(ctx context.Context, s *survey, t *target) (inOrder bool, _ error) {
	k, fields := keyed{keys: len(r.Keys)}, r.Keys
	if r.History {
		fields = append(slices.Clip(fields), r.columns[r.to], r.columns[r.from])
	}
	t.wanted, inOrder = roaring.New(), r.History
	var spelled []byte
	err := r.Table.Scan(ctx, t.Source, fields, func(reader *rewrite.Reader, b *column.Batch) error {
		k.load(b)
		for row, hash := range k.hashes {
			at := reader.First + uint32(row)
			if r.Snapshot == nil && !s.seen.mayHave(hash) || k.null[row] || r.forecast.lacks(hash) || reader.Hidden.Contains(at) {
				continue
			}
			if r.History {
				if spelled = appendEnd(spelled[:0], b.Leaves[k.keys], row); len(spelled) > 0 && bytes.Compare(spelled, r.floor) < 0 {
					continue
				}
			}
			if r.Snapshot == nil && s.few != nil && r.forecast == nil {
				if spelled = k.appendKey(spelled[:0], row); *s.few.slot(hash, spelled) == 0 {
					continue
				}
			}
			t.wanted.Add(at)
			if inOrder {
				spelled = appendSequencePart(spelled[:0], b.Leaves[k.keys+1], row)
				inOrder = b.Leaves[k.keys].DefAt(row) == 0 && bytes.Compare(spelled, r.floor) < 0
			}
		}
		return nil
	})
	return inOrder, err
}
