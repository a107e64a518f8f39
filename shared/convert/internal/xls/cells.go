package xls

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// stream reads a sheet's records.
type stream struct {
	*records
	book   *book
	out    sheet.Writer
	ranges sheet.Ranges
	// depth counts the sheet, and the charts in it, that have begun and not ended.
	depth int
	// waiting means that the last cell is a formula whose text is still to come.
	waiting bool
}

func (b *book) open(ctx context.Context, start, size int64) (sheet.Stream, error) {
	if size > sheet.MaxSize {
		return nil, input.Refuse("the sheet is past the limit of %d MiB unpacked: %s", sheet.MaxSize>>20, sheet.Split)
	}
	s := &stream{records: newRecords(ctx, io.NewSectionReader(&b.content, start, size)), book: b, out: b.out, depth: 1}
	if s.next() != recordBOF {
		return nil, cmp.Or(s.err, sheet.Damaged("a sheet is not where it is listed"))
	}
	return s, nil
}

func (s *stream) Ranges() *sheet.Ranges { return &s.ranges }

func (s *stream) Close() {}

func (s *stream) Read(to *sheet.Cells) (more bool, _ error) {
	s.out.Cells = to
	for until := to.Size() + sheet.Step; to.Size() < until && s.depth > 0 && s.err == nil; {
		switch kind := s.next(); {
		case kind == recordBOF:
			s.depth++
		case kind == recordEOF:
			s.endFormula()
			s.depth--
		case s.depth == 1:
			s.take(kind)
		}
	}
	return s.depth > 0, s.err
}

func (s *stream) take(kind uint16) {
	switch kind {
	case recordLabelSST:
		s.startCell()
		if err := s.out.Shared(int(int32(s.number(4)))); err != nil {
			s.fail(err)
		}
	case recordLabel, recordRString:
		s.startCell()
		s.out.Text(s.string(2))
	case recordNumber:
		s.startCell()
		s.out.Float(math.Float64frombits(s.number(8)))
	case recordRK, recordMulRK:
		s.startCell()
		s.out.Float(unpackNumber(uint32(s.number(4))))
		for kind == recordMulRK && len(s.rest) >= 6 && s.err == nil {
			s.moveTo(uint64(s.out.Column) + 1)
			s.out.Style = int(s.number(2))
			s.out.Float(unpackNumber(uint32(s.number(4))))
		}
	case recordBoolErr:
		s.startCell()
		value := s.number(1)
		s.booleanOrError(value, s.number(1) != 0)
	case recordFormula:
		s.startCell()
		s.formula()
	case recordString:
		if s.waiting {
			s.waiting = false
			s.out.Text(s.string(2))
		}
	case recordMergeCells:
		for count := s.number(2); count > 0 && s.err == nil; count-- {
			top, bottom, left, right := int32(s.number(2))+1, int32(s.number(2))+1, uint16(s.number(2)), uint16(min(s.number(2), sheet.MaxColumns-1))
			if err := s.ranges.Merge(sheet.Range{First: sheet.Place{Row: top, Column: left}, Last: sheet.Place{Row: bottom, Column: right}}); err != nil {
				s.fail(err)
			}
		}
	}
}

func (s *stream) startCell() {
	s.endFormula()
	s.out.Row = int32(s.number(2)) + 1
	s.moveTo(s.number(2))
	s.out.Style, s.out.Unsure = int(s.number(2)), false
}

func (s *stream) moveTo(column uint64) {
	s.out.Column = uint16(column)
	if column >= sheet.MaxColumns {
		s.fail(sheet.Damaged(fmt.Sprintf("a cell of row %d lies outside the sheet", s.out.Row)))
	}
}

// unpackNumber reads an RK, which has an integer or the start of a double, perhaps in hundredths.
func unpackNumber(packed uint32) float64 {
	const hundredths, integer = 1, 2
	number := math.Float64frombits(uint64(packed&^3) << 32)
	if packed&integer != 0 {
		number = float64(int32(packed) >> 2)
	}
	if packed&hundredths != 0 {
		number /= 100
	}
	return number
}

var errorTexts = map[uint64]string{0x00: "#NULL!", 0x07: "#DIV/0!", 0x0f: "#VALUE!", 0x17: "#REF!", 0x1d: "#NAME?", 0x24: "#NUM!", 0x2a: "#N/A"}

func (s *stream) booleanOrError(value uint64, isError bool) {
	if isError {
		s.out.Error(cmp.Or(errorTexts[value], sheet.OtherError))
	} else {
		s.out.Boolean(value != 0)
	}
}

func (s *stream) formula() {
	const text, boolean, failure = 0, 1, 2
	// xlwt gives every formula an empty text, with or without a stray byte. Apache POI, which stores
	// that only as a real result, sets a flag, and a spreadsheet fills the four bytes after those.
	const emptyText, strayByte = 0xffff_0000_0000_0003, 0xff00
	result := s.number(8)
	flags, chain := s.number(2), s.number(4)
	switch s.out.Unsure = !s.book.calculated; {
	case result>>48 != 0xffff:
		s.out.Float(math.Float64frombits(result))
	case s.out.Unsure && (result == emptyText|strayByte || result == emptyText && flags == 0 && chain == 0):
		s.out.Uncalculated()
	case byte(result) == text:
		s.waiting = true
	case byte(result) == boolean, byte(result) == failure:
		s.booleanOrError(result>>16&0xff, byte(result) == failure)
	}
}

func (s *stream) endFormula() {
	if s.waiting {
		s.waiting = false
		s.out.Uncalculated()
	}
}
