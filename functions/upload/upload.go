// Package upload is the first function. It reads a source file once, and turns it into Parquet
// files that wait for their commit, or delivers it to a copy flow's target.
package upload

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const step = "upload"

// Created handles the news that a file has appeared under key in the flow's source.
// knownEmpty says that the event itself described a finished file of no length.
func Created(ctx context.Context, f *flow.Flow, key string, knownEmpty bool) error {
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return f.Fail(ctx, step, "", "", err)
	}
	object, err := source.Stat(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return f.Fail(ctx, step, "", source.URL(key), err)
	}
	object.MaybeOpen = object.MaybeOpen && (!knownEmpty || object.Size > 0)
	if !f.Ripe(object) {
		return nil
	}
	file := ledger.File{Folder: source.URL(""), Object: object}
	_, err = advance(ctx, f, file, f.Archive != nil)
	return f.Fail(ctx, step, file.ID(), file.URL(), err)
}

// Listed handles a listed marker. It returns the attempt that is now under way, if there is one.
func Listed(ctx context.Context, f *flow.Flow, key ledger.Key) (ledger.Key, error) {
	ref := ledger.Ref{Stage: ledger.Listed, Key: key}
	marker, err := f.Ledger.Marker(ctx, ref)
	if marker == nil {
		return ledger.Key{}, f.Fail(ctx, step, key.ID, "", err)
	}
	current, err := advance(ctx, f, marker.Source, f.Archive != nil)
	if err == nil {
		err = f.Ledger.Unmark(ctx, ref)
	}
	return current, f.Fail(ctx, step, key.ID, marker.Source.URL(), err)
}

// File takes a file that was named by hand, afresh if it has been through before.
// It returns the attempt that is now under way, or none if the file has changed meanwhile.
func File(ctx context.Context, f *flow.Flow, file ledger.File) (ledger.Key, error) {
	current, err := advance(ctx, f, file, true)
	return current, f.Fail(ctx, step, file.ID(), file.URL(), err)
}

// advance does what is still missing for an arrival. If its last attempt has ended, again says
// whether the file's being there calls for another, as it does when the flow had moved it away.
func advance(ctx context.Context, f *flow.Flow, file ledger.File, again bool) (ledger.Key, error) {
	earlier, err := f.Ledger.Records(ctx, file.ID())
	if err != nil {
		return ledger.Key{}, err
	}
	next := newAttempt(f, file, earlier)
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		ended, err := f.Ledger.History(ctx, last.Key)
		switch {
		case err != nil:
			return ledger.Key{}, err
		case ended == nil:
			return last.Key, resume(ctx, f, last)
		case ended.Outcome == ledger.Superseded && last.Replay:
			next.replayLike(last)
		case ended.Outcome != ledger.Superseded && !again:
			return ledger.Key{}, nil
		}
	}
	// History is written after the source is removed, so the source is looked at only after history.
	// A first attempt finds out by reading, unless there is nothing to read.
	if len(earlier) > 0 || file.Size == 0 {
		if there, err := present(ctx, f, next.record.Input()); !there {
			return ledger.Key{}, err
		}
	}
	return next.run(ctx)
}

// resume takes an attempt on from its record.
func resume(ctx context.Context, f *flow.Flow, r *ledger.Record) error {
	if r.Delivery != nil {
		return redeliver(ctx, f, r)
	}
	return f.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Staged, Key: r.Key}, r.Source)
}

// present reports whether that version of the file is still there.
func present(ctx context.Context, f *flow.Flow, file ledger.File) (bool, error) {
	folder, err := f.Set.Folder(ctx, file.Folder)
	if err != nil {
		return false, err
	}
	object, err := folder.Stat(ctx, file.Key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && object.Version == file.Version, err
}
