package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
)

const (
	// maxCells bounds the rows that have a value times the columns up to the last with one.
	maxCells = 200_000_000
	// maxText bounds the sheet as CSV, which shared strings can make far larger than the workbook.
	maxText = 1 << 30
)

// text is a sheet spelled as CSV.
type text struct {
	spool unpack.Spool
	// rows has an entry for each row of the sheet, up to the last with a value.
	rows  []spelled
	width int
	// tall are the rows that take several lines.
	tall []tallRow
	// point is the decimal mark of its numbers.
	point                      byte
	hasFractions, endsInTotals bool
}

// spelled is the size of a row's text, which has no line end and no commas after its last value.
type spelled struct{ bytes, cells int32 }

// tallRow says that from a line on, the rows' numbers are so much less than their lines'.
type tallRow struct{ line, less int64 }

// rowAt gives the number of the row that starts on a line.
func (t *text) rowAt(line int64) int64 {
	if i := sort.Search(len(t.tall), func(i int) bool { return t.tall[i].line > line }); i > 0 {
		return line - t.tall[i-1].less
	}
	return line
}

// open gives the CSV, with every row as wide as the widest, or as least.
func (t *text) open(least int) io.Reader {
	return &padded{in: bufio.NewReaderSize(io.NewSectionReader(&t.spool, 0, t.spool.Size()), 64<<10), rows: t.rows, width: t.width, least: least}
}

type padded struct {
	in           *bufio.Reader
	rows         []spelled
	width, least int
	row          bytes.Buffer
}

func (p *padded) Read(to []byte) (int, error) {
	for p.row.Len() < len(to) && len(p.rows) > 0 {
		row := p.rows[0]
		p.row.Grow(int(row.bytes))
		text := p.row.AvailableBuffer()[:row.bytes]
		if _, err := io.ReadFull(p.in, text); err != nil {
			return 0, err
		}
		p.row.Write(text)
		for cells := int(row.cells); cells > 0 && cells < cmp.Or(p.least, p.width); cells++ {
			p.row.WriteByte(',')
		}
		p.row.WriteByte('\n')
		p.rows = p.rows[1:]
	}
	return p.row.Read(to)
}

// spellSheet reads the workbook's sheet into t.
func spellSheet(ctx context.Context, source *unpack.Source, t *text) error {
	b, err := openBook(ctx, source)
	if err != nil {
		return err
	}
	defer b.close()
	chosen, err := b.choose(ctx, source.Format.Sheet)
	if err != nil {
		return err
	}
	w := &writer{text: t, book: b, skip: source.Format.SkipRows}
	if w.shared, err = b.sharedStrings(); err != nil {
		return err
	}
	// excelize reads up to the first row before it is told to, so that much is checked now.
	if _, err := b.hasData(ctx, chosen); err != nil {
		return err
	}
	file, err := b.open(chosen.part, b.parts[stringsPart])
	if err != nil {
		return err
	}
	defer file.Close()
	if w.values, err = file.Rows(chosen.name); err != nil {
		return b.blameUnlessDisk(err)
	}
	defer w.values.Close()
	if len(w.shared) == 0 {
		b.removeFiles()
	}
	w.speller = speller{looks: looksOf(file), decimalMark: string(t.point), nulls: source.Format.NullValues}
	w.date1904 = file.WorkBook.WorkbookPr != nil && file.WorkBook.WorkbookPr.Date1904

	marked := make(chan markedRow, 64)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(marked)
		return panics.Catch(func() error {
			return b.markRows(ctx, chosen, func(row markedRow) error {
				select {
				case marked <- row:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		})
	})
	group.Go(func() error {
		return panics.Catch(func() error {
			for row := range marked {
				if err := w.write(row); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return err
	}
	t.hasFractions = w.fractions
	t.endsInTotals, err = b.hasTotalsAt(chosen, w.lastFilled)
	return err
}

// writer joins excelize's values to their marks.
type writer struct {
	*text
	speller
	book   *book
	values *excelize.Rows
	shared []bool
	// opened means that excelize has opened all its temporary files.
	opened                   bool
	skip, filled, lastFilled int
	line                     []byte
}

var errLostText = errors.New("a text of the workbook was lost on its way through the temporary disk, which may be full")

func (w *writer) write(row markedRow) error {
	for len(w.rows) < row.number {
		if w.rows = append(w.rows, spelled{}); !w.values.Next() {
			return input.Refuse("the workbook is damaged (row %d cannot be read): send the file again", row.number)
		}
	}
	values, err := w.values.Columns()
	if err != nil {
		return input.Refuse("the workbook is damaged (row %d: %s): send the file again", row.number, input.Quote(err.Error()))
	}
	if row.number <= w.skip {
		return nil
	}
	w.line = w.line[:0]
	cells := 0
	for _, m := range row.marks {
		stored := ""
		if m.column <= len(values) {
			stored = values[m.column-1]
		}
		if err := w.checkShared(m, stored, row.number); err != nil {
			return err
		}
		cell := w.spell(m, stored)
		if cell == "" {
			continue
		}
		for at := max(cells, 1); at < m.column; at++ {
			w.line = append(w.line, ',')
		}
		if w.line, cells = w.appendCell(w.line, cell), m.column; len(w.line) > input.MaxRecord {
			return input.Refuse("row %d is past the limit of %d MiB on a record", row.number, input.MaxRecord>>20)
		}
	}
	return w.add(row.number, cells)
}

func (w *writer) checkShared(m mark, stored string, row int) error {
	switch {
	case m.kind != "s" || !m.filled:
	case m.shared < 0 || m.shared >= len(w.shared):
		return input.Refuse("the workbook is damaged (a text of row %d is missing): send the file again", row)
	case stored == "" && w.shared[m.shared]:
		return errLostText
	case !w.opened:
		w.opened = true
		w.book.removeFiles()
	}
	return nil
}

// add ends the row whose text is in line.
func (w *writer) add(number, cells int) error {
	w.rows[number-1] = spelled{bytes: int32(len(w.line)), cells: int32(cells)}
	if cells > 0 {
		w.lastFilled = number
	}
	w.filled, w.width = w.filled+1, max(w.width, cells)
	if int64(w.filled)*int64(w.width) > maxCells || w.spool.Size() > maxText {
		return input.Refuse("the sheet is past the limit of %d million cells, or %d MiB of text: split it, or send CSV", maxCells/1_000_000, maxText>>20)
	}
	if less := int64(unpack.CountLines(w.line)); less > 0 {
		if len(w.tall) > 0 {
			less += w.tall[len(w.tall)-1].less
		}
		w.tall = append(w.tall, tallRow{line: int64(number) + less + 1, less: less})
	}
	_, err := w.spool.Write(w.line)
	return err
}

// appendCell also quotes what the CSV reader would take for the sign of another dialect.
func (w *writer) appendCell(line []byte, cell string) []byte {
	if !strings.ContainsAny(cell, ",\"\r\n") && (cell != `\N` && cell[0] != '#' || strings.HasSuffix(cell, faulty) || slices.Contains(w.nulls, cell)) {
		return append(line, cell...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}
