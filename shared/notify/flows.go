package notify

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/internal/quoted"
)

// Flows sends what concerns each flow to that flow's receiver. It is safe for concurrent use.
type Flows struct{ senders map[string]*Sender }

// ForFlows returns the senders of a loaded configuration. It connects to nothing yet.
func ForFlows(cfg *config.Config) (*Flows, error) { return forFlows(cfg, http.DefaultTransport) }

func forFlows(cfg *config.Config, transport http.RoundTripper) (*Flows, error) {
	flows := &Flows{senders: map[string]*Sender{}}
	byAddress := map[string]*Sender{}
	for _, each := range slices.AppendSeq(slices.Clone(cfg.Blocked), maps.Values(cfg.Flows)) {
		name, settings := each.Name, cfg.NotifyOf(each)
		if settings == nil {
			continue
		}
		sender, err := newSender(settings, transport)
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", name, err)
		}
		sender.names = declaredNames(each)
		// Fifty flows with one receiver that hangs wait for it once.
		address := settings.Webhook + settings.EventGrid
		if other := byAddress[address]; other != nil {
			sender.outage = other.outage
		}
		flows.senders[name], byAddress[address] = sender, sender
	}
	return flows, nil
}

// Notify sends a file's outcome or a flow's alert to that flow's receiver, on the terms of [Sender.Notify].
func (f *Flows) Notify(ctx context.Context, e flow.Event) error {
	switch sender := f.senders[e.Flow]; {
	case sender == nil:
		return nil
	case e.Alert != nil:
		alert := *e.Alert
		alert.Reason = quoted.Blank(alert.Reason, sender.names)
		return sender.deliver(ctx, alertEvent(alert))
	default:
		return sender.Notify(ctx, *e.Ended)
	}
}
