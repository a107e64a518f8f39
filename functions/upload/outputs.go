package upload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/outputs"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// branch returns an output's next attempt, at the bytes that this one reads. It joins this one's record in place of being run.
func (a attempt) branch(output *flow.Flow, earlier []*ledger.Record) attempt {
	r := a.record
	own := newAttempt(output, r.Source, earlier)
	own.whole, own.record.Time, own.record.Given = r, r.Time, r.Given
	own.record.From, own.record.Flaw = r.From, r.Flaw
	own.setParts(r.Parts)
	own.setControl(r.Control)
	return own
}

// join adds an output's attempt to the record of its file.
func (a attempt) join() Answer {
	a.whole.Split.Branches = append(a.whole.Split.Branches, ledger.Branch{Output: a.flow.OutputName(), Record: a.record})
	return Answer{Key: a.record.Key}
}

// branchAll gives each output a share in the attempt at a file that has simply arrived.
func (a attempt) branchAll(ctx context.Context) (err error) {
	if r := a.record; r.Split == nil || r.Replay {
		return nil
	}
	for _, output := range a.flow.OutputFlows {
		var earlier []*ledger.Record
		// Rehearsals and first attempts have none.
		if a.record.Attempt > 1 {
			if earlier, err = output.Ledger.Records(ctx, a.record.ID); err != nil {
				return err
			}
		}
		a.branch(output, earlier).join()
	}
	return nil
}

// askOutputs is act for a flow with outputs. Each says what it has to do, and a refusal by one starts none.
func (a attempt) askOutputs(ctx context.Context, file story, q Request) (Answer, error) {
	r := a.record
	_, ended := file.standing()
	switch open := ended.Outcome == ledger.Reject || ended.Outcome == ledger.Partial; {
	case q.Action == ledger.Undo:
		r.Verdict, r.Move = ledger.Undone, ledger.Move{Source: r.Source}
	case ended.Outcome == ledger.Undone || ended.Outcome == ledger.Dismissed && q.Action != ledger.Reload:
		return Answer{}, moot("it is %s", ended.Outcome)
	case q.Action == ledger.Dismiss && !open:
		return Answer{}, moot("it has no rejected rows: its outcome is %s", ended.Outcome)
	case q.Action == ledger.Dismiss:
		r.Verdict, r.Move = ledger.Dismissed, ledger.Move{Source: r.Source}
	case q.Action == ledger.Reload && !file.hasLoaded():
		return Answer{}, moot("it has loaded no rows: its outcome is %s", ended.Outcome)
	case q.Action == "" && (ended.Outcome == ledger.Processed && !q.Force || ended.Outcome == ledger.Duplicate):
		return Answer{}, nil
	default:
		r.Replay, r.Split.Rest = true, q.Action == "" && file.hasLoaded()
		if r.Split.Rest {
			r.Split.Strays = file.strays()
		}
		return a.readAgain(ctx, file, q)
	}
	forecasts, err := a.branchEach(ctx, file, q)
	switch {
	case err != nil:
		return Answer{}, err
	case q.DryRun:
		return Answer{Forecast: new(outputs.Sum(a.flow.Name, r, forecasts))}, nil
	}
	return a.start(ctx)
}

// branchEach puts a request to each output. It returns the forecasts of a dry run that reads nothing.
func (a attempt) branchEach(ctx context.Context, file story, q Request) (forecasts []ledger.Entry, _ error) {
	r := a.record
	_, ended := file.standing()
	var nothing error
	for _, output := range a.flow.OutputFlows {
		own, err := storyOf(ctx, output, r.ID)
		if err != nil && !errors.Is(err, ErrUnknownID) {
			return nil, err
		}
		if len(own.ended) < len(own.records) {
			return nil, fmt.Errorf("output %s is still at work on it: let lakedrop run finish that first", output.OutputName())
		}
		branch := a.branch(output, own.records)
		branch.record.Action, branch.record.Force = q.Action, q.Force
		answer, err := branch.follow(ctx, own, file, q, ended)
		if errors.As(err, new(target.MootError)) {
			nothing = cmp.Or(nothing, err)
		} else if err != nil {
			return nil, fmt.Errorf("output %s: %w", output.OutputName(), err)
		} else if answer.Forecast != nil {
			answer.Forecast.Output = output.OutputName()
			forecasts = append(forecasts, *answer.Forecast)
		}
	}
	// An output that has only been held back has nothing to undo.
	undoes := slices.ContainsFunc(r.Split.Branches, func(b ledger.Branch) bool { return b.Record.Action == ledger.Undo }) ||
		slices.ContainsFunc(forecasts, func(e ledger.Entry) bool { return e.Action == ledger.Undo })
	if q.Action == ledger.Undo && !undoes {
		return nil, cmp.Or(nothing, moot("it has loaded no rows"))
	}
	if len(r.Split.Branches) == 0 && r.Replay && ended.Outcome != ledger.Partial {
		return nil, cmp.Or(nothing, moot("no output has anything left to load"))
	}
	return forecasts, nil
}

// follow is act for one output. whole is the story of its file, which stands as ended says.
func (a attempt) follow(ctx context.Context, own, whole story, q Request, ended ledger.Entry) (Answer, error) {
	reads := q.Action == "" || q.Action == ledger.Reload
	if len(own.records) == 0 {
		if !reads {
			return Answer{}, moot("it has loaded no rows")
		}
		// The flow has got this output since.
		a.record.Replay = true
		return a.join(), nil
	}
	last, state := own.standing()
	// An answer about a resend is for the outputs that have asked.
	if asked := func(e ledger.Entry) bool { return e.Question != nil }; !asked(state) && (a.flow.Ordered() || slices.ContainsFunc(ended.Outputs, asked)) {
		q.Given.Resend = ""
	}
	switch strays := whole.strays(); {
	case q.Action == ledger.Undo && state.Outcome == ledger.Reject:
		// Later changes would wait for it for ever.
		q.Action, a.record.Action = ledger.Dismiss, ledger.Dismiss
	case q.Action != "":
	case strays != "" && own.hasLoaded():
		return a.replayStrays(ctx, own, strays, q)
	case state.Outcome == ledger.Skipped && ended.Outcome.Loaded() && !q.Force && strays == "":
		return Answer{}, nil
	case state.Outcome == ledger.Duplicate && ended.Outcome == ledger.Reject:
		a.replayLike(last, ledger.Request{})
		return a.readAgain(ctx, own, q)
	}
	answer, err := a.act(ctx, own, q)
	if q.Action == ledger.Undo && target.IsRefusal(err) && !own.hasLoaded() && whole.hasLoaded() {
		return Answer{}, moot("it was a duplicate here")
	}
	return answer, err
}

// strays are the lines that no output took in the last attempt that has read the file.
func (s story) strays() string {
	if last, _ := s.standing(); last.Split != nil {
		return last.Split.Strays
	}
	return ""
}

// replayStrays has an output that has loaded read those lines too, beside the rows that it has rejected.
func (a attempt) replayStrays(ctx context.Context, own story, strays string, q Request) (Answer, error) {
	last, state := own.standing()
	a.replayLike(own.lastLoad(), ledger.Request{Force: q.Force})
	var lines, rejected convert.RowSet
	err := lines.UnmarshalText([]byte(strays))
	if err == nil && last.Load != nil && state.Outcome != ledger.Processed {
		err = rejected.UnmarshalText([]byte(cmp.Or(last.Load.Rejected, last.Load.Only)))
	}
	if err != nil {
		return Answer{}, err
	}
	only, err := lines.With(rejected).MarshalText()
	if err != nil {
		return Answer{}, err
	}
	a.record.Load.Only = string(only)
	return a.readAgain(ctx, own, q)
}
