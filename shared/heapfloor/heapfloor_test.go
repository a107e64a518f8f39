package heapfloor

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

// await collects until a metric is as wanted.
func await(t *testing.T, name string, wanted func(uint64) bool) {
	t.Helper()
	sample := []metrics.Sample{{Name: name}}
	for limit := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		runtime.GC()
		if metrics.Read(sample); wanted(sample[0].Value.Uint64()) {
			return
		} else if time.Now().After(limit) {
			t.Fatalf("%s stays at %d", name, sample[0].Value.Uint64())
		}
	}
}

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC is set")
	}
	const goal, percent = "/gc/heap/goal:bytes", "/gc/gogc:percent"
	atFloor := func(bytes uint64) bool { return bytes > floor*7/8 && bytes < floor*9/8 }
	isUsual := func(p uint64) bool { return p == usual }
	await(t, goal, atFloor)
	held := make([]byte, floor)
	await(t, percent, isUsual)
	runtime.KeepAlive(held)
	held = make([]byte, floor/4)
	await(t, goal, atFloor)
	runtime.KeepAlive(held)
	Leave()
	t.Cleanup(func() {
		mu.Lock()
		kept = true
		mu.Unlock()
		pace(highest)
	})
	await(t, percent, isUsual)
}
