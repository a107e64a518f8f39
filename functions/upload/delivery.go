package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/manifest"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// partCreated takes on the manifest that has waited for a part, if one has.
func partCreated(ctx context.Context, f *flow.Flow, source store.Folder, key string) error {
	if f.Source.Manifest.Files == "" {
		return nil
	}
	waiting, err := f.Ledger.TakeAwaiting(ctx, key)
	if waiting == nil || err != nil {
		return f.Fail(ctx, step, "", source.URL(key), err)
	}
	return Created(ctx, f, waiting.Key, event.Closed{Said: true, Size: waiting.Size})
}

// Together stands for files that were named by hand to be one delivery. It has the name of the first, and an id that follows from all.
func Together(files []ledger.File) (whole ledger.File, parts []ledger.File) {
	parts = slices.SortedFunc(slices.Values(files), func(a, b ledger.File) int { return cmp.Compare(a.URL(), b.URL()) })
	parts = slices.CompactFunc(parts, func(a, b ledger.File) bool { return a.ID() == b.ID() })
	if whole = parts[0]; len(parts) == 1 {
		return whole, nil
	}
	for _, part := range parts[1:] {
		whole.Version, whole.Size = ledger.Digest(whole.Version, string(part.ID())), whole.Size+part.Size
		if part.Modified.After(whole.Modified) {
			whole.Modified = part.Modified
		}
	}
	return whole, parts
}

// setParts makes the attempt read those files, and archive them with its own.
func (a attempt) setParts(parts []ledger.Move) {
	r := a.record
	r.Parts = slices.Clone(parts)
	for i := range r.Parts {
		if r.Parts[i].ArchiveName = ""; r.Archive != "" {
			r.Parts[i].ArchiveName = archiveName(r, r.Parts[i].Source)
		}
	}
}

func movesOf(files []ledger.File) []ledger.Move {
	moves := make([]ledger.Move, len(files))
	for i, file := range files {
		moves[i].Source = file
	}
	return moves
}

// needsParts reports whether the attempt is at a manifest, or at a file that could only be a part.
func (a attempt) needsParts() bool {
	r := a.record
	return a.flow.HasManifests() && !r.IsDelivery() && (r.Attempt == 1 || a.flow.Matcher.IsManifest(r.Source.Key))
}

// deliver runs an attempt at a manifest, if it can have its parts. Otherwise it says what it waits for.
func (a attempt) deliver(ctx context.Context, dismiss bool) (_ ledger.Key, wait string, _ error) {
	r := a.record
	plan, wait, err := manifest.Take(ctx, a.flow, r.Key, r.Move, dismiss)
	if errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound) {
		if there, lookErr := a.flow.Set.Present(ctx, r.Input()); !there && lookErr == nil {
			return a.gone(ctx)
		}
	}
	if plan == nil {
		return ledger.Key{}, wait, err
	}
	a.setParts(movesOf(plan.Parts))
	if r.Flaw = plan.Flaw; plan.Verdict == "" {
		if a.ready != nil {
			err = a.ready()
		}
		if err != nil {
			return ledger.Key{}, "", err
		}
		key, err := a.run(ctx)
		return key, "", err
	}
	r.Verdict, r.Reason, r.Kind, r.Load, r.Split = plan.Verdict, plan.Reason, ledger.NoEffect, nil, nil
	if plan.Verdict == ledger.Dismissed {
		r.Action = ledger.Dismiss
	}
	answer, err := a.start(ctx)
	return answer.Key, "", err
}

// gone is for a manifest that is no longer there. A racing call may have given it its parts before it went.
func (a attempt) gone(ctx context.Context) (_ ledger.Key, wait string, _ error) {
	if plan, err := a.flow.Ledger.Plan(ctx, a.record.ID); plan != nil || err != nil || a.record.Attempt > 1 {
		return ledger.Key{}, "", err
	}
	key, err := a.noteOverwritten(ctx)
	return key, "", err
}

// dismissWaiting ends a manifest or a part that waits in the source. A manifest takes along the parts that have come.
func dismissWaiting(ctx context.Context, f *flow.Flow, id ledger.ID) (Answer, error) {
	waiting, err := inbox.Dismissible(ctx, f)
	i := slices.IndexFunc(waiting, func(file ledger.File) bool { return file.ID() == id })
	if i < 0 {
		return Answer{}, cmp.Or(err, ErrUnknownID)
	}
	key, _, err := newAttempt(f, waiting[i], nil).deliver(ctx, true)
	if err == nil {
		err = clearUp(ctx, f, id)
	}
	if err != nil {
		return Answer{}, err
	}
	if record, err := f.Ledger.Record(ctx, ledger.Key{ID: id, Attempt: 1}); err != nil || record == nil || record.Action != ledger.Dismiss {
		return Answer{}, cmp.Or(err, errors.New("it waits no longer, and has not been dismissed: see lakedrop status"))
	}
	return Answer{Key: key}, nil
}

// findParts points a replay or a reload at the copies of a delivery's parts.
func (a attempt) findParts(ctx context.Context, file story) error {
	parts, err := target.EnvOf(a.flow).FindParts(ctx, file.records)
	if err != nil {
		return err
	}
	a.setParts(parts)
	// Row numbers and the duplicate key mean nothing for other bytes.
	return a.flow.Each(len(parts), func(i int) error {
		from := parts[i].From
		if from == nil {
			return nil
		}
		folder, err := a.flow.Set.Folder(ctx, from.Folder)
		if err != nil {
			return err
		}
		if same, err := ledger.Matches(ctx, folder, from.Object, from.Size, parts[i].Hash); same || err != nil {
			return err
		}
		return fmt.Errorf("%s is no longer what arrived, so have the delivery sent again: %w", from.URL(), store.ErrChanged)
	})
}

// rehearseParts gives a rehearsal the parts that its manifest has in the source, and a warning if a run would wait.
func (a attempt) rehearseParts(ctx context.Context) (warnings []string, _ error) {
	r := a.record
	if !a.flow.HasManifests() || r.IsDelivery() {
		return nil, nil
	}
	if !a.flow.Matcher.IsManifest(r.Source.Key) {
		return []string{"it has been checked by itself, and a run would read it only as a part of a delivery"}, nil
	}
	outlook, err := manifest.Look(ctx, a.flow, r.Move)
	if err != nil {
		return nil, err
	}
	parts := outlook.Parts
	if len(parts) == 0 {
		parts = outlook.Found
	}
	a.setParts(movesOf(parts))
	if r.Flaw = outlook.Flaw; !r.IsDelivery() {
		return nil, fmt.Errorf("%s has no part to check: %s", r.Source.URL(), cmp.Or(outlook.Wait.Reason, outlook.Plan.Reason))
	}
	if outlook.Waits() {
		warnings = append(warnings, fmt.Sprintf("%s checked, and in the source %s", target.Count(len(parts), "part"), outlook.Wait.Reason))
	}
	return warnings, nil
}

// clearUp removes what a delivery has needed until its attempt had a record. The plan goes last, as the sweep comes back for it.
func clearUp(ctx context.Context, f *flow.Flow, id ledger.ID) error {
	if !f.HasManifests() {
		return nil
	}
	plan, err := f.Ledger.Plan(ctx, id)
	if err != nil {
		return err
	}
	var record *ledger.Record
	if plan != nil {
		if record, err = f.Ledger.Record(ctx, plan.Key); err != nil || record == nil && plan.Attempt == 1 {
			return err
		}
	}
	err = f.Ledger.ClearRounds(ctx, id, func(ctx context.Context, table string, keys []string) error { return removeUnused(ctx, f, table, keys) })
	if err != nil || plan == nil {
		return err
	}
	return f.Ledger.DropPlan(ctx, plan)
}

func removeUnused(ctx context.Context, f *flow.Flow, table string, keys []string) error {
	folder, err := f.Set.Folder(ctx, table)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = folder.Delete(ctx, keys[i], "")
	}
	return err
}
