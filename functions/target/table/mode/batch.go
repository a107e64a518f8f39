package mode

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// maxDataFiles bounds a log entry.
const maxDataFiles = 10_000

// Batch is the turn of an attempt that takes along those that wait, as many in a commit as its mode allows.
type Batch struct {
	Env
	Own   *ledger.Record
	Queue target.Queue
	// Joins, unless nil, picks among the waiting attempts of Own's mode.
	Joins func(*ledger.Record) bool
	// InOrder says that their order decides what they come to.
	InOrder bool
	// Plan is as in a Step.
	Plan func(ctx context.Context, c *delta.Change, attempts []*ledger.Record) ([]ledger.Entry, error)

	begun bool
	// left are the attempts that have not been decided, and alone says that the first is to be tried without the others.
	left  []*ledger.Record
	alone bool
}

// Next implements Turn.
func (b *Batch) Next(ctx context.Context) (*Step, error) {
	if !b.begun {
		b.begun, b.left = true, []*ledger.Record{b.Own}
		if !NeedsLog(b.Own) {
			return b.Verdict(b.Own), nil
		}
		if err := b.gather(ctx); err != nil {
			return nil, err
		}
	}
	attempts := b.left
	if len(attempts) == 0 {
		return nil, nil
	} else if b.alone {
		attempts = attempts[:1]
	}
	return &Step{Attempts: attempts, Plan: func(ctx context.Context, c *delta.Change) ([]ledger.Entry, error) { return b.Plan(ctx, c, attempts) }}, nil
}

func (b *Batch) gather(ctx context.Context) error {
	others, err := b.Queue.Waiting(ctx)
	own, files := b.Own.Load, len(b.Own.Load.Files)
	for _, r := range others {
		if r.Kind == ledger.KindTable && NeedsLog(r) && r.Load.Mode == own.Mode && r.Load.Table == own.Table &&
			(b.Joins == nil || b.Joins(r)) && files+len(r.Load.Files) <= maxDataFiles {
			b.left, files = append(b.left, r), files+len(r.Load.Files)
		}
	}
	slices.SortFunc(b.left, func(x, y *ledger.Record) int {
		return cmp.Or(ledger.OlderFirst(x.Source, y.Source), cmp.Compare(x.ID, y.ID))
	})
	if b.InOrder {
		slices.SortStableFunc(b.left, func(x, y *ledger.Record) int { return target.OrderOf(x).Compare(target.OrderOf(y)) })
	}
	return err
}

// Done implements Turn.
func (b *Batch) Done(_ context.Context, entries []ledger.Entry, err error) error {
	refused := target.IsRefusal(err)
	// The fault may be another file's.
	if b.alone = len(entries) == 0 && !refused && !b.alone && len(b.left) > 1; !b.alone {
		b.left = b.left[max(len(entries), 1):]
	}
	if refused || b.alone && !b.InOrder {
		// More are likely to fail, and each would try all the others.
		b.left = slices.DeleteFunc(b.left, func(r *ledger.Record) bool { return r != b.Own })
	}
	return err
}
