package value

import (
	"bytes"
	"math/bits"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file keeps out of an inferred column the values that would have made inference choose a string.

const (
	looksLikeCode Problem = "looks like a code, which would lose its spelling in a column that was inferred as a number: " +
		"if it is a number, declare the column's type without inferred: true"
	losesDigits Problem = "has more digits than a double keeps, and the column's type was only inferred: " +
		"if it may be rounded, declare the column's type without inferred: true"
	otherWords Problem = "is not one of the words from which the column was inferred as a boolean: " +
		"if it is one, declare the column's type without inferred: true"
	bareDigits Problem = "is a number, and the column's type was only inferred: if it is a date, declare the column's type without inferred: true"
)

// isCode reports whether a number was written as 007, +4420 or 12E3, which would lose that as a number.
func (n *number) isCode(text []byte) bool {
	return n.code && (!n.pointed || text[0] != '+') || n.scientific && !n.pointed && !n.signedExponent
}

// doubt says what speaks against a value in an inferred column, whether or not its type would take it.
func (p *Parser) doubt(text []byte) Problem {
	text = bytes.TrimSpace(text)
	switch p.typ.Kind {
	case schema.Boolean:
		if _, listed := p.dialect.word(text); !listed && len(text) < p.shortestWord {
			return otherWords
		}
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		if len(text) == len("20260131") && p.pattern == nil && len(bytes.Trim(text, "0123456789")) == 0 {
			return bareDigits
		}
	default:
		isDouble := p.typ.Kind == schema.Double
		if !startsLikeCode(text) && !bytes.ContainsAny(text, "eE") && (!isDouble || surelyKept(text, p.dialect.point)) || !p.number.parse(text, p.dialect) {
			return ""
		}
		if !p.dialect.typed && p.number.isCode(text) {
			return looksLikeCode
		}
		if isDouble && !p.number.survivesDouble() {
			p.noteExcess()
			return losesDigits
		}
	}
	return ""
}

// startsLikeCode is true of every number that starts with a plus or a needless zero.
func startsLikeCode(text []byte) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	return len(text) > 1 && (text[0] == '0' && isDigit(text[1]) || text[0] == '+' || text[0] >= 0x80)
}

// surelyKept is a quick test that only numbers pass which survive a double.
func surelyKept(text []byte, point byte) bool {
	if len(text) <= safeDigits {
		return true
	}
	sum, places, _, ok := quickFixed(text, point)
	return ok && survives(sum, places)
}

// undoubted counts the first of the values that a run has taken against which nothing can speak.
func (p *Parser) undoubted(data []byte, spans []Span) int {
	switch p.typ.Kind {
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
	case schema.Boolean:
		for i, s := range spans {
			if int(s.End-s.Start) < p.shortestWord {
				return i
			}
		}
	default:
		// The run itself has stopped at a double that may lose a digit.
		for i, s := range spans {
			// Signs and single zeros cannot be predicted, so the first branch is for a zero before a digit.
			w := word(data, int(s.Start))
			w >>= ((w&0xff ^ '-') - 1) >> 63 * 8
			if bits.ReverseBytes16(uint16(w))-'0'*0x101 <= 9 && startsLikeCode(data[s.Start:s.End]) {
				return i
			}
		}
	}
	return len(spans)
}
