package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// readHead takes the text up to the first row, and settles the syntax and the columns.
func (r *Reader) readHead() error {
	stated, err := r.readSeparatorLine()
	if err != nil {
		return err
	}
	for range r.Format.SkipRows {
		if more, err := r.skipLine(); err != nil {
			return err
		} else if !more {
			return input.Refuse("the file has no line after the %d that format.skip_rows passes over", r.Format.SkipRows)
		}
	}
	r.Top = r.text.Line()
	s, data, err := r.chooseSample(cmp.Or(stated, r.Format.Delimiter), r.Known)
	if err != nil {
		return err
	}
	r.syntax = s.syntax
	first := s.Records[s.Header]
	if r.Format.Type == "" && looksLikeJSON(data[s.Records[0].Start:]) {
		return input.Refuse("the file holds JSON, not CSV: end its name in .json or .jsonl, or set format.type")
	}
	if err := r.checkLineEnds(data, s.Records[s.Header:]); err != nil {
		return err
	}
	if r.HasHeader() {
		r.rawHeader = bytes.Clone(data[first.Start:first.Next])
	}
	rows, end, err := r.TakeHeader(&s.Sample)
	if err == nil {
		err = r.text.Skip(end)
	}
	if err != nil {
		return err
	}
	r.width = rowWidth(rows, r.Named, len(r.Names))
	r.first, r.preamble = wholeRows(rows, r.width), s.preamble(r.Format.SkipRows, r.Top)
	if err := r.checkDialect(s, data, rows); err != nil || !r.HasHeader() {
		return err
	}
	if err := r.checkHeader(s); err != nil {
		return err
	}
	if name := r.Names[0]; r.DoubtHeader(&s.Sample, rows, r.width) && r.Known.Len() == 0 && len(r.Names) == 1 &&
		(strings.ContainsAny(name, ",;|^~:") || strings.ContainsFunc(name, unicode.IsControl) || strings.Count(name, " ") > 1) {
		r.doubtLoneColumn()
	}
	return nil
}

func looksLikeJSON(data []byte) bool {
	start := bytes.Join(bytes.Fields(data[:min(len(data), 64)]), nil)
	return bytes.HasPrefix(start, []byte(`{"`)) || bytes.HasPrefix(start, []byte(`[{"`))
}

func (r *Reader) checkHeader(s *sample) error {
	switch header, asked := s.Records[s.Header], r.CheckNames(&s.Sample); {
	case bytes.ContainsAny(r.rawHeader, "\u0085\u2028\x1e") && len(s.Records) == 1:
		return input.Refuse("the lines end in NEL or another separator, so the whole file is one line: save it with LF or CRLF")
	case header.Flawed:
		return input.Refuse("the header on line %d has text after a closing quote: check format.delimiter and format.quote, and double any quote inside a name", header.Line)
	case asked != nil:
		if s.Header == 1 && len(header.Cells) == 2 && r.delimiter == "," {
			asked.Answers = append(asked.Answers, question.Set("the line above names one column of numbers with decimal commas", "format.decimal_mark", `","`))
		}
		return asked
	}
	return nil
}

// readSeparatorLine takes Excel's sep=; and returns the delimiter that it states.
func (r *Reader) readSeparatorLine() (string, error) {
	data, _, err := r.text.Peek(grid.SampleSize)
	line := data[:min(len(data), 256)]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	line = bytes.TrimPrefix(line, []byte{'"'})
	const prefix = "sep="
	if err != nil || len(line) <= len(prefix) || !bytes.EqualFold(line[:len(prefix)], []byte(prefix)) {
		return "", err
	}
	delimiter, size := utf8.DecodeRune(line[len(prefix):])
	if delimiter == '"' || len(bytes.Trim(line[len(prefix)+size:], `" `+string(delimiter))) > 0 {
		return "", nil
	}
	_, err = r.skipLine()
	return string(delimiter), err
}

// skipLine passes over a physical line, and reports whether there was one.
func (r *Reader) skipLine() (bool, error) {
	for size := 1 << 10; ; size *= 4 {
		data, all, err := r.text.Peek(size)
		end := new(syntax).pastLine(data, 0)
		switch {
		case err != nil:
			return false, err
		case end >= 0:
			return true, r.text.Skip(end)
		case all:
			return len(data) > 0, r.text.Skip(len(data))
		case size >= input.MaxRecord:
			return false, unpack.RefuseLongRecord(r.text.Line())
		}
	}
}

// chooseSample splits the start of the file by the given delimiter, or by the one that fits.
// The sample has a record at least.
func (r *Reader) chooseSample(delimiter string, known *input.Names) (*sample, []byte, error) {
	for size := grid.SampleSize; ; size *= 4 {
		data, all, err := r.text.Peek(size)
		if err != nil {
			return nil, nil, err
		}
		var samples []*sample
		enough := all || size >= input.MaxRecord
		for _, d := range r.candidates(delimiter, data) {
			s := takeSample(newSyntax(r.Format, d, r.lines), data, all, r.text.Line(), r.HasHeader())
			if r.HasHeader() {
				s.FindHeader(known)
			}
			samples, enough = append(samples, s), enough || len(s.Records) >= grid.LeastSample && (r.HasHeader() || !s.Records[0].Skipped) || s.err != nil
		}
		if !enough {
			continue
		}
		s, err := r.bestSample(samples, known)
		switch {
		case err != nil, len(s.Records) > 0:
			return s, data, err
		case s.err != nil:
			return nil, nil, s.err
		case !all:
			return nil, nil, unpack.RefuseLongRecord(r.text.Line())
		}
		return nil, nil, grid.ErrEmpty
	}
}

// candidates lists the delimiters to try. The first is for a file of one column.
func (r *Reader) candidates(delimiter string, data []byte) []string {
	if delimiter != "" {
		return []string{delimiter}
	}
	all := []string{",", ";", "\t", "|"}
	if r.Format.DecimalMark == "," {
		all[0], all[1] = all[1], all[0]
	}
	lone := all[0]
	return slices.DeleteFunc(all, func(d string) bool { return d != lone && !bytes.Contains(data, []byte(d)) })
}

func (r *Reader) bestSample(samples []*sample, known *input.Names) (*sample, error) {
	// Between equals: values hold no tabs, and a decimal comma explains the commas.
	likely := func(s *sample) int {
		switch {
		case s.fit() == 0:
			return 0
		case !r.HasHeader() && len(s.Records[0].Cells) == known.Len():
			return 4
		case s.delimiter == "\t":
			return 3
		case s.delimiter == r.Format.DecimalMark:
			return 1
		}
		return 2
	}
	// A decimal comma below a header of one name does not make that name a title.
	samples = slices.DeleteFunc(samples, func(s *sample) bool {
		return s != samples[0] && s.delimiter == r.Format.DecimalMark && s.Matches < 2 && len(s.Records) > 0 && len(s.Records[0].Cells) == 1
	})
	better := func(a, b *sample) int {
		return cmp.Or(b.Matches-a.Matches, b.fit()-a.fit(), likely(b)-likely(a), blankness(b)-blankness(a))
	}
	slices.SortStableFunc(samples, better)
	if best := samples[0]; len(samples) > 1 && best.fit() > 0 && better(best, samples[1]) == 0 {
		return nil, input.Refuse("the fields could be separated by %q or by %q: set format.delimiter", best.delimiter, samples[1].delimiter)
	}
	return samples[0], nil
}

// blankness favours the delimiter of a file that has nothing else.
func blankness(s *sample) int {
	if len(s.Records) == 0 && s.err == nil {
		return 1
	}
	return 0
}
