package json

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file reads records that are envelopes. Each worker takes the rows out of its chunk's, as
// JSON Lines, and then surveys or decodes those as any others.

// Opener takes rows out of envelopes, for one worker.
type Opener interface {
	// Scan passes the record ahead, which may turn out to be broken.
	Scan(c Cursor)
	// Open follows if it has not. Its error refuses the file.
	Open(out *Opened) error
}

// Cursor walks JSON text. After a fault it is at the end.
type Cursor struct{ s *scanner }

// NewCursor makes one that has no text yet.
func NewCursor() Cursor { return Cursor{&scanner{}} }

// Reset starts on other text.
func (c Cursor) Reset(text []byte) { c.s.reset(text, 0) }

// Peek gives the first byte of what is ahead.
func (c Cursor) Peek() byte { return c.s.peek() }

// Enter goes into the object or array ahead, and reports whether it holds anything.
func (c Cursor) Enter(closer byte) bool { return c.s.open(closer, 0) }

// More follows one of its parts, and reports whether there is another.
func (c Cursor) More(closer byte) bool { return c.s.more(closer) }

// Key passes a member's name, and gives it as it is spelled between its quotes.
func (c Cursor) Key() []byte {
	raw, _ := c.s.key()
	return raw
}

// Value passes a value, and gives its text.
func (c Cursor) Value() []byte { return c.s.skip(1) }

// Pass moves past text, if that is ahead.
func (c Cursor) Pass(text string) bool { return c.s.pass(text) }

// Rest is the text that is ahead.
func (c Cursor) Rest() []byte { return c.s.data[c.s.at:] }

// Broken reports whether there has been a fault.
func (c Cursor) Broken() bool { return c.s.broken() }

// Unescape gives the text that is spelled so between quotes. It lasts until the next call.
func (c Cursor) Unescape(raw []byte) []byte {
	text, _ := c.s.unescape(raw, plainRun(raw, 0) < len(raw))
	return text
}

// Opened is the rows of a chunk.
type Opened struct {
	// Text has each on the line that its envelope's ID says.
	Text []byte
	// envelope is the current one, and line that of the end of Text.
	envelope input.Row
	line     int64
	rows     []openedRow
	bad      []input.Fault
	skipped  int64
}

type openedRow struct {
	start  int
	line   int64
	change input.Change
}

// Begin comes before a row is added to Text. The change's bytes have to last as long as the chunk.
func (o *Opened) Begin(change input.Change) {
	for ; o.line < o.envelope.ID; o.line++ {
		o.Text = append(o.Text, '\n')
	}
	change.Raw = o.envelope.Raw
	o.rows = append(o.rows, openedRow{len(o.Text), o.envelope.Line, change})
}

// Reject takes back the rows of the envelope. Without a name, the problem stands alone.
func (o *Opened) Reject(name string, text []byte, problem value.Problem) {
	for n := len(o.rows) - 1; n >= 0 && &o.rows[n].change.Raw[0] == &o.envelope.Raw[0]; n-- {
		o.Text, o.rows = o.Text[:o.rows[n].start], o.rows[:n]
	}
	o.bad = append(o.bad, input.Fault{Row: o.envelope, Column: name, Value: text, Problem: problem})
}

// Skip counts the envelope as a row that is left out.
func (o *Opened) Skip() { o.skipped++ }

// Place orders the envelope among all of the file's.
func (o *Opened) Place() int64 { return o.envelope.ID }

// OpenEnvelopes starts a pass over them. newOpener is called once for each worker, one at a time.
func OpenEnvelopes(ctx context.Context, source *unpack.Source, known *input.Names, newOpener func() Opener) (input.Reader, error) {
	s, err := openStream(ctx, source, nil, true)
	if err != nil {
		return nil, err
	}
	return &reader{stream: s, source: source, known: known, surveySize: input.SurveySize(), newOpener: newOpener}, nil
}

// opening is a worker's walk through envelopes.
type opening struct {
	records
	Opened
	opener Opener
	chunk  input.Chunk
	cutAt  int64
	// shared means that some envelopes have had one line.
	shared bool
}

// open gives a chunk's rows as a chunk of lines.
func (o *opening) open(chunk *input.Chunk) (*input.Chunk, error) {
	o.Opened = Opened{Text: o.Text[:0], rows: o.rows[:0], bad: o.bad[:0], line: chunk.First}
	if o.framing == inLines {
		o.Opened.line = chunk.Line
	}
	o.chunk.Line = o.Opened.line
	for o.start(o.framing, chunk); o.next(); {
		isObject, first := o.peek() == '{', len(o.rows)
		o.opener.Scan(Cursor{&o.scanner})
		sound := o.end()
		o.shared = o.shared || o.joined
		if o.envelope = o.row(); !sound {
			if isObject && chunk.Last && len(o.data) == len(chunk.Data) && o.stopsEarly() {
				o.cutAt = o.records.line
			}
			o.Reject("", nil, value.Problem("the line is not valid JSON: "+o.complaint().String()))
		} else if err := o.opener.Open(&o.Opened); err != nil {
			return nil, err
		}
		if o.framing != inLines && first < len(o.rows) {
			joinLines(o.Text[o.rows[first].start:])
		}
	}
	o.chunk.Data = o.Text
	return &o.chunk, o.err
}

// joinLines turns line ends, which no string holds, into spaces.
func joinLines(text []byte) {
	for i, c := range text {
		if c == '\n' || c == '\r' {
			text[i] = ' '
		}
	}
}

// envelopeDecoder decodes the rows that it has taken out.
type envelopeDecoder struct {
	opening
	inner *decoder
}

func (d *envelopeDecoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	lines, err := d.open(chunk)
	if err == nil {
		err = d.inner.Decode(lines, batch, rows)
	}
	if d.framing != inLines {
		chunk.Skipped = 0
	}
	chunk.Skipped, d.inner.cutAt = chunk.Skipped+d.skipped, d.cutAt
	d.restore(len(rows.Good), func(i int) *input.Row { return &rows.Good[i] })
	d.restore(len(rows.Spared), func(i int) *input.Row { return &rows.Spared[i] })
	d.restore(len(rows.Bad), func(i int) *input.Row { return &rows.Bad[i].Row })
	for i := range rows.Bad {
		rows.Bad[i].Raw = rows.Bad[i].Change.Raw
	}
	if len(d.bad) > 0 {
		rows.Bad = append(rows.Bad, d.bad...)
		slices.SortStableFunc(rows.Bad, func(a, b input.Fault) int { return int(a.ID - b.ID) })
	}
	rows.Shared = rows.Shared || d.shared
	return err
}

// restore gives rows, which are in order, their envelope's line and change. A row's text tells where it starts.
func (d *envelopeDecoder) restore(count int, at func(int) *input.Row) {
	next := 0
	for i := range count {
		row := at(i)
		for start := cap(d.Text) - cap(row.Raw); next+1 < len(d.rows) && d.rows[next+1].start <= start; {
			next++
		}
		row.Line, row.Change = d.rows[next].line, &d.rows[next].change
	}
}

// surveyOpened has a surveyor look at the rows in place of their envelopes.
func (r *reader) surveyOpened(s *surveyor) func(*input.Chunk) error {
	o := &opening{records: records{framing: r.framing}, opener: r.newOpener()}
	s.framing = inLines
	return func(chunk *input.Chunk) error {
		lines, err := o.open(chunk)
		if err != nil {
			return err
		}
		return s.survey(lines)
	}
}
