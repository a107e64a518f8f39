package workbook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// maxCells bounds the rows that have a value times the columns.
const maxCells = 200_000_000

// reader is one pass over a sheet.
type reader struct {
	*grid.Table
	// ctx is that of the pass, since Next takes none.
	ctx      context.Context
	book     *book
	rows     *rows
	recorder recorder
	columns
	// totals are the rows that the sheet marks so, unless the flow has said that they are rows.
	totals map[int32]bool
	// trailer is nil without format.trailer, and once it has been taken off.
	trailer *unpack.Trailer
	// noTable is the refusal of a sheet that has each row in one cell.
	noTable   error
	cells     int64
	splitters []*splitter
}

// read starts a pass over the chosen sheet.
func (b *book) read(ctx context.Context, source *unpack.Source, known *input.Names) (*reader, error) {
	learned := source.Learned()
	found, seen := learned.Own.(*facts)
	if !seen {
		found = new(facts)
		learned.Own = found
	}
	for {
		r := &reader{ctx: ctx, book: b}
		var err error
		if r.Table, err = grid.New(source, known, r); err != nil {
			return nil, err
		}
		if err := r.openStream(); err != nil {
			return nil, err
		}
		if r.rows, err = newRows(&r.recorder, found, sieve{skipRows: r.Format.SkipRows, trim: r.Format.Trim}); err != nil {
			return nil, err
		}
		// What would end the pass at its start may come of cells that only the end shows to be hidden, or out of order.
		if err = r.readHead(); !r.rows.ended && !found.whole && (input.Reason(err) != "" || err == nil && !r.isPlain()) {
			err, r.rows.stale = r.rows.drain(), true
			if err != nil {
				r.Close()
				return nil, err
			}
		}
		if err == nil && !r.rows.stale {
			return r, nil
		}
		r.Close()
		if !r.rows.stale || r.rows.err != nil {
			return nil, err
		}
	}
}

// openStream records the sheet's start, since it is not yet known whether the pass is a survey. A
// member is opened afresh for each pass, and has no use for that.
func (r *reader) openStream() (err error) {
	if r.book.tape.whole {
		r.recorder.Stream = r.book.tape.play()
		return nil
	}
	if r.Source.Stored() {
		r.recorder.tape = &r.book.tape
	}
	r.recorder.Stream, err = r.book.chosen.Open(r.ctx)
	return err
}

func (r *reader) readHead() (err error) {
	r.totals = map[int32]bool{}
	for _, cells := range r.rows.stream.Ranges().Totals {
		r.totals[cells.First.Row] = !r.Decided(question.SkipFooter)
	}
	if r.trailer, err = r.Source.Trailer(); err != nil {
		return err
	}
	if err := r.rows.fillSample(grid.SampleRecords); err != nil || r.rows.stale {
		return err
	}
	r.columns, r.Top = r.rows.columns(r.Format.Header, r.Known), int64(r.Format.SkipRows)+1
	if r.width > input.MaxColumns && (r.HasHeader() || r.Known.Len() == 0) {
		return input.Refuse("the sheet is past the limit of %d columns", input.MaxColumns)
	}
	if !r.HasHeader() && r.Known.Len() > 0 {
		r.width, r.places = r.Known.Len(), make([]int, r.Known.Len())
		for i := range r.places {
			r.places[i] = i
		}
	}
	if err := r.takeTrailer(); err != nil {
		return err
	}
	s := r.rows.sample(r.columns, grid.SampleRecords)
	switch {
	case len(s.Records) == 0 && r.Format.Sheet+r.Format.Sheets+r.Format.Trailer == "" && r.Format.SkipRows == 0:
		return errNoData
	case len(s.Records) == 0:
		return input.Refuse("the sheet has no header and no row, apart from what format.skip_rows and format.trailer leave out")
	case r.HasHeader():
		s.FindHeader(r.Known)
	}
	if r.book.warning != "" {
		r.Warnings = append(r.Warnings, r.book.warning)
	}
	rows, end, err := r.TakeHeader(s)
	if err != nil || !r.HasHeader() {
		return err
	}
	r.noteStrays(end)
	r.rows.take(end, new(run))
	if asked := r.CheckNames(s); asked != nil {
		return asked
	}
	if r.DoubtHeader(s, rows, r.width) && r.Known.Len() == 0 {
		r.doubtPreamble(s.Records[s.Header], rows)
		r.checkOneColumn(rows)
	}
	return nil
}

// isPlain reports whether nothing in the header will keep the rows from being read.
func (r *reader) isPlain() bool {
	seen := map[string]bool{}
	for _, name := range r.Names {
		if name != "" && (seen[input.Key(name)] || r.Known.Len() > 0 && r.Known.Find(name) < 0) {
			return false
		}
		seen[input.Key(name)] = true
	}
	return r.Named > 0 && len(r.Summary().Questions) == 0
}

// noteStrays warns of those in the first rows. Any below them will get a column.
func (r *reader) noteStrays(rows int) {
	last := r.rows.ahead.row(rows - 1)[0].Row
	if i := slices.IndexFunc(r.strays, func(c sheet.Cell) bool { return c.Row <= last }); i >= 0 {
		c := r.strays[i]
		r.Warnings = append(r.Warnings, fmt.Sprintf("ignored %s in cell %s%d, which lies far from the table and has no value below it",
			input.Quote(r.rows.ahead.Text(c)), sheet.Letters(int(c.Column)), c.Row))
	}
}

// doubtPreamble asks about a header that is more likely a line such as "Account:, 12-345" above the real
// one. In CSV the rows would have too many fields, but a sheet's are all as wide.
func (r *reader) doubtPreamble(header grid.Record, rows []grid.Record) {
	i := slices.IndexFunc(rows, func(row grid.Record) bool { return row.Values > header.Values+1 })
	if i < 0 || r.Format.Header != nil || slices.ContainsFunc(rows[i].Cells, func(text string) bool { return text != "" && !r.CouldBeName(text) }) {
		return
	}
	skip := r.SkipTo(rows[i].Line)
	if r.Ask(question.Ask(question.SkipRows, fmt.Sprintf("line %d would be the header, although line %d has more cells, and only text", header.Line, rows[i].Line),
		question.Set("that has the real names", "format.skip_rows", skip), question.Accept("it is a row", question.SkipRows))) {
		r.Advice = append(r.Advice, input.Setting{Key: "skip_rows", Value: skip})
	}
}

// checkOneColumn finds CSV that was opened with the wrong delimiter, and saved as a workbook.
func (r *reader) checkOneColumn(rows []grid.Record) {
	if r.width != 1 || len(rows) == 0 || r.Format.Header != nil {
		return
	}
	for _, delimiter := range []string{",", ";", "\t", "|"} {
		count := strings.Count(r.Names[0], delimiter)
		if count > 0 && !slices.ContainsFunc(rows, func(row grid.Record) bool { return strings.Count(row.Cells[0], delimiter) < count }) {
			r.noTable = input.Refuse("each row is whole in its first cell, with %q between its values, as when a spreadsheet has opened CSV as one column: "+
				"send the file as it was exported; if it does have one column, set format.header to true", delimiter)
		}
	}
}

// takeTrailer takes off the last row, once the sheet has ended.
func (r *reader) takeTrailer() error {
	a, trailer := &r.rows.ahead, r.trailer
	if trailer == nil || !r.rows.ended || r.rows.stale {
		return nil
	}
	r.trailer = nil
	if len(a.starts) == 0 {
		return trailer.Last(nil)
	}
	last := r.spell(a, len(a.starts)-1)
	a.keep(len(a.starts) - 1)
	r.showTrailer(trailer, a)
	return trailer.Last(last)
}

func (r *reader) showTrailer(trailer *unpack.Trailer, rows *run) {
	for i := 0; trailer.SeeksTwin() && i < len(rows.starts); i++ {
		trailer.Above(r.spell(rows, i))
	}
}

func (r *reader) Close() { r.rows.stream.Close() }

// Next holds back what may turn out to be the trailer, a footer or a total.
func (r *reader) Next(c *input.Chunk, size input.Size) error {
	a, held := &r.rows.ahead, max(r.Format.SkipFooter, grid.MostNotes+1)+2
	if err := r.rows.fill(func() bool {
		return len(a.starts) >= 2*held && (len(a.starts) >= size.Rows+held || len(a.Data)+len(a.List) >= size.Bytes)
	}); err != nil {
		return err
	}
	if err := r.takeTrailer(); err != nil {
		return err
	}
	part, reused := c.Part.(*run)
	if !reused {
		part = new(run)
	}
	count := min(len(a.starts)-held, size.Rows, size.Bytes)
	if c.Part, c.Closing, c.Last = part, nil, r.rows.ended && count >= len(a.starts)-held; c.Last {
		count = len(a.starts)
	}
	r.rows.take(count, part)
	if r.cells += int64(count) * int64(r.width); r.cells > maxCells {
		return input.Refuse("the sheet is past the limit of %d million cells: %s", maxCells/1_000_000, sheet.Split)
	}
	c.Data = part.Data
	if r.trailer != nil {
		r.showTrailer(r.trailer, part)
	}
	if !c.Last || r.rows.stale {
		return nil
	}
	return r.takeEnd(c, part)
}

func (r *reader) marked(part *run, row int) grid.Record {
	record := r.record(part, row)
	record.Marked = r.totals[int32(record.Line)]
	return record
}

func (r *reader) takeEnd(c *input.Chunk, part *run) error {
	footer := max(0, len(part.starts)-r.Format.SkipFooter)
	for row := footer; row < len(part.starts); row++ {
		r.Footer = append(r.Footer, r.marked(part, row))
	}
	part.keep(footer)
	if !r.FindsTotal {
		return nil
	}
	fromEnd := func(yield func(grid.Record) bool) {
		for row := len(part.starts) - 1; row >= 0 && yield(r.marked(part, row)); row-- {
		}
	}
	start, err := r.JudgeEnd(c, fromEnd, func(leaveOut int) (*grid.Sums, error) {
		again, err := r.book.read(r.ctx, r.Source, r.Known)
		if err != nil {
			return nil, err
		}
		defer again.Close()
		again.recorder.stop()
		return again.SumAllBut(r.ctx, leaveOut)
	})
	if start >= 0 {
		part.keep(start)
	}
	return err
}

func (r *reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	if r.noTable != nil {
		return nil, r.noTable
	}
	return r.Table.Survey(ctx, wanted)
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	r.recorder.stop()
	if r.book.calendar == sheet.Mac {
		plan = &input.Plan{Columns: plan.Columns, Names: plan.Names, Dialect: plan.Dialect.From1904()}
	}
	return r.Table.NewDecoder(plan)
}

// Report also leaves the next pass the columns that this one had no place for.
func (r *reader) Report() input.Report {
	report, known := r.Summary(r.doubtFormulas()), r.rows.facts
	report.Again = r.rows.stale
	for _, s := range r.splitters {
		for column := range s.late {
			report.Again = true
			if !slices.Contains(known.late, column) {
				known.late = append(known.late, column)
			}
		}
	}
	return report
}

// doubtFormulas asks about a column whose formulas all have 0 for their result, unless the workbook says that it was calculated.
func (r *reader) doubtFormulas() *question.Question {
	for place := range r.Names {
		var first sheet.Place
		calculated := false
		for _, s := range r.splitters {
			if own := s.formulas[place].placeholder; own.Row > 0 && (first.Row == 0 || own.Row < first.Row) {
				first = own
			}
			calculated = calculated || s.formulas[place].calculated
		}
		if first.Row > 0 && !calculated && r.Takes(place) {
			return question.Ask(question.Formulas, fmt.Sprintf("the formulas of column %s, from row %d on, seem never to have been calculated: "+
				"each has the result 0, and no spreadsheet has saved the workbook", sheet.Letters(int(first.Column)), first.Row),
				question.Answer{If: "they were not", Do: "open the workbook in Excel, or recalculate it in LibreOffice, and save it; or have values sent in place of formulas", Dismiss: true},
				question.Accept("0 is their result", question.Formulas))
		}
	}
	return nil
}
