package plan

import (
	"slices"
	"sort"
	"strings"
)

// grant allows actions on the objects of one folder, or of several whose names start and end alike.
type grant struct {
	actions []string
	// head starts with a whole bucket's name and a slash.
	head, tail string
	// hidden is the most characters of a folder's name that lie between head and tail. It is 0 for one folder.
	hidden int
}

func (g grant) pattern() string {
	if g.tail == "" {
		return g.head + "*"
	}
	return g.head + "*" + g.tail + "*"
}

// join returns the narrowest grant that covers both. It reports false across buckets or actions.
func (g grant) join(other grant) (grant, bool) {
	n := 0
	for n < min(len(g.head), len(other.head)) && g.head[n] == other.head[n] {
		n++
	}
	joined := grant{actions: g.actions, head: g.head[:n]}
	a, b := g.endAfter(n), other.endAfter(n)
	for n = 0; n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n]; {
		n++
	}
	joined.tail = a[len(a)-n:]
	joined.hidden = max(g.length(), other.length()) - joined.length()
	return joined, strings.Contains(joined.head, "/") && slices.Equal(g.actions, other.actions)
}

func (g grant) length() int { return len(g.head) + g.hidden + len(g.tail) }

// endAfter is what all of the grant's folders end with, past their first n characters.
func (g grant) endAfter(n int) string {
	if g.hidden > 0 {
		return g.tail
	}
	return g.head[n:]
}

// intrudes reports whether the grant covers one of the sorted folders with an action that is not due there.
func (g grant) intrudes(folders []grant) bool {
	first := sort.Search(len(folders), func(i int) bool { return folders[i].head >= g.head })
	for _, folder := range folders[first:] {
		rest, below := strings.CutPrefix(folder.head, g.head)
		if !below {
			break
		}
		if strings.Contains(rest, g.tail) && slices.ContainsFunc(g.actions, func(action string) bool { return !slices.Contains(folder.actions, action) }) {
			return true
		}
	}
	return false
}

// widen joins neighbours until it has saved excess characters, where each grant takes overhead more
// than its pattern. It joins first those that differ least, and intrudes on another of the
// configuration's folders only when nothing else is left.
func widen(grants, folders []grant, excess, overhead int) []grant {
	longest := 0
	for _, g := range grants {
		longest = max(longest, g.length())
	}
	for _, mayIntrude := range []bool{false, true} {
		for hidden := 1; hidden <= longest && excess > 0; hidden++ {
			kept := []grant{grants[0]}
			for _, g := range grants[1:] {
				last := &kept[len(kept)-1]
				if joined, ok := last.join(g); ok && excess > 0 && joined.hidden <= hidden && (mayIntrude || !joined.intrudes(folders)) {
					excess -= overhead + len(last.pattern()) + len(g.pattern()) - len(joined.pattern())
					*last = joined
				} else {
					kept = append(kept, g)
				}
			}
			grants = kept
		}
	}
	return grants
}
