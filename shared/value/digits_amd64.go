package value

import "golang.org/x/sys/cpu"

// wholes reads the first spans for as long as each is a minus at most, and then up to 16 digits that
// come to no more than most. It counts them. out must be as long as spans.
func wholes(out []int64, data []byte, spans []Span, most uint64) int {
	if !cpu.X86.HasSSE41 {
		return 0
	}
	return wholesSSE(out[:len(spans)], data, spans, most)
}

// fixeds is wholes for up to 15 digits with a point between them. It leaves the point out of each
// number, notes how many digits follow it, and stops at a negative zero.
func fixeds(out []int64, places []uint8, data []byte, spans []Span, point byte) int {
	if !cpu.X86.HasSSE41 {
		return 0
	}
	return fixedsSSE(out[:len(spans)], places[:len(spans)], data, spans, point)
}

//go:noescape
func wholesSSE(out []int64, data []byte, spans []Span, most uint64) int

//go:noescape
func fixedsSSE(out []int64, places []uint8, data []byte, spans []Span, point byte) int

// lastBytes has, from its n-th byte on, a mask of the last n bytes of 16.
//
//nolint:unused // The assembly reads it.
var lastBytes = [32]byte{16: 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}

// withoutByte has, for each of 16 bytes, the shuffle that drops it and moves those before it up.
//
//nolint:unused // The assembly reads it.
var withoutByte = func() (shuffles [16][16]byte) {
	for dropped := range shuffles {
		for at := range shuffles[dropped] {
			shuffles[dropped][at] = byte(at)
			if at <= dropped {
				shuffles[dropped][at]-- // The first becomes 0xff, which gives a zero.
			}
		}
	}
	return shuffles
}()
