package xml

import (
	"encoding/xml"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// This file gives each record what paths under from pick from the elements round it, as the account of a statement's entries.

const maxHead = 1 << 20

// head is the text of an enclosing element from its start to its first child on the route.
type head struct {
	// text is the part that lay in earlier chunks, or all of it once it is whole. The rest begins at from.
	text        []byte
	from        int
	kept, whole bool
	// member is the head's part of a record's JSON, once a translator has made it.
	member []byte
}

// extend takes the text up to an offset of the chunk, if the head is kept and goes on so far.
func (h *head) extend(data []byte, to int) {
	if h.kept && !h.whole && len(h.text) <= maxHead {
		h.text = append(slices.Clip(h.text), data[h.from:to]...)
	}
	h.from = 0
}

// endHead follows the start, at that offset, of an element on the route.
func endHead(open []enclosing, data []byte, at int) {
	if len(open) > 0 {
		h := &open[len(open)-1].head
		h.extend(data, at)
		h.whole = true
	}
}

// picks reports whether a path under from leads into an enclosing element, and on to that field unless it is "".
func picks(known *input.Names, element, field string) bool {
	return known.Routed() && slices.ContainsFunc(known.Routes(element), func(r input.Route) bool {
		_, leads := input.Step(field, r.Path)
		return len(r.Path) > 0 && (leads || field == "")
	})
}

// enclose makes the element that starts at that offset of a chunk.
func enclose(name string, along, at int, known *input.Names) enclosing {
	return enclosing{name: name, along: along, head: head{from: at, kept: along >= 0 && picks(known, localName(name), "")}}
}

// appendHeads adds the enclosing elements to the record that out ends with, the innermost first. The record's own field of such a name wins.
func (t *translator) appendHeads(out []byte) (_ []byte, err error) {
	for i := len(t.open) - 1; i >= 0; i-- {
		e := &t.open[i]
		if !e.head.kept || t.hasField(localName(e.name)) || slices.ContainsFunc(t.open[i+1:], func(inner enclosing) bool { return localName(inner.name) == localName(e.name) }) {
			continue
		}
		if e.head.member == nil {
			if e.head.member, err = t.translateHead(e); err != nil {
				return nil, err
			}
		}
		if out = out[:len(out)-1]; out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(append(out, e.head.member...), '}')
	}
	return out, nil
}

func (r *record) hasField(name string) bool {
	p := r.root.elements[name]
	return p != nil && p.parent == r.first
}

func (t *translator) translateHead(e *enclosing) ([]byte, error) {
	name := localName(e.name)
	if len(e.head.text) > maxHead {
		return nil, input.Refuse("the element %s, which a path under from leads into, is past the limit of %d MiB before its first record", input.Quote(name), maxHead>>20)
	}
	inner := &translator{reader: t.reader, plan: t.plan, tokens: newTokens(append(slices.Clip(e.head.text), "</"+e.name+">"...), 1, false)}
	inner.root = &place{path: []string{name}}
	token, err := inner.next()
	if start, found := token.(xml.StartElement); found {
		err = inner.element(start, inner.root, 0)
	}
	if err != nil || len(inner.nodes) == 0 {
		return nil, t.broken("the element " + input.Quote(name) + " has a fault before its first record")
	}
	for i := int32(1); i < inner.nodes[0].end; i = inner.nodes[i].end {
		n := &inner.nodes[i]
		n.follows = n.follows || !n.place.apart && !picks(t.reader.known, name, n.place.path[1])
	}
	return inner.appendObject(append(appendString(nil, []byte(name)), ':'), 0), nil
}
