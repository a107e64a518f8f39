package term

import "strings"

const (
	gap = "  "
	// A cell is cut to widestCell, and to fit a terminal as far as narrowestCell.
	widestCell    = 60
	narrowestCell = 16
)

// Column says how a table shows its cells.
type Column struct {
	Title string
	// Right aligns a number. It is never cut.
	Right bool
	// KeepEnd cuts a wide cell at its start, which suits a path.
	KeepEnd bool
	// Whole is never cut, which suits an id, or a reason: in the last column it is wrapped.
	Whole bool
}

// Cells makes a row of plain cells.
func Cells(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// Table prints rows aligned under their titles. Each row has a cell for each column.
func (p *Printer) Table(columns []Column, rows [][]Cell) {
	rows = titled(columns, rows)
	widths, _ := p.fit(columns, rows)
	for _, row := range rows {
		var line strings.Builder
		start := 0
		for i, column := range columns {
			if column.Whole && i == len(columns)-1 {
				line.WriteString(p.wrap(start, row[i]))
				break
			}
			start += widths[i] + len(gap)
			text := cut(Escape(row[i].Text), widths[i], column.KeepEnd)
			padding := strings.Repeat(" ", widths[i]-textWidth(text))
			text = p.paint(text, row[i].Style)
			if column.Right {
				line.WriteString(padding + text + gap)
			} else {
				line.WriteString(text + padding + gap)
			}
		}
		p.print(strings.TrimRight(line.String(), " ") + "\n")
	}
}

// fit gives each column its width, taking from the widest until the table fits the terminal.
func (p *Printer) fit(columns []Column, rows [][]Cell) (widths []int, total int) {
	widths, total = make([]int, len(columns)), -len(gap)
	mayCut := func(i int) bool { return !columns[i].Whole && !columns[i].Right }
	for i := range columns {
		for _, row := range rows {
			widths[i] = max(widths[i], textWidth(Escape(row[i].Text)))
		}
		if mayCut(i) {
			widths[i] = min(widths[i], widestCell)
		}
		total += widths[i] + len(gap)
	}
	for limit := widestCell - 1; p.Terminal() && limit >= narrowestCell; limit-- {
		for i := range columns {
			if total > p.columns && mayCut(i) && widths[i] > limit {
				widths[i]--
				total--
			}
		}
	}
	return widths, total
}

// Fits reports whether Table's lines would fit the terminal, as they always do if there is none.
func (p *Printer) Fits(columns []Column, rows [][]Cell) bool {
	_, total := p.fit(columns, titled(columns, rows))
	return !p.Terminal() || total <= p.columns
}

func titled(columns []Column, rows [][]Cell) [][]Cell {
	titles := make([]Cell, len(columns))
	for i, column := range columns {
		titles[i] = Cell{Text: column.Title, Style: Bold}
	}
	return append([][]Cell{titles}, rows...)
}
