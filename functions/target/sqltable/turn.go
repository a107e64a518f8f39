package sqltable

import (
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/database"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// keyed is the flow as its line and its questions see it.
func (t *Target) keyed() keyed.Flow {
	f := keyed.Flow{Env: t.Env, Kind: ledger.KindDatabase, Write: &config.Write{}, Setting: t.setting(), Newest: t.readNewest}
	if t.Database != nil {
		f.Write = &t.Database.Write
	}
	return f
}

// setting hashes the settings that decide what a file does.
func (t *Target) setting() string {
	d := t.Database
	if d == nil {
		return ""
	}
	server, _, _ := strings.Cut(d.URL, "?")
	return ledger.Digest(append([]string{server, d.Table, string(d.Mode), d.OrderBy, d.SequenceBy.String(), d.DeleteWhen, string(d.AbsentKeys)}, d.Keys...)...)[:16]
}

func (t *Target) readNewest(ctx context.Context) (keyed.Newest, error) {
	table, err := database.Open(ctx, t.Database.Place(), t.Stores.Settings())
	if err != nil {
		return keyed.Newest{}, err
	}
	s, err := t.standing(ctx, table)
	return s.newest(), err
}

// edits reports whether an attempt has rows that merge or replace.
func edits(r *ledger.Record) bool {
	return r.Kind == ledger.KindDatabase && r.Load.Mode != ledger.Append && target.HasRows(r)
}

// takeTurn is Apply where files have an order. It returns no failure but own's: the others meet theirs again at their own events.
func (t *Target) takeTurn(ctx context.Context, own *ledger.Record, queue target.Queue) (failure error) {
	turn, reached := t.keyed().Turn(own, queue), false
	for {
		step, err := turn.Next(ctx)
		if step == nil && reached {
			t.Warn(ctx, "waiting files are left for their next try", err)
			return failure
		} else if step == nil {
			return err
		}
		outcome, err := t.take(ctx, turn, step, queue)
		if err = turn.Done(ctx, outcome, err); step.Record.Key == own.Key {
			failure, reached = err, true
		}
	}
}

// take applies an attempt and settles it.
func (t *Target) take(ctx context.Context, turn *keyed.Turn, step *keyed.Step, queue target.Queue) (_ ledger.Outcome, err error) {
	r, e := step.Record, step.Ended
	if e == nil {
		if e = new(ledger.Entry); edits(r) {
			*e, err = t.edit(ctx, turn, step)
		} else {
			*e, err = t.conclude(ctx, r)
		}
		if err == nil && turn.Merges(r) {
			err = turn.NoteOutcome(ctx, r, e.Outcome)
		}
	}
	if err == nil {
		err = queue.Settle(ctx, r, *e)
	}
	if err == nil && edits(r) {
		t.removeRows(ctx, r)
	}
	return e.Outcome, err
}

// applyOlder gives the snapshots that wait beside a newer one their turn first. They would otherwise be skipped.
func (t *Target) applyOlder(ctx context.Context, own *ledger.Record, queue target.Queue) {
	waiting, err := queue.Waiting(ctx)
	t.Warn(ctx, "waiting files are left for their next try", err)
	byOrder := func(a, b *ledger.Record) int { return target.OrderOf(a).Compare(target.OrderOf(b)) }
	waiting = slices.DeleteFunc(waiting, func(r *ledger.Record) bool { return !edits(r) || r.Load.Mode != ledger.Replace || byOrder(r, own) >= 0 })
	for _, r := range slices.SortedFunc(slices.Values(waiting), byOrder) {
		if t.takeTurn(ctx, r, queue) != nil {
			return // Its own event meets the failure again, and notes it.
		}
	}
}
