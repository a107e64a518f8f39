package starter

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// mostTrials bounds the passes over a sample, each of which tries one suggestion.
const mostTrials = 8

// textSettings gives the keys under format whose values are text, in the order in which they are written.
func textSettings(f *config.Format) []textSetting {
	return []textSetting{
		{"cdc", &f.CDC}, {"type", &f.Type}, {"members", &f.Members}, {"sheet", &f.Sheet}, {"sheets", &f.Sheets},
		{"positions", &f.Positions}, {"lines", &f.Lines}, {"trailer", &f.Trailer}, {"records", &f.Records},
		{"delimiter", &f.Delimiter}, {"quote", &f.Quote}, {"escape", &f.Escape},
		{"comment", &f.Comment}, {"line_end", &f.LineEnd}, {"short_rows", &f.ShortRows}, {"encoding", &f.Encoding},
		{"decimal_mark", &f.DecimalMark}, {"thousands_mark", &f.ThousandsMark}, {"date_order", &f.DateOrder}, {"sub_microsecond", &f.SubMicrosecond},
	}
}

type textSetting struct {
	key   string
	value *string
}

// with applies a suggestion, unless it would change a setting that is already made, or contradict one.
func with(format config.Format, suggestion convert.Suggestion) (_ config.Format, ok bool) {
	usual := config.DefaultFormat()
	defaults := textSettings(&usual)
	for i, setting := range textSettings(&format) {
		if value, found := suggestion[setting.key]; found {
			if *setting.value != *defaults[i].value && *setting.value != "" && *setting.value != value {
				return format, false
			}
			*setting.value = value
		}
	}
	if rows, err := strconv.Atoi(suggestion["skip_rows"]); err == nil {
		format.SkipRows = rows
	}
	if rows, err := strconv.Atoi(suggestion["skip_footer"]); err == nil {
		format.SkipFooter = rows
	}
	format.ExcelText = format.ExcelText || suggestion["excel_text"] != ""
	err := format.Validate()
	return format, err == nil
}

// adopt reads the sample under each setting that it speaks for, and keeps those that read it no worse.
func (f *findings) adopt(ctx context.Context, sample convert.File) (convert.Inference, error) {
	current, err := convert.Infer(ctx, sample, sample.Object.Key, f.format, f.decided)
	var tried []convert.Suggestion
	for err == nil && len(tried) < mostTrials {
		i := slices.IndexFunc(current.Suggestions, func(s convert.Suggestion) bool {
			return !slices.ContainsFunc(tried, func(t convert.Suggestion) bool { return maps.Equal(s, t) })
		})
		if i < 0 {
			break
		}
		suggestion := current.Suggestions[i]
		tried = append(tried, suggestion)
		format, ok := with(f.format, suggestion)
		if !ok {
			continue
		}
		var next convert.Inference
		if next, err = convert.Infer(ctx, sample, sample.Object.Key, format, f.decided); err == nil && readsNoWorse(next, current, suggestion) {
			current, f.format, f.adopted = next, format, append(f.adopted, changedKeys(f.format, format, suggestion)...)
		}
	}
	slices.Sort(f.adopted)
	return current, err
}

// changedKeys leaves out those keys of a suggestion that only repeat what was set before.
func changedKeys(before, after config.Format, suggestion convert.Suggestion) []string {
	changed, now := maps.Clone(suggestion), textSettings(&after)
	for i, setting := range textSettings(&before) {
		if *setting.value == *now[i].value {
			delete(changed, setting.key)
		}
	}
	return slices.Collect(maps.Keys(changed))
}

func readsNoWorse(after, before convert.Inference, suggestion convert.Suggestion) bool {
	for _, counter := range after.Suggestions {
		for key, value := range counter {
			if set, found := suggestion[key]; found && set != value {
				return false
			}
		}
	}
	switch _, marks := suggestion["decimal_mark"]; {
	case after.Refusal != "":
		return before.Refusal != "" && len(after.Suggestions) > 0
	case marks:
		return slices.EqualFunc(before.Columns, after.Columns, func(b, a convert.InferredColumn) bool {
			return b.Field.Type.Kind == schema.String || a.Field.Type.Kind != schema.String
		})
	}
	return before.Refusal != "" || after.Malformed <= before.Malformed
}
