package table

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Apply is the one commit driver. It takes the steps that own's mode gives it, and returns no failure but own's:
// the others meet theirs again at their own events.
func (t *Target) Apply(ctx context.Context, own *ledger.Record, queue target.Queue) (failure error) {
	name := t.Mode() // An attempt without an effect may still free the files that waited for it.
	if own.Kind != ledger.NoEffect {
		name = own.Load.Mode
	}
	d, turn, reached := &driver{Target: t, queue: queue}, t.mode(name).Turn(own, queue), false
	for {
		var step *mode.Step
		err := ctx.Err()
		if err == nil {
			step, err = turn.Next(ctx)
		}
		if step == nil && reached {
			t.Warn(ctx, "waiting files are left for their next try", err)
			return failure
		} else if step == nil {
			return cmp.Or(failure, err)
		}
		entries, err := d.take(ctx, step)
		isOwn := slices.ContainsFunc(step.Attempts[:max(len(entries), 1)], func(r *ledger.Record) bool { return r.Key == own.Key })
		err = turn.Done(ctx, entries, err)
		if isOwn {
			failure, reached = err, true
		}
	}
}

// driver is one call of Apply.
type driver struct {
	*Target
	queue target.Queue
	// ready is the URL of the table that has been probed, and has the flow's properties.
	ready string
}

// take commits a step and settles its attempts. If it returns their entries, its error is about settling them.
func (d *driver) take(ctx context.Context, step *mode.Step) ([]ledger.Entry, error) {
	if step.Plan == nil {
		return []ledger.Entry{step.Outcome}, d.settle(ctx, step, []ledger.Entry{step.Outcome})
	}
	url := step.Attempts[0].Load.Table
	table, folder, err := d.Stores.Delta(ctx, url)
	if err == nil && d.ready != url {
		err = d.Stores.Probe(ctx, folder)
	}
	if err == nil {
		err = d.ensureProperties(ctx, table, url)
	}
	if err != nil {
		return nil, err
	}
	entries, err := d.commit(ctx, table, step)
	if err != nil {
		return nil, err
	}
	err = d.settle(ctx, step, entries)
	d.Warn(ctx, "the table's properties are left for a later commit", d.ensureProperties(ctx, table, url))
	d.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
	return entries, err
}

// ensureProperties gives the table the flow's, as soon as there is a table.
func (d *driver) ensureProperties(ctx context.Context, table *delta.Table, url string) error {
	if d.ready != url && d.Table != nil && d.Table.URL == url && len(d.Table.Properties) > 0 {
		if ensured, err := table.Ensure(ctx, d.Table.Properties); ensured == nil || err != nil {
			return err
		}
	}
	d.ready = url
	return nil
}

func (d *driver) commit(ctx context.Context, table *delta.Table, step *mode.Step) (entries []ledger.Entry, err error) {
	if step.Large {
		release, err := d.Admit(ctx, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	var failedAt int64 = -1
	plan := func(c *delta.Change) (err error) {
		c.Limit(d.RowBudget())
		if entries, err = step.Plan(ctx, c); err != nil {
			failedAt = c.Version()
		} else if c.Creates() && d.Table != nil && d.Table.Properties[delta.FeedProperty] == "true" {
			// A feed that starts later could not be read from the table's first version.
			err = c.SetProperties(d.Table.Properties)
		}
		return err
	}
	_, err = table.Change(ctx, plan)
	if failedAt >= 0 {
		// A racing call may have committed the same attempt, and removed its files under this one.
		if now, _ := table.Snapshot(ctx); now != nil && now.Version() >= failedAt {
			_, err = table.Change(ctx, plan)
		}
	}
	return entries, err
}

func (d *driver) settle(ctx context.Context, step *mode.Step, entries []ledger.Entry) error {
	return d.Each(len(entries), func(i int) error {
		if step.Decided != nil {
			if err := step.Decided(ctx, entries[i]); err != nil {
				return err
			}
		}
		return d.queue.Settle(ctx, step.Attempts[i], entries[i])
	})
}
