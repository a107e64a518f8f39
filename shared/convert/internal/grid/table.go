// Package grid reads a file that has rows of cells, whether it is CSV, fixed-width text or a sheet. It
// finds the header below any titles, judges the last rows, infers the columns, and converts the cells.
// The file's own reader says where they lie.
package grid

import (
	"slices"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/value"
)

// ErrEmpty refuses a file that has no bytes, or only blank lines.
var ErrEmpty = input.Refuse("the file is empty")

// File is the reader of a type of file, which embeds a Table.
type File interface {
	Next(c *input.Chunk, size input.Size) error
	// NewSplitter is called once for each worker.
	NewSplitter() Splitter
	// Alone gives one record as a chunk, with a splitter whose findings count for nothing.
	Alone(Record) (Splitter, *input.Chunk)
}

// Table is one pass over a file.
type Table struct {
	Source  *unpack.Source
	Format  config.Format
	Dialect *value.Dialect
	Known   *input.Names
	file    File

	// Names has "" for a column without a name. Named counts columns up to the last with one.
	Names []string
	Named int
	// Top is the first line after skip_rows, and above has the lines before headerLine that may be rows.
	Top, headerLine int64
	above           []Record
	// HashTitle means that a title above the header starts with #.
	HashTitle bool

	Warnings  []string
	Advice    []input.Setting
	questions []*question.Question
	signs     signs

	// FindsTotal means that the last row is to be judged. KeepsTotal is for a copy, which has every record.
	FindsTotal, KeepsTotal bool
	// Even means that the first rows are so full that a total or a note without a label would stand out.
	Even bool
	// closing says why the last row is none, and doubtful is the warning for one that only has the label of a total.
	closing  value.Problem
	doubtful string
	// suspect is a last row that may be a total, and suspicion the question about it.
	suspect   Record
	suspicion *question.Question
	// Footer is what skip_footer has left out.
	Footer []Record

	// plan is nil in a pass that converts nothing, which may be a survey. dialects has that of each column that it takes.
	plan      *input.Plan
	dialects  []*value.Dialect
	decoders  []*decoder
	malformed atomic.Int64
}

// New starts a pass. known holds the table's columns, and may be empty.
func New(source *unpack.Source, known *input.Names, file File) (*Table, error) {
	dialect, err := value.NewDialect(source.Format.Values())
	t := &Table{Source: source, Format: source.Format, Dialect: dialect, Known: known, file: file}
	t.FindsTotal = t.Format.SkipFooter == 0 && !t.Decided(question.SkipFooter)
	return t, err
}

// Header lists the file's columns, with "" for one that has no name.
func (t *Table) Header() []string { return t.Names }

// HasHeader reports whether the file names its columns.
func (t *Table) HasHeader() bool { return t.Format.Header == nil || *t.Format.Header }

// Decided reports whether a question is not to be asked.
func (t *Table) Decided(key question.Key) bool { return t.Source.Learned().Decided.Has(key) }

// IsOpen reports whether there is a question, and it has not been decided.
func (t *Table) IsOpen(q *question.Question) bool { return q != nil && !t.Decided(q.Key) }

// Ask keeps a question for the report unless it has been decided, and says whether it did.
func (t *Table) Ask(q *question.Question) bool {
	open := t.IsOpen(q)
	if open {
		t.questions = append(t.questions, q)
	}
	return open
}

// Takes reports whether a column's values go anywhere, as far as this pass knows.
func (t *Table) Takes(index int) bool { return t.plan == nil || t.dialects[index] != nil }

// IsNull applies the null_values of a column.
func (t *Table) IsNull(index int, text []byte) bool {
	if index < len(t.dialects) && t.dialects[index] != nil {
		return t.dialects[index].IsNull(text)
	}
	return t.Dialect.IsNull(text)
}

// Summary is the report, with the reader's own questions. It lists as unknown the columns without a
// name that had values, and went nowhere.
func (t *Table) Summary(own ...*question.Question) input.Report {
	report := input.Report{Warnings: slices.Clone(t.Warnings), Advice: slices.Clone(t.Advice), Malformed: t.malformed.Load()}
	all := slices.Concat(t.questions, t.weighSigns(&report), own, []*question.Question{t.doubtTitle(), t.doubtFooter(), t.doubtTotal()})
	report.Questions = slices.DeleteFunc(all, func(q *question.Question) bool { return !t.IsOpen(q) })
	if t.closing == NoteRow && t.plan == nil {
		report.Warnings = append(report.Warnings, "the last row is a note, which format.skip_footer leaves out")
	} else if t.closing != "" && t.plan == nil {
		report.Warnings = append(report.Warnings, "the last row is a total or a trailer, which format.skip_footer leaves out")
	}
	if t.closing != "" {
		report.Advice = append(report.Advice, input.Setting{Key: "skip_footer", Value: "1"})
	}
	if t.doubtful != "" {
		report.Warnings = append(report.Warnings, t.doubtful)
	}
	unknown := make([]bool, len(t.Names))
	for _, d := range t.decoders {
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
