package target

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file has the guards of a file that takes the place of another's rows, in any target.

// StandsAlready is the reason of a duplicate among versions.
const StandsAlready = "the same file is the version that stands"

// Rival is the version that stands where a file would.
type Rival struct {
	ID ledger.ID
	// Order is its own place, and Newest that of its latest duplicate.
	Order, Newest ledger.Order
}

// AskOfRival asks about a file and the version that stands, whichever of them is the newer.
func (e Env) AskOfRival(r *ledger.Record, top Rival) *question.Question {
	if r.Action != "" || r.Force || r.Load.Only != "" || top.ID == r.ID {
		return nil
	}
	own, rival := r.Load.Write.Order, fmt.Sprintf("%s (%s)", top.Order.Path, top.ID)
	if !e.Answered(r, question.Manifest) && !r.IsDelivery() && filename.Parts(own.Path, top.Order.Path) {
		return e.askOfParts("its name differs only in a part number from " + rival + ", so only one of the parts would stand")
	}
	return e.AskOfOrder(r, own, top.Newest)
}

// askOfParts returns the question about a file that may be only a part of a whole.
func (e Env) askOfParts(evidence string) *question.Question {
	join := "set source.manifest to the file that says when they are whole, as in {name: _SUCCESS}, and have all the parts sent again with that file"
	if e.Source == nil {
		join = "give all of them to one lakedrop load"
	}
	return question.Ask(question.Manifest, evidence,
		question.Answer{If: "they are parts of one whole", Do: join, Dismiss: true},
		question.Accept("each is a whole, and the newest is to stand", question.Manifest))
}

// OlderThan is the reason of a file that is skipped for a newer version.
func OlderThan(r *ledger.Record, newer ledger.ID, order ledger.Order) string {
	return fmt.Sprintf("it is older than %s (%s), which stands; if this file is the right one, run lakedrop replay --force %s", order.Path, newer, r.ID)
}

// AskOfFewRows asks about a file with too few rows to take the place of so many. where is empty, or names a partition.
func (e Env) AskOfFewRows(r *ledger.Record, rows, replaced int64, where string) *question.Question {
	if r.Given.Accept.Has(question.MaxShrink) {
		return nil
	}
	evidence := fmt.Sprintf("it has %s%s and would replace %d", Count(rows, "row"), where, replaced)
	switch limit := e.Loading().MaxShrink; {
	case rows >= replaced:
		return nil
	case rows == 0 && where == "" && (limit == "" || !limit.Allows(replaced, replaced)):
		evidence = "it has no rows, and would remove " + Count(replaced, "row")
	case limit != "" && !limit.Allows(replaced-rows, replaced):
		evidence += fmt.Sprintf(", which shrinks them by more than max_shrink, %s", limit)
	case limit == "" && Shrinks(rows, replaced) && r.Action == "" && !e.Answered(r, question.MaxShrink):
		evidence += ", which is over twice as many"
	default:
		return nil
	}
	return AskOfShrinking(evidence, question.Set("any file may be that short", "table.max_shrink", "100%"))
}
