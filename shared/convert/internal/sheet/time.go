package sheet

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Calendar says how a workbook counts days. The first three agree from March 1900 on.
type Calendar uint8

const (
	// Excel counts from 1 January 1900, with a 29 February that never was, and has no earlier day.
	// Most programs that write one count it back as Calc does.
	Excel Calendar = iota
	// Calc counts from 30 December 1899.
	Calc
	// XlsxWriter goes on backwards from Excel's first day.
	XlsxWriter
	// Mac counts from 1904.
	Mac
)

// Times are rounded to the millisecond, which is as fine as a spreadsheet's are.
const (
	day = 24 * 60 * 60 * 1000
	// These are the days from 30 December 1899.
	phantomDay, to1904, to1970, firstDay, lastDay = 60, 1462, 25569, -693593, 2958465
	// A number of days that is shown as a time is a duration below this, and otherwise has a date that is hidden.
	longestDuration = 10_000
)

func (w *Writer) noDate() { w.word(grid.NoDate, "#DATE") }

// serial takes a number of days.
func (w *Writer) serial(days float64, as shown) {
	if math.Abs(days) > lastDay+1 {
		w.noDate()
		return
	}
	millis := int64(math.Round(days * day))
	switch {
	case as == asDuration, as == asTime && math.Abs(days) < longestDuration:
		w.duration(millis)
	case w.Calendar == Mac:
		w.date(millis+to1904*day, as)
	case 0 <= millis && millis < day:
		w.noDate() // That is what a formula makes of an empty cell.
	case w.Calendar == Calc, millis >= (phantomDay+1)*day:
		w.date(millis, as)
	case millis >= phantomDay*day, w.Calendar == Excel && millis == -day: // Apache POI stores every date before 1900 as -1.
		w.noDate()
	case millis > 0, w.Calendar == XlsxWriter:
		w.date(millis+day, as)
	default:
		w.date(millis, as)
	}
}

// date takes the time since 30 December 1899.
func (w *Writer) date(millis int64, as shown) {
	if millis < firstDay*day || millis >= (lastDay+1)*day {
		w.noDate()
		return
	}
	start, clock := len(w.Data), (millis-firstDay*day)%day
	year, month, date := time.UnixMilli(millis - to1970*day).UTC().Date()
	w.Data = appendTwo(append(appendTwo(append(appendTwo(appendTwo(w.Data, year/100), year%100), '-'), int(month)), '-'), date)
	if as != asDate || clock != 0 {
		w.Data = appendClock(append(w.Data, ' '), clock)
	}
	w.add(grid.Date, start)
}

func (w *Writer) duration(millis int64) {
	start := len(w.Data)
	if millis < 0 {
		w.Data, millis = append(w.Data, '-'), -millis
	}
	w.Data = appendClock(w.Data, millis)
	w.add(grid.Date, start)
}

func appendTwo(to []byte, n int) []byte { return append(to, byte('0'+n/10), byte('0'+n%10)) }

func appendClock(to []byte, millis int64) []byte {
	seconds := millis / 1000
	if hundreds := seconds / 3600 / 100; hundreds > 0 {
		to = strconv.AppendInt(to, hundreds, 10)
	}
	to = appendTwo(append(appendTwo(append(appendTwo(to, int(seconds/3600%100)), ':'), int(seconds/60%60)), ':'), int(seconds%60))
	if rest := int(millis % 1000); rest != 0 {
		to = bytes.TrimRight(appendTwo(append(to, '.', byte('0'+rest/100)), rest%100), "0")
	}
	return to
}

var (
	isoDuration = lazy.Compile(`^(-?)P(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$`)
	isoClock    = lazy.Compile(`^(-?)()T?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$`)
)

// ISO takes a date, a time or a duration in ISO 8601, as Strict OOXML stores them.
func (w *Writer) ISO(stored []byte) {
	as, layout := w.look().as, "2006-01-02T15:04:05"
	if len(stored) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	if at, err := time.Parse(layout, string(stored)); err == nil {
		millis := at.Round(time.Millisecond).UnixMilli() + to1970*day
		switch {
		case as == asTime && 0 <= millis && millis < 2*day:
			w.duration(millis % day) // Programs put a time of day on either of these days.
		case as <= asCode && layout == time.DateOnly:
			w.date(millis, asDate)
		default:
			w.date(millis, as)
		}
		return
	}
	parts := isoDuration().FindSubmatch(stored)
	if parts == nil {
		parts = isoClock().FindSubmatch(stored)
	}
	if parts == nil {
		// It may have an offset. Its column will say if it is no time.
		w.word(grid.Date, string(bytes.ToValidUTF8(stored, nil)))
		return
	}
	var days float64
	for i, inDay := range []float64{1, 24, 24 * 60, 24 * 60 * 60} {
		count, _ := strconv.ParseFloat(string(parts[2+i]), 64) // A part that is left out counts nothing.
		days += count / inDay
	}
	if len(parts[1]) > 0 {
		days = -days
	}
	w.serial(days, asDuration)
}
