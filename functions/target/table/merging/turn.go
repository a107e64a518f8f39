package merging

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// errOutrun ends a call that has merged for nothing. The call that came first takes its files along,
// so that racing calls waste one merge each, and not the whole line.
var errOutrun = errors.New("another call is merging the flow's files")

// turn makes a commit of each step of the flow's turn.
type turn struct {
	Mode
	line *keyed.Turn
	// current is the attempt of the last step.
	current *ledger.Record
}

// Turn implements mode.Mode.
func (m Mode) Turn(own *ledger.Record, queue target.Queue) mode.Turn {
	return &turn{Mode: m, line: m.keyed().Turn(own, queue)}
}

// Next implements mode.Turn.
func (t *turn) Next(ctx context.Context) (*mode.Step, error) {
	next, err := t.line.Next(ctx)
	if next == nil {
		return nil, err
	}
	if t.current = next.Record; next.Ended != nil {
		return &mode.Step{Attempts: []*ledger.Record{next.Record}, Outcome: *next.Ended}, nil
	}
	return t.step(next.Record, next.Scrambled), nil
}

func (t *turn) step(r *ledger.Record, scrambled *question.Question) *mode.Step {
	step := t.Verdict(r)
	if isMerge(r) {
		step.Decided = func(ctx context.Context, e ledger.Entry) error { return t.line.NoteOutcome(ctx, r, e.Outcome) }
	}
	if !mode.NeedsLog(r) {
		return step
	}
	first := int64(-1)
	step.Large, step.Plan = true, func(ctx context.Context, c *delta.Change) (_ []ledger.Entry, err error) {
		if first < 0 {
			first = c.Version()
		}
		var e ledger.Entry
		outrun := t.Source != nil && r.Action != ledger.Undo && t.logAt(c.Snapshot()).last().commit >= first
		if r.Action == ledger.Undo {
			e, err = t.planUndo(ctx, c, r)
		} else {
			e, err = t.planMerge(ctx, c, r, scrambled, outrun)
		}
		switch {
		case target.IsRefusal(err):
			c.Discard()
			e, err = r.Entry(t.Name, ledger.Skipped, err.Error()), nil
		case outrun && errors.Is(err, delta.ErrConflict):
			err = errOutrun
		case outrun && e.TableVersion != nil && *e.TableVersion != c.Version():
			t.line.Stop()
		}
		return []ledger.Entry{e}, err
	}
	return step
}

// Done implements mode.Turn.
func (t *turn) Done(ctx context.Context, entries []ledger.Entry, err error) error {
	switch {
	case errors.Is(err, errOutrun):
		t.line.Stop()
		return nil
	case err != nil:
		return t.line.Done(ctx, "", err)
	case isMerge(t.current):
		t.Warn(ctx, "staged files remain", t.removeStaged(ctx, t.current))
	}
	return t.line.Done(ctx, entries[0].Outcome, nil)
}

func (t *turn) removeStaged(ctx context.Context, r *ledger.Record) error {
	folder, err := t.Stores.Folder(ctx, r.Load.Table)
	if err != nil {
		return err
	}
	return t.Each(len(r.Load.Files), func(i int) error { return folder.Delete(ctx, r.Load.Files[i].Key, "") })
}
