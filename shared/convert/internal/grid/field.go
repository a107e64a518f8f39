package grid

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
	dialect        *value.Dialect
	// text means that any text is a value, so that quotes tell an empty string from a null. double means a double.
	text, double bool
	deciding     bool
	// wordNulls means that the column is no text, and has nulls such as NULL or \N.
	wordNulls bool
	// parsers has one for each of Text, Number and Date, since a cell's own type counts before the column's format.
	parsers [Date + 1]*value.Parser
	// A nested column has none, nor has one at a path. It is read from JSON into a batch of its own, in which half a value can be rolled back.
	nested *json.Cell
	own    *column.Batch
}

func newField(index int, target input.Target, dialect *value.Dialect) (f field, err error) {
	t := target.Field.Type
	f = field{source: target.Source, target: index, dialect: dialect, text: t.Kind == schema.String || t.Kind == schema.Binary, double: t.Kind == schema.Double}
	f.deciding, f.wordNulls = target.Deciding, !f.text && dialect.HasWordNulls()
	if len(target.Path) > 0 {
		f.own, f.text, f.double = column.NewBatch([]schema.Field{target.Field}), false, false
		f.nested, err = json.NewPathCell(f.own, target, dialect)
	} else if t.Nested() {
		f.own = column.NewBatch([]schema.Field{target.Field})
		f.nested, err = json.NewCell(f.own.Columns[0], dialect)
	} else {
		f.parsers[Text], err = value.NewParser(t, target.Pattern, dialect)
	}
	if f.nested != nil {
		f.nested.Sifted = target.Sifted
	}
	return f, err
}

// parserOfRun is nil for cells that have to be looked at one by one.
func (f *field) parserOfRun(kind Kind) *value.Parser {
	if kind == Rounded && !f.double {
		kind = Number
	}
	switch {
	case kind > Date || f.nested != nil:
		return nil
	case f.parsers[kind] != nil:
	case kind == Number:
		f.parsers[kind] = f.parsers[Text].ForNumbers()
	default:
		f.parsers[kind] = f.parsers[Text].ForISO()
	}
	return f.parsers[kind]
}

// append adds one entry: the cell's value or, if it has a problem, a null.
func (f *field) append(node *column.Node, kind Kind, text, data []byte, c Cell) (problem value.Problem) {
	switch {
	case kind == Rounded && f.double, kind == Padded && f.nested == nil && f.parsers[Text].ReadsNumbers() && len(bytes.Trim(text, "0123456789")) > 0:
		kind, text = Number, stored(data, c)
	case kind == Padded:
		kind = Text
	}
	switch {
	case kind >= Failed:
		problem = problems[kind]
	case f.nested == nil:
		problem = f.parserOfRun(kind).Append(node.Leaves[0], text)
	default:
		if problem = f.nested.Append(text); problem == "" {
			f.own.EndRow()
		}
	}
	if problem != "" {
		f.appendNull(node)
	}
	return problem
}

func (f *field) appendNull(node *column.Node) {
	if f.nested == nil {
		node.Leaves[0].AppendNull(0)
		return
	}
	f.own.Rollback()
	f.own.Columns[0].AppendNull(0)
	f.own.EndRow()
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
