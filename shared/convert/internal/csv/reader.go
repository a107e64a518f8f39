package csv

import (
	"bytes"
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// Reader is one pass over a CSV file.
type Reader struct {
	*grid.Table
	syntax
	// ctx is that of the pass, since Next takes none.
	ctx  context.Context
	text *unpack.Text

	rawHeader []byte
	// width is the number of fields in a row, with any that a trailing delimiter makes.
	width int
	// endsInLF means that any line end counts, and that the file's own have an LF, perhaps after a CR.
	endsInLF, endsInCRLF bool
	// first has the values of the sampled rows that are as wide as the header.
	first [][]string
	// preamble, unless zero, is the skip_rows that would make a wider line the header.
	preamble int
	// noTable is the refusal of a file of one column that plainly has more.
	noTable error
	// seen has the evidence of each worker.
	seen []*evidence
}

// Open is NewReader as an input.Opener.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	r, err := NewReader(ctx, source, known)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// NewReader reads a file up to its first row. If it has no header, known gives the columns in order.
func NewReader(ctx context.Context, source *unpack.Source, known *input.Names) (_ *Reader, err error) {
	r := &Reader{ctx: ctx}
	if r.Table, err = grid.New(source, known, r); err != nil {
		return nil, err
	}
	if r.lines, err = source.Lines(); err != nil {
		return nil, err
	}
	if r.text, err = source.Text(ctx); err != nil {
		return nil, err
	}
	if err := r.readHead(); err != nil {
		r.Close()
		return nil, err
	}
	if r.delimiter == ";" {
		source.Learned().Spelling.BesideSemicolons()
	}
	return r, nil
}

// Delimiter is the one that the file is read with.
func (r *Reader) Delimiter() string { return r.delimiter }

// Close ends the pass.
func (r *Reader) Close() { r.text.Close() }

// Next makes the next chunk, holding back what may turn out to be the footer.
func (r *Reader) Next(c *input.Chunk, size input.Size) error {
	if err := r.text.Next(c, size, r.cutChunk); err != nil {
		return err
	}
	switch c.Closing = nil; {
	case c.Last && r.Format.SkipFooter > 0:
		return r.takeFooter(c)
	case c.Last && r.FindsTotal:
		return r.takeTotal(c)
	}
	return nil
}

// mostJoined is how far a chunk grows to keep together the lines on both sides of a bare CR.
const mostJoined = 1 << 20

func (r *Reader) cutChunk(data []byte) int {
	var cut int
	if footer := r.Format.SkipFooter; footer > 0 {
		cut = r.footer(data, footer, false)
	} else if cut = r.cut(data); r.FindsTotal && r.mayEndInTotal(data[:cut]) {
		cut = r.footer(data[:cut], grid.MostNotes+1, true)
	}
	joined := cut
	for r.endsInLF && joined > 0 && data[joined-1] == '\r' {
		joined = r.cut(data[:bytes.LastIndexByte(data[:joined], '\n')+1])
	}
	if joined == 0 && len(data) >= mostJoined {
		return cut
	}
	return joined
}

// Report adds what the rows show of their dialect.
func (r *Reader) Report() input.Report {
	questions, advice := r.weigh()
	report := r.Summary(questions...)
	report.Advice = append(report.Advice, advice...)
	return report
}
