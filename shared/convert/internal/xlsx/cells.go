package xlsx

import (
	"bytes"
	"fmt"
	"io"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// stream reads a sheet's XML.
type stream struct {
	*scanner
	body   io.Closer
	out    sheet.Writer
	ranges sheet.Ranges
	// unsure means that the workbook does not say that it was calculated.
	unsure bool
	inData bool
	// following is the place of a cell that does not give its own.
	following sheet.Place
	kind      []byte
	value     []byte
}

func (s *stream) Ranges() *sheet.Ranges { return &s.ranges }

func (s *stream) Close() { _ = s.body.Close() } // It was only read.

func (s *stream) Read(to *sheet.Cells) (more bool, err error) {
	s.out.Cells = to
	for until := to.Size() + sheet.Step; to.Size() < until && err == nil; {
		var taken bool
		if taken, err = s.plainCell(); taken {
			continue
		}
		switch found := s.next(); {
		case found == noToken:
			return false, s.err
		case found != startTag && found != endTag:
		case string(s.name) == "sheetData":
			s.inData = found == startTag
		case found == endTag:
		case s.inData && string(s.name) == "c":
			err = s.cell()
		case s.inData && string(s.name) == "row":
			err = s.row()
		case string(s.name) == "mergeCell":
			if cells, valid := readRange(s.attribute("ref")); valid {
				err = s.ranges.Merge(cells)
			}
		}
	}
	return true, err
}

var errRows = input.Refuse("the sheet is past the limit of %d rows", sheet.MaxRows)

func (s *stream) row() error {
	number := int(s.following.Row) + 1
	if written := s.attribute("r"); len(written) > 0 {
		if number = readNumber(written); number < 1 {
			return sheet.Damaged("a row has the number " + input.Quote(written))
		}
	}
	if number > sheet.MaxRows {
		return errRows
	}
	s.following = sheet.Place{Row: int32(number)}
	return nil
}

// cellHash is the scanner's hash of the name c.
const cellHash = 'c'

// plainCell is a short cut through next and cell for <c r="B7" s="1" t="s">, which is how every
// spreadsheet starts nearly every cell, and for what mostly follows.
func (s *stream) plainCell() (taken bool, _ error) {
	const room = 128
	if len(s.data)-s.at < room || !s.inData || s.empty {
		return false, nil
	}
	b := (*[room]byte)(s.data[s.at:])
	if string(b[:6]) != `<c r="` {
		return false, nil
	}
	at, column, row, style := 6, 0, 0, 0
	for ; at < 9 && b[at]-'A' < 26; at++ {
		column = 26*column + int(b[at]-'A') + 1
	}
	for ; at < 16 && b[at]-'0' < 10; at++ {
		row = 10*row + int(b[at]-'0')
	}
	if string(b[at:at+5]) == `" s="` {
		for at += 5; at < 28 && b[at]-'0' < 10; at++ {
			style = 10*style + int(b[at]-'0')
		}
	}
	var kind []byte
	if string(b[at:at+5]) == `" t="` {
		start := at + 5
		for at = start; at < 48 && b[at] >= 'A'; at++ {
		}
		kind = b[start:at]
	}
	empty := string(b[at:at+3]) == `"/>`
	if !empty && string(b[at:at+2]) != `">` || uint(column-1) >= sheet.MaxColumns || uint(row-1) >= sheet.MaxRows {
		return false, nil
	}
	s.out.Place, s.out.Style, s.out.Unsure = sheet.Place{Row: int32(row), Column: uint16(column - 1)}, style, false
	s.following = sheet.Place{Row: int32(row), Column: uint16(column)}
	at += 2
	if empty {
		s.at += at + 1
		return true, nil
	}
	if string(b[at:at+3]) == "<v>" {
		end := at + 3
		for ; end < room-8 && b[end] > '&' && b[end] != '<'; end++ {
		}
		if string(b[end:end+8]) == "</v></c>" && end > at+3 {
			s.at += end + 8
			return true, s.write(kind, b[at+3:end])
		}
	}
	s.at += at
	if rest, inline := bytes.CutPrefix(s.data[s.at:], []byte("<is><t>")); inline {
		const ending = "</t></is></c>"
		if end := bytes.IndexByte(rest, '<'); end >= 0 && bytes.HasPrefix(rest[end:], []byte(ending)) {
			s.at, s.value = len(s.data)-len(rest)+end+len(ending), appendDecoded(s.value[:0], rest[:end], true)
			return true, s.write([]byte("str"), s.value)
		}
	}
	s.open = append(s.open, cellHash)
	return true, s.content(kind)
}

// cell reads the element that has just started.
func (s *stream) cell() error {
	place := s.following
	if written := s.attribute("r"); len(written) > 0 {
		var valid bool
		if place, valid = readPlace(written, place.Row); place.Row > sheet.MaxRows {
			return errRows
		} else if !valid {
			return sheet.Damaged("a cell has the place " + input.Quote(written))
		}
	}
	if place.Row == 0 || place.Column >= sheet.MaxColumns {
		return sheet.Damaged(fmt.Sprintf("a cell of row %d lies outside the sheet", place.Row))
	}
	s.following = sheet.Place{Row: place.Row, Column: place.Column + 1}
	s.out.Place, s.out.Style = place, max(0, readNumber(s.attribute("s")))
	return s.content(s.attribute("t"))
}

// content reads what is inside a cell whose attribute t is kind.
func (s *stream) content(kind []byte) error {
	s.kind, s.value = append(s.kind[:0], kind...), s.value[:0]
	formula, stored, inline := false, false, false
	for depth := len(s.open); s.child(depth); {
		switch string(s.name) {
		case "f":
			formula = true
		case "v":
			if !inline {
				s.value = s.appendContent(s.value[:0])
				// A formula whose result is "" has the type of a text.
				stored = len(s.value) > 0 || string(s.kind) == "str"
			}
		case "is":
			s.kind, s.value, stored, inline = append(s.kind[:0], "str"...), s.appendRich(s.value[:0]), true, true
		}
	}
	switch s.out.Unsure = formula && s.unsure; {
	case s.err != nil:
		return s.err
	case stored:
		return s.write(s.kind, s.value)
	case formula:
		s.out.Uncalculated()
	}
	return nil
}

// write takes a value that has the type which the attribute t gives.
func (s *stream) write(kind, value []byte) error {
	switch string(kind) {
	case "", "n":
		if value[0] > ' ' || len(bytes.TrimSpace(value)) > 0 {
			s.out.Number(value)
		}
	case "s":
		return s.out.Shared(readNumber(bytes.TrimSpace(value)))
	case "str", "inlineStr":
		text, err := unescape(value)
		s.out.Text(text)
		return err
	case "d":
		s.out.ISO(bytes.TrimSpace(value))
	case "b":
		if truth, err := strconv.ParseBool(string(bytes.TrimSpace(value))); err == nil {
			s.out.Boolean(truth)
		} else {
			s.out.Error(sheet.OtherError)
		}
	case "e":
		s.out.Error(input.Clip(value, 32))
	default:
		s.out.Error(sheet.OtherError)
	}
	return nil
}

// readNumber gives -1 for anything but a few digits.
func readNumber(digits []byte) (number int) {
	if len(digits) == 0 || len(digits) > 9 {
		return -1
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return -1
		}
		number = 10*number + int(c-'0')
	}
	return number
}

// readPlace reads B7. Some programs leave out the row, which is then the given one.
func readPlace(text []byte, row int32) (_ sheet.Place, valid bool) {
	if bytes.IndexByte(text, '$') >= 0 {
		text = bytes.ReplaceAll(text, []byte("$"), nil)
	}
	column := 0
	for ; len(text) > 0 && (text[0]|0x20)-'a' < 26 && column <= sheet.MaxColumns; text = text[1:] {
		column = 26*column + int((text[0]|0x20)-'a') + 1
	}
	if len(text) > 0 {
		row = int32(readNumber(text))
	}
	return sheet.Place{Row: row, Column: uint16(column - 1)}, 0 < column && column <= sheet.MaxColumns && 0 < row && row <= sheet.MaxRows
}

func readRange(text []byte) (cells sheet.Range, valid bool) {
	first, last, _ := bytes.Cut(text, []byte(":"))
	if cells.First, valid = readPlace(first, 1); valid {
		cells.Last, valid = readPlace(last, sheet.MaxRows)
	}
	return cells, valid
}
