package notify

import (
	"context"
	"fmt"
	"net/http"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/quoted"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Flows sends what concerns each flow to that flow's receiver. It is safe for concurrent use.
type Flows struct{ senders map[string]*Sender }

// ForFlows returns the senders of a loaded configuration. It connects to nothing yet.
func ForFlows(cfg *config.Config) (*Flows, error) { return forFlows(cfg, http.DefaultTransport) }

func forFlows(cfg *config.Config, transport http.RoundTripper) (*Flows, error) {
	flows := &Flows{senders: map[string]*Sender{}}
	byAddress := map[string]*Sender{}
	for name, flow := range cfg.Flows {
		settings := cfg.NotifyOf(flow)
		if settings == nil {
			continue
		}
		sender, err := newSender(settings, transport)
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", name, err)
		}
		sender.names = declaredNames(flow)
		// Fifty flows with one receiver that hangs wait for it once.
		address := settings.Webhook + settings.EventGrid
		if other := byAddress[address]; other != nil {
			sender.outage = other.outage
		}
		flows.senders[name], byAddress[address] = sender, sender
	}
	return flows, nil
}

// Notify is [Sender.Notify] for the entry's flow.
func (f *Flows) Notify(ctx context.Context, entry ledger.Entry) error {
	if sender := f.senders[entry.Flow]; sender != nil {
		return sender.Notify(ctx, entry)
	}
	return nil
}

// Alert sends an alert to its flow's receiver, on the terms of [Sender.Notify].
func (f *Flows) Alert(ctx context.Context, alert ledger.Alert) error {
	if sender := f.senders[alert.Flow]; sender != nil {
		alert.Reason = quoted.Blank(alert.Reason, sender.names)
		return sender.deliver(ctx, alertEvent(alert))
	}
	return nil
}
