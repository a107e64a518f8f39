package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file has the functions of dates and times. A local time is counted in microseconds, as if it were UTC.

const (
	microDigits    = 6
	microsInSecond = 1_000_000
	microsInMinute = 60 * microsInSecond
	microsInHour   = 60 * microsInMinute
	microsInDay    = 24 * microsInHour
	// mostDays is more than lie between any two dates.
	mostDays = 1 << 22
)

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

func floorMod(a, b int64) int64 { return a - floorDiv(a, b)*b }

func wallClock(local int64) time.Time { return time.UnixMicro(local).UTC() }

func offsetAt(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * microsInSecond
}

// instantOf takes the earlier of a time that occurs twice, and moves one that is skipped forward. For both it is not sure.
func instantOf(local int64, zone *time.Location) (instant int64, sure bool) {
	before, later := offsetAt(local-microsInDay, zone), offsetAt(local+microsInDay, zone)
	early, late := offsetAt(local-before, zone) == before, offsetAt(local-later, zone) == later
	if late && !early {
		return local - later, true
	}
	return local - before, early && (before == later || !late)
}

// local gives an argument of any of the three types as a local time.
func (c *cell) local(k int) int64 {
	switch n := c.int(k); c.args[k].v.Type.Kind {
	case schema.Date:
		return n * microsInDay
	case schema.Timestamp:
		return n + offsetAt(n, c.scope.Zone)
	default:
		return n
	}
}

// putLocal puts a local time as any of the three types. strict refuses to guess where the clocks change.
func (c *cell) putLocal(local int64, zone *time.Location, strict bool) problem {
	switch c.out.Type.Kind {
	case schema.Date:
		return c.putTime(floorDiv(local, microsInDay))
	case schema.TimestampNTZ:
		return c.putTime(local)
	}
	instant, sure := instantOf(local, zone)
	if c.mayNot(strict && !sure) {
		return unclearTime
	}
	return c.putTime(instant)
}

func convertTime(c *cell) problem {
	return c.putLocal(c.local(0), c.scope.Zone, c.args[0].v.Type.Kind != schema.Date)
}

var dateParts = map[string]func(time.Time) int{
	"year": time.Time.Year, "day": time.Time.Day, "dayofmonth": time.Time.Day, "dayofyear": time.Time.YearDay,
	"quarter":    func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":      func(t time.Time) int { return int(t.Month()) },
	"dayofweek":  func(t time.Time) int { return int(t.Weekday()) + 1 },
	"weekday":    sinceMonday,
	"weekofyear": func(t time.Time) int { _, week := t.ISOWeek(); return week },
}

func sinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

func clockPart(unit, above int64) function {
	return simple(schema.Integer, func(c *cell) problem { return c.putInt(floorMod(c.int(0), above) / unit) }, 1, schema.TimestampNTZ)
}

func addingDays(direction int64) function {
	return simple(schema.Date, func(c *cell) problem { return c.putTime(c.int(0) + direction*c.count(1, 0)) }, 2, schema.Date, schema.Long)
}

// plusMonths keeps to the last day of a shorter month.
func plusMonths(local, months int64) int64 {
	year, month, day := wallClock(local).Date()
	last := time.Date(year, month+time.Month(min(max(months, -mostDays/28), mostDays/28))+1, 0, 0, 0, 0, 0, time.UTC)
	return last.AddDate(0, 0, min(day-last.Day(), 0)).UnixMicro() + floorMod(local, microsInDay)
}

func lastDay(c *cell) problem {
	year, month, _ := wallClock(c.local(0)).Date()
	return c.putLocal(time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).UnixMicro(), nil, false)
}

func makeDate(c *cell) problem {
	year, month, day := int(c.count(0, 0)), time.Month(c.count(1, 0)), int(c.count(2, 0))
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if year < 1 || year > 9999 || t.Month() != month || t.Day() != day || t.Year() != year {
		return badArgument
	}
	return c.putLocal(t.UnixMicro(), nil, false)
}

// span is a length of time in months, or else in microseconds.
type span struct{ months, micros int64 }

var intervalUnits = map[string]span{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1}, "week": {micros: 7 * microsInDay}, "day": {micros: microsInDay},
	"hour": {micros: microsInHour}, "minute": {micros: microsInMinute}, "second": {micros: microsInSecond},
}

// shift adds an interval. As in Spark, its whole days are those of the calendar, and the rest is time that passes.
func (b *binder) shift(from, amount term, unit string, back bool) (_ term, err error) {
	by, n := intervalUnits[unit], amount.(constant).value
	if !from.typ().Temporal() || n.Type.Kind != schema.Integer || math.Abs(float64(n.Ints[0])*float64(by.micros)) > mostDays*microsInDay {
		return nil, errors.New("an interval is a whole number that is added to a date or a time, or taken from one")
	}
	count := n.Ints[0]
	if back {
		count = -count
	}
	if from.typ().Kind == schema.Date && by.micros%microsInDay != 0 {
		if from, err = b.cast(from, of(schema.Timestamp), false); err != nil {
			return nil, err
		}
	}
	months, micros := by.months*count, by.micros*count
	return b.fold(&call{t: from.typ(), args: []term{from}, kernel: func(c *cell) problem {
		rest, local := micros%microsInDay, c.local(0)
		local += micros - rest
		if months != 0 {
			local = plusMonths(local, months)
		}
		if c.out.Type.Kind != schema.Timestamp {
			return c.putLocal(local+rest, nil, false)
		}
		return c.putTime(c.near(0, local) + rest)
	}}), nil
}

// near gives the instant of a local time, with the offset of an argument if that is one which the time has.
func (c *cell) near(k int, local int64) int64 {
	if offset := offsetAt(c.int(k), c.scope.Zone); offsetAt(local-offset, c.scope.Zone) == offset {
		return local - offset
	}
	instant, _ := instantOf(local, c.scope.Zone)
	return instant
}

var unitAliases = map[string]string{"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}

// truncating is trunc, which takes its unit last and gives a date, or date_trunc.
func truncating(result schema.Kind, unitAt int) function {
	return function{least: 2, most: 2, bind: func(b *binder, args []term) (term, error) {
		name, _ := constantText(args[unitAt])
		if name = strings.ToLower(name); unitAliases[name] != "" {
			name = unitAliases[name]
		}
		unit, found := intervalUnits[name]
		if !found || result == schema.Date && unit.months == 0 && name != "week" {
			return nil, errors.New("takes a constant unit, as in trunc(day, 'month') or date_trunc('hour', at): year, quarter, month or week, and for date_trunc also day, hour, minute or second")
		}
		return simple(result, func(c *cell) problem {
			switch local := c.local(0); {
			case unit.months > 0:
				year, month, _ := wallClock(local).Date()
				return c.putLocal(time.Date(year, month-(month-1)%time.Month(unit.months), 1, 0, 0, 0, 0, time.UTC).UnixMicro(), c.scope.Zone, false)
			case name == "week":
				return c.putLocal((floorDiv(local, microsInDay)-int64(sinceMonday(wallClock(local))))*microsInDay, c.scope.Zone, false)
			default:
				return c.putTime(c.near(0, local-floorMod(local, unit.micros)))
			}
		}, 1, result).bind(b, []term{args[1-unitAt]})
	}}
}

// counted makes an instant of a count since 1970, and counting does the reverse.
func counted(unit int64) kernel {
	return func(c *cell) problem {
		if n := c.int(0); n > math.MaxInt64/unit || n < math.MinInt64/unit {
			return overflows
		}
		return c.putTime(c.int(0) * unit)
	}
}

func counting(unit int64) function {
	return simple(schema.Long, func(c *cell) problem { return c.putInt(floorDiv(c.int(0), unit)) }, 1, schema.Timestamp)
}

// zoned is from_utc_timestamp, or with toUTC its reverse.
func zoned(toUTC bool) function {
	return patterned(schema.Timestamp, func(name string, _ []term) (kernel, error) {
		zone, err := time.LoadLocation(name)
		if err != nil || name == "" || name == "Local" {
			return nil, fmt.Errorf("takes a time zone such as 'Europe/Berlin', and %q is none", name)
		}
		return func(c *cell) problem {
			if toUTC {
				return c.putLocal(c.int(0), zone, true)
			}
			return c.putTime(c.int(0) + offsetAt(c.int(0), zone))
		}, nil
	}, 2, schema.Timestamp, schema.String)
}

func clock(kind schema.Kind) function {
	return function{bind: func(b *binder, _ []term) (term, error) {
		if b.Now.IsZero() {
			return nil, errors.New("reads the clock, and an expression depends on its row alone: lineage: true gives each row _loaded_at")
		}
		now := &column.Vector{Type: of(schema.Timestamp), Storage: column.Ints, MaxDef: 1, Ints: []int64{b.Now.UnixMicro()}}
		return b.cast(constant{value: now}, of(kind), false)
	}}
}
