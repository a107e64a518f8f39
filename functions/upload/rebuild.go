package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Reload has each file reloaded, in the order that the flow needs. each waits for the outcome, and
// reports whether the table has all that it should have of that file.
//
// Where a merge's table lacks some of the files, this rebuilds it: newer files are taken back, and
// merged again in their turn. A note holds new files up until that is done, and the next call goes on from it.
func Reload(ctx context.Context, f *flow.Flow, ids []ledger.ID, q Request, each func(ledger.ID) bool) error {
	ids, err := withoutGaps(ctx, f, ids, q.Force)
	if err != nil {
		return err
	}
	r, err := planRebuild(ctx, f, ids, q)
	if err != nil {
		return err
	}
	var refusal error
	if r.note != nil && !q.DryRun {
		refusal = r.begin(ctx)
		if target.IsRefusal(refusal) {
			r.Files = slices.DeleteFunc(r.Files, func(id ledger.ID) bool { return !slices.Contains(r.note.TakenBack, id) })
		} else if refusal != nil {
			return refusal
		}
	}
	for _, id := range r.Files {
		switch done := each(id); {
		case ctx.Err() != nil:
			return ctx.Err()
		case !done && r.note != nil && !q.Force && !q.DryRun:
			return errors.Join(refusal, fmt.Errorf("the rebuild of flow %s has stopped at %s: mend the cause and run the reload again, "+
				"or add --force to go on without the files that fail", f.Name, id))
		}
	}
	if r.note == nil || q.DryRun {
		return nil
	}
	return errors.Join(refusal, f.Ledger.EndRebuild(ctx))
}

type rebuild struct {
	target.Arrangement
	flow   *flow.Flow
	target target.Rebuilder
	// note is nil if the reload is no rebuild.
	note *ledger.Rebuild
}

// planRebuild writes nothing.
func planRebuild(ctx context.Context, f *flow.Flow, ids []ledger.ID, q Request) (r rebuild, err error) {
	r = rebuild{Arrangement: target.Arrangement{Files: ids}, flow: f}
	if r.target, _ = kinds.Of(f).(target.Rebuilder); r.target == nil {
		return r, nil
	}
	if r.note, err = f.Ledger.Rebuild(ctx, f.Table.URL); err != nil {
		return r, err
	}
	if r.note != nil {
		ids = slices.Concat(ids, r.note.TakenBack)
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	loads := make([]*ledger.Record, len(ids))
	err = f.Each(len(ids), func(i int) error {
		file, err := storyOf(ctx, f, ids[i])
		loads[i] = file.lastLoad()
		return err
	})
	if err != nil {
		return r, err
	}
	lacking, err := r.target.Arrange(ctx, slices.DeleteFunc(loads, func(load *ledger.Record) bool { return load == nil }), q.Force)
	if err != nil || len(lacking.Files) == 0 && r.note == nil {
		return r, err
	}
	r.Arrangement = lacking
	if len(r.Newer) > 0 {
		err = r.rehearse(ctx, q)
	}
	if q.DryRun {
		r.Files = slices.DeleteFunc(r.Files, func(id ledger.ID) bool { return slices.Contains(r.Newer, id) })
	}
	if r.note == nil {
		r.note = &ledger.Rebuild{Table: f.Table.URL, Began: time.Now().UTC(), Since: r.Since}
	}
	if len(r.Files) > 0 && r.Since.Before(r.note.Since) {
		r.note.Since = r.Since
	}
	return r, err
}

// rehearse makes sure that no file is taken back for a rebuild that could not end.
func (r rebuild) rehearse(ctx context.Context, q Request) error {
	q.DryRun = true
	for _, id := range r.Files {
		newer := slices.Contains(r.Newer, id)
		if q.Force && !newer {
			continue
		}
		answer, err := Ask(ctx, r.flow, id, q)
		if target.IsRefusal(err) {
			continue // The table has it.
		}
		if err == nil && answer.Forecast != nil && answer.Forecast.Outcome == ledger.Reject {
			err = errors.New(answer.Forecast.Reason)
		}
		way := "add --force to go on without it"
		if newer {
			way = "rebuild into another new table"
		}
		if err != nil {
			return fmt.Errorf("nothing has changed, since the rebuild could not load %s: %w; mend that, or %s", id, err, way)
		}
	}
	return nil
}

func (r rebuild) begin(ctx context.Context) error {
	note := *r.note
	note.TakenBack = slices.Concat(note.TakenBack, r.Newer)
	if err := r.flow.Ledger.NoteRebuild(ctx, note); err != nil {
		return err
	}
	for _, id := range r.Newer {
		if err := r.target.TakeBack(ctx, id); err != nil {
			return err
		}
		r.note.TakenBack = append(r.note.TakenBack, id)
	}
	return nil
}

// lastLoad returns the last attempt that has loaded rows, or nil if there is none or an undo has followed.
func (s story) lastLoad() (load *ledger.Record) {
	for i, e := range s.ended {
		if e.Outcome == ledger.Undone {
			load = nil
		} else if e.Outcome.Loaded() {
			load = s.records[i]
		}
	}
	return load
}

// mayLack reports whether the table may lack rows that the file has loaded. A rebuild needs those of a dismissed file too.
func (a attempt) mayLack(file story) bool {
	load := file.lastLoad()
	_, rebuilds := a.target.(target.Rebuilder)
	return load != nil && (load.Destination() != a.record.Destination() || rebuilds)
}
