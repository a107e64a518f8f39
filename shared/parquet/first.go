package parquet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// A row group's first pages are read side by side if it unpacks to a size between these. A larger one may hold
// a row that is past the limit, which is to be refused before all of it is unpacked.
const leastSideBySide, mostSideBySide = 1 << 20, 64 << 20

// readFirstPages reads each column up to its first page of data, side by side. No row can be decoded before
// all have one, and some writers put a column's whole chunk in it. The error is that of the first column that has one.
func (r *rowReader) readFirstPages(ctx context.Context) error {
	order := make([]int, len(r.cursors))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(r.cursors[b].share, r.cursors[a].share) })
	failures := make([]error, len(order))
	var taken atomic.Int64
	work := func(u *unpacker, next int) {
		for ; next < len(order); next = int(taken.Add(1)) - 1 {
			c := r.cursors[order[next]]
			c.unpacker = u
			failures[order[next]] = c.readFirstPage(ctx)
			c.unpacker = &r.unpackers[0]
		}
	}
	// The largest column always goes to the same unpacker, so that only that one needs room for it.
	taken.Store(int64(len(r.unpackers)))
	var others sync.WaitGroup
	for i := 1; i < min(len(r.unpackers), len(order)); i++ {
		others.Go(func() { work(&r.unpackers[i], i) })
	}
	work(&r.unpackers[0], 0)
	others.Wait()
	return cmp.Or(failures...)
}

func (c *cursor) readFirstPage(ctx context.Context) (err error) {
	defer guard(ctx, &err)
	for c.page.entries == 0 && !c.ended() {
		if c.page, err = c.read(ctx); err != nil {
			return c.blame(err)
		}
	}
	return nil
}
