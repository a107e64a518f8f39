package flow

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lakedrop/lakedrop/shared/internal/panics"
)

const (
	// smallFile is the most stored bytes of a file that is read beside others, and smallSlots is how many are.
	smallFile  = 256 << 10
	smallSlots = 12
)

// lanes is the memory of the whole process. One large file at a time has the budget for conversion.
// Small files need next to none of it, so they have a lane of their own and never wait for a large one.
// loan is held in place of large by a file that has given way while its download stalls.
type lanes struct{ small, large, loan *semaphore.Weighted }

func newLanes() lanes {
	return lanes{small: semaphore.NewWeighted(smallSlots), large: semaphore.NewWeighted(1), loan: semaphore.NewWeighted(1)}
}

// Limits bounds what a flow's handlers take of the process: memory, workers and requests.
type Limits struct {
	// Spreads is as in Options.
	Spreads bool

	lanes lanes
	// turn lets one of the flow's large files at a time wait for the lane, so that flows take turns.
	turn              *semaphore.Weighted
	workers, requests int
	memory            int64
}

func newLimits(shared lanes, o Options) *Limits {
	return &Limits{Spreads: o.Spreads, lanes: shared, turn: semaphore.NewWeighted(1), workers: o.Workers, requests: o.Requests, memory: o.Memory}
}

// Admission is one file's share of the process's memory.
type Admission struct {
	limits *Limits
	mu     sync.Mutex
	large  bool
	held   []*semaphore.Weighted
}

// Enter waits until there is memory for reading a file of that stored size.
func (l *Limits) Enter(ctx context.Context, size int64) (*Admission, error) {
	a := &Admission{limits: l}
	if size > smallFile {
		return a, a.Grow(ctx)
	}
	return a, a.take(ctx, l.lanes.small)
}

// Grow waits for the share of a large file. It is for a file that is small only while it is packed.
func (a *Admission) Grow(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.large {
		return nil
	}
	a.giveBack()
	err := a.take(ctx, a.limits.turn, a.limits.lanes.large)
	a.large = err == nil
	return err
}

// Release gives the share back.
func (a *Admission) Release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.giveBack()
}

func (a *Admission) take(ctx context.Context, slots ...*semaphore.Weighted) error {
	for _, slot := range slots {
		if err := slot.Acquire(ctx, 1); err != nil {
			a.giveBack()
			return err
		}
		a.held = append(a.held, slot)
	}
	return nil
}

func (a *Admission) giveBack() {
	for _, slot := range a.held {
		slot.Release(1)
	}
	a.held = nil
}

// Admit is Enter for a file that will not grow. The caller calls release when it is done.
func (l *Limits) Admit(ctx context.Context, size int64) (release func(), err error) {
	a, err := l.Enter(ctx, size)
	if err != nil {
		return nil, err
	}
	return a.Release, nil
}

// Budget returns the workers and the memory for converting one file. Zero means the default.
func (l *Limits) Budget() (workers int, memory int64) { return l.workers, l.memory }

// Each calls do for 0 to n-1, a few at a time. One failure or panic stops no other; it returns the first.
func (l *Limits) Each(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(l.requests)
	for i := range n {
		group.Go(func() error { return panics.Catch(func() error { return do(i) }) })
	}
	return group.Wait()
}
