package debezium

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// A sequence starts with one of these. A snapshot's rows come before every change, since a transaction that
// was open while it was taken has lower positions than the snapshot, and yet is the newer.
const (
	ofSnapshot    = "0-"
	ofIncremental = "1-"
	ofChange      = "2-"
)

// number reads a count that may be in quotes.
func number(text []byte) (n uint64, ok bool) {
	digits := bare(text)
	if len(digits) > 19 {
		n, err := strconv.ParseUint(string(digits), 10, 64)
		return n, err == nil
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, len(digits) > 0
}

// appendPosition spells the event's place in the log so that it sorts as text.
func (e *envelope) appendPosition(out []byte) (_ []byte, ok bool) {
	switch {
	case e.commitLSN != nil:
		out, ok = appendLSN(out, e.commitLSN)
		if e.changeLSN == nil || !ok {
			return out, ok && string(e.op) == `"r"`
		}
		out, ok = appendLSN(append(out, '-'), e.changeLSN)
		serial, _ := number(e.serial)
		return input.AppendPadded(append(out, '-'), serial, 10), ok
	case e.file != nil:
		name := bare(e.file)
		file, numbered := number(name[len(bytes.TrimRight(name, "0123456789")):])
		pos, placed := number(e.pos)
		row, _ := number(e.row)
		out = input.AppendPadded(append(input.AppendPadded(out, file, 10), '-'), pos, 20)
		return input.AppendPadded(append(out, '-'), row, 10), numbered && placed
	}
	// Transactions come in the order of their commits, but two changes of one row always have rising numbers.
	lsn, ok := number(e.lsn)
	return input.AppendPadded(out, lsn, 20), ok
}

// appendLSN takes SQL Server's, such as 00000027:00000758:0005.
func appendLSN(out, text []byte) (_ []byte, ok bool) {
	start := len(out)
	for _, c := range bare(text) {
		if lower := c | 0x20; c-'0' <= 9 || lower-'a' < 6 {
			out = append(out, lower)
		} else if c != ':' {
			return out, false
		}
	}
	return out, len(out)-start == 20
}

// appendMark spells a position that rises with each transaction, or adds nothing if the event has none.
// For PostgreSQL that takes the last commit before it, which is the first entry of source.sequence.
func (e *envelope) appendMark(out, position []byte) []byte {
	switch {
	case e.commitLSN != nil:
		return append(out, position[:20]...)
	case e.file != nil || e.lastCommit == nil:
		return append(out, position...)
	}
	first, _, _ := bytes.Cut(e.lastCommit, []byte(","))
	commit, ok := number(bytes.TrimFunc(first, func(r rune) bool { return r < '0' || r > '9' }))
	if !ok {
		return out
	}
	lsn, _ := number(e.lsn)
	return input.AppendPadded(out, max(commit, lsn), 20)
}

// point is a schema.Point whose position needs no allocation.
type point struct {
	position   []byte
	time, seen int64
}

func (e *envelope) point(position []byte) point {
	time, _ := number(e.time)
	seen, _ := number(e.seen)
	return point{position, int64(time), int64(cmp.Or(seen, time))}
}

func (p point) stored() schema.Point {
	return schema.Point{Position: string(p.position), Time: p.time, Seen: p.seen}
}

func (p *point) set(to point) {
	p.position, p.time, p.seen = append(p.position[:0], to.position...), to.time, to.seen
}

// log is what one worker has seen of the source's log.
type log struct {
	schema.Feed
	last, earliest, latest, furthest point
}

func (l *log) noteChange(p point) {
	if len(p.position) == 0 {
		return
	}
	if l.earliest.position == nil || p.time < l.earliest.time {
		l.earliest.set(p)
	}
	if p.time >= l.latest.time {
		l.latest.set(p)
	}
	if order := bytes.Compare(p.position, l.furthest.position); order > 0 {
		l.furthest.set(p)
	} else if order < 0 && p.time > l.furthest.time && p.seen > l.furthest.seen && l.Rewound.Position != string(l.furthest.position) {
		l.Rewound = l.furthest.stored()
	}
}

func (l *log) noteLast(p point) {
	if p.seen > l.last.seen || p.seen == l.last.seen && bytes.Compare(p.position, l.last.position) > 0 {
		l.last.set(p)
	}
}

func (l *log) noteRead(p point) {
	if l.Snapshot.Position != string(p.position) || p.seen < l.Snapshot.Seen {
		l.Feed = l.Join(schema.Feed{Snapshot: p.stored()})
	}
}

func (l *log) summary() schema.Feed {
	l.Last = l.last.stored()
	l.Span = schema.Span{Earliest: l.earliest.stored(), Latest: l.latest.stored(), Furthest: l.furthest.stored()}
	return l.Feed
}
