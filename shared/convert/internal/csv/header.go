package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// ErrEmpty refuses a file that has no bytes, or only blank lines.
var ErrEmpty = input.Refuse("the file is empty")

// titlesForEachRow is the most title lines that are believed, for each row below the header.
const titlesForEachRow = 5

// readHead takes the text up to the first row, and settles the syntax and the columns.
func (r *Reader) readHead(known *input.Names) error {
	stated, err := r.readSeparatorLine()
	if err != nil {
		return err
	}
	for range r.format.SkipRows {
		if more, err := r.skipLine(); err != nil {
			return err
		} else if !more {
			return input.Refuse("the file has no line after the %d that format.skip_rows passes over", r.format.SkipRows)
		}
	}
	r.top = r.text.Line()
	s, data, err := r.chooseSample(cmp.Or(stated, r.format.Delimiter), known)
	if err != nil {
		return err
	}
	r.syntax = s.syntax
	first, rows := s.records[s.header], s.records[s.header:]
	if r.format.Type == "" && looksLikeJSON(data[s.records[0].start:]) {
		return input.Refuse("the file holds JSON, not CSV: end its name in .json or .jsonl, or set format.type")
	}
	if err := r.checkLineEnds(data, rows); err != nil {
		return err
	}
	end := first.start
	if r.hasHeader() {
		r.header, r.rawHeader = s.texts(data, s.header), bytes.Clone(data[first.start:first.next])
		end = r.passHeaderRows(s, data, first.next)
		rows = s.records[s.header+1:]
	} else {
		r.header = namesByPosition(known, rows)
	}
	// In a list of one column, a late value with a delimiter in it looks like a header too.
	if known.Len() == 0 && s.header > max(1, titlesForEachRow*len(rows)) {
		return input.Refuse("line %d could be the header below %d lines of titles, or a stray row in a file of one column: "+
			"set format.skip_rows to pass over the titles, or format.delimiter to a character that the file does not have", first.line, s.header)
	}
	if s.header > 0 {
		r.noteTitle(s, data)
	}
	if err := r.text.Skip(end); err != nil {
		return err
	}
	for i, name := range r.header {
		if r.format.ExcelText && isExcelText([]byte(name)) {
			name = name[2 : len(name)-1]
		}
		if r.header[i] = strings.TrimSpace(name); r.header[i] != "" {
			r.named = i + 1
		}
	}
	rows = rows[:max(0, len(rows)-r.format.SkipFooter)]
	r.width = rowWidth(rows, r.named, len(r.header))
	r.first, r.preamble = s.rows(data, rows, r.width), s.preamble(r.format.SkipRows, r.top)
	if err := cmp.Or(r.checkDialect(s, data, rows), r.checkHeader(s)); err != nil || !r.hasHeader() {
		return err
	}
	r.doubtHeader(s, data, len(rows))
	return nil
}

func (r *Reader) hasHeader() bool { return r.format.Header == nil || *r.format.Header }

func looksLikeJSON(data []byte) bool {
	start := bytes.Join(bytes.Fields(data[:min(len(data), 64)]), nil)
	return bytes.HasPrefix(start, []byte(`{"`)) || bytes.HasPrefix(start, []byte(`[{"`))
}

// namesByPosition leaves empty fields at the end unnamed, as they may be a trailing delimiter.
func namesByPosition(known *input.Names, rows []sampled) []string {
	if known.Len() > 0 {
		return slices.Clone(known.List())
	}
	names, filled := make([]string, rows[0].fields), 0
	for _, r := range rows {
		if r.fields == len(names) {
			filled = max(filled, r.filled)
		}
	}
	for i := range filled {
		names[i] = input.Snake("", i)
	}
	return names
}

func (r *Reader) checkHeader(s *sample) error {
	header := s.records[s.header]
	switch {
	case r.named > input.MaxColumns:
		return input.Refuse("line %d is past the limit of %d columns", header.line, input.MaxColumns)
	case !r.hasHeader():
		return nil
	case bytes.ContainsAny(r.rawHeader, "\u0085\u2028\x1e") && len(s.records) == 1:
		return input.Refuse("the lines end in NEL or another separator, so the whole file is one line: save it with LF or CRLF")
	case header.flawed:
		return input.Refuse("the header on line %d has text after a closing quote: check format.delimiter and format.quote, and double any quote inside a name", header.line)
	case r.format.Header == nil && s.matches == 0 && r.named > 0 && !slices.ContainsFunc(r.header, r.couldBeName):
		asked := r.askHeader(s, fmt.Sprintf("line %d has only numbers or dates where the names of columns should be", header.line))
		if s.header == 1 && header.fields == 2 && r.delimiter == "," {
			asked.Answers = append(asked.Answers, question.Set("the line above names one column of numbers with decimal commas", "format.decimal_mark", `","`))
		}
		return asked
	}
	return nil
}

func (r *Reader) couldBeName(text string) bool {
	if !strings.ContainsFunc(text, unicode.IsDigit) {
		return text != ""
	}
	if !strings.ContainsFunc(text, unicode.IsLetter) {
		return false
	}
	var guess value.Guess
	r.guesser().Text(&guess, []byte(text))
	return !guess.HasType()
}

func (r *Reader) guesser() *value.Guesser {
	return value.NewGuesser(r.dialect, r.source.Learned().Spelling)
}

// readSeparatorLine takes Excel's sep=; and returns the delimiter that it states.
func (r *Reader) readSeparatorLine() (string, error) {
	data, _, err := r.text.Peek(sampleSize)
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
	for size := sampleSize; ; size *= 4 {
		data, all, err := r.text.Peek(size)
		if err != nil {
			return nil, nil, err
		}
		var samples []*sample
		enough := all || size >= input.MaxRecord
		for _, d := range r.candidates(delimiter, data) {
			s := takeSample(newSyntax(r.format, d), data, all, r.text.Line())
			if r.hasHeader() {
				s.findHeader(data, known)
			}
			samples, enough = append(samples, s), enough || len(s.records) >= leastSample || s.err != nil
		}
		if !enough {
			continue
		}
		s, err := r.bestSample(samples, known)
		switch {
		case err != nil, len(s.records) > 0:
			return s, data, err
		case s.err != nil:
			return nil, nil, s.err
		case !all:
			return nil, nil, unpack.RefuseLongRecord(r.text.Line())
		}
		return nil, nil, ErrEmpty
	}
}

// candidates lists the delimiters to try. The first is for a file of one column.
func (r *Reader) candidates(delimiter string, data []byte) []string {
	if delimiter != "" {
		return []string{delimiter}
	}
	all := []string{",", ";", "\t", "|"}
	if r.format.DecimalMark == "," {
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
		case !r.hasHeader() && s.records[0].fields == known.Len():
			return 4
		case s.delimiter == "\t":
			return 3
		case s.delimiter == r.format.DecimalMark:
			return 1
		}
		return 2
	}
	// A decimal comma below a header of one name does not make that name a title.
	samples = slices.DeleteFunc(samples, func(s *sample) bool {
		return s != samples[0] && s.delimiter == r.format.DecimalMark && s.matches < 2 && len(s.records) > 0 && s.records[0].fields == 1
	})
	better := func(a, b *sample) int {
		return cmp.Or(b.matches-a.matches, b.fit()-a.fit(), likely(b)-likely(a), blankness(b)-blankness(a))
	}
	slices.SortStableFunc(samples, better)
	if best := samples[0]; len(samples) > 1 && best.fit() > 0 && better(best, samples[1]) == 0 {
		return nil, input.Refuse("the fields could be separated by %q or by %q: set format.delimiter", best.delimiter, samples[1].delimiter)
	}
	return samples[0], nil
}

// blankness favours the delimiter of a file that has nothing else.
func blankness(s *sample) int {
	if len(s.records) == 0 && s.err == nil {
		return 1
	}
	return 0
}
