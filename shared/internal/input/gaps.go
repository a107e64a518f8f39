package input

import "unique"

// Unavailable is what Debezium sends in place of a large value that a change has left as it was.
const Unavailable = "__debezium_unavailable_value"

// Why a record has no value for a column.
const (
	NoGap byte = iota
	// LeftOut is a key that the record does not have.
	LeftOut
	// Withheld is Unavailable in place of the value, and WithheldInside in place of a part of it.
	Withheld
	WithheldInside
)

// Gaps has one of those for each column of a plan. Its zero value is a record without any.
type Gaps struct{ marks unique.Handle[string] }

// NewGaps shares its memory with all that are equal.
func NewGaps(marks []byte) Gaps { return Gaps{unique.Make(string(marks))} }

// Marks is empty for the zero value.
func (g Gaps) Marks() string {
	if g == (Gaps{}) {
		return ""
	}
	return g.marks.Value()
}
