package csv

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Fill implements grid.Splitter.
func (s *rowSplitter) Fill(b *grid.Block) (bad input.Fault, more bool) {
	for b.Rows = b.Rows[:0]; ; {
		s.plainRows(b)
		if len(b.Rows) == cap(b.Rows) {
			return bad, true
		}
		if !s.next() {
			s.chunk.Skipped, s.chunk.Strays = s.skipped, s.strays
			return bad, false
		}
		if problem := s.problem(); problem != "" {
			return input.Fault{Row: s.row(), Problem: problem}, true
		}
		for i, c := range s.cells[:len(s.reader.Names)] {
			b.Cells[i*cap(b.Rows)+len(b.Rows)] = c
		}
		b.Rows = append(b.Rows, s.row())
	}
}

func (s *rowSplitter) row() input.Row { return input.Row{ID: s.line, Line: s.line, Raw: s.raw()} }

// plainRows is a short cut through next and problem, for as long as neither could have anything to say.
func (s *rowSplitter) plainRows(b *grid.Block) {
	width, rows := s.reader.width, b.Rows
	if s.hidden || s.lines != nil || s.err != nil || width != len(s.reader.Names) || width == 0 {
		return
	}
	data, plainTo, start := s.data, min(s.nextBackslash, s.nextFormula), s.at
	for len(rows) < cap(rows) && start < len(data) {
		kind := s.starts[data[start]]
		if kind == oddStart || kind == knownStart && s.isComment(data[start:]) {
			break
		}
		if len(s.places) < 2*width {
			s.morePlaces()
		}
		places := s.places
		taken, broken := s.plainFields(b.Cells[len(rows):], cap(rows), uint32(start))
		if taken == 0 {
			break
		}
		end := int(places[taken-1])
		next, raw := end+1, data[start:end]
		if data[end] != '\n' {
			if data[end] != '\r' || taken == len(places) || data[next] != '\n' {
				break
			}
			next, taken = next+1, taken+1
		}
		if end > plainTo || len(raw) > input.MaxField || kind == knownStart && (bytes.Equal(raw, s.header) || bytes.Equal(raw, s.marked)) {
			break
		}
		s.line = s.nextLine
		if broken {
			if s.lastLineIsAsWide(end, taken) {
				break
			}
			s.note(sawLinesInQuotes, nil)
			s.nextLine += int64(unpack.CountLines(raw))
		}
		rows = rows[:len(rows)+1]
		row := &rows[len(rows)-1]
		row.ID, row.Line, row.Raw = s.line, s.line, raw
		start, s.nextLine, s.places = next, s.nextLine+1, places[taken:]
	}
	s.at = start
	s.seen.rows += int64(len(rows) - len(b.Rows))
	b.Rows = rows
}

// What a record's first byte says of it, unless that is nothing.
const (
	// knownStart is that of a comment or of the header.
	knownStart = iota + 1
	oddStart
)

func (s *rowSplitter) sortStarts() {
	for _, known := range []string{s.comment, string(s.header), string(s.marked)} {
		if known != "" {
			s.starts[known[0]] = knownStart
		}
	}
	for c := range byte(' ' + 1) {
		s.starts[c] = oddStart
	}
	s.starts[s.delimiter[0]], s.starts['\\'], s.starts['#'] = oddStart, oddStart, oddStart
}

// lastLineIsAsWide takes a record of several lines, with so many marks. Unless its last line has the fields of a row, its lines are no rows.
func (s *rowSplitter) lastLineIsAsWide(end, marks int) bool {
	fields := 1
	for _, at := range slices.Backward(s.places[:marks]) {
		if c := s.data[at]; c == s.delimiter[0] {
			fields++
		} else if c != s.quote && int(at) < end {
			break
		}
	}
	return fields == s.reader.width
}

// plainFields puts a record's cells in every stride-th place of out, and counts its marks up to the
// one that ends the last field. It returns 0 for any other record than one of just so many fields,
// each either without quotes or quoted from end to end. broken means that a value has a line end.
func (s *splitter) plainFields(out []cell, stride int, start uint32) (taken int, broken bool) {
	data, places := s.data, s.places
	delimiter, quote, step := s.delimiter[0], s.quote, uint32(len(s.delimiter))
	for at := 0; uint(at) < uint(len(out)) && uint(taken) < uint(len(places)); at += stride {
		end := places[taken]
		taken++
		out[at] = cell{Start: start, End: end}
		if data[end] != delimiter {
			if data[end] == quote && end == start {
				if taken = pastPlainQuotes(data, places, taken, delimiter, quote, &broken); taken == 0 {
					return 0, false
				}
				end = places[taken-1]
				out[at] = cell{Start: start + 1, End: end - 1}
			}
			if data[end] != delimiter {
				if at+stride < len(out) {
					return 0, false
				}
				return taken, broken
			}
		}
		start = end + step
	}
	return 0, false
}

// pastPlainQuotes goes from after an opening quote to after the mark that follows the closing one.
// It returns 0 if text follows, and sets broken at a line end.
func pastPlainQuotes(data []byte, places []uint32, taken int, delimiter, quote byte, broken *bool) int {
	for ; taken+1 < len(places); taken++ {
		at := places[taken]
		if data[at] != quote {
			*broken = *broken || data[at] != delimiter
		} else if taken++; places[taken] != at+1 {
			break
		} else if data[at+1] != quote {
			return taken + 1
		}
	}
	return 0
}
