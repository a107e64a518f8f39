package archive

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

type finishedKey struct{}

// finished has the attempts whose markers are left to delete.
type finished map[*flow.Flow][]ledger.Key

// Together calls handle, which handles events one after the other, and then deletes their markers in one
// request. A marker that stays is what a crash after history leaves, and goes at the next sweep.
func Together(ctx context.Context, handle func(context.Context)) {
	all := finished{}
	handle(context.WithValue(ctx, finishedKey{}, all))
	for f, keys := range all {
		f.Warn(ctx, "the markers of archived files remain", f.UnmarkAll(ctx, ledger.Settled, keys))
	}
}

// unmark deletes a settled marker, or leaves that to Together.
func unmark(ctx context.Context, f *flow.Flow, ref ledger.Ref) error {
	if all, together := ctx.Value(finishedKey{}).(finished); together && f.JustAppends() {
		all[f] = append(all[f], ref.Key)
		return nil
	}
	return f.Ledger.Unmark(ctx, ref)
}
