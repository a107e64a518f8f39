package xml

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// apartSuffix ends the field of an attribute whose own name a child, or the text, of its element has too.
const apartSuffix = "_attribute"

// place is a path inside the records. It belongs to one translator.
type place struct {
	// path leads to it from the record, and loose is the input.Key of its own name.
	path  []string
	loose string
	// key is its name as JSON, with the colon.
	key string
	// elements and attributes lie inside it, by their names. alike has the elements by their loose ones.
	elements, attributes, alike map[string]*place

	// last is the node that it had last, inside the element of the serial number parent.
	parent int64
	last   int32
	// prefix is the one that an attribute had then, and apart says that its field has the suffix.
	prefix string
	apart  bool
}

func (p *place) name(name string) { p.key = string(appendString(nil, []byte(name))) + ":" }

func (p *place) setApart() {
	p.apart = true
	p.name(p.path[len(p.path)-1] + apartSuffix)
}

// id tells an attribute from all others.
func (p *place) id() string { return strings.Join(p.path, "/") }

func (t *translator) child(of *place, name string, attribute bool) *place {
	index := of.elements
	if attribute {
		index = of.attributes
	}
	if p := index[name]; p != nil {
		return p
	}
	if of.elements == nil {
		of.elements, of.attributes, of.alike = map[string]*place{}, map[string]*place{}, map[string]*place{}
	}
	t.places++
	p := &place{path: append(slices.Clip(of.path), name), loose: input.Key(name)}
	p.name(name)
	if !attribute {
		of.elements[name], of.alike[p.loose] = p, p
		return p
	}
	if t.reader.apart[p.id()] || t.plan != nil && hasPlace(t.plan, append(slices.Clip(of.path), name+apartSuffix)) {
		p.setApart()
	}
	of.attributes[name] = p
	return p
}

// partNames sets apart the attributes, from after the element at up to end, whose names it has for something else too.
func (t *translator) partNames(at, end int32, serial int64) {
	element := &t.nodes[at]
	for _, attribute := range t.nodes[at+1 : end] {
		p := attribute.place
		twin := element.place.alike[p.loose]
		if !p.apart && (element.hasChildren && twin != nil && twin.parent == serial || p.loose == json.TextKey && element.from < element.to) {
			p.setApart()
			t.reader.noteApart(p.id())
		}
	}
}

// hasPlace reports whether the table takes what lies at a path inside the records.
func hasPlace(plan *input.Plan, path []string) bool {
	return slices.ContainsFunc(plan.Names.Routes(path[0]), func(route input.Route) bool {
		steps := len(route.Path)
		if steps >= len(path) || !slices.EqualFunc(route.Path, path[1:1+steps], func(a, b string) bool { return input.Key(a) == input.Key(b) }) {
			return false
		}
		t := plan.Columns[route.Column].Field.Type
		for _, name := range path[1+steps:] {
			if t.Kind == schema.Array {
				t = *t.Elem
			}
			i := input.NamesOf(t.Fields).Find(name)
			if i < 0 {
				return false
			}
			t = t.Fields[i].Type
		}
		return true
	})
}
