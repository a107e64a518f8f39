package value

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/lakedrop/lakedrop/shared/column"
)

// accounting is the format of numbers as ledgers write them.
const accounting = "accounting"

const (
	needsAccounting Problem = "is not a plain number: for brackets, a trailing minus or a currency sign, give the column the format accounting"
	needsUnit       Problem = "is not a plain number: if it ends in a unit, give the column that unit"
)

// amount is a number's text, and what accounting wrote round it.
type amount struct {
	digits   []byte
	negative bool
	// signed means that brackets, a plus or a minus have been taken off.
	signed   bool
	currency rune
	// ledger means brackets or a sign after the digits, and plusAfter that this is a plus.
	ledger, plusAfter bool
}

// peel takes one sign or pair of brackets, and one currency sign, off text, in either order.
func peel(text []byte) amount {
	a := amount{digits: text}
	for {
		text = bytes.TrimSpace(a.digits)
		first, head := utf8.DecodeRune(text)
		last, tail := utf8.DecodeLastRune(text)
		switch {
		case a.currency == 0 && unicode.Is(unicode.Sc, first):
			a.currency, a.digits = first, text[head:]
		case a.currency == 0 && unicode.Is(unicode.Sc, last):
			a.currency, a.digits = last, text[:len(text)-tail]
		case !a.signed && first == '(' && last == ')':
			a.signed, a.negative, a.digits = true, true, text[1:len(text)-1]
			a.ledger = true
		case !a.signed && isSign(first):
			a.signed, a.negative, a.digits = true, first != '+', text[head:]
		case !a.signed && isSign(last):
			a.signed, a.negative, a.digits = true, last != '+', text[:len(text)-tail]
			a.ledger, a.plusAfter = true, last == '+'
		default:
			a.digits = text
			return a
		}
	}
}

func isSign(r rune) bool { return r == '-' || r == '+' || r == '−' }

// appendNumber reads a number that should have nothing round it.
func (p *Parser) appendNumber(v *column.Vector, text []byte) Problem {
	problem := p.appendBare(v, text)
	if problem == needsAccounting && p.ledger {
		return p.appendAmount(v, text)
	}
	return problem
}

func (p *Parser) appendBare(v *column.Vector, text []byte) (problem Problem) {
	text = narrowed(text)
	if p.guessed {
		problem = p.doubt(text)
	}
	if problem == "" {
		problem = p.parseBare(p, v, text)
	}
	if p.unsure || problem != "" && p.choosing {
		p.noteMarks(text)
	}
	return problem
}

// narrowed gives the usual digits and marks for the full-width ones of East Asian keyboards.
func narrowed(text []byte) []byte {
	const fullWidth = 0xef
	if len(text) < 3 || text[len(text)-3] != fullWidth {
		return text
	}
	return width.Narrow.Bytes(text)
}

// appendAmount reads a number with a unit, a currency sign, or the signs of a ledger.
func (p *Parser) appendAmount(v *column.Vector, text []byte) Problem {
	unit, currency := p.dialect.column.Unit, p.dialect.column.Currency
	text, hasUnit := cutUnit(text, unit)
	if p.ledger {
		a := peel(text)
		if first, _ := utf8.DecodeRune(a.digits); isSign(first) {
			return notNumber
		}
		own, _ := utf8.DecodeRuneInString(currency)
		switch {
		case a.plusAfter && p.guessed && !p.accounting:
			return needsAccounting
		case a.currency == 0 || a.currency == own || !bytes.ContainsAny(a.digits, "0123456789"):
		case currency != "":
			return p.otherCurrency
		case !p.accounting:
			return needsAccounting
		default:
			p.noteCurrency(a.currency)
		}
		text = a.digits
		if !hasUnit {
			text, hasUnit = cutUnit(text, unit) // (12.5%)
		}
		if a.negative {
			p.signed = append(append(p.signed[:0], '-'), text...)
			text = p.signed
		}
	}
	// Among percentages, a bare 0.125 may mean 12.5%.
	if !hasUnit {
		return p.mismatch
	}
	problem := p.appendBare(v, text)
	if problem == needsAccounting && p.ledger || problem == needsUnit && unit != "" {
		return notNumber
	}
	return problem
}

// usualUnits are those that inference takes off numbers. Any other letters may be part of a code, as in 12 A.
var usualUnits = strings.Fields("% ‰ mg g kg t lb lbs oz mm cm m km mi ft ml l L ms s min h Hz kHz MHz V W kW Wh kWh MWh kB KB MB GB TB °C °F " +
	"EUR USD GBP CHF JPY CNY CAD AUD SEK NOK DKK PLN CZK")

// usualUnit counts from 1 in usualUnits, or is 0. One that starts with a letter has a space before it.
func usualUnit(text []byte) int {
	unit := unitOf(text)
	i := slices.Index(usualUnits, string(unit))
	if i < 0 || isLetter(unit[0]) && isDigit(text[len(text)-len(unit)-1]) {
		return 0
	}
	return i + 1
}

func cutUnit(text []byte, unit string) (_ []byte, found bool) {
	text = bytes.TrimSpace(text)
	if len(text) < len(unit) || string(text[len(text)-len(unit):]) != unit {
		return text, false
	}
	return bytes.TrimSpace(text[:len(text)-len(unit)]), true
}

// numberMarks are what some dialect or other puts between digits.
const numberMarks = ".,' \u00a0\u202f’"

// isMarkedNumber reports whether text is digits and marks alone: a number in somebody's dialect.
func isMarkedNumber(text []byte) bool {
	return len(text) > 0 && isDigit(text[len(text)-1]) && len(bytes.TrimLeft(text, "0123456789"+numberMarks)) == 0
}

// unitOf gives the short text that follows a number, as in 12.5% or 80 kg, or nil.
func unitOf(text []byte) []byte {
	const longest = 4
	end := bytes.LastIndexAny(text, "0123456789") + 1
	unit := bytes.TrimSpace(text[end:])
	if !isMarkedNumber(bytes.TrimLeft(text[:end], "+-")) || len(unit) == 0 || utf8.RuneCount(unit) > longest {
		return nil
	}
	if first, _ := utf8.DecodeRune(unit); !unicode.IsLetter(first) && first != '%' && first != '‰' && first != '°' {
		return nil
	}
	return unit
}
