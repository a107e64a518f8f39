package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Each of a flow's outputs becomes a flow of its own, named FLOW.OUTPUT, which gets its files from that one.

const outputsKey = "outputs"

var (
	outputNameForm = lazy.Compile(`^[A-Za-z0-9][\w-]*$`)
	// ofTheFile are the keys that stay with the flow, and ofATarget those that it only hands to its outputs.
	ofTheFile = []string{"source", "archive", "notify", "expect", "file_mode", "copy", outputsKey}
	ofATarget = []string{"table", "database", "copy", "catalog"}
)

// OutputKeys is one of a flow's outputs as it is written.
type OutputKeys struct {
	Format   Format    `yaml:"format"`
	Table    *Table    `yaml:"table"`
	Database *Database `yaml:"database"`
	Reject   Reject    `yaml:"reject"`
	Optional bool      `yaml:"optional"`
}

// Sharing is what the format of an output knows of the others, which read the same files.
type Sharing struct {
	// Members and Lines have the patterns of each output, in one order.
	Members, Lines []string
	// Optional says that a file need have nothing for it.
	Optional bool
}

// OutputName is the key of an output under its flow's outputs.
func (f *Flow) OutputName() string { return strings.TrimPrefix(f.Name, f.Parent.Name+".") }

// Targets are the flows that load what this one takes: its outputs, or else itself.
func (f *Flow) Targets() []*Flow {
	if len(f.Children) > 0 {
		return f.Children
	}
	return []*Flow{f}
}

// OwnFlows names the flows that are no outputs, in order.
func (c *Config) OwnFlows() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Flows)), func(name string) bool { return c.Flows[name].Parent != nil })
}

// withOutputs adds a flow for each output, under the key at which that is written. own is a flow before it has inherited.
func (d *decoder) withOutputs(flows, own []entry) []entry {
	without := func(key string, node ast.Node, names ...string) ast.Node {
		return &section{Node: node, entries: slices.DeleteFunc(slices.Clone(d.entries(key, node, 0)), func(e entry) bool { return slices.Contains(names, e.name) })}
	}
	for i, flow := range slices.Clone(flows) {
		key := child("flows", flow.name)
		outputs := d.valueOf(key, flow.value, outputsKey)
		if outputs == nil {
			continue
		}
		for _, e := range d.entries(key, own[i].value, 0) {
			if slices.Contains(ofATarget, e.name) && e.name != "catalog" && !d.isWithout(key, e.value) {
				d.failAt(e.line, child(key, e.name), "does not go with outputs, each of which has a table or a database of its own")
			}
		}
		flows[i].value = without(key, flow.value, ofATarget...)
		for _, output := range d.entries(child(key, outputsKey), outputs, 0) {
			name := flow.name + "." + outputsKey + "." + output.name
			if !isBlank(output.value) {
				merged := d.inherit(child("flows", name), "", without(key, output.value, "optional"), without(key, flow.value, ofTheFile...), nil)
				flows = append(flows, entry{name: name, line: output.line, value: merged})
			}
		}
	}
	return flows
}

// adoptOutputs ties the flows that withOutputs has added to theirs.
func (c *checker) adoptOutputs(config *Config) {
	for _, name := range slices.Sorted(maps.Keys(config.Flows)) {
		flow, key := config.Flows[name], "flows."+name+"."+outputsKey
		if flow == nil || flow.Parent != nil || !c.has(key) {
			continue
		}
		if len(flow.Split) == 0 {
			c.fail(key, "names no output: give each a name, and a table or a database")
		}
		byLine := func(a, b string) int { return cmp.Compare(c.line(child(key, a)), c.line(child(key, b))) }
		for _, own := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(flow.Split))), byLine) {
			written := strings.TrimPrefix(child(key, own), "flows.")
			output := config.Flows[written]
			switch {
			case !outputNameForm.MatchString(own):
				c.fail(child(key, own), "an output's name becomes a folder: use A-Z a-z 0-9 _ and -, starting with a letter or digit")
			case output == nil || output.Table == nil && output.Database == nil:
				c.fail(child(key, own), "an output needs a table or a database")
			case config.Flows[name+"."+own] != nil:
				c.fail(child(key, own), "its records would lie with those of flow %s.%s: rename one of them", name, own)
			default:
				delete(config.Flows, written)
				config.Flows[name+"."+own], flow.Children = output, append(flow.Children, output)
				output.Parent, output.Source, output.FileMode = flow, flow.Source, flow.FileMode
				output.Format.Sharing = &Sharing{Optional: flow.Split[own].Optional}
			}
		}
		flow.Split = nil
	}
}

// checkOutputs follows the checks of each output as a flow.
func (c *checker) checkOutputs(config *Config) {
	for _, flow := range c.flowsInOrder(config) {
		targets := map[string]*Flow{}
		for _, output := range flow.Children {
			key, format, place := flowKey(output), output.Format, output.Destination()
			if output.Table != nil && place != "" {
				place = RealPlace(place).String()
			}
			switch other := targets[place]; {
			case output.Registers():
				c.fail(key+".table.register", "adds files where they lie, and an output reads rows")
			case other != nil && place != "":
				c.fail(key, "output %s has the same table, in which one file can count only once: give each a table of its own, or make them one output", other.OutputName())
			case flow.Source.Control != nil && flow.Source.Control.Rows != "" && format.Members+format.Sheet+format.Sheets+format.Records != "":
				c.fail(flowKey(flow)+".source.control.rows", "counts the rows of a whole file, of which output %s reads only a part: use checksum", output.OutputName())
			}
			targets[place] = output
			output.share(flow)
			// A line that no output takes may be one that this would miss for good.
			if loading := output.Loading(); loading.Strict() && !c.has(flowKey(flow)+".reject.threshold") {
				flow.Reject.Threshold = "0"
			}
		}
	}
}

// share tells an output of the others.
func (f *Flow) share(parent *Flow) {
	f.Decided = f.Decided.With(parent.Decided...)
	sharing := f.Format.Sharing
	for _, other := range parent.Children {
		sharing.Members, sharing.Lines = append(sharing.Members, other.Format.Members), append(sharing.Lines, other.Format.Lines)
		// A row that one output rejects may show what another keeps private.
		if other != f && slices.ContainsFunc(other.Columns(), Column.Private) {
			f.Reject.Values = new(false)
		}
	}
}
