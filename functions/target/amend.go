package target

import (
	"context"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Amender is a target that can take a file's rows out again, or swap them for those of a new
// reading. Such an attempt's record has an Action, and is applied like any other.
type Amender interface {
	// PlanUndo completes the record of an undo, and says what it would come to. It writes nothing.
	PlanUndo(ctx context.Context, r *ledger.Record) (ledger.Entry, error)
}

// RefusalError says why the right result cannot be had, and what to do. Nothing has changed.
type RefusalError struct{ Reason string }

func (e RefusalError) Error() string { return e.Reason }

// Refuse returns a RefusalError.
func Refuse(format string, args ...any) error {
	return RefusalError{Reason: fmt.Sprintf(format, args...)}
}

// MootError says why an action has nothing to do for a file.
type MootError struct{ Reason string }

func (e MootError) Error() string { return e.Reason }

// Rebuilder is a target in which a file can only be loaded on top of the older ones.
type Rebuilder interface {
	// Rebuilds reports whether that is so under the flow's settings.
	Rebuilds() bool
	// Arrange plans the reload of the files that these attempts have loaded. It writes nothing.
	// With force, the table also lacks what another engine's RESTORE has taken back.
	Arrange(ctx context.Context, loads []*ledger.Record, force bool) (Arrangement, error)
	// TakeBack removes a file's changes from the table, so that a reload can make them again.
	TakeBack(ctx context.Context, id ledger.ID) error
}

// Arrangement is the plan of a rebuild.
type Arrangement struct {
	// Newer are the files that have to be taken back, and Files all that the table lacks then, each in that order.
	Newer, Files []ledger.ID
	// Since is when the earliest of Files was first read.
	Since time.Time
}
