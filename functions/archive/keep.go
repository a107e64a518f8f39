package archive

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// keep gives a flow without an archive a copy of a file that may have to be replayed.
func keep(ctx context.Context, f *flow.Flow, m ledger.Move, e *ledger.Entry) error {
	if e.Outcome != ledger.Reject && e.Outcome != ledger.Partial || !f.KeepsCopies() {
		return nil
	}
	if err := keepParts(ctx, f, m, e.ID); err != nil || m.From != nil {
		return err
	}
	if copied, err := f.Ledger.KeptCopy(ctx, e.ID); copied != nil || err != nil {
		return err
	}
	source, err := f.Set.Folder(ctx, m.Source.Folder)
	if err == nil {
		err = f.Ledger.Keep(ctx, source, m.Source, f.Permissions())
	}
	if !refused(err) {
		return err
	}
	// A racing call may have come before the sender.
	copied, err := f.Ledger.KeptCopy(ctx, e.ID)
	if copied == nil {
		e.Warnings = append(e.Warnings, "no copy is kept for a replay: the source was changed or removed after it had been read")
	}
	return err
}

// dropKept deletes the copy of a file that an operator has dealt with. The sweep sees to one that a later file has replaced.
func dropKept(ctx context.Context, f *flow.Flow, e ledger.Entry) error {
	if e.Attempt > 1 && f.Source != nil && (e.Outcome == ledger.Processed || e.Outcome == ledger.Undone || e.Outcome == ledger.Dismissed) {
		return f.DropKept(ctx, e.ID)
	}
	return nil
}
