package app

import (
	"context"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/notify"
	"github.com/lakedrop/lakedrop/shared/secret"
)

// flows are an instance's, which it opens anew when a secret has changed. Calls that are under way keep the old ones.
type flows struct {
	secrets *secret.Loader
	options flow.Options
	set     atomic.Pointer[flow.Set]
}

func (f *flows) open(ctx context.Context, cfg *config.Config) (err error) {
	options := f.options
	if options.Notifier, err = notify.ForFlows(cfg); err != nil {
		return err
	}
	// The stores outlive the call that opens them.
	set, err := flow.Open(context.WithoutCancel(ctx), cfg, options)
	if err != nil {
		return err
	}
	for _, own := range set.Flows {
		own.Ledger.Cache().EnableHints()
	}
	f.set.Store(set)
	return nil
}

func (f *flows) current(ctx context.Context) *flow.Set {
	cfg, err := f.secrets.Refresh(ctx)
	if cfg != nil {
		err = f.open(ctx, cfg)
	}
	if err != nil {
		f.options.Log.ErrorContext(ctx, "a secret has changed, and its new value cannot be used", "error", err.Error())
	}
	return f.set.Load()
}
