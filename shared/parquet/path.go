package parquet

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Has implements input.Nested.
func (r *reader) Has(index int, path []string) bool { return r.file.columns[index].at(path) != nil }

// at follows a path through structs, or gives nil. A name that spells more of it wins, and then the closer spelling.
func (n *node) at(path []string) (found *node) {
	if n == nil || len(path) == 0 {
		return n
	}
	if n.scalar.form == nullForm && n.kind == "" {
		return n
	}
	best := -1
	for _, child := range n.children {
		rest, ok := input.Step(child.name, path)
		if !ok || n.kind != schema.Struct {
			continue
		}
		rank := 2 * (len(path) - len(rest))
		if child.name == strings.Join(path[:len(path)-len(rest)], ".") {
			rank++
		}
		if below := child.at(rest); below != nil && rank > best {
			found, best = below, rank
		}
	}
	return found
}

// distinct gives each of the file's columns that is read once, however many of the table's it fills.
func distinct(sources []*node) []*node {
	seen := map[*node]bool{nil: true}
	return slices.DeleteFunc(slices.Clone(sources), func(n *node) bool {
		again := seen[n]
		seen[n] = true
		return again
	})
}
