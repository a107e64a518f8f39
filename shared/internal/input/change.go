package input

import "strconv"

// Change is what a change feed says of a row, beside its values.
type Change struct {
	Deletes bool
	// Sequence sorts as text in the order of the changes. If ByLine, the row's line has to follow it.
	Sequence []byte
	ByLine   bool
	// Micros is when the change was made, and zero for a row of a full load.
	Micros        int64
	Table, Schema string
	// Raw, unless nil, is the record as the file has it.
	Raw []byte
}

// AppendPadded adds a number with zeros in front, so that it sorts as text.
func AppendPadded(out []byte, n uint64, width int) []byte {
	var room [20]byte
	digits := strconv.AppendUint(room[:0], n, 10)
	return append(append(out, "00000000000000000000"[:max(0, width-len(digits))]...), digits...)
}
