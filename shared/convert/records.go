package convert

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/csv"
	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Records gives each record of a CSV or JSON Lines file to yield, in order, and stops at yield's
// error. The result has Hash, RowsRead and Warnings, or a Refusal, which voids the records so far.
// An empty file has no records, and is not refused.
func Records(ctx context.Context, file File, name string, format config.Format, yield func(Record) error) (Result, error) {
	f := newInputFile(file, name, format)
	defer f.Close()
	var result Result
	var yielded, err error
	count := func(r Record) error {
		result.RowsRead++
		yielded = yield(r)
		return yielded
	}
	switch f.kind {
	case config.CSV:
		result.Warnings, err = f.csvRecords(ctx, count)
	case config.JSONLines:
		err = f.jsonRecords(ctx, count)
	default:
		err = input.Refuse("the file is %s, and only CSV and JSON Lines can be copied as records: set format.type if it is one of those", f.kind)
	}
	if err == nil {
		err = f.CheckTrailer(result.RowsRead)
	}
	if yielded != nil {
		return Result{}, yielded
	}
	if err != nil {
		result, err = f.verdict(ctx, err)
	}
	result.Hash = f.Hash()
	return result, err
}

func (f inputFile) csvRecords(ctx context.Context, yield func(Record) error) (warnings []string, _ error) {
	reader, err := csv.NewReader(ctx, f.Source, input.NewNames(nil))
	if errors.Is(err, grid.ErrEmpty) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if _, err := matchHeader(reader, input.NewNames(nil), config.IgnoreNewColumns); err != nil {
		return nil, err
	}
	names := slices.Clone(reader.Header())
	for i, name := range names {
		if name == "" {
			names[i] = input.Snake(name, i)
		}
	}
	err = reader.Records(ctx, func(line int64, raw []byte, values []string, problem value.Problem) error {
		return yield(Record{Line: line, Header: reader.RawHeader(), Raw: raw, Names: names[:len(values)], Values: values, Problem: string(problem)})
	})
	// A copy keeps each record's text, so what a table would ask loses nothing here.
	report := reader.Report()
	for _, asked := range report.Questions {
		report.Warnings = append(report.Warnings, asked.Evidence)
	}
	return report.Warnings, err
}

func (f inputFile) jsonRecords(ctx context.Context, yield func(Record) error) error {
	text, err := f.Text(ctx)
	if err != nil {
		return err
	}
	defer text.Close()
	next := func(c *input.Chunk) error { return text.Next(c, input.SurveySize(), json.CutLines) }
	work := func(c *input.Chunk) error {
		for rest, line := c.Data, c.Line; len(rest) > 0; line++ {
			r := Record{Line: line, Raw: firstLine(rest)}
			rest = rest[len(r.Raw):]
			if len(bytes.TrimSpace(r.Raw)) == 0 {
				continue
			}
			var ok bool
			if r.Names, r.Values, ok = json.Fields(r.Raw); !ok {
				r.Problem = "the line is not a valid JSON object"
			}
			if err := yield(r); err != nil {
				return err
			}
		}
		return nil
	}
	return input.Each(ctx, 1, next, func() (input.Worker, error) { return input.Worker{Work: work}, nil })
}

// firstLine gives the first line of data with its line end.
func firstLine(data []byte) []byte {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0:
		return data
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return data[:end+2]
	}
	return data[:end+1]
}
