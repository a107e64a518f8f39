package xml

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file finds, from the start of a file, which of its elements are the records.

// outline is what the elements at one path are like. The document's own has no path.
type outline struct {
	name, path string
	// size is the bytes of them all. repeats means that one element holds several, and text that one has some.
	size          int
	repeats, text bool
	attributes    map[string]bool
	children      []*outline
	byName        map[string]*outline
	// within is where the element that held the last of them starts.
	within int
}

func (o *outline) child(name string) *outline {
	if o.byName == nil {
		o.byName = map[string]*outline{}
	}
	if o.byName[name] == nil {
		child := &outline{name: name, path: strings.TrimPrefix(o.path+"."+name, "."), attributes: map[string]bool{}}
		o.byName[name], o.children = child, append(o.children, child)
	}
	return o.byName[name]
}

// outlineOf reads a file's start, or all of it. The error is that of a fault which no more text could mend.
func outlineOf(sample []byte, line int64, whole bool) (*outline, error) {
	type opened struct {
		*outline
		name  xml.Name
		start int
	}
	t, open := newTokens(sample, line, whole), []opened{{outline: &outline{}, start: -1}}
	for {
		token, err := t.next()
		top := open[len(open)-1]
		switch token := token.(type) {
		case nil:
			for _, o := range open {
				o.size += t.end - o.start
			}
			if !whole && t.end == len(sample) {
				err = nil
			} else if err == nil && len(open) > 1 {
				err = t.cutShort()
			}
			return open[0].outline, err
		case xml.StartElement:
			if len(open) > input.MaxNesting+1 {
				return open[0].outline, t.tooDeep()
			}
			o := top.child(token.Name.Local)
			o.repeats, o.within = o.repeats || o.within == top.start+2, top.start+2
			for _, a := range token.Attr {
				if isData(a) {
					o.attributes[a.Name.Local] = true
				}
			}
			open = append(open, opened{o, token.Name, t.start})
		case xml.EndElement:
			if token.Name != top.name {
				return open[0].outline, t.misclosed(spelled(top.name), token.Name)
			}
			top.size += t.end - top.start
			open = open[:len(open)-1]
		case xml.CharData:
			top.text = top.text || !isBlank(token)
		}
	}
}

func (o *outline) hasFields() bool { return len(o.children)+len(o.attributes) > 0 }

// below lists all that lies inside, the outer before the inner.
func (o *outline) below() (all []*outline) {
	for _, child := range o.children {
		all = append(append(all, child), child.below()...)
	}
	return all
}

// lists are the outermost elements inside that repeat, and have fields.
func (o *outline) lists() (all []*outline) {
	for _, child := range o.children {
		if child.repeats && child.hasFields() {
			all = append(all, child)
		} else {
			all = append(all, child.lists()...)
		}
	}
	return all
}

// fills counts the table's columns that such records would have.
func (o *outline) fills(known *input.Names) int {
	filled := map[int]bool{}
	note := func(name string) {
		for _, route := range known.Routes(name) {
			filled[route.Column] = true
		}
	}
	for name := range o.attributes {
		note(name)
	}
	for _, child := range o.children {
		note(child.name)
	}
	return len(filled)
}

// best gives what lies inside and fills the most columns, and how many.
func (o *outline) best(known *input.Names) (found *outline, most int) {
	for _, inner := range o.below() {
		if n := inner.fills(known); n > most {
			found, most = inner, n
		}
	}
	return found, most
}

// guess goes down through the elements that only wrap one kind of child. It gives no outline for a file that plainly has no records.
func (o *outline) guess(known *input.Names, whole bool) (found *outline, obvious bool) {
	document := o
	if len(o.children) != 1 {
		return nil, false
	}
	for o = o.children[0]; !o.repeats && len(o.children) == 1 && !o.text; o = o.children[0] {
		child := o.children[0]
		_, most := o.best(known)
		if own := o.fills(known); own > 0 && own >= most || child.text && !child.repeats && !child.hasFields() || len(o.attributes) > 0 && o != document.children[0] && most == 0 {
			break
		}
	}
	own := o.fills(known)
	_, most := o.best(known)
	switch {
	case o.repeats:
		return o, true
	case whole && len(o.children) == 0 && !o.text && (len(o.attributes) == 0 || o == document.children[0] && known.Len() > 0 && own == 0):
		return nil, true
	case own > 0:
		return o, own >= most
	}
	return o, whole && most == 0 && len(o.lists()) == 0
}

// candidates are the likeliest paths of the records, the best first.
func (o *outline) candidates(known *input.Names) (paths []string) {
	const shown = 4
	all := o.lists()
	slices.SortStableFunc(all, func(a, b *outline) int { return cmp.Compare(b.size, a.size) })
	all = all[:min(len(all), shown-1)]
	if best, _ := o.best(known); best != nil {
		all = slices.Insert(all, 0, best)
	}
	if outer, _ := o.guess(input.NewNames(nil), true); outer != nil {
		all = append(all, outer)
	} else {
		all = append(all, o.children...)
	}
	for _, c := range all {
		if !slices.Contains(paths, c.path) && len(paths) < shown {
			paths = append(paths, c.path)
		}
	}
	return paths
}

func askRecords(evidence string, paths []string) *question.Question {
	asked := question.Ask(question.Records, evidence)
	for _, path := range paths {
		asked.Answers = append(asked.Answers, question.Set("each "+input.Quote(path[strings.LastIndexByte(path, '.')+1:])+" is a row", "format.records", input.Quote(path)))
	}
	return asked
}

// mayBeEmpty reports whether a file with no element at a path is likelier to have no records than to have them elsewhere.
func (o *outline) mayBeEmpty(path string, known *input.Names) bool {
	all := o.below()
	if !slices.ContainsFunc(all, func(inner *outline) bool {
		return inner.text || len(inner.attributes) > 0 && !strings.HasPrefix(path, inner.path+".")
	}) {
		return len(o.children) > 0 && strings.HasPrefix(path, o.children[0].path+".")
	}
	hasParent := slices.ContainsFunc(all, func(inner *outline) bool {
		name, inside := strings.CutPrefix(path, inner.path+".")
		return inside && !strings.Contains(name, ".")
	})
	misspelled := slices.ContainsFunc(all, func(inner *outline) bool { return input.Key(inner.path) == input.Key(path) })
	_, most := o.best(known)
	return hasParent && !misspelled && known.Len() > 0 && 2*most <= known.Len()
}
