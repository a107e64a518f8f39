package xlsx

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// excelize's row iterator gives each cell's value, but not its type or style, and passes over XML
// that it cannot read as if the sheet had ended. So the tags are looked at here too, ahead of it.

const (
	maxSharedStrings = 4_000_000
	maxDepth         = 32
)

// mark is what a cell's tags say of its value.
type mark struct {
	// column counts from 1, and kind is the attribute t.
	column, style int
	kind          string
	// filled means that there is a value other than "", and stored that a formula has its result.
	filled, formula, stored bool
	// shared is the number of a shared string.
	shared int
}

// markedRow has the cells with a value or a formula.
type markedRow struct {
	number int
	marks  []mark
}

// tags reads a part's XML, within limits.
type tags struct {
	*xml.Decoder
	body  io.ReadCloser
	depth int
	// unbroken counts the bytes since the last row or string began.
	unbroken int
}

func (b *book) tags(part *zip.File) (*tags, error) {
	body, err := b.Read(part)
	if err != nil {
		return nil, err
	}
	t := &tags{body: body}
	t.Decoder = xml.NewDecoder(bufio.NewReaderSize(t, 32<<10))
	return t, nil
}

func (t *tags) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if t.unbroken += n; t.unbroken > input.MaxRecord {
		return 0, input.Refuse("a row or text of the workbook is past the limit of %d MiB on a record", input.MaxRecord>>20)
	}
	return n, err
}

// next gives nil at the end.
func (t *tags) next() (xml.Token, error) {
	token, err := t.Token()
	switch token.(type) {
	case xml.StartElement:
		if t.depth++; t.depth > maxDepth {
			return nil, input.Refuse("the workbook's XML is past the limit of %d levels of nesting", maxDepth)
		}
	case xml.EndElement:
		t.depth--
	}
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return nil, nil
	}
	return token, err
}

// sharedStrings says of each shared string whether it has text.
func (b *book) sharedStrings() (filled []bool, _ error) {
	if b.parts[stringsPart] == nil {
		return nil, nil
	}
	t, err := b.tags(b.parts[stringsPart])
	if err != nil {
		return nil, err
	}
	defer t.body.Close()
	for inText, phonetic := false, false; ; {
		token, err := t.next()
		if err != nil {
			return nil, b.Blame(err)
		}
		switch token := token.(type) {
		case nil:
			return filled, nil
		case xml.StartElement:
			inText, phonetic = token.Name.Local == "t", phonetic || token.Name.Local == "rPh"
			if token.Name.Local == "si" {
				filled, phonetic, t.unbroken = append(filled, false), false, 0
			}
			if len(filled) > maxSharedStrings {
				return nil, input.Refuse("the workbook is past the limit of %d different texts: split it, or send CSV", maxSharedStrings)
			}
		case xml.EndElement:
			inText = false
		case xml.CharData:
			if inText && !phonetic && len(token) > 0 && len(filled) > 0 {
				filled[len(filled)-1] = true
			}
		}
	}
}

var errHasData = errors.New("the sheet has data")

func (b *book) hasData(ctx context.Context, s sheet) (bool, error) {
	err := b.markRows(ctx, s, func(markedRow) error { return errHasData })
	if errors.Is(err, errHasData) {
		return true, nil
	}
	return false, err
}

// markRows gives each row that has a value or a formula, once the next has begun or the sheet has
// ended: excelize reads as far as that.
func (b *book) markRows(ctx context.Context, s sheet, yield func(markedRow) error) error {
	t, err := b.tags(s.part)
	if err != nil {
		return err
	}
	defer t.body.Close()
	var m marker
	for {
		token, err := t.next()
		if err != nil {
			return b.Blame(err)
		}
		start, _ := token.(xml.StartElement)
		if token == nil || start.Name.Local == "row" && m.inData {
			if t.unbroken, err = 0, ctx.Err(); err == nil && len(m.row.marks) > 0 {
				err = yield(m.row)
			}
			if err != nil || token == nil {
				return err
			}
		}
		if err := m.take(token); err != nil {
			return b.Blame(err)
		}
	}
}

// marker follows the tags of a sheet.
type marker struct {
	row  markedRow
	cell mark
	// in is the element whose text comes next.
	in     string
	inData bool
}

var errOrder = errors.New("its rows or cells are out of order")

func (m *marker) take(token xml.Token) (err error) {
	switch token := token.(type) {
	case xml.StartElement:
		m.in = token.Name.Local
		switch m.inData = m.inData || m.in == "sheetData"; {
		case !m.inData:
		case m.in == "row":
			return m.startRow(token.Attr)
		case m.in == "c":
			return m.startCell(token.Attr)
		case m.in == "f":
			m.cell.formula = true
		case m.in == "v", m.in == "is":
			// A formula whose result is "" has the type of a text.
			m.cell.stored = m.cell.kind == "str" || m.in == "is"
		}
	case xml.CharData:
		if m.inData && len(token) > 0 && (m.in == "v" || m.in == "t") {
			if m.cell.filled, m.cell.stored = true, true; m.cell.kind == "s" {
				m.cell.shared, err = strconv.Atoi(strings.TrimSpace(string(token)))
			}
		}
	case xml.EndElement:
		m.in, m.inData = "", m.inData && token.Name.Local != "sheetData"
		if m.inData && token.Name.Local == "c" && (m.cell.filled || m.cell.formula) {
			if m.cell.column > input.MaxColumns {
				return input.Refuse("row %d is past the limit of %d columns", m.row.number, input.MaxColumns)
			}
			m.row.marks = append(m.row.marks, m.cell)
		}
	}
	return err
}

func (m *marker) startRow(attributes []xml.Attr) (err error) {
	before := m.row
	m.row, m.cell = markedRow{number: before.number + 1, marks: make([]mark, 0, len(before.marks))}, mark{}
	for _, a := range attributes {
		if a.Name.Local == "r" {
			m.row.number, err = strconv.Atoi(a.Value)
		}
	}
	switch {
	case err != nil || m.row.number <= before.number:
		return errOrder
	case m.row.number > excelize.TotalRows:
		return input.Refuse("the sheet is past the limit of %d rows", excelize.TotalRows)
	}
	return nil
}

func (m *marker) startCell(attributes []xml.Attr) (err error) {
	before := m.cell.column
	m.cell = mark{column: before + 1}
	for i := 0; i < len(attributes) && err == nil; i++ {
		switch a := attributes[i]; a.Name.Local {
		case "r":
			m.cell.column, _, err = excelize.CellNameToCoordinates(a.Value)
		case "s":
			m.cell.style, err = strconv.Atoi(a.Value)
		case "t":
			m.cell.kind = a.Value
		}
	}
	if err == nil && (m.cell.column <= before || m.row.number == 0) {
		return errOrder
	}
	return err
}
