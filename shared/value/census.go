package value

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// judgedValues is how many of a column's first values say what it is meant to hold.
	judgedValues = 100
	// fitPerOutlier is how many of those must fit one type for each that fits none, and
	// fitPerStranger for each that fits another.
	fitPerOutlier, fitPerStranger = 3, 9
	// longestJudged is more than any number or time takes.
	longestJudged = 81
)

// Doubt says why a column that is nearly all numbers, dates or times is a string.
type Doubt struct {
	// Path leads from the column to a member of a struct, as in .address.zip. It is usually empty.
	Path string
	// Real is the type that the column seems meant to have, and Example a value, on Line, that keeps it from that.
	Real    schema.Type
	Example string
	Line    int64
	// Remedy, unless zero, would make such values good. Otherwise they are bad ones, perhaps for a Problem.
	Remedy  Remedy
	Problem Problem
}

// census keeps a few of a column's values, by their place in the file, so that chunks do not matter.
type census struct {
	dialect *Dialect
	// first are the first values, but for those that say that there is none.
	first []specimen
	// suspects are the values at which each worker found the column to be a string.
	suspects []specimen
	// misread means that a worker has found that under the flow's own settings.
	misread bool
}

type specimen struct {
	text         string
	record, line int64
	// quoted marks a JSON string, which is no number whatever it holds.
	quoted bool
}

// isCode reports whether a value that is no number is one such as 01234 or +4420. That is no bad
// value: it shows that its neighbours are codes too.
func (s specimen) isCode() bool {
	return !s.quoted && strings.Trim(strings.TrimPrefix(s.text, "+"), "0123456789") == ""
}

func (g *Guesser) specimen(text []byte, quoted bool) specimen {
	return specimen{text: string(text[:min(len(text), longestJudged)]), record: g.Record, line: g.Line, quoted: quoted}
}

// count keeps a value if it is one of the first.
func (g *Guesser) count(guess *Guess, text []byte, quoted bool) {
	if c := &guess.census; len(c.first) < judgedValues && len(text) > 0 && !MeansNone(text) {
		c.dialect, c.first = g.flow, append(c.first, g.specimen(text, quoted))
	}
}

// suspect keeps a value that has just made the column a string, under the flow's settings or under
// any, and the first, which it may only differ from.
func (g *Guesser) suspect(guess *Guess, text []byte, quoted bool) {
	c, own := &guess.census, shape{traits: guess.common.traits | guess.by[asSet].traits}
	if own.mixed() && (!c.misread || guess.common.mixed()) {
		c.misread, c.suspects = true, append(append(c.suspects, c.first[:min(1, len(c.first))]...), g.specimen(text, quoted))
	}
}

func (c *census) merge(other *census) {
	c.dialect = cmp.Or(c.dialect, other.dialect)
	c.first, c.suspects = earliest(c.first, other.first), earliest(c.suspects, other.suspects)
}

func earliest(a, b []specimen) []specimen {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b specimen) int { return cmp.Compare(a.record, b.record) })
	return all[:min(len(all), judgedValues)]
}

// judged is a specimen with the type that it would give a column of its own.
type judged struct {
	specimen
	guess Guess
	// family is the trait that its type shares with its like, or sawText.
	family traits
}

func (g *Guesser) judge(s specimen) judged {
	j := judged{specimen: s, family: sawText}
	g.read(&j.guess, []byte(s.text), s.quoted)
	// Among others, yes and no are booleans, and an amount or a ledger's number needs a remedy.
	switch kind := j.guess.meant().Kind; {
	case j.guess.common.traits&sawBoolean != 0:
		j.family, j.guess.common.traits = sawBoolean, sawBoolean
	case kind == schema.String, (j.guess.by[asFirst].traits|j.guess.by[asSecond].traits)&(sawAmount|sawLedger) != 0:
	case kind == schema.Date, kind == schema.Timestamp:
		j.family = sawDate
	default:
		j.family = sawNumber
	}
	return j
}

// doubt judges a column that has turned out a string.
func (c *census) doubt() (Doubt, bool) {
	if len(c.first) == 0 {
		return Doubt{}, false
	}
	g := NewGuesser(c.dialect, c.dialect.spelling)
	var values []judged
	counts := map[traits]int{}
	for _, s := range c.first {
		values = append(values, g.judge(s))
		counts[values[len(values)-1].family]++
	}
	usual := sawNumber
	for _, family := range []traits{sawDate, sawBoolean} {
		if counts[family] > counts[usual] {
			usual = family
		}
	}
	outliers := slices.Clone(values)
	for _, s := range c.suspects {
		outliers = append(outliers, g.judge(s))
	}
	outliers = slices.DeleteFunc(outliers, func(j judged) bool { return j.family == usual })
	slices.SortStableFunc(outliers, func(a, b judged) int { return cmp.Compare(a.record, b.record) })
	// Addresses and telephone numbers are not to be advised the marks that would make numbers of them.
	if len(outliers) == 0 || triples.MatchString(outliers[0].text) && counts[sawNumber] == 0 || usual == sawNumber && outliers[0].isCode() {
		return Doubt{}, false
	}
	if doubt, found := g.findRemedy(c.first, outliers); found {
		return doubt, true
	}

	doubt := Doubt{Example: outliers[0].text, Line: outliers[0].line, Problem: g.timeProblem(outliers[0].text)}
	fit, unfit := counts[usual], counts[sawText]
	strangers := len(values) - fit - unfit
	var fitting Guess
	for i := range values {
		if values[i].family == usual {
			fitting.Merge(&values[i].guess)
		} else if values[i].family == sawText && g.timeProblem(values[i].text) != "" {
			fitting.common.traits |= sawDate | sawTime
			fit, unfit = fit+1, unfit-1
		}
	}
	// Beside yes and no, people write other answers.
	doubt.Real = fitting.meant()
	if usual == sawBoolean && fit > 0 && doubt.Problem == "" && !MeansNone([]byte(doubt.Example)) {
		return doubt, false
	}
	return doubt, doubt.Real.Kind != schema.String && fit >= fitPerOutlier*unfit+fitPerStranger*strangers
}

// timeProblem says what keeps text from being a timestamp, if it is plainly meant as one.
func (g *Guesser) timeProblem(text string) Problem {
	m, problem := readMoment([]byte(text), g.dialects[asSet], notTime)
	if problem == needsZone {
		return problem
	}
	if problem != "" || !m.timed {
		return ""
	}
	local, problem := m.local()
	if problem != "" {
		return ""
	}
	_, problem = g.clock.settle(local-int64(m.offset)*microsInSecond, m.zoned)
	return problem
}
