package list

import (
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// notify sends the postponed notifications. One that fails keeps no other waiting: the pass goes
// on, and the next begins behind it, in case it is what makes the receiver seem down.
func (s *sweep) notify(ctx context.Context) error {
	l := s.flow.Ledger
	keys, err := l.PostponedInTurn(ctx)
	if err != nil {
		return err
	}
	var first error
	var failed ledger.Key
	for _, key := range keys {
		if err := s.send(ctx, key); err != nil {
			first, failed = cmp.Or(first, err), cmp.Or(failed, key)
		}
		if s.stop() {
			break
		}
	}
	if first != nil && len(keys) > 1 {
		s.flow.Warn(ctx, "the next notification to try could not be noted", l.SendLast(ctx, failed))
	}
	return first
}

func (s *sweep) send(ctx context.Context, key ledger.Key) error {
	entry, err := s.flow.Ledger.PostponedEntry(ctx, key)
	if entry == nil {
		return err
	}
	if err := s.flow.Send(ctx, flow.Event{Ended: entry}); err != nil {
		return err
	}
	return s.flow.Ledger.Sent(ctx, key)
}
