package input

import (
	"maps"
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
	// signed holds the other names that have Symbols, by their Key and those. They match nothing more loosely.
	signed map[string]int
	// renamed marks the columns that only other names find.
	renamed map[int]bool
	// cut are the columns whose names may have lost their end to a limit of so many bytes.
	cut   []cutName
	limit int
	// paths and twins are the entries of from that the indexes do not have.
	paths []Route
	twins []twin
}

// NewNames indexes the names of columns, or of a struct's members.
func NewNames(names []string) *Names { return NewNamesFrom(names, nil) }

// NewNamesFrom is NewNames for columns of which some, named in lower case, have other names in files.
// Those outrank the own name of another column, unless from has an entry for that too: both then take the header.
func NewNamesFrom(names []string, from map[string][]string) *Names {
	n, others := emptyNames(names), emptyNames(nil)
	taken := map[string]int{}
	for i, name := range names {
		if spellings, declared := from[strings.ToLower(name)]; declared && len(spellings) == 0 {
			taken[strings.ToLower(name)] = i
		}
	}
	for i, name := range names {
		spellings := from[strings.ToLower(name)]
		if n.renamed[i] = len(spellings) > 0; !n.renamed[i] {
			n.add(name, i, n.loose, Key(name))
		}
		for _, other := range spellings {
			if n.addRoute(other, i, taken) {
				continue
			}
			if signs := Symbols(other); signs != "" {
				others.add(other, i, n.signed, Key(other)+signs)
			} else {
				others.add(other, i, others.loose, Key(other))
			}
		}
	}
	maps.Copy(n.exact, others.exact)
	maps.Copy(n.folded, others.folded)
	maps.Copy(n.loose, others.loose)
	delete(n.loose, "")
	return n
}

func emptyNames(list []string) *Names {
	return &Names{list: list, exact: map[string]int{}, folded: map[string]int{}, loose: map[string]int{}, signed: map[string]int{}, renamed: map[int]bool{}}
}

// add indexes one spelling of column i. What two columns share finds neither.
func (n *Names) add(name string, i int, looseIndex map[string]int, looseKey string) {
	note := func(index map[string]int, key string) {
		if other, taken := index[key]; taken && other != i {
			index[key] = -1
		} else {
			index[key] = i
		}
	}
	note(n.exact, name)
	note(n.folded, strings.ToLower(name))
	note(looseIndex, looseKey)
}

// Outranks reports whether, of two names that find one column, a fills it and b is another column:
// they differ only in spelling, and a is the one that was asked for, or b adds a sign such as %.
func (n *Names) Outranks(a, b string) bool {
	asked := func(name string) bool {
		i, found := n.folded[strings.ToLower(name)]
		return found && n.renamed[i]
	}
	return Key(a) == Key(b) && !asked(b) && (asked(a) || Symbols(a) == "" && Symbols(b) != "")
}

// find is Find without the paths.
func (n *Names) find(name string) int {
	if i, found := n.exact[name]; found {
		return i
	}
	if i, found := n.folded[strings.ToLower(strings.TrimSpace(name))]; found && i >= 0 {
		return i
	}
	if signs := Symbols(name); signs != "" {
		if i, found := n.signed[Key(name)+signs]; found {
			return i
		}
		if i, found := n.loose[Key(InWords(name))]; found && i >= 0 {
			return i
		}
	}
	if i, found := n.loose[Key(name)]; !found {
		return n.findCut(name)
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
