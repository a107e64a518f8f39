package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// takeFooter takes the footer off the last chunk.
func (r *Reader) takeFooter(c *input.Chunk) error {
	start, split := r.footer(c.Data, r.format.SkipFooter, true), splitter{syntax: r.syntax}
	r.skipped = input.Chunk{Data: bytes.Clone(c.Data[start:]), Line: c.Line + int64(unpack.CountLines(c.Data[:start]))}
	// A quote that is never closed makes one record of many rows, which is no footer.
	for split.reset(r.skipped.Data, r.skipped.Line); split.next(); {
	}
	c.Data = c.Data[:start]
	return split.err
}

// doubtFooter asks if skip_footer has left out a record that would have loaded, as when the footer is missing.
func (r *Reader) doubtFooter() *question.Question {
	if r.plan == nil {
		return nil // Without types, any record of the right width would do.
	}
	line, raw := r.FirstGoodRow(r.skipped)
	if raw == nil {
		return nil
	}
	return AskFooter(line, raw)
}

// FirstGoodRow finds the first of some records that would load, and has no label of a footer. raw is nil if none would.
func (r *Reader) FirstGoodRow(records input.Chunk) (line int64, raw []byte) {
	split := splitter{syntax: r.syntax}
	belowTotal := false
	for split.reset(records.Data, records.Line); split.next(); {
		cells := split.texts()
		called := labelOf(cells)
		if belowTotal = belowTotal || called == total; belowTotal && isLone(cells) {
			continue
		}
		if len(cells) >= r.named && called == unlabelled && r.isGoodRow(split.raw()) {
			return split.line, split.raw()
		}
	}
	return 0, nil
}

// AskFooter asks about a good row that skip_footer would leave out.
func AskFooter(line int64, raw []byte) *question.Question {
	return question.Ask(question.SkipFooter, fmt.Sprintf("format.skip_footer would leave out line %d, %s, which is a good row", line, input.Quote(raw)),
		question.Answer{If: "the file was cut short", Do: "have it sent again"},
		question.Answer{If: "it is whole, and has no footer", Once: true, Settings: []question.Setting{{Key: "format.skip_footer", Value: "0"}}},
		question.Set("the footer always looks so", "accept", "[skip_footer]"))
}

func (r *Reader) isGoodRow(raw []byte) bool {
	// What this record shows is no evidence about the file's rows.
	defer func(seen []*evidence) { r.seen = seen }(r.seen)
	plan := r.plan
	if plan == nil {
		plan = &input.Plan{Dialect: r.dialect}
	}
	d, err := r.newDecoder(plan, plan.Dialect.WithoutVerdict())
	if err != nil {
		return false
	}
	fields := make([]schema.Field, len(plan.Columns))
	for i, target := range plan.Columns {
		fields[i] = target.Field
	}
	var rows input.Rows
	if err := d.Decode(&input.Chunk{Data: raw}, column.NewBatch(fields), &rows); err != nil || len(rows.Good) == 0 {
		return false
	}
	return !slices.ContainsFunc(d.fields, func(f field) bool {
		return !fields[f.target].Nullable && slices.ContainsFunc(d.block.column(f.source), func(c cell) bool { return d.isNull(c, d.text(c), f.text) })
	})
}
