package simulation

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	controlEnding = ".ctl"
	controlYAML   = `, control: {name: '{{.Stem}}.ctl', rows: 'rows=(\d+)', checksum: 'sha256=(\w+)'}`
)

// controlFile is one version of a control file that the sender wrote.
type controlFile struct {
	key, version, text string
	modified           time.Time
	// beside are the data files that lay next to it before they had a record. It may have been spent on any of them.
	beside []*arrival
	serves *arrival
}

func controlKey(dataKey string) string { return strings.TrimSuffix(dataKey, ".csv") + controlEnding }

func controlText(c *content) string {
	return fmt.Sprintf("rows=%d\nsha256=%x\n", len(c.rows), sha256.Sum256(c.data))
}

func (w *world) controlAt(key, version string) *controlFile {
	return find(w.controls, func(c *controlFile) bool { return c.key == key && c.version == version })
}

func (w *world) sendControl(name, text string) {
	key := controlKey(sourceDir + name)
	w.put(key, []byte(text))
	object := must(w.store.Stat(context.Background(), key))
	w.controls = append(w.controls, &controlFile{key: key, version: object.Version, text: text, modified: object.Modified})
	w.note("send a control file", key, text)
	w.noteBeside(name)
	w.raise(event.Created, key)
}

func (w *world) sendControlled(name string, c *content) {
	w.send(name, c)
	w.noteBeside(name)
}

func (w *world) noteBeside(name string) {
	key := sourceDir + name
	a, c := w.arrivalAt(key, w.version(key)), w.controlAt(controlKey(key), w.version(controlKey(key)))
	if a != nil && c != nil && len(a.attempts) == 0 {
		c.beside = append(c.beside, a)
	}
}

// planDelivery gives the sender's next steps, between which anything else may happen.
func (w *world) planDelivery() []func() {
	name, c := pick(w, []string{"a.csv", "sub/a.csv", "b.csv", "c.csv"}[:w.weather.names]...), w.csv(false, small, small, small)
	if len(w.arrivals) > 0 && w.chance(0.2) {
		last := w.arrivals[len(w.arrivals)-1]
		name, c = last.name, last.content
	}
	data := func() { w.sendControlled(name, c) }
	control := func() { w.sendControl(name, controlText(c)) }
	changed := func(from, to string) func() {
		return func() { w.sendControl(name, strings.Replace(controlText(c), from, to, 1)) }
	}
	plans := []struct {
		name  string
		steps []func()
	}{
		{"control before", []func(){control, data}}, {"control after", []func(){data, control}},
		{"control never", []func(){data}}, {"data never", []func(){control}},
		{"data sent again", []func(){data, control, data}}, {"data and control sent again", []func(){data, control, data, control}},
		{"wrong count", []func(){data, changed("rows=3", "rows=4")}},
		{"wrong checksum", []func(){changed(fmt.Sprintf("%x", sha256.Sum256(c.data)), strings.Repeat("0", 64)), data}},
	}
	plan := pick(w, plans...)
	w.seen[plan.name]++
	return plan.steps
}

// controlled is the story of a flow with control files.
func controlled(w *world) {
	s := plainSettings(pick(w, tableFlow, tableFlow, copyFlow))
	s.control, s.farSource, s.name = true, w.chance(0.3), byID
	if w.chance(0.5) {
		s.archive, s.tracking = "", pick(w, config.Entities, config.Timestamps)
	}
	w.settings, w.weather, w.faultFor = s, w.randomWeather(), w.randomFault
	w.note("configure", "", s.yaml())
	var steps []func()
	for range 2 + w.rng.IntN(3) {
		steps = append(steps, func() { steps = append(w.planDelivery(), steps...) })
	}
	always := func() bool { return true }
	actors := []*actor{
		{200, -1, func() bool { return len(w.pending) > 0 }, w.serveSomeCall},
		{pick(w, 5, 20, 100), -1, func() bool { return len(w.queue) > 0 && len(w.running) < mostAtOnce }, w.deliverSomeEvent},
		{4, -1, func() bool { return len(w.late) > 0 }, w.landLateWrite},
		{pick(w, 1, 3, 20), -1, func() bool { return len(steps) > 0 }, func() {
			next := steps[0]
			steps = steps[1:]
			next()
		}},
		{2, pick(w, 0, 4), always, w.fireTimer},
		{1, pick(w, 0, 2), always, w.letTimePass},
		{2, pick(w, 0, 2), func() bool { return len(w.replayable()) > 0 }, func() { w.replay(pick(w, w.replayable()...)) }},
	}
	for ; w.step < 2000; w.tick() {
		if next := w.choose(actors); next != nil {
			next.left--
			next.act()
		} else if len(w.running) == 0 {
			return
		}
	}
}

// sawPairing checks the control file that a new record names, and reports whether it is ground for a reject.
func (w *world) sawPairing(a *arrival, blob []byte) (mismatch bool) {
	if !w.settings.control {
		return false
	}
	r := unwrap[ledger.Record](blob)
	if r.Control == nil {
		w.violate("%s was read without a control file", a.id)
		return false
	}
	c := w.controlAt(controlKey(a.key), r.Control.File.Version)
	switch {
	case !slices.Contains(c.beside, a):
		w.violate("%s took a control file that never lay beside it", a.id)
	case c.serves != nil && c.serves != a:
		w.violate("one control file served both %s and %s", c.serves.id, a.id)
	case a.modified.Sub(c.modified) > 24*time.Hour:
		w.violate("%s took the control file of the day before", a.id)
	}
	c.serves, mismatch = a, c.text != controlText(a.content)
	if mismatch != (r.Verdict == ledger.Reject) {
		w.violate("%s is %s under the control file %q: %s", a.id, r.Verdict, c.text, r.Reason)
	}
	w.seen[fmt.Sprintf("paired, mismatch %t", mismatch)]++
	return mismatch
}

// sawControlMoved checks the removal of a control file from the source, or its copy in the archive.
func (w *world) sawControlMoved(key, version string) {
	if areaOf(key) == "archive" {
		a := w.arrivalNamedIn(key)
		if find(w.controls, func(c *controlFile) bool { return c.serves == a && c.text == string(w.get(key)) }) == nil {
			w.violate("%s is not the control file of that arrival", key)
		}
		return
	}
	c := w.controlAt(key, version)
	if c.serves == nil || !slices.ContainsFunc(w.keys(archiveDir), func(copied string) bool {
		return strings.Contains(copied, string(c.serves.id)) && bytes.Equal(w.get(copied), []byte(c.text))
	}) {
		w.violate("%s was removed from the source, and is not in the archive", key)
	}
	w.seen["control file archived"]++
}

// mayStay reports whether a file in the source has nothing to go on with.
func (w *world) mayStay(key string) bool {
	if !w.settings.control {
		return false
	}
	if c := w.controlAt(key, w.version(key)); c != nil {
		// One is never archived whose data was replaced before it could be read again.
		if c.serves == nil {
			return true
		}
		last := c.serves.attempts[len(c.serves.attempts)-1]
		left := c.serves.withdrawn && (last.unread || last.line.Outcome == ledger.Superseded)
		if left {
			w.allow(controlLeft)
		}
		return left
	}
	a, c := w.arrivalAt(key, w.version(key)), w.controlAt(controlKey(key), w.version(controlKey(key)))
	waits := len(a.attempts) == 0 && (c == nil || a.modified.Sub(c.modified) > 12*time.Hour ||
		slices.ContainsFunc(c.beside, func(other *arrival) bool { return other != a }))
	if waits {
		w.seen["data left waiting"]++
	}
	return waits
}

func TestControlFiles(t *testing.T) {
	onOneCore(t)
	const usual = 150
	first, count, seen := number(t, "LAKEDROP_SEED", 1), number(t, "LAKEDROP_SEEDS", usual), map[string]int{}
	allowed := allowances{}
	defer allowed.check(t, count)
	for seed := first; seed < first+count; seed++ {
		result := simulate(t, seed, controlled)
		allowed.add(result)
		if len(result.violations) > 0 {
			t.Fatalf("LAKEDROP_SEED=%d breaks an invariant:\n%s\n%s", seed, strings.Join(result.violations, "\n"), result)
		}
		for what, n := range result.seen {
			seen[what] += n
		}
	}
	for _, what := range []string{
		"control before", "control after", "control never", "data never", "data sent again", "wrong count", "wrong checksum",
		"paired, mismatch true", "paired, mismatch false", "control file archived", "data left waiting",
		"table processed", "table duplicate", "table reject", "copy processed", "copy reject", "replay",
	} {
		if count >= usual && seen[what] == 0 {
			t.Errorf("no seed exercised %q", what)
		}
	}
}
