package datafile

import (
	"math/bits"
	"sync"
)

// Pages are most of what a load allocates, so their memory goes round, in eight sizes to each
// doubling. Those of other sizes are left to the collector.
const (
	smallestPooled = 1 << 10
	largestPooled  = 1 << 22
)

var pagePools [8 * 23]sync.Pool

// sizeClass returns the pool for pages of that size, and the capacity of its buffers.
func sizeClass(size int) (pool *sync.Pool, capacity int) {
	shift := bits.Len(uint(size-1)) - 4
	steps := (size-1)>>shift + 1
	return &pagePools[8*shift+steps], steps << shift
}

// newPageData returns an empty buffer with room for size bytes.
func newPageData(size int) []byte {
	if size < smallestPooled || size > largestPooled {
		return make([]byte, 0, size)
	}
	pool, capacity := sizeClass(size)
	if data, found := pool.Get().(*[]byte); found {
		return (*data)[:0]
	}
	return make([]byte, 0, capacity)
}

// recycle takes back a buffer that nothing refers to any more.
func recycle(data []byte) {
	if cap(data) < smallestPooled || cap(data) > largestPooled {
		return
	}
	if pool, capacity := sizeClass(cap(data)); capacity == cap(data) {
		pool.Put(&data)
	}
}
