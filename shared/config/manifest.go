package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// MaxParts is the most parts in one delivery.
const MaxParts = 10_000

// Manifest describes the file that says when a delivery of many files is whole.
type Manifest struct {
	// Name must match a manifest's own name.
	Name string `yaml:"name"`
	// Files is the dotted path of the parts' names in it. Without that, they are the other files in its folder.
	Files string `yaml:"files"`
}

func (m *Manifest) pattern() (*regexp.Regexp, error) {
	if m == nil {
		return nil, nil
	}
	return wholeMatch(m.Name)
}

// HasManifests reports whether the flow takes deliveries in place of single files.
func (f *Flow) HasManifests() bool {
	return f.Parent == nil && f.Source != nil && f.Source.Manifest != nil
}

// IsManifest reports whether the file at key is a manifest, and so never data.
func (m *Matcher) IsManifest(key string) bool {
	dir, name := path.Split(key)
	return m.manifest != nil && m.manifest.MatchString(name) && !m.Skips(dir) && !neverListed(name) && !m.isBesideManifest(dir, name)
}

// isBesideManifest knows a manifest that is still being written, and the hidden files that systems keep beside one.
func (m *Matcher) isBesideManifest(dir, name string) bool {
	return m.unfinished(dir, name) || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc")
}

// Arrives reports whether the file at key is one that gets an id: a manifest if the source has such, and otherwise any that matches.
func (m *Matcher) Arrives(key string) bool {
	if m.manifest != nil {
		return m.IsManifest(key)
	}
	return m.Matches(key)
}

func (c *checker) checkManifest(key string, flow *Flow) {
	if !flow.HasManifests() {
		return
	}
	at, manifest := key+".source.manifest", flow.Source.Manifest
	_, err := manifest.pattern()
	switch {
	case manifest.Name == "":
		c.fail(at+".name", `is missing: give a pattern of the manifest's name, such as _SUCCESS or '.*manifest\.json'`)
	case err != nil:
		c.failWith(at+".name", `not a regular expression (RE2; write .*manifest\.json, not *manifest.json)`, err)
	case strings.Contains(strings.ReplaceAll(manifest.Name, "[^/]", ""), "/"):
		c.fail(at+".name", "is held against a file's own name, which has no slash: leave the folders out")
	case c.has(at+".files") && slices.Contains(strings.Split(manifest.Files, "."), ""):
		c.fail(at+".files", "must be the dotted path of the parts' names in the manifest, such as entries.url")
	case flow.Copy != nil:
		c.fail(at, "makes many files one commit, which a copy does not have")
	case flow.Source.Control != nil:
		c.fail(at, "does not go with control: a manifest says when all its parts are whole")
	case flow.Source.Tracking == Timestamps:
		c.fail(key+".source.tracking", "timestamps would pass over a manifest while it waits for its parts: leave it at entities")
	}
}
