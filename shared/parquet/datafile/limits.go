package datafile

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	defaultMemory = 128 << 20
	maxGroupRows  = 1 << 20
	maxMixedBytes = 128 << 20
	maxFileBytes  = 256 << 20
	// storeCalls is how many files are written or published at a time.
	storeCalls = 16
)

// limits divides a writer's memory. Sizes are in bytes.
type limits struct {
	// mixed bounds the rows that are not encoded yet, group one row group, and groups all of them.
	mixed, group, groups int64
	file                 int64
	// drafts bounds the open files. On a disk they cost a descriptor; elsewhere, megabytes of buffer.
	drafts      int
	cheapDrafts bool
	// publishing is how many files are finished at a time. A disk joins the syncs that wait together.
	publishing int
	// chunks bounds the column chunks that one batch of mixed rows may open.
	chunks int
	// dictionary bounds the values in one. It is set from the first batch.
	dictionary int
}

func newLimits(memory int64, leaves int, at store.Location) limits {
	l := limits{mixed: min(memory/5, maxMixedBytes), groups: memory * 3 / 4, file: maxFileBytes, drafts: 2, publishing: storeCalls}
	// A wide table gets larger row groups, so that a column's share is still worth a read.
	l.group = min(max(8<<20, int64(leaves)<<18), memory/4)
	if at.Scheme == store.Disk {
		// An open file keeps statistics for each leaf.
		l.drafts, l.cheapDrafts = min(256, 2+100_000/leaves), true
		l.publishing = 3 * storeCalls
	}
	const chunkMemory = 1 << 10
	l.chunks = max(4096, int(l.groups/4/chunkMemory))
	return l
}

// dictionaryLimit is for a row group of rows like these.
func (l limits) dictionaryLimit(b *column.Batch) int {
	const shrinkage = 3
	return dictionaryFor(l.group * shrinkage * int64(b.Rows) / int64(b.Size()+1))
}

// dictionaryFor asks that a value be used about four times in a row group of so many rows.
func dictionaryFor(rows int64) int { return int(min(max(rows/4, 256), maxDictionaryValues)) }

// LeastChunk is the ChunkSize of any table that is not wide.
const LeastChunk = 1 << 19

// ChunkSize is how many bytes of text make a good batch: few enough to stay in a core's cache, and
// enough that each column gets a page of a fair size.
func ChunkSize(layout schema.Layout) int {
	return min(max(LeastChunk, column.CountLeaves(layout.Fields)<<13), 4<<20)
}
