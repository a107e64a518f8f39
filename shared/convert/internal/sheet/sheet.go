// Package sheet is what the file formats of workbooks share: a sheet as a stream of cells, what a
// number's format makes of it, the table of texts, and the limits.
package sheet

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// The limits on a workbook. The sizes are unpacked.
const (
	MaxRows      = 1 << 20
	MaxColumns   = 1 << 14
	MaxSize      = 1 << 30
	MaxTextsSize = 256 << 20
	MaxSheets    = 10_000
	maxTexts     = 4_000_000
	maxMerged    = 4_000_000
)

// Split is the advice for a workbook that is past a limit.
const Split = "split the workbook, or send CSV"

// Damaged refuses a workbook that no program would have written.
func Damaged(what string) error {
	return input.Refuse("the workbook is damaged (%s): send the file again", what)
}

// Sheet is a worksheet. It can be opened until its file is closed.
type Sheet struct {
	Name   string
	Hidden bool
	// Size is in bytes, unpacked.
	Size int64
	Open func(context.Context) (Stream, error)
}

// Stream gives the cells that have a value, in the order in which they are stored.
type Stream interface {
	// Read adds about a Step of cells, with nothing else between their texts.
	Read(to *Cells) (more bool, err error)
	Ranges() *Ranges
	Close()
}

// Step is how many bytes a Read adds before it returns.
const Step = 16 << 10

// Ranges are what a sheet says of its cells.
type Ranges struct {
	// Totals are the rows that tables mark so. Merged is complete only after the last cell.
	Totals, Merged []Range
}

// Merge notes a range of merged cells.
func (r *Ranges) Merge(cells Range) error {
	if len(r.Merged) == maxMerged {
		return input.Refuse("the sheet is past the limit of %d ranges of merged cells: %s", maxMerged, Split)
	}
	if cells.First.Row <= cells.Last.Row && cells.First.Column <= cells.Last.Column && cells.First != cells.Last {
		r.Merged = append(r.Merged, cells)
	}
	return nil
}

// Range includes both its corners.
type Range struct{ First, Last Place }

// Place counts rows from 1, and columns from 0.
type Place struct {
	Row    int32
	Column uint16
}

// Order rises along each row, and from row to row.
func (p Place) Order() int64 { return int64(p.Row)<<16 | int64(p.Column) }

// Letters names a column as a spreadsheet does.
func Letters(column int) (name string) {
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}

// Origin says how a cell came by its value.
type Origin uint8

// The origins. The last two occur only in a workbook that does not say that it was calculated.
const (
	Entered Origin = iota
	Calculated
	// Placeholder is a formula's 0, which is what programs that do not calculate store.
	Placeholder
)

// Cell is a value, as a span of its Cells' Data.
type Cell struct {
	grid.Cell
	Place
	Kind   grid.Kind
	Origin Origin
}

// cellSize is the memory that a Cell takes.
const cellSize = 20

// Cells is a run of cells with their text.
type Cells struct {
	Data []byte
	List []Cell
}

// Size is the memory in use.
func (c *Cells) Size() int { return len(c.Data) + cellSize*len(c.List) }

// Text gives a cell's value.
func (c *Cells) Text(cell Cell) []byte { return c.Data[cell.Start:cell.End] }

// Reset keeps the memory.
func (c *Cells) Reset() { c.Data, c.List = c.Data[:0], c.List[:0] }

// Copy adds cells whose text lies in data.
func (c *Cells) Copy(data []byte, cells ...Cell) {
	for _, cell := range cells {
		whole, start := grid.Whole(data, cell.Cell, cell.Kind), uint32(len(c.Data))
		cell.Start, cell.End = start, start+cell.End-cell.Start
		c.Data, c.List = append(c.Data, whole...), append(c.List, cell)
	}
}
