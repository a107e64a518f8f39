package datafile

// A shortcut is a way to a snappy page that is quicker than the full search.
type shortcut uint8

const (
	byText shortcut = iota
	byStride
	// Times, measurements and dictionary indexes often leave nothing to find.
	bare
	noShortcut
)

// slack is, for each shortcut, the one part in so many by which its page may be larger than the full search's.
var slack = [noShortcut]int{byText: 10, byStride: 4, bare: 30}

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

// compressPage is compress for a data page of count values. It takes a shortcut for as long as that
// keeps near the full search, which is tried beside it now and then.
func (e *encoder) compressPage(l *leaf, indexed bool, count int) []byte {
	const pagesPerTrial, leastValues = 32, 128
	if e.codec.id != codecSnappy || count < leastValues && len(e.body) < leastText {
		return e.compress()
	}
	kind := pageKind{leaf: l.index, indexed: indexed}
	if t := e.trials[kind]; t.pagesLeft > 0 {
		e.trials[kind] = trial{shortcut: t.shortcut, pagesLeft: t.pagesLeft - 1}
		if quick := e.take(t.shortcut, count); quick != nil {
			return quick
		}
		return e.compress()
	}
	full, best := e.compress(), noShortcut
	passes := func(s shortcut) bool {
		quick := e.take(s, count)
		return quick != nil && len(quick) <= len(full)+len(full)/slack[s]
	}
	switch {
	case passes(bare):
		best = bare
	case !indexed && l.physical == typeInt64 && passes(byStride):
		best = byStride
	case !indexed && passes(byText):
		best = byText
	}
	e.trials[kind] = trial{shortcut: best, pagesLeft: pagesPerTrial}
	return full
}

// leastText pays for clearing the tables of textSnappy.
const leastText = 4 << 10

// take gives nil where the full search is the better choice.
func (e *encoder) take(s shortcut, count int) (quick []byte) {
	switch {
	case s == bare:
		quick = bareSnappy(e.quick, e.body)
	case s == byStride:
		quick = strideSnappy(e.quick, e.body, count)
	case s == byText && len(e.body) >= leastText:
		quick = textSnappy(e.quick, e.body)
	}
	if quick != nil {
		e.quick = quick
	}
	// Text with few matches, such as ids in hex, is passed over faster by the full search.
	if s == byText && len(quick) > len(e.body)/4*3 {
		return nil
	}
	return quick
}
