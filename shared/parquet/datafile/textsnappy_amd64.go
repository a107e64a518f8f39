package datafile

import "encoding/binary"

const (
	// laneSize is the most that a place in a matchTable can count.
	laneSize = 1 << 16
	// laneMargin is the end of a lane in which no match starts, so that no load passes it.
	laneMargin = 64
)

// matchTable has, for each hash of four bytes, the last place that had it.
type matchTable [1 << 13]uint16

// lane is a block of text, and where its compressed form goes.
type lane struct {
	from, out *byte
	// written counts the bytes in out, which stand for the first taken of the block.
	written, taken int
}

// matchLanes compresses two blocks of one length by turns, up to limit. The tables must be zero,
// and each out have laneRoom.
//
//go:noescape
func matchLanes(a, b *lane, limit int, tables *[2]matchTable)

// laneRoom is enough for a lane's worst case, a long literal before each short copy, and for stores past its end.
func laneRoom(size int) int { return size + size/8 + laneMargin }

// textSnappy compresses a page of text greedily and with few branches. Each match has to wait for
// the one before it, so two blocks are done side by side. On words that takes about half the time of
// a full search, for a few percent in size.
func textSnappy(out, body []byte) []byte {
	room := laneRoom(len(body)) + laneMargin*(len(body)/laneSize)
	out = grown(out, room+laneRoom(laneSize))
	second := out[room:]
	out = binary.AppendUvarint(out[:0], uint64(len(body)))
	for len(body) > 4*laneMargin {
		size := min(len(body)/2, laneSize)
		var tables [2]matchTable
		a, b := lane{from: &body[0], out: &out[len(out):room:room][:laneRoom(size)][0]}, lane{from: &body[size], out: &second[0]}
		matchLanes(&a, &b, size-laneMargin, &tables)
		out = appendLiteral(out[:len(out)+a.written], body[a.taken:size])
		out = appendLiteral(append(out, second[:b.written]...), body[size+b.taken:2*size])
		body = body[2*size:]
	}
	return appendLiteral(out, body)
}
