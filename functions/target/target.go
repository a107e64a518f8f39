// Package target is the interface between the handlers and whatever a flow writes to. The handlers
// keep the work area; a target knows how a file takes effect. Each kind of target is a package below
// this one, and package kinds picks among them.
package target

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Target is where a flow's files go.
type Target interface {
	// Describe says what the target does and needs. It makes no request.
	Describe() Description
	// Begin fills in the target's part of a new record. earlier are the arrival's attempts so far.
	Begin(r *ledger.Record, earlier []*ledger.Record)
	// Prepare reads the record's input once, and completes the record with all that Apply needs.
	// Nothing that it writes is visible to a reader yet. After an error it has left nothing behind.
	Prepare(ctx context.Context, r *ledger.Record) (Prepared, error)
	// Rehearse says what would become of the record's input, and writes nothing.
	Rehearse(ctx context.Context, r *ledger.Record, rejected func(ledger.RejectedRow) error) (ledger.Entry, error)
	// Apply makes a stored record take effect, at most once however often and wherever it is called,
	// and settles it. It may take others from the queue along.
	Apply(ctx context.Context, r *ledger.Record, queue Queue) error
	// Stage names the marker whose handler calls Apply: Staged for deltalog, or Listed for upload.
	Stage() ledger.Stage
}

// Collector is a target that finds its files itself, in the flow's inbox, and leaves them there.
type Collector interface {
	// Wants reports whether a new file under that key calls for Collect.
	Wants(key string) bool
	// Collect takes in all new files, and writes their history.
	Collect(ctx context.Context) error
}

// Tidier is a target that keeps files of its own in the work area.
type Tidier interface {
	// Tidy deletes those that nothing needs any more.
	Tidy(ctx context.Context) error
}

// Prepared is what Prepare still holds while its record is being stored. Exactly one method is called.
type Prepared interface {
	// Won is called when the record stands. It reports whether it has also applied and settled it.
	Won(ctx context.Context) (applied bool, err error)
	// Lost is called when the record of a racing upload stands, so that nothing names this output.
	Lost(ctx context.Context) error
	// Unknown is called when storing the record failed. It may have landed, so what it names must stay.
	Unknown(ctx context.Context) error
}

// Queue is the attempts that wait for Apply.
type Queue interface {
	// Waiting returns some of the flow's other unfinished records, which may be of any target.
	Waiting(ctx context.Context) ([]*ledger.Record, error)
	// Settle stores an attempt's outcome, which hands it to the archive function.
	Settle(ctx context.Context, r *ledger.Record, e ledger.Entry) error
	// Wake raises the event of a marker again.
	Wake(ctx context.Context, ref ledger.Ref) error
}
