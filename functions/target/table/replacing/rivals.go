package replacing

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// askOfRival asks about a file and the version that stands in one of its scopes, whichever of them is the newer.
func (p planner) askOfRival(top *journal.Version) *question.Question {
	r := p.Record
	if r.Action != "" || r.Force || r.Load.Only != "" || top.ID == r.ID {
		return nil
	}
	own, other := r.Load.Write.Order, p.Newest(top)
	rival := fmt.Sprintf("%s (%s)", top.Order.Path, top.ID)
	switch {
	case p.Answered(r, question.Manifest):
	case r.Given.Together != "" && r.Given.Together == top.Together:
		return askOfParts("it has rows for a partition of "+rival+", which was given with it, so only one of them would stand there", r)
	case filename.Parts(own.Path, top.Order.Path):
		return askOfParts("its name differs only in a part number from "+rival+", so only one of the parts would stand", r)
	}
	return p.AskOfOrder(r, own, other)
}

func askOfParts(evidence string, r *ledger.Record) *question.Question {
	join := "have all the parts sent as one file, or in one zip archive with format.members set"
	if r.Given.Together != "" {
		join = "put all of them in one zip archive, load that"
	}
	return question.Ask(question.Manifest, evidence,
		question.Answer{If: "they are parts of one whole", Do: join, Dismiss: true},
		question.Accept("each is a whole, and the newest is to stand", question.Manifest))
}

// shrinks returns the plan that rejects a file with too few rows to take the place of so many, or nil.
func (p planner) shrinks(claimed map[string]int64, old *journal.Removal) *journal.Plan {
	r, limit := p.Record, p.Table.MaxShrink
	if r.Given.Accept.Has(question.MaxShrink) {
		return nil
	}
	var rows int64
	for _, n := range claimed {
		rows += n
	}
	if rows == 0 && old.Rows > 0 && (limit == "" || !limit.Allows(old.Rows, old.Rows)) {
		return p.asking(target.AskOfShrinking("it has no rows, and would remove "+target.Count(old.Rows, "row"),
			question.Set("any file may be that short", "table.max_shrink", "100%")))
	}
	evidence := ""
	judge := func(rows, replaced int64, where string) {
		switch has := fmt.Sprintf("it has %s%s and would replace %d", target.Count(rows, "row"), where, replaced); {
		case evidence != "" || rows >= replaced:
		case limit != "" && !limit.Allows(replaced-rows, replaced):
			evidence = fmt.Sprintf("%s, which shrinks them by more than max_shrink, %s", has, limit)
		case limit == "" && target.Shrinks(rows, replaced) && r.Action == "" && !p.Answered(r, question.MaxShrink):
			evidence = has + ", which is over twice as many"
		}
	}
	judge(rows, old.Rows, "")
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
			if replaced[scope] >= target.LeastGuarded {
				judge(brought[scope], replaced[scope], names[scope])
			}
		}
	}
	if evidence == "" {
		return nil
	}
	return p.asking(target.AskOfShrinking(evidence, question.Set("any file may be that short", "table.max_shrink", "100%")))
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
