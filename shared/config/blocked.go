package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/store"
)

// unread is a key whose value could not be had. flow is empty for a key outside any.
type unread struct {
	flow  string
	fault *Error
}

// checkAround checks what has all its values, and moves each flow that lacks one from Flows to Blocked.
// A value that all flows need is a fault of the file.
func (d *decoder) checkAround(config *Config) {
	var noReceiver *Error
	noStore := map[int]*Error{}
	for _, u := range d.unread {
		key := u.fault.Key
		entry := -1
		for i := range config.Stores {
			if strings.HasPrefix(key, element("stores", i)+".") && key != element("stores", i)+".url" {
				entry = i
			}
		}
		switch {
		case u.flow != "", strings.HasPrefix(key, defaultsKey+"."), strings.HasPrefix(key, "flows."):
		case strings.HasPrefix(key, "notify."):
			noReceiver, config.Notify = cmp.Or(noReceiver, u.fault), nil
		case entry >= 0:
			noStore[entry], config.Stores[entry] = cmp.Or(noStore[entry], u.fault), store.Settings{URL: config.Stores[entry].URL}
		default:
			d.fault = cmp.Or(d.fault, u.fault)
		}
	}
	if len(config.Flows) == 0 {
		d.fail("flows", "at least one flow is needed")
	}
	for _, flow := range d.flowsInOrder(config) {
		written := strings.TrimPrefix(flowKey(flow), "flows.")
		if i := slices.IndexFunc(d.unread, func(u unread) bool { return u.flow == written }); i >= 0 {
			d.block(config, flow, d.unread[i].fault)
		} else if noReceiver != nil && flow.Notify == nil && flow.Parent == nil {
			d.block(config, flow, noReceiver)
		}
	}
	if d.fault == nil {
		d.checkConfig(config, noStore)
	}
	if d.fault == nil && len(noStore) > 0 {
		d.blockUsers(config, noStore)
	}
}

// blockUsers blocks the flows that would use an entry of stores which lacks a value.
func (d *decoder) blockUsers(config *Config, lacking map[int]*Error) {
	resolver := store.NewResolver(nil, config.Stores)
	faultAt := func(url string) *Error {
		var used store.Settings
		if address, err := dburl.Parse(url); dburl.Is(url) && err == nil {
			used = address.Settings(config.Stores)
		} else if at, err := store.Parse(url); err == nil {
			used = resolver.SettingsFor(at)
		}
		return lacking[slices.IndexFunc(config.Stores, func(s store.Settings) bool { return s.URL == used.URL })]
	}
	d.fault = faultAt(config.Work)
	for _, flow := range d.flowsInOrder(config) {
		var fault *Error
		for _, out := range flow.Outputs() {
			fault = cmp.Or(fault, faultAt(out.URL))
		}
		if flow.Source != nil {
			fault = cmp.Or(fault, faultAt(flow.Source.URL))
		}
		if flow.Database != nil {
			fault = cmp.Or(fault, faultAt(flow.Database.URL))
		}
		if fault != nil {
			d.block(config, flow, fault)
		}
	}
}

// isWhole reports whether all values were to be had whose keys start so.
func (d *decoder) isWhole(prefix string) bool {
	return !slices.ContainsFunc(d.unread, func(u unread) bool { return strings.HasPrefix(u.fault.Key, prefix) })
}

// withdraw takes a flow and its outputs out of Flows, and returns their names and the places of their tables.
func (d *decoder) withdraw(config *Config, flow *Flow) *Flow {
	key, left := flowKey(flow), NewFlow(flow.Name)
	if flow.Table != nil && !flow.Table.Managed && d.isWhole(key+".table.url") {
		d.locate(key+".table.url", &flow.Table.URL)
		left.Table.URL = flow.Table.URL
	}
	for _, output := range flow.Children {
		left.Children = append(left.Children, d.withdraw(config, output))
	}
	delete(config.Flows, flow.Name)
	return left
}

// block leaves of a flow only what is needed to report it. An output blocks the flow that it belongs to.
func (d *decoder) block(config *Config, flow *Flow, fault *Error) {
	if flow = cmp.Or(flow.Parent, flow); config.Flows[flow.Name] == nil {
		return
	}
	key, left := flowKey(flow), d.withdraw(config, flow)
	d.checkFlowName(key, flow.Name)
	left.Source, left.Unread = nil, fault
	receiver := config.Notify
	if flow.Notify != nil && d.isWhole(key+".notify.") {
		receiver = flow.Notify
		d.checkNotify(key+".notify", receiver)
	}
	if receiver != nil {
		// Nothing else is known of the flow, so no other alert may begin or end.
		left.Notify = new(*receiver)
		left.Notify.On = slices.DeleteFunc(slices.Clone(receiver.On), func(event string) bool { return event != OnBlocked })
	}
	config.Blocked = append(config.Blocked, left)
}

// Usable returns the first blocked flow's fault if no other flow is left.
func (c *Config) Usable() error {
	if len(c.Flows) == 0 && len(c.Blocked) > 0 {
		return c.Blocked[0].Unread
	}
	return nil
}
