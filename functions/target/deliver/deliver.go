package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

// refusal is a fault of the file, which ends as a reject. Any other error is retried.
type refusal string

func (r refusal) Error() string { return string(r) }

const sourceGone = "the source was changed or removed before it was delivered"

// delivery is one go at a copy flow's attempt.
type delivery struct {
	*Target
	record *ledger.Record
	folder store.Folder
	// outputs are in the order of their keys.
	outputs []*output
	// hash, rows and warnings are what the last reading of the input has found.
	hash     string
	rows     int64
	warnings []string
}

func (t *Target) newDelivery(ctx context.Context, r *ledger.Record) (*delivery, error) {
	once := *t
	var err error
	if once.Env, err = t.For(r); err != nil {
		return nil, err
	}
	folder, err := t.Stores.Folder(ctx, r.Delivery.Target)
	return &delivery{Target: &once, record: r, folder: folder}, err
}

// judge reads the input, and gives a record that is not stored yet its verdict.
func (d *delivery) judge(ctx context.Context, create draftMaker) error {
	if err := d.checkControl(ctx); err != nil {
		return err
	}
	err := d.write(ctx, create)
	d.record.Hash, d.record.RowsRead, d.record.Warnings = d.hash, d.rows, d.warnings
	if err != nil {
		return err
	}
	return d.decide(ctx)
}

// prepare writes the drafts and fills in the record.
func (d *delivery) prepare(ctx context.Context) error {
	err := d.judge(ctx, d.createDraft)
	if err == nil && d.record.Verdict == ledger.Processed {
		err = d.runCommand(ctx)
	}
	if err == nil {
		for _, o := range d.outputs {
			d.record.Delivery.Outputs = append(d.record.Delivery.Outputs, o.Output)
		}
	}
	return d.rejectIfRefused(err)
}

func (d *delivery) rejectIfRefused(err error) error {
	if q, asks := errors.AsType[*question.Question](err); asks {
		d.record.Ask(q)
		return nil
	}
	if reason, refused := errors.AsType[refusal](err); refused {
		d.record.Verdict, d.record.Reason = ledger.Reject, string(reason)
		return nil
	}
	return err
}

// decide applies the conflict rule to what is in the target now, and drops the outputs that it skips.
func (d *delivery) decide(ctx context.Context) error {
	r := d.record
	r.Verdict = ledger.Processed
	if len(d.outputs) == 0 {
		r.Verdict, r.Reason = ledger.Skipped, "the input is empty, so it produces no file"
		return nil
	}
	var kept []*output
	for _, o := range d.outputs {
		found, err := d.inspect(ctx, o.Output)
		if err != nil {
			return err
		}
		switch {
		case found.version == "" || found.ours:
		case d.rule() == config.ConflictReplace:
			o.Replaces = found.version
		case d.rule() == config.ConflictIgnore:
			r.Warnings = append(r.Warnings, d.conflict(o.Key))
			d.Warn(ctx, "a temporary file remains", o.discard(ctx))
			continue
		default:
			return refusal(d.conflict(o.Key))
		}
		kept = append(kept, o)
	}
	if len(kept) == 0 {
		r.Verdict, r.Reason, r.Warnings = ledger.Skipped, d.conflict(d.outputs[0].Key), nil
	}
	d.outputs = kept
	return nil
}

func (d *delivery) rule() config.Conflict { return config.Conflict(d.record.Delivery.Conflict) }

func (d *delivery) conflict(key string) string {
	return fmt.Sprintf("%s already exists with other content, and conflict is %s", d.folder.URL(key), d.rule())
}

// occupant is what a target name holds. Its version is empty if the name is free.
type occupant struct {
	version string
	ours    bool
}

func (d *delivery) inspect(ctx context.Context, o ledger.Output) (occupant, error) {
	object, err := d.folder.Stat(ctx, o.Key)
	var hash string
	if err == nil && object.Size == o.Size {
		hash, err = ledger.HashOf(ctx, d.folder, object)
	}
	if errors.Is(err, store.ErrNotFound) {
		return occupant{}, nil
	}
	return occupant{version: object.Version, ours: hash == o.Hash}, err
}

func (d *delivery) discard(ctx context.Context) error {
	var problems []error
	for _, o := range d.outputs {
		problems = append(problems, o.discard(ctx))
	}
	return errors.Join(problems...)
}

// Apply finishes the attempt of an upload that died, or is still at work, after its record.
func (t *Target) Apply(ctx context.Context, r *ledger.Record, _ target.Queue) error {
	d, err := t.newDelivery(ctx, r)
	if err != nil {
		return err
	}
	if done, err := d.settled(ctx); done || err != nil {
		return err
	}
	lost, err := d.writeAgain(ctx)
	if reason, refused := errors.AsType[refusal](err); refused {
		lost, err = string(reason), nil
	}
	if err == nil && lost != "" {
		err = t.Ledger.Settle(ctx, r, r.Entry(t.Name, ledger.Superseded, lost))
	}
	if err != nil || lost != "" {
		return errors.Join(err, d.discard(ctx))
	}
	return d.finish(ctx, false)
}

// settled reports whether the attempt has its outcome. After that its files must not be published
// again: whoever reads the target may have taken them away.
func (d *delivery) settled(ctx context.Context) (bool, error) {
	ref := ledger.Ref{Stage: ledger.Settled, Key: d.record.Key}
	marker, err := d.Ledger.Marker(ctx, ref)
	if err != nil {
		return false, err
	}
	if marker != nil {
		return true, d.Ledger.PutMarker(ctx, ref, *marker)
	}
	ended, err := d.Ledger.History(ctx, ref.Key)
	return ended != nil, err
}

// writeAgain makes drafts for those outputs of the record that are still to be published.
// If they cannot be had any more, it says why.
func (d *delivery) writeAgain(ctx context.Context) (lost string, err error) {
	var missing []ledger.Output
	for _, o := range d.record.Delivery.Outputs {
		found, err := d.inspect(ctx, o)
		if err != nil {
			return "", err
		}
		if !found.ours {
			missing = append(missing, o)
		}
	}
	if len(missing) == 0 {
		return "", nil
	}
	if there, err := d.Stores.Present(ctx, d.record.Input()); !there {
		return sourceGone, err
	}
	const reconfigured = "the flow no longer makes the same files of it; the file is read again"
	if d.Copy == nil {
		return reconfigured, nil
	}
	if err := d.write(ctx, d.createDraft); err != nil {
		// A racing call may have delivered and archived it since the look.
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
			if there, lookErr := d.Stores.Present(ctx, d.record.Input()); !there {
				return sourceGone, lookErr
			}
		}
		return "", err
	}
	d.outputs = slices.DeleteFunc(d.outputs, func(o *output) bool {
		wanted := slices.ContainsFunc(missing, func(m ledger.Output) bool { return m.Key == o.Key })
		if !wanted {
			d.Warn(ctx, "a temporary file remains", o.discard(ctx))
		}
		return !wanted
	})
	if err := d.runCommand(ctx); err != nil {
		return "", err
	}
	if !slices.EqualFunc(d.outputs, missing, func(o *output, m ledger.Output) bool { return o.Hash == m.Hash }) {
		return reconfigured, nil
	}
	for i, o := range d.outputs {
		o.Replaces = missing[i].Replaces
	}
	return "", nil
}
