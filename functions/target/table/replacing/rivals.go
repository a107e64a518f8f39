package replacing

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// askOfRival asks about a file and the version that stands in one of its scopes.
func (p planner) askOfRival(top *journal.Version) *question.Question {
	return p.AskOfRival(p.Record, target.Rival{ID: top.ID, Order: top.Order, Newest: p.Newest(top)})
}

// shrinks returns the plan that rejects a file with too few rows to take the place of so many, or nil.
func (p planner) shrinks(claimed map[string]int64, old *journal.Removal) *journal.Plan {
	r := p.Record
	var rows int64
	for _, n := range claimed {
		rows += n
	}
	if q := p.AskOfFewRows(r, rows, old.Rows, ""); q != nil {
		return p.asking(q)
	}
	if scoping := p.Scoping(); len(scoping.Partitions) > 0 && r.Action == "" && !slices.Contains(p.Accept, question.MaxShrink) {
		replaced, brought, names := map[string]int64{}, map[string]int64{}, map[string]string{}
		for _, file := range old.Whole {
			twins := scoping.Twins(file.DataFile)
			scope := twins[0]
			brought[scope] = 0
			for _, twin := range twins {
				brought[scope] += claimed[twin]
			}
			replaced[scope], names[scope] = replaced[scope]+journal.LiveRows(file), fmt.Sprintf(" for %q", scoping.Name(file.DataFile))
			if p.HidesValues() {
				names[scope] = " for one partition"
			}
		}
		for _, scope := range slices.Sorted(maps.Keys(replaced)) {
			if q := p.AskOfFewRows(r, brought[scope], replaced[scope], names[scope]); q != nil && replaced[scope] >= target.LeastGuarded {
				return p.asking(q)
			}
		}
	}
	return nil
}

// mayShrink tells from the journal alone, which saves most files a list of the table's data files when they are read.
func (p planner) mayShrink() bool {
	for scope, rows := range p.Record.Load.Write.Scopes {
		if top := p.Journal.Top(scope); rows == 0 || top == nil && p.Table.TakeOver || top != nil && 2*rows < top.Rows {
			return true
		}
	}
	return p.Table.MaxShrink != ""
}

func (p planner) asking(q *question.Question) *journal.Plan {
	pl := p.NewPlan(ledger.Reject, "")
	pl.Question = q
	return pl
}
