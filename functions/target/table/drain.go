package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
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
		if _, err = t.applyMerge(ctx, own, nil, queue); errors.Is(err, errOutrun) {
			return nil
		}
	default:
		return t.drain(ctx, own, queue)
	}
	if err == nil && (t.inTurn() || t.Rebuilds() && t.Source != nil) {
		t.Warn(ctx, "waiting files are left for their next try", t.drain(ctx, nil, queue))
	}
	return err
}

// drain applies the staged files that need not wait. It returns no other file's failure than own's, which may be nil.
func (t *Target) drain(ctx context.Context, own *ledger.Record, queue target.Queue) error {
	d := &draining{Target: t, queue: queue, tried: map[ledger.Key]bool{}}
	if deadline, limited := ctx.Deadline(); limited {
		d.halfTime = time.Now().Add(time.Until(deadline) / 2)
	}
	for {
		before := len(d.tried)
		var err error
		if t.inTurn() {
			err = d.inOrder(ctx, own)
		} else {
			err = d.inAnyOrder(ctx)
		}
		if errors.Is(err, errOutrun) || errors.Is(err, errHandedOn) {
			return nil
		}
		if err != nil || len(d.tried) == before {
			return err
		}
		// A call that this one has outrun may have left a file that it has not seen.
		if own = nil; !t.anyStaged(ctx) {
			return nil
		}
	}
}

var errHandedOn = errors.New("the rest is left to another call")

// draining is one call's way through the line.
type draining struct {
	*Target
	queue target.Queue
	tried map[ledger.Key]bool
	// halfTime, unless zero, is when it begins no more files of others.
	halfTime time.Time
}

func (t *Target) anyStaged(ctx context.Context) bool {
	for range t.Ledger.Markers(ctx, ledger.Staged) {
		return true
	}
	return false
}

// takeAlong applies another call's file. The outcome is empty if that is left to its own event.
func (d *draining) takeAlong(ctx context.Context, r *ledger.Record, scrambled *question.Question) (ledger.Outcome, error) {
	switch {
	case d.tried[r.Key] || d.hasFailed(ctx, r):
		return "", nil
	case !d.halfTime.IsZero() && time.Now().After(d.halfTime):
		return "", cmp.Or(d.wake(ctx, r), errHandedOn)
	}
	d.tried[r.Key] = true
	outcome, err := d.applyMerge(ctx, r, scrambled, d.queue)
	if err != nil && !errors.Is(err, errOutrun) {
		// Its own event meets the failure again, and notes it.
		return "", d.wake(ctx, r)
	}
	return outcome, err
}

func (d *draining) inAnyOrder(ctx context.Context) error {
	waiting, err := d.queue.Waiting(ctx)
	waiting = slices.DeleteFunc(waiting, func(r *ledger.Record) bool { return !merges(r) || r.Action == ledger.Undo })
	slices.SortFunc(waiting, func(a, b *ledger.Record) int { return orderOf(a).Compare(orderOf(b)) })
	for i := 0; i < len(waiting) && err == nil; i++ {
		var ended *ledger.Entry
		if ended, err = d.outcomeOf(ctx, waiting[i].Key); ended == nil && err == nil {
			_, err = d.takeAlong(ctx, waiting[i], nil)
		}
	}
	return err
}

// inOrder goes through the line, oldest first, up to the first file that has to wait.
func (d *draining) inOrder(ctx context.Context, own *ledger.Record) error {
	t := d.Target
	source, sees := d.queue.(target.Inbox)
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
	for _, r := range l.staged {
		switch {
		case r.Action == ledger.Undo, t.queues(r) && l.waitsForRebuild(r):
			continue
		case t.queues(r) && t.waits(ctx, &l, r):
			return nil
		}
		var outcome ledger.Outcome
		if own != nil && r.Key == own.Key {
			d.tried[r.Key] = true
			outcome, err = t.applyMerge(ctx, r, scrambled[r.Key], d.queue)
		} else {
			outcome, err = d.takeAlong(ctx, r, scrambled[r.Key])
		}
		switch {
		case err != nil || outcome == "" || outcome == ledger.Superseded:
			return err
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
		t.Report(ctx, flow.Event{Step: mergeStep, Key: r.Key, Source: r.Source.URL(), WaitsFor: first.ID})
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
