package csv

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	// The header and the delimiter are judged by the first sampleRecords records, as far as they
	// lie in sampleSize bytes, and by at least leastSample.
	sampleSize    = 64 << 10
	sampleRecords = 100
	leastSample   = 4
)

// sample is the start of a file, as one delimiter splits it.
type sample struct {
	syntax
	records []sampled
	// err is the refusal that follows the records.
	err error

	// header is the index of the header in records, and matches counts the known columns in it.
	header, matches int
}

// sampled is a record that is not blank.
type sampled struct {
	// The record is data[start:next] with its line end.
	start, next int
	line        int64
	// values counts the fields that are not empty, and filled is the count up to the last of them.
	fields, values, filled int
	flawed                 bool
	// hashed means that it starts with #.
	hashed bool
}

func takeSample(s syntax, data []byte, all bool, line int64) *sample {
	if !all {
		data = data[:s.cut(data)]
	}
	taken, split := &sample{syntax: s}, splitter{syntax: s}
	for split.reset(data, line); len(taken.records) < sampleRecords && split.next(); {
		r := sampled{start: split.start, next: split.at, line: split.line, fields: len(split.cells), filled: split.filled(), flawed: split.flawed}
		r.hashed = data[r.start] == '#'
		for _, c := range split.cells {
			if len(bytes.TrimSpace(data[c.Start:c.End])) > 0 {
				r.values++
			}
		}
		taken.records = append(taken.records, r)
	}
	taken.err = split.err
	return taken
}

func (s *sample) texts(data []byte, record int) []string {
	split := splitter{syntax: s.syntax}
	split.reset(data[s.records[record].start:s.records[record].next], 0)
	split.next()
	return split.texts()
}

// rows gives the values of those records that have so many fields.
func (s *sample) rows(data []byte, records []sampled, fields int) (rows [][]string) {
	split := splitter{syntax: s.syntax}
	for _, r := range records {
		if r.fields == fields && !r.flawed {
			split.reset(data[r.start:r.next], 0)
			split.next()
			rows = append(rows, split.texts())
		}
	}
	return rows
}

// findHeader looks for the known columns, and failing that passes over titles.
func (s *sample) findHeader(data []byte, known *input.Names) {
	s.header = s.titles()
	if known.Len() == 0 {
		return
	}
	untitled := s.header
	for i, r := range s.records {
		found := map[int]bool{}
		for _, name := range s.texts(data, i) {
			if column := known.Find(name); column >= 0 {
				found[column] = true
			}
		}
		matches, least := len(found), max(s.matches, 1)
		// One name below other lines could be a value, unless it is all that either side has.
		alone := matches == 1 && s.matches == 0 && known.Len() == 1 && r.values == 1
		if i <= untitled && matches >= least || (matches > least || alone) && s.followsPreamble(i) {
			s.header, s.matches = i, matches
		}
		// Most of a line's names settle it, unless it may be a title.
		if i >= untitled && (s.matches == known.Len() || s.header == i && 2*s.matches > min(r.values, known.Len())) {
			return
		}
	}
}

// followsPreamble reports whether what lies above a record could be passed over. Lines as wide as
// it are more likely a header and rows, and it a row whose values happen to be names of columns.
func (s *sample) followsPreamble(record int) bool {
	wide := 0
	for i, above := range s.records[:record] {
		if above.values >= max(2, s.records[record].values) {
			if wide++; wide > 1 || i == s.header && s.matches > 0 {
				return false
			}
		}
	}
	return true
}

// titles counts the leading records of one value, if a wider one follows that the rest agree with.
func (s *sample) titles() int {
	// Comments are prose, in which a delimiter means nothing.
	if plain := slices.IndexFunc(s.records, func(r sampled) bool { return !r.hashed }); plain > 0 && plain+1 < len(s.records) {
		above, header := s.records[plain-1], s.records[plain]
		if header.values > 1 && header.fields == s.records[plain+1].fields && (header.filled > above.fields || plain > 1 && above.filled > header.fields) {
			return plain
		}
	}
	wider := slices.IndexFunc(s.records, func(r sampled) bool { return r.values > 1 })
	if wider <= 0 {
		return 0
	}
	// ",total" above rows of two fields is how a data frame writes its index and one column.
	if above := s.records[wider-1]; above.fields == 2 && above.filled == 2 && s.records[wider].fields == 2 {
		return wider - 1
	}
	single := 0
	for _, r := range s.records[wider:] {
		if r.fields == 1 {
			single++
		}
	}
	if 2*single >= len(s.records)-wider && s.records[0].fields == 1 {
		return 0
	}
	return wider
}

// fit counts the records, from the header on, that have its width. One column fits nothing.
func (s *sample) fit() int {
	if len(s.records) == 0 || s.records[s.header].fields == 1 {
		return 0
	}
	header, count := s.records[s.header], 0
	for _, r := range s.records[s.header:] {
		if !r.flawed && r.fields > 1 && r.fields >= header.filled && r.filled <= header.fields {
			count++
		}
	}
	return count
}

// rowWidth is the number of fields in a row: the header's, unless most rows differ from it only
// by delimiters at the end of the line.
func rowWidth(rows []sampled, named, width int) int {
	votes := map[int]int{}
	for _, r := range rows {
		if r.fields >= named && r.filled <= width {
			if votes[r.fields]++; 2*votes[r.fields] > len(rows) {
				return r.fields
			}
		}
	}
	return width
}
