package grid

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Cell is where a value lies in a Splitter's data.
type Cell = value.Span

// Kind is what a file itself says of a cell.
type Kind uint8

// The kinds.
const (
	// Text is spelled as the sender likes, and is all that CSV has.
	Text Kind = iota
	// Number has a decimal point, and no other mark.
	Number
	// Date is a date, a time or a duration, in ISO 8601.
	Date
	// Rounded is a Number with 15 digits, and Padded a whole one as it is shown, with zeros in front.
	// In the data, each is followed by the number as it is stored.
	Rounded
	Padded
	// Failed and the rest reject their row, unless their text is a null.
	Failed
	Uncalculated
	NoDate
)

var problems = [...]value.Problem{
	Failed:       "is an error of a formula: mend it, or list it in format.null_values if it means that there is no value",
	Uncalculated: "is a formula that was never calculated: open the workbook in Excel or LibreOffice, and save it",
	NoDate:       "is no day of the years 1 to 9999, but one such as 0 January or 29 February 1900",
}

// AppendStored follows the text of a Rounded or a Padded cell with its number.
func AppendStored(data, number []byte) []byte {
	return append(append(data, byte(len(number))), number...)
}

func stored(data []byte, c Cell) []byte { return data[c.End+1:][:data[c.End]] }

// Whole gives all of the data that belongs to a cell.
func Whole(data []byte, c Cell, kind Kind) []byte {
	if kind == Rounded || kind == Padded {
		c.End += 1 + uint32(data[c.End])
	}
	return data[c.Start:c.End]
}

const mostBlockRows, leastBlockRows, blockCells = 120, 24, 4096

// Block is rows that are split. They are then read a column at a time, so that each loop knows its
// type, while their text is still in the nearest cache.
type Block struct {
	Rows []input.Row
	// Cells has a run of cap(Rows) for each column of the header. So has Kinds, unless all are Text.
	Cells []Cell
	Kinds []Kind
}

// NewBlock makes one without Kinds.
func NewBlock(columns int) Block {
	rows := min(mostBlockRows, max(leastBlockRows, blockCells/(columns+1)))
	return Block{Rows: make([]input.Row, 0, rows), Cells: make([]Cell, rows*columns)}
}

// Column gives the cells of one.
func (b *Block) Column(index int) []Cell { return b.Cells[index*cap(b.Rows):][:len(b.Rows)] }

// run gives the kind of a cell, and the row at which its column next has another.
func (b *Block) run(index, row int) (kind Kind, end int) {
	if b.Kinds == nil {
		return Text, len(b.Rows)
	}
	kinds := b.Kinds[index*cap(b.Rows):][:len(b.Rows)]
	for end = row + 1; end < len(kinds) && kinds[end] == kinds[row]; end++ {
	}
	return kinds[row], end
}

// Splitter finds the cells of one chunk at a time, for one worker.
type Splitter interface {
	Reset(c *input.Chunk)
	// Fill replaces the block's rows with the next ones. It stops before it is full at the end of the
	// chunk, or at a record that is no row, which it gives with a Problem.
	Fill(b *Block) (bad input.Fault, more bool)
	// Err is the refusal that has stopped the splitter.
	Err() error

	// Data is what the cells of the last Fill lie in.
	Data() []byte
	// Text gives a cell's value, which lasts until the next Reset.
	Text(c Cell) []byte
	// IsNull applies a column's null_values. ofText says that the column could hold an empty text.
	IsNull(d *value.Dialect, c Cell, text []byte, ofText bool) bool
	// Undecoded counts the first cells that AppendTexts may be given. That adds strings for as long as
	// they plainly are what they seem, and counts them.
	Undecoded(cells []Cell) int
	AppendTexts(v *column.Vector, cells []Cell, d *value.Dialect) int
}

// Speller is a Splitter whose rows have no text until one is asked for.
type Speller interface{ Spell(line int64) []byte }

// Plain is the part of a Splitter for cells that hold their values as they are. An empty one is null.
type Plain struct{ Bytes []byte }

// NoQuote is the quote of a file that has none: UTF-8 has no such byte.
const NoQuote = 0xf7

// Data implements Splitter.
func (p *Plain) Data() []byte { return p.Bytes }

// Text implements Splitter.
func (p *Plain) Text(c Cell) []byte { return p.Bytes[c.Start:c.End] }

// IsNull implements Splitter.
func (p *Plain) IsNull(d *value.Dialect, _ Cell, text []byte, _ bool) bool {
	return len(text) == 0 || d.IsNull(text)
}

// Undecoded implements Splitter.
func (p *Plain) Undecoded(cells []Cell) int { return len(cells) }

// AppendTexts implements Splitter.
func (p *Plain) AppendTexts(v *column.Vector, cells []Cell, d *value.Dialect) (count int) {
	size := 0
	for ; count < len(cells) && !p.IsNull(d, cells[count], p.Text(cells[count]), true); count++ {
		size += int(cells[count].End - cells[count].Start)
	}
	value.AppendTexts(v, p.Bytes, cells[:count], size, NoQuote)
	return count
}

// Trimmed is a cell without the spaces and tabs round it.
func Trimmed(data []byte, c Cell) Cell {
	for c.Start < c.End && (data[c.End-1] == ' ' || data[c.End-1] == '\t') {
		c.End--
	}
	for c.Start < c.End && (data[c.Start] == ' ' || data[c.Start] == '\t') {
		c.Start++
	}
	return c
}
