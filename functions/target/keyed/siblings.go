package keyed

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Flows that write one table by key have one line. Each applies only its own files, and wakes the others when it has.

func (f Flow) siblings() (all []Flow) {
	if f.Others == nil || !f.Write.InTurn() {
		return nil
	}
	for _, env := range f.Others() {
		all = append(all, Flow{Env: env, Kind: f.Kind, Write: env.Writing(), Newest: f.Newest})
	}
	return all
}

// readAbroad returns the files of the other flows that have not been applied.
func (f Flow) readAbroad(ctx context.Context) (files []older, _ error) {
	for _, sibling := range f.siblings() {
		l, err := sibling.readOwnLine(ctx)
		if err == nil {
			l.rejected, _, err = sibling.rejected(ctx)
		}
		if err != nil {
			return nil, err
		}
		for _, r := range l.staged {
			if r.Action != ledger.Undo {
				files = append(files, older{Hold: ledger.Hold{ID: r.ID, Order: sibling.Valued(target.OrderOf(r))}})
			}
		}
		for _, h := range l.others {
			files = append(files, older{Hold: h})
		}
		for _, h := range l.rejected {
			files = append(files, older{Hold: h, rejected: true})
		}
	}
	return files, nil
}

// wakeSiblings raises the event of each one's oldest staged file, whose call takes the rest along.
func (f Flow) wakeSiblings(ctx context.Context) error {
	for _, sibling := range f.siblings() {
		if !sibling.anyStaged(ctx) {
			continue
		}
		l, err := sibling.readOwnLine(ctx)
		if err == nil && len(l.staged) > 0 {
			err = sibling.Ledger.Wake(ctx, ledger.Ref{Stage: ledger.Staged, Key: l.staged[0].Key})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
