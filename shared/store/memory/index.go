package memory

import (
	"slices"
	"sort"
)

const pageSize = 512

// index is a sorted set of keys. It is cut into pages, none of them empty, so that an insertion
// moves few keys.
type index struct{ pages [][]string }

// find returns the place of the first key that is not below key; page is past the end if none is.
func (x *index) find(key string) (page, at int) {
	page = sort.Search(len(x.pages), func(i int) bool { return x.pages[i][len(x.pages[i])-1] >= key })
	if page < len(x.pages) {
		at, _ = slices.BinarySearch(x.pages[page], key)
	}
	return page, at
}

func (x *index) first(from string) (string, bool) {
	page, at := x.find(from)
	if page == len(x.pages) {
		return "", false
	}
	return x.pages[page][at], true
}

// add takes a key that is not in the set.
func (x *index) add(key string) {
	if len(x.pages) == 0 {
		x.pages = [][]string{{key}}
		return
	}
	page, at := x.find(key)
	if page == len(x.pages) {
		page, at = page-1, len(x.pages[page-1])
	}
	keys := slices.Insert(x.pages[page], at, key)
	if len(keys) > pageSize {
		x.pages = slices.Insert(x.pages, page+1, slices.Clone(keys[pageSize/2:]))
		keys = keys[:pageSize/2]
	}
	x.pages[page] = keys
}

// remove takes a key that is in the set.
func (x *index) remove(key string) {
	page, at := x.find(key)
	x.pages[page] = slices.Delete(x.pages[page], at, at+1)
	if len(x.pages[page]) == 0 {
		x.pages = slices.Delete(x.pages, page, page+1)
	}
}
