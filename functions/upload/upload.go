// Package upload is the first function. It has the flow's target read a source file once, and stores
// the result as the record of that attempt.
package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const step = "upload"

// Created handles the news that a file has appeared under key in the flow's source.
func Created(ctx context.Context, f *flow.Flow, key string, closed event.Closed) error {
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return f.Fail(ctx, step, "", "", err)
	}
	if f.Matcher.IsControl(key) {
		return controlCreated(ctx, f, source, key)
	}
	if f.HasManifests() && !f.Matcher.IsManifest(key) {
		return partCreated(ctx, f, source, key)
	}
	ctx, object, found, err := look(ctx, f, source, key)
	if !found {
		return f.Fail(ctx, step, "", source.URL(key), err)
	}
	if closed.Covers(object) {
		object.MaybeOpen, object.MayGrow = object.MaybeOpen && object.Size > 0, false
	}
	if !f.Ripe(object) {
		return nil
	}
	file := ledger.File{Folder: source.URL(""), Object: object}
	return takeIfFinished(ctx, f, source, file)
}

// takeIfFinished leaves a file that may still be written to its next event, or to the timer.
func takeIfFinished(ctx context.Context, f *flow.Flow, source store.Folder, file ledger.File) error {
	wait, err := control.Unfinished(ctx, f, source, file.Object)
	if wait.Reason != "" || err != nil {
		return f.Fail(ctx, step, file.ID(), file.URL(), err)
	}
	_, err = takeFromSource(ctx, f, file)
	return unlessBusy(err)
}

// Listed handles a listed marker. It returns the attempt that is now under way, if there is one.
func Listed(ctx context.Context, f *flow.Flow, key ledger.Key) (ledger.Key, error) {
	return listed(ctx, f, ledger.Ref{Stage: ledger.Listed, Key: key})
}

func listed(ctx context.Context, f *flow.Flow, ref ledger.Ref) (ledger.Key, error) {
	key := ref.Key
	marker, err := f.Ledger.Cache().Marker(ctx, ref)
	if marker == nil {
		return ledger.Key{}, f.Fail(ctx, step, key.ID, "", err)
	}
	current, err := takeFromSource(ctx, f, marker.Source)
	if err != nil {
		return ledger.Key{}, unlessBusy(err)
	}
	return current, f.Fail(ctx, step, key.ID, marker.Source.URL(), f.Ledger.Unmark(ctx, ref))
}

// File takes a file that was named by hand, afresh if it has been through before. With parts it is as from Together.
// It returns the attempt that is now under way, or none if the file has changed meanwhile.
func File(ctx context.Context, f *flow.Flow, file ledger.File, given ledger.Given, parts ...ledger.File) (ledger.Key, error) {
	var current ledger.Key
	var mistake error
	err := f.Guard(ctx, step, file.ID(), file.URL(), func() (err error) {
		current, err = advance(ctx, f, ledger.Move{Source: file, Parts: movesOf(parts)}, given, true)
		// A wrong flag ends with its command, and leaves no file waiting for it to be mended.
		if _, wrong := errors.AsType[*config.Error](err); wrong && f.Source == nil {
			mistake, err = fmt.Errorf("%s: %w", file.URL(), err), nil
		}
		return err
	})
	return current, errors.Join(mistake, err)
}

// takeFromSource advances a file that nobody named, which may be a link to what is no source.
func takeFromSource(ctx context.Context, f *flow.Flow, file ledger.File) (ledger.Key, error) {
	source, err := f.Set.Folder(ctx, file.Folder)
	if err == nil && f.Source != nil && file.Folder == f.Source.URL {
		err = f.Bounds(source).Check(ctx, file.Key)
	}
	if err != nil && !errors.Is(err, flow.ErrAlias) && !errors.Is(err, flow.ErrOutOfBounds) {
		return ledger.Key{}, f.Fail(ctx, step, file.ID(), file.URL(), err)
	}
	if err != nil {
		return ledger.Key{}, nil //nolint:nilerr // The listing warns of it.
	}
	var current ledger.Key
	failure := f.Guard(ctx, step, file.ID(), file.URL(), func() error {
		current, err = advanceFresh(ctx, f, source, file)
		if unlessBusy(err) == nil {
			return clearUp(ctx, f, file.ID())
		}
		return err
	})
	return current, cmp.Or(failure, err)
}

// advance does what is still missing for an arrival. If its last attempt has ended, again says
// whether the file's being there calls for another, as it does when the flow had moved it away.
func advance(ctx context.Context, f *flow.Flow, arrival ledger.Move, given ledger.Given, again bool) (ledger.Key, error) {
	file := arrival.Source
	earlier, err := f.Ledger.Cache().Records(ctx, file.ID())
	if err != nil {
		return ledger.Key{}, err
	}
	next := newAttempt(f, file, earlier)
	next.record.Given = given
	next.setParts(arrival.Parts)
	waited := len(earlier) == 0
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		ended, err := f.Ledger.History(ctx, last.Key)
		switch waited = ended != nil && ended.Outcome == ledger.Superseded; {
		case err != nil:
			return ledger.Key{}, err
		case ended == nil:
			return last.Key, resume(ctx, f, last)
		case ended.Outcome == ledger.Superseded && last.Replay:
			next.replayLike(last, last.Request)
		case ended.Outcome == ledger.Superseded && f.Source == nil && len(given.Flags)+len(given.Accept) == 0:
			next.record.Given = last.Given
		case ended.Outcome == ledger.Undone && f.Source != nil && !slices.ContainsFunc(earlier, func(r *ledger.Record) bool { return r.Archive != "" }):
			// It has lain in the source all along, so its being there is no resend.
			return ledger.Key{}, nil
		case ended.Outcome != ledger.Superseded && !again:
			return ledger.Key{}, nil
		}
		if waited && last.IsDelivery() {
			next.setParts(last.Parts)
		}
	}
	if next.needsParts() {
		key, _, err := next.deliver(ctx, false)
		return key, err
	} else if next.record.IsDelivery() {
		return next.run(ctx)
	}
	// History is written after the source is removed, so the source is looked at only after history.
	// A first attempt finds out by reading, unless there is nothing to read.
	if len(earlier) > 0 || file.Size == 0 {
		if there, err := f.Set.Present(ctx, next.record.Input()); err != nil || !there && !waited {
			return ledger.Key{}, err
		} else if !there {
			return next.noteOverwritten(ctx)
		}
	}
	if len(earlier) == 0 {
		// It may have been listed, and blocked, before start_after was set.
		if f.Source != nil && f.BeforeStart(file.Object) {
			return ledger.Key{}, nil
		}
		if ready, err := next.pair(ctx); !ready {
			return ledger.Key{}, err
		}
	}
	return next.run(ctx)
}

// resume takes an attempt on from its record.
func resume(ctx context.Context, f *flow.Flow, r *ledger.Record) error {
	to := kinds.For(f, r)
	if to.Stage() == ledger.Listed {
		return to.Apply(ctx, r, alone{f.Ledger})
	}
	if to.Stage() == ledger.Staged && f.JustAppends() {
		return f.Ledger.MarkWithRecord(ctx, r)
	}
	return f.Ledger.Mark(ctx, ledger.Ref{Stage: to.Stage(), Key: r.Key}, r.Source)
}

// alone is the queue of a record that upload applies itself.
type alone struct{ *ledger.Ledger }

// Waiting implements target.Queue.
func (alone) Waiting(context.Context) ([]*ledger.Record, error) { return nil, nil }
