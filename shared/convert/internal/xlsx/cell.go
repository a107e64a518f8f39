package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// faulty follows the text of a cell that rejects its row. XML cannot hold this character.
const faulty = "\uffff"

// The texts of faulty cells that are no errors of Excel's.
const (
	noResult  = "=…"
	noDate    = "#DATE"
	otherFail = "#ERROR!"
)

// faults lists every text that a faulty cell may have.
var faults = []string{
	"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!", "#GETTING_DATA", noResult, noDate, otherFail,
}

// look is what a style makes of a number.
type look uint8

const (
	asNumber look = iota
	asDate
	asDateAndTime
	asTime
	asDuration
)

// speller spells cells as the CSV reader takes them.
type speller struct {
	looks       []look
	date1904    bool
	decimalMark string
	nulls       []string
	// fractions means that some number has been given the mark.
	fractions bool
}

// looksOf gives the look of each of the workbook's styles.
func looksOf(file *excelize.File) []look {
	if file.Styles == nil || file.Styles.CellXfs == nil {
		return nil
	}
	custom := map[int]look{}
	if file.Styles.NumFmts != nil {
		for _, format := range file.Styles.NumFmts.NumFmt {
			custom[format.NumFmtID] = lookOfCode(format.FormatCode)
		}
	}
	looks := make([]look, len(file.Styles.CellXfs.Xf))
	for i, style := range file.Styles.CellXfs.Xf {
		if style.NumFmtID == nil {
			continue
		}
		var found bool
		if looks[i], found = custom[*style.NumFmtID]; !found {
			looks[i] = builtInLook(*style.NumFmtID)
		}
	}
	return looks
}

// builtInLook knows the formats that a workbook names by number alone. Those from 27 to 36 and from
// 50 to 58 are East Asian, and those from 71 on Thai.
func builtInLook(id int) look {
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

func lookOfCode(code string) look {
	const longestCode = 1024 // Excel allows 255 characters.
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code[:min(len(code), longestCode)])
	if len(sections) == 0 {
		return asNumber
	}
	var letters string
	for _, token := range sections[0].Items {
		switch token.TType {
		case nfp.TokenTypeElapsedDateTimes:
			return asDuration
		case nfp.TokenTypeDateTimes:
			letters += strings.ToLower(token.TValue)
		}
	}
	// An m alone is a month; beside hours or seconds it is minutes.
	switch day, clock := strings.ContainsAny(letters, "yd"), strings.ContainsAny(letters, "hs"); {
	case day && clock:
		return asDateAndTime
	case clock:
		return asTime
	case day, strings.Contains(letters, "m"):
		return asDate
	}
	return asNumber
}

// escaped is how a workbook spells a character that XML cannot hold. excelize leaves it in a formula's result.
var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// spell gives the text of a cell, from the value that the workbook stores.
func (s *speller) spell(m mark, stored string) string {
	switch {
	case m.formula && !m.stored:
		return noResult + faulty
	case stored == "", m.kind == "s", m.kind == "inlineStr", m.kind == "d":
		return stored
	case m.kind == "str":
		return escaped.ReplaceAllStringFunc(stored, func(code string) string {
			r, _ := strconv.ParseUint(code[2:6], 16, 16) // The pattern has checked it.
			return string(rune(r))
		})
	case m.kind == "b" && (stored == "1" || stored == "true"):
		return "TRUE"
	case m.kind == "b" && (stored == "0" || stored == "false"):
		return "FALSE"
	case m.kind == "e" && slices.Contains(s.nulls, stored):
		return stored
	case m.kind == "e" && slices.Contains(faults, stored):
		return stored + faulty
	}
	stored = strings.TrimSpace(stored)
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) || m.kind != "" && m.kind != "n" {
		return otherFail + faulty
	}
	if 0 <= m.style && m.style < len(s.looks) && s.looks[m.style] != asNumber {
		return s.spellTime(number, s.looks[m.style])
	}
	text := spellNumber(stored, number)
	s.fractions = s.fractions || strings.Contains(text, ".")
	return strings.Replace(text, ".", s.decimalMark, 1)
}

// spellNumber keeps the 15 digits that Excel shows: the rest is the noise of binary fractions.
func spellNumber(stored string, number float64) string {
	// Excel writes no such integer unless it is exact, and another program means every digit of it.
	if digits := strings.TrimPrefix(stored, "-"); digits[0] != '0' && strings.Trim(digits, "0123456789") == "" {
		return stored
	}
	if number == 0 {
		return "0"
	}
	scientific := strconv.FormatFloat(number, 'e', 14, 64)
	rounded, err := strconv.ParseFloat(scientific, 64)
	if size := math.Abs(rounded); err != nil || size < 1e-15 || size >= 1e30 {
		return strconv.FormatFloat(number, 'g', 15, 64)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// spellTime rounds to the millisecond, which is as fine as Excel's times are.
func (s *speller) spellTime(days float64, shown look) string {
	const day, lastDay = 24 * 60 * 60 * 1000, 2958465
	if math.Abs(days) > lastDay+1 {
		return noDate + faulty
	}
	millis := int64(math.Round(days * day))
	if shown == asDuration || shown == asTime && millis < day {
		sign := ""
		if millis < 0 {
			sign, millis = "-", -millis
		}
		return fmt.Sprintf("%s%02d%s", sign, millis/(day/24), time.UnixMilli(millis).UTC().Format(":04:05.999"))
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case s.date1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case millis < day, millis/day == 60:
		// Excel has no day before 1900, and counts a 29 February 1900 that never was.
		return noDate + faulty
	case millis/day < 60:
		epoch = epoch.AddDate(0, 0, 1)
	}
	at := time.UnixMilli(epoch.UnixMilli() + millis).UTC()
	if shown == asDate && millis%day == 0 {
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}
