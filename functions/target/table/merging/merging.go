// Package merging is the mode in which a file's rows insert, update and delete by key. upload stages them, and each
// file is then merged by a commit of its own, where the order matters after all older ones.
package merging

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// Mode implements mode.Mode and target.Sequencer.
type Mode struct{ mode.Env }

func isMerge(r *ledger.Record) bool { return r.Kind == ledger.KindTable && r.Load.Mode == ledger.Merge }

// Merges reports whether an attempt has staged rows for a merge.
func Merges(r *ledger.Record) bool { return isMerge(r) && mode.HasRows(r) }

// inTurn reports whether the flow's files wait for older ones.
func (m Mode) inTurn() bool { return m.Table != nil && m.Table.InTurn() }

// Begin implements mode.Mode. A later attempt keeps the place that its file has taken from a rejected one.
func (m Mode) Begin(r *ledger.Record, earlier []*ledger.Record) {
	m.BeginOrder(r, earlier)
	r.Load.Write.Group = txn.MergeGroup
	for _, before := range earlier {
		if isMerge(before) && before.Action != ledger.Undo {
			r.Load.Write.Order.Modified, r.Closes = before.Load.Write.Order.Modified, before.Closes
		}
	}
}

// Read implements mode.Mode.
func (m Mode) Read(ctx context.Context, f *mode.File) error {
	r := f.Record
	// Where nothing says which of two rows wins, a file must not give a key two values.
	var keys *repeat.Keys
	var watch func() repeat.Visit
	if r.Action == "" && len(m.Table.SequenceBy) == 0 && m.Table.RepeatedKeys == "" && !m.Answered(r, question.SequenceBy) {
		keys = &repeat.Keys{Names: m.Table.Keys}
		watch = keys.Start
		defer keys.Close()
	}
	result, err := f.Convert(ctx, watch, func(result convert.Result) {
		if refusal := m.Place(r, result.PathValues); refusal != "" {
			r.Verdict, r.Reason = ledger.Reject, refusal
		}
		f.WithholdIfKnown()
	})
	if err == nil && r.Action == "" {
		err = m.screen(ctx, f, result, keys)
	}
	if err != nil {
		return err
	}
	r.Load.Merge = result.Changes
	if order := &r.Load.Write.Order; order.Path == "" {
		// A file that was refused as a whole needs its place too, for those that wait for it.
		order.Path = m.PathOf(r.FirstName())
		*order = m.Valued(*order)
	}
	if err := m.takePlaceOfRejected(ctx, r); err != nil || !mode.HasRows(r) {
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
		q, err := m.askOfReturn(ctx, f.Comparison)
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

// objection returns the entry of a file that is, or may be, older than the newest one, or else nil.
// scrambled, unless nil, is what its place in the line asks.
func (l log) objection(ctx context.Context, c *target.Comparison, newest newest, scrambled *question.Question) (*ledger.Entry, error) {
	r := c.Record
	q, err := l.askOfTurn(ctx, c, newest)
	switch q = cmp.Or(q, scrambled); {
	case err != nil:
		return nil, err
	case q != nil:
		return new(r.Asked(l.Name, q)), nil
	case !l.inTurn() || r.Force && r.Action == "" || newest.arrival() == r.ID || !newest.isAfter(r.Load.Write.Order):
		return nil, nil
	}
	return new(r.Entry(l.Name, ledger.Reject,
		fmt.Sprintf("it is older than %s (%s), which has been applied, so it could overwrite newer changes", newest.order.Path, newest.arrival()))), nil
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
		return m.Superseded(r, mode.SettingsChanged), nil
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

	did := event{Order: load.Write.Order, Behind: newest.isAfter(load.Write.Order)}
	changes := delta.Merge{Changes: *load.Merge, Layout: load.Layout, Files: load.Files, Arrival: string(r.ID), Once: once}
	if did.Behind {
		changes.Outranks = l.outranks(did.Order)
	}
	merged, err := c.Merge(ctx, changes)
	if err != nil {
		return e, m.explain(r, err)
	}
	if merged.Refusal != "" {
		c.Discard()
		return r.Entry(m.Name, ledger.Reject, merged.Refusal), nil
	}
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

func (m Mode) explain(r *ledger.Record, err error) error {
	if !errors.Is(err, delta.ErrKeyTwice) {
		return err
	}
	if m.HidesValues() {
		err = delta.ErrKeyTwice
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
		if q, err := l.askOfReturn(ctx, c); q != nil {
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
	e.RowsInserted, e.RowsUpdated, e.RowsDeleted = &did.Inserted, &did.Updated, &did.Deleted
	if did.Outranked > 0 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("%s changed nothing, since the table has a newer version by %s", target.Count(did.Outranked, "row"), r.Load.Merge.SequenceBy))
	}
	return e
}
