package value

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/question"
)

// marks is a choice of a file's decimal and thousands marks.
type marks uint8

const (
	// marksAsSet are the flow's. So are marksMixed, for a file that has both decimal marks.
	marksAsSet marks = iota
	marksMixed
	marksPoint
	marksComma
)

// presumedOrder reads a date with points day first, and any other month first, until the file shows better.
const presumedOrder = "presumed"

// Choice is how one pass reads what the flow leaves open. An empty order is the flow's.
type Choice struct {
	marks marks
	order string
}

// Spelling finds the marks and the order of dates that read one file.
//
// A pass reads every value under one Choice, at full speed, and notes what speaks for another. The
// first pass takes the likeliest, so the usual file is read once. Otherwise Misread says so, and the
// file is read again under what it has shown. It is safe for concurrent use.
type Spelling struct {
	decided question.Decided
	// point is the flow's decimal mark. The others say what the file may choose.
	point                            byte
	pointFree, groupsFree, orderFree bool
	// candidates are the marks of marksPoint and marksComma, or nil if the flow leaves no choice.
	candidates [2]*Dialect

	// These are set before a pass reads any value.
	choice     Choice
	semicolons bool
	// confirmed means that a number of this pass has confirmed its marks.
	confirmed atomic.Bool

	mutex sync.Mutex
	seen  examples
	// complete means that every value has been seen.
	complete bool
}

// neutralGroups stand between groups of digits whatever the decimal mark is.
var neutralGroups = slices.Concat(lookalikes...)

// NewSpelling starts on a file of a flow with that format.
func NewSpelling(f Settings, decided question.Decided) *Spelling {
	s := &Spelling{decided: decided, point: cmp.Or(f.DecimalMark, ".")[0], orderFree: f.DateOrder == "" && !decided.Has(question.DateOrder)}
	switch f.ThousandsMark {
	case ".", ",":
	case "":
		s.groupsFree = !decided.Has(question.ThousandsMark)
		s.pointFree = s.groupsFree
	default:
		s.pointFree = true
	}
	s.pointFree = s.pointFree && s.point == '.' && !decided.Has(question.DecimalMark)
	for i, mark := range []byte(".,") {
		if s.groupsFree {
			s.candidates[i] = &Dialect{point: mark, thousands: append([]string{",."[i : i+1]}, neutralGroups...)}
		} else if s.pointFree {
			s.candidates[i] = Dialect{}.withMarks(mark, f.ThousandsMark)
		}
	}
	s.choice = s.best()
	return s
}

// BesideSemicolons says that the fields are separated so, as by a sender who writes decimal commas.
func (s *Spelling) BesideSemicolons() {
	if !s.semicolons {
		s.semicolons = true
		s.Choose()
	}
}

// best is the choice that the values so far speak for.
func (s *Spelling) best() (c Choice) {
	point, comma := s.saw(sawPoint) || s.saw(sawPointAndGroups), s.saw(sawComma)
	switch {
	case s.candidates[0] == nil:
	case point && (comma || s.point == ','), comma && s.point == '.' && !s.pointFree:
		c.marks = marksMixed
	case point:
		c.marks = marksPoint
	case comma:
		c.marks = marksComma
	case s.complete:
	case s.point == ',' || s.semicolons && s.pointFree:
		c.marks = marksComma
	default:
		c.marks = marksPoint
	}
	switch day, month := s.saw(sawDayFirst), s.saw(sawMonthFirst); {
	case !s.orderFree, day && month:
	case day:
		c.order = dayFirst
	case month:
		c.order = monthFirst
	case !s.complete, !s.saw(sawEitherOrder): // Both orders read 04/04/2026 alike.
		c.order = presumedOrder
	}
	return c
}

func (s *Spelling) saw(one sign) bool { return s.seen[one] != nil }

// Misread reports whether this pass has read a value otherwise than the file turns out to mean it.
func (s *Spelling) Misread() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	was, is := s.choice, s.best()
	// Whether a choice reads the values with those signs as the flow's own marks do.
	asSet := func(m marks) bool {
		point, comma := s.saw(sawPoint) || s.saw(sawEitherPoint), s.saw(sawComma) || s.saw(sawEitherComma)
		if m == marksAsSet {
			return true
		}
		if s.point == '.' {
			return !comma && !s.saw(sawPointAndGroups) && (m == marksPoint || !point)
		}
		return !point && !s.saw(sawPointAndGroups) && (m == marksComma || !comma)
	}
	if was.marks != is.marks && (is.marks == marksMixed || !asSet(was.marks) || !asSet(is.marks)) {
		return true
	}
	return was.order != is.order && s.saw(sawDayFirst) && s.saw(sawMonthFirst) ||
		s.saw(sawDotted) && orderOf(was.order, true) != orderOf(is.order, true) ||
		s.saw(sawUndotted) && orderOf(was.order, false) != orderOf(is.order, false)
}

// orderOf gives the order in which a date with or without points is read, or "" if it is not.
func orderOf(order string, dotted bool) string {
	switch {
	case dotted && order != monthFirst:
		return dayFirst
	case order == presumedOrder:
		return monthFirst
	}
	return order
}

// Complete says that every value has been seen.
func (s *Spelling) Complete() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.complete = true
}

// Choose takes the best choice for the next pass. No pass may be under way.
func (s *Spelling) Choose() Choice {
	s.choice = s.best()
	s.confirmed.Store(false)
	return s.choice
}

// AfterSurvey is Choose once the new columns have testified. all says that the file has no others.
func (s *Spelling) AfterSurvey(all bool) Choice {
	if all {
		s.Complete()
	}
	return s.Choose()
}

// Settings are those under format that say what the file has shown, and that its flow does not say: of marks, and of dates.
func (s *Spelling) Settings() (all []map[string]string) {
	c := s.best()
	switch {
	case c.marks == marksComma && s.groupsFree && (s.saw(sawEitherPoint) || s.saw(sawCommaAndGroups)):
		all = append(all, map[string]string{"decimal_mark": ",", "thousands_mark": "."})
	case c.marks == marksComma && s.pointFree:
		all = append(all, map[string]string{"decimal_mark": ","})
	case c.marks == marksPoint && s.groupsFree && (s.saw(sawEitherComma) || s.saw(sawPointAndGroups)):
		all = append(all, map[string]string{"decimal_mark": ".", "thousands_mark": ","})
	}
	if c.order == monthFirst || c.order == dayFirst && s.saw(sawUndotted) {
		all = append(all, map[string]string{"date_order": c.order})
	}
	return all
}

func (s *Spelling) note(one sign, text []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.seen.keep(one, text)
}

// signOf says what a number shows of the marks. n is scratch.
func (s *Spelling) signOf(n *number, text []byte) (_ sign, found bool) {
	either := eitherMark(text)
	switch hasComma := bytes.IndexByte(text, ',') >= 0; {
	case either == '.' && s.groupsFree:
		return sawEitherPoint, true
	case either == ',' && s.groupsFree:
		return sawEitherComma, true
	case !hasComma && bytes.IndexByte(text, '.') < 0:
	case n.parse(text, s.candidates[0]):
		if hasComma {
			return sawPointAndGroups, true
		}
		return sawPoint, true
	case n.parse(text, s.candidates[1]) && isDigit(text[len(text)-1]):
		return sawComma, true
	}
	return 0, false
}

// eitherMark gives the mark of a number such as 1,250 or -12.000, which could start a fraction or a group, or 0.
func eitherMark(text []byte) byte {
	if hasPrefix(text, "-") || hasPrefix(text, "+") {
		text = text[1:]
	} else if hasPrefix(text, "−") {
		text = text[len("−"):]
	}
	at := len(text) - 4
	if at < 1 || at > 3 || text[0] == '0' || text[at] != '.' && text[at] != ',' {
		return 0
	}
	for i, c := range text {
		if i != at && !isDigit(c) {
			return 0
		}
	}
	return text[at]
}
