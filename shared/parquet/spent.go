package parquet

import "slices"

// spentPages keeps the memory of pages whose blobs may still be in use. Left to the collector, large
// pages would double what a load holds.
type spentPages struct {
	pages []spentPage
	// finished is the last row of which no value is needed any more.
	finished int64
}

type spentPage struct {
	room    []byte
	lastRow int64
}

// add takes a page that has no value of a later row. It keeps the newest so many.
func (s *spentPages) add(room []byte, lastRow int64, most int) {
	if room != nil {
		s.pages = append(slices.Delete(s.pages, 0, max(len(s.pages)-most+1, 0)), spentPage{room, lastRow})
	}
}

// take gives room for a page of that size.
func (s *spentPages) take(size int) []byte {
	i := slices.IndexFunc(s.pages, func(p spentPage) bool { return p.lastRow <= s.finished && size <= cap(p.room) && cap(p.room) <= 2*size })
	if i < 0 {
		return make([]byte, size, size+size/16)
	}
	room := s.pages[i].room[:size]
	s.pages = slices.Delete(s.pages, i, i+1)
	return room
}
