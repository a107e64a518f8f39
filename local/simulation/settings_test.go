package simulation

import (
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

const flowName = "f"

type flowKind string

const (
	tableFlow    flowKind = "table"
	copyFlow     flowKind = "copy"
	registerFlow flowKind = "register"
)

// The name templates of copy flows.
const (
	byPath = "{{.Path}}"
	byName = "{{.Name}}"
	byID   = "{{.ID}}-{{.Name}}"
)

// settings is a configuration, in the form that the checker reasons from.
type settings struct {
	kind flowKind
	// farSource puts the source in a bucket of its own, from which bytes have to be streamed.
	farSource bool
	tracking  config.Tracking
	// archive is a folder below archiveDir, or empty.
	archive string
	notify  bool
	// several runs three flows, and renames lets the sender move files in a source that can tell.
	several, renames bool
	// control makes each file wait for its control file.
	control bool

	declared, partitioned, lineage bool
	duplicates                     config.Duplicates
	newColumns                     config.NewColumns
	// maxQty is a rule of declared columns, and threshold a number of rows.
	maxQty    int64
	threshold int

	conflict      config.Conflict
	name          string
	records, gzip bool
}

func plainSettings(kind flowKind) settings {
	s := settings{
		kind: kind, tracking: config.Entities, archive: "a", notify: true,
		declared: true, duplicates: config.SameName, newColumns: config.IgnoreNewColumns, maxQty: 1000, threshold: 100,
		conflict: config.ConflictFail, name: byPath,
	}
	if kind == registerFlow {
		s.archive = ""
	}
	return s
}

func (w *world) randomSettings() settings {
	s := plainSettings(pick(w, tableFlow, tableFlow, tableFlow, tableFlow, copyFlow, copyFlow, copyFlow, registerFlow))
	s.farSource, s.notify = w.chance(0.3), w.chance(0.3)
	if s.kind == registerFlow || w.chance(0.35) {
		s.archive, s.tracking = "", pick(w, config.Entities, config.Timestamps)
	}
	s.declared, s.partitioned, s.records = w.chance(0.6), w.chance(0.3), w.chance(0.3)
	s.gzip = w.chance(0.03)
	s.several = s.kind != registerFlow && w.chance(0.3)
	s.renames = s.kind == tableFlow && w.chance(0.25)
	s.duplicates = pick(w, config.SameName, config.AnyName, config.LoadDuplicates)
	s.newColumns = pick(w, config.IgnoreNewColumns, config.AddNewColumns)
	s.maxQty, s.threshold = pick[int64](w, 10, 10, 100, 1000), pick(w, 0, 1, 100, 100, 100)
	s.conflict = pick(w, config.ConflictFail, config.ConflictIgnore, config.ConflictReplace, config.ConflictReplace)
	s.name = pick(w, byPath, byPath, byName, byID)
	return s
}

// reconfigure changes some settings. Processes that are warm keep the old ones.
func (w *world) reconfigure() {
	s, other := &w.settings, w.randomSettings()
	switch w.rng.IntN(8) {
	case 0:
		s.duplicates, s.name = other.duplicates, other.name
	case 1:
		s.newColumns, s.lineage, s.name = other.newColumns, s.kind == tableFlow && !s.lineage, other.name
	case 2:
		if s.kind != registerFlow {
			s.archive = pick(w, "", "a", "b")
		}
	case 3, 4:
		s.maxQty, s.threshold, s.conflict = other.maxQty, other.threshold, other.conflict
	default:
		s.maxQty, s.threshold, s.conflict = 1000, 100, other.conflict
	}
	w.reconfigured = true
	w.note("reconfigure", "", s.label())
}

func (s settings) location(key string) store.Location {
	at := store.Location{Scheme: store.S3, Bucket: "lake", Key: strings.TrimSuffix(key, "/")}
	if s.farSource && strings.HasPrefix(key, sourceDir) {
		at.Bucket = "partner"
	}
	return at
}

func (s settings) yaml() string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format, args...) }
	say("{work: %q, ", s.location(workDir))
	if s.notify {
		// The simulation's own receiver stands in, so nothing is sent to this address.
		say("notify: {webhook: 'http://127.0.0.1/', on: [processed, partial, reject, duplicate, skipped, superseded]}, ")
	}
	return text.String() + "flows: {" + s.flowsYAML() + "}}"
}

// flowYAML spells a flow, with more keys for its source.
func (s settings) flowYAML(sourceKeys string) string {
	var text strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&text, format, args...) }
	if s.control {
		sourceKeys += controlYAML
	}
	if s.kind != registerFlow {
		say("source: {url: %q, tracking: %s%s}, ", s.location(sourceDir), s.tracking, sourceKeys)
		if s.archive != "" {
			say("archive: {url: %q}, ", s.location(archiveDir+s.archive))
		}
	}
	switch s.kind {
	case registerFlow:
		say("table: {url: %q, register: true, missing_columns: warn}", s.location(tableDir))
	case copyFlow:
		say("copy: {url: %q, conflict: %s", s.location(targetDir), s.conflict)
		if s.gzip {
			say(", compression: gzip")
		}
		if s.records {
			say(", input: records, name: '{{.Record.region}}/%s'}", s.name)
		} else {
			say(", name: '%s'}", s.name)
		}
	case tableFlow:
		say("reject: {threshold: %d}, table: {url: %q, resend: add, duplicates: %s, new_columns: %s, missing_columns: warn, lineage: %t",
			s.threshold, s.location(tableDir), s.duplicates, s.newColumns, s.lineage)
		if s.declared {
			say(", columns: [{name: id, type: long}, {name: qty, type: long, max: %d}, {name: region, type: string}]", s.maxQty)
		}
		if s.partitioned {
			say(", partition_by: [region]")
		}
		say("}")
	}
	return "{" + text.String() + "}"
}

func (s settings) label() string {
	if s.kind == copyFlow {
		return fmt.Sprint("archive=", s.archive, " conflict=", s.conflict, " name=", s.name)
	}
	return fmt.Sprint("archive=", s.archive, " duplicates=", s.duplicates, " max=", s.maxQty, " threshold=", s.threshold)
}

// configs saves parsing a configuration at every cold start.
var configs = map[settings]*config.Config{}

func (s settings) config() *config.Config {
	if configs[s] == nil {
		if len(configs) > 100 {
			clear(configs)
		}
		configs[s] = must(config.Parse([]byte(s.yaml()), "."))
	}
	return configs[s]
}
