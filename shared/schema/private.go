package schema

import (
	"maps"
	"slices"
	"strings"
)

// Private has the columns whose values a table may not hold in the clear, by name in lower case, each with the other headers that fill it.
type Private map[string][]string

// With returns the columns of both.
func (p Private) With(more Private) Private {
	all := Private{}
	maps.Copy(all, p)
	for name, headers := range more {
		all[name] = append([]string{}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[name], headers))))...)
	}
	return all
}

// Without returns the columns that have none of those names.
func (p Private) Without(names []string) Private {
	rest := maps.Clone(p)
	for _, name := range names {
		delete(rest, strings.ToLower(name))
	}
	return rest
}
