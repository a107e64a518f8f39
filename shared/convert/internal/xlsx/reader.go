package xlsx

import (
	"bytes"
	"context"
	stdcsv "encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// reader is one pass over a sheet.
type reader struct {
	input.Reader
	text *text
}

// Open starts a pass over a workbook.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	t, kept := source.Kept.(*text)
	learned := source.Learned()
	// Its numbers are spelled with the decimal mark of the texts beside them, which a pass may have found.
	if point := learned.Spelling.Point(); !kept || t.point != point && t.hasFractions {
		t = &text{point: point}
		source.OnClose(t.spool.Close)
		if err := spellSheet(ctx, source, t); err != nil {
			return nil, err
		}
		source.Kept = t
	}
	if t.hasFractions {
		learned.Spelling.WithOwnNumbers()
	}
	if t.endsInTotals {
		learned.LastRow = &unpack.Ending{Problem: csv.TotalRow}
	}
	// Without a header the declared columns give the width, and a row with more is rejected.
	least := 0
	if header := source.Format.Header; header != nil && !*header {
		least = known.Len()
	}
	asCSV := source.Rendered(t.spool.Size(), func() io.Reader { return t.open(least) })
	format := &asCSV.Format
	format.Delimiter = ","
	// An empty cell is always null. So is a faulty one, for the inference: its row is rejected here.
	format.NullValues = append(slices.Clone(format.NullValues), "")
	for _, fault := range faults {
		format.NullValues = append(format.NullValues, fault+faulty)
	}
	inner, err := csv.Open(ctx, asCSV, known)
	if err != nil {
		return nil, err
	}
	return &reader{Reader: inner, text: t}, nil
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	inner, err := r.Reader.NewDecoder(plan)
	return &decoder{Decoder: inner, reader: r, plan: plan}, err
}

// decoder numbers rows as the sheet does, and rejects those with a faulty cell.
type decoder struct {
	input.Decoder
	reader *reader
	plan   *input.Plan
}

func (d *decoder) Decode(c *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	if err := d.Decoder.Decode(c, batch, rows); err != nil {
		return err
	}
	if bytes.Contains(c.Data, []byte(faulty)) {
		d.rejectFaulty(batch, rows)
	}
	if t := d.reader.text; len(t.tall) > 0 {
		rows.Renumber(func(row *input.Row) {
			row.Line = t.rowAt(row.Line)
			row.ID = row.Line
		})
	}
	return nil
}

func (d *decoder) rejectFaulty(batch *column.Batch, rows *input.Rows) {
	isFaulty := func(row input.Row) bool { return bytes.Contains(row.Raw, []byte(faulty)) }
	for i, bad := range rows.Bad {
		if isFaulty(bad.Row) {
			rows.Bad[i] = d.fault(bad.Row)
		}
	}
	var dropped []int
	for i, row := range rows.Good {
		if isFaulty(row) {
			dropped, rows.Bad = append(dropped, i), append(rows.Bad, d.fault(row))
		}
	}
	batch.Drop(dropped)
	rows.Good = slices.DeleteFunc(rows.Good, isFaulty)
	rows.SortBad()
}

const (
	isError      value.Problem = "is an error of a formula: mend it, or list it in format.null_values if it means that there is no value"
	isUnreckoned value.Problem = "is a formula without a stored result: open the workbook in Excel or LibreOffice, and save it"
	isNoDate     value.Problem = "is a date before 1900, after 9999, or on 29 February 1900"
)

// fault names the row's first faulty cell.
func (d *decoder) fault(row input.Row) input.Fault {
	cells, _ := stdcsv.NewReader(bytes.NewReader(row.Raw)).Read() // The row was written here.
	at := max(0, slices.IndexFunc(cells, func(cell string) bool { return strings.Contains(cell, faulty) }))
	text := strings.ReplaceAll(cells[at], faulty, "")
	row.Raw = bytes.ReplaceAll(row.Raw, []byte(faulty), nil)
	fault := input.Fault{Row: row, Column: input.Snake("", at), Value: []byte(text), Problem: isError}
	if header := d.reader.Header(); at < len(header) {
		fault.Column = input.Snake(header[at], at)
	}
	if i := slices.IndexFunc(d.plan.Columns, func(t input.Target) bool { return t.Source == at }); i >= 0 {
		fault.Column = d.plan.Columns[i].Field.Name
	}
	switch text {
	case noResult:
		fault.Problem = isUnreckoned
	case noDate:
		fault.Problem = isNoDate
	}
	return fault
}
