package value

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	notBoolean      Problem = "is not true, false, yes, no, t, f, y, n, 1 or 0: list other words in format.true_values and format.false_values"
	looksMissing    Problem = "is no value of the column's type: if it means that there is none, list it in format.null_values"
	looksEscaped    Problem = "is how a database writes null: set format.escape to backslash, or list it in format.null_values if the file has no other escapes"
	looksLikeFooter Problem = "is no value of the column's type: if the row is a footer, set format.skip_footer"
)

// Parser reads the values of one column. It belongs to one goroutine, and allocates nothing for a value.
type Parser struct {
	parse func(p *Parser, v *column.Vector, text []byte) Problem
	// run is AppendRun for a type that is held in Ints.
	run     func(p *Parser, out []int64, data []byte, spans []Span) int
	dialect *Dialect
	typ     schema.Type
	format  string
	// most is the largest integer, or the largest unscaled decimal of at most 18 digits.
	most    int64
	pattern *pattern
	layouts *layouts
	clock   clock
	number  number
	fixed   *fixedRoom
	// These name the column's type.
	outOfRange, inexact Problem

	// spelled means that a setting replaces the commonest spellings, and mismatch is the problem of a value that ignores it.
	spelled  bool
	mismatch Problem
	// parseBare reads a number without its unit and signs. signed holds that of a negative amount.
	parseBare func(p *Parser, v *column.Vector, text []byte) Problem
	// accounting takes brackets, a trailing minus and any currency sign, and ledger all but a sign that is not the column's.
	accounting, ledger bool
	otherCurrency      Problem
	signed             []byte
	epochScale         int
	// currency is the last sign, and noted the least example of each other, that the Verdict was told of.
	currency rune
	noted    examples
	excess   Excess
	// choosing means that the file's numbers choose its marks, and unsure that none has confirmed them yet.
	choosing, unsure bool

	// guessed marks an inferred column, in which a boolean has at least shortestWord letters.
	guessed      bool
	shortestWord int
	// presumed is nil unless the column's type is from the opening of this very file.
	presumed *presumption
	pace     pace
}

// NewParser makes a parser for a type that is not nested. format is the column's, and
// usually empty. A binary takes the text's own bytes.
func NewParser(t schema.Type, format string, d *Dialect) (*Parser, error) {
	p := &Parser{dialect: d, typ: t, format: format, clock: clock{zone: d.zone}}
	switch t.Kind {
	case schema.String, schema.Binary:
		p.parse = (*Parser).appendBytes
	case schema.Boolean:
		p.parse, p.run = (*Parser).appendBoolean, (*Parser).booleanRun
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		p.parse, p.run = (*Parser).appendInteger, (*Parser).integerRun
		p.most = map[schema.Kind]int64{schema.Byte: math.MaxInt8, schema.Short: math.MaxInt16, schema.Integer: math.MaxInt32, schema.Long: math.MaxInt64}[t.Kind]
		p.outOfRange, p.inexact = Problem(fmt.Sprintf("is outside the range of the type %s (%d to %d)", t, -p.most-1, p.most)), notWhole
	case schema.Decimal:
		p.parse, p.run, p.most = (*Parser).appendDecimal, (*Parser).decimalRun, int64(powers[min(t.Precision, wordDigits)]-1)
		p.outOfRange = Problem(fmt.Sprintf("has more than the %d digits before the decimal mark that %s holds", t.Precision-t.Scale, t))
		p.inexact = Problem(fmt.Sprintf("has more than the %d decimal places that %s holds", t.Scale, t))
	case schema.Float, schema.Double:
		p.parse = (*Parser).appendFloat
		p.outOfRange, p.inexact = tooLarge+" for a "+Problem(t.Kind), tooSmall+" for a "+Problem(t.Kind)
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		p.parse, p.run = (*Parser).appendTemporal, (*Parser).temporalRun
	case schema.Void:
		p.parse = func(*Parser, *column.Vector, []byte) Problem { return "is a value, and a void column holds only nulls" }
	default:
		return nil, fmt.Errorf("a value of type %s cannot be read from text", t)
	}
	return p, p.follow(format)
}

// follow applies the column's format and marks.
func (p *Parser) follow(format string) (err error) {
	d, kind := p.dialect, p.typ.Kind
	c := d.column
	numeric, temporal := p.outOfRange != "", kind == schema.Date || kind == schema.Timestamp || kind == schema.TimestampNTZ
	scale, isEpoch := epochScales[format]
	p.spelled, p.mismatch = true, notInFormat(format)
	p.guessed = c.Inferred && (!c.Fresh || d.presumes) && (numeric || kind == schema.Boolean || temporal && format == "")
	if p.guessed && c.Fresh {
		p.presumed = newPresumption(p.typ, d)
	}
	switch {
	case numeric && (format == accounting || format == ""):
		p.parse, p.parseBare, p.accounting = (*Parser).appendNumber, p.parse, format == accounting
		p.ledger = p.accounting || c.Currency != "" || c.Inferred && p.inexact != notWhole
		p.mismatch = Problem(fmt.Sprintf("does not end in the column's unit %q", c.Unit))
		p.otherCurrency = Problem(fmt.Sprintf("has another currency sign than the column's %s: send the currency in a column of its own", c.Currency))
		if p.spelled = p.accounting || c.Unit+c.Currency != ""; p.spelled {
			p.parse = (*Parser).appendAmount
		}
	case numeric && format == Overpunch:
		p.parse, p.parseBare, p.guessed = (*Parser).appendOverpunched, p.parse, false
	case format == "":
		p.spelled, p.shortestWord = kind == schema.Boolean && d.redefinesBoolean(), len("true")
		if c.YesNo {
			p.shortestWord = len("no")
		}
	case !temporal:
		err = fmt.Errorf("format %q does not suit the type %s", format, p.typ)
	case isEpoch:
		p.parse, p.parseBare, p.epochScale = (*Parser).appendNumber, (*Parser).appendEpoch, scale
	case format == epochDays:
		p.parse, p.parseBare = (*Parser).appendNumber, (*Parser).appendDays
	case format == excelSerial:
		p.parse, p.parseBare = (*Parser).appendNumber, (*Parser).appendSerial
	default:
		p.spelled = false // A run takes only the layouts that the pattern has read.
		p.pattern, err = newPattern(format)
	}
	p.choosing = p.parseBare != nil && !d.typed && d.seen != nil && d.spelling != nil && d.spelling.candidates[0] != nil
	p.unsure = p.choosing
	return err
}

// Append adds the value that text spells to v, or adds nothing and says why. It knows no nulls and
// no levels. text must be UTF-8, and bytes between its length and capacity may be read.
func (p *Parser) Append(v *column.Vector, text []byte) Problem {
	if p.presumed != nil && !p.presumed.admits(text) {
		return unforeseen
	}
	var problem Problem
	if p.guessed && p.parseBare == nil {
		problem = p.doubt(text)
	}
	if problem == "" {
		problem = p.parse(p, v, text)
	}
	if problem == "" {
		return ""
	}
	switch text = bytes.TrimSpace(text); {
	case string(text) == `\N`:
		return looksEscaped
	case MeansNone(text):
		return looksMissing
	case equalFold(text, "total"):
		return looksLikeFooter
	}
	return problem
}

// MeansNone reports whether text is how people, or a spreadsheet's errors, say that there is no value.
func MeansNone(text []byte) bool {
	if len(text) > len("#div/0!") || len(text) == 0 || isDigit(text[0]) {
		return false
	}
	for _, word := range [...]string{
		"na", "n/a", "n.a.", "null", "(null)", "none", "nil", "nan", "nat", `\n`, "-", "--", "---", "–", "—", "?",
		"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
	} {
		if equalFold(text, word) {
			return true
		}
	}
	return false
}

func (p *Parser) appendBytes(v *column.Vector, text []byte) Problem {
	v.AppendBytes(text)
	return ""
}

func (p *Parser) appendBoolean(v *column.Vector, text []byte) Problem {
	text = bytes.TrimSpace(text)
	truth, ok := p.dialect.word(text)
	if !ok {
		truth, ok = booleanOrLetter(text)
	}
	if !ok {
		return notBoolean
	}
	v.Ints = append(v.Ints, truth)
	return ""
}

// named restates a number's problem in terms of the column's type.
func (p *Parser) named(problem Problem) Problem {
	switch problem {
	case tooLarge:
		p.noteExcess()
		return p.outOfRange
	case notWhole, tooSmall:
		p.noteExcess()
		return p.inexact
	}
	return problem
}

func (p *Parser) appendInteger(v *column.Vector, text []byte) Problem {
	whole, ok := quickInteger(text)
	if !ok {
		problem := p.number.read(text, p.dialect)
		if problem == "" {
			whole, problem = p.number.integer()
		}
		if problem != "" {
			return p.named(problem)
		}
	}
	if whole > p.most || whole < -p.most-1 {
		p.number.parse(bytes.TrimSpace(text), p.dialect)
		return p.named(tooLarge)
	}
	v.Ints = append(v.Ints, whole)
	return ""
}

func (p *Parser) appendDecimal(v *column.Vector, text []byte) Problem {
	sum, places, negative, ok := quickFixed(text, p.dialect.point)
	if spare := p.typ.Scale - places; ok && uint(spare) < uint(len(powers)) {
		high, low := bits.Mul64(sum, powers[spare])
		// With fewer bytes than the type has whole digits, a value is certainly in range.
		if high == 0 && low <= uint64(p.most) || len(text)-places <= p.typ.Precision-p.typ.Scale {
			appendUnscaled(v, signed(high, low, negative))
			return ""
		}
	}
	if problem := p.number.read(text, p.dialect); problem != "" {
		return problem
	}
	unscaled, problem := p.number.scaled(p.typ.Precision, p.typ.Scale)
	if problem == "" {
		appendUnscaled(v, unscaled)
	}
	return p.named(problem)
}

func appendUnscaled(v *column.Vector, unscaled decimal128.Num) {
	if v.Storage == column.Wide {
		v.Wide = append(v.Wide, unscaled)
	} else {
		v.Ints = append(v.Ints, int64(unscaled.LowBits()))
	}
}

func (p *Parser) appendFloat(v *column.Vector, text []byte) Problem {
	sum, places, negative, ok := quickScientific(text, p.dialect.point)
	var f [1]float64
	if !ok || sum >= largestFixed || p.floats(f[:], []int64{int64(sum)}, []int8{int8(places)}, false) == 0 {
		return p.appendAnyFloat(v, text, p.typ.Kind == schema.Float)
	}
	if negative {
		f[0] = -f[0]
	}
	v.Floats = append(v.Floats, f[0])
	return ""
}

func (p *Parser) appendAnyFloat(v *column.Vector, text []byte, single bool) Problem {
	f, found := nonFinite(text)
	if !found {
		size, problem := 64, p.number.read(text, p.dialect)
		if single {
			size = 32
		}
		if problem == "" {
			f, problem = p.number.float(size)
		}
		if problem != "" {
			return p.named(problem)
		}
	}
	v.Floats = append(v.Floats, f)
	return ""
}
