package value

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/question"
)

// Verdict is what a file's values show when they are taken together.
type Verdict struct {
	Refusal   string
	Questions []*question.Question
	Warnings  []string
}

// Verdict is asked once a pass has read every value, and has not Misread any.
func (d *Dialect) Verdict() (v Verdict) {
	if d.file == nil || d.spelling == nil {
		return v
	}
	decided := d.spelling.decided
	if asked := d.spelling.Question(); asked != nil {
		v.Questions = append(v.Questions, asked)
	}
	var mixedTimes []string
	for _, c := range d.file.columns {
		slices.Sort(c.currencies)
		if len(c.currencies) > 1 {
			v.Refusal = fmt.Sprintf("column %s has amounts in both %q and %q, and the format accounting drops the sign: send the currency in a column of its own",
				c.name, string(c.currencies[0]), string(c.currencies[1]))
			return v
		}
		if early := c.examples[sawEarlyEpoch]; early != nil && c.examples[sawUsualEpoch] == nil && !decided.Has(question.Format) {
			v.Questions = append(v.Questions, question.Ask(question.Format,
				fmt.Sprintf("as %s, every value of column %s is early in 1970, such as %q", c.format, c.name, early),
				question.Answer{If: "they count a larger unit", Do: "change the column's format to epoch_seconds or epoch_millis"},
				question.Accept("those are the times", question.Format)))
		}
		if c.examples[sawOffset] != nil && c.examples[sawNoOffset] != nil {
			mixedTimes = append(mixedTimes, fmt.Sprintf("%q", c.name))
		}
	}
	if len(mixedTimes) > 0 && d.zone == time.UTC && !decided.Has(question.Timezone) {
		v.Questions = append(v.Questions, question.Ask(question.Timezone,
			"times with an offset stand beside times without one, in column "+strings.Join(mixedTimes, ", "),
			question.Set("those without are in UTC", "format.timezone", "UTC"),
			question.Answer{If: "they are local times", Do: "set format.timezone to the sender's zone, such as Europe/Berlin"}))
	}
	for _, o := range d.orders() {
		d.judgeOrder(o, &v)
	}
	return v
}

// Question asks about points that may group thousands, where nothing else in the file says.
func (s *Spelling) Question() *question.Question {
	example, why := bytes.TrimSpace(s.seen[sawEitherPoint]), "every fraction has three digits, in a file with semicolons"
	switch marks := s.best().marks; {
	case example == nil || !s.pointFree:
		return nil
	case marks == marksMixed:
		why = "other numbers have a decimal comma"
	case marks != marksAsSet || !s.semicolons:
		return nil
	}
	return question.Ask(question.ThousandsMark, fmt.Sprintf("the point in numbers such as %q may group thousands, since %s", example, why),
		question.Set("it does", "format.thousands_mark", `"."`), question.Set("it starts a fraction", "format.decimal_mark", `"."`))
}

// orderEvidence is what the columns that have one format, or none, show of their order.
type orderEvidence struct {
	format                 string
	day, month, either     string
	undotted, isMonthFirst bool
}

func (d *Dialect) orders() (all []*orderEvidence) {
	for _, c := range d.file.columns {
		i := slices.IndexFunc(all, func(o *orderEvidence) bool { return o.format == c.format })
		if i < 0 {
			i, all = len(all), append(all, &orderEvidence{format: c.format, isMonthFirst: d.order == monthFirst})
			if c.format != "" {
				if p, err := newPattern(c.format); err == nil {
					all[i].isMonthFirst = p.monthFirst
				}
			}
		}
		o := all[i]
		for s, example := range map[sign]*string{sawDayFirst: &o.day, sawMonthFirst: &o.month, sawEitherOrder: &o.either} {
			if *example == "" && c.examples[s] != nil {
				*example = fmt.Sprintf("%q in column %q", bytes.TrimSpace(c.examples[s]), c.name)
			}
		}
		o.undotted = o.undotted || c.examples[sawUndotted] != nil
	}
	return all
}

func (d *Dialect) judgeOrder(o *orderEvidence, v *Verdict) {
	this, other, otherOrder := o.day, o.month, monthFirst
	if o.isMonthFirst {
		this, other, otherOrder = o.month, o.day, dayFirst
	}
	both := fmt.Sprintf("the file has day and month in both orders (%s, and %s)", o.day, o.month)
	switch free := d.spelling.orderFree && o.format == ""; {
	case other == "", free && this == "", o.either == "" && (!free || !o.undotted):
	case this == "":
		answers := []question.Answer{
			{If: "this file alone is written so", Once: true, Settings: []question.Setting{{Key: "format.date_order", Value: otherOrder}}},
			question.Set("all of the flow's files are", "format.date_order", otherOrder),
		}
		if o.format != "" {
			answers = []question.Answer{
				{If: "this file alone is written so", Do: "have it sent again in the usual order"},
				{If: "all of the flow's files are", Do: "swap %d and %m in the column's format, which counts in place of format.date_order"},
			}
		}
		v.Questions = append(v.Questions, question.Ask(question.DateOrder,
			fmt.Sprintf("%s has day and month in the other order, so %s would be misread", other, o.either), answers...))
	case free:
		v.Questions = append(v.Questions, AskOrder(both+", and the rows in the other order than yours will be rejected"))
	case o.format != "" && !d.spelling.decided.Has(question.DateOrder):
		v.Questions = append(v.Questions, question.Ask(question.DateOrder, both+", so dates such as "+o.either+" may be misread",
			question.Accept("the column's format is right for those", question.DateOrder),
			question.Answer{If: "it is not", Do: "have the file sent again with one order"}))
	default:
		v.Warnings = append(v.Warnings, both+", so dates such as "+o.either+" may be misread: no format.date_order suits them all")
	}
}

// AskOrder asks whether day or month comes first.
func AskOrder(evidence string) *question.Question {
	return question.Ask(question.DateOrder, evidence,
		question.Set("the day comes first", "format.date_order", dayFirst), question.Set("the month does", "format.date_order", monthFirst))
}
