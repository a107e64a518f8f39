package datafile

// Again readies a writer that has published its files for more of the same layout. Its parts stay
// valid. It keeps its scratch memory, and what it has learned of how best to encode each column.
func (w *Writer) Again() {
	w.byKey, w.keyBytes, w.spill, w.memory, w.err = map[string]*partition{}, 0, nil, 0, nil
	w.limits.dictionary = 0
}
