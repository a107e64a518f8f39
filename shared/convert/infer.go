package convert

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Infer reads a whole file, and gives the columns that a table made from it would have.
func Infer(ctx context.Context, file File, name string, format config.Format) (Inference, error) {
	f := newInputFile(file, name, format)
	defer f.Close()
	var inference Inference
	err := f.look(ctx, name)
	if err == nil && f.archive != input.Other {
		inference, err = f.inferArchive(ctx)
		inference.Archive = true
	} else if err == nil {
		inference, err = f.infer(ctx)
	}
	inference.Type, inference.Suggestions = cmp.Or(inference.Type, f.kind), append(inference.Suggestions, suggestions(input.Advice(err))...)
	refused, err := f.verdict(ctx, err)
	inference.Refusal = refused.Refusal
	return inference, err
}

func (f inputFile) infer(ctx context.Context) (Inference, error) {
	var inference Inference
	reader, err := f.open(ctx, input.NewNames(nil))
	if err != nil {
		return inference, err
	}
	defer reader.Close()
	delimited, isCSV := reader.(*csv.Reader)
	if isCSV {
		inference.Delimiter = delimited.Delimiter()
	}
	m, err := matchHeader(reader.Header(), input.NewNames(nil), config.AddNewColumns)
	if err != nil {
		return inference, err
	}
	fields, err := m.survey(ctx, reader)
	if err != nil {
		return inference, err
	}
	report := reader.Report()
	inference.Warnings, inference.Suggestions, inference.Malformed = slices.Concat(report.Warnings, m.warnings), suggestions(report.Advice), report.Malformed
	for i, found := range m.fresh {
		inference.add(fields[i], found)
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
func (i *Inference) add(field schema.Field, found input.Found) {
	c := InferredColumn{Field: field, Source: found.Name, Setting: found.Setting, Real: found.Real, Suggested: found.Suggested, Example: found.Example}
	if found.MaybeGrouped != "" && found.HasWholes {
		i.Suggestions = append(i.Suggestions, Suggestion{"thousands_mark": ".", "decimal_mark": ","})
	}
	for _, doubt := range found.Doubts {
		switch r := doubt.Remedy; {
		case doubt.Path != "", r.Unsure, strings.Contains(r.Format, "%y"):
		case r.DecimalMark != "":
			i.Suggestions = append(i.Suggestions, Suggestion{"thousands_mark": r.ThousandsMark, "decimal_mark": r.DecimalMark})
		case r.Cut:
			c.Setting, c.Real, c.Example = "sub_microsecond", doubt.Real, doubt.Example
		case r.Format != "" || r.Unit != "":
			c.Format, c.Unit, c.Real, c.Example = r.Format, r.Unit, doubt.Real, doubt.Example
		}
	}
	i.Columns = append(i.Columns, c)
}
