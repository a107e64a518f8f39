package deltalog

import (
	"context"
	"maps"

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
	held := map[ledger.ID]target.Wait{}
	for _, output := range f.OutputFlows {
		own, err := Held(ctx, output)
		if err != nil {
			return nil, err
		}
		maps.Copy(held, own)
	}
	return held, nil
}

// InTurn sorts files into the order in which a flow has to take them. It returns nil if any order will do.
func InTurn(f *flow.Flow, files []ledger.File) []ledger.File {
	if sequencer, orders := kinds.Of(f).(target.Sequencer); orders {
		return sequencer.InTurn(files)
	}
	return nil
}
