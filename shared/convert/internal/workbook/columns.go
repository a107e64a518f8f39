package workbook

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// widestGap is the most empty columns that count, between two that have values. A key that is held
// down leaves a stray value in the sheet's very last one.
const widestGap = 50

// columns says where a sheet's columns are in the header.
type columns struct {
	// places has -1 for one that is not there, as are all past its end.
	places []int
	width  int
	// strays are the first rows' cells that lie far off and alone, and have no place.
	strays []sheet.Cell
}

func (c *columns) place(column uint16) int {
	if int(column) < len(c.places) {
		return c.places[column]
	}
	return -1
}

// columns goes by the rows that have been read. Without a header, all keep their places.
func (r *rows) columns(header *bool, known *input.Names) (c columns) {
	counts, only := make([]int, len(r.lastIn)), make([]sheet.Cell, len(r.lastIn))
	for _, cell := range r.ahead.List {
		counts[cell.Column], only[cell.Column] = counts[cell.Column]+1, cell
	}
	for _, column := range r.facts.late {
		counts = append(counts, make([]int, max(0, int(column)+1-len(counts)))...)
		counts[column] += 2
	}
	for column, count := range counts {
		near := column-len(c.places) <= widestGap || c.width == 0 || header != nil && !*header
		switch {
		case count == 0:
		case near || count > 1 || known.Find(string(r.ahead.Text(only[column]))) >= 0:
			for len(c.places) < column {
				c.places = append(c.places, -1)
				if near {
					c.places[len(c.places)-1], c.width = c.width, c.width+1
				}
			}
			c.places, c.width = append(c.places, c.width), c.width+1
		default:
			c.strays = append(c.strays, only[column])
		}
	}
	return c
}

// sample gives the first whole rows.
func (r *rows) sample(c columns, count int) *grid.Sample {
	s, whole := &grid.Sample{Delimiter: ","}, len(r.ahead.starts)
	if !r.ended {
		whole -= 2
	}
	for i := range min(whole, count) {
		if record := c.record(&r.ahead, i); record.Values > 0 {
			s.Records = append(s.Records, record)
		}
	}
	return s
}

// record gives a row of a run, whose index becomes its Start.
func (c *columns) record(from *run, row int) grid.Record {
	own := new(run)
	own.add(from, row, row+1)
	texts := make([]string, c.width)
	for _, cell := range own.List {
		if place := c.place(cell.Column); place >= 0 {
			texts[place] = string(own.Text(cell))
		}
	}
	record := grid.NewRecord(int64(own.List[0].Row), c.spell(own, 0), texts)
	record.Start, record.Next, record.Own = row, row+1, own
	return record
}

// spell gives a row as a line of CSV would have it, for a person or a trailer's pattern to read.
func (c *columns) spell(from *run, row int) (line []byte) {
	cells := slices.SortedFunc(slices.Values(from.row(row)), func(a, b sheet.Cell) int { return int(a.Column) - int(b.Column) })
	at := 0
	for _, cell := range cells {
		place := c.place(cell.Column)
		if place < 0 {
			place = at + min(len(line), 1)
		}
		for ; at < place; at++ {
			line = append(line, ',')
		}
		if text := from.Text(cell); bytes.ContainsAny(text, ",\"\r\n") {
			line = append(append(append(line, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
		} else {
			line = append(line, text...)
		}
	}
	for ; at < c.width-1; at++ {
		line = append(line, ',')
	}
	return line
}
