package convert

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// way is a route from a place in a header.
type way struct {
	input.Route
	index int
}

// chooseWay fills a column by a path, unless a header spells it. nested is nil for a file of text, where
// only the values can tell whether a cell holds JSON, so that any header which resembles the path comes first.
func (m *match) chooseWay(column string, header []string, ways []way, nested input.Nested) error {
	var loose, deep []way
	for _, w := range ways {
		if w.Loose {
			loose = append(loose, w)
		} else if nested == nil || nested.Has(w.index, w.Path) {
			deep = append(deep, w)
		}
	}
	key := strings.ToLower(column)
	spelled, filled := m.sources[key]
	if nested == nil && (filled || len(loose) > 0) {
		deep = nil
	}
	if filled {
		routes := m.known.Routes(header[spelled])
		deep = slices.DeleteFunc(deep, func(w way) bool {
			return slices.ContainsFunc(routes, func(r input.Route) bool { return r.Column == w.Column && r.From == w.From })
		})
	}
	slices.SortStableFunc(deep, func(a, b way) int { return len(a.Path) - len(b.Path) })
	switch other := slices.IndexFunc(deep, func(w way) bool { return filled || w.From != deep[0].From }); {
	case other >= 0 && filled:
		return refuseBoth(header[spelled], deep[other].From, column)
	case other >= 0:
		return refuseBoth(deep[0].From, deep[other].From, column)
	case len(deep) > 0:
		m.sources[key], m.paths[key] = deep[0].index, deep[0].Path
	case !filled && len(loose) > 0:
		places := make([]int, len(loose))
		for i, w := range loose {
			places[i] = w.index
			delete(m.strays, w.index)
		}
		return m.choose(column, header, places)
	}
	return nil
}

func refuseBoth(a, b, column string) error {
	return input.Refuse("the file has both %s and %s, and column %s takes its values from either: have only one sent", input.Quote(a), input.Quote(b), column)
}

// fills reports whether the header has a column.
func (m *match) fills(column string) bool {
	_, found := m.sources[strings.ToLower(column)]
	return found
}
