package value

import "bytes"

const (
	notDate     Problem = "is not a date such as 2026-01-31: for another spelling, give the column a format"
	notTime     Problem = "is not a date and time such as 2026-01-31T14:30:00Z: for another spelling, give the column a format"
	noSuchDate  Problem = "is not a day of the calendar"
	noSuchTime  Problem = "is not a time of day"
	needsOrder  Problem = "could have the day or the month first: set format.date_order to dmy or mdy"
	wrongOrder  Problem = "is not a day of the calendar in the order that format.date_order gives"
	shortYear   Problem = "has a year of two digits: send four, or give the column a format with %y, and a first_year unless the years are 1969 to 2068"
	needsZone   Problem = "ends in the abbreviation of a time zone: set format.timezone to that zone, and give the column a format with %Z"
	foreignZone Problem = "has an abbreviation that format.timezone does not have at that time: set it to the sender's zone, such as America/Los_Angeles for PST"
	otherOrder  Problem = "is not a day of the calendar with the day first: if the month is first, set format.date_order to mdy"
	farAhead    Problem = "has a year of two digits that would lie over 20 years ahead: give the column a first_year, such as 1930"
	hasTime     Problem = "has a time of day, which a date cannot hold: make the column a timestamp"
	hasOffset   Problem = "has an offset from UTC, which the column cannot hold: make it a timestamp"
	outsideEras Problem = "is outside the years 1 to 9999"
)

// TooFine is the problem of a time with digits below the microsecond.
const TooFine Problem = "is finer than the microseconds that a timestamp holds: set format.sub_microsecond to cut to drop the further digits"

var (
	monthNames = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	dayNames   = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
)

const mostOffset = 18 * 3600

// moment is a date and time as it was written.
type moment struct {
	year, month, day, hour, minute, second, micro int
	// offset is in seconds east of UTC.
	offset       int
	timed, zoned bool
	// swappable means that only their order told day from month, and ordered that date_order gave it.
	swappable, ordered bool
	// monthFirst is the order in which such a date was read, and dotted means that it has points.
	monthFirst, dotted bool
	// zoneName is an abbreviation that is still to be looked up in format.timezone.
	zoneName []byte
}

// local counts the microseconds from 1970, as if the moment were in UTC.
func (m *moment) local() (int64, Problem) {
	days, ok := dayNumber(m.year, m.month, m.day)
	switch {
	case !ok && m.ordered && m.month > 12:
		return 0, wrongOrder
	case !ok && m.swappable && m.month > 12 && m.day <= 12:
		return 0, otherOrder
	case !ok:
		return 0, noSuchDate
	case m.hour > 23 || m.minute > 59 || m.second > 59:
		return 0, noSuchTime
	}
	return days*microsInDay + int64(m.hour*3600+m.minute*60+m.second)*microsInSecond + int64(m.micro), ""
}

// cursor reads text from the left. After a failure its results mean nothing.
type cursor struct {
	text   []byte
	failed bool
	// cut means that digits below the microsecond are dropped.
	cut bool
	// problem is set by a failure that can be named better than as a wrong spelling.
	problem Problem
	written
}

func (c *cursor) fail(problem Problem) {
	if !c.failed {
		c.failed, c.problem = true, problem
	}
}

func (c *cursor) peek() byte {
	if len(c.text) == 0 {
		return 0
	}
	return c.text[0]
}

// take passes over the next byte if it is one of set.
func (c *cursor) take(set string) bool {
	for i := range len(set) {
		if len(c.text) > 0 && c.text[0] == set[i] {
			c.text = c.text[1:]
			return true
		}
	}
	return false
}

func (c *cursor) need(set string) {
	if !c.take(set) {
		c.fail("")
	}
}

func (c *cursor) spaces() {
	for c.take(" ") || c.word("\u202f") || c.word("\u00a0") {
	}
}

// word passes over a word, given in lower case, if it comes next.
func (c *cursor) word(word string) bool {
	found := len(c.text) >= len(word) && equalFold(c.text[:len(word)], word)
	if found {
		c.text = c.text[len(word):]
	}
	return found
}

// run counts the digits that come next.
func (c *cursor) run() int {
	count := 0
	for count < len(c.text) && isDigit(c.text[count]) {
		count++
	}
	return count
}

func (c *cursor) digits(least, most int) int {
	count, sum := 0, 0
	for ; count < most && count < len(c.text) && isDigit(c.text[count]); count++ {
		sum = sum*10 + int(c.text[count]-'0')
	}
	c.text = c.text[count:]
	if count < least {
		c.fail("")
	}
	return sum
}

// number is digits for one of a moment's parts.
func (c *cursor) number(of part, least, most int) int {
	before := len(c.text)
	sum := c.digits(least, most)
	c.places[of].count, c.places[of].after = before-len(c.text), len(c.text)
	return sum
}

// name reads one of names, whole or as three letters, and returns its index.
func (c *cursor) name(names []string) int {
	for i, name := range names {
		if c.word(name) || name == "september" && c.word("sept") || c.word(name[:3]) {
			return i
		}
	}
	c.fail("")
	return 0
}

func (c *cursor) year() int {
	if c.run() == 2 {
		c.fail(shortYear)
	}
	return c.number(yearPart, 4, 4)
}

func (c *cursor) fraction() int {
	count := min(c.run(), 6)
	micro := c.number(microPart, 1, 6) * int(powers[6-count])
	finer := c.text[:c.run()]
	c.number(finerPart, 0, len(finer))
	if !c.cut && len(bytes.TrimLeft(finer, "0")) > 0 {
		c.fail(TooFine)
	}
	return micro
}

// halfDay applies AM or PM, if one comes next.
func (c *cursor) halfDay() (hours int, found bool) {
	if c.word("pm") {
		return 12, true
	}
	return 0, c.word("am")
}

func (c *cursor) onTwelveHourClock(hour, half int) int {
	if hour < 1 || hour > 12 {
		c.fail(noSuchTime)
	}
	c.twelve = true
	return hour%12 + half
}

// zone reads Z, UTC, GMT or an offset such as +01:00, +0100 or +01, if one comes next.
func (c *cursor) zone(m *moment) {
	if c.word("z") {
		m.zoned = true
		return
	}
	m.zoned = c.word("utc") || c.word("gmt")
	sign := c.peek()
	if !c.take("+-") {
		return
	}
	hours, minutes, seconds := c.number(offsetHourPart, 2, 2), 0, 0
	if c.take(":") || c.run() > 0 {
		minutes = c.number(offsetMinutePart, 2, 2)
	}
	if c.take(":") { // PostgreSQL writes the local mean time of old dates so.
		seconds = c.digits(2, 2)
	}
	if m.zoned, m.offset = true, hours*3600+minutes*60+seconds; minutes > 59 || seconds > 59 || m.offset > mostOffset {
		c.fail("")
	}
	if sign == '-' {
		m.offset, c.west = -m.offset, true
	}
}

// abbreviation reads a zone's name, such as PST, unless what comes next is one that needs no look-up.
func (c *cursor) abbreviation() []byte {
	count := 0
	for count < len(c.text) && isLetter(c.text[count]) {
		count++
	}
	name := c.text[:count]
	if count < 3 || count > 5 || equalFold(name, "utc") || equalFold(name, "gmt") {
		return nil
	}
	c.text = c.text[count:]
	return name
}

// readMoment reads every spelling that needs no format. misspelled is the problem of any other.
func readMoment(text []byte, d *Dialect, misspelled Problem) (moment, Problem) {
	c := newCursor(text, d)
	return c.moment(d, misspelled)
}

func newCursor(text []byte, d *Dialect) cursor {
	return cursor{text: bytes.TrimSpace(text), cut: d.cut}
}

func (c *cursor) moment(d *Dialect, misspelled Problem) (m moment, _ Problem) {
	unordered := c.date(&m, d.order)
	if len(c.text) > 0 {
		c.timeOfDay(&m)
	}
	switch {
	case c.problem != "":
		return m, c.problem
	case !c.failed && m.timed && !m.zoned && c.abbreviation() != nil && len(c.text) == 0:
		return m, needsZone
	case c.failed || len(c.text) > 0:
		return m, misspelled
	case unordered:
		return m, needsOrder
	}
	return m, ""
}

// date reports whether day and month could not be told apart.
func (c *cursor) date(m *moment, order string) (unordered bool) {
	switch c.run() {
	case 0: // Jan 31, 2026
		m.month = c.name(monthNames) + 1
		c.take(".")
		c.need(" -")
		m.day = c.number(dayPart, 1, 2)
		c.take(",")
		c.need(" -")
		m.year = c.year()
	case 8: // 20260131
		m.year, m.month, m.day = c.number(yearPart, 4, 4), c.number(monthPart, 2, 2), c.number(dayPart, 2, 2)
	case 4: // 2026-01-31
		m.year = c.number(yearPart, 4, 4)
		mark := c.peek()
		c.need("-/.")
		m.month = c.month()
		c.same(mark)
		m.day = c.number(dayPart, 1, 2)
	default: // 31 Jan 2026, 31.01.2026, 01/31/2026
		m.day = c.number(dayPart, 1, 2)
		mark := c.peek()
		c.need("-/. ")
		named := isLetter(c.peek())
		m.month = c.month()
		if !named && mark == ' ' {
			c.fail("")
		}
		c.same(mark)
		m.year = c.year()
		if named {
			return false
		}
		// Few who write points put the month first, and a file of theirs shows that by its other dates.
		read := orderOf(order, mark == '.')
		m.swappable, m.ordered, m.dotted = true, order != "", mark == '.'
		if m.monthFirst = read == monthFirst; m.monthFirst {
			m.day, m.month = m.month, m.day
			c.places[dayPart], c.places[monthPart] = c.places[monthPart], c.places[dayPart]
		}
		return read == ""
	}
	return false
}

func (c *cursor) month() int {
	if isLetter(c.peek()) {
		return c.name(monthNames) + 1
	}
	return c.number(monthPart, 1, 2)
}

func (c *cursor) same(mark byte) {
	if len(c.text) == 0 || c.text[0] != mark {
		c.fail("")
		return
	}
	c.text = c.text[1:]
}

func (c *cursor) timeOfDay(m *moment) {
	m.timed = true
	c.take(",")
	iso := c.peek()|0x20 == 't'
	c.need("Tt ")
	c.spaces()
	compact := iso && (c.run() == 4 || c.run() == 6)
	m.hour = c.number(hourPart, 1, 2)
	if !compact {
		c.need(":")
	}
	m.minute = c.number(minutePart, 2, 2)
	if compact && c.run() > 0 || !compact && c.take(":") {
		m.second = c.number(secondPart, 2, 2)
		if c.take(".,") {
			m.micro = c.fraction()
		}
	}
	c.spaces()
	if half, found := c.halfDay(); found {
		m.hour = c.onTwelveHourClock(m.hour, half)
		c.spaces()
	}
	c.zone(m)
}
