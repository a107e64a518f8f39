package sqltable

import (
	"context"
	"maps"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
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
	return flow.Objection(ctx, c, e.before.newest(), scrambled)
}

func (e *editor) merge(did *fact) (err error) {
	r, after := e.record, &did.After
	merge := database.Merge{Changes: *r.Load.Merge, Rows: e.rows, Remember: time.Duration(e.Database.RememberDeletes), Forced: r.Force, Queued: e.Database.Queued}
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
		after.Horizon = after.Order
	}
	if shown := keyed.ShownBy(r); shown != (keyed.Shown{}) {
		after.Feeds = map[string]ledger.Feed{}
		maps.Copy(after.Feeds, e.before.Feeds)
		after.Feeds[e.Name] = shown.After(after.Feeds[e.Name], r.ID)
	}
	if merge.Restart {
		err = e.edit.Clear()
	}
	if err == nil {
		did.Merged, err = e.edit.Merge(merge)
	}
	did.Removed, after.Last, after.Snapshot, after.Lapsed = e.edit.Removed(), r.ID, nil, after.Lapsed || did.Lapsed
	return err
}
