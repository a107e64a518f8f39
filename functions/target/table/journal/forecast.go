package journal

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// forecast says what a commit would now make of a record.
func forecast(ctx context.Context, env mode.Env, r *ledger.Record, rehearsal bool, rules Rules) (ledger.Entry, error) {
	snapshot, err := env.Latest(ctx, r.Load.Table)
	if err != nil {
		return ledger.Entry{}, err
	}
	p, err := newPlanner(env, snapshot, r)
	if err != nil {
		return ledger.Entry{}, err
	}
	p.Rehearsal, p.Early = rehearsal, !rehearsal
	pl, err := p.decide(ctx, rules)
	if err != nil {
		return ledger.Entry{}, err
	}
	e := p.entry(&pl.Event)
	e.TableVersion = nil
	return e, nil
}

// Anticipate decides at once what need not wait for a commit, so that a file which changes nothing leaves no data file behind.
func Anticipate(ctx context.Context, env mode.Env, f *mode.File, rules Rules) error {
	r := f.Record
	if r.Action == ledger.Reload {
		if err := env.NoteReadUnder(r); err != nil {
			return err
		}
	}
	e, err := forecast(ctx, env, r, f.Rehearsal, rules)
	switch f.Forecast = &e; {
	case target.IsRefusal(err) && r.Action == "" && !f.Rehearsal:
		// The file waits for its way out with its data files, and is not read again and again.
	case err != nil || e.Outcome.Loaded():
		return err
	case r.Action == ledger.Reload && e.Outcome != ledger.Reject:
		return target.MootError{Reason: e.Reason}
	case f.Rehearsal:
	case e.Outcome == ledger.Duplicate:
		r.Load.Withheld = true // It still makes the version as new as itself.
	case e.Question != nil && e.Question.Key == question.MaxShrink && r.Action == "":
		// It may shrink the table less once the files before it are in.
		if busy, err := othersUnderWay(ctx, f); busy || err != nil {
			return err
		}
		fallthrough
	case e.Question != nil:
		r.Ask(e.Question)
	default:
		r.Verdict, r.Reason = e.Outcome, e.Reason
	}
	return nil
}

func othersUnderWay(ctx context.Context, f *mode.File) (bool, error) {
	for _, stage := range []ledger.Stage{ledger.Listed, ledger.Staged} {
		for waiting, err := range f.Ledger.Markers(ctx, stage) {
			if err != nil || waiting.ID != f.Record.ID {
				return true, err
			}
		}
	}
	return false, nil
}

// PlanUndo completes the record of the undo of an appended file or of a version, and says what it would come to.
func PlanUndo(ctx context.Context, env mode.Env, r *ledger.Record) (ledger.Entry, error) {
	snapshot, err := env.Latest(ctx, r.Load.Table)
	if err != nil {
		return ledger.Entry{}, err
	}
	past, err := lookAt(env, snapshot, r).footprintOf(ctx, r.ID)
	if err != nil {
		return ledger.Entry{}, err
	}
	r.Load.Mode, r.Load.Write = ledger.Append, nil
	if past.group != "" {
		r.Load.Mode, r.Load.Write = ledger.Replace, &ledger.Write{Group: past.group}
	}
	return forecast(ctx, env, r, true, decideUndo)
}
