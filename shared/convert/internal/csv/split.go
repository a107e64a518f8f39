package csv

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// maxFields leaves room beyond the limit on columns for a spreadsheet's empty ones.
const maxFields = 2 * input.MaxColumns

// cell is where a field's value lies in the data: between the quotes, if it has any.
type cell = value.Span

// splitter finds the records and fields of whole records in memory.
type splitter struct {
	syntax
	// excelText means that ="0123" is 0123.
	excelText bool

	data []byte
	// marks has a bit for each byte that matters. places has those before marks[block] that are not taken yet.
	marks        []uint64
	block        int
	places, room []uint32
	// hidden means that the data has a CR or LF without a mark, which counts as a line all the same.
	hidden bool
	// odd is false only if the data has no backslash, and no equals sign before a double quote.
	odd bool
	// at is where the next record starts, on nextLine.
	at       int
	nextLine int64
	// skipped counts the records that format.lines has not taken.
	skipped int64
	strays  []input.Row

	// The current record is data[start:end], without its line end.
	start, end int
	line       int64
	cells      []cell
	// flawed means that there is text after a closing quote.
	flawed bool
	// unusual means that, or that a quoted value has a line end, or that a bare CR ends the record.
	unusual bool
	// err is the refusal that stopped the splitter.
	err error

	unescaped []byte
}

func (s *splitter) reset(data []byte, line int64) {
	s.data, s.at, s.nextLine, s.skipped, s.err = data, 0, line, 0, nil
	s.markAll()
	s.block, s.places, s.strays = 0, nil, nil
	s.unescaped = s.unescaped[:0]
}

func (s *splitter) raw() []byte { return s.data[s.start:s.end] }

// next moves to the next record that is not blank, nor skipped. After false, see err.
func (s *splitter) next() bool {
	for s.at < len(s.data) && s.err == nil {
		if s.isComment(s.data[s.at:]) {
			s.skipComment()
			continue
		}
		s.split()
		if len(s.cells) > maxFields || s.end-s.start > input.MaxField {
			s.checkLimits()
		}
		if first := s.data[s.start]; s.err == nil && (first > ' ' && first != s.delimiter[0] && first != '\\' || !s.blank(s.raw())) {
			if s.lines.Take(s.raw()) {
				return true
			}
			s.skipped, s.strays = s.skipped+1, s.lines.Stray(s.strays, s.raw(), s.line)
		}
	}
	return false
}

func (s *splitter) skipComment() {
	next := s.pastComment(s.data, s.at)
	if next < 0 {
		next = len(s.data)
	}
	s.nextLine += int64(unpack.CountLines(s.data[s.at:next]))
	for s.at = next; (len(s.places) > 0 || s.morePlaces()) && int(s.places[0]) < next; {
		s.places = s.places[1:]
	}
}

func (s *splitter) checkLimits() {
	switch {
	case s.err != nil:
	case len(s.cells) > maxFields:
		s.err = input.Refuse("line %d is past the limit of %d columns: look there for missing line ends", s.line, input.MaxColumns)
	case s.end-s.start > input.MaxRecord:
		s.err = unpack.RefuseLongRecord(s.line)
	default:
		for _, c := range s.cells {
			if c.End-c.Start > input.MaxField {
				s.err = unpack.RefuseLongField(s.line)
			}
		}
	}
}

// morePlaces adds to places, and reports false if the data has no further mark.
func (s *splitter) morePlaces() bool {
	// So many blocks' places stay in the nearest cache.
	const blocks = 128
	for had := len(s.places); s.block < len(s.marks); {
		marks := s.marks[s.block:min(s.block+blocks, len(s.marks))]
		if size := had + (len(marks)+1)*blockSize; size > len(s.room) {
			s.room = make([]uint32, size+size/8)
		}
		copy(s.room, s.places)
		s.places = s.room[:had+listMarks(s.room[had:], marks, uint32(s.block*blockSize))]
		s.block += len(marks)
		if len(s.places) > had {
			return true
		}
	}
	return false
}

// mark gives the place of the next byte that matters, or the end of the data.
func (s *splitter) mark() int {
	if len(s.places) == 0 && !s.morePlaces() {
		return len(s.data)
	}
	at := s.places[0]
	s.places = s.places[1:]
	return int(at)
}

// split reads one record.
func (s *splitter) split() {
	s.start, s.line, s.cells, s.flawed, s.unusual = s.at, s.nextLine, s.cells[:0], false, false
	data, at := s.data, 0
	for start := s.start; ; start = at + len(s.delimiter) {
		start, at = s.simpleFields(start)
		c := cell{Start: uint32(start), End: uint32(at)}
		if at < len(data) && data[at] == s.quote {
			c, at = s.withQuote(start, at)
		}
		s.cells = append(s.cells, c)
		if at == len(data) || isLineEnd(data[at]) || len(s.cells) > maxFields {
			break
		}
	}
	s.end, s.at = at, min(at+1, len(data))
	s.nextLine++
	if at+1 < len(data) && data[at] == '\r' {
		if data[at+1] == '\n' {
			s.at = s.mark() + 1
		} else {
			s.unusual = true
		}
	}
	if s.hidden {
		s.nextLine = s.line + int64(unpack.CountLines(data[s.start:s.at]))
	}
}

// simpleFields takes the fields that end in a delimiter and have no quote, and returns the start of
// the next one, and the place of its first mark.
func (s *splitter) simpleFields(start int) (_, at int) {
	data, cells, delimiter, step := s.data, s.cells, s.delimiter[0], len(s.delimiter)
	for len(cells) <= maxFields && (len(s.places) > 0 || s.morePlaces()) {
		for i, place := range s.places {
			if data[place] != delimiter {
				s.cells, s.places = cells, s.places[i+1:]
				return start, int(place)
			}
			cells, start = append(cells, cell{Start: uint32(start), End: place}), int(place)+step
		}
		s.places = nil
	}
	s.cells = cells
	return start, len(data)
}

// withQuote reads a field from start that has its first quote at open, and says where it ends.
func (s *splitter) withQuote(start, open int) (cell, int) {
	data, quote := s.data, s.quote
	if open > start && len(s.trimmed(data[start:open])) > 0 {
		end := s.pastQuotes()
		return cell{Start: uint32(start), End: uint32(end)}, end
	}
	c, line := cell{Start: uint32(open + 1)}, s.nextLine
	for {
		at := s.mark()
		if at == len(data) {
			s.err = s.unclosed(open, at)
			return cell{}, at
		}
		if data[at] != quote {
			if s.endsLine(data, at) {
				s.nextLine++
				s.unusual = true
			}
			continue
		}
		if at+1 == len(data) || data[at+1] != quote {
			c.End = uint32(at)
			break
		}
		s.mark()
	}
	end := s.pastQuotes()
	if after := data[c.End+1 : end]; len(after) > 0 && len(s.trimmed(after)) > 0 {
		// Over several lines, that quote most likely opened a later value, and rows lie between.
		s.flawed, s.unusual = true, true
		if s.nextLine > line {
			s.err = s.unclosed(open, end)
		}
	}
	return c, end
}

// unclosed refuses the file for the quoted value that seems to be data[open:end].
func (s *splitter) unclosed(open, end int) error {
	const refusal = "the quote that opens on line %d is never closed: a quoted value ends with a quote, and any quote inside it is doubled; %s"
	line := s.line + int64(unpack.CountLines(s.data[s.start:open]))
	if s.hasEscapedQuote(s.data[open:end]) {
		return input.Advise(input.Refuse(refusal, line, "if a backslash before a quote is an escape, set format.escape to backslash"), backslashes)
	}
	return input.Advise(input.Refuse(refusal, line, "if quotes are plain text in this file, set format.quote to none"), s.adviceForBareQuotes()...)
}

func (s *syntax) hasEscapedQuote(raw []byte) bool {
	return !s.escape && bytes.Contains(raw, []byte{'\\', s.quote})
}

// pastQuotes goes to the end of a field in which quotes are text.
func (s *splitter) pastQuotes() int {
	for {
		if at := s.mark(); at == len(s.data) || s.data[at] != s.quote {
			return at
		}
	}
}

// filled counts the current record's fields up to the last one that is not empty.
func (s *splitter) filled() int {
	count := len(s.cells)
	for ; count > 0; count-- {
		if c := s.cells[count-1]; len(bytes.TrimSpace(s.data[c.Start:c.End])) > 0 {
			break
		}
	}
	return count
}
