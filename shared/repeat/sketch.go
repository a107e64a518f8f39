package repeat

import (
	"encoding/binary"
	"slices"
)

const (
	// sketched is how many rows stand for a file.
	sketched = 8
	// leastKeys is how many values a column needs before two files are unlikely to have the same ones by chance.
	leastKeys = 3
)

// Sketch is a few bytes of a file, which tell without reading it whether a comparison is worth while.
type Sketch struct {
	// Rows holds the last 4 bytes of each of the lowest hashes of its rows. Files that share most rows share most of these.
	Rows []byte `json:"r,omitempty"`
	// Keys is a hash of all the values of the column that tells its rows apart, or 0.
	Keys uint64 `json:"k,omitempty"`
}

// lowest keeps the least of the distinct hashes that it is given, in order.
type lowest []uint64

func (l *lowest) add(hash uint64) {
	if len(*l) == sketched && hash >= (*l)[sketched-1] {
		return
	}
	if at, found := slices.BinarySearch(*l, hash); !found {
		*l = slices.Insert((*l)[:min(len(*l), sketched-1)], at, hash)
	}
}

// sketch is for a file of so many rows, the rejected ones too.
func (p *imprint) sketch(rows int64) (s Sketch) {
	for _, hash := range p.lowest {
		s.Rows = binary.LittleEndian.AppendUint64(s.Rows, hash)[:len(s.Rows)+4]
	}
	key := &p.leading[0]
	if p.countsRows(rows) {
		key = &p.leading[1]
	}
	if key.twins == 0 && len(key.values) >= leastKeys {
		for hash := range key.values {
			s.Keys += hash
		}
	}
	return s
}

func (s Sketch) has(row []byte) bool {
	for own := range slices.Chunk(s.Rows, 4) {
		if slices.Equal(own, row) {
			return true
		}
	}
	return false
}

// Likeness is above 0 if the file may be a correction of an older one, and the higher the more likely.
// What some other files have too is no sign of that.
func (s Sketch) Likeness(older Sketch, others []Sketch) (n int) {
	for row := range slices.Chunk(older.Rows, 4) {
		if s.has(row) && !slices.ContainsFunc(others, func(other Sketch) bool { return other.has(row) }) {
			n++
		}
	}
	if s.Keys != 0 && s.Keys == older.Keys && !slices.ContainsFunc(others, func(other Sketch) bool { return other.Keys == s.Keys }) {
		n++
	}
	return n
}

// Corrects is the test for an older file of a name. There may be hundreds of those, so it takes more than
// RepeatsRows does: most rows of that file, or most of its keys and as many rows, whose dates have not moved on.
func (o Overlap) Corrects() bool {
	return o.Shared > 1 && 2*o.Shared > o.Earlier && o.RepeatsRows() ||
		o.Column != "" && !o.Numbering && !o.movedOn && o.Earlier == o.Later && o.Earlier >= leastKeys
}
