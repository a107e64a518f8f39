package dispatch

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Block is all that the timer does for a flow that lacks a value of its configuration: it says so.
func Block(ctx context.Context, f *flow.Flow) error {
	// As plain text, since the command is not to blame, and other flows have run.
	err := f.Fail(ctx, flow.Configuration, "", "", errors.New(f.Unread.Error()))
	Alert(ctx, f)
	return err
}

// damage is what the last check of recent commits has found.
func damage(ctx context.Context, f *flow.Flow) (*ledger.Alert, error) {
	if !f.Alerts(config.OnDamaged) && !f.Measured() {
		return nil, nil
	}
	return f.Damage(ctx)
}

// measure adds the files that wait, and reports the whole.
func measure(ctx context.Context, f *flow.Flow, health flow.Health) error {
	if !f.Measured() {
		return nil
	}
	markers, err := f.Ledger.AllMarkers(ctx)
	if err != nil {
		return err
	}
	waiting := map[ledger.ID]bool{}
	for _, marker := range markers {
		waiting[marker.ID] = true
	}
	health.Waiting = len(waiting)
	f.Report(ctx, flow.Event{Health: &health})
	return nil
}
