package config

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
)

const manyFeeds = `
x-keyed: &keyed
  columns: [{name: id, type: long}]
defaults:
  source: {url: "./landing/{flow}", min_age: 1m}
  format: {delimiter: ";", null_values: ["", NULL]}
  table: {url: "./lake/{flow}", lineage: true}
  archive: {url: "./archive/{flow}"}
flows:
`

func TestFlowsInheritDefaults(t *testing.T) {
	dir := t.TempDir()
	flows := mustParse(t, manyFeeds+`
  bare:
  own:
    source: {min_age: 0s}
    format: {null_values: [NA]}
    table: {<<: *keyed, url: "./gold/{flow}_v2"}
    archive: none
  forward:
    copy: {url: ./out, name: "{flow}{{.Name}}"}
  spark:
    table: {register: true}
`, dir).Flows
	bare, own, forward, spark := flows["bare"], flows["own"], flows["forward"], flows["spark"]
	equal(t, "the URLs", []string{bare.Source.URL, bare.Table.URL, bare.Archive.URL, own.Source.URL, own.Table.URL},
		[]string{filepath.Join(dir, "landing/bare"), filepath.Join(dir, "lake/bare"), filepath.Join(dir, "archive/bare"),
			filepath.Join(dir, "landing/own"), filepath.Join(dir, "gold/own_v2")})
	equal(t, "min_age", []Duration{bare.Source.MinAge, own.Source.MinAge}, []Duration{Duration(time.Minute), 0})
	equal(t, "a list is replaced whole", own.Format.NullValues, []string{"NA"})
	equal(t, "the keys beside it stay", []any{own.Format.Delimiter, own.Table.Lineage, len(own.Table.Fields)}, []any{";", true, 1})
	equal(t, "none", own.Archive, nil)
	equal(t, "a copy has no table", forward.Table, nil)
	equal(t, "only URLs take the name", forward.Copy.Name, "{flow}{{.Name}}")
	equal(t, "a flow that registers", []any{spark.Source == nil, spark.Archive == nil, spark.Table.Lineage}, []any{true, true, false})
}

func TestMistakesInDefaults(t *testing.T) {
	for _, r := range []refusal{
		{"defaults:\n  tabel: {url: t} #!\n" + minimal, "defaults.tabel", "did you mean table?"},
		{"defaults:\n  source: {min_age: soon} #!\n" + minimal, "defaults.source.min_age", "length of time"},
		{"defaults:\n  format: {date_order: dym} #!\n" + minimal, "flows.a.format.date_order", "did you mean dmy?"},
		{"default: {} #!\n" + minimal, "default", "did you mean defaults?"},
		{manyFeeds + "  a:\n    archive: nothing #!", "flows.a.archive", "keys and values"},
		{"defaults:\n  table: {url: 'lake/{Flow}'} #!\n" + minimal, "defaults.table.url", "is written {flow}"},
		{"defaults:\n  table: {url: 'lake/{{flow}}'} #!\n" + minimal, "defaults.table.url", "is written {flow}"},
		{"notify: {webhook: 'http://127.0.0.1/'}\n" + minimal + "    notify: none #!", "flows.a.notify", "from defaults"},
		{"notify: {webhook: 'http://127.0.0.1/'}\n" + minimal + "    notify: {on: [reject]} #!", "flows.a.notify", "move it under defaults"},
		{minimal + "    x-note: 1 #!", "flows.a.x-note", "unknown key"},
		{"defaults:\n  source: {url: in} #!\n  table: {url: 'lake/{flow}'}\n  archive: {url: old}\nflows: {a: , b: }", "flows.b.source", "the same file"},
	} {
		r.check(t, t.TempDir())
	}
}

// inherited adds what the types do not show: defaults, the keys for anchors, and none. Since any
// key of a flow may come from defaults, one is required only in a file that has none.
func (a annotator) inherited(root *jsonschema.Schema) {
	flows, _ := root.Properties.Get("flows")
	flow := flows.AdditionalProperties
	required := takeRequired(flow)
	for pair := flow.Properties.Oldest(); pair != nil; pair = pair.Next() {
		pair.Value.Type, pair.Value.AnyOf = "", []*jsonschema.Schema{{Type: "object"}, {Const: without}}
		if pair.Key == "catalog" {
			pair.Value.AnyOf = append(pair.Value.AnyOf, &jsonschema.Schema{Type: "array"})
		}
	}
	flow.Type, flow.AnyOf = "", []*jsonschema.Schema{{Type: "object"}, {Type: "null"}}
	root.Properties.Set(defaultsKey, &jsonschema.Schema{Ref: "#/properties/flows/additionalProperties", Description: a.rows[defaultsKey].meaning})
	a.seen[defaultsKey] = true
	root.PatternProperties = map[string]*jsonschema.Schema{"^" + anchorPrefix: jsonschema.TrueSchema}
	root.If, root.Else = &jsonschema.Schema{Required: []string{defaultsKey}}, &jsonschema.Schema{Properties: jsonschema.NewProperties()}
	root.Else.Properties.Set("flows", &jsonschema.Schema{AdditionalProperties: required})
}

// takeRequired moves the required keys of a section and those below it to a schema of their own, or returns nil.
func takeRequired(s *jsonschema.Schema) *jsonschema.Schema {
	taken := &jsonschema.Schema{Required: s.Required}
	s.Required = nil
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		if below := takeRequired(pair.Value); below != nil {
			if taken.Properties == nil {
				taken.Properties = jsonschema.NewProperties()
			}
			taken.Properties.Set(pair.Key, below)
		}
	}
	if taken.Required == nil && taken.Properties == nil {
		return nil
	}
	return taken
}
