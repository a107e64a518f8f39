package input

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func wordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// Key is what two spellings of a name share: "Signed Up", "signedUp" and "signed_up" have one key.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if !wordy(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFC.String(name))
}

// Snake makes a new column's name, keeping the letters of any script. A name with no letter or
// digit becomes column_N, where N is index+1.
func Snake(name string, index int) string {
	runes := []rune(norm.NFC.String(name))
	var out []rune
	for i, r := range runes {
		if !wordy(r) {
			continue
		}
		if len(out) > 0 && startsWord(runes, i) {
			out = append(out, '_')
		}
		out = append(out, unicode.ToLower(r))
	}
	if len(out) == 0 {
		return "column_" + strconv.Itoa(index+1)
	}
	return string(out)
}

func startsWord(runes []rune, i int) bool {
	before := runes[i-1]
	if !wordy(before) {
		return true
	}
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	// The last capital of a run starts a word (HTTPStatus), unless a plural s follows (IDs).
	lower := func(at int) bool { return at < len(runes) && unicode.IsLower(runes[at]) }
	return unicode.IsLower(before) || lower(i+1) && (runes[i+1] != 's' || lower(i+2))
}

// Names finds columns by the names that files give them. It is safe for concurrent use.
type Names struct {
	list                 []string
	exact, folded, loose map[string]int
}

// NewNames indexes the names of columns, or of a struct's members.
func NewNames(names []string) *Names {
	n := &Names{list: names, exact: map[string]int{}, folded: map[string]int{}, loose: map[string]int{}}
	note := func(index map[string]int, key string, i int) {
		if _, taken := index[key]; taken {
			i = -1
		}
		index[key] = i
	}
	for i, name := range names {
		note(n.exact, name, i)
		note(n.folded, strings.ToLower(name), i)
		note(n.loose, Key(name), i)
	}
	delete(n.loose, "")
	return n
}

// Find returns the index of the column that name stands for, or -1. Where several columns have its
// Key, only the closest spelling tells them apart. A name that is not exact costs allocations.
func (n *Names) Find(name string) int {
	if i, found := n.exact[name]; found {
		return i
	}
	if i, found := n.folded[strings.ToLower(strings.TrimSpace(name))]; found && i >= 0 {
		return i
	}
	if i, found := n.loose[Key(name)]; !found {
		return -1
	} else if i >= 0 {
		return i
	}
	if i, found := n.exact[Snake(name, -1)]; found {
		return i
	}
	return -1
}

// Len is the number of columns.
func (n *Names) Len() int { return len(n.list) }

// List gives the names in order.
func (n *Names) List() []string { return n.list }
