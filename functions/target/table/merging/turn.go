package merging

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// errOutrun ends a call that has merged for nothing. The call that came first takes its files along,
// so that racing calls waste one merge each, and not the whole line.
var errOutrun = errors.New("another call is merging the flow's files")

// turn is one call's way through the staged files. One that has to wait keeps its marker, and is taken
// along by the call that finishes the last of the older ones.
type turn struct {
	Mode
	own   *ledger.Record
	queue target.Queue
	// halfTime, unless zero, is when it begins no more files of others.
	halfTime time.Time

	// line has the files that are still to be looked at, and is read again if any of them has been tried.
	line          line
	reads         int
	tried         map[ledger.Key]bool
	progress, end bool
	// current is the attempt of the last step, or nil before the first.
	current *ledger.Record
}

// Turn implements mode.Mode.
func (m Mode) Turn(own *ledger.Record, queue target.Queue) mode.Turn {
	return &turn{Mode: m, own: own, queue: queue, tried: map[ledger.Key]bool{}}
}

// Next implements mode.Turn.
func (t *turn) Next(ctx context.Context) (*mode.Step, error) {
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
	return nil, nil
}

// begin returns own's step, unless that has to take its turn.
func (t *turn) begin(ctx context.Context) (*mode.Step, error) {
	if deadline, limited := ctx.Deadline(); limited {
		t.halfTime = time.Now().Add(time.Until(deadline) / 2)
	}
	// Without a source there is no timer, so where the order does not matter each command sees to its own files.
	t.current, t.end = t.own, !t.inTurn() && (t.Mode.Mode() != ledger.Merge || t.Source == nil)
	ended, err := t.outcomeOf(ctx, t.own.Key)
	switch {
	case err != nil:
		return nil, err
	case ended != nil:
		// The call that settled it has died, or has taken it along before it had its marker.
		return &mode.Step{Attempts: []*ledger.Record{t.own}, Outcome: *ended}, nil
	case !t.queues(t.own):
		return t.step(t.own), nil
	}
	// Behind a rejected file a line can grow long, and each file in it would read all of it.
	err = t.readRejected(ctx, &t.line)
	t.end = t.waits(ctx, t.own)
	return nil, err
}

// readAgain looks once more after any progress: a call that this one has outrun may have left a file that it has not seen.
func (t *turn) readAgain(ctx context.Context) (err error) {
	if t.end = t.reads > 0 && !t.progress || len(t.tried) > 0 && !t.anyStaged(ctx); t.end {
		return nil
	}
	t.reads, t.progress = t.reads+1, false
	if t.inTurn() {
		t.line, err = t.readLine(ctx)
		t.line.scrambled = t.scrambled(t.line)
		return cmp.Or(err, t.readRejected(ctx, &t.line))
	}
	waiting, err := t.queue.Waiting(ctx)
	for _, r := range waiting {
		if !isMerge(r) {
			continue
		}
		if ended, err := t.outcomeOf(ctx, r.Key); err != nil {
			return err
		} else if ended == nil {
			t.line.staged = append(t.line.staged, r)
		}
	}
	slices.SortFunc(t.line.staged, func(a, b *ledger.Record) int { return mode.OrderOf(a).Compare(mode.OrderOf(b)) })
	return err
}

// readRejected also removes the notes that hold no file up any more.
func (t *turn) readRejected(ctx context.Context, l *line) error {
	holding, over, err := t.rejected(ctx)
	for _, h := range over {
		t.Warn(ctx, "the note of a rejected file remains", t.Ledger.Release(ctx, h.ID))
	}
	l.rejected = holding
	return err
}

func (t *turn) step(r *ledger.Record) *mode.Step {
	t.current, t.tried[r.Key], t.progress = r, true, true
	step := t.Verdict(r)
	if isMerge(r) {
		step.Decided = func(ctx context.Context, e ledger.Entry) error { return t.noteOutcome(ctx, r, e.Outcome) }
	}
	if !mode.NeedsLog(r) {
		return step
	}
	first := int64(-1)
	step.Large, step.Plan = true, func(ctx context.Context, c *delta.Change) (_ []ledger.Entry, err error) {
		if first < 0 {
			first = c.Version()
		}
		var e ledger.Entry
		outrun := t.Source != nil && r.Action != ledger.Undo && t.logAt(c.Snapshot()).last().commit >= first
		if r.Action == ledger.Undo {
			e, err = t.planUndo(ctx, c, r)
		} else {
			e, err = t.planMerge(ctx, c, r, t.line.scrambled[r.Key], outrun)
		}
		switch {
		case target.IsRefusal(err):
			c.Discard()
			e, err = r.Entry(t.Name, ledger.Skipped, err.Error()), nil
		case outrun && errors.Is(err, delta.ErrConflict):
			err = errOutrun
		case outrun && e.TableVersion != nil && *e.TableVersion != c.Version():
			t.end = true
		}
		return []ledger.Entry{e}, err
	}
	return step
}

// Done implements mode.Turn.
func (t *turn) Done(ctx context.Context, entries []ledger.Entry, err error) error {
	r := t.current
	switch {
	case errors.Is(err, errOutrun):
		t.end = true
		return nil
	case err != nil && r.Key == t.own.Key:
		t.end = true
		return err
	case err != nil:
		t.Warn(ctx, "a waiting file is left for its next try", t.wake(ctx, r))
		t.holdUp()
		return nil //nolint:nilerr // Its own event meets the failure again, and notes it.
	case isMerge(r):
		t.Warn(ctx, "staged files remain", t.removeStaged(ctx, r))
	}
	switch outcome := entries[0].Outcome; {
	case outcome == ledger.Superseded:
		t.holdUp()
	case t.inTurn() && len(t.line.staged) > 0 && (outcome == ledger.Reject || len(t.line.rejected) > 0):
		if err := t.readRejected(ctx, &t.line); err != nil {
			t.Warn(ctx, "waiting files are left for their next try", err)
			t.end = true
		}
	}
	return nil
}

// holdUp stops the line at a file that cannot be applied now, if the order matters.
func (t *turn) holdUp() {
	if t.inTurn() {
		t.line.staged = nil
	}
}

func (t *turn) waits(ctx context.Context, r *ledger.Record) bool {
	first, held := t.line.heldBy(r)
	if held {
		t.Report(ctx, flow.Event{Step: stepName, Key: r.Key, Source: r.Source.URL(), WaitsFor: first.ID})
	}
	return held
}

const stepName = "deltalog"

// hasFailed reports whether a file's merge has failed before. It is then left to its own tries.
func (t *turn) hasFailed(ctx context.Context, r *ledger.Record) bool {
	failure, _ := t.Ledger.Failure(ctx, r.ID) // A note that cannot be read only costs a try.
	return failure != nil && failure.Step == stepName
}

func (t *turn) wake(ctx context.Context, r *ledger.Record) error {
	return t.queue.Wake(ctx, ledger.Ref{Stage: ledger.Staged, Key: r.Key})
}

func (t *turn) anyStaged(ctx context.Context) bool {
	for range t.Ledger.Markers(ctx, ledger.Staged) {
		return true
	}
	return false
}

func (t *turn) removeStaged(ctx context.Context, r *ledger.Record) error {
	folder, err := t.Stores.Folder(ctx, r.Load.Table)
	if err != nil {
		return err
	}
	return t.Each(len(r.Load.Files), func(i int) error { return folder.Delete(ctx, r.Load.Files[i].Key, "") })
}
