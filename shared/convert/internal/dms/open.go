package dms

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// opName is the header of the column that says what a row does. opField stands for it where files have no header.
const opName, opField = "Op", "_lakedrop_op"

// File is one that is to be read.
type File struct {
	*unpack.Source
	Name string
	// Known finds the table's columns in a header, and InOrder lists those of a file that has none.
	Known   *input.Names
	InOrder []string
	// Keys are the flow's. Without any, the file is only a sample, and may have columns without names.
	Keys []string
}

// OpenTyped starts a pass over a file that names its columns, as Parquet does.
func (f File) OpenTyped(open func() (input.Reader, error)) (input.Reader, error) {
	at, err := placeOf(f.Name)
	if err != nil {
		return nil, err
	}
	inner, err := open()
	if err != nil {
		return nil, err
	}
	return f.wrap(&Reader{Reader: inner, place: at, op: f.findOp(inner.Header(), at)})
}

// OpenCSV starts a pass over a file that may have a header or not, and Op or not.
func (f File) OpenCSV(ctx context.Context) (input.Reader, error) {
	at, err := placeOf(f.Name)
	if err != nil {
		return nil, err
	}
	records, err := csv.Peek(ctx, f.Source)
	if err != nil {
		return nil, err
	}
	if f.Format.Header == nil {
		defer func() { f.Format.Header = nil }()
		f.Format.Header = new(f.hasHeader(records))
	}
	if *f.Format.Header {
		return f.OpenTyped(func() (input.Reader, error) { return csv.Open(ctx, f.Source, f.Known) })
	}
	names, op, err := f.byPosition(records, at)
	if err != nil {
		return nil, err
	}
	inner, err := csv.Open(ctx, f.Source, input.NewNames(names))
	if err != nil {
		return nil, err
	}
	return f.wrap(&Reader{Reader: inner, place: at, op: op, ByPosition: true})
}

func (f File) wrap(r *Reader) (input.Reader, error) {
	if r.op < 0 && !r.fullLoad && !f.Learned().Decided.Has(question.MissingColumns) {
		r.Close()
		return nil, question.Ask(question.MissingColumns, "the file has changes, but no column Op that says which of them are deletions",
			question.Set("its task writes none, under CdcInsertsOnly or CdcInsertsAndUpdates", "accept", "[missing_columns]"),
			question.Answer{If: "it does", Do: "have the file sent as DMS wrote it", Dismiss: true})
	}
	if nested, is := r.Reader.(input.Nested); is {
		return nestedReader{r, nested}, nil
	}
	return r, nil
}

// findOp tells DMS's column from one of the table's own that is called op.
func (f File) findOp(header []string, at place) int {
	if i := slices.Index(header, opName); i >= 0 {
		return i
	}
	if at.fullLoad && f.Known.Find(opName) >= 0 {
		return -1
	}
	return slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(name, opName) })
}

func isOp(text string) bool { return slices.Contains([]string{"I", "U", "D"}, strings.TrimSpace(text)) }

func (f File) hasHeader(records []grid.Record) bool {
	first := records[0].Cells
	if strings.TrimSpace(first[0]) == opName {
		return true
	}
	found := map[int]bool{}
	names := f.Known
	if names.Len() == 0 {
		names = input.NewNames(f.Keys)
	}
	for _, cell := range first {
		if i := names.Find(cell); i >= 0 {
			found[i] = true
		}
	}
	switch {
	case isOp(first[0]):
		return false
	case f.Known.Len() > 0:
		return 2*len(found) > min(len(first), f.Known.Len())
	case len(f.Keys) > 0:
		return len(found) > 0
	}
	// A sample's first line is taken for a row unless it is all words above values.
	words := func(cells []string) bool {
		return !slices.ContainsFunc(cells, func(cell string) bool {
			return cell == "" || strings.ContainsAny(cell[:1], "-0123456789") || strings.Contains(cell, "@")
		})
	}
	return words(first) && (len(records) == 1 || !words(records[1].Cells))
}

// byPosition names the fields of a file without a header. Any doubt refuses it, since a field too many or too few shifts every column.
func (f File) byPosition(records []grid.Record, at place) (names []string, op int, _ error) {
	widths, width, ops, inserts := map[int]int{}, 0, 0, 0
	for _, r := range records {
		if widths[len(r.Cells)]++; widths[len(r.Cells)] > widths[width] {
			width = len(r.Cells)
		}
		if isOp(r.Cells[0]) {
			ops++
		}
		if strings.TrimSpace(r.Cells[0]) == "I" {
			inserts++
		}
	}
	names, hasOp := f.InOrder, ops > 0 || width == len(f.InOrder)+1
	if at.fullLoad {
		hasOp = 2*inserts > len(records)
	}
	values := width
	if hasOp {
		values--
	}
	switch padded := values < len(names) && f.Format.ShortRows == "pad"; {
	case len(names) == 0 && len(f.Keys) > 0:
		return nil, 0, input.Refuse("the file has no header, so the flow has to list the table's columns under columns, in their order and without Op; or turn on the task's AddColumnName")
	case len(names) == 0:
		for i := range values {
			names = append(names, input.Snake("", i))
		}
	case values == len(names) || widths[width-values+len(names)] > 0 && len(records) < 3 || padded:
	case at.fullLoad && width == len(names):
		if hasOp = false; !f.Learned().Decided.Has(question.Header) {
			return nil, 0, question.Ask(question.Header, fmt.Sprintf("the rows start with I, and then have only %d of the %d columns", values, len(names)),
				question.Answer{If: "that is DMS's Op", Do: "list the columns as the file has them, without Op"}, question.Accept("it is the value of the first column", question.Header))
		}
	default:
		return nil, 0, refuseWidth(values, len(names), hasOp)
	}
	if !hasOp {
		return names, -1, nil
	}
	return append([]string{opField}, names...), 0, nil
}

func refuseWidth(values, columns int, hasOp bool) error {
	beside, advice := "", "list the table's columns under columns as the file has them, in their order and without Op"
	if hasOp {
		beside = " beside Op"
	}
	if values == columns+1 {
		advice = "if the task has a TimestampColumnName, declare that as the first column; otherwise " + advice
	}
	return input.Refuse("the file has no header, and its rows have %d fields%s where the flow has %d columns: %s", values, beside, columns, advice)
}
