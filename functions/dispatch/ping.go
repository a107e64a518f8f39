package dispatch

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// answer shows `lakedrop doctor --deployed` that an event has come through, and that the function can use the work area.
func answer(ctx context.Context, set *flow.Set, fn Function, ping ledger.Ping) error {
	if err := set.Ready(ctx); err != nil {
		return err
	}
	reply := ledger.Pong{Function: string(fn)}
	for _, f := range set.Flows {
		reply.Flows = append(reply.Flows, f.Name)
	}
	set.Log.InfoContext(ctx, "answered a ping", "function", fn)
	return ping.Reply(ctx, set.Work(), reply)
}
