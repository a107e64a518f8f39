package flow

import (
	"context"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// lendAfter is how long a large file may wait for its server before other flows stop waiting for it.
const lendAfter = 3 * time.Second

// Lending returns the folder that the admitted file is read from. While its download stands still,
// another flow's large file may go first. The stalled one keeps what it has in memory, so only one at a time lends.
func (a *Admission) Lending(ctx context.Context, source store.Folder) store.Folder {
	return source.Telling(&lender{ctx: ctx, admission: a})
}

type lender struct {
	ctx       context.Context
	admission *Admission
}

func (l *lender) Wait() (end func() error) {
	a, lanes, over := l.admission, l.admission.limits.lanes, false
	timer := time.AfterFunc(lendAfter, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if last := len(a.held) - 1; !over && last >= 0 && a.held[last] == lanes.large && lanes.loan.TryAcquire(1) {
			a.held[last] = lanes.loan
			lanes.large.Release(1)
		}
	})
	return func() error {
		timer.Stop()
		a.mu.Lock()
		defer a.mu.Unlock()
		over = true
		last := len(a.held) - 1
		if last < 0 || a.held[last] != lanes.loan {
			return nil
		}
		if err := lanes.large.Acquire(l.ctx, 1); err != nil {
			return err
		}
		a.held[last] = lanes.large
		lanes.loan.Release(1)
		return nil
	}
}
