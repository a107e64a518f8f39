package csv

import (
	"bytes"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
	"github.com/lakedrop/lakedrop/shared/internal/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// field takes one of the file's columns to one of the batch's.
type field struct {
	source int
	// cells has the column's place in each row of the block.
	cells  []cell
	target int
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

// appendTextRun adds strings for as long as they stand in the data as they are, and counts them.
func appendTextRun(v *column.Vector, data []byte, cells []cell, dialect *value.Dialect) int {
	// Copying a fixed size is quicker than finding out how to copy the true one.
	const short, medium = 16, 64
	out, ends := v.Bytes, v.Ends
	for _, c := range cells {
		text := data[c.Start:c.End]
		if isQuoted(data, c) {
			if bytes.IndexByte(text, quote) >= 0 {
				break
			}
		} else if len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' || dialect.MayBeNull(text) {
			break
		}
		at := len(out)
		if at+len(text)+medium > cap(out) {
			out = slices.Grow(out, at+len(text)+medium)
		}
		switch {
		case cap(text) < medium || len(text) > medium:
			copy(out[at:cap(out)], text)
		case len(text) <= short:
			*(*[short]byte)(out[at : at+short]) = [short]byte(text[:short])
		default:
			piece := [medium]byte(text[:medium])
			*(*[medium]byte)(out[at : at+medium]) = piece
		}
		out = out[:at+len(text)]
		ends = append(ends, uint32(len(out)))
	}
	count := len(ends) - len(v.Ends)
	v.Bytes, v.Ends = out, ends
	return count
}
