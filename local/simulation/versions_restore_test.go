package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// savedTable is the table and its model after one commit.
type savedTable struct {
	adds   map[string]object
	live   []ownedRow
	stacks map[string][]*heldVersion
	read   map[*sentFile][]string
}

// dating is a duplicate that has given a scope's version its date or, with no scope, has been undone.
type dating struct {
	version int64
	scopes  []string
	file    *sentFile
}

func cloneStacks(stacks map[string][]*heldVersion) map[string][]*heldVersion {
	cloned := map[string][]*heldVersion{}
	for scope, stack := range stacks {
		for _, v := range stack {
			own := *v
			own.rows, own.equals = slices.Clone(v.rows), slices.Clone(v.equals)
			cloned[scope] = append(cloned[scope], &own)
		}
	}
	return cloned
}

func (m *versionsModel) save() {
	saved := savedTable{adds: maps.Clone(m.adds), live: slices.Clone(m.live), stacks: cloneStacks(m.stacks), read: map[*sentFile][]string{}}
	for _, f := range m.sent {
		saved.read[f] = slices.Clone(f.read)
	}
	m.saved = append(m.saved, saved)
}

// otherEngineRestores returns the table to any version. Spark keeps the tags of the files that come back, and delta-rs does not.
func (m *versionsModel) otherEngineRestores() {
	// Versions with the same files cannot be told apart, so it is the last of them.
	picked, version := m.saved[m.rng.IntN(len(m.saved))], m.logVersion
	for !maps.EqualFunc(m.saved[version].adds, picked.adds, func(_, _ object) bool { return true }) {
		version--
	}
	to, keepsTags := m.saved[version], m.chance(0.3)
	var lines []object
	for _, key := range slices.Sorted(maps.Keys(m.adds)) {
		if to.adds[key] == nil {
			lines = append(lines, object{"remove": object{"path": key, "dataChange": true, "deletionTimestamp": time.Now().UnixMilli()}})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(to.adds)) {
		if add := maps.Clone(to.adds[key]); m.adds[key] == nil {
			if add["dataChange"] = true; !keepsTags {
				delete(add, "tags")
			}
			lines = append(lines, object{"add": add})
		}
	}
	if len(lines) == 0 {
		return
	}
	m.live, m.stacks = slices.Clone(to.live), cloneStacks(to.stacks)
	for _, f := range m.sent {
		f.read = slices.Clone(to.read[f])
		f.cameBack = f.cameBack || !f.loaded && slices.ContainsFunc(m.live, func(r ownedRow) bool { return r.owner == f.id })
	}
	for _, d := range m.datings {
		if d.version > version {
			m.date(d)
		}
	}
	m.writeEntry("other engine restores", "RESTORE", fmt.Sprint("to version ", version, ", tags ", keepsTags), lines)
}

func (m *versionsModel) date(d dating) {
	for _, scope := range d.scopes {
		if top := m.top(scope); top != nil && top.file.equals(d.file) {
			top.equals = append(top.equals, d.file)
		}
	}
	for _, v := range slices.Concat(slices.Collect(maps.Values(m.stacks))...) {
		if d.scopes == nil {
			v.equals = slices.DeleteFunc(v.equals, func(e *sentFile) bool { return e == d.file })
		}
	}
}

func (m *versionsModel) noteDating(scopes []string, f *sentFile) {
	m.datings = append(m.datings, dating{m.logVersion, scopes, f})
	m.date(m.datings[len(m.datings)-1])
}
