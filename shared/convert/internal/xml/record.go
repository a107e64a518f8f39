package xml

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// maxNodes is the most elements and attributes in a record, and maxPlaces the most that differ in their paths.
const maxNodes, maxPlaces = 1 << 20, 4 * input.MaxColumns

// record holds one record's elements and attributes, in the file's order.
type record struct {
	nodes []node
	texts []byte
	// root has the places that records have had, and places counts them.
	root   *place
	places int
	// serial numbers the elements, and first is the record's own.
	serial, first int64
}

type node struct {
	place *place
	// The text is texts[from:to], and the nodes inside go up to end.
	from, to, end int32
	// next is the next sibling of the same name, or 0. follows marks all but the first of those.
	next          int32
	follows, null bool
	hasChildren   bool
}

func (r *record) reset() {
	r.nodes, r.texts = r.nodes[:0], r.texts[:0]
	if r.root == nil || r.places > maxPlaces {
		r.root, r.places = &place{}, 0
	}
}

// add starts a node inside the element of that serial number.
func (r *record) add(p *place, parent int64) int32 {
	at := int32(len(r.nodes))
	r.nodes = append(r.nodes, node{place: p, end: at + 1, follows: p.parent == parent})
	if p.parent == parent {
		r.nodes[p.last].next = at
	}
	p.parent, p.last = parent, at
	return at
}

// element reads the record's element that has just started, which is at that place and lies inside depth others.
func (t *translator) element(start xml.StartElement, p *place, depth int) error {
	t.serial++
	t.add(p, t.serial)
	t.first = t.serial + 1
	return t.content(start, 0, depth)
}

// content reads the rest of the element whose node is at.
func (t *translator) content(start xml.StartElement, at int32, depth int) error {
	if depth >= input.MaxNesting {
		return t.tooDeep()
	}
	t.serial++
	serial, p, inner := t.serial, t.nodes[at].place, t.end
	trims, err := t.attributes(start.Attr, at, serial)
	attributes, own, mixed := int32(len(t.nodes)), text{from: len(t.texts), first: -1}, false
	for err == nil {
		var token xml.Token
		token, err = t.next()
		switch token := token.(type) {
		case nil:
			if err == nil {
				err = t.cutShort()
			}
		case xml.CharData:
			if mixed = mixed || !isBlank(token); !t.nodes[at].hasChildren {
				t.texts = own.add(t.texts, token, t.raw())
			}
		case xml.StartElement:
			t.nodes[at].hasChildren = true
			if err = t.checkSize(); err == nil {
				err = t.content(token, t.add(t.child(p, token.Name.Local, false), serial), depth+1)
			}
		case xml.EndElement:
			if token.Name != start.Name {
				return t.misclosed(spelled(start.Name), token.Name)
			}
			n := &t.nodes[at]
			if !n.hasChildren {
				n.from, n.to = own.bounds(len(t.texts), trims)
			} else if mixed {
				t.keepMarkup(at, attributes, t.data[inner:t.start], trims)
			}
			n.end = int32(len(t.nodes))
			t.partNames(at, attributes, serial)
			return nil
		case xml.Directive:
			err = t.broken("a DTD may stand only at the start")
		}
	}
	return err
}

func (t *translator) checkSize() error {
	if len(t.nodes) >= maxNodes || t.places > 2*maxPlaces {
		return input.Refuse("the record on line %d is past the limit of %d elements and attributes, or of %d with different paths: check format.records",
			t.line(), maxNodes, maxPlaces)
	}
	return nil
}

var attributeBlanks = strings.NewReplacer("\n", " ", "\t", " ")

// attributes adds those of the tag that has just been read, and reports whether the element's text is to be trimmed.
func (t *translator) attributes(all []xml.Attr, at int32, serial int64) (trims bool, _ error) {
	trims = t.reader.source.Format.Trim
	for _, a := range all {
		if !isData(a) {
			t.nodes[at].null = t.nodes[at].null || a.Name.Local == "nil" && (a.Value == "true" || a.Value == "1")
			trims = trims && (a.Name.Local != "space" || a.Value != "preserve")
			continue
		}
		if err := t.checkSize(); err != nil {
			return false, err
		}
		// XML has a line end or a tab in an attribute stand for a space, unless it is written as a number.
		if strings.ContainsAny(a.Value, "\n\t") && !bytes.Contains(t.raw(), []byte("&#")) {
			a.Value = attributeBlanks.Replace(a.Value)
		}
		added := t.add(t.child(t.nodes[at].place, a.Name.Local, true), serial)
		n := &t.nodes[added]
		if n.follows && n.place.prefix == a.Name.Space {
			return false, t.broken("an element has the attribute " + input.Quote(spelled(a.Name)) + " twice")
		}
		n.place.prefix, n.from = a.Name.Space, int32(len(t.texts))
		t.texts = append(t.texts, a.Value...)
		n.to = int32(len(t.texts))
	}
	return trims, nil
}

// text is an element's own, from that offset of a record's texts on. Trimming leaves it from first to last.
type text struct{ from, first, last int }

// add takes a piece, which the file spells as raw. Blanks in CDATA, or written as numbers, are never trimmed.
func (x *text) add(texts, piece, raw []byte) []byte {
	start, end := 0, len(piece)
	if len(raw) > 0 && raw[0] <= ' ' {
		start = end - len(bytes.TrimLeft(piece, blanks))
	}
	if len(raw) > 0 && raw[len(raw)-1] <= ' ' {
		end = len(bytes.TrimRight(piece, blanks))
	}
	if start < end {
		if x.last = len(texts) + end; x.first < 0 {
			x.first = len(texts) + start
		}
	}
	return append(texts, piece...)
}

func (x *text) bounds(end int, trims bool) (from, to int32) {
	switch {
	case !trims:
		return int32(x.from), int32(end)
	case x.first < 0:
		return 0, 0
	}
	return int32(x.first), int32(x.last)
}

// keepMarkup gives an element that has text between its children all its content as text, since fields
// would lose the order. Only a record keeps those as well.
func (r *record) keepMarkup(at, attributes int32, content []byte, trims bool) {
	if trims {
		content = bytes.Trim(content, blanks)
	}
	n := &r.nodes[at]
	n.from = int32(len(r.texts))
	r.texts = append(r.texts, bytes.ReplaceAll(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))...)
	n.to = int32(len(r.texts))
	if at > 0 {
		r.nodes, n.hasChildren = r.nodes[:attributes], false
	}
}

// appendValue spells a node as JSON.
func (r *record) appendValue(out []byte, at int32) []byte {
	switch n := &r.nodes[at]; {
	case n.end > at+1:
		return r.appendObject(out, at)
	case n.null && n.from == n.to:
		return append(out, "null"...)
	default:
		return appendString(out, r.texts[n.from:n.to])
	}
}

func (r *record) appendObject(out []byte, at int32) []byte {
	n := &r.nodes[at]
	if n.hasChildren || at == 0 {
		out = append(out, '{')
	} else {
		out = append(out, json.OpenLeaf...)
	}
	for i := at + 1; i < n.end; i = r.nodes[i].end {
		child := &r.nodes[i]
		if child.follows {
			continue
		}
		if out = append(out, child.place.key...); child.next == 0 {
			out = append(r.appendValue(out, i), ',')
			continue
		}
		out = append(out, '[')
		for each := i; each > 0; each = r.nodes[each].next {
			out = append(r.appendValue(out, each), ',')
		}
		out = append(out[:len(out)-1], ']', ',')
	}
	if n.from < n.to {
		out = appendString(append(out, `"`+json.TextKey+`":`...), r.texts[n.from:n.to])
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}

// escapes has all that needs one among the characters that XML allows.
var escapes = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func appendString(out, text []byte) []byte {
	out = append(slices.Grow(out, len(text)+2), '"')
	start := 0
	for i, c := range text {
		if escapes[c] != 0 {
			out, start = append(append(out, text[start:i]...), '\\', escapes[c]), i+1
		}
	}
	return append(append(out, text[start:]...), '"')
}
