package expr

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file reads and writes dates and times as Spark does: by Java's patterns, or in the forms that cast takes.

// moment is a date and a time that is being read from the front of a text.
type moment struct {
	text                                             []byte
	year, month, day, hour, minute, second, fraction int
	// offset is in seconds, and counts if zoned.
	offset                int
	zoned, afternoon, cut bool
	bad                   bool
}

func (m *moment) accept(text string) (found bool) {
	m.text, found = bytes.CutPrefix(m.text, []byte(text))
	return found
}

func (m *moment) digits(least, most int) (n int) {
	size := 0
	for ; size < min(most, len(m.text)) && m.text[size]-'0' <= 9; size++ {
		n = n*10 + int(m.text[size]-'0')
	}
	m.text, m.bad = m.text[size:], m.bad || size < least
	return n
}

func (m *moment) readFraction(most int) {
	for place := 0; place < most && len(m.text) > 0 && m.text[0]-'0' <= 9; place++ {
		if digit := m.digits(1, 1); place < microDigits {
			m.fraction += digit * int(powers[microDigits-1-place].low)
		} else {
			m.cut = m.cut || digit != 0
		}
	}
}

func (m *moment) readOffset() {
	m.zoned = true
	if m.accept("Z") || m.accept("UTC") {
		return
	}
	west := m.accept("-")
	m.bad = m.bad || !west && !m.accept("+")
	hours, minutes := m.digits(1, 2), 0
	if m.accept(":") || len(m.text) > 0 && m.text[0]-'0' <= 9 {
		minutes = m.digits(2, 2)
	}
	m.offset, m.bad = 60*(60*hours+minutes), m.bad || hours > 18 || minutes > 59
	if west {
		m.offset = -m.offset
	}
}

// readName gives the place of the name that comes next, among so many.
func (m *moment) readName(count int, name func(i int) string) int {
	for i := range count {
		if size := len(name(i)); size <= len(m.text) && strings.EqualFold(string(m.text[:size]), name(i)) {
			m.text = m.text[size:]
			return i
		}
	}
	m.bad = true
	return 0
}

func (m *moment) put(c *cell) problem {
	if m.afternoon && m.hour < 12 {
		m.hour += 12
	}
	t := time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second, 1000*m.fraction, time.UTC)
	switch offset := int64(m.offset) * microsInSecond; {
	case m.bad || len(m.text) > 0 || int(t.Month()) != m.month || t.Day() != m.day || m.hour > 23 || m.minute > 59 || m.second > 59:
		return unreadable
	case c.mayNot(m.cut && c.out.Type.Kind != schema.Date):
		return unclearTime
	case m.zoned && c.out.Type.Kind == schema.Timestamp:
		return c.putTime(t.UnixMicro() - offset)
	case m.zoned && c.out.Type.Kind == schema.Date:
		return c.putLocal(t.UnixMicro()-offset+offsetAt(t.UnixMicro()-offset, c.scope.Zone), nil, false)
	}
	return c.putLocal(t.UnixMicro(), c.scope.Zone, true)
}

// readTime is the cast of a text. Of a date it takes what is written, whatever time follows.
func readTime(c *cell, text []byte) problem {
	m := moment{text: text, month: 1, day: 1}
	m.year = m.digits(4, 4)
	if !m.accept("-") {
		return m.put(c)
	}
	m.month = m.digits(1, 2)
	if !m.accept("-") {
		return m.put(c)
	}
	switch m.day = m.digits(1, 2); {
	case !m.accept(" ") && !m.accept("T"):
	case c.out.Type.Kind == schema.Date:
		m.text = nil
	default:
		m.hour = m.digits(1, 2)
		if m.accept(":") {
			m.minute = m.digits(1, 2)
		}
		if !m.accept(":") {
			break
		}
		m.second = m.digits(1, 2)
		if m.accept(".") {
			m.readFraction(len(text))
		}
		m.accept(" ")
		if len(m.text) > 0 {
			m.readOffset()
		}
	}
	return m.put(c)
}

// piece is a run of one letter of a pattern, or else literal text.
type piece struct {
	letter byte
	count  int
	text   string
}

// mostOf says how long a run of each letter may be.
var mostOf = map[byte]int{'y': 4, 'M': 4, 'd': 2, 'D': 3, 'E': 4, 'H': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9, 'a': 1, 'X': 3, 'Z': 3}

func piecesOf(pattern string) (all []piece, _ error) {
	for pattern != "" {
		letter := pattern[0]
		p := piece{letter: letter, count: len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))}
		switch {
		case letter == '\'':
			text, _, closed := strings.Cut(pattern[1:], "'")
			p = (piece{count: len(text) + 2, text: text})
			if !closed {
				return nil, errors.New("has a pattern whose quotation is not closed")
			} else if text == "" {
				p.text = "'"
			}
		case letter == '%':
			return nil, errors.New("takes Java's patterns, such as 'yyyy-MM-dd HH:mm:ss', and not those with %")
		case (letter|0x20)-'a' >= 26 && letter != '[' && letter != ']':
			p = piece{count: 1, text: pattern[:1]}
		case p.count > mostOf[letter]:
			return nil, fmt.Errorf("does not know %s in a pattern: use yyyy, MM, MMM, dd, E, HH, hh, a, mm, ss, SSS or XXX, and quote other letters", pattern[:p.count])
		}
		all, pattern = append(all, p), pattern[p.count:]
	}
	return all, nil
}

// name shortens that of a month or a day, unless the piece asks for all of it.
func (p piece) name(full string) string {
	if p.count < 4 {
		return full[:3]
	}
	return full
}

func (p piece) write(out []byte, t time.Time) []byte {
	var n int
	switch p.letter {
	case 0:
		return append(out, p.text...)
	case 'y':
		n = t.Year()
		if p.count == 2 {
			n %= 100
		}
	case 'M':
		n = int(t.Month())
		if p.count > 2 {
			return append(out, p.name(t.Month().String())...)
		}
	case 'E':
		return append(out, p.name(t.Weekday().String())...)
	case 'd':
		n = t.Day()
	case 'D':
		n = t.YearDay()
	case 'H':
		n = t.Hour()
	case 'h':
		n = (t.Hour()+11)%12 + 1
	case 'm':
		n = t.Minute()
	case 's':
		n = t.Second()
	case 'S':
		n = t.Nanosecond() / int(powers[9-p.count].low)
	case 'a':
		return t.AppendFormat(out, "PM")
	case 'Z':
		return t.AppendFormat(out, "-0700")
	case 'X':
		if _, offset := t.Zone(); p.count == 1 && offset%3600 == 0 {
			return t.AppendFormat(out, "Z07")
		}
		return t.AppendFormat(out, [...]string{"Z0700", "Z0700", "Z07:00"}[p.count-1])
	}
	for digits := p.count - 1; digits > 0 && uint64(n) < powers[digits].low; digits-- {
		out = append(out, '0')
	}
	return strconv.AppendInt(out, int64(n), 10)
}

func (p piece) read(m *moment) {
	switch p.letter {
	case 0:
		m.bad = !m.accept(p.text) || m.bad
	case 'y':
		if p.count == 2 {
			m.year = 2000 + m.digits(2, 2)
		} else {
			m.year = m.digits(p.count, 4)
		}
	case 'M':
		if p.count > 2 {
			m.month = 1 + m.readName(12, func(i int) string { return p.name(time.Month(i + 1).String()) })
		} else {
			m.month = m.digits(p.count, 2)
		}
	case 'd':
		m.day = m.digits(p.count, 2)
	case 'H':
		m.hour = m.digits(p.count, 2)
	case 'h':
		hour := m.digits(p.count, 2)
		m.hour, m.bad = hour%12, m.bad || hour < 1 || hour > 12
	case 'm':
		m.minute = m.digits(p.count, 2)
	case 's':
		m.second = m.digits(p.count, 2)
	case 'S':
		m.readFraction(p.count)
	case 'a':
		m.afternoon = m.readName(2, func(i int) string { return [...]string{"AM", "PM"}[i] }) == 1
	default:
		m.readOffset()
	}
}

func formatting(pattern string, _ []term) (kernel, error) {
	pieces, err := piecesOf(pattern)
	return func(c *cell) problem {
		t := time.UnixMicro(c.int(0)).In(c.scope.Zone)
		for _, p := range pieces {
			c.out.Bytes = p.write(c.out.Bytes, t)
		}
		return fine
	}, err
}

// parsing is to_date or to_timestamp. With tries, a text that does not fit gives null.
func parsing(kind schema.Kind, tries bool) function {
	byPattern := patterned(kind, func(pattern string, _ []term) (kernel, error) {
		pieces, err := piecesOf(pattern)
		for _, p := range pieces {
			if p.letter == 'E' || p.letter == 'D' {
				err = fmt.Errorf("cannot read %c in a pattern", p.letter)
			}
		}
		return func(c *cell) problem {
			m := moment{text: c.text(0), year: 1970, month: 1, day: 1}
			for _, p := range pieces {
				p.read(&m)
			}
			if p := m.put(c); p != unreadable || !tries {
				return p
			}
			return null
		}, err
	}, 2, schema.String, schema.String)
	return function{least: 1, most: 2, bind: func(b *binder, args []term) (term, error) {
		if c, is := args[0].(*Column); len(args) == 1 || args[0].typ().Temporal() && (!is || !c.own) {
			return b.cast(args[0], of(kind), tries)
		}
		return byPattern.bind(b, args)
	}}
}
