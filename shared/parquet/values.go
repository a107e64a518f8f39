package parquet

import "slices"

// values is a run of one leaf's entries. Each has a definition level and, below an array or a map,
// a repetition level; those that are not null have a number or a blob, as their type is stored.
type values struct {
	defs, reps []int16
	numbers    []int64
	// bytes holds the blobs end to end, and ends says where each one stops.
	bytes []byte
	ends  []uint32
}

func oneBlob(blob []byte) values { return values{bytes: blob, ends: []uint32{uint32(len(blob))}} }

// start says where the i-th blob begins, or the last one ends.
func (v *values) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return v.ends[i-1]
}

func (v *values) blob(i int) []byte { return v.bytes[v.start(i):v.ends[i]] }

func (v *values) addBlob(blob []byte) {
	v.bytes = append(v.bytes, blob...)
	v.ends = append(v.ends, uint32(len(v.bytes)))
}

// longest gives the size of the longest blob from the i-th on.
func (v *values) longest(i int) int {
	start, longest := v.start(i), uint32(0)
	for _, end := range v.ends[i:] {
		start, longest = end, max(longest, end-start)
	}
	return int(longest)
}

func (v *values) reset() {
	v.defs, v.reps, v.numbers, v.bytes, v.ends = v.defs[:0], v.reps[:0], v.numbers[:0], v.bytes[:0], v.ends[:0]
}

// cutOff takes away the first entries, of which present have a value, in exchange for memory that is no longer in use.
func (v *values) cutOff(entries, present int, spare values) (front values) {
	size := v.start(min(present, len(v.ends)))
	front.defs, v.defs = cut(v.defs, entries, spare.defs)
	front.reps, v.reps = cut(v.reps, entries, spare.reps)
	front.numbers, v.numbers = cut(v.numbers, present, spare.numbers)
	front.bytes, v.bytes = cut(v.bytes, int(size), spare.bytes)
	front.ends, v.ends = cut(v.ends, present, spare.ends)
	for i := range v.ends {
		v.ends[i] -= size
	}
	return front
}

// cut parts all after n elements, and moves the shorter side to spare.
func cut[T any](all []T, n int, spare []T) (front, rest []T) {
	if n = min(n, len(all)); n < len(all)-n {
		return append(spare[:0], all[:n]...), all[n:]
	}
	return all[:n], append(spare[:0], all[n:]...)
}

// extend makes a slice longer by count elements of any content, and returns those.
func extend[T any](all *[]T, count int) []T {
	*all = slices.Grow(*all, count)[:len(*all)+count]
	return (*all)[len(*all)-count:]
}
