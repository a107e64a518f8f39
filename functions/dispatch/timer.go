package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// cutOff is noted before the timer takes a file on, since a process that is killed notes nothing.
const cutOff = "the timer began on it and has not finished: if that stays so, the file may need more memory or time " +
	"than the function has; raise them, or load the file with `lakedrop run`"

// mostShares leaves a flow time for its upkeep among hundreds, of which few have any due.
const mostShares = 8

// overdue is a marker whose steps the timer runs itself.
type overdue struct {
	Task
	// failed is when its file last failed, or zero.
	failed time.Time
}

// timer lists every flow. It then does the overdue work itself, in case no event gets through at
// all. A file may kill the process, so none is read before every flow has been listed.
func timer(ctx context.Context, set *flow.Set) error {
	if err := ledger.NoteTick(ctx, set.Work()); err != nil {
		set.Log.WarnContext(ctx, "the timer's run could not be noted", "error", err.Error())
	}
	var problems []error
	var waiting []overdue
	var registering []*flow.Flow
	for _, f := range set.Blocked {
		problems = append(problems, Block(ctx, f))
	}
	for i, f := range set.Flows {
		share, cancel := shareOf(ctx, len(set.Flows)-i)
		refs, err := list.Run(share, f, list.Options{})
		problems, waiting = append(problems, err), append(waiting, withFailures(share, f, refs)...)
		cancel()
		if kinds.Describe(f.Flow).InPlace {
			registering = append(registering, f)
		} else {
			Alert(ctx, f)
		}
	}
	// The file that failed last goes last, or it could end every run before the others have their turn.
	slices.SortStableFunc(waiting, func(a, b overdue) int { return a.failed.Compare(b.failed) })
	for _, o := range waiting {
		if ctx.Err() == nil {
			problems = append(problems, takeOn(ctx, o.Task))
		}
	}
	for i, f := range registering {
		share, cancel := shareOf(ctx, len(registering)-i)
		problems = append(problems, Task{Flow: f}.Run(share))
		cancel()
		Alert(ctx, f)
	}
	tended := slices.DeleteFunc(slices.Clone(set.Flows), func(f *flow.Flow) bool { return !upkeep.Wanted(f) })
	for i, f := range tended {
		// Upkeep can wait for a run that has time left.
		if ctx.Err() == nil {
			share, cancel := shareOf(ctx, min(len(tended)-i, mostShares))
			verify.Recent(share, f)
			problems = append(problems, upkeep.Tend(share, f))
			cancel()
		}
	}
	return errors.Join(problems...)
}

func withFailures(ctx context.Context, f *flow.Flow, refs []ledger.Ref) []overdue {
	all := make([]overdue, len(refs))
	f.Warn(ctx, "overdue files are taken in any order", f.Each(len(refs), func(i int) error {
		all[i].Task = Task{Flow: f, Marker: refs[i]}
		failure, err := f.Ledger.Failure(ctx, refs[i].ID)
		if failure != nil {
			all[i].failed = failure.Time
		}
		return err
	}))
	return all
}

// takeOn runs an overdue task under a note of failure, which stays only if the process dies.
func takeOn(ctx context.Context, t Task) error {
	f := t.Flow
	marker, err := f.Ledger.Marker(ctx, t.Marker)
	if marker == nil || t.Marker.Stage == ledger.Listed && upload.Occupied(ctx, f, *marker) {
		return err
	}
	note := ledger.Failure{ID: t.Marker.ID, Source: marker.Source.URL(), Step: string(t.Function()), Error: cutOff, Time: time.Now().UTC()}
	f.Warn(ctx, "the attempt could not be noted", f.Ledger.NoteFailure(ctx, note))
	if err := runThrough(ctx, t); err != nil {
		return err
	}
	f.Warn(ctx, "an old failure remains noted", f.Ledger.ClearFailure(ctx, t.Marker.ID))
	return nil
}

// shareOf gives one of n flows its share of the time left, so that none can starve the others.
func shareOf(ctx context.Context, n int) (context.Context, context.CancelFunc) {
	if deadline, limited := ctx.Deadline(); limited {
		return context.WithTimeout(ctx, time.Until(deadline)/time.Duration(n))
	}
	return context.WithCancel(ctx)
}

// runThrough runs a marker's step and those after it. A step whose marker is absent does nothing.
func runThrough(ctx context.Context, t Task) error {
	if t.Marker.Part != "" {
		return t.Run(ctx)
	}
	if t.Marker.Stage == ledger.Listed {
		// The upload may make another attempt than the one that its marker names.
		key, err := upload.Listed(ctx, t.Flow, t.Marker.Key)
		if err != nil || key.ID == "" {
			return err
		}
		t.Marker = ledger.Ref{Stage: ledger.Staged, Key: key}
	}
	if t.Marker.Stage == ledger.Staged {
		if err := t.Run(ctx); err != nil {
			return err
		}
		t.Marker.Stage = ledger.Settled
	}
	return t.Run(ctx)
}
