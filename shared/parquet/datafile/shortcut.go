package datafile

import (
	"time"

	"github.com/golang/snappy"

	"github.com/lakedrop/lakedrop/shared/column"
)

// A shortcut is another way to a snappy page than the usual full search, which is that of s2.
type shortcut uint8

const (
	byStride shortcut = iota
	byLength
	// Times, measurements and dictionary indexes often leave nothing to find.
	bare
	// byReference is the full search of snappy's reference encoder. It is the quicker one for words, and finds more in digits.
	byReference
	noShortcut
)

// slack is, for each shortcut, the one part in so many by which its page may be larger than the full search's.
var slack = [byReference]int{byStride: 10, byLength: 30, bare: 30}

// trial is what the last comparison with the full search has settled for the next pages of one kind.
type trial struct {
	shortcut shortcut
	stride   stride
	// pages is how many it was settled for.
	pages, pagesLeft int
}

// trialOf gives that of a leaf's plain pages, or of those that point into a dictionary.
func (e *encoder) trialOf(l *leaf, indexed bool) *trial {
	for len(e.trials) <= l.index {
		e.trials = append(e.trials, [2]trial{})
	}
	if indexed {
		return &e.trials[l.index][1]
	}
	return &e.trials[l.index][0]
}

// compressPage is compress for the data page of a vector. It takes a shortcut for as long as that
// keeps near the full search, which is tried beside it now and then.
func (e *encoder) compressPage(l *leaf, indexed bool, v *column.Vector) []byte {
	const leastPages, mostPages, leastValues = 32, 128, 128
	if e.codec.id != codecSnappy || v.Values() < leastValues {
		return e.compress()
	}
	last := e.trialOf(l, indexed)
	if last.pagesLeft > 0 {
		last.pagesLeft--
		if quick := e.take(*last, v); quick != nil {
			return quick
		}
		return e.compress()
	}
	start := time.Now()
	full, t := e.compress(), trial{pages: leastPages}
	took := time.Since(start)
	passes := func(s shortcut) bool {
		t.shortcut = s
		quick := e.take(t, v)
		return quick != nil && len(quick) <= len(full)+len(full)/slack[s]
	}
	if !indexed {
		t.stride = e.bestStride(l, v)
	}
	if !passes(byStride) && !passes(bare) && (indexed || !passes(byLength)) {
		t.shortcut = e.betterSearch(len(full), took)
	}
	// A verdict that is confirmed holds for longer.
	if last.pages > 0 && last.shortcut == t.shortcut {
		t.pages = min(2*last.pages, mostPages)
	}
	t.pagesLeft = t.pages
	*last = t
	return full
}

// betterSearch takes the quicker of the two full searches, unless its page is much the larger. It is given what the usual one came to.
func (e *encoder) betterSearch(usualSize int, usualTime time.Duration) shortcut {
	const slack = 10
	start := time.Now()
	size := len(e.take(trial{shortcut: byReference}, nil))
	if quicker := time.Since(start) < usualTime; usualSize > size+size/slack || quicker && size <= usualSize+usualSize/slack {
		return byReference
	}
	return noShortcut
}

// bestStride is zero unless the leaf has long numbers, and some stride makes this page smaller.
func (e *encoder) bestStride(l *leaf, v *column.Vector) (best stride) {
	const mostLow = 7
	s := stride{width: 8}
	if l.physical == typeFixed {
		s = stride{width: fixedWidth(l.t.Precision), bigEndian: true}
	} else if l.physical != typeInt64 {
		return best
	}
	least := len(e.body)
	try := func(s stride) {
		if quick := e.take(trial{stride: s}, v); quick != nil && len(quick) < least {
			best, least = s, len(quick)
		}
	}
	for s.low = 1; s.low <= mostLow; s.low++ {
		try(s)
	}
	for s.low, s.last = max(best.low-2, 1), 1; s.bigEndian && s.low < best.low; s.low++ {
		try(s)
	}
	s = best
	if s.steady = true; best.width == 8 && !best.bigEndian && len(e.take(trial{stride: s}, v)) <= least+least/100 {
		return s
	}
	return best
}

// take gives nil for a page that the shortcut does not suit.
func (e *encoder) take(t trial, v *column.Vector) (quick []byte) {
	switch s := t.shortcut; {
	case s == byReference:
		quick = snappy.Encode(grown(e.quick, snappy.MaxEncodedLen(len(e.body))), e.body)
	case s == bare:
		quick = bareSnappy(e.quick, e.body)
	case s == byStride && t.stride.width > 0:
		quick = t.stride.snappy(e.quick, e.body, v.Values())
	case s == byLength && len(v.Ends) > 0:
		quick = lengthSnappy(e.quick, e.body, len(v.Ends), int(v.Ends[0]))
	}
	if quick != nil {
		e.quick = quick
	}
	return quick
}
