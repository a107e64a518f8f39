package json

import (
	"bytes"
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// framing is how a file holds its records.
type framing uint8

const (
	// inLines has a record on each line, or several, so a broken one spoils no other.
	inLines framing = iota
	// inArray has them as the elements of one array.
	inArray
	// inSequence has them one after another, over any number of lines.
	inSequence
)

// sampleSize is how much of a file's start decides its framing.
const sampleSize = 256 << 10

// stream is one pass over a file.
type stream struct {
	text    *unpack.Text
	framing framing
	lines   *unpack.Lines
	// cutRecords counts the records in the chunks so far, unless they go by line.
	cutRecords int64
	// wrapped is set under format.records.
	wrapped *unwrapper
	// report has what the file's start gives reason to say.
	report input.Report
}

// openStream starts a pass. namedLines says that the file's name or format calls it JSON Lines.
// known is nil if the records are envelopes.
func openStream(ctx context.Context, source *unpack.Source, known *input.Names, namedLines bool) (*stream, error) {
	lines, err := source.Lines()
	if err != nil {
		return nil, err
	}
	text, err := source.Text(ctx)
	if err != nil {
		return nil, err
	}
	s := &stream{text: text, lines: lines}
	if path := source.Format.Records; path != "" {
		s.framing, s.wrapped = inArray, newUnwrapper(text, path)
		s.wrapped.optional = source.Format.Sharing != nil && source.Format.Sharing.Optional
	} else if lines != nil {
		s.framing = inLines
	} else if err := s.start(known, namedLines); err != nil {
		text.Close()
		return nil, err
	}
	return s, nil
}

func (s *stream) start(known *input.Names, namedLines bool) error {
	for size := sampleSize; ; size *= 4 {
		sample, all, err := s.text.Peek(size)
		if err != nil {
			return err
		}
		sample = sample[:min(len(sample), size)]
		all = all && len(sample) < size
		scan := scanner{data: sample}
		switch first := scan.peek(); {
		case scan.atEnd() && all:
			return input.Refuse("the file is empty")
		case first == '[':
			scan.at++
			opened := scan.at
			if next := scan.peek(); !namedLines || next == '{' || next == ']' {
				s.framing = inArray
				return s.text.Skip(opened)
			}
			return nil
		}
		start := scan.at
		scan.skip(0)
		// The sample must show what follows the first record.
		scan.peek()
		if scan.isSettled() || all || size >= input.MaxRecord {
			s.framing = detect(sample[start:], namedLines)
			if known == nil {
				return nil
			}
			return s.doubtWrapper(sample, all, known, namedLines)
		}
	}
}

// isSettled reports whether more text would not change what the scanner has found: an end, or a
// fault that is not the text's own cut.
func (s *scanner) isSettled() bool {
	return s.at < len(s.data) || s.broken() && s.faultAt < len(s.data)-len("-Infinity")
}

// detect tells lines from a sequence. Taking a sequence for lines could load the inner objects of a
// record as rows, so any sign of one settles it.
func detect(sample []byte, namedLines bool) framing {
	scan, firstLine, whole := scanner{data: sample}, lineEnd(sample), 0
	for ; scan.peek() == '{'; whole++ {
		record := scan.skip(0)
		if scan.broken() {
			break
		}
		if lineEnd(record) < len(record) || scan.peek() == '{' && scan.at < firstLine {
			return inSequence
		}
	}
	if whole > 0 {
		return inLines
	}
	// The file starts badly, so only the look of the lines can tell.
	if !namedLines && !bytes.HasPrefix(bytes.TrimLeft(sample[firstLine:], "\r\n"), []byte("{")) {
		return inSequence
	}
	for line := range bytes.FieldsFuncSeq(sample, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = bytes.TrimSpace(line); string(line) == "{" || string(line) == "[" {
			return inSequence
		}
	}
	return inLines
}

// lineEnd returns the length of the first line, without its end.
func lineEnd(data []byte) int {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end
	}
	return len(data)
}

// next cuts a chunk of whole records from the file.
func (s *stream) next(chunk *input.Chunk, size input.Size) error {
	if s.wrapped != nil {
		return s.wrapped.next(chunk, size)
	}
	if s.framing == inLines {
		err := s.text.Next(chunk, size, CutLines)
		s.lines.Blank(chunk)
		return err
	}
	// Records that share a line can be told apart only by the cut, which the last chunk does not get.
	size.Bytes = min(size.Bytes, 256*size.Rows)
	chunk.First = s.cutRecords + 1
	return s.text.Next(chunk, size, func(data []byte) int {
		cut, count := cutValues(data, s.framing, size.Rows)
		if cut > 0 {
			s.cutRecords = chunk.First - 1 + int64(count)
		}
		return cut
	})
}

// CutLines finds the end of the last whole line. A CR at the very end may be half of a line end.
func CutLines(data []byte) int {
	return bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
}

var structural = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true, ',': true}

// cutValues cuts an array before a comma, and a sequence after a record. It only counts brackets:
// whoever decodes the chunk finds any fault at or before a cut that the fault has misplaced.
func cutValues(data []byte, framing framing, limit int) (cut, count int) {
	// A chunk of white space alone would pass for a record, and hide a comma before the first element.
	start := len(data) - len(bytes.TrimLeft(data, " \t\r\n"))
	for at, depth := start, 0; at < len(data) && depth >= 0 && count < limit; at++ {
		if !structural[data[at]] {
			continue
		}
		switch data[at] {
		case '"':
			for at = plainRun(data, at+1); at < len(data) && data[at] == '\\'; {
				at = plainRun(data, min(at+2, len(data)))
			}
			if at < len(data) && data[at] != '"' {
				return max(cut, faultCut(data, at)), count
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 && framing == inSequence {
				cut, count = at+1, count+1
			}
		case ',':
			if depth == 0 && framing == inArray && at > start {
				cut, count = at, count+1
			}
		}
	}
	return cut, count
}

// faultCut ends a chunk after the line of a string that is never closed, so that the file is
// refused for that fault, and not for a record that has no end.
func faultCut(data []byte, at int) int {
	if end := CutLines(data); end > at {
		return end
	}
	return 0
}

// records walks the records of a chunk:
//
//	for r.start(…); r.next(); { pass one value; r.end() }
type records struct {
	scanner
	framing framing
	chunk   *input.Chunk
	// line is where the record starts, at the offset begin.
	line  int64
	begin int
	// rest is where the next line starts, and nextLF the first line feed from there on.
	rest, nextLF int
	hasCR        bool
	// joined means that the line has several records, which are all sound.
	joined bool
	// number is that of the record in the file, from 1.
	number int64
	// err is the refusal of the file, once next has returned false.
	err error
}

func (r *records) start(framing framing, chunk *input.Chunk) {
	*r = records{scanner: r.scanner, framing: framing, chunk: chunk, line: chunk.Line, nextLF: -1, number: chunk.First - 1}
	r.reset(chunk.Data, 0)
	if framing == inLines {
		r.line--
		r.hasCR = bytes.IndexByte(chunk.Data, '\r') >= 0
	}
}

// next moves to the first byte of the next record.
func (r *records) next() bool {
	switch {
	case r.err != nil:
		return false
	case r.framing == inLines:
		return r.nextLine()
	case r.framing == inArray && !r.nextElement(), r.framing == inSequence && !r.nextObject():
		if r.broken() {
			r.err = r.refusal()
		}
		return false
	}
	r.peek()
	r.line, r.begin, r.number = r.lineAt(r.at), r.at, r.number+1
	return true
}

func (r *records) nextLine() bool {
	if r.joined = r.joined && !r.atEnd(); r.joined {
		r.begin = r.at
		return true
	}
	for data := r.chunk.Data; r.rest < len(data); {
		start := r.rest
		if r.nextLF < start {
			if r.nextLF = start + bytes.IndexByte(data[start:], '\n'); r.nextLF < start {
				r.nextLF = len(data)
			}
		}
		end := r.nextLF
		r.rest = end + 1
		if r.hasCR {
			if cr := bytes.IndexByte(data[start:end], '\r'); cr >= 0 {
				if end = start + cr; end+1 < r.nextLF {
					r.rest = end + 1
				}
			}
		}
		r.line++
		r.reset(data[:end], start)
		if !r.atEnd() {
			r.begin = start
			return true
		}
	}
	return false
}

const afterArray = "the end of the file, after the array"

func (r *records) nextElement() bool {
	switch next := r.peek(); {
	case r.atEnd() && !r.chunk.Last:
	case next == ']':
		r.at++
		if !r.atEnd() {
			r.fault(afterArray)
		}
	case r.atEnd(), r.number > 0 && next != ',':
		r.fault("a comma or ]")
	default:
		if r.number > 0 {
			r.at++
		}
		return true
	}
	return false
}

func (r *records) nextObject() bool {
	if !r.atEnd() && r.peek() != '{' {
		r.fault("the { that starts a record")
	}
	return !r.atEnd()
}

func (r *records) lineAt(at int) int64 { return r.line + int64(unpack.CountLines(r.data[r.begin:at])) }

// end follows the record's value, and reports whether the record is sound. A broken line is the
// caller's to reject; anything else that is wrong ends the walk with a refusal.
func (r *records) end() bool {
	if r.framing == inLines && !r.joined && !r.atEnd() {
		r.join()
	}
	switch {
	case r.err != nil:
	case r.wanted == tooDeep:
		r.err = input.Refuse("the record on line %d is past the limit of %d levels of nesting", r.line, input.MaxNesting)
	case r.broken() && r.framing != inLines:
		r.err = r.refusal()
	case r.at-r.begin > input.MaxRecord:
		r.err = unpack.RefuseLongRecord(r.line)
	}
	return r.err == nil && !r.broken()
}

// join takes the rest of the line for more records if it is nothing else, and otherwise breaks the line.
func (r *records) join() {
	if bytes.TrimLeft(r.data[r.begin:], " \t")[0] == '{' {
		next := r.at
		for r.peek() == '{' {
			r.skip(0)
		}
		if r.joined = !r.broken() && r.atEnd(); r.joined {
			r.at = next
			return
		}
	}
	r.fault("the end of the line, after the record")
}

// refuse ends the walk in the middle of a record.
func (r *records) refuse(err error) {
	r.err = cmp.Or(r.err, err)
	r.at = len(r.data)
}

func (r *records) id() int64 {
	if r.framing == inLines {
		return r.line
	}
	return r.number
}

// row is the record's place and text, after end.
func (r *records) row() input.Row {
	return input.Row{ID: r.id(), Line: r.line, Raw: r.data[r.begin:r.at]}
}

// place orders what is found in a file, whichever worker finds it.
type place struct {
	record int64
	offset int
}

// place counts from the chunk's start, since the records of one line share an id.
func (r *records) place() place { return place{r.id(), r.at} }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.record, other.record), cmp.Compare(p.offset, other.offset))
}

func (r *records) refusal() error {
	if r.stopsEarly() && r.wanted != afterArray && r.chunk.Last {
		last := max(r.begin, len(bytes.TrimRight(r.data, " \t\r\n")))
		return input.Refuse("the JSON is cut short on line %d, before %s: send the file again", r.lineAt(last), r.wanted)
	}
	return input.Refuse("the JSON is broken on line %d, near record %d: expected %s", r.lineAt(r.faultAt), max(r.number, 1), r.wanted)
}
