package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Privacy returns what the columns have a table remember, and the names of those that it knows and is to forget.
func (r *Rows) Privacy(known schema.Private) (private schema.Private, public []string) {
	for _, c := range r.Columns {
		if c.Private() {
			private = private.With(schema.Private{strings.ToLower(c.Name): c.From})
		}
		if c.Public() {
			public = append(public, RememberedAs(known, c.Name, c.From)...)
		}
	}
	// A public column may be made from the header of a private one.
	return private, slices.DeleteFunc(public, func(name string) bool { return r.Declared(name).Private() })
}

// RememberedAs returns those of a table's private columns that a column would take the values of.
func RememberedAs(known schema.Private, name string, from []string) (found []string) {
	for _, private := range slices.Sorted(maps.Keys(known)) {
		headers := append([]string{private}, known[private]...)
		if slices.ContainsFunc(append([]string{name}, from...), func(own string) bool {
			return slices.ContainsFunc(headers, func(header string) bool { return input.Key(header) == input.Key(own) })
		}) {
			found = append(found, private)
		}
	}
	return found
}
