package sheet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/nfp"
)

// Look is what a style makes of a number.
type Look struct {
	as shown
	// masks are the sections of a format that pads whole numbers with zeros.
	masks []mask
}

type shown uint8

const (
	asNumber shown = iota
	asCode
	asDate
	asDateAndTime
	asTime
	asDuration
)

// Looks gives the look of each style, from the number of its format and the workbook's own formats.
func Looks(formats []int, codes map[int]string) []Look {
	looks, known := make([]Look, len(formats)), map[int]Look{}
	for i, id := range formats {
		look, found := known[id]
		if code, own := codes[id]; !found && own {
			look = lookOfCode(code)
		} else if !found {
			look.as = builtIn(id)
		}
		looks[i], known[id] = look, look
	}
	return looks
}

// builtIn knows the formats that a workbook names by number alone. Those from 27 to 36 and from
// 50 to 58 are East Asian, and those from 71 on Thai.
func builtIn(id int) shown {
	switch {
	case id == 22, id == 77:
		return asDateAndTime
	case id == 46, id == 79:
		return asDuration
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return asTime
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return asDate
	}
	return asNumber
}

func lookOfCode(code string) Look {
	const longestCode = 255 // As in Excel.
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code[:min(len(code), 4*longestCode)])
	if len(sections) == 0 {
		return Look{}
	}
	var letters string
	for _, token := range sections[0].Items {
		switch token.TType {
		case nfp.TokenTypeElapsedDateTimes:
			return Look{as: asDuration}
		case nfp.TokenTypeDateTimes:
			letters += strings.ToLower(token.TValue)
		}
	}
	// An m alone is a month; beside hours or seconds it is minutes.
	switch day, clock := strings.ContainsAny(letters, "yd"), strings.ContainsAny(letters, "hs"); {
	case day && clock:
		return Look{as: asDateAndTime}
	case clock:
		return Look{as: asTime}
	case day, strings.Contains(letters, "m"):
		return Look{as: asDate}
	}
	var masks []mask
	for _, section := range sections {
		m, isWhole := maskOf(section.Items)
		if !isWhole {
			return Look{}
		}
		masks = append(masks, m)
		if m.operator == "" {
			break
		}
	}
	if !slices.ContainsFunc(masks, mask.pads) {
		return Look{}
	}
	return Look{as: asCode, masks: masks}
}

// In a mask's picture, a digit of the number goes in each of these places. A sure one shows a zero for want of one.
const surePlace, sparePlace = "\x00", "\x01"

// mask is a section of a format, as 00000-0000, for the numbers that meet its condition, if it has one.
type mask struct {
	picture  string
	operator string
	bound    float64
}

// maskOf keeps the marks between digits, and zeros in front, but no currency sign or unit.
func maskOf(tokens []nfp.Token) (m mask, isWhole bool) {
	literal := ""
	for _, token := range tokens {
		switch token.TType {
		case nfp.TokenTypeCondition:
			if len(token.Parts) == 2 {
				m.operator = token.Parts[0].Token.TValue
				m.bound, _ = strconv.ParseFloat(token.Parts[1].Token.TValue, 64) // Excel takes no other.
			}
		case nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder:
			if m.picture != "" || strings.HasPrefix(literal, "0") || literal == "(" {
				m.picture += literal
			}
			m.picture, literal = m.picture+strings.NewReplacer("0", surePlace, "#", sparePlace).Replace(token.TValue), ""
		case nfp.TokenTypeLiteral:
			literal += token.TValue
		case nfp.TokenTypeColor, nfp.TokenTypeAlignment, nfp.TokenTypeRepeatsChar, nfp.TokenTypeCurrencyLanguage:
		default:
			return m, false
		}
	}
	return m, strings.ContainsAny(m.picture, surePlace+sparePlace)
}

// pads leaves out formats such as # ##0, and 0 000, which only group thousands.
func (m mask) pads() bool {
	return strings.HasPrefix(strings.TrimLeft(m.picture, "("+sparePlace), surePlace+surePlace) || strings.HasPrefix(m.picture, "0") ||
		strings.HasPrefix(m.picture, surePlace) && strings.Count(m.picture, surePlace) > len("0000")
}

func (m mask) takes(number float64) bool {
	return m.operator == "" || number < m.bound && strings.Contains(m.operator, "<") ||
		number > m.bound && strings.Contains(m.operator, ">") || number == m.bound && strings.Contains(m.operator, "=")
}

// fill adds digits as the mask shows them.
func (m mask) fill(to, digits []byte) []byte {
	// spare counts the digits that the first place has to take beside its own, or below zero those that are lacking.
	spare := len(digits) - strings.Count(m.picture, surePlace) - strings.Count(m.picture, sparePlace)
	for _, c := range []byte(m.picture) {
		switch {
		case c > sparePlace[0]:
			to = append(to, c)
		case spare >= 0:
			to, digits, spare = append(to, digits[:spare+1]...), digits[spare+1:], 0
		default:
			spare++
			if c == surePlace[0] {
				to = append(to, '0')
			}
		}
	}
	return to
}
