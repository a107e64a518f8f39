package value

import (
	"bytes"

	"golang.org/x/sys/cpu"
)

// wholes reads the first spans for as long as each is a minus at most, and then up to 16 digits that
// come to no more than most. It counts them. out must be as long as spans.
func wholes(out []int64, data []byte, spans []Span, most uint64) int {
	if !cpu.X86.HasSSE41 {
		return 0
	}
	return wholesSSE(out[:len(spans)], data, spans, most)
}

// quickFixeds is fixeds for as many of the first spans as vector instructions take.
func quickFixeds(out []int64, places []int8, data []byte, spans []Span, point byte) int {
	// Every processor with BMI2 also counts leading zeros.
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return 0
	}
	return fixedsAVX2(out[:len(spans)], places[:len(spans)], data, spans, point)
}

//go:noescape
func wholesSSE(out []int64, data []byte, spans []Span, most uint64) int

//go:noescape
func fixedsAVX2(out []int64, places []int8, data []byte, spans []Span, point byte) int

// lastBytes has, from its n-th byte on, a mask of the last n bytes of 32.
//
//nolint:unused // The assembly reads it.
var lastBytes = [64]byte(append(make([]byte, 32), bytes.Repeat([]byte{0xff}, 32)...))
