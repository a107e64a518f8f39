package inspect

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/schema"
)

var numbers = []schema.Kind{schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal}

// Print shows the table to a person.
func (t *Table) Print(out *term.Printer) {
	rows := "an unknown number of rows"
	if t.Rows != nil {
		rows = term.Count(*t.Rows, "row")
	}
	out.Printf("%s: version %d, %s in %s, %s\n\n", term.Cell{Text: out.Path(t.URL), Style: term.Bold},
		t.Version, rows, term.Count(t.Files, "file"), term.Bytes(t.Bytes))
	if t.IcebergMetadata != "" {
		out.Printf("Iceberg metadata: %s\n\n", term.Cell{Text: t.IcebergMetadata})
	}
	t.printColumns(out)
	if len(t.FirstRows) > 0 {
		out.Printf("\n")
		t.printRows(out)
	}
	for _, warning := range t.Warnings {
		out.Paragraph("", term.Cell{Text: "warning: " + warning, Style: term.Yellow})
	}
}

func (t *Table) printColumns(out *term.Printer) {
	var rows [][]term.Cell
	for _, column := range t.Columns {
		var notes []string
		if !column.Nullable {
			notes = append(notes, "required")
		}
		if slices.Contains(t.PartitionBy, column.Name) {
			notes = append(notes, "partition")
		}
		rows = append(rows, term.Cells(column.Name, column.Type, strings.Join(notes, ", ")))
	}
	out.Table([]term.Column{{Title: "COLUMN"}, {Title: "TYPE", Whole: true}, {}}, rows)
}

// printRows leaves out the last columns rather than let a terminal wrap the lines.
func (t *Table) printRows(out *term.Printer) {
	columns := make([]term.Column, len(t.Columns))
	for i, column := range t.Columns {
		// A time that is cut short is of no use.
		moment := t.kinds[i] == schema.Timestamp || t.kinds[i] == schema.TimestampNTZ
		columns[i] = term.Column{Title: column.Name, Right: slices.Contains(numbers, t.kinds[i]), Whole: moment}
	}
	rows := make([][]term.Cell, len(t.FirstRows))
	for i, values := range t.FirstRows {
		for _, value := range values {
			cell := term.Cell{Text: "null", Style: term.Faint}
			if value != nil {
				cell = term.Cell{Text: *value}
			}
			rows[i] = append(rows[i], cell)
		}
	}
	shown := len(columns)
	if out.Terminal() {
		for shown = 1; shown < len(columns) && out.Fits(columns[:shown+1], rows); {
			shown++
		}
	}
	out.Table(columns[:shown], rows)
	if t.Rows != nil && *t.Rows > int64(len(rows)) {
		out.Printf("… and %s\n", term.Count(*t.Rows-int64(len(rows)), "more row"))
	}
	if shown < len(columns) {
		out.Printf("… and %s, shown by --json or through a pipe\n", term.Count(len(columns)-shown, "more column"))
	}
}
