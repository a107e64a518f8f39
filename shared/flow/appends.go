package flow

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// JustAppends reports whether each of the flow's files is added by itself to one Delta table. No file then
// waits for the marker of another, and a reading leaves nothing that cannot be deleted again.
func (f *Flow) JustAppends() bool {
	return f.Table != nil && !f.Ordered() && f.Whole == nil && f.OutputFlows == nil && !f.HasManifests()
}

// UnmarkAll deletes markers of one stage whose successors exist, in one request where the store can.
func (f *Flow) UnmarkAll(ctx context.Context, stage ledger.Stage, keys []ledger.Key) error {
	if len(keys) > 1 && f.Ledger.UnmarkAtOnce(ctx, stage, keys) == nil {
		return nil
	}
	return f.Each(len(keys), func(i int) error { return f.Ledger.Unmark(ctx, ledger.Ref{Stage: stage, Key: keys[i]}) })
}
