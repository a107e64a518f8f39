package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

const (
	defaultsKey = "defaults"
	// anchorPrefix starts the top-level keys that only hold anchors.
	anchorPrefix = "x-"
	// without, in place of a section, keeps a flow from inheriting it.
	without         = "none"
	flowPlaceholder = "{flow}"
)

// takesFlowName holds the keys of a flow in whose values {flow} stands for its name.
var takesFlowName = []string{"url", "webhook", "event_grid", "schema_file", "table"}

var catalogNameKey = lazy.Compile(`\.catalog(\[\d+\])?\.(name|schema)$`)

// displaced holds, for a key that a flow sets, the keys beside it that are then not inherited. A
// receiver's headers and key are its secrets, as a catalog's token is, so they never pass to another.
var displaced = map[string][]string{
	"table":             {outputsKey, "copy", "database"},
	"copy":              {outputsKey, "table", "database", "catalog"},
	"database":          {outputsKey, "table", "copy", "catalog"},
	"table.columns":     {"schema_file"},
	"table.schema_file": {"columns"},
	"notify.webhook":    {"event_grid", "headers", "key"},
	"notify.event_grid": {"webhook", "headers", "key"},
	"table.managed":     {"url", "iceberg", "compact", "vacuum"},
	"catalog.type":      {"url", "region", "warehouse", "token", "client_id", "client_secret", "token_url", "scope"},
	"catalog.url":       {"token", "client_id", "client_secret", "token_url", "scope"},
	"catalog.token":     {"client_id", "client_secret", "token_url", "scope"},
	"catalog.client_id": {"token", "client_secret"},
	"catalog.token_url": {"token", "client_secret"},
	"expect.every":      {"by"},
	"expect.by":         {"every"},
}

// notForRegister is what a flow that registers files has no use for, and so does not inherit.
var notForRegister = []string{"source", "archive", "format", "reject", "file_mode", "table.duplicates", "table.lineage", "table.file_id", "table.skip_when", "table.types"}

// section is a mapping whose entries have been worked out already.
type section struct {
	ast.Node
	entries []entry
}

// topLevel drops the keys that hold anchors, and merges defaults under every flow.
func (d *decoder) topLevel(root ast.Node) ast.Node {
	var kept []entry
	var defaults ast.Node
	for _, e := range d.entries("", root, 0) {
		switch {
		case e.name == defaultsKey:
			// Decoded alone too, so that a mistake is found even where every flow overrides it.
			defaults, d.lines[defaultsKey] = e.value, e.line
			d.decode(defaultsKey, defaults, reflect.ValueOf(defaultFlow()).Elem())
		case !strings.HasPrefix(e.name, anchorPrefix):
			kept = append(kept, e)
		}
	}
	for i, e := range kept {
		if e.name != "flows" {
			continue
		}
		own := d.entries(e.name, e.value, 0)
		flows := slices.Clone(own)
		for j, flow := range flows {
			key := child(e.name, flow.name)
			d.lines[key] = flow.line
			if isBlank(defaults) {
				continue
			}
			var unused []string
			if d.registers(key, flow.value, defaults) {
				unused = notForRegister
			}
			flows[j].value = d.inherit(key, "", flow.value, defaults, unused)
		}
		kept[i].value = &section{Node: root, entries: d.withOutputs(flows, own)}
	}
	return &section{Node: root, entries: kept}
}

// inherit merges under below own, key by key. A list or a value is replaced whole. path is the
// section's place within its flow.
func (d *decoder) inherit(key, path string, own, under ast.Node, unused []string) ast.Node {
	entries := slices.Clone(d.entries(key, own, 0))
	var dropped []string
	for _, e := range entries {
		if !d.isWithout(key, e.value) {
			dropped = append(dropped, displaced[child(path, e.name)]...)
		}
	}
	for _, inherited := range d.entries(key, under, 0) {
		at, within := child(key, inherited.name), child(path, inherited.name)
		i := slices.IndexFunc(entries, func(e entry) bool { return e.name == inherited.name })
		switch {
		case i < 0 && (slices.Contains(dropped, inherited.name) || slices.Contains(unused, within)):
		case i < 0:
			entries = append(entries, inherited)
		case d.isWithout(at, entries[i].value) && (within == "catalog" || d.isSection(at, inherited.value)):
			entries = slices.Delete(entries, i, i+1)
		case !d.isSection(at, inherited.value), within == "catalog" && !d.isSection(at, entries[i].value):
		default:
			d.lines[at] = entries[i].line
			entries[i].value = d.inherit(at, within, entries[i].value, inherited.value, unused)
		}
	}
	return &section{Node: under, entries: entries}
}

func (d *decoder) isSection(key string, node ast.Node) bool {
	switch d.resolve(key, node).(type) {
	case ast.MapNode, *section:
		return true
	}
	return false
}

func (d *decoder) isWithout(key string, node ast.Node) bool {
	word, is := d.resolve(key, node).(*ast.StringNode)
	return is && word.Value == without
}

// registers reports whether the first of the flows that sets table.register turns it on.
func (d *decoder) registers(key string, flows ...ast.Node) (on bool) {
	for _, node := range flows {
		if setting := d.valueOf(key, d.valueOf(key, node, "table"), "register"); setting != nil {
			d.decode(key+".table.register", setting, reflect.ValueOf(&on).Elem())
			break
		}
	}
	return on
}

// valueOf returns nil unless node is a section with that key.
func (d *decoder) valueOf(key string, node ast.Node, name string) ast.Node {
	if !d.isSection(key, node) {
		return nil
	}
	for _, e := range d.entries(key, node, 0) {
		if e.name == name {
			return e.value
		}
	}
	return nil
}

// withFlowName fills in {flow}, in the keys that take it.
func (d *decoder) withFlowName(key, text string) string {
	name := key[strings.LastIndexByte(key, '.')+1:]
	if !slices.Contains(takesFlowName, name) && !catalogNameKey.MatchString(key) {
		return text
	}
	// A misspelt placeholder would send the rows of every flow to one table.
	if strings.HasPrefix(key, defaultsKey+".") && strings.ContainsAny(strings.ReplaceAll(text, flowPlaceholder, ""), "{}") {
		d.fail(key, "has braces that stand for nothing: the flow's name is written %s", flowPlaceholder)
	}
	if d.flow == "" {
		return text
	}
	return strings.ReplaceAll(text, flowPlaceholder, strings.Replace(d.flow, "."+outputsKey+".", "_", 1))
}
