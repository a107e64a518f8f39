package unpack

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// blanks is what a line may hold and still be no record.
const blanks = " \t\f\x1a\r\n"

// LastLines says where the last n lines of data that are not blank start, or 0 if it has fewer.
func LastLines(data []byte, n int) int {
	start := len(data)
	for range n {
		start = bytes.LastIndexAny(bytes.TrimRight(data[:start], blanks), "\r\n") + 1
	}
	return start
}

// trailer is what a file's last line says.
type trailer struct {
	// rows is -1 if the pattern has no such group.
	rows int64
	// twin is an earlier line that matches too.
	twin []byte
}

// Trailer holds the lines of one pass against format.trailer.
type Trailer struct {
	pattern *regexp.Regexp
	source  *Source
	// start is what every match starts with.
	start, twin []byte
}

// Trailer gives nil if the format has none.
func (s *Source) Trailer() (*Trailer, error) {
	pattern, err := s.Format.TrailerPattern()
	if pattern == nil {
		return nil, err
	}
	return &Trailer{pattern: pattern, source: s, start: literalStart(s.Format.Trailer)}, nil
}

// literalStart gives what each match of a pattern starts with.
func literalStart(pattern string) (start []byte) {
	if bare, err := regexp.Compile(pattern); err == nil {
		prefix, _ := bare.LiteralPrefix()
		start = []byte(prefix)
	}
	return start
}

// beforeTrailer gives text up to its last line, and ends only if that is the trailer.
type beforeTrailer struct {
	*Trailer
	in io.Reader
	// data[at:free] may be handed out, and data[free:] may yet be the last line.
	data     []byte
	at, free int
	err      error
}

func (t *beforeTrailer) Read(p []byte) (int, error) {
	for t.at == t.free && t.err == nil {
		held := append(t.data[:0], t.data[t.free:]...)
		held = slices.Grow(held, max(32<<10, len(held)))
		n, err := fillFrom(t.in, held[len(held):cap(held)])
		t.data, t.at, t.err = held[:len(held)+n], 0, err
		t.free = LastLines(t.data, 1)
		t.Above(t.data[:t.free])
		if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
			t.err = cmp.Or(t.Last(t.data[t.free:]), io.EOF)
		} else if err != nil || len(t.data)-t.free > input.MaxRecord {
			t.free = len(t.data) // The reader will refuse it.
		}
	}
	n := copy(p, t.data[t.at:t.free])
	if t.at += n; t.at == t.free {
		return n, t.err
	}
	return n, nil
}

// fillFrom is io.ReadFull without its change of the error.
func fillFrom(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// SeeksTwin reports whether Above has any use for more lines. Where the trailer counts the rows, the count shows a twin.
func (t *Trailer) SeeksTwin() bool { return t.twin == nil && t.pattern.SubexpIndex("rows") < 0 }

// Above looks in lines before the last for the trailer of a first file, to which a second was joined.
func (t *Trailer) Above(lines []byte) {
	if !t.SeeksTwin() {
		return
	}
	for line := range bytes.Lines(lines) {
		if bytes.HasPrefix(line, t.start) && len(bytes.Trim(line, blanks)) > 0 && t.match(firstLine(line)) != nil {
			t.twin = bytes.Clone(firstLine(line))
			return
		}
	}
}

func firstLine(data []byte) []byte {
	if end := bytes.IndexAny(data, "\r\n\x1a"); end >= 0 {
		return data[:end]
	}
	return data
}

// match gives the pattern's groups, or nil. Fixed-width files pad the line with spaces, and spreadsheets with delimiters.
func (t *Trailer) match(line []byte) [][]byte {
	for _, padding := range []string{"", " ", " ,;|\t"} {
		if groups := t.pattern.FindSubmatch(bytes.TrimRight(line, padding)); groups != nil {
			return groups
		}
	}
	return nil
}

// Last refuses a file whose last line is no trailer, and otherwise notes it for CheckTrailer.
func (t *Trailer) Last(last []byte) error {
	last = firstLine(last)
	groups := t.match(last)
	if groups == nil {
		return input.Refuse("the last line, %s, does not match format.trailer, so the file may be cut short: send it again", input.Quote(last))
	}
	found := &trailer{rows: -1, twin: t.twin}
	if group := t.pattern.SubexpIndex("rows"); group >= 0 {
		rows, err := strconv.ParseUint(string(bytes.TrimSpace(groups[group])), 10, 63)
		if err != nil {
			return input.Refuse("the trailer's count, %s, is not a whole number: check format.trailer", input.Quote(groups[group]))
		}
		found.rows = int64(rows)
	}
	t.source.trailer = found
	return nil
}

// CheckTrailer holds the rows that a pass has read, good, bad or skipped, against the trailer.
// No count is right if format.lines has missed the rows, so that is checked first.
func (s *Source) CheckTrailer(rows int64) error {
	if err := s.checkLines(); err != nil {
		return err
	}
	switch {
	case s.Format.Trailer == "":
	case s.trailer == nil:
		return input.Refuse("the file is of a type that has no last line for format.trailer to match")
	case s.trailer.rows >= 0 && s.trailer.rows < rows && s.Format.Lines != "":
		return input.Refuse("the trailer counts %d rows, but the file has %d, with those that format.lines leaves out: if it does not count the lines at the top, "+
			"pass over them with format.skip_rows; if it counts only some types of record, take the group rows out of format.trailer; otherwise send the file again", s.trailer.rows, rows)
	case s.trailer.rows >= 0 && s.trailer.rows != rows:
		return input.Refuse("the trailer counts %d rows, but the file has %d: send it again", s.trailer.rows, rows)
	case s.trailer.twin != nil:
		return input.Refuse("a line before the last, %s, matches format.trailer too, so several files may have been joined: send them one by one, or if that line is a row, make format.trailer stricter", input.Quote(s.trailer.twin))
	}
	return nil
}
