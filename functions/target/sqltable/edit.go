package sqltable

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

const keepsNoOldRows = "a database does not keep the rows that a file has merged or replaced: have a newer file sent with the right ones"

// editor decides what becomes of one attempt that merges or replaces.
type editor struct {
	*Target
	record *ledger.Record
	table  *database.Table
	// edit is nil in a rehearsal.
	edit   *database.Edit
	before standing
	rows   database.Staged
}

// edit applies an attempt in one transaction, unless the database shows that it has been.
func (t *Target) edit(ctx context.Context, turn *keyed.Turn, step *keyed.Step) (ledger.Entry, error) {
	r := step.Record
	table, err := t.open(ctx, r)
	if err != nil || !table.Exists() {
		return t.Superseded(r, "the table has gone"), err
	}
	folder, seal, err := t.rowsFolder(r)
	if err != nil {
		return ledger.Entry{}, err
	}
	e := &editor{Target: t, record: r, table: table, rows: database.Staged{Folder: folder, Files: r.Load.Files, Layout: r.Load.Layout}}
	settings := database.Settings{Rows: t.Loading().Rows, Decided: t.Decided.With(r.Given.Accept...), HideValues: t.HidesValues() || len(r.Load.Layout.Private) > 0}
	if e.edit, err = table.NewEdit(ctx, settings, r.Load.Merge); err != nil {
		return ledger.Entry{}, err
	}
	defer e.edit.Close()
	switch own, err := ownFact(ctx, table, r); {
	case err != nil:
		return ledger.Entry{}, err
	case own != nil:
		return t.entryOf(r, *own), nil
	}
	// The call that had the lock before may have rejected it.
	switch ended, err := turn.Ended(ctx); {
	case ended != nil || err != nil:
		return *cmp.Or(ended, &ledger.Entry{}), err
	case r.Load.Write.Setting != t.setting():
		return t.Superseded(r, target.SettingsChanged), nil
	case r.Load.ReadUnder != ledger.Digest(table.Shape(r.Load.Layout.Fields), seal):
		return t.Superseded(r, "the table's columns, or the flow's secrets, have changed"), nil
	}
	entry, err := e.apply(ctx, step.Scrambled)
	if errors.Is(err, store.ErrNotFound) {
		return t.Superseded(r, "its staged rows have gone"), nil
	}
	return entry, err
}

// objection returns the entry of an attempt that is to change no row, or else nil.
func (e *editor) objection(ctx context.Context, scrambled *question.Question) (_ *ledger.Entry, err error) {
	if e.before, err = e.standing(ctx, e.table); err != nil {
		return nil, err
	}
	if e.record.Load.Mode == ledger.Merge {
		return e.objectToMerge(ctx, scrambled)
	}
	return e.objectToSnapshot(ctx)
}

func (e *editor) apply(ctx context.Context, scrambled *question.Question) (ledger.Entry, error) {
	r := e.record
	objection, err := e.objection(ctx, scrambled)
	did := fact{Attempt: r.Attempt, AppID: r.Load.AppID, Order: r.Load.Write.Order, After: e.before}
	switch {
	case err != nil:
	case objection != nil && objection.Outcome == ledger.Duplicate && r.Load.Mode == ledger.Replace && did.Order.Compare(e.before.Order) > 0:
		// It makes the snapshot that stands as new as itself.
		did.Duplicate, did.After.Order = true, did.Order
	case objection != nil:
		return *objection, nil
	case r.Load.Mode == ledger.Merge:
		err = e.merge(&did)
	default:
		err = e.replace(&did)
	}
	if err != nil {
		return ledger.Entry{}, err
	}
	if did.Absent != "" {
		return e.Asked(r, keyed.AskOfAbsent(did.Absent)), nil
	}
	return e.finish(did)
}

// finish commits, unless the database has refused the rows.
func (e *editor) finish(did fact) (ledger.Entry, error) {
	r := e.record
	change, line := database.Change{FileID: string(r.ID)}, new(lineOf(r))
	if did.Duplicate {
		line = nil
	} else if r.Load.Only == "" {
		change.Name, change.Content = r.Load.Fingerprint.Name, r.Load.Fingerprint.Content
	}
	e.edit.JudgeDropped(e.Database.DroppedRows)
	var err error
	if change.Fact, err = json.Marshal(did); err == nil {
		err = e.edit.Finish(change, line, r.Load.Only != "")
	}
	switch {
	case e.edit.Question() != nil:
		return e.Asked(r, e.edit.Question()), err
	case e.edit.Refusal() != "":
		return r.Entry(e.Name, ledger.Reject, e.edit.Refusal()), err
	}
	entry := e.entryOf(r, did)
	entry.Warnings = append(entry.Warnings, e.edit.Warnings()...)
	return entry, err
}

// refuseUndo refuses a file that has merged or replaced, and one whose rows such a file may have changed since.
func (t *Target) refuseUndo(ctx context.Context, table *database.Table, id ledger.ID) error {
	records, err := t.Ledger.Records(ctx, id)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(records, edits) {
		return target.Refuse("it cannot be undone, since %s", keepsNoOldRows)
	}
	changed, err := table.ChangedAt(ctx)
	if slices.ContainsFunc(records, func(r *ledger.Record) bool { return target.HasRows(r) && r.Time.Before(changed) }) {
		return target.Refuse("a later file has merged or replaced rows of the table, which may have been this one's: have a newer file sent with the right ones")
	}
	return err
}
