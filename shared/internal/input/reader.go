// Package input is what lies between a file format and the conversion pipeline: the contract of a
// format's reader, how its names find columns, and the limits and refusals that all formats share.
package input

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Reader is one pass over a file: either a Survey, or Next until the last chunk.
// Bad data in the file as a whole is a *Refusal from any method.
type Reader interface {
	// Header lists the file's columns. It is nil if each record names its own. Where there is a
	// header, the pipeline matches it to the table, and warns of or refuses what does not match.
	Header() []string
	// Survey reads the whole file or its Opening, and infers the columns whose name and index wanted accepts
	// (from any goroutine). They come in the file's order. Without a header, the index is -1.
	Survey(ctx context.Context, wanted func(name string, index int) bool) ([]Found, error)
	// NewDecoder is called once for each worker, with the same plan, and first before any Next.
	NewDecoder(plan *Plan) (Decoder, error)
	// Next makes the next chunk. It is the serial part of a load, and should do little.
	Next(c *Chunk, size Size) error
	// Report may be asked before the first chunk, for what the file's start shows, and is asked after the last.
	Report() Report
	Close()
}

// Verbatim is a Reader whose file may join a table with its own pages. The pipeline decodes and checks every
// row all the same, and copies the bytes only if none is rejected or left out.
type Verbatim interface {
	// Fits says, after NewDecoder and before any Next, whether nothing known so far rules that out.
	// The columns at the places changed get new pages, and so do those with floats unless that is set.
	Fits(layout schema.Layout, changed []int, floats bool) bool
	// Verbatim gives the log's statistics once all is decoded, if the file is a valid data file of the layout.
	Verbatim(layout schema.Layout) (stats string, ok bool)
	// Copier follows Fits. alongside says that its Write runs beside its Add, and not after the last.
	Copier(layout schema.Layout, out io.Writer, alongside bool) (_ Copier, ok bool)
}

// ErrNaN ends the decoding of a Verbatim that has one in a kept column. The sender's statistics would hide it from engines.
var ErrNaN = errors.New("a column with NaN cannot keep its pages")

// Copier makes a data file of a Verbatim's bytes, and of new pages for the table's columns that those lack or hold in another way.
type Copier interface {
	// Add takes the finished rows, in order, and Write the stored bytes.
	Add(ctx context.Context, rows *column.Batch)
	Write(ctx context.Context, stored []byte) error
	// End follows both, if Verbatim has agreed.
	End(ctx context.Context) error
}

// Size is how large a chunk should be at most, unless one record is larger.
type Size struct{ Bytes, Rows int }

// SurveySize suits a pass that keeps no values.
func SurveySize() Size { return Size{Bytes: 512 << 10, Rows: 1 << 15} }

// Found is a column that a Survey inferred.
type Found struct {
	// Name is as the file has it, and Index its place in the Header, if there is one.
	Name  string
	Index int
	// Sparse means, where each record names its own columns, that some leave this one out.
	Sparse bool
	// Sent, in a file that states its types, holds any of the values, under the file's own names.
	Sent schema.Type
	value.Inferred
}

// Report is what a reader learned on the way.
type Report struct {
	Warnings []string
	// Questions keep the file from loading. None of them has been decided.
	Questions []*question.Question
	// Advice has the settings under which the file would most likely be read as it was meant.
	Advice []Setting
	// Again means that the end of the file has shown this pass to be wrong, and that the next will know better.
	Again bool
	// Malformed counts the records that a Survey found to be no rows.
	Malformed int64
	// Without a header: Unknown lists the top-level names that the Plan has no column for (the
	// first MaxColumns, in an order that does not depend on chunks), and Seen tells for each of
	// the Plan's Columns whether any record named it.
	Unknown []string
	Seen    []bool
	// UnknownNested lists, by path, what the file has inside a column and the column's type lacks.
	UnknownNested []string
	// Attributes lists, by path, those of XML elements whose column holds a single value.
	Attributes []string
	// Feed is nil unless the file belongs to a change feed.
	Feed *schema.Feed
}

// Plan says where a file's values go.
type Plan struct {
	// Columns has one entry for each of the batch's.
	Columns []Target
	// Names finds the index in Columns for a name in the file.
	Names *Names
	// Dialect is how the flow spells values as text. A parser takes its Column.
	Dialect *value.Dialect
	// Markup means that the records are XML elements.
	Markup bool
	// NotesGaps asks for each row's Gaps, and has Unavailable taken for a null in a column of any type.
	NotesGaps bool
}

// Target is a column of the table.
type Target struct {
	Field schema.Field
	// Source is the column's index in the Header, or -1 if the file lacks it or has no header.
	// A decoder fills what the file lacks with nulls. The pipeline enforces NOT NULL.
	Source int
	// Pattern is the column's format; usually empty.
	Pattern string
	// Ours marks a column that the pipeline overwrites, such as _source_line. Decoders give it nulls.
	Ours bool
	// Path leads from Source to the column's values, if they lie inside it.
	Path []string
	// Default has one entry, for the records that leave the column out. It may be nil.
	Default *column.Vector
	// Deciding marks a column that skip_when depends on.
	Deciding bool
	// Sifted means that a key which the column's type lacks is no fault, since the pipeline sees to it.
	Sifted bool
}

// Decoder turns chunks into rows, for one worker.
type Decoder interface {
	// Decode puts each record of the chunk either in batch and rows.Good, or in rows.Bad.
	// Both come empty.
	Decode(c *Chunk, batch *column.Batch, rows *Rows) error
}

// Rows says where a chunk's rows came from. Both lists are in file order, and their bytes need
// last only until the decoder's next call.
type Rows struct {
	// Good has an entry for each row of the batch.
	Good []Row
	Bad  []Fault
	// Shared means that some rows may have one ID, as JSON records on one line do.
	Shared bool
	// Strays means that some JSON records may have keys that the plan has no place for.
	Strays bool
	// OtherKeys means that some have left out a column that is not marked Sparse, or have named one with Symbols.
	OtherKeys bool
	// HasGaps means that the decoder has noted the rows' Gaps.
	HasGaps bool
	// Spell, if set, gives the text of a row that has no Raw.
	Spell func(line int64) []byte
	// AsJSON, if set, gives the record of that number as a JSON object, which its Raw is not.
	AsJSON func(number int64) []byte
	// Spare, if set, is where Drop keeps the rows that skip_when can still judge, and Spared lists those.
	Spare  *column.Batch
	Spared []Row

	reserved bool
}

// Reserve follows each block of a chunk's rows. After a worker's first, it makes room for a chunk of such rows,
// since growing by steps would touch five times the memory.
func (r *Rows) Reserve(batch *column.Batch, chunk *Chunk) {
	const mostTimes, margin = 100, 1.1
	if r.reserved || len(r.Good) < 16 {
		return
	}
	r.reserved = true
	size := 0
	for _, row := range r.Good {
		size += len(row.Raw) + 1
	}
	if times := min(margin*float64(len(chunk.Data))/float64(size), mostTimes); times > 2 && r.Good[0].Raw != nil {
		r.Good = slices.Grow(r.Good, int(times*float64(len(r.Good))))
		batch.Reserve(times)
	}
}

// Row is the place of a record in its file.
type Row struct {
	// ID is the same in every attempt, and never falls: the line in CSV and JSON Lines, otherwise the
	// record's number from 1. Line is the physical line, or the ID where there are no lines.
	ID, Line int64
	// Raw is the record without its line end. If it is nil, the pipeline spells a row that a rule
	// rejects from the batch.
	Raw  []byte
	Gaps Gaps
	// Change is nil unless the file belongs to a change feed.
	Change *Change
}

// Fault is a rejected row, with the first thing that is wrong in it. Making one should not allocate.
type Fault struct {
	Row
	// Column is the table's name for the column, or the path of a nested value; it is empty if
	// the record as a whole is at fault.
	Column string
	Value  []byte
	// Problem comes from a small set, since rejects are counted by it. With a Column it follows
	// the value ("is not a whole number"); without, it stands alone ("the line is not valid JSON").
	Problem value.Problem
	// Spoiled is the row's place in the batch, from 1, if it is there until Drop. Spared is that in Rows.Spare.
	Spoiled, Spared int32
	// Deciding means that some bad value of the row is in a column that is.
	Deciding bool
}
