package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Infer reads a whole file, and gives the columns that a table made from it would have, and what it would be asked first.
func Infer(ctx context.Context, file File, name string, format config.Format, decided question.Decided) (Inference, error) {
	f := newInputFile(file, name, format)
	if format.CDC != "" {
		decided = decided.With(config.FeedAnswers()...)
	}
	f.Findings = unpack.NewFindings(format, decided)
	defer f.Close()
	var inference Inference
	err := f.look(ctx, name)
	if err == nil && f.archive != unpack.Other {
		inference, err = f.inferArchive(ctx, decided)
		inference.Archive = f.archive != unpack.Workbook
	} else if err == nil {
		inference, err = f.infer(ctx)
	}
	inference.Type, inference.Suggestions = cmp.Or(inference.Type, f.kind), append(inference.Suggestions, suggestions(input.Advice(err))...)
	refused, err := f.verdict(ctx, err)
	inference.Refusal = refused.Refusal
	if refused.Question != nil {
		inference.Questions = []*question.Question{refused.Question}
	}
	return inference, err
}

func (f inputFile) infer(ctx context.Context) (Inference, error) {
	var inference Inference
	reader, err := f.open(ctx, input.NewNames(nil))
	if err != nil {
		return inference, err
	}
	defer reader.Close()
	inference.ByPosition = isHeaderless(reader)
	delimited, isCSV := reader.(*csv.Reader)
	if isCSV {
		inference.Delimiter = delimited.Delimiter()
	}
	m, err := matchHeader(reader, input.NewNames(nil), config.AddNewColumns)
	if err != nil {
		return inference, err
	}
	spelling := f.Findings.Spelling
	fields, err := m.survey(ctx, reader, f.Findings.Decided)
	report := reader.Report()
	if report.Again && (err == nil || input.Reason(err) != "") {
		return f.infer(ctx)
	}
	if err != nil {
		return inference, err
	}
	inference.Warnings, inference.Suggestions, inference.Malformed = slices.Concat(report.Warnings, m.warnings), suggestions(report.Advice), report.Malformed
	inference.Questions = distinct(slices.Concat(report.Questions, m.questions, []*question.Question{spelling.Question()}))
	for _, settings := range spelling.Settings() {
		inference.Suggestions = append(inference.Suggestions, settings)
	}
	for i, found := range m.fresh {
		if found.LikelyGrouped && spelling.Question() != nil {
			inference.Suggestions = append(inference.Suggestions, Suggestion{"thousands_mark": ".", "decimal_mark": ","})
		}
		inference.add(fields[i], found, f.Findings.Decided)
	}
	return inference, nil
}

func suggestions(advice []input.Setting) (all []Suggestion) {
	for _, setting := range advice {
		all = append(all, Suggestion{setting.Key: setting.Value})
	}
	return all
}

// add takes a column, with any remedy for its type that is certain.
func (i *Inference) add(field schema.Field, found input.Found, decided question.Decided) {
	if found.Setting != "" {
		found.Marks = found.RealMarks
	}
	c := InferredColumn{Field: marked(field, found, false), Source: found.Name, Unit: found.Marks.Unit}
	needs := func(key question.Key, meant schema.Type, example string) {
		if !decided.Has(key) {
			c.Setting, c.Real, c.Example = key, meant, example
		}
	}
	if found.Open {
		needs(found.Setting, found.Real, found.Example)
	}
	if found.Ledger {
		c.Format = "accounting"
		if c.Setting == "" {
			c.Real = field.Type
		}
	} else if c.Unit != "" && c.Setting == "" {
		c.Real = field.Type
	}
	if kind, maybe := serialKind(field.Name, found.Inferred); maybe {
		needs(question.Format, schema.Type{Kind: kind}, found.MaybeSerial)
	}
	for _, doubt := range found.Doubts {
		switch r := doubt.Remedy; {
		case doubt.Path != "":
		case r.Cut:
			needs(question.SubMicrosecond, doubt.Real, doubt.Example)
		case doubt.Problem != "", r.Unsure && strings.Contains(r.Format, "%"):
			needs(question.Format, doubt.Real, doubt.Example)
		case r.Unsure:
		case r.Format != "" || r.Unit != "":
			c.Format, c.Unit, c.Real, c.Example = r.Format, r.Unit, doubt.Real, doubt.Example
		}
	}
	i.Columns = append(i.Columns, c)
}
