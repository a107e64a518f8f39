// Package heapfloor puts off each garbage collection until the heap has 32 MB, in place of Go's 4. Otherwise
// the libraries' own start-up sets off two, and small files one for every thirty. A larger heap keeps the usual pace.
//
// It imports so little that it is initialised before those libraries. GOGC, if set, has the last word.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// The pace scales Go's smallest heap goal too, so highest makes that the floor.
const floor, usual, highest = 32 << 20, 100, 800

var (
	mu   sync.Mutex
	kept = os.Getenv("GOGC") == ""
)

func init() { pace(highest) }

func pace(percent uint64) {
	mu.Lock()
	defer mu.Unlock()
	if !kept {
		return
	}
	debug.SetGCPercent(int(min(max(percent, usual), highest)))
	// The next collection finds this object unused. It is too large to share its place with others.
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		bytes := min(max(live[0].Value.Uint64(), 1), floor)
		pace(100 * (floor - bytes) / bytes)
	}, struct{}{})
}

// Leave returns to the usual pace for good. Whoever sets a pace of their own calls it first.
func Leave() {
	mu.Lock()
	defer mu.Unlock()
	if kept {
		kept = false
		debug.SetGCPercent(usual)
	}
}
