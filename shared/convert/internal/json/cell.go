package json

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	notJSON  value.Problem = "is not valid JSON"
	hasStray value.Problem = "has a key that the column's type does not have"
)

// Cell reads a nested column's values from JSON text, as a CSV file holds them.
type Cell struct {
	// Sifted is as in input.Target.
	Sifted bool

	decoder decoder
	target  *target
	// fork is nil unless the target lies at a path.
	fork *fork
}

// NewCell makes a Cell that adds to node. It belongs to one goroutine.
func NewCell(node *column.Node, dialect *value.Dialect) (*Cell, error) {
	t, err := newTarget(node.Name, node.Type, "", dialect)
	if err != nil {
		return nil, err
	}
	t.bind(node)
	return &Cell{target: t}, nil
}

// Append adds the value that text spells. After a problem, the row must be rolled back.
func (c *Cell) Append(text []byte) value.Problem {
	d := &c.decoder
	d.bad.Problem, d.err, d.gaps = "", nil, 0
	d.reset(text, 0)
	if c.fork == nil {
		d.value(c.target, 0, 1)
	} else {
		d.root.visits++
		d.follow(c.fork, 1)
		if c.target.visit != d.root.visits {
			d.null(c.target, 0)
		}
	}
	strays := len(d.strays)
	d.forget(0)
	switch {
	case d.err != nil, d.wanted == tooDeep:
		return "is past the limits on the size and nesting of a value"
	case d.broken() || !d.atEnd():
		return notJSON
	case d.bad.Problem != "" && d.bad.Column != c.target.path:
		return value.Problem("holds at "+d.bad.Column+" a value that ") + d.bad.Problem
	case d.bad.Problem == "" && strays > 0 && !c.Sifted:
		return hasStray
	}
	return d.bad.Problem
}

// Fields returns the keys of a JSON object and the text of their values: a string without its
// quotes, null as "", and anything else as it is spelled. ok is false for any other line, and for an
// object that repeats a key or holds half of a surrogate pair.
func Fields(line []byte) (names, values []string, ok bool) {
	s := scanner{data: line}
	if s.peek() != '{' {
		return nil, nil, false
	}
	seen := map[string]bool{}
	for more := s.open('}', 0); more; more = s.more('}') {
		key, whole := s.unescape(s.key())
		name := string(key)
		var text []byte
		if s.peek() == '"' && whole {
			text, whole = s.unescape(s.str())
		} else if text = s.skip(1); string(text) == "null" {
			text = nil
		}
		if !whole || seen[name] {
			return nil, nil, false
		}
		seen[name], names, values = true, append(names, name), append(values, string(text))
	}
	if s.broken() || !s.atEnd() {
		return nil, nil, false
	}
	return names, values, true
}
