//go:build !amd64

package value

// Without the assembly, every value is left to the loops that follow these.

func wholes([]int64, []byte, []Span, uint64) int { return 0 }

func quickFixeds([]int64, []int8, []byte, []Span, byte) int { return 0 }
