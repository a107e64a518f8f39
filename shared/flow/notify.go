package flow

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Notify sends an outcome, if the configuration asks for it or for the file's warnings.
func (r *Reporter) Notify(ctx context.Context, e ledger.Entry) error {
	wanted := r.receiver.Wants(string(e.Outcome)) || len(e.Warnings) > 0 && r.receiver.Wants(config.OnWarning)
	if r.set.options.Notifier == nil || !wanted {
		return nil
	}
	return r.set.options.Notifier.Notify(ctx, e)
}

// Alerts reports whether alerts of a kind are asked for, and can be sent.
func (r *Reporter) Alerts(kind string) bool {
	return r.set.options.Notifier != nil && r.receiver.Wants(kind)
}

// Alert sends an alert, if its kind is asked for.
func (r *Reporter) Alert(ctx context.Context, a ledger.Alert) error {
	if r.Alerts(a.Kind) {
		return r.set.options.Notifier.Alert(ctx, a)
	}
	return nil
}
