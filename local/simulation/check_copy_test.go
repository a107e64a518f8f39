package simulation

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// tenancy is a time during which a name in the target held one text, or nothing.
type tenancy struct {
	from   int
	text   string
	vacant bool
	// of is nil unless a handler delivered it.
	of *arrival
}

// outputs is what a copy flow should make of an arrival, by key, before compression.
func (a *arrival) outputs(s settings) map[string]string {
	name := strings.NewReplacer(byPath, a.name, byName, path.Base(a.name), "{{.ID}}", string(a.id)).Replace(s.name)
	if !s.records {
		return map[string]string{targetDir + name: string(a.content.data)}
	}
	outputs := map[string]string{}
	for i, r := range a.content.rows {
		key := targetDir + r.region + "/" + name
		if outputs[key] == "" {
			outputs[key] = a.content.header
		}
		outputs[key] += a.content.lines[i]
	}
	return outputs
}

func unpack(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func (w *world) sawDelivery(by *invocation, key string, overwrote bool) {
	a, data := by.reading, w.get(key)
	var err error
	if w.settings.gzip {
		data, err = unpack(data)
	}
	if want, wanted := a.outputs(by.process.settings)[key]; err != nil || !wanted || want != string(data) {
		w.violate("%s was published as %q, which is not a whole output of %s (%v)", key, data, a.id, err)
	}
	if len(a.attempts) == 0 {
		w.violate("%s was published before its record", key)
		return
	}
	last := a.attempts[len(a.attempts)-1]
	if last.settledAt != 0 && last.settledAt < by.began {
		w.violate("%s was published by a call that began after %s had its outcome", key, a.id)
	}
	if slices.ContainsFunc(w.targets[key], func(t tenancy) bool { return t.of == a }) {
		w.allow(deliveredAgain)
	}
	if overwrote {
		w.seen["target replaced"]++
		w.checkReplacement(a, key)
	}
	w.targets[key] = append(w.targets[key], tenancy{from: w.step, text: string(data), of: a})
}

func (w *world) checkReplacement(a *arrival, key string) {
	old := w.targets[key][len(w.targets[key])-1]
	// Only an attempt that was decided after the old file had been written may replace it.
	allows := func(at *attempt) bool {
		return at.settings.conflict == config.ConflictReplace && at.recordedAt > old.from
	}
	if find(a.attempts, allows) == nil {
		w.violate("%s was overwritten by %s, which had no right to", key, a.id)
	}
	if old.of != nil && old.of.name == a.name && old.of.sentAt > a.sentAt && !a.replayed() {
		w.violate("%s: the old version %s was put over the new version %s", key, a.id, old.of.id)
	}
}

// replayed reports whether an operator may have asked for the file again.
func (a *arrival) replayed() bool {
	return a.restored || find(a.attempts[:len(a.attempts)-1], func(at *attempt) bool { return at.line.Outcome == ledger.Reject }) != nil
}

// heldDuring returns what a name held at some time between an arrival and an attempt's outcome.
func (w *world) heldDuring(key string, a *arrival, at *attempt) (held []tenancy) {
	all := w.targets[key]
	for i, t := range all {
		if t.from <= at.endedAt && (i+1 == len(all) || all[i+1].from >= a.sentAt) {
			held = append(held, t)
		}
	}
	return held
}

func (w *world) heldOtherBytes(key string, a *arrival, at *attempt) bool {
	want := a.outputs(at.settings)[key]
	return slices.ContainsFunc(w.heldDuring(key, a, at), func(t tenancy) bool { return !t.vacant && t.text != want })
}

func (w *world) contested(a *arrival, at *attempt) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.outputs(at.settings))), func(key string) bool { return w.heldOtherBytes(key, a, at) })
}

// metConflict reports whether the target gave ground for a reject.
func (w *world) metConflict(a *arrival, at *attempt) bool {
	return at.settings.kind == copyFlow && at.settings.conflict == config.ConflictFail && w.contested(a, at)
}

func (w *world) checkTarget() {
	for _, a := range w.arrivals {
		for _, at := range a.attempts {
			if at.line != nil && !at.unread && (at.line.Outcome == ledger.Processed || at.line.Outcome == ledger.Skipped) {
				w.checkDelivered(a, at)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(w.targets)) {
		for _, t := range w.targets[key] {
			if t.of != nil {
				w.checkReported(key, t)
			}
		}
	}
}

// checkDelivered wants each output either delivered, or passed over for a reason that the rule allows.
func (w *world) checkDelivered(a *arrival, at *attempt) {
	line, outputs := at.line, a.outputs(at.settings)
	if at.mayReject {
		w.violate("the bad file %v is %s", line.Key(), line.Outcome)
		return
	}
	for _, url := range line.DeliveredTo {
		want, wanted := outputs[keyOf(url)]
		if !wanted || !slices.ContainsFunc(w.heldDuring(keyOf(url), a, at), func(t tenancy) bool { return !t.vacant && t.text == want }) {
			w.violate("history has %v delivered to %s, which never held its bytes", line.Key(), url)
		}
		delete(outputs, keyOf(url))
	}
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		switch at.settings.conflict {
		case config.ConflictIgnore:
			if w.heldOtherBytes(key, a, at) {
				continue
			}
		case config.ConflictReplace:
			// It yields to a later write, but not to an older version of the same source.
			if slices.ContainsFunc(w.heldDuring(key, a, at), func(t tenancy) bool {
				return !t.vacant && t.from > a.sentAt && (t.of == nil || t.of.name != a.name || t.of.sentAt > a.sentAt || t.of.replayed())
			}) {
				continue
			}
			// An older version that was sent out under another rule left no note of whose bytes those are.
			if slices.ContainsFunc(w.heldDuring(key, a, at), func(t tenancy) bool {
				return !t.vacant && t.from > a.sentAt && t.of != nil &&
					slices.ContainsFunc(t.of.attempts, func(older *attempt) bool { return older.settings.conflict != config.ConflictReplace })
			}) {
				w.allow(yieldedToOlder)
				continue
			}
		}
		w.violate("%v is %s, and %s was left out for no reason", line.Key(), line.Outcome, key)
	}
}

// checkReported wants a line of history for each file that was published.
func (w *world) checkReported(key string, t tenancy) {
	a := t.of
	names := func(at *attempt) bool {
		return at.line != nil && slices.Contains(at.line.DeliveredTo, "s3://lake/"+key)
	}
	// The target and the work area cannot be written in one step. What changes in between can hide a publish from the retry.
	hidden := func(at *attempt) bool {
		if _, ours := a.outputs(at.settings)[key]; !ours || at.line == nil || at.recordedAt > t.from {
			return false
		}
		return w.contested(a, at) || at.line.Outcome == ledger.Superseded && (a.withdrawn || w.reconfigured || at.disputed()) ||
			at.settings.conflict == config.ConflictReplace && w.consumed(a, at)
	}
	switch {
	case find(a.attempts, names) != nil:
	case find(a.attempts, hidden) != nil:
		w.allow(deliveredUnreported)
	default:
		w.violate("%s was delivered from %s, and history does not say so", key, a.id)
	}
}

func (w *world) consumed(a *arrival, at *attempt) bool {
	for key := range a.outputs(at.settings) {
		if slices.ContainsFunc(w.heldDuring(key, a, at), func(t tenancy) bool { return t.vacant && t.from > a.sentAt }) {
			return true
		}
	}
	return false
}
