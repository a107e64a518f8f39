package value

import "time"

const (
	secondsInDay   = 24 * 60 * 60
	microsInSecond = 1_000_000
	microsInDay    = secondsInDay * microsInSecond

	// The days of 0001-01-01 and 9999-12-31, between which every engine can read a time.
	firstDay, lastDay = -719162, 2932896

	skippedTime  Problem = "is a local time that does not exist in format.timezone, as the clocks went forward: send it with its offset"
	repeatedTime Problem = "is a local time that occurs twice in format.timezone, as the clocks went back: send it with its offset"
)

var (
	daysInMonth = [16]uint8{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	// sinceMarch counts the days from 1 March to each month, so that a leap day comes last.
	sinceMarch = [16]uint16{1: 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

// dayNumber counts the days from 1970 to a date of a four-digit year, if there is such a date.
func dayNumber(year, month, day int) (int64, bool) {
	if year < 1 || uint(month) > 12 {
		return 0, false
	}
	if uint(day-1) >= uint(daysInMonth[month]) {
		if leap := year%4 == 0 && (year%100 != 0 || year%400 == 0); !leap || month != 2 || day != 29 {
			return 0, false
		}
	}
	y := uint32(year + (month-3)>>8) // January and February count with the year before.
	return int64(y*365+y/4-y/100+y/400+uint32(sinceMarch[month])) + int64(day) - 719469, true
}

const firstCommonYear = 1970

// commonMonths spares the years in which most dates lie the sums of dayNumber. A month that there is not has no days.
var commonMonths = func() (years [100][16]struct{ first, days uint16 }) {
	for year := range years {
		for month := 1; month <= 12; month++ {
			first, _ := dayNumber(firstCommonYear+year, month, 1)
			next, _ := dayNumber(firstCommonYear+year+month/12, month%12+1, 1)
			years[year][month].first, years[year][month].days = uint16(first), uint16(next-first)
		}
	}
	return years
}()

// tabledDay is dayNumber for the common years.
func tabledDay(year, month, day int) (int64, bool) {
	if uint(year-firstCommonYear) >= uint(len(commonMonths)) || uint(month) >= 16 {
		return 0, false
	}
	m := commonMonths[year-firstCommonYear][month]
	return int64(m.first) + int64(day) - 1, uint(day-1) < uint(m.days)
}

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// clock turns a zone's local times into instants.
type clock struct {
	zone *time.Location
	// steady remembers the offsets of days that are far from any change.
	steady *[1024]steadyDay
}

type steadyDay struct {
	// day counts from the day before firstDay, so that zero is no day.
	day, offset int32
}

func (c *clock) offsetAt(second int64) int64 {
	_, offset := time.Unix(second, 0).In(c.zone).Zone()
	return int64(offset)
}

// instant takes a local time, counted as if it were UTC.
func (c *clock) instant(local int64) (int64, Problem) {
	if c.zone == time.UTC {
		return local, ""
	}
	if c.steady == nil {
		c.steady = new([1024]steadyDay)
	}
	day := floorDiv(local, microsInDay)
	key := int32(day - firstDay + 1)
	known := &c.steady[int(key)%len(c.steady)]
	if known.day == key {
		return local - int64(known.offset)*microsInSecond, ""
	}
	// No offset is as large as a day, so these are all that the day can have.
	var offsets [4]int64
	for i := range offsets {
		offsets[i] = c.offsetAt((day + int64(i) - 1) * secondsInDay)
	}
	if first := offsets[0]; offsets == [4]int64{first, first, first, first} {
		*known = steadyDay{day: key, offset: int32(first)}
		return local - first*microsInSecond, ""
	}
	instant, problem := int64(0), skippedTime
	for _, offset := range offsets {
		candidate := local - offset*microsInSecond
		if c.offsetAt(floorDiv(candidate, microsInSecond)) != offset {
			continue
		}
		if problem == "" && candidate != instant {
			return 0, repeatedTime
		}
		instant, problem = candidate, ""
	}
	return instant, problem
}
