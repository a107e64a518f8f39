package parquet

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// minRead is the least that is asked of the store for one column.
	minRead = 32 << 10
	// diskAhead is enough to hold where a read costs no request.
	diskAhead = 2 << 20
	// minBudget is the least memory that one column may fill for a slab.
	minBudget = 1 << 10
)

// slab is a run of rows, as the file stores them.
type slab struct {
	// first is the number of the first row, from 1.
	first int64
	rows  int
	// leaves is indexed like the file's, and filled for those that are read.
	leaves []values
}

// rowReader reads some of a file's leaves side by side, from the first row to the last.
type rowReader struct {
	file   *opened
	leaves []*node
	// readAhead is how many stored bytes to hold at a time.
	readAhead int64
	room      []byte
	// unpackers has one for each goroutine that may read pages. The first is the caller's.
	unpackers []unpacker

	// nextGroup follows the row group that cursors are reading, of which left rows remain.
	nextGroup int
	cursors   []*cursor
	left      int64
	// openPages is the size of the pages that the cursors hold.
	openPages    atomic.Int64
	done, weight int64
	// maxWeight is zero unless the limits on input apply.
	maxWeight int64
	// irregular says that a page could be read although it was not as a writer leaves one.
	irregular atomic.Bool
}

// newRowReader reads every leaf of the given columns; nil ones are skipped.
func newRowReader(f *opened, columns []*node, readAhead int64, workers int) (*rowReader, error) {
	r := &rowReader{file: f, readAhead: readAhead, unpackers: make([]unpacker, workers)}
	if f.source.folder.Location().Scheme == store.Disk {
		r.readAhead = min(readAhead, diskAhead)
	}
	for _, c := range columns {
		if c != nil {
			r.leaves = append(r.leaves, f.leaves[c.first:c.end]...)
		}
	}
	for _, leaf := range r.leaves {
		r.cursors = append(r.cursors, &cursor{pages: pages{rows: r, leaf: leaf, path: f.meta.Schema.Column(leaf.first).Path(), storage: f.storageOf(leaf), unpacker: &r.unpackers[0]}})
	}
	return r, f.checkCodecs(r.leaves)
}

func (r *rowReader) ended() bool { return r.done == r.file.meta.NumRows }

// read fills s with the next rows: at most limit, and of about size bytes in memory.
func (r *rowReader) read(ctx context.Context, s *slab, limit, size int) (err error) {
	defer guard(ctx, &err)
	if s.leaves == nil {
		s.leaves = make([]values, len(r.file.leaves))
	}
	s.first, s.rows = r.done+1, 0
	if r.ended() {
		return nil
	}
	for ; r.left == 0; r.nextGroup++ {
		if err := r.openGroup(ctx); err != nil {
			return err
		}
	}
	rows := int(min(r.left, int64(limit)))
	var scale rowScale
	for i, c := range r.cursors {
		budget := max(int(4*float64(size)*c.share), 4*size/len(r.cursors), minBudget)
		if rows, err = c.fill(ctx, rows, budget); err == nil && rows == 0 {
			err = errors.New("it has fewer rows than the footer says")
		}
		if err != nil {
			return c.blame(err)
		}
		if r.maxWeight > 0 {
			if long := scale.add(r.cursors[:i+1], rows); long >= 0 {
				return refuseLongRow(s.first + int64(long))
			}
		}
	}
	s.rows, r.left, r.done = rows, r.left-int64(rows), r.done+int64(rows)
	for _, c := range r.cursors {
		var weight int
		s.leaves[c.leaf.first], weight = c.take(rows, s.leaves[c.leaf.first])
		r.weight += int64(weight)
		if r.left == 0 && (len(c.ahead.defs) > 0 || !c.ended()) {
			return c.blame(errors.New("it has more rows than the footer says"))
		}
	}
	if r.maxWeight > 0 && r.weight > r.maxWeight {
		return errTooLarge
	}
	return nil
}

func (c *cursor) blame(err error) error {
	return fmt.Errorf("column %s: %w", input.Quote(c.path), err)
}

func (r *rowReader) openGroup(ctx context.Context) error {
	f, g := r.file, r.nextGroup
	r.openPages.Store(0)
	if r.left = f.meta.RowGroups[g].NumRows; r.left == 0 || len(r.leaves) == 0 {
		return nil
	}
	start, end, stored := f.groupExtent(g, r.leaves)
	if _, held := f.source.held(start, end); !held && end-start <= r.readAhead {
		// One request serves this group, and as many of the next as fit.
		for next := g + 1; next < len(f.meta.RowGroups); next++ {
			from, to, _ := f.groupExtent(next, r.leaves)
			if from < start || to > min(start+r.readAhead, f.dataEnd) {
				break
			}
			end = max(end, to)
		}
		if err := f.source.hold(ctx, r.room, start, end); err != nil {
			return err
		}
		r.room = f.source.block.data
	}
	var unpacked float64
	for i, c := range r.cursors {
		if err := r.holdSmall(ctx, g, r.leaves[i:]); err != nil {
			return err
		}
		from, to := f.extent(g, c.leaf.first)
		// Shares in proportion to size let every column get equally far with one request.
		share := int64(float64(r.readAhead) * float64(to-from) / float64(stored))
		meta, room := f.meta.RowGroups[g].Columns[c.leaf.first].MetaData, c.window.room
		c.codec, c.window, c.unpackedSize, c.left = f.codec(g, c.leaf.first), f.source.window(from, to, max(share, minRead)), meta.TotalUncompressedSize, meta.NumValues
		c.window.room, c.dictionary, c.open = room, nil, 0
		unpacked += float64(max(meta.TotalUncompressedSize, 1))
	}
	for _, c := range r.cursors {
		c.share = float64(max(c.unpackedSize, 1)) / unpacked
	}
	if len(r.unpackers) == 1 || unpacked < leastSideBySide || unpacked > mostSideBySide {
		return nil
	}
	return r.readFirstPages(ctx)
}

// holdSmall fetches the chunks of the first leaves with one request, if several are small and lie together.
func (r *rowReader) holdSmall(ctx context.Context, group int, leaves []*node) error {
	start, first := r.file.extent(group, leaves[0].first)
	if _, held := r.file.source.held(start, first); held || first-start > minRead {
		return nil
	}
	end := first
	for _, leaf := range leaves[1:] {
		_, to := r.file.extent(group, leaf.first)
		if to < end || to-end > minRead {
			break
		}
		end = to
	}
	return r.file.source.hold(ctx, nil, start, end)
}
