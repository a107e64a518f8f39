// Package merging is the mode in which a file's rows insert, update and delete by key. upload stages them, and each
// file is then merged by a commit of its own, where the order matters after all older ones.
// A history is merged in the same way, and differs only in what becomes of a key's rows.
package merging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Mode implements mode.Mode, target.Sequencer and target.Rebuilder.
type Mode struct{ mode.Env }

func isMerge(r *ledger.Record) bool { return r.Kind == ledger.KindTable && r.Load.Mode.ByKey() }

// Merges reports whether an attempt has staged rows for a merge.
func Merges(r *ledger.Record) bool { return isMerge(r) && mode.HasRows(r) }

// keyed is the flow as its line and its questions see it.
func (m Mode) keyed() keyed.Flow {
	f := keyed.Flow{Env: m.Env.Env, Kind: ledger.KindTable, Write: &config.Write{}, Setting: m.Setting(), Mends: true, Newest: m.readNewest}
	if m.Table != nil {
		f.Write = &m.Table.Write
	}
	return f
}

func (m Mode) readNewest(ctx context.Context) (keyed.Newest, error) {
	s, err := m.Latest(ctx, m.Table.URL)
	newest, damage := m.logAt(s).newest()
	return keyed.Newest{ID: newest.arrival(), Order: newest.order}, errors.Join(err, damage)
}

// InTurn implements target.Sequencer.
func (m Mode) InTurn(files []ledger.File) []ledger.File { return m.keyed().InTurn(files) }

// Held implements target.Sequencer.
func (m Mode) Held(ctx context.Context) (map[ledger.ID]target.Wait, error) {
	return m.keyed().Held(ctx)
}

// Begin implements mode.Mode.
func (m Mode) Begin(r *ledger.Record, earlier []*ledger.Record) {
	m.keyed().Begin(r, earlier)
	r.Load.Write.Group = txn.MergeGroup
}

// Read implements mode.Mode.
func (m Mode) Read(ctx context.Context, f *mode.File) error {
	err := m.keyed().Read(ctx, keyed.File{Comparison: f.Comparison, NewTable: f.Snapshot == nil, Convert: f.Convert, Placed: f.WithholdIfKnown})
	if err != nil || !mode.HasRows(f.Record) {
		return err
	}
	return m.anticipate(ctx, f)
}

// anticipate refuses what no commit could do, and says in a rehearsal what one would make of the file.
func (m Mode) anticipate(ctx context.Context, f *mode.File) error {
	r, l := f.Record, m.logAt(f.Snapshot)
	if f.Snapshot != nil {
		if err := f.Snapshot.Allows(delta.RewriteRows); err != nil {
			return err
		}
	}
	switch err := m.NoteReadUnder(r); {
	case err != nil:
		return err
	case r.Action == ledger.Reload:
		return l.checkReload(ctx, r) // Newer files make way for it.
	case !f.Rehearsal:
		return nil
	case r.Load.Withheld:
		q, err := m.keyed().AskOfReturn(ctx, f.Comparison)
		if q != nil {
			f.Forecast = new(r.Asked(m.Name, q))
		}
		return err
	}
	newest, err := l.newest()
	if err == nil {
		f.Forecast, err = l.objection(ctx, f.Comparison, newest, nil)
	}
	return err
}

// objection is that of the flow, given the newest file that the log has.
func (l log) objection(ctx context.Context, c *target.Comparison, newest newest, scrambled *question.Question) (*ledger.Entry, error) {
	horizon, err := l.horizon(newest, l.markedBy(c.Record))
	if err != nil {
		return nil, err
	}
	lapsed := l.snapshot != nil && l.snapshot.MarksLapsed()
	return l.keyed().Objection(ctx, c, keyed.Newest{ID: newest.arrival(), Order: newest.order, Last: l.last().arrival(), Horizon: horizon, Lapsed: lapsed}, scrambled)
}

func (l log) markedBy(r *ledger.Record) string {
	return delta.MarkedBy(l.snapshot, *r.Load.Merge, r.Load.Layout)
}

// planMerge puts a change file in a change. With once set it does no work that an earlier try has done.
func (m Mode) planMerge(ctx context.Context, c *delta.Change, r *ledger.Record, scrambled *question.Question, once bool) (e ledger.Entry, _ error) {
	l, load := m.logAt(c.Snapshot()), r.Load
	comparison := journal.PastAt(m.Env, l.snapshot, r).Comparison()
	defer comparison.Close()
	if before, err := l.mergedBefore(ctx, comparison); before != nil || err != nil {
		return *cmp.Or(before, &e), err
	}
	switch {
	case load.Withheld:
		return m.Superseded(r, "the table no longer records the earlier file with the same rows"), nil
	case load.Write.Setting != m.Setting():
		return m.Superseded(r, target.SettingsChanged), nil
	}
	newest, err := l.newestFor(ctx, r)
	if err != nil {
		return e, err
	}
	if reason, err := c.Gone(ctx, load.Files); reason != "" || err != nil {
		return m.Superseded(r, reason), err
	}
	if objection, err := l.objection(ctx, comparison, newest, scrambled); objection != nil || err != nil {
		return *cmp.Or(objection, &e), err
	}
	if reason, err := c.Admit(load.Layout, load.AddColumns); reason != "" || err != nil {
		return m.Superseded(r, reason), err
	}

	return l.commitMerge(ctx, c, r, newest, once)
}

// commitMerge merges a file to which nothing objects, and notes that in the log.
func (l log) commitMerge(ctx context.Context, c *delta.Change, r *ledger.Record, newest newest, once bool) (e ledger.Entry, err error) {
	m, load := l.Mode, r.Load
	did := event{Order: load.Write.Order, Behind: newest.isAfter(load.Write.Order), Restart: load.Merge.Restart, By: l.markedBy(r), Feed: keyed.ShownBy(r)}
	if did.Horizon, err = l.horizon(newest, did.By); err != nil {
		return e, err
	}
	if did.Restart {
		did.Horizon = ledger.Order{}
	}
	changes := delta.Merge{Changes: *load.Merge, Layout: load.Layout, Files: load.Files, Arrival: string(r.ID), Once: once, Remember: time.Duration(m.Table.RememberDeletes)}
	if did.Behind {
		changes.Outranks = l.outranks(did.Order)
	}
	if changes.Past, err = l.past(r); err != nil {
		return e, err
	}
	merged, err := c.Merge(ctx, changes)
	if err != nil {
		return e, m.explain(r, err)
	}
	if refusal := m.judge(r, merged); refusal != nil {
		c.Discard()
		return *refusal, nil
	}
	did.noteColumns(r, changes.Past, c.Columns())
	did.Unchanged, did.Marked = merged.Unchanged, merged.Marked
	did.Inserted, did.Updated, did.Deleted, did.Absent, did.Outranked = merged.Inserted, merged.Updated, merged.Deleted, merged.Absent, merged.Outranked
	own, err := did.appID(m.ofAttempt(txn.MergePrefix, r.Key))
	c.Txn(own, c.Version())
	if !did.Behind {
		c.LastingTxn(own, c.Version())
		if newest.appID != "" {
			c.Txn(newest.appID, newest.commit)
		}
	}
	txn.ListHolder(c, r, false)
	c.Txn(load.AppID, r.TxnVersion())
	if r.Action == ledger.Reload {
		c.Txn(l.txns.OfFile(r), r.TxnVersion())
	}
	return m.entry(r, did, c.Version()), err
}

// judge returns the entry of a file whose merge has shown that it must not be committed, or else nil.
func (m Mode) judge(r *ledger.Record, merged delta.Merged) *ledger.Entry {
	var q *question.Question
	switch {
	case merged.Refusal != "":
		return new(r.Entry(m.Name, ledger.Reject, merged.Refusal))
	case merged.Unsure != "":
		q = keyed.AskOfAbsent(merged.Unsure)
	case r.Load.Merge.Snapshot != "":
		q = m.AskOfFewRows(r, merged.Standing-merged.Deleted, merged.Standing, " of the current keys")
		if r.RowsRead == r.RowsRejected {
			q = m.AskOfFewRows(r, 0, merged.Standing, "")
		}
	}
	if q == nil {
		return nil
	}
	return new(m.Asked(r, q))
}

func (m Mode) explain(r *ledger.Record, err error) error {
	if !errors.Is(err, delta.ErrKeyTwice) {
		return err
	}
	if m.HidesValues() {
		err = delta.ErrKeyTwice
	}
	if r.Load.Mode == ledger.History {
		return fmt.Errorf("%w in versions that overlap, and lakedrop does not guess which is meant: check keys (%v), or mend those rows with the engine that changed them", err, r.Load.Merge.Keys)
	}
	return fmt.Errorf("%w, and lakedrop does not guess which row is meant: add to keys (%v) the column that tells them apart, "+
		"or undo the file that doubled them, or delete the surplus rows with another engine", err, r.Load.Merge.Keys)
}

// mergedBefore gives the entry that the log already holds for an attempt, or nil.
func (l log) mergedBefore(ctx context.Context, c *target.Comparison) (*ledger.Entry, error) {
	r := c.Record
	if l.snapshot == nil {
		return nil, nil
	}
	result, err := l.snapshot.Settled(ctx, delta.Append{AppID: r.Load.AppID, Version: r.TxnVersion(), ReadVersion: r.Load.ReadVersion})
	if err != nil || result.Status == "" {
		return nil, err
	}
	committed := r
	if result.Status == delta.Duplicate {
		version, _ := l.txns(r.Load.AppID)
		if committed, err = l.Reclaim(ctx, r, version); err != nil {
			return nil, err
		}
	}
	if committed != nil {
		for own := range l.merges(l.ofAttempt(txn.MergePrefix, committed.Key)) {
			did, err := own.event()
			return new(l.entry(r, did, own.commit)), err
		}
	}
	if result.Status == delta.Duplicate {
		if q, err := l.keyed().AskOfReturn(ctx, c); q != nil {
			return new(r.Asked(l.Name, q)), nil
		} else if err != nil {
			return nil, err
		}
	}
	return new(l.Logged(r, result)), nil
}

func (m Mode) entry(r *ledger.Record, did event, commit int64) ledger.Entry {
	e := r.Entry(m.Name, r.Verdict, r.Reason)
	e.TableVersion, e.RowsRemoved = &commit, did.Deleted
	if r.Load.Mode == ledger.History && !did.Restart {
		e.RowsRemoved = 0 // A deletion only ends a version.
	}
	e.RowsInserted, e.RowsUpdated, e.RowsDeleted = &did.Inserted, &did.Updated, &did.Deleted
	e.Warnings = append(e.Warnings, keyed.Outranked(r, did.Outranked)...)
	return e
}
