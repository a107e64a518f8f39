package starter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// findings is what a sample says about its flow.
type findings struct {
	// format has the user's settings, and those that the sample speaks for.
	format config.Format
	// decided are the questions that the user has answered by a flag.
	decided question.Decided
	columns []convert.InferredColumn
	keys    []string
	// open has a column for each setting that is left to fill in, and questions says all that is.
	open      []convert.InferredColumn
	questions []string
	warnings  []string
	// left are the questions that no line of a column stands for.
	left []*question.Question
	// adopted are the keys that the sample has spoken for.
	adopted []string
	// undeclared says that the columns are left to the user, since a guess would answer a question about their types.
	undeclared bool
}

// aboutColumns are the questions on whose answer it depends which columns there are.
var aboutColumns = question.Decided{question.Header, question.SkipRows, question.Delimiter, question.Records, question.Positions}

// toFillIn says what a column needs.
func toFillIn(c convert.InferredColumn) string {
	var ask string
	switch c.Setting {
	case question.DateOrder:
		ask = "under format set date_order to dmy if the day comes first, or to mdy if the month does."
	case question.SubMicrosecond:
		ask = "under format set sub_microsecond to cut if the digits below the microsecond may be dropped, or else give the column the type string."
	case question.Format:
		ask = fmt.Sprintf("give it the format in which they are written, or else the type %s.", c.Field.Type)
	default:
		ask = `under format set decimal_mark to "," if the comma starts a fraction, or thousands_mark if it groups digits.`
	}
	return fmt.Sprintf("column %s has values such as %q, so %s Until then such rows are rejected.", c.Field.Name, c.Example, ask)
}

// typeOf is the type to declare: an ambiguous column's real one, so that it is never stored as text by mistake.
func typeOf(column convert.InferredColumn) schema.Type {
	if isRetyped(column) {
		return column.Real
	}
	return column.Field.Type
}

func isRetyped(c convert.InferredColumn) bool {
	return c.Setting != "" || c.Format != "" || c.Unit != ""
}

func survey(ctx context.Context, r Request) (*findings, error) {
	f := &findings{format: r.Format, decided: r.Decided, keys: r.Keys}
	sample, err := f.adopt(ctx, r.Sample)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(sample.Questions, func(q *question.Question) bool { return aboutColumns.Has(q.Key) }); i >= 0 {
		sample.Refusal = sample.Questions[i].Error()
	}
	if sample.Refusal != "" {
		return nil, Refusal(r.Sample.Object.Key + ": " + strings.ReplaceAll(sample.Refusal, question.Replay, "run init with "))
	}
	f.columns = sample.Columns
	f.optIn(sample)
	f.noteFeed(sample)
	f.noteQuestions(sample.Questions)

	// What inference says of an ambiguous column is untrue once its type is declared.
	f.warnings = slices.DeleteFunc(sample.Warnings, func(warning string) bool {
		return slices.ContainsFunc(f.columns, func(c convert.InferredColumn) bool { return isRetyped(c) && explains(warning, c) })
	})
	if len(f.adopted) > 0 {
		f.warnings = append(f.warnings, "the sample shows how it is written, so these keys under format were set from it: "+strings.Join(f.adopted, ", "))
	}
	for _, c := range f.columns {
		if warning, _ := doubtWhole(c); warning != "" {
			f.warnings = append(f.warnings, warning)
		}
		// A guessed boolean takes these words only where it is told to.
		if c.Field.Marks().YesNo && !slices.Contains(f.format.TrueValues, "yes") {
			f.format.TrueValues, f.format.FalseValues = append(f.format.TrueValues, "yes"), append(f.format.FalseValues, "no")
		}
	}
	return f, nil
}

// noteQuestions keeps what the columns need, and what else the first run would ask.
func (f *findings) noteQuestions(asked []*question.Question) {
	covered := question.Decided{question.Format}
	if f.undeclared {
		covered = nil
	}
	for _, c := range f.columns {
		if f.undeclared || c.Setting == question.NullValues {
			continue // Its question has the words of all columns.
		}
		if c.Setting == question.Format || c.Setting != "" && !covered.Has(c.Setting) {
			covered, f.open, f.questions = covered.With(c.Setting), append(f.open, c), append(f.questions, toFillIn(c))
		}
	}
	f.left = slices.DeleteFunc(asked, func(q *question.Question) bool { return covered.Has(q.Key) })
	for _, q := range f.left {
		fate := "files"
		if q.Key == question.NullValues {
			fate = "rows"
			q.Answers = []question.Answer{q.Answers[0], {If: "a column is to be text", Do: "give it the type string"}}
		}
		f.questions = append(f.questions, q.Error()+". Until then such "+fate+" are rejected.")
	}
}

// declaredIn reports whether the columns came through the configuration's text unchanged.
func (f *findings) declaredIn(table *config.Table) bool {
	return slices.EqualFunc(f.columns, table.Fields, func(c convert.InferredColumn, field schema.Field) bool {
		return c.Field.Name == field.Name && sameType(typeOf(c), field.Type)
	})
}

// sameType compares members by name, since a name with a colon can spell another type.
func sameType(a, b schema.Type) bool {
	return a.String() == b.String() && (a.Elem == nil || b.Elem != nil && sameType(*a.Elem, *b.Elem)) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y schema.Field) bool { return x.Name == y.Name && sameType(x.Type, y.Type) })
}

func explains(warning string, c convert.InferredColumn) bool {
	return strings.HasPrefix(warning, "column "+c.Field.Name+" is a ")
}
