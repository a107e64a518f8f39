package deltalog

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Held says for which older file each of a flow's staged files waits. It changes nothing.
func Held(ctx context.Context, f *flow.Flow) (map[ledger.ID]target.Wait, error) {
	if sequencer, orders := kinds.Of(f).(target.Sequencer); orders {
		return sequencer.Held(ctx)
	}
	return nil, nil
}

// InTurn sorts files into the order in which a flow has to take them. It returns nil if any order will do.
func InTurn(f *flow.Flow, files []ledger.File) []ledger.File {
	if sequencer, orders := kinds.Of(f).(target.Sequencer); orders {
		return sequencer.InTurn(files)
	}
	return nil
}
