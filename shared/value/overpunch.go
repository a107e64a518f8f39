package value

import (
	"bytes"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
)

// Overpunch is the format of numbers whose first or last digit carries the sign, as COBOL writes them.
const Overpunch = "overpunch"

// punches has the digits from 0 to 9 with a plus, with a minus, and with the minus of compilers for ASCII.
const punches = "{ABCDEFGHI" + "}JKLMNOPQR" + "pqrstuvwxy"

// CutSign adds to digits those of a number that has at most one sign, before or after it or, if
// punched, in the digit at either end. It checks nothing else.
func CutSign(digits, text []byte, punched bool) (_ []byte, negative bool) {
	start := len(digits)
	if len(text) == 0 {
		return digits, false
	}
	switch first, last := text[0], text[len(text)-1]; {
	case first == '-' || first == '+':
		return append(digits, bytes.TrimLeft(text[1:], " ")...), first == '-'
	case last == '-' || last == '+':
		return append(digits, text[:len(text)-1]...), last == '-'
	}
	digits = append(digits, text...)
	if punched {
		for _, at := range [...]int{len(digits) - 1, start} {
			if i := strings.IndexByte(punches, digits[at]); i >= 0 {
				digits[at] = '0' + byte(i%10)
				return digits, i >= 10
			}
		}
	}
	return digits, false
}

func (p *Parser) appendOverpunched(v *column.Vector, text []byte) Problem {
	var negative bool
	if p.signed, negative = CutSign(append(p.signed[:0], '-'), bytes.TrimSpace(text), true); !isMarkedNumber(p.signed[1:]) {
		return p.mismatch
	}
	if negative {
		return p.appendBare(v, p.signed)
	}
	return p.appendBare(v, p.signed[1:])
}
