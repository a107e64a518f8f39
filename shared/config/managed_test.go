package config

import (
	"strings"
	"testing"
)

func TestAManagedTableIsNamedByItsCatalogAlone(t *testing.T) {
	const text = `
defaults:
  source: {url: "./in/{flow}"}
  table: {url: "./lake/{flow}", compact: true}
flows:
  plain:
  owned:
    catalog: {type: unity, url: "https://UC.example/", token: t, schema: Main.raw, name: "a@b"}
    table: {managed: true}
`
	const url = "unity://main.raw.a%40b@uc.example/"
	cfg, err := Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.Flows["owned"].Table.URL; got != url || RealPlace(got).String() != url || cfg.Manager(got) == nil || cfg.Manager(cfg.Flows["plain"].Table.URL) != nil {
		t.Errorf("the table is %s", got)
	}
	if _, err := Parse([]byte(text+`  past: {table: {url: "`+url+`"}}`), t.TempDir()); err == nil || !strings.Contains(err.Error(), "managed: true") {
		t.Errorf("a flow may name it by that URL: %v", err)
	}
}
