package upload

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Check says what would become of a file, and writes nothing. It calls rejected for each rejected
// row. For a copy flow it does not run the command.
func Check(ctx context.Context, f *flow.Flow, file ledger.File, given ledger.Given, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	a := newAttempt(f, file, nil)
	a.record.Given = given
	warnings, err := a.rehearsePair(ctx)
	if err != nil {
		return ledger.Entry{}, err
	}
	ofParts, err := a.rehearseParts(ctx)
	if err != nil {
		return ledger.Entry{}, err
	}
	if err := a.branchAll(ctx); err != nil {
		return ledger.Entry{}, err
	}
	e, err := a.target.Rehearse(ctx, a.record, rejected)
	e.Warnings = slices.Concat(e.Warnings, warnings, ofParts)
	return e, err
}
