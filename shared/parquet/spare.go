package parquet

import "sync"

// spare is the memory that reading a data file has grown. A table's files are alike, so it suits the next one.
type spare struct {
	block, large []byte
	// leaves is indexed like a file's.
	leaves []spareLeaf
}

type spareLeaf struct {
	ahead, taken values
	window, page []byte
}

var spares = sync.Pool{New: func() any { return new(spare) }}

// swap exchanges the memory of a reader and its slab, neither of which may have rows that are still needed, for its own.
func (m *spare) swap(r *rowReader, s *slab) {
	if missing := len(s.leaves) - len(m.leaves); missing > 0 {
		m.leaves = append(m.leaves, make([]spareLeaf, missing)...)
	}
	m.block, r.room, m.large, r.unpackers[0].large = r.room, m.block, r.unpackers[0].large, m.large
	for _, c := range r.cursors {
		l, taken := &m.leaves[c.leaf.first], &s.leaves[c.leaf.first]
		c.ahead.reset()
		l.ahead, c.ahead, l.taken, *taken = c.ahead, l.ahead, *taken, l.taken
		l.window, c.window.room, l.page, c.room = c.window.room, l.window, c.room, l.page
	}
}
