package sqltable

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func (e *editor) objectToMerge(ctx context.Context, scrambled *question.Question) (*ledger.Entry, error) {
	r, flow := e.record, e.keyed()
	c := &target.Comparison{Conversion: target.Conversion{Env: e.Env, Record: r, Settings: e.Loading()}, Past: past{e.Env, e.table}, Layout: r.Load.Layout}
	defer c.Close()
	switch _, known, err := e.table.LoadedBy(ctx, lineOf(r)); {
	case err != nil:
		return nil, err
	case known:
		q, err := flow.AskOfReturn(ctx, c)
		if q != nil {
			return new(e.Asked(r, q)), nil
		}
		return new(r.Entry(e.Name, ledger.Duplicate, target.LoadedBefore)), err
	case r.Load.Withheld:
		return new(e.Superseded(r, "the table no longer records the earlier file with the same rows")), nil
	}
	if objection, err := flow.Objection(ctx, c, e.before.newest(), scrambled); objection != nil || err != nil {
		return objection, err
	}
	order := r.Load.Write.Order
	switch {
	case r.Force || !e.before.newest().IsAfter(order):
	case e.before.Unremembered.Path != "" && order.Compare(e.before.Unremembered) < 0, order.Modified.Before(e.forgotten()):
		return new(r.Entry(e.Name, ledger.Reject, fmt.Sprintf("it is older than %s (%s), which has been applied, and than deletions that are not remembered, "+
			"so it could bring deleted rows back", e.before.Order.Path, e.before.Newest))), nil
	}
	return nil, nil
}

// forgotten is the time before which deletions no longer count.
func (e *editor) forgotten() time.Time {
	span := time.Duration(e.Database.RememberDeletes)
	if now := time.Now().UTC().Add(-span); span > 0 && now.After(e.before.Forgotten) {
		return now
	}
	return e.before.Forgotten
}

func (e *editor) merge(did *fact) (err error) {
	r, after := e.record, &did.After
	merge := database.Merge{Changes: *r.Load.Merge, Rows: e.rows, Remember: time.Duration(e.Database.RememberDeletes), Forced: r.Force}
	if did.Behind = e.before.newest().IsAfter(did.Order) && !merge.Restart; did.Behind {
		merge.Rank = func(c database.Change) (newer, more bool, _ error) {
			f, err := factOf(c)
			newer = e.Valued(f.Order).Compare(did.Order) > 0
			return newer, newer || f.Behind, err
		}
	} else {
		after.Newest, after.Order = r.ID, did.Order
	}
	if len(merge.SequenceBy) == 0 {
		after.Unremembered = after.Order
	}
	if merge.Restart {
		err = e.edit.Clear()
	}
	if err == nil {
		did.Merged, err = e.edit.Merge(merge)
	}
	did.Removed, after.Last, after.Snapshot, after.Forgotten = e.edit.Removed(), r.ID, nil, e.forgotten()
	return err
}

func askOfAbsent(column string) *question.Question {
	return question.Ask(question.AbsentKeys, fmt.Sprintf("a record leaves out %s, and the row of its key has a value there", column),
		question.Set("the value is to be cleared", "table.absent_keys", string(config.NullAbsentKeys)),
		question.Set("it is to be kept", "table.absent_keys", string(config.KeepAbsentKeys)))
}
