// Package fixed reads text whose columns lie at fixed places.
package fixed

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// longestLoneRecord is the most bytes that a file's only line may have if the columns take under half of it.
const longestLoneRecord = 2 << 10

// reader is one pass over a file.
type reader struct {
	*grid.Table
	// ctx is that of the pass, since Next takes none.
	ctx   context.Context
	text  *unpack.Text
	lines *unpack.Lines
	// width is the last place that a column takes.
	width    int
	tooShort value.Problem
	// longLine is the one that an earlier pass has found to be longer than the others, or 0.
	longLine int64
	// cutShort is the question about a last line that lacks its end and some columns.
	cutShort  *question.Question
	splitters []*splitter
	ended     bool
}

// Open starts a pass over a fixed-width file.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	r, err := open(ctx, source, known)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func open(ctx context.Context, source *unpack.Source, known *input.Names) (_ *reader, err error) {
	if len(source.Format.Spans) == 0 {
		return nil, &config.Error{Key: "format.type", Message: "fixed needs the place of each column, as in at: [1, 10]"}
	}
	r := &reader{ctx: ctx}
	if r.Table, err = grid.New(source, known, r); err != nil {
		return nil, err
	}
	for _, span := range r.Format.Spans {
		r.Names, r.Named, r.width = append(r.Names, span.Name), r.Named+1, max(r.width, span.Last)
	}
	r.tooShort = value.Problem(fmt.Sprintf("the line is shorter than the %d %s that the columns take: set format.short_rows to pad if lines leave out their last spaces, "+
		"format.trailer if it is a trailer, or format.lines if it is another type of record", r.width, cmp.Or(r.Format.Positions, "characters")))
	r.longLine, _ = source.Learned().Own.(int64)
	if r.lines, err = source.Lines(); err != nil {
		return nil, err
	}
	if r.text, err = source.Text(ctx); err != nil {
		return nil, err
	}
	if err := r.skipHead(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// checkLineEnds refuses records that follow each other with no line end, as a mainframe stores them.
// All but the first would lie outside the columns.
func (r *reader) checkLineEnds(start []byte) error {
	line, width := bytes.TrimRight(start, blanks), r.width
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
	} else if all && len(bytes.Trim(data, blanks)) == 0 && r.Format.Trailer == "" {
		return grid.ErrEmpty
	} else if err := r.checkLineEnds(data); err != nil {
		return err
	}
	for size, left := peek, r.Format.SkipRows; left > 0; {
		data, all, err := r.text.Peek(size)
		lines := linesOf(data, 0)
		first, _, _ := lines.next()
		switch {
		case err != nil:
			return err
		case len(data) == 0:
			return input.Refuse("the file has fewer lines than the %d that format.skip_rows passes over", r.Format.SkipRows)
		case len(first.Raw) > input.MaxRecord:
			return unpack.RefuseLongRecord(r.text.Line())
		case lines.at >= len(data) && !all:
			size = 2 * len(data)
			continue
		}
		if err := r.text.Skip(min(lines.at, len(data))); err != nil {
			return err
		}
		left--
	}
	return nil
}

func (r *reader) Close() { r.text.Close() }

// Report adds what the lengths of the lines show.
func (r *reader) Report() input.Report {
	// Counted in characters, a line that is padded in bytes seems cut short too.
	asked := r.doubtPositions()
	if r.IsOpen(asked) {
		return r.Summary(asked)
	}
	report := r.Summary(r.cutShort)
	if long := r.findLongLine(); long != r.longLine && r.ended {
		r.Source.Learned().Own, report.Again = long, true
	}
	return report
}
