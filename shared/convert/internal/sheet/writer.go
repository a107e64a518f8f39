package sheet

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
)

// Writer makes cells of the values that a workbook stores.
type Writer struct {
	*Cells
	Looks    []Look
	Texts    *Texts
	Calendar Calendar

	// These describe the next cell. Unsure marks a formula of a workbook that may never have been calculated.
	Place
	Style  int
	Unsure bool
}

// add makes a cell of what has been put in Data from start on.
func (w *Writer) add(kind grid.Kind, start int) {
	cell := Cell{Cell: grid.Cell{Start: uint32(start), End: uint32(len(w.Data))}, Place: w.Place, Kind: kind}
	if w.Unsure && kind != grid.Uncalculated {
		cell.Origin = Calculated
	}
	if start < len(w.Data) {
		w.List = append(w.List, cell)
	}
}

func (w *Writer) word(kind grid.Kind, text string) {
	w.Data = append(w.Data, text...)
	w.add(kind, len(w.Data)-len(text))
}

// Text takes UTF-8.
func (w *Writer) Text(text []byte) {
	w.Data = append(w.Data, text...)
	w.add(grid.Text, len(w.Data)-len(text))
}

// Shared takes the number of one of the Texts.
func (w *Writer) Shared(number int) (err error) {
	if number < 0 || number >= len(w.Texts.ends) {
		return Damaged(fmt.Sprintf("a text of row %d is missing", w.Row))
	}
	start := len(w.Data)
	w.Data, err = w.Texts.appendText(w.Data, number)
	w.add(grid.Text, start)
	return err
}

// Boolean is spelled as a spreadsheet shows it.
func (w *Writer) Boolean(truth bool) {
	if truth {
		w.word(grid.Text, "TRUE")
	} else {
		w.word(grid.Text, "FALSE")
	}
}

// OtherError stands for a value that is none of its cell's type.
const OtherError = "#ERROR!"

// Error takes a text such as #DIV/0!.
func (w *Writer) Error(text string) { w.word(grid.Failed, text) }

// Uncalculated takes a formula that has no result.
func (w *Writer) Uncalculated() { w.word(grid.Uncalculated, "=…") }

func (w *Writer) look() *Look {
	if uint(w.Style) < uint(len(w.Looks)) {
		return &w.Looks[w.Style]
	}
	return &plainLook
}

var plainLook Look

// shownDigits are those that a spreadsheet shows. The rest is the noise of binary fractions.
const shownDigits = 15

// Number takes a number in decimal.
func (w *Writer) Number(stored []byte) {
	if as := w.look().as; as <= asCode && !w.Unsure {
		if text := plain(stored); text != nil {
			w.Data = append(w.Data, text...)
			w.addNumber(len(w.Data) - len(text))
			return
		}
	}
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(stored)), 64)
	if err != nil {
		number = math.NaN()
	}
	w.Float(number)
}

// plain gives a number that needs no rounding, without the zeros at the end of its fraction, or nil.
// Excel writes no long integer unless it is exact, and another program means every digit of it.
func plain(stored []byte) []byte {
	digits, point := stored, -1
	if len(digits) > 1 && digits[0] == '-' {
		digits = digits[1:]
	}
	for i, c := range digits {
		if c == '.' && point < 0 {
			point = i
		} else if c-'0' > 9 {
			return nil
		}
	}
	switch {
	case len(digits) == 0 || point == 0 || digits[0] == '0' && point != 1 && len(stored) > 1:
		return nil
	case point < 0:
		return stored
	case len(digits) > shownDigits+1:
		return nil
	case digits[len(digits)-1] <= '0':
		if stored = bytes.TrimSuffix(bytes.TrimRight(stored, "0"), []byte(".")); string(stored) == "-0" {
			return nil
		}
	}
	return stored
}

// Float takes a number in binary.
func (w *Writer) Float(number float64) {
	start := len(w.Data)
	switch as, size := w.look().as, math.Abs(number); {
	case math.IsNaN(number) || math.IsInf(number, 0):
		w.Error(OtherError)
	case as > asCode:
		w.serial(number, as)
	case size < 1e15 && number == math.Trunc(number):
		w.Data = strconv.AppendInt(w.Data, int64(number), 10)
		w.addNumber(start)
	case size >= 1e15 && size < 1e30:
		// Such a number is an id more often than the result of a calculation.
		w.Data = appendShortest(w.Data, math.Round(number))
		w.addNumber(start)
	default:
		w.fraction(number)
	}
	if w.Unsure && number == 0 {
		w.List[len(w.List)-1].Origin = Placeholder
	}
}

func appendShortest(to []byte, number float64) []byte {
	if size := math.Abs(number); size < 1e-15 || size >= 1e30 {
		return strconv.AppendFloat(to, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(to, number, 'f', -1, 64)
}

func (w *Writer) fraction(number float64) {
	var room, other [48]byte
	exact, start := appendShortest(room[:0], number), len(w.Data)
	rounded := number
	if len(exact) > shownDigits+1 {
		if near, err := strconv.ParseFloat(string(strconv.AppendFloat(other[:0], number, 'e', shownDigits-1, 64)), 64); err == nil {
			rounded = near
		}
	}
	if rounded == number {
		w.Data = append(w.Data, exact...)
		w.add(grid.Number, start)
		return
	}
	w.Data = appendShortest(w.Data, rounded)
	w.add(grid.Rounded, start)
	w.Data = grid.AppendStored(w.Data, exact)
}

// addNumber is add for a number, which its format may make a code.
func (w *Writer) addNumber(start int) {
	look, digits := w.look(), w.Data[start:]
	if look.as != asCode || len(digits) > 30 || bytes.ContainsAny(digits, "-.") {
		w.add(grid.Number, start)
		return
	}
	var room [32]byte
	digits = append(room[:0], digits...)
	number, _ := strconv.ParseFloat(string(digits), 64) // They are digits.
	if i := slices.IndexFunc(look.masks, func(m mask) bool { return m.takes(number) }); i >= 0 {
		w.Data = look.masks[i].fill(w.Data[:start], digits)
	}
	w.add(grid.Padded, start)
	w.Data = grid.AppendStored(w.Data, digits)
}
