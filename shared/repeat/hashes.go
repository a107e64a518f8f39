package repeat

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
)

const (
	buckets = 256
	// mostHeld is how many hashes of a list stay in memory.
	mostHeld = 1 << 18
	// mostSampled bounds a sample.
	mostSampled = 1 << 13
)

// hashes is a list of any length, divided by its first bits so that one bucket at a time fits in memory.
type hashes struct {
	held  [buckets][]uint64
	count int64
	// file has what was spilled, and pieces where each bucket's parts lie in it.
	file   *os.File
	size   int64
	pieces [buckets][]piece
	// err is the first failure to spill.
	err error
}

type piece struct{ offset, size int64 }

func (h *hashes) add(hash uint64) {
	b := hash >> 56
	h.held[b] = append(h.held[b], hash)
	if h.count++; h.count%mostHeld == 0 {
		h.spill()
	}
}

func (h *hashes) spill() {
	if h.file == nil && h.err == nil {
		if h.file, h.err = os.CreateTemp("", "lakedrop-"); h.err == nil {
			_ = os.Remove(h.file.Name()) // Windows allows this only after Close.
		}
	}
	var data []byte
	for b, held := range h.held {
		h.held[b], data = held[:0], data[:0]
		if h.err != nil {
			continue
		}
		for _, hash := range held {
			data = binary.LittleEndian.AppendUint64(data, hash)
		}
		_, h.err = h.file.Write(data)
		h.pieces[b], h.size = append(h.pieces[b], piece{h.size, int64(len(data))}), h.size+int64(len(data))
	}
}

// bucket appends a bucket's hashes to out.
func (h *hashes) bucket(out []uint64, b int) ([]uint64, error) {
	var data []byte
	for _, p := range h.pieces[b] {
		data = slices.Grow(data[:0], int(p.size))[:p.size]
		if h.err == nil {
			_, h.err = h.file.ReadAt(data, p.offset)
		}
		for rest := data; len(rest) > 0; rest = rest[8:] {
			out = append(out, binary.LittleEndian.Uint64(rest))
		}
	}
	if h.err != nil {
		return nil, fmt.Errorf("comparing rows needs 8 bytes of temporary disk for each: %w", h.err)
	}
	return append(out, h.held[b]...), nil
}

func (h *hashes) close() {
	if h.file != nil {
		_ = h.file.Close() // Nothing in it is needed any more.
		_ = os.Remove(h.file.Name())
	}
	*h = hashes{}
}

// overlap counts the hashes that two lists share, each at most as often as both have it, and those that repeat one of their own list.
func overlap(a, b *hashes) (shared, twinsInA, twinsInB int64, err error) {
	var inA, inB []uint64
	var counts counter
	for i := range buckets {
		if inA, err = a.bucket(inA[:0], i); err == nil {
			inB, err = b.bucket(inB[:0], i)
		}
		if err != nil {
			return 0, 0, 0, err
		}
		counts.reset(len(inA) + len(inB))
		for _, hash := range inA {
			c := counts.of(hash)
			if c.inA++; c.inA > 1 {
				twinsInA++
			}
		}
		for _, hash := range inB {
			c := counts.of(hash)
			if c.inB++; c.inB > 1 {
				twinsInB++
			}
			if c.inB <= c.inA {
				shared++
			}
		}
	}
	return shared, twinsInA, twinsInB, nil
}

// counter is an open hash table, which takes a third of a map's time for keys that are hashes already.
type counter []count

type count struct {
	hash     uint64
	inA, inB uint32
}

func (c *counter) reset(most int) {
	size := 1
	for size < 2*most {
		size *= 2
	}
	*c = slices.Grow((*c)[:0], size)[:size]
	clear(*c)
}

// of finds the count of a hash, which the caller then raises.
func (c counter) of(hash uint64) *count {
	for at := hash; ; at++ {
		if slot := &c[at&uint64(len(c)-1)]; slot.hash == hash || slot.inA+slot.inB == 0 {
			slot.hash = hash
			return slot
		}
	}
}

// sample keeps the lowest hashes of a column. Two samples therefore agree on which values they hold, and tell a share of any number of rows.
type sample struct {
	values map[uint64]bool
	// halved is how often the range of hashes has been.
	halved uint
	// taken counts the values that were in the range when they came, and twins those of them that it had.
	taken, twins int64
}

func (s *sample) add(hash uint64) {
	if !within(hash, s.halved) {
		return
	}
	s.taken++
	if s.values[hash] {
		s.twins++
		return
	}
	if s.values == nil {
		s.values = map[uint64]bool{}
	}
	s.values[hash] = true
	if len(s.values) > mostSampled {
		s.halved++
		for hash := range s.values {
			if !within(hash, s.halved) {
				delete(s.values, hash)
			}
		}
	}
}

func within(hash uint64, halved uint) bool { return hash <= ^uint64(0)>>halved }

// mostlyShared reports whether over half of the values of either sample are in the other.
func (s *sample) mostlyShared(other *sample) bool {
	halved := max(s.halved, other.halved)
	var own, others, shared int
	for hash := range s.values {
		if within(hash, halved) {
			own++
			if other.values[hash] {
				shared++
			}
		}
	}
	for hash := range other.values {
		if within(hash, halved) {
			others++
		}
	}
	return 2*shared > min(own, others)
}
