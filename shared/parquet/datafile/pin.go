package datafile

// Pin makes a writer for a layout without partitions write the files of one partition, whose values
// keep the spelling that they have. dir is empty or ends in a slash. It comes before the first Append.
func (w *Writer) Pin(dir string, values map[string]*string) {
	p := &partition{dir: dir, values: values}
	w.byKey[""], w.partitions = p, append(w.partitions, p)
}
