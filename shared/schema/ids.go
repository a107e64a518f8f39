package schema

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

// Readers of Iceberg find a file's columns by their ids. Data files are written before their commit, by writers
// that know nothing of each other, so an id is worked out from the field alone. It is part of the stored format.
const (
	// leastDerivedID keeps them apart from those that column mapping counts out.
	leastDerivedID = 1 << 20
	derivedIDs     = 2_000_000_000
)

// ColumnID is the Iceberg id of a column. That of a partition column outlasts a change of its name or type.
func (l Layout) ColumnID(f Field) int32 {
	place := slices.IndexFunc(l.PartitionBy, func(name string) bool { return strings.EqualFold(name, f.Name) })
	if _, mapped := f.FieldID(); place >= 0 && !mapped {
		return int32(place + 1)
	}
	return f.IDWithin(0)
}

// IDWithin is the Iceberg id of a member, an element, a key or a value, given that of what holds it.
func (f Field) IDWithin(parent int32) int32 {
	if id, mapped := f.FieldID(); mapped {
		return id
	}
	hash := fnv.New64a()
	_, _ = fmt.Fprintf(hash, "%d/%s/%s", parent, f.Name, f.Type.Family()) // A hash takes any bytes.
	return leastDerivedID + int32(hash.Sum64()%derivedIDs)
}

// Family is the same for the types that Iceberg lets a column widen between, and differs for all others.
func (t Type) Family() string {
	switch t.Kind {
	case Byte, Short, Integer:
		return string(Long)
	case Float:
		return string(Double)
	case Decimal:
		return fmt.Sprintf("decimal(%d)", t.Scale)
	default:
		return string(t.Kind)
	}
}
