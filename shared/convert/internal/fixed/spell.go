package fixed

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// delimiter is the unit separator, which hardly any value has.
	delimiter = '\x1f'
	blanks    = " \t\f\x1a\r\n"

	notDigits value.Problem = "is not the plain digits, with a sign before or after, that implied_decimals needs"
	cutOff    value.Problem = "is cut off by the end of the line, so implied_decimals cannot place its decimal mark"
)

// speller spells lines as CSV, line for line, in buffers that it reuses.
type speller struct {
	format config.Format
	point  byte
	// width is the last place that a column takes.
	width    int
	tooShort value.Problem

	// lines are the last chunk's, and faults those of them that have been spelled as blank lines.
	lines  [][]byte
	faults []input.Fault
	csv    []byte
	// starts has the offset of each character of a line that is not ASCII, and its length.
	starts []int
}

func (r *reader) newSpeller() *speller {
	format := r.source.Format
	s := &speller{format: format, point: r.source.Learned().Spelling.Point()}
	for _, span := range format.Spans {
		s.width = max(s.width, span.Last)
	}
	s.tooShort = value.Problem(fmt.Sprintf("the line is shorter than the %d characters that the columns take: "+
		"set format.short_rows to pad if lines leave out their last spaces, or format.trailer if it is a trailer", s.width))
	return s
}

// cutLine gives the first line without its end, and what follows that.
func cutLine(data []byte) (line, rest []byte) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0:
		return data, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return data[:end], data[end+2:]
	}
	return data[:end], data[end+1:]
}

func (s *speller) spell(c *input.Chunk) []byte {
	s.lines, s.faults, s.csv = s.lines[:0], s.faults[:0], s.csv[:0]
	for rest := c.Data; len(rest) > 0; s.csv = append(s.csv, '\n') {
		var line []byte
		line, rest = cutLine(rest)
		number, start := c.Line+int64(len(s.lines)), len(s.csv)
		s.lines = append(s.lines, line)
		if !s.isRecord(line) {
			continue
		}
		if fault := s.spellLine(line); fault.Problem != "" {
			fault.Row = input.Row{ID: number, Line: number, Raw: line}
			s.faults, s.csv = append(s.faults, fault), s.csv[:start]
		}
	}
	return s.csv
}

func (s *speller) isRecord(line []byte) bool {
	return len(bytes.Trim(line, blanks)) > 0 && (s.format.Comment == "" || !bytes.HasPrefix(line, []byte(s.format.Comment)))
}

func (s *speller) spellLine(line []byte) input.Fault {
	length := utf8.RuneCount(line)
	if length < s.width && s.format.ShortRows != "pad" {
		return input.Fault{Problem: s.tooShort}
	}
	if s.starts = s.starts[:0]; length != len(line) {
		for at := range string(line) {
			s.starts = append(s.starts, at)
		}
		s.starts = append(s.starts, len(line))
	}
	for i, span := range s.format.Spans {
		if i > 0 {
			s.csv = append(s.csv, delimiter)
		}
		from, to := min(span.First-1, length), min(span.Last, length)
		if len(s.starts) > 0 {
			from, to = s.starts[from], s.starts[to]
		}
		field := line[from:to]
		trimmed := bytes.Trim(field, " \t")
		if s.format.Trim {
			field = trimmed
		}
		switch {
		case span.ImpliedDecimals == 0:
			s.csv = appendField(s.csv, field)
		case len(trimmed) == 0 || slices.Contains(s.format.NullValues, string(trimmed)):
		case span.Last > length:
			return input.Fault{Column: span.Name, Value: trimmed, Problem: cutOff}
		case !s.appendImplied(trimmed, span.ImpliedDecimals):
			return input.Fault{Column: span.Name, Value: trimmed, Problem: notDigits}
		}
	}
	return input.Fault{}
}

func isSign(c byte) bool { return c == '-' || c == '+' }

// appendImplied puts the decimal mark before the last digits.
func (s *speller) appendImplied(digits []byte, places int) bool {
	var sign byte
	if last := len(digits) - 1; isSign(digits[0]) {
		sign, digits = digits[0], bytes.TrimLeft(digits[1:], " ")
	} else if isSign(digits[last]) {
		sign, digits = digits[last], digits[:last]
	}
	if len(digits) == 0 || slices.ContainsFunc(digits, func(c byte) bool { return c < '0' || c > '9' }) {
		return false
	}
	if sign == '-' {
		s.csv = append(s.csv, '-')
	}
	digits = bytes.TrimLeft(digits, "0")
	whole := max(len(digits)-places, 0)
	if s.csv = append(s.csv, digits[:whole]...); whole == 0 {
		s.csv = append(s.csv, '0')
	}
	s.csv = append(s.csv, s.point)
	for range places - len(digits) {
		s.csv = append(s.csv, '0')
	}
	s.csv = append(s.csv, digits[whole:]...)
	return true
}

// appendField also quotes what the CSV reader would take for the sign of another dialect.
func appendField(csv, field []byte) []byte {
	if bytes.IndexByte(field, '"') < 0 && bytes.IndexByte(field, delimiter) < 0 && (len(csv) > 0 && csv[len(csv)-1] != '\n' || !bytes.HasPrefix(field, []byte("#"))) {
		return append(csv, field...)
	}
	return append(append(append(csv, '"'), bytes.ReplaceAll(field, []byte(`"`), []byte(`""`))...), '"')
}
