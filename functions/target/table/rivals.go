package table

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// askOfRival asks about a file and the version that stands in one of its scopes, whichever of them is the newer.
func (p *planner) askOfRival(top *version) *question.Question {
	r := p.record
	if r.Action != "" || r.Force || r.Load.Only != "" || top.won.id == r.ID {
		return nil
	}
	own, other := r.Load.Write.Order, top.mark()
	rival := fmt.Sprintf("%s (%s)", top.won.Order.Path, top.won.id)
	switch {
	case p.Answered(r, question.Manifest):
	case r.Given.Together != "" && r.Given.Together == top.won.Together:
		return askOfParts("it has rows for a partition of "+rival+", which was given with it, so only one of them would stand there", r)
	case filename.Parts(own.Path, top.won.Order.Path):
		return askOfParts("its name differs only in a part number from "+rival+", so only one of the parts would stand", r)
	}
	return p.askOfOrder(r, own, other)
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

// askOfOrder asks if the dates in two files' names put them the other way round than their times do.
func (t *Target) askOfOrder(r *ledger.Record, own, other ledger.Order) *question.Question {
	if t.Answered(r, question.OrderBy) || !own.Contradicts(other) {
		return nil
	}
	earlier, later := "before", "after"
	if own.Compare(other) < 0 {
		earlier, later = later, earlier
	}
	return question.Ask(question.OrderBy, fmt.Sprintf("its name dates it %s %s, but it was modified %s that file, so it is not known which is the newer", earlier, other.Path, later),
		question.Set("the dates in the names give the order", "table.order_by", config.FileDate),
		question.Accept("the modification times do", question.OrderBy))
}

// valued gives the order of a file that was read before order_by was set the value that its path has.
func (t *Target) valued(o ledger.Order) ledger.Order {
	if t.Table == nil || t.Table.OrderBy == "" || o.By == t.Table.OrderBy || o.Path == "" {
		return o
	}
	r := &ledger.Record{Time: time.Now(), Load: &ledger.Load{Write: &ledger.Write{Order: o}}}
	r.Source.Key = o.Path
	t.placeByPath(r)
	r.Load.Write.Order.Path = o.Path
	return r.Load.Write.Order
}

// shrinks returns the plan that rejects a file with too few rows to take the place of so many, or nil.
func (p *planner) shrinks(won map[string]int64, old *removal) *plan {
	r, limit := p.record, p.Table.MaxShrink
	if r.Given.Accept.Has(question.MaxShrink) {
		return nil
	}
	var rows int64
	for _, n := range won {
		rows += n
	}
	if rows == 0 && old.rows > 0 && (limit == "" || !limit.Allows(old.rows, old.rows)) {
		return p.asking(target.AskOfShrinking("it has no rows, and would remove "+count(old.rows, "row"),
			question.Set("any file may be that short", "table.max_shrink", "100%")))
	}
	evidence := ""
	judge := func(rows, replaced int64, where string) {
		switch has := fmt.Sprintf("it has %s%s and would replace %d", count(rows, "row"), where, replaced); {
		case evidence != "" || rows >= replaced:
		case limit != "" && !limit.Allows(replaced-rows, replaced):
			evidence = fmt.Sprintf("%s, which shrinks them by more than max_shrink, %s", has, limit)
		case limit == "" && target.Shrinks(rows, replaced) && r.Action == "" && !p.Answered(r, question.MaxShrink):
			evidence = has + ", which is over twice as many"
		}
	}
	judge(rows, old.rows, "")
	if scoping := p.scoping(); len(scoping.partitions) > 0 && r.Action == "" && !slices.Contains(p.Accept, question.MaxShrink) {
		replaced, brought, names := map[string]int64{}, map[string]int64{}, map[string]string{}
		for _, file := range old.whole {
			twins := scoping.twins(file.DataFile)
			scope := twins[0]
			brought[scope] = 0
			for _, twin := range twins {
				brought[scope] += won[twin]
			}
			if replaced[scope], names[scope] = replaced[scope]+liveRows(file), fmt.Sprintf(" for %q", scoping.name(file.DataFile)); p.HidesValues() {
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
func (p *planner) mayShrink() bool {
	for scope, rows := range p.record.Load.Write.Scopes {
		if top := p.journal.top(scope); rows == 0 || top == nil && p.Table.TakeOver || top != nil && 2*rows < top.rows {
			return true
		}
	}
	return p.Table.MaxShrink != ""
}

func (p *planner) asking(q *question.Question) *plan {
	pl := p.newPlan(ledger.Reject, "")
	pl.Question = q
	return pl
}
