package backoff

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsDoubleUpToTheLongest(t *testing.T) {
	d := Doubling{First: time.Second, Longest: time.Minute}
	for waits, want := range map[int]time.Duration{0: time.Second, 3: 8 * time.Second, 6: time.Minute, 1 << 30: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := d.Sleep(t.Context(), waits)
			if slept := time.Since(start); err != nil || d.After(waits) != want || slept < want/2 || slept > want {
				t.Errorf("after %d waits: %s, and slept %s (%v); want %s", waits, d.After(waits), slept, err, want)
			}
		})
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (Doubling{First: time.Hour}).Sleep(ctx, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
