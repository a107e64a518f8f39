package value

import (
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// localTime is a value that has been read, before its zone is applied.
type localTime struct {
	// micros count from 1970, as if it were in UTC, and offset is in seconds east of that.
	micros       int64
	offset       int
	timed, zoned bool
}

// readLocal reads a date or a time in any spelling.
func (p *Parser) readLocal(text []byte, misspelled Problem) (localTime, Problem) {
	if known, ok := p.quickLocal(text); ok {
		return known, ""
	}
	var m moment
	var problem Problem
	c := newCursor(text, p.dialect)
	if p.pattern != nil {
		m, problem = p.pattern.read(&c, p.dialect)
		misspelled = p.pattern.mismatch
	} else {
		m, problem = c.moment(p.dialect, misspelled)
	}
	if problem == misspelled {
		return localTime{}, countedTime(text, problem)
	}
	orderFree := p.dialect.spelling != nil && p.dialect.spelling.orderFree
	if m.swappable && (problem == "" || problem == needsOrder && orderFree) {
		p.noteOrder(&m, text)
	}
	if problem != "" {
		return localTime{}, problem
	}
	local, problem := m.local()
	switch {
	case problem == otherOrder && p.pattern != nil:
		problem = noSuchDate
	case problem == wrongOrder && orderFree:
		problem = noSuchDate // If the other order reads it, this pass will not stand.
	case problem != "":
	case m.zoneName != nil:
		problem = p.clock.lookUp(&m, local)
	default:
		p.learn(text, &m, &c.written)
	}
	return localTime{micros: local, offset: m.offset, timed: m.timed, zoned: m.zoned}, problem
}

// quickLocal reads a known layout, or ISO 8601 in UTC or without an offset.
func (p *Parser) quickLocal(text []byte) (r localTime, ok bool) {
	if p.layouts != nil {
		r, _, ok = p.recall(text)
	}
	switch {
	case ok || p.pattern != nil:
	case len(text) == len(time.DateOnly):
		r.micros, ok = quickDate(text)
		r = localTime{micros: r.micros * microsInDay}
	default:
		r = localTime{timed: true}
		r.micros, r.zoned, ok = quickTime(text)
	}
	return r, ok
}

func (p *Parser) appendTemporal(v *column.Vector, text []byte) Problem {
	misspelled := notTime
	if p.typ.Kind == schema.Date {
		misspelled = notDate
	}
	local, problem := p.readLocal(text, misspelled)
	if problem != "" {
		return problem
	}
	stored, problem := p.settle(local)
	if problem == "" {
		v.Ints = append(v.Ints, stored)
	}
	return problem
}

// settle gives the number that the column stores for a value.
func (p *Parser) settle(r localTime) (int64, Problem) {
	switch kind := p.typ.Kind; {
	case kind == schema.Timestamp:
		if r.timed {
			p.noteOffset(r.zoned)
		}
		if r.zoned || p.clock.zone != time.UTC {
			return p.clock.settle(r.micros-int64(r.offset)*microsInSecond, r.zoned)
		}
	case kind == schema.TimestampNTZ:
		if r.zoned {
			return 0, hasOffset
		}
	case r.micros%microsInDay != 0:
		return 0, hasTime
	case r.offset != 0:
		return 0, hasOffset
	default:
		return r.micros / microsInDay, ""
	}
	return r.micros, ""
}

// lookUp gives a moment the offset that its abbreviation stands for in the zone, at that local time.
func (c *clock) lookUp(m *moment, local int64) Problem {
	second := floorDiv(local, microsInSecond)
	for _, near := range [...]int64{second - secondsInDay, second + secondsInDay} {
		offset := c.offsetAt(near)
		if name, then := time.Unix(second-offset, 0).In(c.zone).Zone(); int64(then) == offset && strings.EqualFold(name, string(m.zoneName)) {
			m.zoned, m.offset = true, then
			return ""
		}
	}
	return foreignZone
}

// settle gives the instant of a time, which is local unless it came with an offset.
func (c *clock) settle(micros int64, zoned bool) (_ int64, problem Problem) {
	if !zoned {
		micros, problem = c.instant(micros)
	}
	if problem == "" && (micros < firstDay*microsInDay || micros >= (lastDay+1)*microsInDay) {
		problem = outsideEras
	}
	return micros, problem
}
