package csv

import (
	"bytes"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Reader is one pass over a CSV file.
type Reader struct {
	syntax
	// ctx is that of the pass, since Next takes none.
	ctx     context.Context
	source  *unpack.Source
	text    *unpack.Text
	format  config.Format
	dialect *value.Dialect
	workers int

	// header has "" for a column without a name. named counts columns up to the last with one.
	header    []string
	rawHeader []byte
	named     int
	// width is the number of fields in a row, with any that a trailing delimiter makes.
	width int
	// endsInLF means that any line end counts, and that the file's own have an LF, perhaps after a CR.
	endsInLF, endsInCRLF bool
	// hashTitle means that a title above the header starts with #.
	hashTitle bool
	known     *input.Names
	// first has the values of the sampled rows that are as wide as the header.
	first [][]string
	// preamble, unless zero, is the skip_rows that would make a wider line the header.
	preamble int
	// noTable is the refusal of a file of one column that plainly has more.
	noTable error

	// top is the first line after skip_rows, and above has the lines before headerLine that may be rows.
	top, headerLine int64
	above           []input.Row

	warnings  []string
	questions []*question.Question
	advice    []input.Setting
	// seen has the evidence of each worker.
	seen []*evidence
	// skipped is what skip_footer has left out.
	skipped input.Chunk
	// plan is nil in a pass that converts nothing, which may be a survey.
	plan *input.Plan
	// closed means that the last row is a total, and doubtful is the warning for one that only has such a label.
	// keepsTotal is for a copy, which has every record.
	findsTotal, keepsTotal, closed bool
	doubtful                       string
	// suspect is a last row that may be a total, and suspicion the question about it.
	suspect   []byte
	suspicion *question.Question
	decoders  []*decoder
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
func NewReader(ctx context.Context, source *unpack.Source, known *input.Names) (*Reader, error) {
	dialect, err := value.NewDialect(source.Format.Values())
	if err != nil {
		return nil, err
	}
	text, err := source.Text(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, source: source, text: text, format: source.Format, dialect: dialect, workers: source.Workers, known: known, findsTotal: LooksForTotal(source)}
	if err := r.readHead(known); err != nil {
		text.Close()
		return nil, err
	}
	if r.delimiter == ";" {
		source.Learned().Spelling.BesideSemicolons()
	}
	return r, nil
}

// WithoutTotal has the last row read like any other, for a caller that has looked at it itself.
func (r *Reader) WithoutTotal() { r.findsTotal = false }

// ask keeps a question for the report unless it has been decided, and says whether it did.
func (r *Reader) ask(q *question.Question) bool {
	open := r.isOpen(q)
	if open {
		r.questions = append(r.questions, q)
	}
	return open
}

func (r *Reader) isOpen(q *question.Question) bool {
	return q != nil && !r.source.Learned().Decided.Has(q.Key)
}

// Header lists the file's columns, with "" for one that has no name.
func (r *Reader) Header() []string { return r.header }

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
	case c.Last && r.format.SkipFooter > 0:
		return r.takeFooter(c)
	case c.Last && r.findsTotal:
		return r.takeTotal(c)
	}
	return nil
}

// mostJoined is how far a chunk grows to keep together the lines on both sides of a bare CR.
const mostJoined = 1 << 20

func (r *Reader) cutChunk(data []byte) int {
	var cut int
	if footer := r.format.SkipFooter; footer > 0 {
		cut = r.footer(data, footer, false)
	} else if cut = r.cut(data); r.findsTotal && r.mayEndInTotal(data[:cut]) {
		cut = r.footer(data[:cut], mostNotes+1, true)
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

// Report lists as unknown the columns without a name that had values, and went nowhere.
func (r *Reader) Report() input.Report {
	report := input.Report{Warnings: slices.Clone(r.warnings), Advice: slices.Clone(r.advice)}
	report.Questions = slices.DeleteFunc(slices.Concat(r.questions, r.weigh(&report), []*question.Question{r.doubtTitle(), r.doubtFooter(), r.doubtTotal()}),
		func(q *question.Question) bool { return !r.isOpen(q) })
	if r.closed && r.plan == nil {
		report.Warnings = append(report.Warnings, "the last row is a total or a trailer, which format.skip_footer leaves out")
	}
	if r.closed {
		report.Advice = append(report.Advice, input.Setting{Key: "skip_footer", Value: "1"})
	}
	if r.doubtful != "" {
		report.Warnings = append(report.Warnings, r.doubtful)
	}
	unknown := make([]bool, len(r.header))
	for _, d := range r.decoders {
		for _, index := range d.unnamedUsed {
			unknown[index] = true
		}
	}
	for index, found := range unknown {
		if found {
			report.Unknown = append(report.Unknown, input.Snake("", index))
		}
	}
	return report
}
