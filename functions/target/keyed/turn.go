package keyed

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Step is the attempt that is to be applied next.
type Step struct {
	Record *ledger.Record
	// Ended, unless nil, is an outcome that only has to be settled again.
	Ended *ledger.Entry
	// Scrambled, unless nil, is what its place in the line asks.
	Scrambled *question.Question
}

// Turn is one call's way through the staged files. One that has to wait keeps its marker, and is taken
// along by the call that finishes the last of the older ones.
type Turn struct {
	Flow
	own   *ledger.Record
	queue target.Queue
	// halfTime, unless zero, is when it begins no more files of others.
	halfTime time.Time

	// line has the files that are still to be looked at, and is read again if any of them has been tried.
	line          line
	reads         int
	tried         map[ledger.Key]bool
	progress, end bool
	// settled says that a file has left the line.
	settled bool
	// current is the attempt of the last step, or nil before the first.
	current *ledger.Record
}

// Turn begins the steps that the event of a stored attempt leads to.
func (f Flow) Turn(own *ledger.Record, queue target.Queue) *Turn {
	return &Turn{Flow: f, own: own, queue: queue, tried: map[ledger.Key]bool{}}
}

// Next returns nil if nothing more is to be done, or if it fails.
func (t *Turn) Next(ctx context.Context) (*Step, error) {
	if t.current == nil {
		if step, err := t.begin(ctx); step != nil || err != nil {
			return step, err
		}
	}
	for !t.end {
		if len(t.line.staged) == 0 {
			if err := t.readAgain(ctx); err != nil {
				return nil, err
			}
			continue
		}
		r := t.line.staged[0]
		switch t.line.staged = t.line.staged[1:]; {
		case r.Action == ledger.Undo, t.queues(r) && t.line.waitsForRebuild(r):
		case t.queues(r) && t.waits(ctx, r):
			t.line.staged = nil
		case t.tried[r.Key] || r.Key != t.own.Key && t.hasFailed(ctx, r):
			t.holdUp()
		case r.Key != t.own.Key && !t.halfTime.IsZero() && time.Now().After(t.halfTime):
			return nil, t.wake(ctx, r)
		default:
			return t.step(r), nil
		}
	}
	if t.settled {
		return nil, t.wakeSiblings(ctx)
	}
	return nil, nil
}

// begin returns own's step, unless that has to take its turn.
func (t *Turn) begin(ctx context.Context) (*Step, error) {
	if deadline, limited := ctx.Deadline(); limited {
		t.halfTime = time.Now().Add(time.Until(deadline) / 2)
	}
	// Without a source there is no timer, so where the order does not matter each command sees to its own files.
	t.current, t.end = t.own, !t.Write.InTurn() && (!t.Write.ByKey() || t.Source == nil)
	ended, err := t.outcomeOf(ctx, t.own.Key)
	switch {
	case err != nil:
		return nil, err
	case ended != nil:
		// The call that settled it has died, or has taken it along before it had its marker.
		return &Step{Record: t.own, Ended: ended}, nil
	case !t.queues(t.own):
		return t.step(t.own), nil
	}
	// Behind a rejected file a line can grow long, and each file in it would read all of it.
	err = t.readRejected(ctx, &t.line)
	t.end = t.waits(ctx, t.own)
	return nil, err
}

// readAgain looks once more after any progress: a call that this one has outrun may have left a file that it has not seen.
func (t *Turn) readAgain(ctx context.Context) (err error) {
	if t.end = t.reads > 0 && !t.progress || len(t.tried) > 0 && !t.anyStaged(ctx); t.end {
		return nil
	}
	t.reads, t.progress = t.reads+1, false
	if t.Write.InTurn() {
		t.line, err = t.readLine(ctx)
		t.line.scrambled = t.scrambled(t.line)
		return cmp.Or(err, t.readRejected(ctx, &t.line))
	}
	waiting, err := t.queue.Waiting(ctx)
	for _, r := range waiting {
		if !t.Merges(r) {
			continue
		}
		if ended, err := t.outcomeOf(ctx, r.Key); err != nil {
			return err
		} else if ended == nil {
			t.line.staged = append(t.line.staged, r)
		}
	}
	slices.SortFunc(t.line.staged, func(a, b *ledger.Record) int { return target.OrderOf(a).Compare(target.OrderOf(b)) })
	return err
}

// readRejected also removes the notes that hold no file up any more.
func (t *Turn) readRejected(ctx context.Context, l *line) error {
	holding, over, err := t.rejected(ctx)
	for _, h := range over {
		t.Warn(ctx, "the note of a rejected file remains", t.Ledger.Release(ctx, h.ID))
	}
	l.rejected = holding
	return err
}

func (t *Turn) step(r *ledger.Record) *Step {
	t.current, t.tried[r.Key], t.progress = r, true, true
	return &Step{Record: r, Scrambled: t.line.scrambled[r.Key]}
}

// Ended returns the outcome of the current step, if another call has settled it meanwhile.
func (t *Turn) Ended(ctx context.Context) (*ledger.Entry, error) {
	return t.outcomeOf(ctx, t.current.Key)
}

// Stop leaves the rest of the line to another call.
func (t *Turn) Stop() { t.end = true }

// Done follows each step. It returns the error that is to count.
func (t *Turn) Done(ctx context.Context, outcome ledger.Outcome, err error) error {
	r := t.current
	t.settled = t.settled || err == nil
	switch {
	case err != nil && r.Key == t.own.Key:
		t.end = true
		return err
	case err != nil:
		t.Warn(ctx, "a waiting file is left for its next try", t.wake(ctx, r))
		t.holdUp()
		return nil //nolint:nilerr // Its own event meets the failure again, and notes it.
	case outcome == ledger.Superseded:
		t.holdUp()
	case t.Write.InTurn() && len(t.line.staged) > 0 && (outcome == ledger.Reject || len(t.line.rejected) > 0):
		if err := t.readRejected(ctx, &t.line); err != nil {
			t.Warn(ctx, "waiting files are left for their next try", err)
			t.end = true
		}
	}
	return nil
}

// holdUp stops the line at a file that cannot be applied now, if the order matters.
func (t *Turn) holdUp() {
	if t.Write.InTurn() {
		t.line.staged = nil
	}
}

func (t *Turn) waits(ctx context.Context, r *ledger.Record) bool {
	first, held := t.line.heldBy(r)
	if held {
		t.Report(ctx, flow.Event{Step: stepName, Key: r.Key, Source: r.Source.URL(), WaitsFor: first.ID})
	}
	return held
}

const stepName = "deltalog"

// hasFailed reports whether a file's merge has failed before. It is then left to its own tries.
func (t *Turn) hasFailed(ctx context.Context, r *ledger.Record) bool {
	failure, _ := t.Ledger.Failure(ctx, r.ID) // A note that cannot be read only costs a try.
	return failure != nil && failure.Step == stepName
}

func (t *Turn) wake(ctx context.Context, r *ledger.Record) error {
	return t.queue.Wake(ctx, ledger.Ref{Stage: ledger.Staged, Key: r.Key})
}

func (f Flow) anyStaged(ctx context.Context) bool {
	for range f.Ledger.Markers(ctx, ledger.Staged) {
		return true
	}
	return false
}
