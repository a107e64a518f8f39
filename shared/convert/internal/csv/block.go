package csv

import (
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

const mostBlockRows, leastBlockRows, blockCells = 120, 24, 4096

// block is rows that are split. They are then read a column at a time, so that each loop knows its
// type, while their text is still in the nearest cache.
type block struct {
	rows []input.Row
	// cells has a run of cap(rows) for each column of the header.
	cells []cell
}

func newBlock(columns int) block {
	rows := min(mostBlockRows, max(leastBlockRows, blockCells/(columns+1)))
	return block{rows: make([]input.Row, 0, rows), cells: make([]cell, rows*columns)}
}

func (b *block) column(index int) []cell { return b.cells[index*cap(b.rows):][:len(b.rows)] }

// fill replaces the block's rows with the next ones. It stops before it is full at the end of the
// chunk, or at a record with a problem, which is then the current one.
func (s *rowSplitter) fill(b *block) (problem value.Problem, more bool) {
	for b.rows = b.rows[:0]; ; {
		if s.plainRows(b); len(b.rows) == cap(b.rows) {
			return "", true
		}
		if !s.next() {
			return "", false
		}
		if problem := s.problem(); problem != "" {
			return problem, true
		}
		for i, c := range s.cells[:len(s.reader.header)] {
			b.cells[i*cap(b.rows)+len(b.rows)] = c
		}
		b.rows = append(b.rows, s.row())
	}
}

func (s *rowSplitter) row() input.Row { return input.Row{ID: s.line, Line: s.line, Raw: s.raw()} }

// plainRows is a short cut through next and problem, for as long as neither could have anything to say.
func (s *rowSplitter) plainRows(b *block) {
	width, rows := s.reader.width, b.rows
	if s.hidden || s.err != nil || width != len(s.reader.header) || width == 0 {
		return
	}
	data, plainTo := s.data, min(s.nextBackslash, s.nextFormula)
	for len(rows) < cap(rows) && s.at < len(data) {
		if first := data[s.at]; first <= ' ' || first == s.delimiter[0] || first == '\\' || first == '#' || s.isComment(data[s.at:]) {
			break
		}
		if len(s.places) < 2*width {
			s.morePlaces()
		}
		taken := s.plainFields(b.cells[len(rows):], cap(rows))
		if taken == 0 {
			break
		}
		end := int(s.places[taken-1])
		next, raw := end+1, data[s.at:end]
		if data[end] == '\r' && taken < len(s.places) && data[next] == '\n' {
			next, taken = next+1, taken+1
		}
		if data[next-1] != '\n' || end > plainTo || len(raw) > input.MaxField || string(raw) == string(s.header) || string(raw) == string(s.marked) {
			break
		}
		rows = rows[:len(rows)+1]
		row := &rows[len(rows)-1]
		row.ID, row.Line, row.Raw = s.nextLine, s.nextLine, raw
		s.at, s.nextLine, s.places = next, s.nextLine+1, s.places[taken:]
	}
	s.seen.rows += int64(len(rows) - len(b.rows))
	b.rows = rows
}

// plainFields puts a record's cells in every stride-th place of out, and counts its marks up to the
// one that ends the last field. It returns 0 for any other record than one of just so many fields on
// one line, each either without quotes or quoted from end to end.
func (s *splitter) plainFields(out []cell, stride int) (taken int) {
	data, places, start := s.data, s.places, uint32(s.at)
	delimiter, quote, step := s.delimiter[0], s.quote, uint32(len(s.delimiter))
	for at := 0; uint(at) < uint(len(out)) && uint(taken) < uint(len(places)); at += stride {
		end := places[taken]
		taken++
		out[at] = cell{Start: start, End: end}
		if data[end] != delimiter {
			if data[end] == quote && end == start {
				if taken = pastPlainQuotes(data, places, taken, delimiter, quote); taken == 0 {
					return 0
				}
				end = places[taken-1]
				out[at] = cell{Start: start + 1, End: end - 1}
			}
			if data[end] != delimiter {
				if at+stride < len(out) {
					return 0
				}
				return taken
			}
		}
		start = end + step
	}
	return 0
}

// pastPlainQuotes goes from after an opening quote to after the mark that follows the closing one.
// It returns 0 at a line end, or if text follows.
func pastPlainQuotes(data []byte, places []uint32, taken int, delimiter, quote byte) int {
	for ; taken+1 < len(places); taken++ {
		at := places[taken]
		if data[at] == delimiter {
			continue
		}
		if taken++; data[at] != quote || places[taken] != at+1 {
			return 0
		}
		if data[at+1] != quote {
			return taken + 1
		}
	}
	return 0
}
