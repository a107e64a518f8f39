package firstgc

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func pace() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); os.Getenv("GOGC") != "" || stats.NumGC > 0 {
		t.Skip("GOGC is set, or the first collection is over")
	}
	if stats.NextGC < 32e6 {
		t.Errorf("the first collection is due at %d bytes", stats.NextGC)
	}
	runtime.GC()
	for limit := time.Now().Add(time.Minute); pace() != 100; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("GOGC stays at %d", pace())
		}
	}
}
