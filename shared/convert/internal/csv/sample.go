package csv

import "github.com/lakedrop/lakedrop/shared/convert/internal/grid"

// sample is the start of a file, as one delimiter splits it.
type sample struct {
	grid.Sample
	syntax
	// err is the refusal that follows the records.
	err error
}

// takeSample has only the records that format.lines takes, but for a few at the top, which may be a header and its titles.
func takeSample(s syntax, data []byte, all bool, line int64, hasHeader bool) *sample {
	const mostAbove = 25
	if !all {
		data = data[:s.cut(data)]
	}
	taken, split, found := &sample{syntax: s, Sample: grid.Sample{Delimiter: s.delimiter}}, splitter{syntax: s}, false
	split.lines = nil
	for split.reset(data, line); len(taken.Records) < grid.SampleRecords && split.next(); {
		skipped := !s.lines.Take(split.raw())
		if skipped && (found || len(taken.Records) >= mostAbove) {
			continue
		}
		if !skipped && !found && !hasHeader {
			taken.Records = nil
		}
		r := split.record()
		r.Skipped, found = skipped, !skipped
		taken.Records = append(taken.Records, r)
	}
	taken.err = split.err
	return taken
}

// record gives the current one.
func (s *splitter) record() grid.Record {
	r := grid.NewRecord(s.line, s.raw(), s.texts())
	r.Start, r.Next, r.Flawed, r.Hashed = s.start, s.at, s.flawed, s.data[s.start] == '#'
	return r
}

// wholeRows gives the values of those records that have so many fields.
func wholeRows(records []grid.Record, fields int) (rows [][]string) {
	for _, r := range records {
		if len(r.Cells) == fields && !r.Flawed {
			rows = append(rows, r.Cells)
		}
	}
	return rows
}

// fit counts the records, from the header on, that have its width. One column fits nothing.
func (s *sample) fit() int {
	if len(s.Records) == 0 || len(s.Records[s.Header].Cells) == 1 {
		return 0
	}
	header, count := s.Records[s.Header], 0
	for _, r := range s.Records[s.Header:] {
		if !r.Flawed && len(r.Cells) > 1 && len(r.Cells) >= header.Filled && r.Filled <= len(header.Cells) {
			count++
		}
	}
	return count
}

// rowWidth is the number of fields in a row: the header's, unless most rows differ from it only
// by delimiters at the end of the line.
func rowWidth(rows []grid.Record, named, width int) int {
	votes := map[int]int{}
	for _, r := range rows {
		if len(r.Cells) >= named && r.Filled <= width {
			if votes[len(r.Cells)]++; 2*votes[len(r.Cells)] > len(rows) {
				return len(r.Cells)
			}
		}
	}
	return width
}
