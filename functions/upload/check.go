package upload

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Check says what would become of a file, and writes nothing. It calls rejected for each rejected
// row. For a copy flow it does not run the command.
func Check(ctx context.Context, f *flow.Flow, file ledger.File, rejected func(ledger.RejectedRow) error) (ledger.Entry, error) {
	a := newAttempt(f, file, nil)
	r := a.record
	if r.Delivery != nil {
		err := a.rehearse(ctx)
		return r.Entry(f.Name, r.Verdict, r.Reason), err
	}
	err := a.convert(ctx, nil, rejected)
	if r.Load.Withheld {
		return r.Entry(f.Name, ledger.Duplicate, "the table already has this file's rows"), err
	}
	return r.Entry(f.Name, r.Verdict, r.Reason), err
}
