// Package plan works out what a configuration asks of a deployment: which folders to watch, who
// may touch which, and which files and variables the functions need.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// use is what the functions do in a folder.
type use int

const (
	work use = iota
	source
	archivedSource // also listed as a source
	table
	registered // also listed as a table
	copyTarget
	archive
	expiring // also listed as an archive
	listing
)

var (
	watched = []use{source, registered}
	written = []use{work, table, copyTarget, archive, listing}

	targetUses = map[target.Use][]use{target.Table: {table}, target.WatchedTable: {table, registered}, target.Copies: {copyTarget}}
)

// divide is the advice for a configuration that is beyond a cloud's limits.
const divide = "divide the flows among several deployments, each with a work area of its own"

type place struct {
	use      use
	at       store.Location
	settings store.Settings
}

// Plan lists the folders of a configuration.
type Plan struct {
	// Work is the work area. Its cloud is the one to deploy to, since markers must raise events.
	Work   store.Location
	places []place
	// foreign has the folders whose URLs look like the work area's, but which stores leads elsewhere.
	foreign map[store.Location]bool
}

func placesOf(cfg *config.Config) Plan {
	var p Plan
	add := func(url string, uses ...use) {
		at, _ := store.Parse(url) // Loading has checked it.
		if at.Scheme == store.Unity {
			return // Its catalog hands out the credentials.
		}
		for _, u := range uses {
			p.places = append(p.places, place{use: u, at: at})
		}
	}
	add(cfg.Work, work)
	p.Work = p.places[0].at
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		flow := cfg.Flows[name]
		if flow.Source != nil {
			add(flow.Source.URL, source)
			if flow.Source.Listing != nil {
				add(flow.Source.Listing.URL, listing)
			}
			if flow.Archive != nil {
				add(flow.Source.URL, archivedSource)
				add(flow.Archive.URL, archive)
				if flow.Archive.Retention > 0 {
					add(flow.Archive.URL, expiring)
				}
			}
		}
		for _, folder := range kinds.Describe(flow).Folders {
			add(folder.URL, targetUses[folder.Use]...)
		}
	}
	p.foreign = map[store.Location]bool{}
	resolver := store.NewResolver(nil, cfg.Stores)
	for i, pl := range p.places {
		p.places[i].settings, p.foreign[pl.at] = resolver.SettingsFor(pl.at), resolver.Elsewhere(pl.at, p.Work)
	}
	return p
}

func (p Plan) checkWork() error {
	if p.Work.Scheme == store.Disk {
		return fmt.Errorf("the work area %s is on local disk, which functions neither share nor keep: "+
			"set work to a folder in a bucket or container, such as s3://bucket/work or az://container/work", p.Work)
	}
	if plainStart(p.Work.Key) != p.Work.Key {
		return fmt.Errorf("event filters cannot be relied on to match %s: name the work area with letters, digits and _.-/ only", p.Work)
	}
	return nil
}

// Uses reports whether any folder is in that kind of store.
func (p Plan) Uses(scheme store.Scheme) bool {
	return slices.ContainsFunc(p.places, func(pl place) bool { return pl.at.Scheme == scheme })
}

// split keeps the folders that a template reaches, and names the others.
func (p Plan) split(reached func(store.Location) bool) (inside Plan, outside []string) {
	inside.Work = p.Work
	for _, pl := range p.places {
		if reached(pl.at) && !p.foreign[pl.at] {
			inside.places = append(inside.places, pl)
		} else {
			outside = append(outside, pl.at.String())
		}
	}
	return inside, distinct(outside)
}

// spell describes the folders that have one of the uses, each once and in order.
func (p Plan) spell(describe func(store.Location) string, uses ...use) []string {
	var texts []string
	for _, pl := range p.places {
		if slices.Contains(uses, pl.use) {
			texts = append(texts, describe(pl.at))
		}
	}
	return distinct(texts)
}

// distinct never returns nil, which JSON would spell as null.
func distinct(texts []string) []string {
	slices.Sort(texts)
	return append([]string{}, slices.Compact(texts)...)
}

// outermost drops from sorted prefixes those that another covers, which would double their events.
func outermost(prefixes []string) []string {
	kept := []string{}
	for _, prefix := range prefixes {
		if len(kept) == 0 || !strings.HasPrefix(prefix, kept[len(kept)-1]) {
			kept = append(kept, prefix)
		}
	}
	return kept
}

// shorten cuts the longest of sorted prefixes, written as bucket/key, until they fit, or only
// buckets are left. What they matched before, they still match.
func shorten(prefixes []string, fit func([]string) bool) []string {
	longest := 0
	for _, prefix := range prefixes {
		longest = max(longest, len(prefix))
	}
	cut := func(by int) (short []string) {
		for _, prefix := range prefixes {
			keep := max(longest-by, strings.Index(prefix, "/")+1)
			short = append(short, strings.ToValidUTF8(prefix[:min(keep, len(prefix))], ""))
		}
		return outermost(distinct(short))
	}
	if whole := cut(0); fit(whole) {
		return whole
	}
	return cut(sort.Search(longest, func(by int) bool { return fit(cut(by)) }))
}

// route sends the events of prefixes, written as bucket/key, to a function.
type route struct {
	name     string
	function dispatch.Function
	prefixes []string
}

// markerRoutes join the functions through the work area.
func (p Plan) markerRoutes() (routes []route) {
	woken := map[ledger.Stage]dispatch.Function{ledger.Listed: dispatch.Upload, ledger.Staged: dispatch.Deltalog, ledger.Settled: dispatch.Archive}
	for _, stage := range ledger.Stages() {
		routes = append(routes, route{string(stage), woken[stage], []string{filter(p.Work) + "v1/" + string(stage) + "/"}})
	}
	return routes
}

func bucket(at store.Location) string { return at.Bucket }

// filter is a prefix for an event filter, as bucket/key. It stops at the first character that a cloud
// might escape: an event too many is ignored, while one too few waits for the timer.
func filter(at store.Location) string { return at.Bucket + "/" + plainStart(at.Prefix()) }

func plainStart(key string) string {
	if i := strings.IndexFunc(key, odd); i >= 0 {
		return key[:i]
	}
	return key
}

func odd(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_.-/", r)
	return !plain
}
