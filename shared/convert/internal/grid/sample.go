package grid

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// The header is judged by the first SampleRecords records, as far as they lie in SampleSize bytes, and by at least LeastSample.
const (
	SampleSize    = 64 << 10
	SampleRecords = 100
	LeastSample   = 4
)

// Record is one that is not blank, at the start or the end of a file.
type Record struct {
	input.Row
	Cells []string
	// Values counts the cells that are not blank, and Filled is the count up to the last of them.
	Values, Filled int
	// Start and Next are the reader's own: where the record starts, and where the one after it does.
	Start, Next int
	// Own is the reader's too: the Part of the chunk that Alone makes of it.
	Own any

	// Hashed means that it starts with #, Flawed that its quotes are wrong, and Skipped that format.lines does not take it.
	Hashed, Flawed, Skipped bool
	// Marked means that its workbook calls it a total.
	Marked bool
	// MayBeCut means that it has too few fields and no line end, so that its being empty shows nothing.
	MayBeCut bool
}

// NewRecord counts the cells.
func NewRecord(line int64, raw []byte, cells []string) Record {
	r := Record{Row: input.Row{ID: line, Line: line, Raw: raw}, Cells: cells}
	for i, cell := range cells {
		if isFilled(cell) {
			r.Values, r.Filled = r.Values+1, i+1
		}
	}
	return r
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// Sample is the start of a file.
type Sample struct {
	Records []Record
	// Delimiter stands between the cells in their Raw.
	Delimiter string
	// Header is the index of the header in Records, and Matches counts the known columns in it.
	Header, Matches int
}

// FindHeader looks for the known columns, and failing that passes over titles.
func (s *Sample) FindHeader(known *input.Names) {
	s.Header = s.titles()
	if known.Len() == 0 {
		return
	}
	untitled := s.Header
	for i, r := range s.Records {
		found := map[int]bool{}
		for _, name := range r.Cells {
			if column := known.Find(name); column >= 0 {
				found[column] = true
			}
		}
		matches, least := len(found), max(s.Matches, 1)
		// One name below other lines could be a value, unless it is all that either side has.
		alone := matches == 1 && s.Matches == 0 && known.Len() == 1 && r.Values == 1
		if i <= untitled && matches >= least || (matches > least || alone) && s.followsPreamble(i) {
			s.Header, s.Matches = i, matches
		}
		// Most of a line's names settle it, unless it may be a title.
		if i >= untitled && (s.Matches == known.Len() || s.Header == i && 2*s.Matches > min(r.Values, known.Len())) {
			return
		}
	}
}

// followsPreamble reports whether what lies above a record could be passed over. Lines as wide as
// it are more likely a header and rows, and it a row whose values happen to be names of columns.
func (s *Sample) followsPreamble(record int) bool {
	wide := 0
	for i, above := range s.Records[:record] {
		if above.Values >= max(2, s.Records[record].Values) {
			if wide++; wide > 1 || i == s.Header && s.Matches > 0 {
				return false
			}
		}
	}
	return true
}

// titles counts the leading records of one value, if a wider one follows that the rest agree with.
func (s *Sample) titles() int {
	// Comments are prose, in which a delimiter means nothing.
	if plain := slices.IndexFunc(s.Records, func(r Record) bool { return !r.Hashed }); plain > 0 && plain+1 < len(s.Records) {
		above, header := s.Records[plain-1], s.Records[plain]
		if header.Values > 1 && len(header.Cells) == len(s.Records[plain+1].Cells) && (header.Filled > len(above.Cells) || plain > 1 && above.Filled > len(header.Cells)) {
			return plain
		}
	}
	wider := slices.IndexFunc(s.Records, func(r Record) bool { return r.Values > 1 })
	if wider <= 0 {
		return 0
	}
	// ",total" above rows of two fields is how a data frame writes its index and one column.
	if above := s.Records[wider-1]; len(above.Cells) == 2 && above.Filled == 2 && len(s.Records[wider].Cells) == 2 {
		return wider - 1
	}
	single := 0
	for _, r := range s.Records[wider:] {
		if len(r.Cells) == 1 {
			single++
		}
	}
	if 2*single >= len(s.Records)-wider && len(s.Records[0].Cells) == 1 {
		return 0
	}
	return wider
}
