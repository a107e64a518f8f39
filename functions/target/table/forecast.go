package table

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// keepOut skips a file that was undone and has stayed in the source, which only the log knows once
// the work area has been pruned, and the rest of one that has been replaced.
func (c *conversion) keepOut(ctx context.Context) (bool, error) {
	r := c.Record
	if r.Load.Only != "" && txnsOf(c.snapshot).isSet(goneTxn(r.ID)) {
		r.Verdict, r.Reason = ledger.Skipped, replacedReason
		return true, nil
	}
	if r.Attempt > 1 || r.Archive != "" || c.Source == nil {
		return false, nil
	}
	if hasTxn(c.snapshot, c.table.undoneMark(r)) {
		r.Verdict, r.Reason = ledger.Skipped, "it was undone; to load it after all, send it again"
		return true, nil
	}
	if !hasTxn(c.snapshot, freedPrefix+r.Load.AppID) {
		return false, nil
	}
	return c.SkipCopyOfUndone(ctx, func(was *ledger.Record) (bool, error) { return hasTxn(c.snapshot, c.table.undoneMark(was)), nil })
}

// anticipate completes a record that may remove rows, and settles at once what need not wait for a
// commit, so that a file which changes nothing leaves no data file behind.
func (c *conversion) anticipate(ctx context.Context, result convert.Result) error {
	r := c.Record
	if merges(r) {
		r.Load.Merge = result.Changes
		return c.anticipateMerge(ctx)
	}
	if !planned(r) {
		return nil
	}
	var err error
	if r.Action == ledger.Reload {
		r.Load.Reading, err = c.table.reading(r.Given)
	}
	if r.Load.Write != nil {
		err = errors.Join(err, countScopes(r, result))
	}
	if err != nil {
		return err
	}
	e, err := c.table.forecast(ctx, r, c.Rehearsal)
	c.forecast = &e
	_, refused := asRefusal(err)
	switch {
	case refused && r.Action == "" && !c.Rehearsal:
		return nil // The file waits for its way out with its data files, and is not read again and again.
	case err != nil || e.Outcome.Loaded():
		return err
	case r.Action == ledger.Reload && e.Outcome != ledger.Reject:
		return target.MootError{Reason: e.Reason}
	case c.Rehearsal:
		return nil
	case e.Outcome == ledger.Duplicate:
		// It still has to move the mark.
		r.Load.Withheld = true
	case e.Question != nil && e.Question.Key == question.MaxShrink && r.Action == "":
		// It may shrink the table less once the files before it are in.
		if busy, err := c.othersUnderWay(ctx); busy || err != nil {
			return err
		}
		fallthrough
	case e.Question != nil:
		r.Ask(e.Question)
	default:
		r.Verdict, r.Reason = e.Outcome, e.Reason
	}
	c.dropFiles(ctx)
	return nil
}

func (c *conversion) othersUnderWay(ctx context.Context) (bool, error) {
	for _, stage := range []ledger.Stage{ledger.Listed, ledger.Staged} {
		for waiting, err := range c.Ledger.Markers(ctx, stage) {
			if err != nil || waiting.ID != c.Record.ID {
				return true, err
			}
		}
	}
	return false, nil
}
