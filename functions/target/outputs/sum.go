package outputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Sum is the line of history of a file, given that of each output with its name in Output.
func Sum(flow string, r *ledger.Record, outputs []ledger.Entry) ledger.Entry {
	outcome := outcomeOf(r, outputs)
	e := r.Entry(flow, outcome, "")
	e.Closes, e.RowsLoaded, e.RowsRead = []ledger.ID{}, 0, e.RowsRejected
	var reasons []string
	if e.RowsRejected > 0 && !strings.HasPrefix(r.Reason, "output ") {
		reasons = append(reasons, r.Reason)
	}
	for _, own := range outputs {
		e.RowsRead, e.RowsLoaded, e.RowsRejected = e.RowsRead+own.RowsRead, e.RowsLoaded+own.RowsLoaded, e.RowsRejected+own.RowsRejected
		e.RowsSkipped, e.RowsRemoved = e.RowsSkipped+own.RowsSkipped, e.RowsRemoved+own.RowsRemoved
		e.RowsInserted, e.RowsUpdated, e.RowsDeleted = plus(e.RowsInserted, own.RowsInserted), plus(e.RowsUpdated, own.RowsUpdated), plus(e.RowsDeleted, own.RowsDeleted)
		about := "output " + own.Output + ": "
		for _, warning := range own.Warnings {
			e.Warnings = append(e.Warnings, about+warning)
		}
		switch heldBack := own.Outcome == ledger.Reject && r.Verdict == ledger.Reject && own.Reason == r.Reason; {
		case own.Question != nil:
			e.Question, e.Given = joined(e.Question, ofOutput(own.Output, own.Question)), r.Given
			e.Repeats = cmp.Or(e.Repeats, own.Repeats)
		case heldBack, own.Reason == "", own.Outcome == ledger.Skipped && outcome.Loaded() && strings.HasPrefix(own.Reason, target.NothingFound):
		case own.Outcome == ledger.Skipped && outcome.Loaded():
			e.Warnings = append(e.Warnings, about+"skipped, since "+own.Reason)
		case own.Outcome != ledger.Duplicate || !outcome.Loaded():
			reasons = append(reasons, about+own.Reason)
		}
		own.Flow, own.RejectsAt, own.Given, own.Closes = flow, "", ledger.Given{}, nil
		e.Outputs = append(e.Outputs, own)
	}
	if e.Reason = strings.Join(reasons, "; "); e.Question != nil {
		e.Question.Evidence = strings.Join(append(reasons, e.Question.Evidence), "; ")
		e.Reason = e.Question.Error()
	}
	if outcome == ledger.Partial && e.Question == nil && hasOutcome(outputs, ledger.Reject) {
		e.Reason += ". The other outputs have loaded, and a replay takes only what is left"
	}
	return e
}

func hasOutcome(outputs []ledger.Entry, outcomes ...ledger.Outcome) bool {
	return slices.ContainsFunc(outputs, func(e ledger.Entry) bool { return slices.Contains(outcomes, e.Outcome) })
}

func outcomeOf(r *ledger.Record, outputs []ledger.Entry) ledger.Outcome {
	loaded := r.Split.Rest || hasOutcome(outputs, ledger.Processed, ledger.Partial)
	switch {
	case r.Action == ledger.Undo && hasOutcome(outputs, ledger.Reject, ledger.Skipped):
		return ledger.Skipped // The file stands until another undo has taken the rest.
	case r.Action == ledger.Undo, r.Action == ledger.Dismiss, r.Verdict == ledger.Reject:
		return r.Verdict
	case r.Action == ledger.Reload && hasOutcome(outputs, ledger.Reject):
		return ledger.Reject // No row is left to replay: the old ones stand where the new could not.
	case loaded && (r.RowsRejected > 0 || hasOutcome(outputs, ledger.Partial, ledger.Reject)):
		return ledger.Partial
	case loaded:
		return ledger.Processed
	case hasOutcome(outputs, ledger.Reject):
		return ledger.Reject
	case hasOutcome(outputs, ledger.Duplicate):
		return ledger.Duplicate
	}
	return ledger.Skipped
}

func plus(sum, n *int64) *int64 {
	if n == nil {
		return sum
	}
	return new(*cmp.Or(sum, new(int64)) + *n)
}

// ofOutput has a question name its output, and puts the settings that are to be written under that.
func ofOutput(name string, q *question.Question) *question.Question {
	moved := question.Ask(q.Key, "output "+name+": "+q.Evidence)
	for _, a := range q.Answers {
		a.Settings = slices.Clone(a.Settings)
		for i, s := range a.Settings {
			if section, _, _ := strings.Cut(s.Key, "."); !a.Once && slices.Contains([]string{"format", "table", "database", "reject"}, section) {
				a.Settings[i].Key = "outputs." + name + "." + s.Key
			}
		}
		moved.Answers = append(moved.Answers, a)
	}
	for _, other := range q.More {
		moved.More = append(moved.More, ofOutput(name, other))
	}
	return moved
}

func joined(first, next *question.Question) *question.Question {
	if first == nil {
		return next
	}
	more := next.More
	next.More = nil
	first.More = slices.Concat(first.More, []*question.Question{next}, more)
	return first
}
