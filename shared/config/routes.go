package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// route is where a flow's files come from and go to, with links on disk resolved.
type route struct {
	*Flow
	// source is nil for a flow that registers, and for an output.
	source  *Matcher
	from    store.Location
	outputs []output
	// table and temp are the folders of a table and of a copy's drafts. Every pair of flows is compared, so each is resolved once.
	table, temp store.Location
}

// output is a folder in which, at any depth, files appear.
type output struct {
	key, what string
	at        store.Location
}

// checkRoutes refuses flows that would take each other's files, or never run out of input.
func (c *checker) checkRoutes(config *Config) {
	var routes []*route
	for _, flow := range c.flowsInOrder(config) {
		routes = append(routes, c.routeOf(flow))
	}
	for i, r := range routes {
		if r.source == nil {
			continue
		}
		c.checkOwnOutput(r, config.Work)
		for j, other := range routes {
			if j < i && other.source != nil && (r.Archive != nil || other.Archive != nil) && (r.competes(other) || other.competes(r)) {
				c.fail(flowKey(r.Flow)+".source", "this flow and flow %s can match the same file, and the first to archive it would take it from the other: "+
					"give them separate folders, or filters that no name matches both of", other.Name)
			}
			c.checkTakesFrom(r, other)
		}
	}
	c.checkCycles(routes)
}

func (c *checker) routeOf(flow *Flow) *route {
	r := &route{Flow: flow}
	for _, writer := range append([]*Flow{flow}, flow.Children...) {
		for _, out := range writer.Outputs() {
			r.outputs = append(r.outputs, output{child(flowKey(writer), out.Key), out.What, RealPlace(out.URL)})
		}
	}
	if flow.Table != nil {
		r.table = RealPlace(flow.Table.URL)
	}
	if flow.Copy != nil {
		r.temp = RealPlace(flow.Copy.URL).Join(flow.Copy.TempDir)
	}
	if flow.Source == nil || flow.Parent != nil {
		return r
	}
	var err error
	if r.source, err = flow.Source.Matcher(); err != nil {
		c.fail(flowKey(flow)+".source.url", "not a usable path or URL")
	}
	r.from = RealPlace(flow.Source.URL)
	return r
}

// RealPlace parses a URL that has been checked, and follows the links in as much of a path as exists.
func RealPlace(url string) store.Location {
	at, _ := store.Parse(url)
	if at.Scheme != store.Disk {
		return at
	}
	for dir, rest := at.String(), ""; dir != filepath.Dir(dir); dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest) {
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			at, _ = store.Parse(filepath.Join(target, rest))
			break
		}
	}
	return at
}

// isApart settles most pairs quickly: neither the source nor that key can lie inside the other.
func (r *route) isApart(key string) bool {
	shared := min(len(key), len(r.from.Key))
	return key[:shared] != r.from.Key[:shared]
}

// enters reports whether a listing of the source looks into a folder.
func (r *route) enters(folder store.Location) bool {
	if r.isApart(folder.Key) {
		return false
	}
	key, inside := r.from.Rel(folder)
	return inside && (key == "" || !r.source.Skips(key+"/"))
}

// reads reports whether a file anywhere below a folder could be listed, whatever its name.
func (r *route) reads(folder store.Location) bool {
	if r.source == nil || r.isApart(folder.Key) {
		return false
	}
	_, holdsSource := folder.Rel(r.from)
	return holdsSource || r.enters(folder)
}

func (r *route) competes(inner *route) bool {
	return r.enters(inner.from) && canShareFile(r, inner)
}

func (c *checker) checkOwnOutput(r *route, work string) {
	const remedy = "keep the two side by side, as in ./landing and "
	if r.reads(RealPlace(work).Join("v1")) {
		if c.has("work") {
			c.fail("work", "the work area and the source of flow %s overlap, so the flow would feed on its own records: %s./.lakedrop", r.Name, remedy)
		}
		c.fail(flowKey(r.Flow)+".source.url", "the source reaches the default work area, ./.lakedrop, so the flow would feed on its own records: "+
			"use a folder such as ./landing, or set work")
	}
	if key, inside := r.from.Rel(RealPlace(c.absolute("", ".")).Join(c.file)); inside && r.source.Matches(key) {
		c.fail(flowKey(r.Flow)+".source.url", "the source holds this configuration file, beside which the work area lies by default, and would take it for data: "+
			"use a folder such as ./landing, or a filter that leaves it out")
	}
	for _, out := range r.outputs {
		if r.reads(out.at) {
			c.fail(out.key, "the %s and the source lie one inside the other, so the flow would feed on its own output: %s./out", out.what, remedy)
		}
	}
}

func (c *checker) checkTakesFrom(r, other *route) {
	if other.Table != nil && r.Archive != nil && r.reads(other.table) {
		c.fail(flowKey(r.Flow)+".source.url", "the source overlaps the table of flow %s, whose files this flow would move to its archive", other.Name)
	}
	if other.Copy != nil && r.enters(other.temp) {
		c.fail(flowKey(other.Flow)+".copy.temp_dir", "flow %s would pick up unfinished files here: leave temp_dir at %s, which no flow reads", r.Name, store.TempDir)
	}
}

func (c *checker) checkCycles(routes []*route) {
	cleared := map[*route]bool{}
	var visit func(r *route, trail []string)
	visit = func(r *route, trail []string) {
		trail = append(trail, r.Name)
		for _, out := range r.outputs {
			for _, next := range routes {
				if c.fault != nil || !next.reads(out.at) || cleared[next] {
					continue
				}
				if start := slices.Index(trail, next.Name); start >= 0 {
					c.fail(out.key, "files would go round for ever, as each of these flows feeds the next: %s, %s", strings.Join(trail[start:], ", "), next.Name)
					return
				}
				visit(next, trail)
			}
		}
		cleared[r] = true
	}
	for _, r := range routes {
		visit(r, nil)
	}
}
