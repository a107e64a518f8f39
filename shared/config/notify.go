package config

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/net/http/httpguts"
)

// What notify.on may name beside the outcomes.
const (
	OnLate    = "late"
	OnBlocked = "blocked"
	OnDamaged = "damaged"
	OnWarning = "warning"
)

// The values of notify.format.
const (
	CloudEvents = "cloudevents"
	Chat        = "chat"
	Teams       = "teams"
)

var (
	notifyEvents  = slices.Concat(outcomes, []string{"undone", "dismissed", OnLate, OnBlocked, OnDamaged, OnWarning})
	notifyFormats = []string{CloudEvents, Chat, Teams}
)

// NotifyOf returns the receiver of a flow's notifications, or nil if it has none.
func (c *Config) NotifyOf(flow *Flow) *Notify {
	if flow.Parent != nil {
		return nil // Its flow tells of the file as a whole.
	}
	return cmp.Or(flow.Notify, c.Notify)
}

// Wants reports whether an outcome or another event is to be sent. A nil Notify wants none.
func (n *Notify) Wants(event string) bool { return n != nil && slices.Contains(n.On, event) }

// defaultEvents is what a flow's settings add to notify.on, where that is left out.
func defaultEvents(flow *Flow) (events []string) {
	if flow.Expect != nil {
		events = append(events, OnLate)
	}
	if slices.ContainsFunc(flow.Targets(), (*Flow).Ordered) {
		events = append(events, "skipped")
	}
	return events
}

// checkFlowNotify also gives a flow its own copy of the top-level receiver, if it sends that more than the default.
func (c *checker) checkFlowNotify(config *Config, flow *Flow) {
	key := "notify"
	if flow.Notify != nil {
		key = flowKey(flow) + ".notify"
		c.checkNotify(key, flow.Notify)
	}
	if settings, more := config.NotifyOf(flow), defaultEvents(flow); settings != nil && len(more) > 0 && !c.has(key+".on") {
		flow.Notify = new(*settings)
		flow.Notify.On = slices.Concat(settings.On, more)
	}
}

// checkNotify quotes no URL, header or key, since any of them may be the receiver's secret.
func (c *checker) checkNotify(key string, notify *Notify) {
	switch {
	case notify.Webhook == "" && notify.EventGrid == "" && key != "notify" && c.has("notify"):
		c.fail(key, "needs either a webhook or an event_grid, since it replaces the top-level notify whole: to change single keys of that, move it under defaults")
	case (notify.Webhook == "") == (notify.EventGrid == ""):
		c.fail(key, "needs either a webhook or an event_grid")
	case notify.Webhook != "" && !isWebURL(notify.Webhook, "http", "https"):
		c.fail(key+".webhook", "must be an http:// or https:// URL")
	case notify.Webhook != "" && notify.Key != "":
		c.fail(key+".key", "belongs to event_grid: a webhook takes headers")
	case notify.EventGrid != "" && !isWebURL(notify.EventGrid, "https"):
		c.fail(key+".event_grid", "must be the topic's https:// endpoint")
	case notify.EventGrid != "" && len(notify.Headers) > 0:
		c.fail(key+".headers", "belong to a webhook: event_grid takes a key")
	case notify.EventGrid != "" && (notify.Format == Chat || notify.Format == Teams):
		c.fail(key+".format", "%s needs a webhook: event_grid takes only CloudEvents", notify.Format)
	case len(notify.On) == 0:
		c.fail(key+".on", "names no outcome, so nothing would be sent")
	}
	c.oneOf(key+".format", notify.Format, notifyFormats)
	for _, name := range slices.Sorted(maps.Keys(notify.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			c.failAt(c.line(key+".headers."+name), key+".headers", "a header's name holds a character that HTTP does not allow")
		}
		if !httpguts.ValidHeaderFieldValue(notify.Headers[name]) {
			c.fail(key+".headers."+name, "holds a line break or another control character")
		}
	}
	for i, event := range notify.On {
		c.oneOf(element(key+".on", i), event, notifyEvents)
	}
}
