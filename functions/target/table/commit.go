package table

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// planned reports whether a record may remove rows, so that its part of a commit is planned from the table as it then is.
func planned(r *ledger.Record) bool {
	return r.Action == ledger.Undo || commits(r) && (r.Load.Write != nil || r.Action == ledger.Reload || r.Load.Replaces != "" && !r.Load.Withheld)
}

func asRefusal(err error) (string, bool) {
	refusal, refused := errors.AsType[target.RefusalError](err)
	return refusal.Reason, refused
}

// applyPlanned commits the records one after the other, oldest first. Only own's failure is returned:
// the others meet theirs again at their own events.
func (t *Target) applyPlanned(ctx context.Context, table *delta.Table, own *ledger.Record, batch []*ledger.Record, queue target.Queue) (failure error) {
	slices.SortStableFunc(batch, func(a, b *ledger.Record) int { return orderOf(a).Compare(orderOf(b)) })
	others := &otherSettings{Target: t}
	for len(batch) > 0 && ctx.Err() == nil {
		events, err := t.commitSome(ctx, table, batch, others)
		_, blocked := asRefusal(err)
		if err != nil && !blocked && len(batch) > 1 {
			// The fault may be another file's.
			events, err = t.commitSome(ctx, table, batch[:1], others)
		}
		done := batch[:max(len(events), 1)]
		if batch = batch[len(done):]; err == nil {
			err = t.Each(len(done), func(i int) error { return queue.Settle(ctx, done[i], t.entry(done[i], events[i])) })
			t.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
		}
		if slices.Contains(done, own) {
			failure = err
		}
		if blocked {
			// More are likely to be, and each would try all the others.
			batch = slices.DeleteFunc(batch, func(r *ledger.Record) bool { return r != own })
		}
	}
	if failure == nil && slices.Contains(batch, own) {
		return ctx.Err()
	}
	return failure
}

func orderOf(r *ledger.Record) ledger.Order {
	if r.Load.Write != nil {
		return r.Load.Write.Order
	}
	return ledger.Order{Modified: r.Source.Modified, Path: r.Source.Key}
}

// commitSome makes one commit of the first records, and returns their events. Files that only add
// rows to different groups share it. One that removes any has it to itself, so that it can be undone.
func (t *Target) commitSome(ctx context.Context, table *delta.Table, batch []*ledger.Record, others *otherSettings) (events []*event, err error) {
	_, err = table.Change(ctx, func(c *delta.Change) error {
		events = nil
		groups := map[string]bool{}
		for _, r := range batch {
			if groups[groupOf(r)] {
				return nil
			}
			p, err := t.newPlanner(c.Snapshot(), r, others)
			if err != nil {
				return err
			}
			if e := p.journal.decided(r); e != nil {
				events = append(events, e)
				continue
			}
			pl, err := p.decide(ctx)
			if reason, refused := asRefusal(err); refused && r.Action != "" {
				// The table has changed since the command looked. A file can wait for its way out; an action ends.
				pl, err = p.newPlan(ledger.Skipped, reason), nil
			}
			alone := err != nil || len(pl.removals)+len(pl.restores) > 0
			if alone && len(events) > 0 {
				return nil
			}
			if err == nil {
				pl, err = p.enact(ctx, c, pl)
			}
			if err != nil {
				return err
			}
			events, groups[groupOf(r)] = append(events, &pl.event), true
			if alone {
				return nil
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

// enact puts a plan in the change, or one that supersedes the attempt if its data files no longer fit.
func (p *planner) enact(ctx context.Context, c *delta.Change, pl *plan) (*plan, error) {
	r := p.record
	reason, err := p.admit(ctx, c, pl)
	switch {
	case err != nil:
		return nil, err
	case reason != "":
		pl = p.newPlan(ledger.Superseded, reason)
	}
	if p.snapshot == nil && !pl.Outcome.Loaded() {
		return pl, nil // There is no log to hold its event.
	}
	if err := p.move(ctx, c, pl); err != nil {
		return nil, err
	}
	if pl.Outcome.Loaded() && !pl.swaps {
		listHolder(c, r, r.Load.Compared.Late)
	}
	c.Add(pl.add, string(r.ID))
	for _, appID := range sortedKeys(pl.txns) {
		c.Txn(appID, pl.txns[appID])
	}
	for _, appID := range pl.lasting {
		c.LastingTxn(appID, c.Version())
	}
	return pl, writeEvent(c, p.Name, groupOf(r), &pl.event)
}

// admit says why the files that a plan adds cannot join the table.
func (p *planner) admit(ctx context.Context, c *delta.Change, pl *plan) (reason string, err error) {
	load := p.record.Load
	switch {
	case !pl.Outcome.Loaded():
		return "", nil
	case load.Withheld:
		return "the version that it was a duplicate of no longer stands", nil
	}
	if reason = overtakenBy(c, p.record); reason != "" {
		return reason, nil
	}
	if reason, err = c.Gone(ctx, pl.add); reason != "" || err != nil {
		return reason, err
	}
	return c.Admit(load.Layout, load.AddColumns)
}

// snapshot returns the record's table as it is now, or nil if there is none.
func (t *Target) snapshot(ctx context.Context, r *ledger.Record) (*delta.Snapshot, error) {
	table, _, err := t.Stores.Delta(ctx, r.Load.Table)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Snapshot(ctx)
	if errors.Is(err, delta.ErrNoTable) {
		return nil, nil
	}
	return snapshot, err
}

// forecast says what a commit would now make of a record.
func (t *Target) forecast(ctx context.Context, r *ledger.Record, rehearsal bool) (ledger.Entry, error) {
	snapshot, err := t.snapshot(ctx, r)
	if err != nil {
		return ledger.Entry{}, err
	}
	p, err := t.newPlanner(snapshot, r, &otherSettings{Target: t, rehearsal: rehearsal})
	if err != nil {
		return ledger.Entry{}, err
	}
	p.orderOnly = !rehearsal && r.Action == "" && r.Load.Write != nil && !p.mayShrink()
	pl, err := p.decide(ctx)
	if err != nil {
		return ledger.Entry{}, err
	}
	e := t.entry(r, &pl.event)
	e.TableVersion = nil
	return e, nil
}
