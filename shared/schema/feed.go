package schema

import (
	"cmp"
	"time"
)

// Feed is what one file of a change feed shows of its place in the source's log. It is stored in records.
type Feed struct {
	// FullLoad marks a part of DMS's full load.
	FullLoad bool `json:"full_load,omitempty"`
	// Snapshot is the first row of the file's last snapshot, and Snapshots says that it has rows of another too.
	Snapshot  Point `json:"snapshot,omitzero"`
	Snapshots bool  `json:"snapshots,omitempty"`
	// Truncate is the last one, and Last the last of the other events that are no snapshot's.
	Truncate Point `json:"truncate,omitzero"`
	Last     Point `json:"last,omitzero"`
	Span
	// Rewound is a change after which the file has one with a lower position.
	Rewound Point `json:"rewound,omitzero"`
}

// Point is one event of a log.
type Point struct {
	// Position sorts as text.
	Position string `json:"position,omitempty"`
	// Time is when the source made the change, and Seen when the connector read it, both in milliseconds.
	Time int64 `json:"time,omitempty"`
	Seen int64 `json:"seen,omitempty"`
}

// After reports whether p surely happened later. Neither time shows that alone: a long transaction
// has early changes late in the log, and a connector that starts again reads old ones anew.
func (p Point) After(q Point) bool { return p.Time > q.Time && p.Seen > q.Seen }

// Rewinds reports whether the log has started again between q and p.
func (p Point) Rewinds(q Point) bool {
	return p.Position != "" && p.Position < q.Position && p.After(q)
}

// Later is the one of two that was read later.
func (p Point) Later(q Point) Point {
	if cmp.Or(cmp.Compare(q.Seen, p.Seen), cmp.Compare(q.Position, p.Position)) > 0 {
		return q
	}
	return p
}

// Span has the earliest and the latest of some changes, and the one that lies furthest in the log.
// Its positions rise with each transaction, which a change's own need not.
type Span struct {
	Earliest Point `json:"earliest,omitzero"`
	Latest   Point `json:"latest,omitzero"`
	Furthest Point `json:"furthest,omitzero"`
}

// Join widens the span by another.
func (s Span) Join(other Span) Span {
	if s == (Span{}) || other == (Span{}) {
		return cmp.Or(s, other)
	}
	byTime := func(p, q Point) int { return cmp.Or(cmp.Compare(p.Time, q.Time), cmp.Compare(p.Position, q.Position)) }
	if byTime(other.Earliest, s.Earliest) < 0 {
		s.Earliest = other.Earliest
	}
	if byTime(other.Latest, s.Latest) > 0 {
		s.Latest = other.Latest
	}
	if cmp.Or(cmp.Compare(other.Furthest.Position, s.Furthest.Position), byTime(s.Furthest, other.Furthest)) > 0 {
		s.Furthest = other.Furthest
	}
	return s
}

// Rewinds reports whether the log has started again between some change of earlier and one of s.
func (s Span) Rewinds(earlier Span) bool {
	return s.Earliest.Rewinds(earlier.Furthest) || s.Latest.Rewinds(earlier.Furthest)
}

// Join adds what another part of the file shows.
func (f Feed) Join(other Feed) Feed {
	f.FullLoad, f.Snapshots = f.FullLoad || other.FullLoad, f.Snapshots || other.Snapshots
	switch ours, theirs := f.Snapshot, other.Snapshot; {
	case ours.Position != theirs.Position:
		f.Snapshot, f.Snapshots = ours.Later(theirs), f.Snapshots || ours.Position != "" && theirs.Position != ""
	case theirs.Seen < ours.Seen:
		f.Snapshot = theirs
	}
	f.Truncate, f.Rewound, f.Span = f.Truncate.Later(other.Truncate), f.Rewound.Later(other.Rewound), f.Span.Join(other.Span)
	f.Last = f.Last.Later(other.Last)
	return f
}

// Floor is where a feed has started again. What lies before it is left out.
type Floor struct {
	// Point has a Position if the log goes on from there, as after a truncate.
	Point
	// Snapshot says that it is the first row of one.
	Snapshot bool `json:"snapshot,omitempty"`
	// Since is when DMS wrote the first part of its new full load.
	Since time.Time `json:"since,omitzero"`
}

// Keeps reports whether an event comes after the floor. read marks a snapshot's row.
func (f Floor) Keeps(p Point, read bool) bool {
	if f.Snapshot {
		return read && p.Position == f.Position || p.Seen > f.Seen || p.Seen == f.Seen && p.Position >= f.Position
	}
	return f.Point == Point{} || p.After(f.Point) || f.Position != "" && p.Position > f.Position && p.Seen >= f.Seen
}
