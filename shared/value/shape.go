package value

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// traits are what has been seen among a column's values.
type traits uint32

const (
	sawText traits = 1 << iota
	sawBoolean
	sawNumber
	sawDate
	sawTime
	// A date whose midnight the time zone skips or repeats, so that it is no timestamp.
	sawNoMidnight
	// A date that the other order would make another day.
	sawEitherDay
	// The words yes and no, each of which is something else without the other.
	sawYes
	sawNo
	// In place of sawNumber: a number with a currency sign or a unit; and groups of three digits
	// alone, as in an address or a telephone number.
	sawAmount
	sawTriples
	// A number in brackets, or with a minus after it.
	sawLedger
	// A number with points between its groups.
	sawPointGroups
	// Of numbers: a fraction or exponent; an exponent; NaN or an infinity; a whole number that
	// no long holds; digits that a double would lose.
	sawFraction
	sawExponent
	sawNonFinite
	sawHuge
	sawLoss
)

const (
	// spareScale and leastScale leave room for tomorrow's values.
	spareScale, leastScale = 4, 6
	// safeDigits always survive a double, and more than doubleDigits never do.
	safeDigits, doubleDigits = 15, 17
)

// shape is all that inference keeps of a set of values. Shapes join in any order.
type shape struct {
	traits       traits
	whole, scale int32
	// affix is the currency sign of amounts, or below zero their place in usualUnits, from -1.
	affix rune
}

func (s *shape) join(other shape) {
	s.traits |= other.traits
	if other.affix != 0 {
		if s.affix != 0 && s.affix != other.affix {
			s.traits |= sawText
		}
		s.affix = max(cmp.Or(s.affix, other.affix), other.affix)
	}
	s.whole, s.scale = max(s.whole, other.whole), max(s.scale, other.scale)
}

// mixed reports whether only a string can hold the values, whatever else comes.
func (s shape) mixed() bool {
	families := s.traits & (sawBoolean | sawNumber | sawAmount | sawDate)
	if s.traits&sawTriples != 0 {
		families |= sawNumber
	}
	return s.traits&sawText != 0 || families&(families-1) != 0
}

// narrowest is the type that holds every value exactly.
func (s shape) narrowest() schema.Type {
	has := func(t traits) bool { return s.traits&t != 0 }
	kind := schema.String
	switch {
	case s.mixed(), has(sawTime) && has(sawNoMidnight), has(sawYes) != has(sawNo):
	case has(sawLedger) && !has(sawFraction) && s.affix <= 0: // (1) and 2- may well be no numbers.
	case has(sawBoolean):
		kind = schema.Boolean
	case has(sawTime):
		kind = schema.Timestamp
	case has(sawDate):
		kind = schema.Date
	case has(sawExponent|sawNonFinite) && !has(sawLoss):
		kind = schema.Double
	case has(sawFraction) && !has(sawNonFinite) && s.whole+s.scale <= maxDigits:
		scale := min(max(s.scale+spareScale, leastScale), s.scale+(maxDigits-s.whole-s.scale)/2)
		return schema.Type{Kind: schema.Decimal, Precision: maxDigits, Scale: int(scale)}
	case has(sawNumber|sawAmount) && !has(sawFraction|sawNonFinite|sawHuge):
		kind = schema.Long
	}
	return schema.Type{Kind: kind}
}

// marks are those of a column of that shape.
func (s shape) marks() schema.Marks {
	marks := schema.Marks{Inferred: true}
	switch {
	case s.narrowest().Kind == schema.String:
	case s.affix > 0:
		marks.Currency = string(s.affix)
	case s.affix < 0:
		marks.Unit = usualUnits[-s.affix-1]
	default:
		marks.YesNo = s.traits&sawYes != 0
	}
	return marks
}

// shapeOf describes the number that was last read.
func (n *number) shapeOf() shape {
	s := shape{traits: sawNumber, whole: int32(max(n.wholeDigits(), 0)), scale: int32(max(-n.exponent, 0))}
	switch {
	case n.scientific:
		s.traits |= sawFraction | sawExponent
	case n.pointed:
		s.traits |= sawFraction
	default:
		if _, problem := n.integer(); problem != "" {
			s.traits |= sawHuge
		}
	}
	if !n.survivesDouble() {
		s.traits |= sawLoss
	}
	return s
}

// joinFixed is a short cut to joining shapeOf, for up to 19 digits on both sides of a point, and any short exponent
// with a sign. It reports whether it could take that.
func (s *shape) joinFixed(text []byte, point byte) bool {
	mantissa, exponent := splitExponent(text, Span{End: uint32(len(text))})
	digits := text[:mantissa.End]
	sum, places, negative, ok := quickFixed(digits, point)
	if negative {
		digits = digits[1:]
	}
	if int(mantissa.End) < len(text) {
		return ok && s.joinScientific(digits, sum, places, int(exponent))
	}
	return ok && s.joinDigits(digits, sum, places)
}

// joinDigits is joinFixed for a number without its sign, which has been read.
func (s *shape) joinDigits(digits []byte, sum uint64, places int) bool {
	whole := len(digits) - places - 1
	if places == 0 || whole == 0 || digits[0] == '0' && whole > 1 {
		return false
	}
	if digits[0] == '0' {
		whole = 0
	}
	return s.joinNumber(sum, whole, places, sawNumber|sawFraction)
}

// joinScientific is joinDigits for a mantissa. It takes only one that starts with one digit, which is no zero.
func (s *shape) joinScientific(digits []byte, sum uint64, places, exponent int) bool {
	return len(digits) == 1+places+min(places, 1) && digits[0] > '0' && s.joinNumber(sum, 1+exponent, places-exponent, sawNumber|sawFraction|sawExponent)
}

func (s *shape) joinNumber(sum uint64, whole, places int, shown traits) bool {
	if s.traits&sawLoss == 0 && !survives(sum, places) {
		return false
	}
	for ; places > int(s.scale) && sum%10 == 0; places-- {
		sum /= 10
	}
	s.traits, s.whole, s.scale = s.traits|shown, max(s.whole, int32(whole)), max(s.scale, int32(places))
	return true
}

// survivesDouble reports whether the nearest double, printed again, has the same digits.
func (n *number) survivesDouble() bool {
	if size := n.wholeDigits(); len(n.digits) <= safeDigits && size > -300 && size < 300 {
		return true
	}
	f, problem := n.float(64)
	if problem != "" {
		return false
	}
	// Programs print doubles with as few digits as will do, or with a set number.
	return n.isPrintOf(f, fewestPlaces) || len(n.digits)-1 <= doubleDigits+2 && n.isPrintOf(f, len(n.digits)-1)
}

// fewestPlaces stands for as few places as tell a double from all others.
const fewestPlaces = -1

// isPrintOf reports whether a double has the number's digits, when it is printed with so many after the first.
func (n *number) isPrintOf(f float64, places int) bool {
	var buffer [64]byte
	printed := bytes.TrimPrefix(strconv.AppendFloat(buffer[:0], f, 'e', places, 64), []byte("-"))
	printed = printed[:bytes.IndexByte(printed, 'e')]
	return printed[0] == n.digits[0] && bytes.Equal(printed[min(2, len(printed)):], n.digits[1:])
}
