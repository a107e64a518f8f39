// Package notify sends files' outcomes and flows' alerts to a webhook or an Event Grid topic, as
// CloudEvents or chat messages.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/messaging"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// timeLimit is the longest that a receiver which hangs can hold a caller up, once in each pause.
	timeLimit = 3 * time.Second
	pause     = 30 * time.Second
)

// Sender sends each event once, and leaves retries to its caller. It is safe for concurrent use.
type Sender struct {
	settings *config.Notify
	send     func(context.Context, messaging.CloudEvent) error
	outage   *atomic.Pointer[outage]
	// names are the only quotations that are sent.
	names []string
}

// outage is a failure that the next event would meet too.
type outage struct {
	cause error
	until time.Time
}

// New returns a sender for the receiver that a loaded configuration names. It connects to nothing yet.
func New(settings *config.Notify) (*Sender, error) {
	return newSender(settings, http.DefaultTransport)
}

func newSender(settings *config.Notify, transport http.RoundTripper) (*Sender, error) {
	client := newClient(transport)
	sender := &Sender{settings: settings, outage: new(atomic.Pointer[outage])}
	if settings.EventGrid == "" {
		sender.send = webhook{client, settings}.send
		return sender, nil
	}
	topic, err := newTopic(client, settings)
	if err != nil {
		return nil, fmt.Errorf("notify: %w", err)
	}
	sender.send = topic.send
	return sender, nil
}

// Notify sends one entry. After a failure it fails at once for a while, so that no file waits for a
// receiver that is down. Its errors hold no header, and of the URL only the host.
func (s *Sender) Notify(ctx context.Context, entry ledger.Entry) error {
	event := newEvent(withoutValues(entry, s.names))
	if len(entry.Warnings) == 0 || !s.settings.Wants(config.OnWarning) {
		return s.deliver(ctx, event)
	}
	// A program picks events by their type, and a person wants one message for a file.
	if s.settings.Format != config.Chat && s.settings.Format != config.Teams && s.settings.Wants(string(entry.Outcome)) {
		if err := s.deliver(ctx, event); err != nil {
			return err
		}
	}
	event.ID, event.Type = event.ID+"/"+config.OnWarning, "lakedrop.file."+config.OnWarning
	return s.deliver(ctx, event)
}

func (s *Sender) deliver(ctx context.Context, event messaging.CloudEvent) error {
	if last := s.outage.Load(); last != nil && time.Now().Before(last.until) {
		return fmt.Errorf("notify: not tried, as the receiver failed a moment ago: %w", last.cause)
	}
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	err := s.send(limited, event)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("notify: %w", ctx.Err())
	case limited.Err() != nil:
		err = fmt.Errorf("no answer within %v", timeLimit)
	}
	// An event that is refused for itself must not keep the ones behind it from ever being tried.
	if status, _ := errors.AsType[statusError](err); !status.blamesEvent() {
		s.outage.Store(&outage{cause: err, until: time.Now().Add(pause)})
	}
	return fmt.Errorf("notify: %w", err)
}

// newEvent gives the same event however often an entry is sent, so that receivers can drop repeats.
func newEvent(entry ledger.Entry) messaging.CloudEvent {
	return cloudEvent(entry.Flow, fmt.Sprintf("%s/%d", entry.ID, entry.Attempt), "file."+string(entry.Outcome), entry.Source, entry.Time, entry)
}

func alertEvent(alert ledger.Alert) messaging.CloudEvent {
	kind := alert.Kind
	if alert.Ended {
		kind += ".ended"
	}
	return cloudEvent(alert.Flow, fmt.Sprintf("%s/%d", kind, alert.Time.UnixMilli()), "flow."+kind, alert.Flow, alert.Time, alert)
}

func cloudEvent[T ledger.Entry | ledger.Alert](flow, id, kind, subject string, at time.Time, data T) messaging.CloudEvent {
	return messaging.CloudEvent{
		SpecVersion:     "1.0",
		ID:              flow + "/" + id,
		Source:          "/lakedrop/flows/" + flow,
		Type:            "lakedrop." + kind,
		Subject:         &subject,
		Time:            &at,
		DataContentType: new("application/json"),
		Data:            data,
	}
}
