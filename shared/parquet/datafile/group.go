package datafile

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
)

// What a chunk and a page take in memory beside their data, which counts when there are thousands of partitions.
const (
	chunkOverhead = 200
	pageOverhead  = 64
)

// group is a row group that is being built in memory, as compressed pages.
type group struct {
	rows   int64
	chunks []chunk
}

// grow counts rows into the group, before their pages are added.
func (g *group) grow(p *plan, rows int) {
	if g.chunks == nil {
		g.chunks = make([]chunk, len(p.leaves))
	}
	g.rows += int64(rows)
}

func (g *group) memory() int64 {
	size := int64(0)
	for i := range g.chunks {
		c := &g.chunks[i]
		size += c.packed + int64(chunkOverhead+pageOverhead*len(c.pages))
		if c.dictionary != nil {
			size += int64(c.dictionary.memory())
		}
	}
	return size
}

// chunk is one column of a row group. Its first pages point into a dictionary, for as long as that
// pays, and the rest are plain.
type chunk struct {
	pages            [][]byte
	indexedPages     int
	dictionary       *dictionary
	plain            bool
	entries          int64
	packed, unpacked int64
	summary          summary
}

// add appends a vector as one page. A dictionary may grow to about limit values.
func (c *chunk) add(e *encoder, l *leaf, v *column.Vector, limit int) error {
	if !c.plain && l.physical != typeBoolean {
		if c.dictionary == nil {
			if c.dictionary = l.spare.Swap(nil); c.dictionary == nil {
				c.dictionary = newDictionary(v)
			}
		}
		if c.dictionary.number(e, v, limit) {
			made, err := e.indexedPage(l, v, len(c.dictionary.keys))
			c.indexedPages++
			c.insert(len(c.pages), made)
			return err
		}
	}
	made, err := e.plainPage(l, v)
	c.addPlain(e, l, made)
	return err
}

func (c *chunk) addPlain(e *encoder, l *leaf, made page) {
	c.closeDictionary(e, l)
	c.insert(len(c.pages), made)
}

// closeDictionary puts the dictionary first, if any page needs it. Only plain pages may follow.
func (c *chunk) closeDictionary(e *encoder, l *leaf) {
	if c.dictionary != nil && c.indexedPages > 0 {
		c.insert(0, e.dictionaryPage(l, &c.dictionary.values))
	}
	if c.dictionary != nil {
		l.spare.Store(c.dictionary.emptied())
	}
	c.dictionary, c.plain = nil, true
}

func (c *chunk) insert(place int, made page) {
	c.pages = slices.Insert(c.pages, place, made.data)
	c.entries += int64(made.entries)
	c.packed += int64(len(made.data))
	c.unpacked += int64(made.unpacked)
	c.summary.merge(made.summary)
}
