package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Request is what an operator asks of a file that has been through before.
type Request struct {
	// Action is empty for a replay.
	Action ledger.Action
	// Force makes a replay of an older file stand, and lets a reload lose rows or bring deleted ones back.
	Force bool
	// DryRun writes nothing.
	DryRun bool
	// Given holds for a replay or a reload.
	Given ledger.Given
}

// Answer is what has come of a Request. At most one of Key, Forecast and Moot is set.
type Answer struct {
	// Key is the attempt that is now under way.
	Key ledger.Key
	// Earlier says that Key was under way before, and is not what was asked for: ask again when it has ended.
	Earlier bool
	// Forecast is what a dry run expects.
	Forecast *ledger.Entry
	// Moot says why there is nothing to do.
	Moot string
}

// Ask starts a replay, an undo, a reload or a dismissal as the file's next attempt. Where the right
// result cannot be had, its error says why and what to do, and nothing has changed.
func Ask(ctx context.Context, f *flow.Flow, id ledger.ID, q Request) (Answer, error) {
	file, err := storyOf(ctx, f, id)
	if errors.Is(err, ErrUnknownID) && q.Action == ledger.Dismiss && !q.DryRun {
		return dismissWaiting(ctx, f, id)
	}
	if err != nil {
		return Answer{}, err
	}
	if last := file.records[len(file.records)-1]; len(file.ended) < len(file.records) {
		if q.DryRun {
			return Answer{}, errors.New("it is still under way: let lakedrop run finish it first")
		}
		return Answer{Key: last.Key, Earlier: last.Action != q.Action}, resume(ctx, f, last)
	}
	next := newAttempt(f, file.records[0].Source, file.records)
	r := next.record
	r.Action, r.Force = q.Action, q.Force
	answer, err := next.act(ctx, file, q)
	if moot, isMoot := errors.AsType[target.MootError](err); isMoot {
		return Answer{Moot: moot.Reason}, nil
	}
	if err != nil || answer.Key.ID == "" {
		return answer, err
	}
	// A racing request may have taken the attempt's number.
	standing, err := f.Ledger.Record(ctx, answer.Key)
	answer.Earlier = standing != nil && standing.Action != q.Action
	return answer, err
}

func (a attempt) act(ctx context.Context, file story, q Request) (Answer, error) {
	if load := file.lastLoad(); load != nil && (load.Split != nil) != (a.record.Split != nil) && q.Action != ledger.Dismiss {
		return Answer{}, errors.New("it has loaded before the flow got or lost its outputs: give the flow its earlier shape for this")
	}
	if a.record.Split != nil {
		return a.askOutputs(ctx, file, q)
	}
	switch q.Action {
	case ledger.Undo:
		return a.undo(ctx, file, q)
	case ledger.Reload:
		return a.reload(ctx, file, q)
	case ledger.Dismiss:
		return a.dismiss(ctx, file, q)
	default:
		return a.replay(ctx, file, q)
	}
}

// story is an arrival's attempts so far. Only the last can lack its line of history.
type story struct {
	records []*ledger.Record
	ended   []ledger.Entry
}

func storyOf(ctx context.Context, f *flow.Flow, id ledger.ID) (s story, err error) {
	if s.records, err = f.Ledger.Records(ctx, id); err == nil && len(s.records) == 0 {
		err = ErrUnknownID
	}
	if err != nil {
		return s, err
	}
	for _, r := range s.records {
		ended, err := f.Ledger.History(ctx, r.Key)
		if ended == nil {
			if err == nil && r.Attempt < len(s.records) {
				err = fmt.Errorf("attempt %d has no line of history, though a later one has begun", r.Attempt)
			}
			return s, err
		}
		s.ended = append(s.ended, *ended)
	}
	return s, nil
}

// standing returns the newest attempt that says something about the file's rows, or else the last.
func (s story) standing() (*ledger.Record, ledger.Entry) {
	for i, e := range slices.Backward(s.ended) {
		if !e.Void() && (e.Outcome != ledger.Duplicate || s.records[i].Replay) {
			return s.records[i], e
		}
	}
	return s.records[len(s.records)-1], s.ended[len(s.ended)-1]
}

// hasLoaded reports whether an attempt has loaded rows, and no undo has followed.
func (s story) hasLoaded() bool { return s.lastLoad() != nil }

// loadedWith is what the attempt that last loaded rows was given. The rest of its rows, and a reload, are read alike.
func (s story) loadedWith() (given ledger.Given) {
	for i, e := range s.ended {
		if e.Outcome == ledger.Undone {
			given = ledger.Given{}
		} else if e.Outcome.Loaded() && (e.RowsLoaded > 0 || e.RowsRead == e.RowsSkipped) {
			given = s.records[i].Given
		}
	}
	return given
}

func moot(format string, args ...any) error {
	return target.MootError{Reason: fmt.Sprintf(format, args...)}
}

func (a attempt) amender(verb string) (target.Amender, error) {
	if amender, amends := a.target.(target.Amender); amends {
		return amender, nil
	}
	return nil, fmt.Errorf("flow %s %s, and lakedrop can %s only files that it has loaded into a Delta table", a.flow.Name, kinds.Of(a.flow).Describe().Does, verb)
}

func (a attempt) undo(ctx context.Context, file story, q Request) (Answer, error) {
	amender, err := a.amender("undo")
	if err != nil {
		return Answer{}, err
	}
	_, last := file.standing()
	undone := last.Outcome == ledger.Undone
	if !undone && !file.hasLoaded() && !slices.ContainsFunc(file.ended, func(e ledger.Entry) bool { return e.Outcome == ledger.Duplicate }) {
		return Answer{}, moot("it has loaded no rows")
	}
	r := a.record
	r.Verdict, r.Move = ledger.Undone, ledger.Move{Source: r.Source}
	for _, before := range file.records {
		if before.First != nil {
			r.First = before.First
		}
	}
	forecast, err := amender.PlanUndo(ctx, r)
	// Another engine's RESTORE may have brought its rows back.
	if _, refused := errors.AsType[target.RefusalError](err); undone && (refused || err == nil && forecast.RowsRemoved == 0) {
		return Answer{}, moot("it is undone already")
	}
	if err != nil || q.DryRun {
		return Answer{Forecast: &forecast}, err
	}
	if err := a.undoRestart(ctx); err != nil {
		return Answer{}, err
	}
	return a.start(ctx)
}

func (a attempt) reload(ctx context.Context, file story, q Request) (Answer, error) {
	if _, err := a.amender("reload"); err != nil {
		return Answer{}, err
	}
	switch _, last := file.standing(); {
	case last.Outcome == ledger.Undone, last.Outcome == ledger.Dismissed && !a.mayLack(file):
		return Answer{}, moot("it is %s", last.Outcome)
	case !file.hasLoaded():
		return Answer{}, moot("it has loaded no rows: its outcome is %s", last.Outcome)
	}
	a.record.Replay = true
	// In a new table it has to take the place of the same file.
	for i, e := range file.ended {
		if load := file.records[i].Load; e.Outcome.Loaded() && load != nil && load.Only == "" && a.record.Load.Write == nil {
			a.record.Load.Replaces = load.Replaces
		}
	}
	return a.readAgain(ctx, file, q)
}

func (a attempt) dismiss(ctx context.Context, file story, q Request) (Answer, error) {
	_, last := file.standing()
	if newest := file.ended[len(file.ended)-1]; newest.Outcome == ledger.Reject {
		last = newest
	}
	switch last.Outcome {
	case ledger.Reject, ledger.Partial:
	case ledger.Dismissed:
		return Answer{}, moot("it is dismissed already")
	default:
		return Answer{}, moot("it has no rejected rows: its outcome is %s", last.Outcome)
	}
	r := a.record
	r.Verdict, r.Move = ledger.Dismissed, ledger.Move{Source: r.Source}
	r.Kind, r.Load, r.Delivery = ledger.NoEffect, nil, nil
	if q.DryRun {
		return Answer{Forecast: new(r.Entry(a.flow.Name, r.Verdict, ""))}, nil
	}
	return a.start(ctx)
}

// start stores the record of an attempt that reads nothing.
func (a attempt) start(ctx context.Context) (Answer, error) {
	if a.whole != nil {
		return a.join(), nil
	}
	standing, _, err := target.EnvOf(a.flow).Write(ctx, a.record)
	if err != nil {
		return Answer{}, err
	}
	return Answer{Key: standing.Key}, resume(ctx, a.flow, standing)
}

// readAgain runs an attempt on the file as it arrived.
func (a attempt) readAgain(ctx context.Context, file story, q Request) (Answer, error) {
	a.record.Given = q.Given.Over(file.loadedWith())
	if _, err := target.EnvOf(a.flow).For(a.record); err != nil {
		return Answer{}, err
	}
	if a.whole != nil {
		return a.join(), nil
	}
	if err := a.findParts(ctx, file); err != nil {
		return Answer{}, err
	}
	if err := a.findInput(ctx, file); err != nil {
		return Answer{}, err
	}
	a.ready = func() (err error) {
		if a.record.Split != nil {
			_, err = a.branchEach(ctx, file, q)
		}
		return err
	}
	if a.needsParts() && !q.DryRun {
		key, wait, err := a.deliver(ctx, false)
		if err == nil && key.ID == "" {
			err = errors.New(cmp.Or(wait, "another call has taken it on"))
		}
		return Answer{Key: key}, cmp.Or(err, clearUp(ctx, a.flow, a.record.ID))
	}
	if a.needsParts() {
		if _, err := a.rehearseParts(ctx); err != nil {
			return Answer{}, err
		}
	}
	if err := a.ready(); err != nil {
		return Answer{}, err
	}
	if q.DryRun {
		forecast, err := a.target.Rehearse(ctx, a.record, func(ledger.RejectedRow) error { return nil })
		return Answer{Forecast: &forecast}, err
	}
	key, err := a.run(ctx)
	if err == nil && key.ID == "" {
		err = fmt.Errorf("%s changed while it was being read", a.record.Input().URL())
	}
	return Answer{Key: key}, err
}
