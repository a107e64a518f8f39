package outputs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Apply implements target.Target. An output that ends wakes the file again, so the last one has it settled.
func (t *Target) Apply(ctx context.Context, r *ledger.Record, queue target.Queue) error {
	settled := ledger.Ref{Stage: ledger.Settled, Key: r.Key}
	if marker, err := t.Ledger.Marker(ctx, settled); marker != nil || err != nil {
		return cmp.Or(err, queue.Wake(ctx, settled))
	}
	var entries []ledger.Entry
	var problems []error
	for _, branch := range r.Split.Branches {
		output, err := t.output(branch.Output)
		var ended *ledger.Entry
		if err == nil {
			ended, err = output.advance(ctx, branch)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("output %s: %w", branch.Output, err))
		} else if ended != nil {
			ended.Output = branch.Output
			entries = append(entries, *ended)
		}
	}
	if len(entries) < len(r.Split.Branches) {
		return errors.Join(problems...)
	}
	return t.settle(ctx, r, entries, queue)
}

// advance starts an output's attempt, unless that is under way. It returns the line of history that it has ended with, or nil.
func (o Output) advance(ctx context.Context, branch ledger.Branch) (*ledger.Entry, error) {
	key := branch.Record.Key
	// In the order in which the attempt moves on.
	for _, stage := range []ledger.Stage{ledger.Staged, ledger.Settled} {
		if marker, err := o.Ledger.Marker(ctx, ledger.Ref{Stage: stage, Key: key}); err != nil || marker != nil && stage == ledger.Staged {
			return nil, err
		} else if marker != nil {
			return o.ending(ctx, key)
		}
	}
	if ended, err := o.Ledger.History(ctx, key); ended != nil || err != nil {
		return o.ending(ctx, key)
	}
	if err := o.store(ctx, branch); err != nil {
		return nil, err
	}
	return nil, o.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Staged, Key: key}, branch.Record.Source)
}

// ending passes over the attempts that were superseded, after each of which the output reads the file again by itself.
func (o Output) ending(ctx context.Context, key ledger.Key) (*ledger.Entry, error) {
	for ; ; key = key.Next() {
		if ended, err := o.Ledger.History(ctx, key); ended == nil || ended.Outcome != ledger.Superseded {
			return ended, err
		}
	}
}

// store gives the output its record.
func (o Output) store(ctx context.Context, branch ledger.Branch) error {
	r := branch.Record
	if !branch.Unread {
		_, err := o.Ledger.CreateRecord(ctx, r)
		return err
	}
	if standing, err := o.Ledger.Record(ctx, r.Key); standing != nil || err != nil {
		return err
	}
	r, err := r.Clone()
	if err != nil {
		return err
	}
	r.Nonce = uuid.NewString()
	prepared, err := o.Target(o.Env).Prepare(ctx, r)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
		if there, lookErr := o.Stores.Present(ctx, r.Input()); !there && lookErr == nil {
			_, err = o.Ledger.CreateRecord(ctx, target.Missed(r))
			return err
		}
	}
	if err == nil {
		_, _, err = o.Store(ctx, r, prepared)
	}
	return err
}

// settle gathers the outputs' rejected rows in one file, which is archived with the source.
func (t *Target) settle(ctx context.Context, r *ledger.Record, entries []ledger.Entry, queue target.Queue) error {
	if ended, err := t.Ledger.History(ctx, r.Key); ended != nil || err != nil {
		return err
	}
	e, whole := Sum(t.Name, r, entries), *r
	type list struct {
		output, name string
		folder       store.Folder
	}
	var lists []list
	for _, own := range entries {
		if output, _ := t.output(own.Output); own.RejectsAt != "" {
			lists = append(lists, list{own.Output, path.Base(filepath.ToSlash(own.RejectsAt)), output.Ledger.Rejects()})
		}
	}
	if r.Rejects != "" && len(lists) > 0 {
		lists = append(lists, list{"", r.Rejects, t.Ledger.Rejects()})
	}
	if len(lists) > 0 {
		rejects := t.Ledger.NewSharedRejectWriter(r.Key, func(work store.Folder) (store.Folder, error) { return t.Guarded(ctx, work, r) })
		var err error
		for _, own := range lists {
			err = cmp.Or(err, copyRows(ctx, own.folder, own.name, func(row ledger.RejectedRow) error { return rejects.Write(ctx, within(own.output, row)) }))
		}
		if err == nil {
			whole.Rejects, err = rejects.Publish(ctx)
		}
		if err := errors.Join(err, rejects.Discard(ctx)); err != nil {
			return err
		}
	}
	if err := queue.Settle(ctx, &whole, e); err != nil {
		return err
	}
	for _, own := range lists {
		t.Warn(ctx, "a copy of rejected rows remains", own.folder.Delete(ctx, own.name, ""))
	}
	return nil
}

// copyRows finds none in a file that a racing call has gathered already.
func copyRows(ctx context.Context, folder store.Folder, name string, write func(ledger.RejectedRow) error) error {
	body, err := folder.Read(ctx, name, store.ReadOptions{})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer body.Close()
	for lines := json.NewDecoder(body); ; {
		var row ledger.RejectedRow
		if err := lines.Decode(&row); err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
			return nil
		} else if err != nil {
			return err
		}
		if err := write(row); err != nil {
			return err
		}
	}
}

// within has a rejected row name its output, if it has one.
func within(output string, row ledger.RejectedRow) ledger.RejectedRow {
	if output != "" {
		row.Reason, row.Cause = "output "+output+": "+row.Reason, "output "+output+": "+row.Cause
	}
	return row
}
