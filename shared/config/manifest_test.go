package config

import (
	"strings"
	"testing"
)

func TestKeysOfAManifestThatMakeNoSense(t *testing.T) {
	for keys, want := range map[string]string{
		"manifest: {files: a}}, table: {url: t}":                                 "manifest.name: is missing",
		"manifest: {name: '*.json'}}, table: {url: t}":                           "manifest.name: not a regular expression",
		"manifest: {name: 'meta/m.json'}}, table: {url: t}":                      "manifest.name: is held against a file's own name",
		"manifest: {name: m, files: 'a..b'}}, table: {url: t}":                   "manifest.files: must be the dotted path",
		"manifest: {name: m}}, copy: {url: t}":                                   "which a copy does not have",
		"manifest: {name: m}, control: {name: '{{.Name}}.ok'}}, table: {url: t}": "does not go with control",
		"manifest: {name: m}, tracking: timestamps}, table: {url: t}":            "tracking: timestamps would pass over",
	} {
		_, err := Parse([]byte("flows:\n  a: {source: {url: in, "+keys+"}\n"), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "2") {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
