package datafile

import (
	"github.com/lakedrop/lakedrop/shared/column"
)

// A shortcut is a way to a snappy page that is quicker than the full search.
type shortcut uint8

const (
	byStride shortcut = iota
	byLength
	// Times, measurements and dictionary indexes often leave nothing to find.
	bare
	noShortcut
)

// slack is, for each shortcut, the one part in so many by which its page may be larger than the full search's.
var slack = [noShortcut]int{byStride: 4, byLength: 30, bare: 30}

// trial is what the last comparison with the full search has settled for the next pages of one kind.
type trial struct {
	shortcut  shortcut
	pagesLeft int
}

// pageKind is a leaf's plain pages, or those that point into a dictionary.
type pageKind struct {
	leaf    int
	indexed bool
}

// compressPage is compress for the data page of a vector. It takes a shortcut for as long as that
// keeps near the full search, which is tried beside it now and then.
func (e *encoder) compressPage(l *leaf, indexed bool, v *column.Vector) []byte {
	const pagesPerTrial, leastValues = 32, 128
	if e.codec.id != codecSnappy || v.Values() < leastValues {
		return e.compress()
	}
	kind := pageKind{leaf: l.index, indexed: indexed}
	if t := e.trials[kind]; t.pagesLeft > 0 {
		e.trials[kind] = trial{shortcut: t.shortcut, pagesLeft: t.pagesLeft - 1}
		if quick := e.take(t.shortcut, v); quick != nil {
			return quick
		}
		return e.compress()
	}
	full, best := e.compress(), noShortcut
	passes := func(s shortcut) bool {
		quick := e.take(s, v)
		return quick != nil && len(quick) <= len(full)+len(full)/slack[s]
	}
	switch {
	case !indexed && l.physical == typeInt64 && passes(byStride) && len(e.quick) < len(e.body):
		best = byStride
	case passes(bare):
		best = bare
	case !indexed && passes(byLength):
		best = byLength
	}
	e.trials[kind] = trial{shortcut: best, pagesLeft: pagesPerTrial}
	return full
}

// take gives nil for a page that the shortcut does not suit.
func (e *encoder) take(s shortcut, v *column.Vector) (quick []byte) {
	switch {
	case s == bare:
		quick = bareSnappy(e.quick, e.body)
	case s == byStride:
		quick = strideSnappy(e.quick, e.body, v.Values())
	case s == byLength && len(v.Ends) > 0:
		quick = lengthSnappy(e.quick, e.body, len(v.Ends), int(v.Ends[0]))
	}
	if quick != nil {
		e.quick = quick
	}
	return quick
}
