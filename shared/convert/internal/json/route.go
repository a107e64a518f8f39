package json

import (
	"math"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file reads a value that fills several columns, or has values for columns inside it. It is scanned once for each use.

// fork is what becomes of the value under one key.
type fork struct {
	// ends take the value itself, and inner go on into it.
	ends, inner []input.Route
	// below is by the keys inside the value, as they are spelled. It is nil for one that leads nowhere.
	below map[string]*fork
}

// arrival is how a column has got its value in a record. Of two by one path, that with the lower rank wins.
type arrival struct {
	visit int64
	from  string
	rank  int
}

func newFork(routes []input.Route) *fork {
	if len(routes) == 0 {
		return nil
	}
	f := &fork{below: map[string]*fork{}}
	for _, route := range routes {
		if len(route.Path) == 0 {
			f.ends = append(f.ends, route)
		} else {
			f.inner = append(f.inner, route)
		}
	}
	return f
}

// follow reads the value ahead, which lies at that depth of the record.
func (d *decoder) follow(f *fork, depth int) {
	d.peek()
	start := d.at
	for _, route := range f.ends {
		d.at, d.picking = start, route.From != "" || len(f.inner) > 0
		d.arrive(route, depth)
		d.picking = false
		if d.broken() {
			return
		}
	}
	if len(f.inner) == 0 {
		return
	}
	d.at = start
	if d.markup && d.peek() != '{' {
		d.followMarkup(f, depth)
		return
	}
	if d.peek() != '{' {
		d.endEarly(f, d.skip(depth))
		return
	}
	for more := d.open('}', depth); more; more = d.more('}') {
		if next := d.forkBelow(f); next != nil {
			d.follow(next, depth+1)
		} else {
			d.skip(depth + 1)
		}
	}
}

// endEarly is for paths that meet something other than an object.
func (d *decoder) endEarly(f *fork, text []byte) {
	for _, route := range f.inner {
		t := d.root.members[route.Column]
		t.named, t.nulled = true, d.root.visits
		if string(text) != "null" && (len(text) < 2 || text[0] != '"' || !t.dialect.IsNull(text[1:len(text)-1])) {
			d.reject(t, text, notOnPath)
		}
	}
}

func (d *decoder) forkBelow(f *fork) *fork {
	raw, escaped := d.key()
	next, known := f.below[string(raw)]
	if known || d.broken() {
		return next
	}
	name, _ := d.unescape(raw, escaped)
	var routes []input.Route
	for _, route := range f.inner {
		if rest, ok := input.Step(string(name), route.Path); ok {
			route.Path = rest
			routes = append(routes, route)
		}
	}
	next = newFork(routes)
	if d.keys < maxKeys && len(raw) <= maxKeyLength {
		d.keys++
		f.below[string(raw)] = next
	}
	return next
}

// arrive gives a column the value ahead. A key that spells a path's dots wins over the objects that the path goes through.
func (d *decoder) arrive(route input.Route, depth int) {
	t, now := d.root.members[route.Column], arrival{visit: d.root.visits, from: route.From, rank: depth}
	if route.Loose {
		now.rank = math.MaxInt
	}
	switch before := t.arrival; {
	case d.markup && d.gathers(t, now, depth):
		return
	case t.visit != now.visit:
	case before.visit != now.visit || before.from != now.from || before.rank == now.rank:
		d.reject(t, d.skip(depth), repeatedKey)
		return
	case before.rank < now.rank:
		d.skip(depth)
		return
	default:
		d.batch.RollbackColumn(route.Column)
	}
	t.visit, t.arrival = now.visit, now
	d.value(t, 0, depth)
}

// NewPathCell makes a Cell that adds to a batch's one column what lies at a path inside each value.
func NewPathCell(batch *column.Batch, to input.Target, dialect *value.Dialect) (*Cell, error) {
	t, err := newTarget(to.Field.Name, to.Field.Type, to.Pattern, dialect)
	if err != nil {
		return nil, err
	}
	t.bind(batch.Columns[0])
	return &Cell{target: t, fork: newFork([]input.Route{{Path: to.Path}}), decoder: decoder{root: &target{members: []*target{t}}, batch: batch}}, nil
}
