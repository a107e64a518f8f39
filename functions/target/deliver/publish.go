package deliver

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// finish gives the drafts their final names and settles the attempt. first says that this call
// wrote the record, so that no earlier one can have published anything.
func (d *delivery) finish(ctx context.Context, first bool) error {
	r := d.record
	e := r.Entry(d.Name, r.Verdict, r.Reason)
	done, err := d.settled(ctx)
	if err == nil && !done && r.Verdict == ledger.Processed {
		e, err = d.publish(ctx, first)
	}
	if err != nil {
		return errors.Join(err, d.discard(ctx))
	}
	d.Warn(ctx, "a temporary file remains", d.discard(ctx))
	if done {
		return nil
	}
	return d.Ledger.Settle(ctx, r, e)
}

func (d *delivery) publish(ctx context.Context, first bool) (ledger.Entry, error) {
	r, name := d.record, d.Name
	if d.rule() == config.ConflictReplace && len(d.outputs) > 0 {
		// The note comes first, so that any version which arrives after the look can find it.
		if err := d.Ledger.NoteReplacing(ctx, r); err != nil {
			return ledger.Entry{}, err
		}
		// A newer version of the source is on its way, and these bytes must not land after it.
		if there, err := d.Stores.Present(ctx, r.Input()); !there {
			return r.Entry(name, ledger.Superseded, sourceGone), err
		}
	}
	passed := map[string]string{}
	for _, o := range d.outputs {
		landed, err := d.publishOne(ctx, o)
		again := first
		if err == nil && !landed && !first && d.rule() == config.ConflictReplace {
			again, err = d.stillOwed(ctx, o.Key)
		}
		switch {
		case err != nil:
			return ledger.Entry{}, err
		case landed:
		case d.rule() == config.ConflictFail:
			return r.Entry(name, ledger.Reject, d.conflict(o.Key)), nil
		case d.rule() == config.ConflictIgnore:
			passed[o.Key] = d.conflict(o.Key)
		case again:
			return r.Entry(name, ledger.Superseded, d.folder.URL(o.Key)+" changed during the copy; the file is read again"), nil
		default:
			// Ours may have been there and been replaced, and a late retry must not undo that.
			passed[o.Key] = fmt.Sprintf("%s has been written since this copy began, and is left as it is", d.folder.URL(o.Key))
		}
	}
	e := r.Entry(name, ledger.Processed, "")
	for _, o := range r.Delivery.Outputs {
		if reason, skipped := passed[o.Key]; skipped {
			e.Warnings = append(e.Warnings, reason)
		} else {
			e.DeliveredTo = append(e.DeliveredTo, d.folder.URL(o.Key))
		}
	}
	if len(e.DeliveredTo) == 0 {
		e = r.Entry(name, ledger.Skipped, e.Warnings[len(e.Warnings)-1])
	}
	return e, nil
}

// publishOne reports whether the target now holds our bytes, whoever put them there.
func (d *delivery) publishOne(ctx context.Context, o *output) (bool, error) {
	err := o.draft.Publish(ctx, store.IfStill(o.Replaces))
	if !errors.Is(err, store.ErrExists) && !errors.Is(err, store.ErrChanged) {
		return err == nil, err
	}
	found, lookErr := d.inspect(ctx, o.Output)
	if lookErr == nil && found.version == "" && d.rule() != config.ConflictReplace {
		// Whatever was in the way has gone, and may have been ours: no ground for a reject.
		return false, fmt.Errorf("%s came and went during the copy", d.folder.URL(o.Key))
	}
	return found.ours, lookErr
}

// stillOwed reports whether a retry that has lost its place in the target must deliver all the same:
// the name is free, or holds another version of the same source, which was overtaken by this one.
func (d *delivery) stillOwed(ctx context.Context, key string) (bool, error) {
	rivals, err := d.Ledger.RivalOutputs(ctx, d.record)
	if err != nil {
		return false, err
	}
	for _, rival := range rivals {
		if rival.Key != key {
			continue
		}
		if found, err := d.inspect(ctx, rival); err != nil || found.ours || found.version == "" {
			return true, err
		}
	}
	_, taken, err := d.folder.Find(ctx, key)
	return !taken && err == nil, err
}
