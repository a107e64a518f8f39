package config

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Exclusion says why a name below a source does not belong to its flow.
type Exclusion int

// The exclusions.
const (
	// NotExcluded is a name that the flow picks up.
	NotExcluded Exclusion = iota
	// NoData is a sign that a program leaves, such as _SUCCESS or a control file, or lakedrop's own temporary file.
	NoData
	// Unfinished is a name that says that its file is still being written.
	Unfinished
	// Filtered is any other name.
	Filtered
)

// Excludes says why the file at key, relative to the source, does not belong to the flow.
func (m *Matcher) Excludes(key string) Exclusion {
	if m.Matches(key) {
		return NotExcluded
	}
	parts := strings.Split(key, "/")
	dirs, name := parts[:len(parts)-1], parts[len(parts)-1]
	switch {
	case name == "" || slices.Contains(noDataNames, name) || strings.HasPrefix(name, ".lakedrop-") || slices.Contains(dirs, store.TempDir) || m.IsControl(key) || m.IsManifest(key):
		return NoData
	case m.unfinished(strings.TrimSuffix(key, name), name) || slices.ContainsFunc(dirs, func(dir string) bool { return slices.Contains(unfinishedDirs, dir) }):
		return Unfinished
	default:
		return Filtered
	}
}
