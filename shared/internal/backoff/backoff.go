// Package backoff spaces out the tries of whatever is repeated after a failure.
package backoff

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Doubling is a wait that starts at First, and doubles with each try up to Longest.
type Doubling struct {
	First, Longest time.Duration
}

// After is the wait that follows so many earlier waits.
func (d Doubling) After(waits int) time.Duration {
	wait := d.First
	for ; waits > 0 && 0 < wait && wait < d.Longest; waits-- {
		wait = min(2*wait, d.Longest)
	}
	return wait
}

// Sleep waits for half to all of After, so that rivals do not keep step. It gives the context's error.
func (d Doubling) Sleep(ctx context.Context, waits int) error {
	half := d.After(waits) / 2
	// The simulation seeds this source of chance, and can seed no other.
	timer := time.NewTimer(half + half/256*time.Duration(uuid.New()[0]))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
