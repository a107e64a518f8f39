package value

import (
	"bytes"
	"encoding/binary"
)

// A sender writes a column's dates in one way. So the full reader, once it has read a value, leaves a
// layout: where each number stood. Another value with digits in the same places, and the same bytes
// in all others, would take it the same way, and is read from those places.

// A part is one of a moment's numbers.
type part uint8

const (
	yearPart part = iota
	monthPart
	dayPart
	hourPart
	minutePart
	secondPart
	microPart
	// finerPart has the digits below the microsecond.
	finerPart
	offsetHourPart
	offsetMinutePart
	parts
)

// partDigits is how many digits a layout has room for, and firstDigit where they are among its own.
var (
	partDigits = [parts]int{4, 2, 2, 2, 2, 2, 6, 4, 2, 2}
	firstDigit = [parts]int{0, 4, 6, 8, 10, 12, 14, 20, 24, 26}
)

// written is how a cursor has found a moment to be written.
type written struct {
	// places has, for each part, its count of digits and of the bytes after them.
	places [parts]struct{ count, after int }
	// west marks an offset with a minus, and twelve a twelve-hour clock.
	west, twelve bool
	// unusual means that the reader has checked something that a layout does not, such as a weekday.
	unusual bool
}

const (
	layoutWords = 5
	// noDigit is a place that always holds a zero.
	noDigit = 8 * layoutWords
)

// outline is a text with a zero for each digit.
type outline [layoutWords]uint64

// digitValues has the value of each digit in its place.
type digitValues [64]byte

// lowBytes has a mask for each length of a text.
var lowBytes = func() (masks [noDigit]outline) {
	for length := range masks {
		for at := range length {
			masks[length][at/8] |= 0xff << (8 * (at % 8))
		}
	}
	return masks
}()

// part takes a text apart, into an outline and digits that are zero, and reports whether it is short enough. Its last byte holds the length.
func (o *outline) part(text []byte, digits *digitValues) bool {
	if len(text) >= noDigit {
		return false
	}
	if cap(text) < noDigit {
		var padded [noDigit]byte
		text = padded[:copy(padded[:], text)]
	}
	masks, window := &lowBytes[len(text)], (*[noDigit]byte)(text[:noDigit])
	for i := 0; i < layoutWords && 8*i < len(text); i++ {
		w := binary.LittleEndian.Uint64(window[8*i:]) & masks[i]
		values := w ^ zeros
		others := (values&(0x7f*ones) + 0x76*ones | values) & (0x80 * ones)
		values &= (^others >> 7 & ones) * 0x0f
		binary.LittleEndian.PutUint64(digits[8*i:], values)
		o[i] = w ^ values
	}
	o[layoutWords-1] |= uint64(len(text)) << 56
	return true
}

// layout reads the values of one outline.
type layout struct {
	outline
	places [28]uint8
	// The rest is the same for all of them. A month's name, AM and PM are part of the outline.
	month, day, half                            int8
	west, twelve, fraction                      bool
	timed, zoned, swappable, monthFirst, dotted bool
}

// layouts is an open hash table, which is never more than half full.
type layouts struct {
	slots [128]layout
	count int
}

// find gives the outline's slot, or the empty one that it would get.
func (all *layouts) find(o *outline) (_ *layout, found bool) {
	const odd = 0x9e3779b97f4a7c15
	for at := (o[0] + o[1]*3 + o[2]*5 + o[3]*7 + o[4]) * odd >> 57; ; at++ {
		l := &all.slots[at%uint64(len(all.slots))]
		if (l.outline[0]^o[0])|(l.outline[1]^o[1])|(l.outline[2]^o[2])|(l.outline[3]^o[3])|(l.outline[4]^o[4]) == 0 {
			return l, o[layoutWords-1] != 0
		}
		if l.outline[layoutWords-1] == 0 {
			return l, false
		}
	}
}

// learn keeps the layout of a value that the full reader has read as m.
func (p *Parser) learn(text []byte, m *moment, w *written) {
	var o outline
	var digits digitValues
	if w.unusual || m.zoneName != nil || len(bytes.TrimSpace(text)) < len(text) || bytes.ContainsAny(text, `\"'`) || !o.part(text, &digits) {
		return
	}
	l := layout{outline: o, west: w.west, twelve: w.twelve, fraction: w.places[microPart].count+w.places[finerPart].count > 0, timed: m.timed, zoned: m.zoned, swappable: m.swappable, monthFirst: m.monthFirst, dotted: m.dotted}
	unplaced := 0
	for _, c := range text {
		if isDigit(c) {
			unplaced++
		}
	}
	for each, place := range w.places {
		own := l.places[firstDigit[each]:][:partDigits[each]]
		if place.count > len(own) {
			return
		}
		// A fraction lacks its last digits, and any other number its first.
		lacking := len(own) - place.count
		if part(each) == microPart {
			lacking = 0
		}
		for i := range own {
			own[i] = noDigit
		}
		for i := range place.count {
			own[lacking+i] = uint8(len(text) - place.after - place.count + i)
		}
		unplaced -= place.count
	}
	if unplaced != 0 {
		return
	}
	if w.places[monthPart].count == 0 {
		l.month = int8(m.month)
	}
	if w.places[dayPart].count == 0 {
		l.day = int8(m.day)
	}
	if w.twelve {
		l.half = int8(m.hour / 12 * 12)
	}
	if p.layouts == nil {
		p.layouts = new(layouts)
	}
	if slot, found := p.layouts.find(&o); !found && p.layouts.count < len(p.layouts.slots)/2 {
		*slot = l
		p.layouts.count++
	}
}

// swapping is what the other order of day and month would make of a date.
type swapping struct{ swappable, otherDay bool }

// recall is readLocal for a value of a known layout. It leaves any other, and any that is wrong, to that.
func (p *Parser) recall(text []byte) (r localTime, s swapping, ok bool) {
	var o outline
	var digits digitValues
	if p.layouts == nil || !o.part(text, &digits) {
		return r, s, false
	}
	l, found := p.layouts.find(&o)
	if !found {
		return r, s, false
	}
	pair := func(at int) int { return int(digits[l.places[at]&63])*10 + int(digits[l.places[at+1]&63]) }
	year, month, day := pair(0)*100+pair(2), pair(4)+int(l.month), pair(6)+int(l.day)
	days, ok := tabledDay(year, month, day)
	if !ok {
		days, ok = dayNumber(year, month, day)
	}
	r = localTime{micros: days * microsInDay, timed: l.timed, zoned: l.zoned}
	// A format's time does not count as timed.
	if l.timed || p.pattern != nil {
		hour, minute, second := pair(8), pair(10), pair(12)
		if l.twelve {
			ok, hour = ok && uint(hour-1) < 12, hour%12+int(l.half)
		}
		r.micros += int64(hour*3600+minute*60+second) * microsInSecond
		ok = ok && hour < 24 && minute < 60 && second < 60
		if l.fraction {
			r.micros += int64(pair(14)*10000 + pair(16)*100 + pair(18))
			ok = ok && (pair(20)+pair(22) == 0 || p.dialect.cut)
		}
	}
	if l.zoned {
		minutes := pair(26)
		r.offset = pair(24)*3600 + minutes*60
		ok = ok && minutes < 60 && r.offset <= mostOffset
		if l.west {
			r.offset = -r.offset
		}
	}
	if ok && l.swappable {
		p.noteValidOrder(month, day, l.monthFirst, l.dotted, text)
		// The top bit spares a branch that cannot be predicted.
		s = swapping{swappable: true, otherDay: (day-13)&-((day-month)*(day-month)) < 0}
	}
	return r, s, ok
}
