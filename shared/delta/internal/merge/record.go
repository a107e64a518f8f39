package merge

import "encoding/binary"

// record is what is left to read of a value in a sorter: numbers, and parts behind their lengths.
type record []byte

func appendNumbers(out []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, n)
	}
	return out
}

func appendParts(out []byte, parts ...[]byte) []byte {
	for _, part := range parts {
		out = append(binary.AppendUvarint(out, uint64(len(part))), part...)
	}
	return out
}

func (r *record) number() uint64 {
	value, n := binary.Uvarint(*r)
	*r = (*r)[n:]
	return value
}

func (r *record) part() []byte {
	size := r.number()
	part := (*r)[:size:size]
	*r = (*r)[size:]
	return part
}

// A sorter's key is the upper half of a hash, which sorts in half the passes. The lower one is a record's first number.

func halves(hash uint64) (upper, lower uint64) { return hash >> 32, hash & (1<<32 - 1) }

func (r *record) hash(upper uint64) uint64 { return upper<<32 | r.number() }
