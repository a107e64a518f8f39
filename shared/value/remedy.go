package value

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Remedy is the settings under which a column's values would be read.
type Remedy struct {
	// DecimalMark and ThousandsMark are the flow's, and set only if they have to change.
	DecimalMark, ThousandsMark string
	// Cut stands for sub_microsecond: cut.
	Cut bool
	// Format and Unit are the column's.
	Format, Unit string
	// Unsure means that other marks, or another format, fit as well.
	Unsure bool
}

// Advice says what to do, in words that follow "for the type long, ".
func (r Remedy) Advice() string {
	var steps []string
	switch {
	case r.Cut:
		steps = append(steps, "set format.sub_microsecond to cut, which drops the digits below the microsecond,")
	case r.Unsure && strings.Contains(r.Format, "%"):
		steps = append(steps, "declare it with a format such as "+r.Format+", in the sender's order of day, month and year,")
	case strings.Contains(r.Format, "%"):
		steps = append(steps, "declare it with the format "+r.Format)
	case r.Unsure:
		steps = append(steps, "set format.decimal_mark and format.thousands_mark as the file has them")
	case r.ThousandsMark != "":
		steps = append(steps, fmt.Sprintf("set format.thousands_mark to %q and format.decimal_mark to %q", r.ThousandsMark, r.DecimalMark))
	case r.DecimalMark != "":
		steps = append(steps, fmt.Sprintf("set format.decimal_mark to %q", r.DecimalMark))
	}
	switch {
	case strings.Contains(r.Format, "%y"):
		steps = append(steps, "with a first_year unless the years are 1969 to 2068,")
	case r.Format == accounting && r.Unit != "":
		steps = append(steps, fmt.Sprintf("declare it with the format accounting and the unit %q", r.Unit))
	case r.Format == accounting:
		steps = append(steps, "declare it with the format accounting")
	case r.Unit != "":
		steps = append(steps, fmt.Sprintf("declare it with the unit %q", r.Unit))
	}
	return strings.Join(steps, " and ")
}

// Condition says when a column's Format is right, in words that follow "if".
func (r Remedy) Condition() string {
	switch {
	case r.Format == accounting:
		return "brackets or a minus after a number make it negative, and a currency sign may be dropped"
	case r.Unsure:
		return "they are dates (put %d, %m and %y in the sender's order)"
	}
	return "they are dates"
}

// Keys spells those of the column, as a configuration has them.
func (r Remedy) Keys() string {
	keys := "format: '" + r.Format + "'"
	if r.Unit != "" {
		keys += fmt.Sprintf(", unit: %q", r.Unit)
	}
	if strings.Contains(r.Format, "%y") {
		keys += ", and a first_year unless the years are from 1969 on"
	}
	return keys
}

// candidate is a remedy that may suit a column, with the way that it reads a value.
type candidate struct {
	Remedy
	read func(specimen) shape
	// rival tells apart the candidates that could give one text different values.
	rival string
	// whole marks one that contradicts a setting, and so has to read every one of the first values.
	whole bool
}

// findRemedy looks for the settings that read most of the first values and outliers, and some of the latter.
func (g *Guesser) findRemedy(first []specimen, outliers []judged) (doubt Doubt, found bool) {
	hasDigit := func(s specimen) bool { return strings.ContainsAny(s.text, "0123456789") }
	if !slices.ContainsFunc(outliers, func(j judged) bool { return hasDigit(j.specimen) }) {
		return doubt, false
	}
	best, rival := 0, ""
	for _, c := range slices.Concat(g.numberCandidates(first, outliers), g.timeCandidates()) {
		all, missed := shape{}, 0
		for _, s := range first {
			if one := c.read(s); !one.mixed() {
				all.join(one)
			} else if missed++; (fitPerOutlier+1)*missed > len(first) {
				break
			}
		}
		if (fitPerOutlier+1)*missed > len(first) || c.whole && missed > 0 {
			continue
		}
		score, example := len(first)-missed, -1
		for i, j := range slices.Backward(outliers) {
			if one := c.read(j.specimen); !one.mixed() && j.family == sawText {
				all.join(one)
				score, example = score+1, i
			}
		}
		switch meant := all.narrowest(); {
		case example < 0 || meant.Kind == schema.String:
		case score > best:
			best, rival, doubt = score, c.rival, Doubt{Real: meant, Example: outliers[example].text, Line: outliers[example].line, Remedy: c.Remedy}
		case score == best && c.rival != rival && (all.traits&(sawDate|sawFraction) != 0 || doubt.Real.Kind != schema.Long):
			doubt.Remedy.Unsure = true
		}
	}
	return doubt, best > 0
}

func (g *Guesser) numberCandidates(first []specimen, outliers []judged) (candidates []candidate) {
	own := g.dialects[asSet]
	// A unit has to be on every value, and only one currency may be. 5+ alone is no amount.
	unit := string(unitOf(peel([]byte(first[0].text)).digits))
	var currencies []rune
	isLedger := false
	for _, j := range outliers {
		a := peel([]byte(j.text))
		isLedger = isLedger || a.currency != 0 || a.negative && !strings.HasPrefix(j.text, "-")
		if a.currency != 0 && !slices.Contains(currencies, a.currency) {
			currencies = append(currencies, a.currency)
		}
	}
	column := Remedy{Unit: unit}
	if isLedger && len(currencies) < 2 {
		column.Format = accounting
	}
	marks := [][2]string{{}}
	if g.flow.thousands == nil {
		marks = append(marks, [][2]string{{",", ""}, {".", ","}, {",", "."}, {".", " "}, {",", " "}, {".", "'"}}...)
	}
	for _, columnKeys := range []Remedy{{}, column} {
		for _, m := range marks {
			c, d := candidate{Remedy: columnKeys}, own
			c.DecimalMark, c.ThousandsMark = m[0], m[1]
			if m[0] != "" {
				d = own.withMarks(m[0][0], m[1])
			}
			if d.point != own.point && own.point == ',' {
				continue // The flow has said so.
			}
			c.rival, c.read = string(d.point), func(s specimen) shape { return g.remediedShape(d, columnKeys, s) }
			candidates = append(candidates, c)
		}
	}
	return candidates
}

func (g *Guesser) remediedShape(d *Dialect, keys Remedy, s specimen) shape {
	text := []byte(s.text)
	if keys.Format == accounting {
		text = peel(text).digits
	}
	text, hasUnit := cutUnit(text, keys.Unit)
	if n := &g.number; hasUnit && !s.quoted && n.parse(text, d) && !n.code && !n.scientific {
		return n.shapeOf()
	}
	return shape{traits: sawText}
}

// usualPatterns are spellings of dates that need a format, each alone and with a time of day.
var usualPatterns = sync.OnceValue(func() []string {
	dates := []string{"%Y.%m.%d.", "%Y. %m. %d.", "%d.%m.%Y.", "%d. %m. %Y", "%d-%b-%y", "%d %b %y", "%d%b%Y", "%d%b%y"}
	for _, mark := range []string{".", "/", "-"} {
		for _, order := range []string{"%d.%m.%y", "%m.%d.%y", "%y.%m.%d"} {
			dates = append(dates, strings.ReplaceAll(order, ".", mark))
		}
	}
	return withTimes(dates...)
})

func withTimes(dates ...string) (formats []string) {
	for _, date := range dates {
		for _, time := range []string{"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"} {
			formats = append(formats, date+time)
		}
	}
	return formats
}

// swappedPatterns has, for each date_order, the spellings that it turns away.
var swappedPatterns = map[string][]string{
	dayFirst:   withTimes("%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y"),
	monthFirst: withTimes("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"),
}

func (g *Guesser) timeCandidates() []candidate {
	cutting := *g.dialects[asSet]
	cutting.cut, cutting.lastYear = true, 0
	candidates := []candidate{{Remedy: Remedy{Cut: true}, read: func(s specimen) shape { return g.shapeIn(&cutting, nil, []byte(s.text), false) }}}
	for i, format := range slices.Concat(usualPatterns(), swappedPatterns[cutting.order]) {
		p, fits := pattern{steps: format, mismatch: notDate}, shape{traits: sawDate}
		if strings.Contains(format, "%M") {
			fits.traits |= sawTime
		}
		swapped := i >= len(usualPatterns())
		candidates = append(candidates, candidate{Remedy: Remedy{Format: format, Unsure: swapped}, rival: format, whole: swapped, read: func(s specimen) shape {
			m, problem := p.read(new(newCursor([]byte(s.text), &cutting)), &cutting)
			// With points and no zeros in front, 1.2.10 is more likely a version.
			if _, impossible := m.local(); problem != "" || impossible != "" || len(s.text) < len("01.02.26") && strings.Contains(s.text, ".") {
				return shape{traits: sawText}
			}
			return fits
		}})
	}
	return candidates
}
