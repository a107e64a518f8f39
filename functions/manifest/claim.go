package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Take returns the sealed plan of a delivery's attempt. If it has none, and has to wait or has a record by now, it returns nil and the reason, if any.
// With dismiss, a manifest or a part that waits gets the plan of its dismissal.
func Take(ctx context.Context, f *flow.Flow, key ledger.Key, manifest ledger.Move, dismiss bool) (_ *ledger.Plan, wait string, _ error) {
	// Only a racing call or the sender can make for another turn.
	const mostTurns = 6
	for range mostTurns {
		plan, err := f.Ledger.Plan(ctx, key.ID)
		if err != nil {
			return nil, "", err
		}
		// A plan is dropped once it has a record, and a slow call may then make another, of the next delivery's parts.
		if record, err := f.Ledger.Record(ctx, key); record != nil || err != nil {
			return nil, "", err
		}
		switch {
		case plan == nil:
			if wait, err = draft(ctx, f, key, manifest, dismiss); wait != "" {
				return nil, wait, err
			}
		case plan.Key != key:
			err = f.Ledger.DropPlan(ctx, plan)
		case plan.Sealed:
			return plan, "", nil
		default:
			var sealed bool
			if sealed, err = seal(ctx, f, plan); sealed {
				return plan, "", nil
			}
		}
		if err != nil {
			return nil, "", err
		}
	}
	return nil, "its parts are still changing", nil
}

// draft stores a plan for a delivery that is whole, and otherwise says what it waits for.
func draft(ctx context.Context, f *flow.Flow, key ledger.Key, manifest ledger.Move, dismiss bool) (wait string, err error) {
	o := &Outlook{Plan: ledger.Plan{Source: manifest.Source}}
	if f.Matcher.IsManifest(manifest.Source.Key) {
		if o, err = Look(ctx, f, manifest); err != nil {
			return "", err
		}
	} else if !dismiss {
		return "it waits for a manifest", nil // It was listed before the flow had them.
	}
	// A late event must not spend the parts of the next version, so the manifest is looked at after them.
	if there, err := f.Set.Present(ctx, manifest.Input()); !there {
		return "", cmp.Or(err, store.ErrChanged)
	}
	if dismiss {
		o.Verdict, o.Plan.Reason, o.Digest, o.Flaw = ledger.Dismissed, "", "", ""
	} else if o.Waits() {
		if err := o.NoteWait(ctx, f); err != nil {
			return "", err
		}
		return await(ctx, f, o)
	}
	o.Key = key
	return "", f.Ledger.CreatePlan(ctx, o.Plan)
}

// await has a part's event wake the manifest. It gives no reason if that part has come meanwhile.
func await(ctx context.Context, f *flow.Flow, o *Outlook) (wait string, _ error) {
	if o.Awaited.Key == "" {
		return o.Wait.Reason, nil
	}
	source, err := f.Set.Folder(ctx, o.Source.Folder)
	if err == nil {
		err = f.Ledger.Await(ctx, o.Awaited.Key, o.Source)
	}
	if err != nil {
		return "", err
	}
	if now, _, err := source.Find(ctx, o.Awaited.Key); now.Version != o.Awaited.Version || err != nil {
		return "", err
	}
	return o.Wait.Reason, nil
}

// seal claims a plan's parts. The oldest goes first, so that of two manifests with the same parts one gets all.
func seal(ctx context.Context, f *flow.Flow, plan *ledger.Plan) (bool, error) {
	parts := plan.Parts
	if !f.Matcher.IsManifest(plan.Source.Key) && len(parts) == 0 {
		parts = []ledger.File{plan.Source}
	}
	if len(parts) == 0 {
		return f.Ledger.SealPlan(ctx, plan)
	}
	oldest := slices.MinFunc(parts, ledger.OlderFirst)
	if serves, err := f.Ledger.Claim(ctx, oldest, plan.ID); err != nil {
		return false, err
	} else if serves != plan.ID {
		return false, f.Ledger.DropPlan(ctx, plan)
	}
	serves := make([]ledger.ID, len(plan.Parts))
	err := f.Each(len(serves), func(i int) (err error) {
		if serves[i] = plan.ID; plan.Parts[i].Key != oldest.Key {
			serves[i], err = f.Ledger.Claim(ctx, plan.Parts[i], plan.ID)
		}
		return err
	})
	if err == nil && plan.Digest != "" {
		objects := make([]store.Object, len(plan.Parts))
		for i, part := range plan.Parts {
			objects[i] = part.Object
		}
		err = errors.Join(f.Ledger.NoteManifest(ctx, plan), noteSeries(ctx, f, seriesOf(objects), plan.Source))
	}
	if err != nil {
		return false, err
	}
	all := plan.Parts
	plan.Parts = nil
	for i, part := range all {
		if serves[i] == plan.ID {
			plan.Parts = append(plan.Parts, part)
		} else if plan.Verdict == "" {
			plan.Flaw = fmt.Sprintf("another manifest (%s) has taken its part %s: have the whole delivery sent again", serves[i], part.Key)
		}
	}
	return f.Ledger.SealPlan(ctx, plan)
}
