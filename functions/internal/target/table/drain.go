package table

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/internal/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const mergeStep = "deltalog"

// applyInTurn is Apply for a flow that merges. A file that has to wait keeps its marker, and is taken
// along by the call that finishes the last of the older ones.
func (t *Target) applyInTurn(ctx context.Context, own *ledger.Record, queue target.Queue) error {
	ended, err := t.outcomeOf(ctx, own.Key)
	switch {
	case err != nil:
	case ended != nil:
		// The call that settled it has died, or has taken it along before it had its marker.
		if err = queue.Settle(ctx, own, *ended); err == nil && merges(own) {
			t.Warn(ctx, "staged files remain", t.removeStaged(ctx, own))
		}
	case !merges(own):
		// A dismissal has no load, and frees the files that waited.
		err = queue.Settle(ctx, own, own.Entry(t.Name, own.Verdict, own.Reason))
	case !t.queues(own):
		_, err = t.applyMerge(ctx, own, nil, queue)
	default:
		return t.drain(ctx, own, queue)
	}
	if err == nil && t.inTurn() {
		t.Warn(ctx, "waiting files are left for their next try", t.drain(ctx, nil, queue))
	}
	return err
}

// drain applies the staged files, oldest first, up to the first that has to wait. It returns no other
// file's failure than own's, which may be nil.
func (t *Target) drain(ctx context.Context, own *ledger.Record, queue target.Queue) error {
	source, sees := queue.(target.Inbox)
	if !sees {
		return errors.New("a merge cannot look for older files here")
	}
	holds, over, err := t.rejected(ctx)
	if err != nil {
		return err
	}
	for _, h := range over {
		t.Warn(ctx, "the note of a rejected file remains", t.Ledger.Release(ctx, h.ID))
	}
	// Behind a rejected file a line can grow long, and each file in it would read all of it.
	var l line
	if l.addRejected(holds); own != nil && t.waits(ctx, &l, own) {
		return nil
	}
	if l, err = t.readLine(ctx, source); err != nil {
		return err
	}
	scrambled := t.scrambled(l)
	deadline, limited := ctx.Deadline()
	halfTime := time.Now().Add(time.Until(deadline) / 2)
	for _, r := range l.staged {
		isOwn := own != nil && r.Key == own.Key
		switch {
		case t.queues(r) && t.waits(ctx, &l, r):
			return nil
		case r.Action == ledger.Undo:
			continue
		case !isOwn && limited && time.Now().After(halfTime):
			return t.wake(ctx, r)
		case !isOwn && t.hasFailed(ctx, r):
			return nil
		}
		outcome, err := t.applyMerge(ctx, r, scrambled[r.Key], queue)
		switch {
		case err != nil && isOwn:
			return err
		case err != nil:
			// Its own event meets the failure again, and notes it.
			return t.wake(ctx, r)
		case outcome == ledger.Superseded:
			return nil
		case outcome == ledger.Reject || len(holds) > 0:
			// The rejected files are now others.
			if holds, _, err = t.rejected(ctx); err != nil {
				return err
			}
			l.others = slices.DeleteFunc(l.others, func(o older) bool { return o.rejected })
			l.addRejected(holds)
		}
	}
	return nil
}

func (t *Target) waits(ctx context.Context, l *line, r *ledger.Record) bool {
	first, held := l.heldBy(r)
	if held {
		t.Step(ctx, mergeStep, r.Key, r.Source.URL(), slog.String("waits_for", string(first.ID)))
	}
	return held
}

// hasFailed reports whether a file's merge has failed before. It is then left to its own tries.
func (t *Target) hasFailed(ctx context.Context, r *ledger.Record) bool {
	failure, _ := t.Ledger.Failure(ctx, r.ID) // A note that cannot be read only costs a try.
	return failure != nil && failure.Step == mergeStep
}

// wake raises a staged file's event again.
func (t *Target) wake(ctx context.Context, r *ledger.Record) error {
	ref := ledger.Ref{Stage: ledger.Staged, Key: r.Key}
	marker, err := t.Ledger.Marker(ctx, ref)
	if marker == nil {
		return err
	}
	return t.Ledger.PutMarker(ctx, ref, *marker)
}
