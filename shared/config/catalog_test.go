package config

import (
	"fmt"
	"testing"
)

func TestCatalogsAreInheritedWithoutAnothersSecrets(t *testing.T) {
	cfg, err := Parse([]byte(`
defaults:
  source: {url: "./in/{flow}"}
  table: {url: "./lake/{flow}"}
  catalog: {type: iceberg_rest, url: "https://a.example/", token: "t\n", schema: raw.eu}
flows:
  Sales.EU:
  named: {catalog: {name: "raw_{flow}"}}
  moved: {catalog: {url: "https://b.example"}}
  glued: {catalog: {type: glue, schema: Raw}}
  listed: {catalog: [{type: glue, schema: a}, {type: glue, schema: b}]}
  unknown: {catalog: none}
  copied: {copy: {url: ./out}}
  split: {outputs: {one: {table: {url: ./one}}}}
`), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"Sales.EU": "iceberg_rest raw.eu.sales_eu https://a.example t;true", "named": "iceberg_rest raw.eu.raw_named https://a.example t;true",
		"moved": "iceberg_rest raw.eu.moved https://b.example ;true", "glued": "glue raw.glued  ;false",
		"listed": "glue a.listed  ;glue b.listed  ;false", "unknown": "false", "copied": "false",
		"split": "false", "split.one": "iceberg_rest raw.eu.split_one https://a.example t;true",
	} {
		flow, got := cfg.Flows[name], ""
		for _, c := range flow.Catalog {
			got += fmt.Sprintf("%s %s %s;", c, c.URL, c.Token)
		}
		equal(t, name, got+fmt.Sprint(flow.Table != nil && flow.Table.Iceberg), want)
	}
	equal(t, "secrets that are written out", len(cfg.WrittenSecrets), 1)

	cfg, err = Parse([]byte("defaults: {catalog: [{type: glue, schema: a}]}\n"+minimal+"    catalog: none\n"), t.TempDir())
	if err != nil || len(cfg.Flows["a"].Catalog) > 0 {
		t.Errorf("none does not leave out a list: %v", err)
	}
}

func TestBadCatalogs(t *testing.T) {
	const rest = `    catalog: {type: iceberg_rest, schema: raw, url: "https://c.example"`
	for _, r := range []refusal{
		{"    catalog: {type: hive, schema: raw} #!", "catalog.type", "not a choice"},
		{"    catalog: {type: glue} #!", "catalog.schema", "is missing"},
		{"    catalog: [{type: glue, schema: 'a b'}] #!", "catalog[0].schema", "no name for Glue"},
		{"    catalog: {type: glue, schema: raw, token: t} #!", "catalog.token", "does not go with glue"},
		{"    catalog: {type: iceberg_rest, schema: raw} #!", "catalog.url", "is missing"},
		{`    catalog: {type: iceberg_rest, schema: raw, url: "https://u:p@c.example"} #!`, "catalog.url", "no user"},
		{rest + ", name: a.b} #!", "catalog.name", "holds a dot"},
		{rest + ", client_id: me} #!", "catalog.client_id", "needs client_secret"},
		{rest + ", token: t, client_id: me} #!", "catalog.token", "not both"},
		{"      iceberg: false #!\n" + rest + "}", "table.iceberg", "must be true"},
		{"      managed: true #!", "table.managed", "needs one catalog"},
		{`    catalog: {type: unity, schema: raw, url: "https://c.example"} #!`, "catalog.schema", "main.raw"},
	} {
		refusal{minimal + r.text, "flows.a." + r.key, r.words}.check(t, t.TempDir())
	}
	refusal{minimal + "      iceberg: true\n    catalog: {type: glue, schema: raw}\n  a_iceberg:\n    source: {url: ./b}\n    table: {url: ./c}\n    catalog: {type: glue, schema: raw} #!",
		"flows.a_iceberg.catalog", "another table"}.check(t, t.TempDir())
}
