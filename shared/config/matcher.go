package config

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Matcher says which files below a source belong to its flow. It is safe for concurrent use.
type Matcher struct {
	recursive bool
	ofDMS     bool
	mode      FilterMode
	filter    *regexp.Regexp
	at        store.Location
	// prefixes are the spellings of the source's folder that a full_path filter may use.
	prefixes []string
	// control is nil if the source has no control files.
	control *controlNames
	// manifest is nil if it has no manifests.
	manifest *regexp.Regexp
}

// Matcher compiles the source's recursive, filter and filter_mode. Ages are left to the caller.
func (s *Source) Matcher() (*Matcher, error) {
	at, err := store.Parse(s.URL)
	if err != nil {
		return nil, fmt.Errorf("source url: %w", err)
	}
	filter, err := wholeMatch(s.Filter)
	if err != nil {
		return nil, fmt.Errorf("source filter: %w", err)
	}
	control, err := s.Control.names()
	if err != nil {
		return nil, fmt.Errorf("source control name: %w", err)
	}
	manifest, err := s.Manifest.pattern()
	if err != nil {
		return nil, fmt.Errorf("source manifest name: %w", err)
	}
	return &Matcher{manifest: manifest, recursive: s.Recursive, ofDMS: s.OfDMS, mode: s.FilterMode, filter: filter, at: at, prefixes: spellings(at), control: control}, nil
}

// Matches reports whether the file at key, relative to the source, belongs to the flow.
func (m *Matcher) Matches(key string) bool {
	cut := strings.LastIndexByte(key, '/') + 1
	dir, name := key[:cut], key[cut:]
	if m.Skips(dir) || m.ofDMS && isControlTable(name) || neverListed(name) || slices.Contains(noDataNames, name) || m.unfinished(dir, name) || m.IsControl(key) || m.IsManifest(key) {
		return false
	}
	return m.passes(dir, name)
}

// passes holds a file against the filter alone.
func (m *Matcher) passes(dir, name string) bool {
	if m.mode == FullPath {
		return slices.ContainsFunc(m.prefixes, func(prefix string) bool { return m.filter.MatchString(prefix + dir + name) })
	}
	return m.filter.MatchString(name)
}

// Skips reports whether no file below dir (relative to the source, with a final slash) can match.
func (m *Matcher) Skips(dir string) bool {
	if dir == "" {
		return false
	}
	if !m.recursive {
		return true
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(dir, "/"), "/") {
		if neverListed(name) || m.ofDMS && isControlTable(name) || slices.Contains(unfinishedDirs, name) || m.mode == DirectoriesAndFiles && !m.filter.MatchString(name) {
			return true
		}
	}
	return false
}

// neverListed covers our own renamed sources, and the segments that a bucket allows but that would
// name another file on a disk.
func neverListed(name string) bool {
	return name == "" || name == "." || name == ".." || strings.HasPrefix(name, ".lakedrop-")
}

// spellings gives a folder's path alone and under each name of its scheme, with a final slash.
func spellings(at store.Location) []string {
	path := strings.TrimSuffix("/"+at.Key, "/") + "/"
	url := strings.TrimSuffix(at.String(), "/") + "/"
	switch at.Scheme {
	case store.Disk:
		return []string{path, "file://" + path}
	case store.S3:
		return []string{path, url, "s3a" + strings.TrimPrefix(url, "s3")}
	case store.ADLS:
		return []string{path, url, "abfs" + strings.TrimPrefix(url, "abfss")}
	default:
		return []string{path, url}
	}
}

// wholeMatch compiles a pattern that must match all of a text, line breaks included. It is parsed
// alone first, so that a stray bracket cannot pair with the wrapping.
func wholeMatch(pattern string) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil, err
	}
	// An open \Q would quote the wrapping too. Spelling a pattern out again mends that, but takes
	// milliseconds of every cold start for a class such as [^.].
	if strings.Contains(pattern, `\Q`) {
		return regexp.Compile(`^(?:` + parsed.String() + `)$`)
	}
	return regexp.Compile(`^(?s:` + pattern + `)$`)
}
