package merge

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// itemCost is the memory of an item, and of its place while it is sorted.
	itemCost = 32
	// blocksInMemory is how many blocks a sorter's memory makes. Reading takes one of each run at least.
	blocksInMemory = 128
)

// sorter puts records in the order of their keys, and those of one key in the order in which they came.
// What passes its memory waits in temporary files below the table.
type sorter struct {
	folder store.Folder
	memory int

	// Mutex is for callers that add from several goroutines.
	sync.Mutex
	data  []byte
	items []item
	runs  []*run
	// heap has the runs that have a record left, once reading has begun.
	heap []*run
}

type item struct {
	key        uint64
	start, end uint32
}

// run is sorted records, in blocks that each hold whole ones.
type run struct {
	number int
	draft  store.Draft
	name   string
	// blocks are those not yet read, from offset on.
	blocks []block
	offset int64

	// key and value are the current record, and rest what follows it in buffer.
	key                 uint64
	value, rest, buffer []byte
}

type block struct {
	size int
	sum  uint64
}

// add takes a record whose value is the parts one after the other.
func (s *sorter) add(ctx context.Context, key uint64, parts ...[]byte) error {
	start := len(s.data)
	for _, part := range parts {
		if len(part) > cap(s.data)-len(s.data) {
			// Growing by a quarter, as append does, would copy it all four times.
			s.data = slices.Grow(s.data, max(len(part), min(len(s.data), s.memory-len(s.data))))
		}
		s.data = append(s.data, part...)
	}
	if s.items = append(s.items, item{key, uint32(start), uint32(len(s.data))}); len(s.data)+itemCost*len(s.items) < s.memory {
		return nil
	}
	return s.spill(ctx)
}

// sort goes a byte at a time, past those in which no keys differ.
func (s *sorter) sort() {
	var differing uint64
	for _, it := range s.items {
		differing |= it.key ^ s.items[0].key
	}
	other := make([]item, len(s.items))
	for shift := 0; differing>>shift != 0; shift += 8 {
		if uint8(differing>>shift) == 0 {
			continue
		}
		var places [257]int
		for _, it := range s.items {
			places[1+int(uint8(it.key>>shift))]++
		}
		for digit := range 256 {
			places[digit+1] += places[digit]
		}
		for _, it := range s.items {
			place := &places[uint8(it.key>>shift)]
			other[*place] = it
			*place++
		}
		s.items, other = other, s.items
	}
}

func (s *sorter) encode(out []byte, it item) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint(out, it.key), uint64(it.end-it.start)), s.data[it.start:it.end]...)
}

func (s *sorter) spill(ctx context.Context) (err error) {
	r := &run{number: len(s.runs)}
	if r.draft, err = s.folder.Create(ctx, "spill-"+uuid.NewString(), store.DraftOptions{Named: true}); err != nil {
		return err
	}
	s.runs = append(s.runs, r)
	s.sort()
	var out []byte
	for i, it := range s.items {
		if out = s.encode(out, it); len(out) < s.memory/blocksInMemory && i+1 < len(s.items) {
			continue
		}
		if _, err := r.draft.Write(out); err != nil {
			return err
		}
		r.blocks, out = append(r.blocks, block{len(out), xxh3.Hash(out)}), out[:0]
	}
	s.data, s.items = s.data[:0], s.items[:0]
	r.name, err = r.draft.Seal(ctx)
	return err
}

// finish ends the adding, and goes to the first record.
func (s *sorter) finish(ctx context.Context) error {
	if len(s.runs) == 0 {
		s.sort()
		r := &run{rest: make([]byte, 0, len(s.data)+8*len(s.items))}
		for _, it := range s.items {
			r.rest = s.encode(r.rest, it)
		}
		s.runs = append(s.runs, r)
	} else if len(s.items) > 0 {
		if err := s.spill(ctx); err != nil {
			return err
		}
	}
	s.data, s.items = nil, nil
	for _, r := range s.runs {
		if more, err := s.advance(ctx, r); err != nil {
			return err
		} else if more {
			s.heap = append(s.heap, r)
		}
	}
	slices.SortFunc(s.heap, (*run).compare)
	return nil
}

func (r *run) compare(other *run) int {
	if r.key != other.key {
		return cmp.Compare(r.key, other.key)
	}
	return r.number - other.number
}

// first is the current record, which holds until next is called, or nil at the end.
func (s *sorter) first() *run {
	if len(s.heap) == 0 {
		return nil
	}
	return s.heap[0]
}

func (s *sorter) next(ctx context.Context) error {
	more, err := s.advance(ctx, s.heap[0])
	if last := len(s.heap) - 1; !more {
		s.heap[0], s.heap = s.heap[last], s.heap[:last]
	}
	for at, child := 0, 1; child < len(s.heap); at, child = child, 2*child+1 {
		if child+1 < len(s.heap) && s.heap[child+1].compare(s.heap[child]) < 0 {
			child++
		}
		if s.heap[at].compare(s.heap[child]) < 0 {
			break
		}
		s.heap[at], s.heap[child] = s.heap[child], s.heap[at]
	}
	return err
}

func (s *sorter) advance(ctx context.Context, r *run) (more bool, _ error) {
	if len(r.rest) == 0 {
		if len(r.blocks) == 0 {
			r.buffer, r.value, r.rest = nil, nil, nil
			return false, nil
		}
		if err := s.fetch(ctx, r); err != nil {
			// Without its class, which callers would take for that of a data file.
			return false, errors.New("read back a temporary file: " + err.Error())
		}
	}
	key, n := binary.Uvarint(r.rest)
	size, m := binary.Uvarint(r.rest[n:])
	r.key, r.value, r.rest = key, r.rest[n+m:][:size], r.rest[n+m:][size:]
	return true, nil
}

func (s *sorter) fetch(ctx context.Context, r *run) error {
	blocks, size := r.blocks[:min(max(blocksInMemory/2/len(s.runs), 1), len(r.blocks))], 0
	for _, b := range blocks {
		size += b.size
	}
	body, err := s.folder.Read(ctx, r.name, store.ReadOptions{Offset: r.offset, Length: int64(size)})
	if err != nil {
		return err
	}
	defer body.Close()
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if _, err := io.ReadFull(body, r.buffer); err != nil {
		return err
	}
	r.rest, r.blocks, r.offset = r.buffer, r.blocks[len(blocks):], r.offset+int64(size)
	for data := r.buffer; len(blocks) > 0; data, blocks = data[blocks[0].size:], blocks[1:] {
		if xxh3.Hash(data[:blocks[0].size]) != blocks[0].sum {
			return errors.New(s.folder.URL(r.name) + " has changed")
		}
	}
	return nil
}

// discard removes the temporary files. The sweep finds any that it fails on.
func (s *sorter) discard(ctx context.Context) {
	for _, r := range s.runs {
		if r.draft != nil {
			_ = r.draft.Discard(ctx)
		}
	}
	s.data, s.items, s.runs, s.heap = nil, nil, nil, nil
}
