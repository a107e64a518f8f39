package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Storage says which of a vector's slices holds its values.
type Storage uint8

// The storages, and the Delta types that each holds.
const (
	// None belongs to void, and to types that lakedrop does not know.
	None Storage = iota
	// Ints holds booleans (0 or 1), integers, dates (days since 1970), timestamps (microseconds)
	// and the unscaled values of decimals of up to 18 digits.
	Ints
	// Floats holds doubles, and floats as float64(f).
	Floats
	// Wide holds the unscaled values of decimals of more than 18 digits.
	Wide
	// Bytes holds strings and binaries.
	Bytes
)

// StorageOf says how values of a type that is not nested are held.
func StorageOf(t schema.Type) Storage {
	switch t.Kind {
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return Ints
	case schema.Float, schema.Double:
		return Floats
	case schema.Decimal:
		if t.Precision <= 18 {
			return Ints
		}
		return Wide
	case schema.String, schema.Binary:
		return Bytes
	default:
		return None
	}
}

// Vector holds one leaf column as a sequence of entries, each a value or a null.
// To add a value, append to the slice that Storage names. Nulls take no place in that slice.
type Vector struct {
	Type    schema.Type
	Storage Storage
	// MaxDef is the definition level of a value. MaxRep counts the arrays and maps round the leaf.
	MaxDef, MaxRep uint8

	Ints   []int64
	Floats []float64
	Wide   []decimal128.Num
	// Bytes holds all strings end to end, and Ends says where each one stops.
	Bytes []byte
	Ends  []uint32

	// Def has the definition levels up to the last null at least. Later entries are values.
	Def []uint8
	// Rep has a repetition level for every entry if MaxRep is not zero, and is otherwise empty.
	Rep []uint8
	// Nulls counts the entries that have no value.
	Nulls int

	// finished counts the entries of finished rows, if MaxRep is not zero.
	finished int
	// starts, once built, says where each row begins, and where the last one ends.
	starts []Position
}

// Position is a place in a vector: an index into its levels, and one into its values.
type Position struct{ Entry, Value int32 }

// Values counts the entries that are not null.
func (v *Vector) Values() int { return len(v.Ints) + len(v.Floats) + len(v.Wide) + len(v.Ends) }

// Len counts the entries.
func (v *Vector) Len() int { return v.Values() + v.Nulls }

// AppendBytes adds a copy of a string or binary value.
func (v *Vector) AppendBytes(value []byte) {
	v.Bytes = append(v.Bytes, value...)
	v.Ends = append(v.Ends, uint32(len(v.Bytes)))
}

// AppendRep notes the repetition level of an entry. Outside arrays and maps it does nothing.
func (v *Vector) AppendRep(rep uint8) {
	if v.MaxRep > 0 {
		v.Rep = append(v.Rep, rep)
	}
}

// AppendNull adds an entry without a value. For a top-level column, def is 0.
func (v *Vector) AppendNull(def uint8) {
	v.FillDef()
	v.Def = append(v.Def, def)
	v.Nulls++
}

// FillDef makes Def cover every entry.
func (v *Vector) FillDef() {
	for range v.Len() - len(v.Def) {
		v.Def = append(v.Def, v.MaxDef)
	}
}

// DefAt is the definition level of an entry.
func (v *Vector) DefAt(entry int) uint8 {
	if entry < len(v.Def) {
		return v.Def[entry]
	}
	return v.MaxDef
}

// BytesAt is the i-th string or binary value, not counting nulls.
func (v *Vector) BytesAt(i int) []byte { return v.Bytes[v.offset(i):v.Ends[i]] }

func (v *Vector) offset(i int) uint32 {
	if i == 0 {
		return 0
	}
	return v.Ends[i-1]
}

// AppendValue adds the i-th value of a vector with the same storage.
func (v *Vector) AppendValue(from *Vector, i int) { v.appendValues(from, i, i+1) }

func (v *Vector) appendValues(from *Vector, start, end int) {
	switch v.Storage {
	case Ints:
		v.Ints = append(v.Ints, from.Ints[start:end]...)
	case Floats:
		v.Floats = append(v.Floats, from.Floats[start:end]...)
	case Wide:
		v.Wide = append(v.Wide, from.Wide[start:end]...)
	case Bytes:
		shift := uint32(len(v.Bytes)) - from.offset(start)
		v.Bytes = append(v.Bytes, from.Bytes[from.offset(start):from.offset(end)]...)
		v.Ends = append(v.Ends, from.Ends[start:end]...)
		added := v.Ends[len(v.Ends)-(end-start):]
		for i := range added {
			added[i] += shift
		}
	}
}

// Size is the number of bytes in use.
func (v *Vector) Size() int {
	return 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Wide) + len(v.Bytes) + 4*len(v.Ends) + len(v.Def) + len(v.Rep)
}

// Reset empties the vector and keeps its memory.
func (v *Vector) Reset() {
	v.Ints, v.Floats, v.Wide, v.Bytes, v.Ends = v.Ints[:0], v.Floats[:0], v.Wide[:0], v.Bytes[:0], v.Ends[:0]
	v.Def, v.Rep, v.starts = v.Def[:0], v.Rep[:0], v.starts[:0]
	v.Nulls, v.finished = 0, 0
}

// truncate keeps the first entries, and drops any bytes of a string that was not ended.
func (v *Vector) truncate(entries int) {
	entries = min(entries, v.Len())
	if entries < len(v.Def) {
		for _, def := range v.Def[entries:] {
			if def < v.MaxDef {
				v.Nulls--
			}
		}
		v.Def = v.Def[:entries]
	}
	v.Rep, v.starts = v.Rep[:min(entries, len(v.Rep))], v.starts[:0]
	values := entries - v.Nulls
	switch v.Storage {
	case Ints:
		v.Ints = v.Ints[:values]
	case Floats:
		v.Floats = v.Floats[:values]
	case Wide:
		v.Wide = v.Wide[:values]
	case Bytes:
		v.Bytes, v.Ends = v.Bytes[:v.offset(values)], v.Ends[:values]
	}
}

// Dense reports whether row, entry and value numbers are all the same.
func (v *Vector) Dense() bool { return v.Nulls == 0 && v.MaxRep == 0 }

// Start says where a row begins; the row after the last begins at the end. The first call after a
// change takes one pass over the levels, and only later calls may run concurrently.
func (v *Vector) Start(row int) Position {
	if v.Dense() {
		return Position{Entry: int32(row), Value: int32(row)}
	}
	if n := len(v.starts); n == 0 || int(v.starts[n-1].Entry) != v.Len() {
		v.index()
	}
	return v.starts[row]
}

func (v *Vector) index() {
	v.starts = v.starts[:0]
	var at Position
	for entry := range v.Len() {
		if v.MaxRep == 0 || v.Rep[entry] == 0 {
			v.starts = append(v.starts, at)
		}
		at.Entry++
		if v.DefAt(entry) == v.MaxDef {
			at.Value++
		}
	}
	v.starts = append(v.starts, at)
}

// AppendRows adds the rows from start up to end of another vector of the same leaf.
func (v *Vector) AppendRows(from *Vector, start, end int) {
	v.appendEntries(from, from.Start(start), from.Start(end))
}

func (v *Vector) appendEntries(from *Vector, start, end Position) {
	if nulls := int(end.Entry - start.Entry - (end.Value - start.Value)); nulls > 0 {
		v.FillDef()
		v.Def = append(v.Def, from.Def[start.Entry:min(int(end.Entry), len(from.Def))]...)
		v.Nulls += nulls
	}
	if v.MaxRep > 0 {
		v.Rep = append(v.Rep, from.Rep[start.Entry:end.Entry]...)
		v.finished = len(v.Rep)
	}
	v.appendValues(from, int(start.Value), int(end.Value))
}

// Gather adds the chosen rows of another vector of the same leaf.
func (v *Vector) Gather(from *Vector, rows []int32) {
	switch {
	case from.Dense() && v.Storage == Ints:
		v.Ints = gather(v.Ints, from.Ints, rows)
	case from.Dense() && v.Storage == Floats:
		v.Floats = gather(v.Floats, from.Floats, rows)
	case from.Dense() && v.Storage == Bytes:
		v.gatherBytes(from, rows)
	default:
		for len(rows) > 0 {
			run := 1
			for run < len(rows) && rows[run] == rows[0]+int32(run) {
				run++
			}
			v.AppendRows(from, int(rows[0]), int(rows[0])+run)
			rows = rows[run:]
		}
	}
}

func (v *Vector) gatherBytes(from *Vector, rows []int32) {
	first, at := len(v.Ends), uint32(len(v.Bytes))
	v.Ends = slices.Grow(v.Ends, len(rows))[:first+len(rows)]
	ends, end := v.Ends[first:], at
	for i, row := range rows {
		end += from.Ends[row] - from.offset(int(row))
		ends[i] = end
	}
	v.Bytes = slices.Grow(v.Bytes, int(end-at)+Piece)[:end]
	out, source := v.Bytes[:cap(v.Bytes)], from.Bytes[:cap(from.Bytes)]
	for i, row := range rows {
		CopyText(out[at:], source[from.offset(int(row)):], int(ends[i]-at))
		at = ends[i]
	}
}

func gather[T int64 | float64](to, from []T, rows []int32) []T {
	to = slices.Grow(to, len(rows))[:len(to)+len(rows)]
	added := to[len(to)-len(rows):]
	for i, row := range rows {
		added[i] = from[row]
	}
	return to
}

// Like returns an empty vector of the same leaf.
func (v *Vector) Like() Vector {
	return Vector{Type: v.Type, Storage: v.Storage, MaxDef: v.MaxDef, MaxRep: v.MaxRep}
}
