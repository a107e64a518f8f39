// Package mode is the contract between the Delta table's commit driver and its modes, with what the modes share.
// A mode says what a file is to do, and turns that and a snapshot into a change. It commits and settles nothing.
package mode

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Mode is one way in which files change a table.
type Mode interface {
	// Begin fills in the mode's part of a new record. earlier are the arrival's attempts so far.
	Begin(r *ledger.Record, earlier []*ledger.Record)
	// Read completes the record. It has the file converted, and asks what that leaves open.
	Read(ctx context.Context, f *File) error
	// Turn begins the steps that the event of a stored attempt leads to.
	Turn(own *ledger.Record, queue target.Queue) Turn
}

// Turn chooses which attempts one call applies, and in which order.
type Turn interface {
	// Next returns nil if nothing more is to be done, or if it fails.
	Next(ctx context.Context) (*Step, error)
	// Done follows each step, with an entry for each attempt that it has decided. It returns the error that is to count.
	Done(ctx context.Context, entries []ledger.Entry, err error) error
}

// Step is at most one commit.
type Step struct {
	Attempts []*ledger.Record
	// Plan puts one or more of the first attempts in a change, and returns their entries. It is called again
	// after each lost race, so it decides from the change's snapshot, which may hold its own last try.
	// If it is nil, there is one attempt, whose Outcome needs no commit.
	Plan    func(ctx context.Context, c *delta.Change) ([]ledger.Entry, error)
	Outcome ledger.Entry
	// Large says that Plan takes a large file's share of memory.
	Large bool
	// Decided, unless nil, is called before an entry is stored.
	Decided func(ctx context.Context, e ledger.Entry) error
}

// HasRows reports whether an attempt has rows for the table, or had but for the log's knowing them.
func HasRows(r *ledger.Record) bool {
	return r.Kind == ledger.KindTable && target.HasRows(r)
}

// NeedsLog reports whether the table's log has a say in an attempt's outcome.
func NeedsLog(r *ledger.Record) bool { return HasRows(r) || r.Action == ledger.Undo }

// Verdict is the step of an attempt that does not need the log.
func (e Env) Verdict(r *ledger.Record) *Step {
	return &Step{Attempts: []*ledger.Record{r}, Outcome: r.Entry(e.Name, r.Verdict, r.Reason)}
}

// Undone is the entry of an undo.
func (e Env) Undone(r *ledger.Record, commit, removed, restored int64) ledger.Entry {
	reason := target.Count(removed, "row") + " taken out"
	if restored > 0 {
		reason += fmt.Sprintf(", and %s that it had replaced put back", target.Count(restored, "row"))
	}
	entry := r.Entry(e.Name, ledger.Undone, reason)
	entry.TableVersion, entry.RowsRemoved = &commit, removed
	return entry
}

// Logged is the entry of an attempt that the log knows by its txn.
func (e Env) Logged(r *ledger.Record, result delta.Result) ledger.Entry {
	switch result.Status {
	case delta.Duplicate:
		return r.Entry(e.Name, ledger.Duplicate, target.LoadedBefore)
	case delta.Superseded:
		return e.Superseded(r, result.Reason)
	default:
		entry := r.Entry(e.Name, r.Verdict, r.Reason)
		if result.Version >= 0 {
			entry.TableVersion = &result.Version
		}
		return entry
	}
}

// Reclaim covers an attempt that one call settled as superseded and another committed, because the table
// changed back in between. The next attempt is then no duplicate: it reports that commit, provided that it has
// chosen the same rows. Reclaim returns that earlier attempt, or nil. version is that of the txn of r's rows.
func (e Env) Reclaim(ctx context.Context, r *ledger.Record, version int64) (*ledger.Record, error) {
	for key := r.Key; key.Attempt > 1; {
		key.Attempt--
		ended, err := e.Ledger.History(ctx, key)
		if ended == nil || ended.Outcome != ledger.Superseded {
			return nil, err
		}
		earlier, err := e.Ledger.Record(ctx, key)
		if earlier == nil || earlier.Kind != ledger.KindTable || earlier.Load.Rejected != r.Load.Rejected {
			return nil, err
		}
		if version == key.TxnVersion() {
			return earlier, nil
		}
	}
	return nil, nil
}
