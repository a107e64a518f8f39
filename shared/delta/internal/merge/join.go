package merge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
)

// A slice of the sorted keys has so many, or so many bytes, and fits in a processor's cache.
const sliceKeys, sliceBytes = 2048, 1 << 20

// ofMark is the target of a keyRow whose key is a mark. Those are sorted after the table's rows.
const ofMark = -1

func (m *merger) newSorter() *sorter {
	return &sorter{folder: m.Table.Folder, memory: int(m.budget() / 4)}
}

// join is for more keys than fit in memory. It sorts the file's and the table's by their hashes, and goes through both once.
func (m *merger) join(ctx context.Context, rows int64) error {
	changes, stored := m.newSorter(), m.newSorter()
	defer changes.discard(ctx)
	defer stored.discard(ctx)

	seen, extents := newFilter(int(min(rows, m.budget()/8)), filterBits/2), make([]extent, len(m.Keys))
	err := m.scanKeys(ctx, func(r keyRow) error {
		seen.add(r.hash)
		for n := range extents {
			extents[n].add(part(r.key, n))
		}
		return r.addTo(ctx, changes)
	})
	if err == nil {
		err = changes.finish(ctx)
	}
	if err == nil {
		err = m.findTargets(func(n int, r rewrite.Range) bool { return r.Overlaps(extents[n].least, extents[n].greatest) })
	}
	if err == nil {
		err = m.scanTargets(ctx, seen, func(r keyRow) error {
			stored.Lock()
			defer stored.Unlock()
			return r.addTo(ctx, stored)
		})
	}
	if err == nil {
		err = m.scanMarks(ctx, seen, func(k mark) error { return keyRow{hash: k.hash, of: ofMark, key: k.appendTo(nil)}.addTo(ctx, stored) })
	}
	if err == nil {
		err = stored.finish(ctx)
	}
	for x := newIndex(sliceKeys); err == nil && changes.first() != nil; x.reset() {
		err = m.joinSlice(ctx, x, changes, stored)
	}
	return err
}

func (m *merger) joinSlice(ctx context.Context, x *index, changes, stored *sorter) error {
	var last uint64
	for next := changes.first(); next != nil && (next.key == last || len(x.entries) < sliceKeys && len(x.text) < sliceBytes); next = changes.first() {
		r := keyRowOf(next)
		x.put(r.hash, r.key, r.sequence, r.row, uint8(r.of))
		last = next.key
		if err := changes.next(ctx); err != nil {
			return err
		}
	}
	for next := stored.first(); next != nil && next.key <= last; next = stored.first() {
		var err error
		if r := keyRowOf(next); r.of == ofMark {
			err = m.lookUpMark(x, parseMark(r.hash, r.key))
		} else {
			err = m.lookUp(ctx, x, r)
		}
		if err = cmp.Or(err, stored.next(ctx)); err != nil {
			return err
		}
	}
	return m.count(ctx, x)
}

func (r keyRow) addTo(ctx context.Context, s *sorter) error {
	var room [4 * binary.MaxVarintLen64]byte
	upper, lower := halves(r.hash)
	return s.add(ctx, upper, appendNumbers(room[:0], lower, uint64(r.row), uint64(r.of), uint64(len(r.key))), r.key, r.sequence)
}

func keyRowOf(sorted *run) keyRow {
	data := record(sorted.value)
	r := keyRow{hash: data.hash(sorted.key), row: uint32(data.number()), of: int(data.number()), key: data.part()}
	r.sequence = data
	return r
}

// extent is the least and the greatest of some values.
type extent struct{ least, greatest []byte }

func (e *extent) add(value []byte) {
	if e.least == nil || bytes.Compare(value, e.least) < 0 {
		e.least = append([]byte{}, value...)
	}
	if bytes.Compare(value, e.greatest) > 0 {
		e.greatest = append(e.greatest[:0], value...)
	}
}
