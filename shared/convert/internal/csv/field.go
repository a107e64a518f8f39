package csv

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// field takes one of the file's columns to one of the batch's.
type field struct {
	source, target int
	// text means that any text is a value, so that quotes tell an empty string from a null.
	text   bool
	parser *value.Parser
	// A nested column has no parser. It is read from JSON into a batch of its own, in which half a
	// value can be rolled back.
	nested *json.Cell
	own    *column.Batch
}

func newField(index int, target input.Target, dialect *value.Dialect) (f field, err error) {
	t := target.Field.Type
	f = field{source: target.Source, target: index, text: t.Kind == schema.String || t.Kind == schema.Binary}
	if t.Nested() {
		f.own = column.NewBatch([]schema.Field{target.Field})
		f.nested, err = json.NewCell(f.own.Columns[0], dialect)
	} else {
		f.parser, err = value.NewParser(t, target.Pattern, dialect)
	}
	return f, err
}

// append adds one entry: the value or, if it has a problem, a null.
func (f *field) append(node *column.Node, text []byte, null bool) (problem value.Problem) {
	if f.parser != nil {
		if !null {
			problem = f.parser.Append(node.Leaves[0], text)
		}
		if null || problem != "" {
			node.Leaves[0].AppendNull(0)
		}
		return problem
	}
	if !null {
		problem = f.nested.Append(text)
	}
	if null || problem != "" {
		f.own.Rollback()
		f.own.Columns[0].AppendNull(0)
	}
	f.own.EndRow()
	return problem
}

// finish moves a nested column's values to the chunk's batch.
func (f *field) finish(batch *column.Batch) {
	if f.own == nil {
		return
	}
	for i, leaf := range batch.Columns[f.target].Leaves {
		leaf.AppendRows(f.own.Leaves[i], 0, f.own.Rows)
	}
	f.own.Reset()
}

// plainCells counts the first cells that have no escape or formula to decode.
func (s *rowSplitter) plainCells(cells []cell) int {
	if !s.escape && !s.excelText {
		return len(cells)
	}
	for i, c := range cells {
		if text := s.data[c.Start:c.End]; s.escape && bytes.IndexByte(text, '\\') >= 0 || s.excelText && hasPrefix(text, "=") {
			return i
		}
	}
	return len(cells)
}

// appendTextRun adds strings for as long as they are quoted, or neither padded nor null, and counts them.
func (s *rowSplitter) appendTextRun(v *column.Vector, cells []cell) int {
	count, size := sureTexts(s.data, cells, s.quote, s.reader.dialect)
	value.AppendTexts(v, s.data, cells[:count], size, s.quote)
	return count
}

func sureTexts(data []byte, cells []cell, quote byte, dialect *value.Dialect) (count, size int) {
	for i, c := range cells {
		text := data[c.Start:c.End]
		if (len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' || dialect.MayBeNull(text)) && (c.Start == 0 || data[c.Start-1] != quote) {
			return i, size
		}
		size += len(text)
	}
	return len(cells), size
}
