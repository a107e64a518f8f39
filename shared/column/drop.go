package column

// dropDense removes rows where the vector lies, which it can if each is one value.
func (v *Vector) dropDense(rows []int) {
	v.Def, v.starts = v.Def[:0], v.starts[:0]
	switch v.Storage {
	case Ints:
		v.Ints = without(v.Ints, rows)
	case Floats:
		v.Floats = without(v.Floats, rows)
	case Wide:
		v.Wide = without(v.Wide, rows)
	case Bytes:
		v.dropBytes(rows)
	}
}

// runAfter gives the rows between the i-th of those that are dropped and the next.
func runAfter(rows []int, i, all int) (start, end int) {
	if i+1 < len(rows) {
		all = rows[i+1]
	}
	return rows[i] + 1, all
}

func without[T any](values []T, rows []int) []T {
	kept := rows[0]
	for i := range rows {
		start, end := runAfter(rows, i, len(values))
		kept += copy(values[kept:], values[start:end])
	}
	return values[:kept]
}

func (v *Vector) dropBytes(rows []int) {
	kept, size := rows[0], v.offset(rows[0])
	for i := range rows {
		// The ends from start-1 on have not been moved yet.
		start, end := runAfter(rows, i, len(v.Ends))
		from, to := v.Ends[start-1], v.Ends[end-1]
		copy(v.Bytes[size:], v.Bytes[from:to])
		moved := v.Ends[kept:][:end-start]
		for k, stop := range v.Ends[start:end] {
			moved[k] = stop - (from - size)
		}
		kept, size = kept+len(moved), size+to-from
	}
	v.Bytes, v.Ends = v.Bytes[:size], v.Ends[:kept]
}
