package keyed

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Objection returns the entry of a file that is, or may be, too old to be applied, or else nil.
// scrambled, unless nil, is what its place in the line asks.
func (f Flow) Objection(ctx context.Context, c *target.Comparison, newest Newest, scrambled *question.Question) (*ledger.Entry, error) {
	r := c.Record
	if f.orderDecides() {
		q, err := f.askOfTurn(ctx, c, newest)
		if q == nil {
			q = scrambled
		}
		if err != nil {
			return nil, err
		} else if q != nil {
			return new(f.Asked(r, q)), nil
		}
	}
	if r.Force && r.Action == "" || newest.ID == r.ID || !newest.IsAfter(r.Load.Write.Order) {
		return nil, nil
	}
	harm := f.harmOfLate(r, newest)
	if harm == "" {
		return nil, nil
	}
	return new(r.Entry(f.Name, ledger.Reject, fmt.Sprintf("%s %s (%s), which has been applied, so it could %s", OlderReason, newest.Order.Path, newest.ID, harm))), nil
}

// OlderReason starts the reason of a file that has come too late.
const OlderReason = "it is older than"

// orderDecides reports whether the table's rows depend on the order in which files are applied.
func (f Flow) orderDecides() bool {
	return f.Write.OrderDecides() || f.Write.AbsentKeys == config.KeepAbsentKeys && !f.Mends
}

// harmOfLate says what a file could do that is older than the newest, or returns "".
func (f Flow) harmOfLate(r *ledger.Record, newest Newest) string {
	order, bound := r.Load.Write.Order, time.Duration(f.Write.RememberDeletes)
	pastBound := func(o ledger.Order) bool { return bound > 0 && time.Since(o.Modified) > bound }
	switch {
	case f.orderDecides(), r.Load.Merge != nil && r.Load.Merge.Restart:
		return "overwrite newer changes"
	// While old files are being caught up with, or a table is rebuilt, all their deletions are still remembered.
	case pastBound(order) && (newest.Lapsed || r.Action != ledger.Reload && !pastBound(newest.Order)):
		return "bring back keys that were deleted longer ago than remember_deletes"
	case f.Write.DeleteWhen != "" && newest.Horizon.Path != "" && order.Compare(newest.Horizon) < 0:
		return "overwrite newer changes: the table does not remember which keys were deleted up to " + newest.Horizon.Path
	}
	return ""
}

// AskOfAbsent is the question about a record that leaves out a column in which its key has a value.
func AskOfAbsent(column string) *question.Question {
	return question.Ask(question.AbsentKeys, fmt.Sprintf("a record leaves out %s, and the row of its key has a value there", column),
		question.Set("records leave out what is null, so the value is to be cleared", "table.absent_keys", string(config.NullAbsentKeys)),
		question.Set("records leave out what has not changed, so the value is to be kept", "table.absent_keys", string(config.KeepAbsentKeys)))
}
