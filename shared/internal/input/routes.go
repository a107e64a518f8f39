package input

import (
	"slices"
	"strings"
)

// This file finds the columns that from gives a path into a nested value, or a header that another column has too.

// Route is a way from one of a file's names to a column.
type Route struct {
	Column int
	// From is the entry of the column's from that it follows, if that is a path.
	From string
	// Path is what is left to follow inside the name's value.
	Path []string
	// Loose means that the name is the whole path with other signs in place of the dots.
	Loose bool
}

// Nested is a Reader that knows beforehand what lies inside its columns.
type Nested interface {
	// Has reports whether the column at that place of the Header has a field at that path.
	Has(index int, path []string) bool
}

// Embedding is a Reader of typed columns, some of which may have JSON for their text or bytes.
type Embedding interface {
	// MayHoldJSON reports whether the column at that place of the Header is one of those.
	MayHoldJSON(index int) bool
}

// twin is a column that takes one header of another.
type twin struct {
	column, of int
	header     *Names
}

// PathOf cuts a dotted path into its names. It is nil for any other header, such as "No." or "Amt. Paid".
func PathOf(header string) []string {
	path := strings.Split(header, ".")
	if len(path) < 2 || slices.ContainsFunc(path, func(name string) bool { return Key(name) == "" || strings.TrimSpace(name) != name }) {
		return nil
	}
	return path
}

// Step gives what is left of a path below a name, which may itself spell several of its steps.
func Step(name string, path []string) (rest []string, ok bool) {
	steps := strings.Split(name, ".")
	if len(steps) > len(path) || !slices.EqualFunc(steps, path[:len(steps)], func(a, b string) bool { return Key(a) == Key(b) && Symbols(a) == Symbols(b) }) {
		return nil, false
	}
	return path[len(steps):], true
}

// addRoute takes an entry of column i's from if it is a path, or a header that a declared column already has.
func (n *Names) addRoute(header string, i int, taken map[string]int) bool {
	if path := PathOf(header); path != nil {
		n.paths = append(n.paths, Route{Column: i, From: header, Path: path})
		return true
	}
	first, found := taken[strings.ToLower(header)]
	if !found || first == i {
		taken[strings.ToLower(header)] = i
		return false
	}
	n.twins = append(n.twins, twin{column: i, of: first, header: NewNamesFrom([]string{"c"}, map[string][]string{"c": {header}})})
	return true
}

// Routed reports whether any name may have another route than the one to the column that Find gives.
func (n *Names) Routed() bool { return len(n.paths)+len(n.twins) > 0 }

// Routes gives all the ways from a name to columns.
func (n *Names) Routes(name string) (routes []Route) {
	first := n.find(name)
	spelled := slices.ContainsFunc(n.paths, func(p Route) bool { return strings.EqualFold(p.From, name) })
	// As any header under from does, one with dots outranks a column that it only resembles.
	if first >= 0 && (!spelled || strings.EqualFold(n.list[first], name)) {
		routes = append(routes, Route{Column: first})
	}
	for _, t := range n.twins {
		if t.of == first && t.header.find(name) >= 0 {
			routes = append(routes, Route{Column: t.column})
		}
	}
	for _, p := range n.paths {
		rest, ok := Step(name, p.Path)
		p.Path, p.Loose = rest, !ok
		if ok || first < 0 && Key(name) == Key(p.From) && Symbols(name) == Symbols(p.From) {
			routes = append(routes, p)
		}
	}
	return routes
}

// Find returns the index of the first column that a name fills, or -1. Where several columns have its
// Key, only the closest spelling tells them apart. A name that is not exact costs allocations.
func (n *Names) Find(name string) int {
	if !n.Routed() {
		return n.find(name)
	}
	if routes := n.Routes(name); len(routes) > 0 {
		return routes[0].Column
	}
	return -1
}
