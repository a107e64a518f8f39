// Package keyed has what a flow that changes rows by key does for any target: the line in which its
// staged files wait for older ones, and the questions that they are asked.
package keyed

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// Flow is such a flow. It implements target.Sequencer.
type Flow struct {
	target.Env
	// Kind is that of the records which the target applies.
	Kind ledger.Kind
	// Write is empty if the flow has another kind of target by now.
	Write *config.Write
	// Setting hashes the settings that decide what a file does.
	Setting string
	// Mends says that a late change gives its values to the rows that have kept earlier ones.
	Mends bool
	// Newest asks the table. It need not fill in Last.
	Newest func(ctx context.Context) (Newest, error)
}

// Newest is the newest file that a table has applied. Its ID is empty if there is none.
type Newest struct {
	ID    ledger.ID
	Order ledger.Order
	// Last is the file that was applied last, which may be an older one.
	Last ledger.ID
	// Horizon, unless zero, is the newest file whose deletions were never remembered. Lapsed says that some have been forgotten for their age.
	Horizon ledger.Order
	Lapsed  bool
}

// IsAfter reports whether a file of that order is older.
func (n Newest) IsAfter(o ledger.Order) bool { return n.ID != "" && o.Compare(n.Order) < 0 }

// File is one attempt while its input is read.
type File struct {
	*target.Comparison
	// NewTable says that the file decides the table's columns.
	NewTable bool
	Convert  target.Convert
	// Placed is called once the file has its order, and may keep its rows from being staged.
	Placed func()
}

// Merges reports whether an attempt is a merge into this kind of target.
func (f Flow) Merges(r *ledger.Record) bool { return r.Kind == f.Kind && r.Load.Mode.ByKey() }

// Begin gives a new record its order. A later attempt keeps the place that its file has taken from a rejected one.
func (f Flow) Begin(r *ledger.Record, earlier []*ledger.Record) {
	target.BeginOrder(r, earlier, f.Setting)
	for _, before := range earlier {
		if f.Merges(before) && before.Action != ledger.Undo {
			r.Load.Write.Order.Modified, r.Closes = before.Load.Write.Order.Modified, before.Closes
		}
	}
}

// Read has the file converted, gives it its place, and asks what it raises by itself.
func (f Flow) Read(ctx context.Context, c File) error {
	r := c.Record
	// Where nothing says which of two rows wins, a file must not give a key two values.
	var keys *repeat.Keys
	var watch func() repeat.Visit
	if r.Action == "" && len(f.Write.SequenceBy) == 0 && f.Write.RepeatedKeys == "" && !f.Answered(r, question.SequenceBy) {
		keys = &repeat.Keys{Names: f.Write.Keys}
		watch = keys.Start
		defer keys.Close()
	}
	result, err := c.Convert(ctx, watch, func(result convert.Result) {
		if refusal := f.Place(r, result.PathValues); refusal != "" {
			r.Verdict, r.Reason = ledger.Reject, refusal
		}
		c.Placed()
	})
	if err == nil {
		err = f.screenFeed(ctx, c, result)
	}
	if err == nil && r.Action == "" {
		err = f.screen(ctx, c, result, keys)
	}
	if err != nil {
		return err
	}
	if r.Load.Merge = result.Changes; f.Write.Snapshot && result.Changes != nil {
		r.Load.Merge.Snapshot = result.PathValues[f.Write.OrderBy]
	}
	if order := &r.Load.Write.Order; order.Path == "" {
		// A file that was refused as a whole needs its place too, for those that wait for it.
		order.Path = f.PathOf(r.FirstName())
		*order = f.Valued(*order)
	}
	return f.takePlaceOfRejected(ctx, r)
}

// Outranked is the warning about rows that have lost to the table's.
func Outranked(r *ledger.Record, rows int64) []string {
	if rows == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s changed nothing, since the table has had a newer change by %s", target.Count(rows, "row"), r.Load.Merge.SequenceBy)}
}

// DescribeOrder says for doctor in which order files apply.
func (f Flow) DescribeOrder() string {
	switch {
	case !f.orderDecides():
		return "files may apply in any order, since " + f.Write.SequenceBy.String() + " says which row is newer"
	case f.Write.OrderBy != "":
		return "files apply in the order of " + f.Write.OrderBy
	case len(f.Write.SequenceBy) > 0:
		return "files apply in the order of their modification times"
	}
	return "warning: only modification times say which change is newer, and parallel uploads scramble those; set order_by or sequence_by"
}
