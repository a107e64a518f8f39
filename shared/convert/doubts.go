package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file asks, or warns, where a new column may not get the type that it was meant to have. A
// string would let every bad value in from then on.

var timeName = lazy.Compile(`(^|_)(date|datum|datetime|timestamp|dob|at)$|^(date_|day$)`)

// doubtType gives what there is to say of a new column.
func doubtType(name string, found value.Inferred, decided question.Decided) (questions []*question.Question, warnings []string) {
	const because = "column %s is a string because of values such as %s: for the type %s, %s before the column is created"
	switch asked := askSetting(name, found, decided); {
	case asked != nil:
		questions = append(questions, asked)
	case found.Setting == question.NullValues:
	case found.Setting != "" && !found.Open:
		warnings = append(warnings, fmt.Sprintf("column %s is a string, since no one format.decimal_mark and format.thousands_mark suit it, the flow and the file's other numbers: "+
			"declare it as a number, and set those two, to reject the rows that differ", name))
	case found.Setting != "":
		warnings = append(warnings, fmt.Sprintf(because, name, input.Quote(found.Example), found.Real, "set format.date_order, or the two marks, as the file has them"))
	}
	if kind, maybe := serialKind(name, found); maybe && !decided.Has(question.Format) {
		questions = append(questions, askDays(name, kind, found.MaybeSerial))
	}
	if affix := found.Marks.Currency + found.Marks.Unit; affix != "" {
		warnings = append(warnings, fmt.Sprintf("column %s is a %s, without the %s that each of its values has", name, found.Type, affix))
	}
	for _, d := range found.Doubts {
		const onlyBecause = "column %s is a string only because of values such as %s in line %d"
		switch asked, example := askRemedy(name, d), input.Quote(d.Example); {
		case asked != nil && !decided.Has(asked.Key):
			questions = append(questions, asked)
		case asked != nil:
		case d.Remedy != (value.Remedy{}):
			warnings = append(warnings, fmt.Sprintf(because, name+d.Path, example, d.Real, d.Remedy.Advice()))
		case d.Problem != "":
			warnings = append(warnings, fmt.Sprintf(onlyBecause+", which %s; as a %s, the column would reject such rows", name+d.Path, example, d.Line, d.Problem, d.Real))
		default:
			warnings = append(warnings, fmt.Sprintf(onlyBecause+": give it the type %s to reject such rows, and add to format.null_values any text that means no value",
				name+d.Path, example, d.Line, d.Real))
		}
	}
	return questions, warnings
}

// serialKind reports whether a column of numbers may count days, and which type those would have.
func serialKind(name string, found value.Inferred) (_ schema.Kind, maybe bool) {
	maybe = found.MaybeSerial != "" && timeName.MatchString(name)
	if found.Type.Kind == schema.Long {
		return schema.Date, maybe
	}
	return schema.Timestamp, maybe
}

// askDays puts the likelier count first, and says what each would make of the example.
func askDays(name string, kind schema.Kind, example string) *question.Question {
	whole, _, _ := strings.Cut(strings.ReplaceAll(example, ",", "."), ".")
	days, _ := strconv.Atoi(whole) // It is five digits.
	counted := func(how, format string, from time.Time) question.Answer {
		return declaring(fmt.Sprintf("they count days %s, which makes that %q", how, from.AddDate(0, 0, days).Format(time.DateOnly)), fmt.Sprintf("type: %s, format: %s", kind, format))
	}
	answers := []question.Answer{counted("as a spreadsheet does", "excel_serial", time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC))}
	if value.CountsDaysFrom1970(example) && kind == schema.Date {
		answers = slices.Insert(answers, 0, counted("since 1970", "epoch_days", time.Unix(0, 0).UTC()))
	}
	return question.Ask(question.Format, fmt.Sprintf("column %s has numbers such as %s", input.Quote(name), input.Quote(example)),
		append(answers, question.Accept("they are plain numbers", question.Format))...)
}

// askSetting is nil where the question has been decided, or no answer would read the whole file.
func askSetting(name string, found value.Inferred, decided question.Decided) *question.Question {
	evidence := fmt.Sprintf("column %s has values such as %s, and the file does not settle ", input.Quote(name), input.Quote(found.Example))
	switch {
	case !found.Open || decided.Has(found.Setting) || found.Setting == question.NullValues:
		return nil
	case found.Setting == question.DateOrder:
		return value.AskOrder(evidence + "whether day or month comes first")
	case found.MaybeLists:
		return question.Ask(question.DecimalMark, evidence+"what the comma means", question.Set("it starts a fraction", "format.decimal_mark", `","`),
			question.Accept("they are lists, or other text", question.DecimalMark))
	case found.Setting == question.ThousandsMark:
		return question.Ask(question.ThousandsMark, evidence+"what the point means", question.Set("it groups thousands", "format.thousands_mark", `"."`),
			question.Accept("they are text", question.ThousandsMark))
	}
	return question.Ask(question.DecimalMark, evidence+"what the comma means", question.Set("it starts a fraction", "format.decimal_mark", `","`),
		question.Set("it groups thousands", "format.thousands_mark", `","`), question.Accept("they are text", question.DecimalMark))
}

// askNulls asks about all of a file's new columns at once, since one list has to hold the words of them all.
func askNulls(fresh []input.Found) *question.Question {
	var columns, words []string
	for _, found := range fresh {
		if len(found.Nones) > 0 {
			columns, words = append(columns, found.Name), value.JoinNones(words, found.Nones)
		}
	}
	if len(words) == 0 {
		return nil
	}
	return question.Ask(question.NullValues, fmt.Sprintf("columns of numbers or dates (%s) would be strings only because of %s", input.QuoteAll(columns), input.QuoteAll(words)),
		question.Set("that means no value, in the text columns too", "format.null_values", value.NullValues(words...)),
		question.Answer{If: "it is a value in a text column", Do: "have the file sent with empty fields for what is missing"},
		question.Accept("the columns are to be text", question.NullValues))
}

// askRemedy asks about a column of dates or amounts that only their spelling would make a string.
func askRemedy(name string, d value.Doubt) *question.Question {
	evidence := fmt.Sprintf("column %s would be a string because of values such as %s", input.Quote(name+d.Path), input.Quote(d.Example))
	const text = "it is to stay text"
	switch r := d.Remedy; {
	case r.Cut:
		return question.Ask(question.SubMicrosecond, evidence,
			question.Set("digits below the microsecond may be dropped", "format.sub_microsecond", "cut"), question.Accept(text, question.SubMicrosecond))
	case d.Path != "":
	case r.Format != "":
		return question.Ask(question.Format, evidence, declaring(r.Condition(), fmt.Sprintf("type: '%s', %s", d.Real, r.Keys())), question.Accept(text, question.Format))
	case d.Problem != "":
		return question.Ask(question.Format, evidence+", which "+string(d.Problem),
			declaring("it holds times", fmt.Sprintf("type: %s", d.Real)), question.Accept(text, question.Format))
	}
	return nil
}

// declaring is the answer that a column has those keys. Declared alone, it would make new columns of the others.
func declaring(when, keys string) question.Answer {
	return question.Answer{If: when, Do: "declare the file's columns, as lakedrop init lists them, and give this one " + keys}
}

// distinct keeps one question for each key, as one answer settles it, and a few about the formats of columns.
func distinct(questions []*question.Question) (kept []*question.Question) {
	const mostFormats = 5
	counts := map[question.Key]int{}
	for _, q := range questions {
		if q == nil {
			continue
		}
		if counts[q.Key]++; counts[q.Key] == 1 || q.Key == question.Format && counts[q.Key] <= mostFormats {
			kept = append(kept, q)
		}
	}
	return kept
}

// ask is nil for no questions.
func ask(questions ...[]*question.Question) error {
	return question.Join(distinct(slices.Concat(questions...))...)
}

// valueColumns says how each column's values are written. What the flow declares counts before what the table remembers.
func (l *load) valueColumns() (columns []value.Column) {
	for _, target := range l.plan.Columns {
		f := target.Field
		c, marks := l.Settings.Declared(f.Name), f.Marks()
		if i := schema.Index(l.Settings.Fields, f.Name); i >= 0 || c.Name != "" {
			own := c.Marks()
			if i >= 0 && c.Name == "" {
				own = l.Settings.Fields[i].Marks()
			}
			marks.Inferred, marks.Currency, marks.Unit = own.Inferred, cmp.Or(own.Currency, marks.Currency), cmp.Or(strings.TrimSpace(c.Unit), own.Unit, marks.Unit)
		}
		fresh := c.Name == "" && schema.Index(l.Settings.Fields, f.Name) < 0 && (l.Layout == nil || schema.Index(l.Layout.Fields, f.Name) < 0)
		columns = append(columns, value.Column{Name: f.Name, Format: c.Format, FirstYear: c.FirstYear, NullValues: c.NullValues, Marks: marks, Fresh: fresh})
	}
	return columns
}
