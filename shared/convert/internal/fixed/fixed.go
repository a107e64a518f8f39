// Package fixed reads text whose columns lie at fixed places. Each worker spells its lines as CSV,
// so that values are read as they are there.
package fixed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// longestLoneRecord is the most bytes that a file's only line may have if the columns take under half of it.
const longestLoneRecord = 2 << 10

// reader is one pass over a file. The embedded reader has seen no line, and lends its decoders.
type reader struct {
	*csv.Reader
	// ctx is that of the pass, since Next takes none.
	ctx    context.Context
	source *unpack.Source
	text   *unpack.Text
	names  *input.Names
	// plan is nil in a pass that converts nothing.
	plan       *input.Plan
	findsTotal bool
	// footer is what skip_footer has left out.
	footer    input.Chunk
	questions []*question.Question
}

// Open starts a pass over a fixed-width file.
func Open(ctx context.Context, source *unpack.Source, _ *input.Names) (input.Reader, error) {
	r, err := open(ctx, source)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func open(ctx context.Context, source *unpack.Source) (*reader, error) {
	var names []string
	for _, span := range source.Format.Spans {
		if names = append(names, span.Name); span.ImpliedDecimals > 0 {
			source.Learned().Spelling.WithOwnNumbers()
		}
	}
	if len(names) == 0 {
		return nil, &config.Error{Key: "format.type", Message: "fixed needs the place of each column, as in at: [1, 10]"}
	}
	text, err := source.Text(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, source: source, text: text, names: input.NewNames(names), findsTotal: csv.LooksForTotal(source)}
	if err = r.skipHead(); err == nil {
		r.Reader, err = r.openCSV(ctx, strings.NewReader(""))
	}
	if err != nil {
		text.Close()
		return nil, err
	}
	return r, nil
}

// openCSV reads rows that a speller has made.
func (r *reader) openCSV(ctx context.Context, rows io.Reader) (*csv.Reader, error) {
	var header []byte
	for _, name := range r.names.List() {
		header = append(appendField(header, []byte(name)), delimiter)
	}
	header[len(header)-1] = '\n'
	asCSV := r.source.Rendered(int64(len(header)), func() io.Reader { return io.MultiReader(bytes.NewReader(header), rows) })
	f := &asCSV.Format
	f.Delimiter, f.Header, f.HeaderRows, f.SkipFooter, f.Trailer = string(delimiter), new(true), 1, 0, ""
	f.NullValues = append(slices.Clone(f.NullValues), "")
	inner, err := csv.NewReader(ctx, asCSV, r.names)
	if err == nil {
		inner.WithoutTotal()
	}
	return inner, err
}

// checkLineEnds refuses records that follow each other with no line end, as a mainframe stores them.
// All but the first would lie outside the columns.
func (r *reader) checkLineEnds(start []byte) error {
	line, width := bytes.TrimRight(start, blanks), r.newSpeller().width
	if bytes.ContainsAny(line, "\r\n") || utf8.RuneCount(line) < 2*width {
		return nil
	}
	// A line end after one short line shows a sender who writes them.
	if bytes.ContainsAny(start, "\r\n") && len(line) <= longestLoneRecord {
		return nil
	}
	return input.Refuse("the file is one line, far longer than the %d characters that the columns take, so it may be many records with no line ends: "+
		"send it with a line end after each record; if it is one record, declare a column at its end", width)
}

// skipHead passes over skip_rows, and refuses a file with no line at all.
func (r *reader) skipHead() error {
	const peek = 64 << 10
	if data, all, err := r.text.Peek(peek); err != nil {
		return err
	} else if all && len(bytes.Trim(data, blanks)) == 0 && r.source.Format.Trailer == "" {
		return csv.ErrEmpty
	} else if err := r.checkLineEnds(data); err != nil {
		return err
	}
	for size, left := peek, r.source.Format.SkipRows; left > 0; {
		data, all, err := r.text.Peek(size)
		line, rest := cutLine(data)
		switch {
		case err != nil:
			return err
		case len(data) == 0:
			return input.Refuse("the file has fewer lines than the %d that format.skip_rows passes over", r.source.Format.SkipRows)
		case len(line) > input.MaxRecord:
			return unpack.RefuseLongRecord(r.text.Line())
		case len(rest) == 0 && !all:
			size = 2 * len(data)
			continue
		}
		if err := r.text.Skip(len(data) - len(rest)); err != nil {
			return err
		}
		left--
	}
	return nil
}

func (r *reader) Close() {
	r.Reader.Close()
	r.text.Close()
}

func (r *reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	all, err := r.openCSV(ctx, &spelledRows{reader: r, speller: r.newSpeller()})
	if err != nil {
		return nil, err
	}
	defer all.Close()
	found, err := all.Survey(ctx, wanted)
	r.questions = append(r.questions, all.Report().Questions...)
	return found, err
}

// spelledRows is the rest of the file as CSV.
type spelledRows struct {
	reader  *reader
	speller *speller
	chunk   input.Chunk
	ahead   []byte
}

func (s *spelledRows) Read(p []byte) (int, error) {
	for len(s.ahead) == 0 {
		if s.chunk.Last {
			return 0, io.EOF
		}
		if err := s.reader.Next(&s.chunk, input.SurveySize()); err != nil {
			return 0, err
		}
		s.ahead = s.speller.spell(&s.chunk)
	}
	n := copy(p, s.ahead)
	s.ahead = s.ahead[n:]
	return n, nil
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	inner, err := r.Reader.NewDecoder(plan)
	if err != nil {
		return nil, fmt.Errorf("fixed width: %w", err)
	}
	r.plan = plan
	return &decoder{Decoder: inner, speller: r.newSpeller()}, nil
}

type decoder struct {
	input.Decoder
	*speller
}

func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	if err := d.Decoder.Decode(&input.Chunk{Data: d.spell(c), Line: c.Line, Last: c.Last, Closing: c.Closing}, batch, rows); err != nil {
		return err
	}
	rows.Renumber(func(row *input.Row) {
		if i := int(row.Line - c.Line); i < len(d.lines) {
			row.Raw = d.lines[i]
		}
	})
	if len(d.faults) > 0 {
		rows.Bad = append(rows.Bad, d.faults...)
		rows.SortBad()
	}
	return nil
}
