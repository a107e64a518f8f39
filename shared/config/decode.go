package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// maxNodes bounds the work that aliases can multiply.
const maxNodes = 1_000_000

// decoder fills the types from the syntax tree. The YAML library's own decoder would turn 1.10 into
// a float and NULL into nothing, and would forget the lines that later checks report.
type decoder struct {
	*checker
	lookup  Lookup
	anchors map[string][]*ast.AnchorNode
	nodes   int
	// flow is the name of the flow that is being decoded, if one is.
	flow       string
	secrets    []WrittenSecret
	references []Reference
	unread     []unread
}

// entry is one key of a mapping.
type entry struct {
	name  string
	line  int
	value ast.Node
}

func newDecoder(c *checker, root ast.Node, lookup Lookup) *decoder {
	d := &decoder{checker: c, lookup: lookup, anchors: map[string][]*ast.AnchorNode{}}
	for _, node := range ast.Filter(ast.AnchorType, root) {
		if anchor, ok := node.(*ast.AnchorNode); ok {
			name := anchor.Name.GetToken().Value
			d.anchors[name] = append(d.anchors[name], anchor)
		}
	}
	return d
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func isBlank(node ast.Node) bool {
	return node == nil || node.GetToken().Type == token.ImplicitNullType
}

// resolve looks through anchors, aliases and !!str.
func (d *decoder) resolve(key string, node ast.Node) ast.Node {
	for d.fault == nil {
		if d.nodes++; d.nodes > maxNodes {
			d.fail(key, "the aliases expand to more than %d values", maxNodes)
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.AliasNode:
			node = d.aliased(key, n)
		case *ast.TagNode:
			if n.Start.Value != "!!str" {
				d.fail(key, "a value that starts with ! needs quotes")
			}
			node = n.Value
		default:
			return node
		}
	}
	return nil
}

func (d *decoder) aliased(key string, alias *ast.AliasNode) ast.Node {
	for _, anchor := range slices.Backward(d.anchors[alias.Value.GetToken().Value]) {
		if anchor.Start.Position.Offset < alias.Start.Position.Offset {
			return anchor.Value
		}
	}
	d.fail(key, "no anchor above has this alias's name; a value that starts with * needs quotes")
	return nil
}

func (d *decoder) decode(key string, node ast.Node, out reflect.Value) {
	node = d.resolve(key, node)
	if d.fault != nil {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		if section := withDefaults(out.Interface()); section != nil {
			out.Set(reflect.ValueOf(section))
		} else {
			out.Set(reflect.New(out.Type().Elem()))
		}
		d.decode(key, node, out.Elem())
	case reflect.Struct:
		d.decodeStruct(key, node, out)
	case reflect.Map:
		out.Set(reflect.MakeMap(out.Type()))
		for _, e := range d.entries(key, node, 0) {
			value := reflect.New(out.Type().Elem()).Elem()
			d.lines[child(key, e.name)] = e.line
			if key == "flows" {
				d.flow = e.name
			}
			d.decode(child(key, e.name), e.value, value)
			if key == "flows" {
				d.flow = ""
			}
			out.SetMapIndex(reflect.ValueOf(e.name), value)
		}
	case reflect.Slice:
		d.decodeList(key, node, out)
	default:
		d.decodeScalar(key, node, out)
	}
}

func (d *decoder) decodeList(key string, node ast.Node, out reflect.Value) {
	if isBlank(node) && out.Type().Elem().Kind() == reflect.Struct {
		return
	}
	list, ok := node.(*ast.SequenceNode)
	if !ok && out.Type() == reflect.TypeFor[schema.Names]() {
		out.Set(reflect.MakeSlice(out.Type(), 1, 1))
		d.decodeScalar(key, node, out.Index(0))
		return
	}
	if !ok && out.Type() == reflect.TypeFor[Catalogs]() {
		out.Set(reflect.MakeSlice(out.Type(), 1, 1))
		d.decodeStruct(key, node, out.Index(0))
		return
	}
	if !ok {
		d.fail(key, "must be a list, such as [a, b]")
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		d.lines[element(key, i)] = lineOf(item)
		d.decode(element(key, i), item, out.Index(i))
	}
}

func (d *decoder) decodeStruct(key string, node ast.Node, out reflect.Value) {
	var names []string
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(out.Type()) {
		if name := field.Tag.Get("yaml"); name != "-" && !field.Anonymous {
			names, fields[name] = append(names, name), out.FieldByIndex(field.Index)
		}
	}
	if key == "" {
		names = append(names, defaultsKey)
	}
	previous := ""
	for _, e := range d.entries(key, node, 0) {
		field, known := fields[e.name]
		switch {
		case known:
			d.lines[child(key, e.name)] = e.line
			d.decode(child(key, e.name), e.value, field)
		case previous == "type" && d.line(child(key, previous)) == e.line && strings.ContainsAny(fields[previous].String(), "(<"):
			d.fail(child(key, previous), `inside braces a comma ends the value: put the type in quotes, as in type: "decimal(12,2)"`)
		case previous != "" && d.line(child(key, previous)) == e.line && isBlank(e.value):
			// What looks like a key is the rest of a value, perhaps of a password.
			d.fail(child(key, previous), "inside braces a comma ends the value: put the value in quotes")
		case sectionOf(e.name) != "":
			d.failAt(e.line, child(key, e.name), "unknown key here; it belongs under a flow's %s", sectionOf(e.name))
		default:
			d.failAt(e.line, child(key, e.name), "unknown key; %s", suggest(e.name, names))
		}
		previous = e.name
	}
}

// sectionOf returns the one section of a flow that has this key, or "" if none or several do.
func sectionOf(name string) string {
	if name == "name" || name == "type" {
		return "" // These could be meant of anything.
	}
	var sections []string
	for section := range reflect.TypeFor[Flow]().Fields() {
		keys := section.Type
		if keys.Kind() == reflect.Pointer {
			keys = keys.Elem()
		}
		// The format of notify and the zone of expect are not the ones that get misplaced.
		if keys.Kind() != reflect.Struct || section.Name == "Notify" || section.Name == "Expect" || section.Name == "Parent" {
			continue
		}
		for _, field := range reflect.VisibleFields(keys) {
			if tag := field.Tag.Get("yaml"); tag == name && tag != "-" {
				sections = append(sections, section.Tag.Get("yaml"))
			}
		}
	}
	if len(sections) != 1 {
		return ""
	}
	return sections[0]
}

// entries lists a mapping's own keys, then those that it takes from others with <<.
func (d *decoder) entries(key string, node ast.Node, depth int) []entry {
	const maxMergeDepth = 16
	if node = d.resolve(key, node); isBlank(node) {
		return nil
	}
	if merged, ok := node.(*section); ok {
		return merged.entries
	}
	if d.isWithout(key, node) {
		d.fail(key, "%s only leaves out a section that a flow would get from defaults: move the section there, or remove this key", without)
		return nil
	}
	mapping, ok := node.(ast.MapNode)
	if !ok {
		d.fail(key, "must hold keys and values, such as {url: ./folder}")
		return nil
	}
	if depth > maxMergeDepth {
		d.fail(key, "<< merges a section into itself")
		return nil
	}
	var own, merged []entry
	seen := map[string]int{}
	for pairs := mapping.MapRange(); pairs.Next(); {
		e := entry{name: pairs.Key().GetToken().Value, line: lineOf(pairs.Key()), value: pairs.Value()}
		if first := seen[e.name]; first > 0 {
			d.failAt(e.line, child(key, e.name), "the key is already set on line %d", first)
		}
		seen[e.name] = e.line
		if !pairs.Key().IsMergeKey() {
			own = append(own, e)
			continue
		}
		sections := []ast.Node{e.value}
		if list, ok := e.value.(*ast.SequenceNode); ok {
			sections = list.Values
		}
		for _, section := range sections {
			merged = append(merged, d.entries(key, section, depth+1)...)
		}
	}
	for _, e := range merged {
		if seen[e.name] == 0 {
			own, seen[e.name] = append(own, e), e.line
		}
	}
	d.nodes += len(own)
	return own
}
