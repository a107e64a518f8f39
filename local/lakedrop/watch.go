package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/monitor"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
)

// watchFlags are those of run that only a watch uses.
type watchFlags struct {
	interval time.Duration
	listen   string
}

func (a *app) watch(ctx context.Context, only []string, flags watchFlags) error {
	cfg, err := a.loadFlows(only)
	if err != nil {
		return err
	}
	watching := func([]*flow.Flow) {}
	if flags.listen != "" {
		m, err := listen(ctx, flags.listen)
		if err != nil {
			return err
		}
		defer m.Close()
		a.observe, watching = m.Observe, m.Watching
		a.hint("Serving http://%s/metrics and /healthz.", m.Address())
	}
	for cfg != nil && err == nil {
		cfg, err = a.watchWith(ctx, cfg, only, flags.interval, watching)
	}
	if ctx.Err() != nil {
		// Being told to stop is how a watch ends, even while it starts.
		return nil
	}
	return err
}

func listen(ctx context.Context, address string) (*monitor.Monitor, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, usagef("--listen: %q is no address: give 127.0.0.1:9464, or :9464 for every interface", address)
	}
	m, err := monitor.Listen(ctx, address)
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return nil, usagef("--listen %s: %v: choose another address", address, cause.Err)
	}
	return m, err
}

// watchWith watches until a secret has changed, and then returns the configuration to go on with.
func (a *app) watchWith(ctx context.Context, cfg *config.Config, only []string, interval time.Duration, watching func([]*flow.Flow)) (*config.Config, error) {
	s, err := a.startSession(ctx, cfg, endless)
	if err != nil {
		return nil, err
	}
	flows := slices.Concat(s.Set.OwnFlows(), s.Set.Blocked)
	s.Watching = func() { watching(flows) }
	a.hint("Watching %s, and listing every %s. Ctrl-C stops.", strings.Join(namesOf(flows), ", "), interval)
	ctx, stop := context.WithCancel(ctx)
	renewed := make(chan *config.Config)
	go func() {
		next := a.awaitSecrets(ctx, s)
		stop()
		renewed <- next
	}()
	err = s.end(s.Watch(ctx, interval))
	stop()
	if next := <-renewed; next != nil {
		return next, keepFlows(next, only)
	}
	return nil, err
}

// awaitSecrets returns nil when ctx ends.
func (a *app) awaitSecrets(ctx context.Context, s *session) *config.Config {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		cfg, err := a.secrets.Refresh(ctx)
		if err != nil {
			s.Set.Log.ErrorContext(ctx, "a secret has changed, and its new value cannot be used", "error", err.Error())
		} else if cfg != nil {
			a.hint("A secret has changed, so the flows start again.")
			return cfg
		}
	}
}
