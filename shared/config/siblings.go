package config

import (
	"slices"
	"strings"
)

// checkSiblings holds the flows that write one table by key against each other, and against those that would add rows unseen.
func (c *checker) checkSiblings(config *Config) {
	sharing := map[string][]*Flow{}
	for _, flow := range c.flowsInOrder(config) {
		var place, section string
		switch {
		case flow.Table != nil:
			place, section = RealPlace(flow.Table.URL).String(), ".table"
		case flow.Database != nil:
			place, section = flow.Database.identity(), ".database"
		default:
			continue
		}
		for _, other := range sharing[place] {
			c.checkSibling(flowKey(flow)+section, flow, other)
		}
		sharing[place] = append(sharing[place], flow)
	}
	for _, flows := range sharing {
		first := flows[0].Writing()
		if len(flows) == 1 || !first.ByKey() {
			continue
		}
		// One sequence can order the rows of all of them. Otherwise only their files' order does.
		queued := slices.ContainsFunc(flows, func(f *Flow) bool {
			w := f.Writing()
			return len(w.SequenceBy) == 0 || !sameNames(w.SequenceBy, first.SequenceBy) || !sameNames(slices.Sorted(slices.Values(w.Keys)), slices.Sorted(slices.Values(first.Keys)))
		})
		for _, flow := range flows {
			for _, other := range flows {
				if other != flow {
					flow.Siblings = append(flow.Siblings, other.Name)
				}
			}
			flow.Writing().Queued = queued
		}
	}
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

func (c *checker) checkSibling(key string, flow, other *Flow) {
	own, theirs := flow.Writing(), other.Writing()
	switch {
	case !own.ByKey() && !theirs.ByKey():
	case own.ByKey() != theirs.ByKey():
		adding, keyed, by := flow, other, theirs
		if own.ByKey() {
			adding, keyed, by = other, flow, own
		}
		c.fail(key+".url", "flow %s writes this table by key, and flow %s would add rows without a look at the keys, so that one could be there twice: "+
			"give it mode: %s and keys: [%s] too, or a table of its own", keyed.Name, adding.Name, by.Mode, strings.Join(by.Keys, ", "))
	case own.Mode != theirs.Mode:
		c.fail(key+".mode", "flow %s has the same table with mode: %s, and a table is a history for all its flows or for none", other.Name, theirs.Mode)
	case own.Snapshot || theirs.Snapshot:
		c.fail(key+".url", "flow %s has the same table, and a flow with snapshot: true shares its table with no other, since each of its files closes all other rows", other.Name)
	case own.Mode == History && (!sameNames(own.SequenceBy, theirs.SequenceBy) || !sameNames(own.Keys, theirs.Keys)):
		c.fail(key+".url", "flow %s keeps a history in the same table, so both need the same keys and sequence_by", other.Name)
	case !strings.EqualFold(own.OrderBy, theirs.OrderBy):
		c.fail(key+".url", "flow %s writes the same table by key, so the files of both are taken in one order: give both the same order_by", other.Name)
	case own.RememberDeletes != theirs.RememberDeletes:
		c.fail(key+".url", "flow %s writes the same table by key, and deletions are remembered for the table: give both the same remember_deletes", other.Name)
	}
}
