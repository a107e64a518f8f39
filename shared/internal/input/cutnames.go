package input

import (
	"strings"
	"unicode/utf8"
)

// cutName is a column's Key, and the bytes that its name leaves free below the limit.
type cutName struct {
	column, room int
	key          string
}

// CutAt has n find the columns of a table whose names were cut to limit bytes by their whole names
// too. A limit of zero changes nothing. It returns n.
func (n *Names) CutAt(limit int) *Names {
	n.limit = limit
	for i, name := range n.list {
		if room, key := limit-len(name), Key(name); room >= 0 && room < utf8.UTFMax && key != "" && !n.renamed[i] {
			n.cut = append(n.cut, cutName{column: i, room: room, key: key})
		}
	}
	return n
}

// findCut returns the one column that is the start of name and had no room for its next letter, or -1.
func (n *Names) findCut(name string) int {
	if len(n.cut) == 0 {
		return -1
	}
	found, key := -1, Key(name)
	for _, c := range n.cut {
		rest, starts := strings.CutPrefix(key, c.key)
		if _, next := utf8.DecodeRuneInString(rest); !starts || next <= c.room {
			continue
		}
		if found >= 0 {
			return -1
		}
		found = c.column
	}
	return found
}

// CutLike is CutAt with the limit of other names.
func (n *Names) CutLike(other *Names) *Names { return n.CutAt(other.limit) }
