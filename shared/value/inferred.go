package value

import (
	"bytes"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Inferred is the outcome of inference for a column.
type Inferred struct {
	// Type holds every value exactly.
	Type  schema.Type
	Marks schema.Marks
	// Ledger means that some numbers have brackets, a trailing minus or a currency sign.
	Ledger bool
	// Empty means that there was no value.
	Empty bool
	// FitsDouble means that no number among the values would lose a digit as a double.
	FitsDouble bool
	// Exact, unless zero, is the type that a column of doubles takes beside numbers that do not fit one.
	Exact schema.Type
	// Steady means that the outcome is unlikely to change with more values, and that a Presuming parser would notice.
	// That is for as long as the leaves which are Hollow, in the order of a batch, get no text.
	Steady bool
	Hollow []bool
	// Setting, unless empty, is the key under format without which the column is a string. Open means that
	// the file fits several of its values. Real is then the type that it would have, and Example a value that needs it.
	Setting   question.Key
	Example   string
	Real      schema.Type
	RealMarks schema.Marks
	Open      bool
	// Doubts are about a string without a Setting, or such strings inside the column.
	Doubts []Doubt
	// Nones are words such as N/A, which would have to be null for the column to have the type Real.
	Nones []string
	// MaybeLists marks an Open column of values such as 1,2, whose comma cannot group thousands.
	MaybeLists bool
	// LikelyGrouped marks a column such as 1.250 and 980. Who pads fractions to three places pads whole numbers too.
	LikelyGrouped bool
	// MaybeSerial, unless empty, is a value of a column whose first numbers could all be counts of recent days.
	MaybeSerial string
}

func (guess *Guess) shapeAs(reading int) shape {
	s := guess.common
	s.join(guess.by[reading])
	return s
}

func (guess *Guess) typeAs(reading int) schema.Type { return guess.shapeAs(reading).narrowest() }

func (guess *Guess) fits(reading int) bool { return guess.typeAs(reading).Kind != schema.String }

func (guess *Guess) isDates() bool { return guess.by[asEither].traits&sawDate != 0 }

// Testify tells a file's spelling what the column shows, once it has seen all its values.
func (guess *Guess) Testify(s *Spelling) {
	first, second, unread := guess.fits(asFirst), guess.fits(asSecond), guess.example != nil
	shows := func(one sign, shown bool) {
		if shown {
			s.note(one, []byte{0xff}) // Any real value is a better example.
		}
	}
	if guess.isDates() {
		shows(sawDayFirst, first && !second)
		shows(sawMonthFirst, second && !first)
		shows(sawEitherOrder, first && guess.by[asFirst].traits&sawEitherDay != 0)
		shows(sawUndotted, first && unread)
		return
	}
	shows(sawPoint, first && !second)
	shows(sawPointAndGroups, first && !second && s.point == '.' && bytes.ContainsRune(guess.example, ','))
	shows(sawComma, second && !first && !guess.mayBeLists())
	shows(sawCommaAndGroups, second && !first && guess.by[asSecond].traits&sawPointGroups != 0)
	for i, one := range []sign{sawEitherPoint, sawEitherComma} {
		if first && second && guess.either[i] != nil {
			s.note(one, guess.either[i])
		}
	}
}

// reading gives the one that a choice makes of the column.
func (guess *Guess) reading(c Choice) int {
	switch dates := guess.isDates(); {
	case dates && c.order == presumedOrder && guess.fits(asSet):
	case dates && c.order == dayFirst, !dates && c.marks == marksPoint:
		return asFirst
	case dates && c.order != "", !dates && c.marks == marksComma:
		return asSecond
	}
	return asSet
}

// Result gives the column's type under a file's choice.
func (guess *Guess) Result(c Choice) Inferred {
	found := guess.result(c)
	if len(guess.nones) > 0 {
		found = guess.withNones(found, c)
	}
	found.Steady, found.Hollow = guess.steady(found, c), []bool{found.Empty}
	return found
}

// result leaves out the words that have been set aside.
func (guess *Guess) result(c Choice) Inferred {
	s := guess.shapeAs(guess.reading(c))
	if guess.printedFromDoubles(guess.reading(c)) {
		s.traits |= sawExponent
	}
	result := Inferred{Type: s.narrowest(), Marks: s.marks(), Empty: s.traits == 0, FitsDouble: s.traits&sawLoss == 0}
	if result.Type.Kind == schema.Double {
		result.Exact = shape{traits: s.traits &^ sawExponent, whole: s.whole, scale: s.scale}.narrowest()
	}
	switch meant := guess.meant(); {
	case result.Type.Kind != schema.String:
		result.Ledger = s.traits&sawLedger != 0 || s.affix > 0
		padded := slices.ContainsFunc(guess.census.first, func(s specimen) bool { return strings.Contains(s.text, ".") && strings.HasSuffix(s.text, "0") })
		result.LikelyGrouped = padded && guess.either[0] != nil && guess.typeAs(asSecond).Kind == schema.Long && guess.common.traits&sawNumber != 0 && guess.common.whole <= 3
	case meant.Kind == schema.String:
		if doubt, found := guess.census.doubt(); found {
			result.Doubts = []Doubt{doubt}
		}
	case guess.isDates():
		result.Setting, result.Real, result.Example, result.Open = question.DateOrder, meant, string(guess.example), true
	case guess.mayBeLists() && !guess.census.dialect.spelling.saw(sawPoint):
		result.Setting, result.Real, result.Example, result.Open, result.MaybeLists = question.DecimalMark, meant, string(guess.example), true, true
		result.RealMarks = guess.shapeAs(asSecond).marks()
	default:
		result.Setting = question.DecimalMark
		if result.Open = guess.fits(asFirst) && guess.fits(asSecond); result.Open {
			result.Real, result.RealMarks, result.Example = meant, guess.shapeAs(asFirst).marks(), string(guess.example)
		}
		if result.Open && !bytes.ContainsRune(guess.example, ',') {
			result.Setting = question.ThousandsMark
		}
	}
	if first := guess.census.first; len(first) > 0 && (result.Type.Kind == schema.Long || result.Type.Kind == schema.Decimal) &&
		!slices.ContainsFunc(first, func(s specimen) bool { return !recentSerial.MatchString(s.text) }) {
		result.MaybeSerial = first[0].text
	}
	return result
}

// recentSerial matches a spreadsheet's days from 1954 to 2064, and days since 1970 from 2011 on.
var recentSerial = lazy.Compile(`^(1[5-9]\d{3}|[2-5]\d{4}([.,]\d+)?)$`)

// meant is the type that the values have once any setting that they need is filled in. Of two, it
// is the one that holds fractions.
func (guess *Guess) meant() schema.Type {
	meant := guess.typeAs(asSet)
	for reading := asFirst; reading <= asSecond && !guess.fits(asSet); reading++ {
		if t := guess.typeAs(reading); meant.Kind == schema.String || meant.Kind == schema.Long && t.Kind == schema.Decimal {
			meant = t
		}
	}
	// Numbers that no one choice reads may be too long for any type, and not only of two spellings.
	if meant.Kind == schema.String && (guess.isDates() || guess.by[asFirst].mixed() && guess.by[asSecond].mixed()) {
		return guess.typeAs(asEither)
	}
	return meant
}

// HasType reports whether the values are other than a string, or would be with a setting.
func (guess *Guess) HasType() bool { return guess.meant().Kind != schema.String }
