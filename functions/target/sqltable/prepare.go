package sqltable

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// loading is one reading of a file for the table.
type loading struct {
	target.Conversion
	target *Target
	table  *database.Table
	// Once claimed, load is an open transaction with the file's rows and its line.
	load    *database.Load
	claimed bool
	// lasts holds what lastOf has found.
	lasts map[string]ledger.Key
}

func (t *Target) newLoading(ctx context.Context, r *ledger.Record) (*loading, error) {
	if r.Action == ledger.Reload {
		way := "undo the file, and drop it in the source again"
		if t.mode() != ledger.Append {
			way = "have it sent again under a new name"
		}
		return nil, target.Refuse("reload is for Delta tables: %s", way)
	}
	table, err := t.open(ctx, r)
	recall := func(ctx context.Context) (ledger.Feed, error) {
		s, err := t.standing(ctx, table)
		return s.Feeds[t.Name], err
	}
	return &loading{Conversion: target.Conversion{Env: t.Env, Record: r, Settings: t.Loading(), RecallFeed: recall}, target: t, table: table, lasts: map[string]ledger.Key{}}, err
}

// rehearsal returns another reading of the same attempt, which writes nothing.
func (l *loading) rehearsal() *loading {
	dry := &loading{Conversion: l.Conversion, target: l.target, table: l.table, lasts: map[string]ledger.Key{}}
	dry.Rehearsal = true
	return dry
}

func ignore(ledger.RejectedRow) error { return nil }

// read only judges the file's rows.
func (l *loading) read(ctx context.Context) (result convert.Result, loads bool, _ error) {
	if l.Record.Load.Mode != ledger.Append {
		result, err := l.stage(ctx, ignore)
		return result, target.HasRows(l.Record) && err == nil, err
	}
	job, release, err := l.Job(ctx, ignore)
	if err != nil {
		return result, false, err
	}
	defer release()
	if l.load, err = aim(ctx, l.table, &job, true); err == nil {
		result, err = l.send(ctx, job)
	}
	return result, err == nil && l.Judge(result) && l.Record.Verdict.Loaded() && !l.warnOfNoColumns(), err
}

// Prepare sends the file's good rows to the database, uncommitted, or stages them, and its rejected rows to the work area.
func (t *Target) Prepare(ctx context.Context, r *ledger.Record) (target.Prepared, error) {
	l, err := t.newLoading(ctx, r)
	if err != nil {
		return nil, err
	}
	var inferring []string
	if !l.table.Exists() {
		if inferring, err = l.createTable(ctx); err != nil {
			return nil, err
		}
	}
	if err := l.findReplaced(ctx); err != nil {
		return nil, err
	}
	err = l.KeepRejects(ctx, func(rejected func(ledger.RejectedRow) error) error { return l.run(ctx, rejected) })
	if err != nil {
		return nil, errors.Join(err, l.Lost(ctx))
	}
	for _, warning := range inferring {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	return l, nil
}

// createTable reads the file once beforehand, so that one which is rejected does not decide the
// table's columns. It returns that reading's warnings, which say how types were chosen.
func (l *loading) createTable(ctx context.Context) ([]string, error) {
	result, loads, err := l.rehearsal().read(ctx)
	if !loads {
		return nil, err
	}
	var keys []string
	if result.Changes != nil {
		keys = result.Changes.Keys
	}
	return result.Warnings, l.table.Create(ctx, result.Layout.Fields, keys)
}

// warnOfNoColumns reports whether the file leaves the columns of a new table open.
func (l *loading) warnOfNoColumns() bool {
	r := l.Record
	if l.table.Exists() || r.RowsRead > 0 || len(l.Settings.Fields) > 0 {
		return false
	}
	r.Warnings = append(slices.Clip(r.Warnings), "the file has no rows to infer types from, so the table has not been created yet")
	return true
}

// Won implements target.Prepared. If the commit fails, Apply finds out whether it took effect.
func (l *loading) Won(context.Context) (bool, error) {
	defer l.close()
	if !l.claimed {
		return false, nil
	}
	return false, l.load.Commit()
}

// Lost implements target.Prepared.
func (l *loading) Lost(ctx context.Context) error {
	l.close()
	l.target.removeRows(ctx, l.Record)
	l.Warn(ctx, "an unused file remains", l.RemoveRejects(ctx))
	return nil
}

// Unknown implements target.Prepared. If the record has landed, Apply has the file read again.
func (l *loading) Unknown(context.Context) error {
	l.close()
	return nil
}

func (l *loading) close() {
	if l.load != nil {
		l.load.Close()
	}
}

// Rehearse implements target.Target. It cannot foresee a constraint that only the database checks.
func (t *Target) Rehearse(ctx context.Context, r *ledger.Record, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	l, err := t.newLoading(ctx, r)
	if err != nil {
		return ledger.Entry{}, err
	}
	l.Rehearsal = true
	if err = l.run(ctx, rejected); err == nil && edits(r) {
		objection, err := (&editor{Target: t, record: r, table: l.table}).objection(ctx, nil)
		return *cmp.Or(objection, new(r.Entry(t.Name, r.Verdict, r.Reason))), err
	}
	if r.Load.Withheld {
		return r.Entry(t.Name, ledger.Duplicate, target.LoadedBefore), err
	}
	return r.Entry(t.Name, r.Verdict, r.Reason), err
}

// run checks the file against the table, and fills in the record.
func (l *loading) run(ctx context.Context, rejected func(ledger.RejectedRow) error) error {
	r := l.Record
	if r.Load.Mode != ledger.Append {
		_, err := l.stage(ctx, rejected)
		return err
	}
	job, release, err := l.Job(ctx, rejected)
	if err != nil {
		return err
	}
	defer release()
	if l.load, err = aim(ctx, l.table, &job, l.Rehearsal); err != nil {
		return err
	}
	l.load.Replace(string(r.Load.Replaces))
	r.Closes = []ledger.ID{}
	result, err := l.send(ctx, job)
	if err != nil || !l.Judge(result) || l.warnOfNoColumns() {
		return err
	}
	if err := l.Identify(ctx, result); err != nil {
		return err
	}
	if l.table.Exists() {
		l.load.JudgeDropped(l.Database.DroppedRows)
		good := r.Verdict.Loaded()
		if err := l.claim(ctx); err != nil {
			return err
		}
		if good && !r.Load.Withheld && r.Verdict != ledger.Skipped {
			if err := l.screen(ctx, result, job.Outgrow); err != nil {
				return err
			}
		}
	}
	if l.claimed {
		r.Warnings, r.Load.Removed = append(r.Warnings, l.load.Warnings()...), l.load.Removed()
	}
	return l.NoteRejected(result)
}

func (l *loading) skipUndone(ctx context.Context) (skipped bool, _ error) {
	r := l.Record
	undone := func(was *ledger.Record) (bool, error) { return l.table.Undone(ctx, string(was.ID)) }
	if skipped, err := undone(r); skipped || err != nil {
		r.Verdict, r.Reason = ledger.Skipped, "it was undone; to load it after all, send it again"
		return skipped, err
	}
	if r.Load.Fingerprint.Content == "" || !filepath.IsAbs(r.Source.Folder) {
		return false, nil
	}
	holder, err := l.Ledger.Holder(ctx, r.Load.Fingerprint.Content)
	if holder == nil {
		return false, err
	}
	if skipped, err = l.table.Undone(ctx, string(holder.Key.ID)); !skipped {
		return false, err
	}
	return l.SkipCopyOfUndone(ctx, undone)
}

// claim takes the file's duplicate key for its rows, or finds out why they must not be committed.
func (l *loading) claim(ctx context.Context) (err error) {
	r := l.Record
	// Only the database knows that a file which has stayed in the source was undone, once the work area is pruned.
	if r.Attempt == 1 && r.Archive == "" {
		if skipped, err := l.skipUndone(ctx); skipped || err != nil {
			return err
		}
	}
	if r.Verdict.Loaded() {
		if l.claimed, err = l.load.Claim(lineOf(r), r.Load.Only != ""); l.claimed || err != nil {
			return err
		}
	}
	l.close()
	_, known, err := l.table.LoadedBy(ctx, lineOf(r))
	switch refusal := l.load.Refusal(); {
	case known:
		l.Withhold()
	case l.load.Question() != nil && r.Verdict.Loaded():
		l.Ask(l.load.Question())
	case refusal != "" && r.Verdict.Loaded():
		r.Verdict, r.Reason = ledger.Reject, refusal
	}
	return err
}
