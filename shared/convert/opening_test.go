package convert

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
)

// opened is a file whose first rows take turns with the usual values and fill more than a survey's first chunk. Its last has the late one.
func opened(header string, row func(value, padding string) string, usual []string, late string) string {
	var text strings.Builder
	text.WriteString(header)
	padding := strings.Repeat("x", 2500)
	for i := range 230 {
		text.WriteString(row(usual[i%len(usual)], padding))
	}
	return text.String() + row(late, "x")
}

func csvRow(value, padding string) string { return padding + ";" + value + "\n" }

func jsonRow(value, padding string) string { return `{"pad":"` + padding + `"` + value + "}\n" }

// outcomeOf has all of a load that a user sees, and says how often the file was read to its end.
func outcomeOf(t *testing.T, content string, opening int64, settings ...setting) (_ Result, rejects []Reject, lastRow string, readings int) {
	t.Helper()
	job := jobFor(t, content, settings...)
	job.openingSize, job.Workers = opening, 1
	job.Rejects = func(r Reject) error {
		rejects = append(rejects, r)
		return nil
	}
	var reached int64
	job.Progress = func(bytes int64) {
		if bytes == int64(len(content)) && reached != bytes {
			readings++
		}
		reached = bytes
	}
	job.Watch = func() func(*column.Batch) {
		return func(b *column.Batch) {
			if b.Rows > 0 {
				lastRow, _ = b.Columns[len(b.Columns)-1].Text(b.Rows - 1)
			}
		}
	}
	job.Out = nil
	result, err := Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result, rejects, lastRow, readings
}

func wantSameAsFromAll(t *testing.T, what, content string, settings ...setting) {
	t.Helper()
	got, rejects, last, _ := outcomeOf(t, content, 1, settings...)
	want, wantRejects, wantLast, _ := outcomeOf(t, content, math.MaxInt64, settings...)
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(rejects, wantRejects) || want.Refusal == "" && last != wantLast {
		t.Errorf("%s: from its opening, the file gives\n%+v, ending in %s, but from all of it\n%+v, ending in %s", what, got, last, want, wantLast)
	}
}

var usualValues = [][]string{
	{"1", "-20", "300"}, {"1.5", "2.25"}, {"1.12345", "7"}, {"1,5", "1.234,25"}, {"1.5e-07", "2"}, {"0.11066363989071115", "-69.33569645391862"}, {"true", "false"}, {"yes", "no"},
	{"2026-01-31"}, {"31.01.2026", "01.02.2026"}, {"04/04/2026"}, {"2026-01-31 10:00:00", "2026-02-01"}, {"2026-01-31T10:00:00Z"}, {"abc", "12"}, {""},
}

var lateValues = []string{
	"", " ", `""`, "0", "-0", "5", " 5", "007", "-007", "+5", "5.0", "5.", "0.125", "1.250", "1,250", "2,5", "00.5", "1.2345678", "1.50000", "1e3", "1e+3", "2.5e-07", "05e+3",
	"9223372036854775807", "9223372036854775808", "9007199254740993", "0.30000000000000004", "0.12345678901234567891", "1234567890123456789012345678901.5",
	"912 345 678", "(5.5)", "5.5-", "€5", "5%", "５", "NaN", "inf", "N/A", `\N`, "true", "TRUE", "yes", "t", "1", "abc",
	"2026-02-30", "2026-02-01", "20260201", "2026-02-01 00:00:00", "2026-02-01T10:00:00+01:00", "2026-02-01 10:00:00.123456789", "2026-03-29 02:30:00",
	"01.31.2026", "02.03.2026", "03/04/2026", "13/04/2026", "31.01.2026 00:00", "5;6",
}

func TestALateValueGivesWhatInferenceFromAllOfTheFileGives(t *testing.T) {
	for _, usual := range usualValues {
		t.Run(usual[0], func(t *testing.T) {
			t.Parallel()
			for _, late := range lateValues {
				wantSameAsFromAll(t, late, opened("pad;v\n", csvRow, usual, late))
			}
		})
	}
	inBerlin := formatted(func(f *config.Format) { f.Timezone = "Europe/Berlin" })
	wantSameAsFromAll(t, "a skipped hour", opened("pad;v\n", csvRow, []string{"2026-01-31 10:00:00"}, "2026-03-29 02:30:00"), inBerlin)
	wantSameAsFromAll(t, "a nameless column", opened("pad;v;\n", csvRow, []string{"1;"}, "1;2"))
	wantSameAsFromAll(t, "a condition", opened("pad;v\n", csvRow, []string{""}, "5"), func(j *Job) { j.Settings.SkipWhen = "v > 7" })
}

func TestALateRecordGivesWhatInferenceFromAllOfTheFileGives(t *testing.T) {
	values := []string{
		`5`, `2.5`, `0.125`, `2.5e-07`, `1E3`, `9007199254740993`, `true`, `null`, `"5"`, `"true"`, `""`, `"N/A"`, `"abc"`, `"2026-01-31"`, `"2026-01-31T00:00:00"`,
		`[]`, `[1]`, `[1.5,null]`, `["a"]`, `{}`, `{"a":1}`, `{"a":"1"}`, `{"a":1,"b":2}`, `{"a":1,"a":2}`, `{"a":null}`, `[{"a":1}]`, `[{"b":1}]`, `{"":1}`,
	}
	members := []string{``, `,"w":1`, `,"V":5`, `,"v %":5`, `,"v":5,"v":6`, `,"v":`}
	for _, value := range values {
		members = append(members, `,"v":`+value)
	}
	for _, usual := range members {
		t.Run(usual, func(t *testing.T) {
			t.Parallel()
			for _, late := range members {
				wantSameAsFromAll(t, late, opened("", jsonRow, []string{usual}, late), arrivedAs("in.jsonl"))
			}
		})
	}
	wantSameAsFromAll(t, "a partition column", opened("", jsonRow, []string{``}, `,"w":1`), arrivedAs("in.jsonl"), func(j *Job) { j.Settings.PartitionBy = []string{"w"} })
}

func TestAFirstFileThatGoesOnAsItOpensIsReadOnce(t *testing.T) {
	wantOnce := func(content string, settings ...setting) {
		t.Helper()
		// This takes the file's end out of reach of what is read ahead.
		_, rows, _ := strings.Cut(content, "\n")
		content += strings.Repeat(rows, 12)
		result, _, _, readings := outcomeOf(t, content, 0, settings...)
		if _, _, _, thorough := outcomeOf(t, content, math.MaxInt64, settings...); readings != 1 || thorough != 2 || result.RowsRead == 0 {
			t.Errorf("%s: %d rows in %d readings, and %d without the opening", fmt.Sprint(result.Layout.Fields), result.RowsRead, readings, thorough)
		}
	}
	for _, usual := range usualValues {
		wantOnce(opened("pad;v\n", csvRow, usual, usual[0]))
	}
	const nested = `,"v":{"a":[1,2.5],"at":"2026-01-31"},"none":null,"hollow":{"a":[],"b":null}`
	wantOnce(opened("", jsonRow, []string{nested, nested + `,"rare":true`}, nested), arrivedAs("in.jsonl"))
}
