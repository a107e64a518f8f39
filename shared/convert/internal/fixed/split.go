package fixed

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	blanks = " \t\f\x1a\r\n"

	notDigits value.Problem = "is not the plain digits, with a sign before or after, that implied_decimals needs: " +
		"if its last digit carries the sign, give the column the format overpunch"
	notPunched value.Problem = "is not the digits, of which the first or the last may carry the sign, that the format overpunch needs"
	cutOff     value.Problem = "is cut off by the end of the line, so implied_decimals cannot place its decimal mark"
	halved     value.Problem = "starts or ends inside a character, so the line is not padded in bytes as format.positions says"
	tooLong    value.Problem = "the line is longer than all the others, so a value has probably pushed those after it out of their places"
)

// splitter finds the fields of lines, for one worker.
type splitter struct {
	// The Plain has the chunk, and after it the numbers that have been given their decimal mark.
	grid.Plain
	reader *reader
	ruler  ruler
	chunk  *input.Chunk
	lines  lines
	// hasSigns means that some field of the chunk may be \N or a formula.
	hasSigns bool
	lengths  tally
	// overrun is the first line with a field that seems to be padded in bytes, or 0.
	overrun int64
	digits  []byte
}

func (r *reader) newSplitter() *splitter {
	return &splitter{reader: r, ruler: newRuler(r.text.Encoding(), r.Format.Positions == config.InBytes)}
}

// NewSplitter implements grid.File.
func (r *reader) NewSplitter() grid.Splitter {
	r.splitters = append(r.splitters, r.newSplitter())
	return r.splitters[len(r.splitters)-1]
}

// Alone implements grid.File.
func (r *reader) Alone(record grid.Record) (grid.Splitter, *input.Chunk) {
	return r.newSplitter(), &input.Chunk{Data: record.Raw}
}

func (s *splitter) Reset(c *input.Chunk) {
	s.chunk, s.lines, s.Bytes, c.Skipped = c, linesOf(c.Data, c.Line), append(s.Bytes[:0], c.Data...), 0
	s.hasSigns = c.Line > 0 && bytes.Contains(c.Data, []byte(grid.EscapedNull)) || bytes.Contains(c.Data, []byte(`="`))
}

func (s *splitter) Err() error { return nil }

func (s *splitter) Fill(b *grid.Block) (bad input.Fault, more bool) {
	r := s.reader
	if b.Kinds == nil {
		for _, span := range r.Format.Spans {
			kind := grid.Text
			if isCoded(span) {
				kind = grid.Number
			}
			b.Kinds = append(b.Kinds, slices.Repeat([]grid.Kind{kind}, cap(b.Rows))...)
		}
	}
	for b.Rows = b.Rows[:0]; len(b.Rows) < cap(b.Rows); {
		row, start, found := s.lines.next()
		switch {
		case !found:
			return bad, false
		case !r.isRecord(row.Raw):
			continue
		case !r.lines.Take(row.Raw):
			s.chunk.Skipped, s.chunk.Strays = s.chunk.Skipped+1, r.lines.Stray(s.chunk.Strays, row.Raw, row.Line)
			continue
		}
		if bad = s.split(row, start, b.Cells[len(b.Rows):], cap(b.Rows)); bad.Problem != "" {
			bad.Row = row
			return bad, true
		}
		b.Rows = append(b.Rows, row)
	}
	return bad, true
}

func isCoded(span config.Span) bool { return span.ImpliedDecimals > 0 || span.Overpunch }

// split puts the fields of a line, which lies at start, in every stride-th place of out.
func (s *splitter) split(row input.Row, start int, out []grid.Cell, stride int) input.Fault {
	r := s.reader
	length, size := s.ruler.measure(row.Raw)
	switch s.lengths.add(size, row.Line); {
	case length < r.width && r.Format.ShortRows != "pad":
		return input.Fault{Problem: r.tooShort}
	case row.Line == r.longLine && row.Line > 0:
		return input.Fault{Problem: tooLong}
	}
	for i := range r.Format.Spans {
		span := &r.Format.Spans[i]
		from, to, whole := s.ruler.find(min(span.First-1, length), min(span.Last, length))
		if size.bytes > size.characters && r.Format.Positions == "" && s.overrun == 0 && s.ruler.overruns(row.Raw, from, to) {
			s.overrun = row.Line
		}
		c := grid.Cell{Start: uint32(start + from), End: uint32(start + to)}
		if r.Format.Trim || isCoded(*span) {
			c = grid.Trimmed(s.Bytes, c)
		}
		var problem value.Problem
		switch text := s.Text(c); {
		case !whole:
			problem = halved
		case !isCoded(*span):
			if s.hasSigns {
				c = s.examine(i, c, row.Line)
			}
		case len(text) == 0 || r.IsNull(i, text):
			c.End = c.Start
		case span.Last > length:
			problem = cutOff
		default:
			c, problem = s.decode(c, span)
		}
		out[i*stride] = c
		if problem != "" {
			return input.Fault{Column: span.Name, Value: s.Text(c), Problem: problem}
		}
	}
	return input.Fault{}
}

func (s *splitter) examine(index int, c grid.Cell, line int64) grid.Cell {
	if text := s.Text(c); string(text) == grid.EscapedNull && !s.reader.IsNull(index, text) {
		s.reader.NoteEscapedNull(line, false)
	}
	return s.reader.Unwrap(&s.Plain, c, line)
}

// decode gives a number its sign in front, and a point before its implied decimals.
func (s *splitter) decode(c grid.Cell, span *config.Span) (grid.Cell, value.Problem) {
	var negative bool
	s.digits, negative = value.CutSign(s.digits[:0], s.Text(c), span.Overpunch)
	digits, places := s.digits, span.ImpliedDecimals
	if len(digits) == 0 || slices.ContainsFunc(digits, func(c byte) bool { return c-'0' > 9 }) {
		if span.Overpunch {
			return c, notPunched
		}
		return c, notDigits
	}
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	out, whole := s.Bytes, max(len(digits)-places, 0)
	if negative {
		out = append(out, '-')
	}
	out = append(out, digits[:whole]...)
	if whole == 0 {
		out = append(out, '0')
	}
	if places > 0 {
		out = append(out, '.')
	}
	for range places - len(digits) {
		out = append(out, '0')
	}
	c.Start, s.Bytes = uint32(len(s.Bytes)), append(out, digits[whole:]...)
	c.End = uint32(len(s.Bytes))
	return c, ""
}

// lines goes through whole lines.
type lines struct {
	data   []byte
	at     int
	number int64
	// nextLF is the place of the first from at on, unless it is below that.
	nextLF int
	hasCR  bool
}

func linesOf(data []byte, first int64) lines {
	return lines{data: data, number: first, nextLF: -1, hasCR: bytes.IndexByte(data, '\r') >= 0}
}

// next gives a line without its end, and where it starts.
func (l *lines) next() (row input.Row, start int, found bool) {
	if start = l.at; start >= len(l.data) {
		return row, start, false
	}
	if l.nextLF < start {
		if l.nextLF = start + bytes.IndexByte(l.data[start:], '\n'); l.nextLF < start {
			l.nextLF = len(l.data)
		}
	}
	line := l.data[start:l.nextLF]
	l.at = l.nextLF + 1
	if l.hasCR {
		if cr := bytes.IndexByte(line, '\r'); cr >= 0 {
			if cr+1 < len(line) {
				l.at = start + cr + 1
			}
			line = line[:cr]
		}
	}
	l.number++
	return input.Row{ID: l.number - 1, Line: l.number - 1, Raw: line}, start, true
}

func (r *reader) isRecord(line []byte) bool {
	if comment := r.Format.Comment; comment != "" && bytes.HasPrefix(line, []byte(comment)) {
		return false
	}
	return len(line) > 0 && (line[0] > ' ' || len(bytes.Trim(line, blanks)) > 0)
}
