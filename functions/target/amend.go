package target

import (
	"context"
	"errors"
	"fmt"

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

// IsRefusal reports whether an error is one.
func IsRefusal(err error) bool { return errors.As(err, new(RefusalError)) }

// MootError says why an action has nothing to do for a file.
type MootError struct{ Reason string }

func (e MootError) Error() string { return e.Reason }
