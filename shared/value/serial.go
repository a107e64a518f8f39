package value

import (
	"bytes"
	"math"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The formats of days since 1900, as spreadsheets count them, and since 1970.
const excelSerial, epochDays = "excel_serial", "epoch_days"

// epochScales has, for each format that counts from 1970, the power of ten that makes its unit a microsecond.
var epochScales = map[string]int{"epoch_seconds": 6, "epoch_millis": 3, "epoch_micros": 0}

const outsideEpoch Problem = "is outside the years 1 to 9999: check whether the column's format should be epoch_seconds, epoch_millis or epoch_micros"

func (p *Parser) appendEpoch(v *column.Vector, text []byte) Problem {
	micros, problem := p.epochMicros(text)
	if problem != "" {
		return problem
	}
	// Read in too small a unit, every time from 1973 to 2286 falls in these months of 1970.
	if micros >= 1e11 && micros < 1e13 && p.epochScale < 6 || micros >= 1e8 && micros < 1e10 && p.epochScale == 0 {
		p.note(sawEarlyEpoch, text)
	} else if micros != 0 {
		p.note(sawUsualEpoch, text)
	}
	if p.typ.Kind != schema.Date {
		v.Ints = append(v.Ints, micros)
		return ""
	}
	// A day is sent as its midnight, in UTC or in the sender's zone.
	if micros%microsInDay != 0 {
		micros += p.clock.offsetAt(floorDiv(micros, microsInSecond)) * microsInSecond
	}
	if micros%microsInDay != 0 {
		return hasTime
	}
	v.Ints = append(v.Ints, micros/microsInDay)
	return ""
}

func (p *Parser) epochMicros(text []byte) (int64, Problem) {
	n := &p.number
	if !n.parse(bytes.TrimSpace(text), p.dialect) {
		return 0, p.mismatch
	}
	n.exponent += p.epochScale
	finer := n.exponent < 0
	if finer {
		if !p.dialect.cut {
			return 0, TooFine
		}
		n.digits, n.exponent = n.digits[:max(0, n.wholeDigits())], 0
	}
	micros, problem := n.integer()
	if finer && n.negative && problem == "" && micros > math.MinInt64 {
		micros-- // Cutting the digits of a time of day makes it earlier.
	}
	if problem != "" || micros < firstDay*microsInDay || micros >= (lastDay+1)*microsInDay {
		return 0, outsideEpoch
	}
	return micros, ""
}

// appendSerial reads a spreadsheet's days. Their fraction is a binary one of a time that was kept
// to the millisecond, so the nearest millisecond is the exact value.
func (p *Parser) appendSerial(v *column.Vector, text []byte) Problem {
	// Spreadsheets count a 29 February 1900, which never was.
	const phantomDay, daysTo1904, daysTo1970, millisInDay = 60, 1462, 25569, 1000 * secondsInDay
	if !p.number.parse(bytes.TrimSpace(text), p.dialect) {
		return p.mismatch
	}
	days, problem := p.number.float(64)
	if p.dialect.from1904 && days >= 0 {
		days += daysTo1904
	}
	if problem != "" || days < 1 || days >= lastDay+daysTo1970+1 {
		return "is outside the years 1900 to 9999, which excel_serial counts"
	}
	millis := int64(math.Round(days * millisInDay))
	if millis/millisInDay == phantomDay {
		return noSuchDate
	} else if millis/millisInDay < phantomDay {
		millis += millisInDay
	}
	micros := (millis - daysTo1970*millisInDay) * 1000
	switch {
	case p.typ.Kind == schema.Timestamp:
		micros, problem = p.clock.settle(micros, false)
	case micros >= (lastDay+1)*microsInDay:
		problem = outsideEras
	case p.typ.Kind == schema.Date && micros%microsInDay != 0:
		problem = hasTime
	case p.typ.Kind == schema.Date:
		micros /= microsInDay
	}
	if problem == "" {
		v.Ints = append(v.Ints, micros)
	}
	return problem
}

// appendDays reads whole days since 1970. A timestamp takes their midnight in the sender's zone, as for any date.
func (p *Parser) appendDays(v *column.Vector, text []byte) Problem {
	if !p.number.parse(bytes.TrimSpace(text), p.dialect) {
		return p.mismatch
	}
	count, problem := p.number.integer()
	switch {
	case problem == notWhole:
		return "is not the whole number of days that epoch_days needs"
	case problem != "" || count < firstDay || count > lastDay:
		return "is outside the years 1 to 9999: check whether the column's format should be epoch_seconds or epoch_millis"
	case p.typ.Kind == schema.Timestamp:
		count, problem = p.clock.settle(count*microsInDay, false)
	case p.typ.Kind == schema.TimestampNTZ:
		count *= microsInDay
	}
	if problem == "" {
		v.Ints = append(v.Ints, count)
	}
	return problem
}

// CountsDaysFrom1970 reports whether a number of days more likely counts from 1970 than from 1900,
// which would put it before 1982.
func CountsDaysFrom1970(number string) bool {
	return !strings.ContainsAny(number, ".,") && (len(number) < 5 || len(number) == 5 && number < "30000")
}

// countedTime names the format under which a number of this size would be a time of our age, if there is one.
func countedTime(text []byte, otherwise Problem) Problem {
	c := cursor{text: bytes.TrimSpace(text)}
	whole := c.run()
	c.text = c.text[whole:]
	if c.take(".,") {
		c.text = c.text[c.run():]
	}
	switch {
	case len(c.text) > 0:
	case whole == 5 && CountsDaysFrom1970(string(bytes.TrimSpace(text))):
		return "is a number: if it counts days since 1970, give the column the format epoch_days; as a spreadsheet counts days (excel_serial), it would be before 1982"
	case whole == 5:
		return "is a number: if it counts days as a spreadsheet does, give the column the format excel_serial"
	case whole == 9, whole == 10:
		return "is a number: if it counts seconds since 1970, give the column the format epoch_seconds"
	case whole == 12, whole == 13:
		return "is a number: if it counts milliseconds since 1970, give the column the format epoch_millis"
	case whole == 15, whole == 16:
		return "is a number: if it counts microseconds since 1970, give the column the format epoch_micros"
	}
	return otherwise
}
