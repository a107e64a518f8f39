package unpack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	simdutf8 "github.com/segmentio/asm/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/charset"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Text is a file's content, unpacked and decoded, without its byte order mark.
// Its errors are refusals, or the store's own.
type Text struct {
	in       io.Reader
	content  *Content
	encoding string
	// ahead has been read, and not yet handed out. It starts on line.
	ahead []byte
	line  int64
	// expected is a guess at the unread bytes, so that a small file gets small buffers.
	expected int64
	ended    bool
}

// Text starts a pass over the file. It refuses a workbook, an archive and the like.
func (s *Source) Text(ctx context.Context) (*Text, error) { return s.text(ctx, false) }

func (s *Source) text(ctx context.Context, markup bool) (*Text, error) {
	content, err := s.Content(ctx)
	if err != nil {
		return nil, err
	}
	t := &Text{content: content, line: 1, expected: s.Object.Size}
	if err := t.start(s, markup); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Text) start(s *Source, markup bool) error {
	start, err := t.content.Start()
	if err != nil {
		return err
	}
	encoding, foreign := cmp.Or(s.Format.Encoding, "utf-8"), s.RefuseForeign(start)
	if markup && mayBeMarkup(start) {
		encoding, foreign = s.markupEncoding(start)
	}
	if err := cmp.Or(foreign, s.CheckSigned()); err != nil {
		return err
	}
	if t.in, t.encoding, err = charset.Decode(t.content.Reader, encoding); err != nil {
		return err
	}
	if trailer, err := s.Trailer(); err != nil {
		return err
	} else if trailer != nil {
		t.in = &beforeTrailer{Trailer: trailer, in: t.in}
	}
	if start, _, err = t.Peek(sniffSize); err != nil {
		return err
	}
	// Text in UTF-16 or UTF-32 that is read as anything narrower has zeros from its start.
	if bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0 {
		likely := "utf-16le"
		if start[0] == 0 {
			likely = "utf-16be"
		}
		return askEncoding("line 1 has zero bytes, so the file is not "+t.encoding+" text", t.encoding, likely)
	}
	return nil
}

// Close ends the pass.
func (t *Text) Close() { t.content.Close() }

// fill reads until buf holds size bytes, or the text ends.
func (t *Text) fill(buf []byte, size int) ([]byte, error) {
	for len(buf) < size && !t.ended {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, int(min(int64(size-len(buf)), max(t.expected+1, int64(len(buf)), sniffSize))))
		}
		n, err := t.in.Read(buf[len(buf):min(size, cap(buf))])
		buf, t.expected = buf[:len(buf)+n], t.expected-int64(n)
		if errors.Is(err, charset.ErrInvalid) {
			return buf, t.askInvalid(t.line, buf)
		}
		if t.ended = err == io.EOF; err != nil && !t.ended { //nolint:errorlint // Only a bare EOF is a reader's proper end.
			return buf, err
		}
	}
	return buf, nil
}

// Peek returns at least the next n bytes, if there are so many, and whether they are all that is
// left. They are not yet checked to be UTF-8, and are valid until the next call.
func (t *Text) Peek(n int) (data []byte, all bool, err error) {
	t.ahead, err = t.fill(t.ahead, n)
	return t.ahead, t.ended, err
}

// Line is the physical line of the next byte. LF, CRLF and a bare CR each end a line.
func (t *Text) Line() int64 { return t.line }

// Check refuses the next n bytes, which Peek has shown, if they are invalid.
func (t *Text) Check(n int) error { return t.check(t.ahead[:n], t.line) }

// Skip passes over n bytes that Peek has shown, which must not end between CR and LF.
// It refuses them if they are invalid.
func (t *Text) Skip(n int) error {
	err := t.Check(n)
	t.line += int64(CountLines(t.ahead[:n]))
	t.ahead = t.ahead[n:]
	return err
}

// Next fills c with whole records up to about the given size; the last chunk may be empty, and has
// whatever was left. cut says how many of data's bytes are whole records, or 0 to be given more;
// data always starts where the last cut was made, and a cut must not part CR from LF.
// A record past MaxRecord refuses the file.
func (t *Text) Next(c *input.Chunk, size input.Size, cut func(data []byte) int) error {
	c.Data, c.Line, c.Check = c.Data[:0], t.line, t.check
	for want := min(size.Bytes, input.MaxRecord); ; want = min(2*want, input.MaxRecord+2) {
		taken := min(len(t.ahead), want-len(c.Data))
		c.Data, t.ahead = append(c.Data, t.ahead[:taken]...), t.ahead[taken:]
		var err error
		if c.Data, err = t.fill(c.Data, want); err != nil {
			return err
		}
		lines, n := CountLines(c.Data), 0
		if lines > size.Rows {
			n = cutShort(c.Data, size.Rows, cut)
		}
		if c.Last = n == 0 && t.ended && len(t.ahead) == 0; c.Last {
			// DOS and mainframe transfers end a file with Ctrl-Z, with or without a line end before it.
			c.Data = bytes.TrimRight(c.Data, "\x1a")
			return nil
		}
		if n == 0 {
			n = cut(c.Data)
		}
		if n > 0 {
			t.ahead = slices.Insert(t.ahead, 0, c.Data[n:]...)
			t.line += int64(lines - CountLines(c.Data[n:]))
			c.Data = c.Data[:n]
			return nil
		}
		if want > input.MaxRecord {
			return RefuseLongRecord(t.line)
		}
	}
}

// cutShort cuts as soon as it can after the given number of lines, as each row costs memory
// however short it is.
func cutShort(data []byte, lines int, cut func(data []byte) int) int {
	const step = 256
	end := 0
	for ; lines > 0 && end+step < len(data); end += step {
		lines -= CountLines(data[end : end+step])
	}
	for end = max(end, step); end < len(data); end += min(end, 16*step+end/16) {
		if n := cut(data[:end]); n > 0 {
			return n
		}
	}
	return 0
}

// RefuseLongRecord refuses a file for the record that starts on line.
func RefuseLongRecord(line int64) error {
	return input.Refuse("the record on line %d is past the limit of %d MiB on a record: look there for a quote that is never closed, or missing line ends",
		line, input.MaxRecord>>20)
}

// RefuseLongField refuses a file for a value in the record that starts on line.
func RefuseLongField(line int64) error {
	return input.Refuse("a value on line %d is past the limit of %d MiB on a field", line, input.MaxField>>20)
}

// CountLines counts the line ends in data: LF, CRLF and bare CR.
func CountLines(data []byte) int {
	lines := bytes.Count(data, []byte{'\n'})
	for {
		at := bytes.IndexByte(data, '\r')
		if at < 0 {
			return lines
		}
		if data = data[at+1:]; len(data) == 0 || data[0] != '\n' {
			lines++
		}
	}
}

// check refuses data, which starts on line, unless it is UTF-8.
func (t *Text) check(data []byte, line int64) error {
	if simdutf8.Valid(data) {
		return nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return t.askInvalid(line, data[:at])
}

// askInvalid asks about the bytes that follow valid text, which starts on line.
func (t *Text) askInvalid(line int64, valid []byte) error {
	return askEncoding(fmt.Sprintf("line %d has bytes that are not valid %s", line+int64(CountLines(valid)), t.encoding), t.encoding, "windows-1252")
}

// askEncoding never offers a change of the flow, under which the next file in UTF-8 would load garbled.
func askEncoding(evidence, used, likely string) error {
	if used != "utf-8" {
		likely = "utf-8"
	}
	return question.Ask(question.Encoding, evidence+" (format.encoding)",
		question.Answer{If: "the file is in " + likely, Once: true, Settings: []question.Setting{{Key: "format.encoding", Value: likely}}},
		question.Answer{If: "it is in another encoding", Do: "give that name to --encoding, or have it sent as UTF-8"})
}
