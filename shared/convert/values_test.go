package convert

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestValuesAreExactOrRejected(t *testing.T) {
	with := func(change func(*config.Format)) []setting { return []setting{formatted(change)} }
	pattern := func(format string) []setting { return []setting{ruled(config.Column{Name: "v", Format: format})} }
	german := with(func(f *config.Format) { f.DecimalMark, f.ThousandsMark = ",", "." })
	french := with(func(f *config.Format) { f.DecimalMark, f.ThousandsMark = ",", " " })
	english := with(func(f *config.Format) { f.ThousandsMark = "," })
	dmy := with(func(f *config.Format) { f.DateOrder = "dmy" })
	mdy := with(func(f *config.Format) { f.DateOrder = "mdy" })
	berlin := with(func(f *config.Format) { f.Timezone = "Europe/Berlin" })
	nines := strings.Repeat("9", 38)

	// want is the value as it is read back or, after !, a word of the reason.
	for _, c := range []struct {
		kind, text, want string
		settings         []setting
	}{
		{"long", "12.0", "12", nil},
		{"long", "1.2e1", "12", nil},
		{"long", "+007", "7", nil},
		{"long", "-9223372036854775808", "-9223372036854775808", nil},
		{"long", "9223372036854775808", "!range", nil},
		{"long", "1e999999999999", "!range", nil},
		{"long", "1.9", "!whole number", nil},
		{"long", "0x10", "!not a number", nil},
		{"long", "-", "!null_values", nil},
		{"date", "N/A", "!null_values", nil},
		{"long", "Total", "!skip_footer", nil},
		{"long", "1,234", "!thousands_mark", nil},
		{"long", "1,234,567", "1234567", english},
		{"long", "12,34", "!thousands_mark", english},
		{"long", "1234,567", "!thousands_mark", english},
		{"long", "0,123", "!thousands_mark", english},
		{"byte", "300", "!-128 to 127", nil},
		{"byte", "-128", "-128", nil},
		{"short", "32768", "!range", nil},
		{"integer", "2147483648", "!range", nil},
		{"decimal(12,2)", "1.239", "!2 decimal places", nil},
		{"decimal(12,2)", "1.2300", "1.23", nil},
		{"decimal(12,2)", "-.5", "-0.50", nil},
		{"decimal(12,2)", "10000000000", "!10 digits", nil},
		{"decimal(12,2)", "12,5", "12.50", nil},
		{"decimal(12,2)", "12,5", "!decimal_mark", []setting{accepting(question.DecimalMark)}},
		{"decimal(12,2)", "12.50", "!thousands_mark", german},
		{"decimal(12,2)", "-1.234,5", "-1234.50", german},
		{"decimal(12,2)", "1\u202f234,5", "1234.50", french},
		{"decimal(19,2)", "12345678901234567.89", "12345678901234567.89", nil},
		{"decimal(38,0)", "-" + nines, "-" + nines, nil},
		{"decimal(38,1)", nines, "!37 digits", nil},
		{"double", "0.30000000000000004", "0.30000000000000004", nil},
		{"double", "nan", "NaN", nil},
		{"double", "-Inf", "-Infinity", nil},
		{"double", "1e309", "!too large", nil},
		{"double", "1e-400", "!close to zero", nil},
		{"double", "1_000", "!not a number", nil},
		{"float", "0.1", "0.1", nil},
		{"float", "1e39", "!too large", nil},
		{"float", "1e-50", "!close to zero", nil},
		{"boolean", "TRUE", "true", nil},
		{"boolean", "No", "false", nil},
		{"boolean", "yes", "true", nil},
		{"boolean", "0", "false", nil},
		{"boolean", "2", "!true, false", nil},
		{"binary", "abc", "abc", nil},
		{"date", "2026/1/31", "2026-01-31", nil},
		{"date", "03.04.2026", "2026-04-03", nil},
		{"date", "31-JAN-2026", "2026-01-31", nil},
		{"date", "January 31, 2026", "2026-01-31", nil},
		{"date", "20260131", "2026-01-31", nil},
		{"date", "2026-01-31 00:00:00", "2026-01-31", nil},
		{"date", "2026-01-31 00:00:01", "!time of day", nil},
		{"date", "2026-02-30", "!calendar", nil},
		{"date", "2100-02-29", "!calendar", nil},
		{"date", "0000-01-01", "!calendar", nil},
		{"date", "03/04/2026", "!date_order", nil},
		{"date", "31/01/2026", "2026-01-31", nil},
		{"date", "31/01/2026", "!date_order", []setting{accepting(question.DateOrder)}},
		{"date", "03/04/2026", "2026-04-03", dmy},
		{"date", "03/04/2026", "2026-03-04", mdy},
		{"date", "31/01/2026", "!date_order", mdy},
		{"date", "01.03.24", "!%y", nil},
		{"date", "01.03.24", "!format", pattern("%d.%m.%Y")},
		{"date", "01.03.24", "2024-03-01", pattern("%d.%m.%y")},
		{"date", "2026-01-31", "!format", pattern("%d/%m/%Y")},
		{"date", "2026111", "!format", pattern("%Y%m%d")},
		{"date", "2024060", "2024-02-29", pattern("%Y%j")},
		{"date", "Sat, 31 January 2026", "2026-01-31", pattern("%a, %e %B %Y")},
		{"date", "Sun, 31 January 2026", "!day of the week", pattern("%a, %e %B %Y")},
		{"timestamp", "2026-01-31T12:30:00.000001Z", "2026-01-31T12:30:00.000001Z", berlin},
		{"timestamp", "2026-01-31 12:30:00.5+05:30", "2026-01-31T07:00:00.5Z", nil},
		{"timestamp", "2026-01-31 12:30", "2026-01-31T12:30:00Z", nil},
		{"timestamp", "20260131T123000-0100", "2026-01-31T13:30:00Z", nil},
		{"timestamp", "20260131T1230Z", "2026-01-31T12:30:00Z", nil},
		{"timestamp", "2026-01-31", "2026-01-30T23:00:00Z", berlin},
		{"timestamp", "1/31/2026 12:05 AM", "2026-01-31T00:05:00Z", mdy},
		{"timestamp", "2026-01-31T12:30:00.123456000", "2026-01-31T12:30:00.123456Z", nil},
		{"timestamp", "2026-01-31T12:30:00.1234567", "!microseconds", nil},
		{"timestamp", "2026-01-31T24:00:00", "!time of day", nil},
		{"timestamp", "2026-01-31 12:30:00 CET", "!format", nil},
		{"timestamp", "9999-12-31 23:59:59", "9999-12-31T23:59:59Z", nil},
		{"timestamp", "9999-12-31 23:59:59-01:00", "!years", nil},
		{"timestamp", "2026-07-01 12:00:00", "2026-07-01T10:00:00Z", berlin},
		{"timestamp", "2026-03-29 02:30:00", "!does not exist", berlin},
		{"timestamp", "2026-03-29 03:00:00", "2026-03-29T01:00:00Z", berlin},
		{"timestamp", "2026-10-25 02:30:00", "!occurs twice", berlin},
		{"timestamp", "31/01/26 1:02:03.25 pm +0100", "2026-01-31T12:02:03.25Z", pattern("%d/%m/%y %I:%M:%S.%f %p %z")},
		{"timestamp", "1769862600", "2026-01-31T12:30:00Z", pattern("%s")},
		{"timestamp_ntz", "2026-03-29 02:30:00", "2026-03-29T02:30:00", berlin},
		{"timestamp_ntz", "2026-01-31T12:30:00Z", "!offset", nil},
		{"array<long>", "[1, null]", "[1,null]", nil},
		{"array<long>", "[1.5]", "!whole number", nil},
	} {
		t.Run(c.kind+" "+c.text, func(t *testing.T) {
			got := loadText(t, "k|v\nx|"+c.text+"\n", append(c.settings, declared("k string", "v "+c.kind))...)
			word, rejected := strings.CutPrefix(c.want, "!")
			if !rejected {
				got.wantClean(t, "x|"+c.want)
				return
			}
			got.wantRejectedLines(t, 2)
			wantWords(t, "the reason", got.rejects[0].Reason, word, c.text)
			wantWords(t, "the cause", got.Cause, word, "1 row")
		})
	}
}

func TestThreeBadValuesAreOneRejectedRow(t *testing.T) {
	got := loadText(t, "c,b,a\nx,y,z\n1,2,3\n", declared("a long", "b long", "c long"))
	got.wantRows(t, "3|2|1")
	if got.wantRejectedLines(t, 2); got.rejects[0].Column != "c" {
		t.Errorf("blamed %s, not the first in the file", got.rejects[0].Column)
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	for _, c := range []struct{ values, kind, advice string }{
		{"1 -20 0", "long", ""},
		{"1 9223372036854775807", "long", ""},
		{"1 01234", "string", ""},
		{"+4420 1", "string", ""},
		{"12E3 1", "string", ""},
		{"1 12345678901234567890123", "string", ""},
		{"1 2.50", "decimal(38,6)", ""},
		{"12345678901234567.89 0.00001", "decimal(38,9)", ""},
		{"1.5 6.44417485666602e-08 0.30000000000000004", "double", ""},
		{"1.5 NaN", "double", ""},
		{"1.5e-3 12345678901234567.89", "decimal(38,8)", ""},
		{"NaN 12345678901234567.89", "string", ""},
		{"true NO", "string", ""},
		{"no no", "string", ""},
		{"Yes NO true", "boolean", ""},
		{"true 1", "string", ""},
		{"2026-01-31 01.02.2026", "date", ""},
		{"2026-01-31 2026-02-30", "string", ""},
		{"2026-01-31 2026-01-31T10:00:00+01:00", "timestamp", ""},
		{"20260131", "long", ""},
		{"", "string", ""},
		{"03/04/2026 31/01/2026", "date", ""},
		{"04/04/2026", "date", ""},
		{"12,5 3", "decimal(38,6)", ""},
		{"1,234.5 2.5", "decimal(38,6)", ""},
		{"1.234,5", "decimal(38,6)", ""},
		{"1,234,567 1,234", "long", ""},
		{"192.168.100.200 10.100.200.250", "string", ""},
		{"１２.５ 3", "decimal(38,6)", ""},
		{"$5 €6", "string", ""},
		{"1, 2,", "string", "format.decimal_mark"},
		{"12,5 twelve", "string", ""},
	} {
		t.Run(c.values, func(t *testing.T) {
			got := loadText(t, "k|v\nx|"+strings.ReplaceAll(c.values, " ", "\nx|")+"\n")
			got.wantColumns(t, "k string, v "+c.kind)
			if got.wantWarning(t, c.advice); got.RowsRejected > 0 || c.advice == "" && len(got.Warnings) > 0 {
				t.Errorf("rejects %+v, warnings %q", got.rejects, got.Warnings)
			}
		})
	}
}

func TestPointsBesideADecimalCommaAreNotGuessed(t *testing.T) {
	wantWords(t, "the question", loadText(t, "price;qty;version\n12,5;1.200;1.5\n3;7;2.125\n").Refusal, `"1.200"`, "thousands_mark")
	loadText(t, "price;qty\n12,5;1.200\n3;7\n").wantClean(t, "12.500000|1200", "3.000000|7")
	loadText(t, "qty\n1.200\n7\n").wantClean(t, "1.200000", "7.000000")
}

func TestInferenceReadsTheWholeFile(t *testing.T) {
	loadText(t, "a,b\n"+strings.Repeat("1,2\n", 200_000)+"1.5,x\n").wantColumns(t, "a decimal(38,6), b string")
}

func TestTheCauseOfWholeRows(t *testing.T) {
	wantWords(t, "the cause", loadText(t, "a,b\n1,2\n3,4\n5,6\n7\n8\n").Cause, "in 2 cases, the row has 1 field")
}

func TestNewNames(t *testing.T) {
	got := loadText(t, "Signed Up,vel[km/h],HTTPStatus,userIDs,Größe,名前,, ,#\n1,1,1,1,1,1,,1,1\n")
	got.wantColumns(t, "signed_up long, vel_km_h long, http_status long, user_ids long, größe long, 名前 long, column_8 long, column_9 long")
}

func TestInferNamesTheValueThatMakesAString(t *testing.T) {
	for values, want := range map[string]string{
		"1 2 tbc 4":                                   `"tbc" in line 4: give it the type long`,
		strings.Repeat("1.5 ", 500) + "tbc":           `"tbc" in line 502: give it the type decimal(38,6)`,
		"03/04/2026 2026-02-30 05/04/2026 2026-01-01": `"2026-02-30" in line 3: give it the type date`,
		"1 2 a b": "", "12345 23456 34567 01234": "", "1 2026-01-01 true x": "", "1 2 3 2026-01-01": "",
		strings.Repeat("a ", 100) + strings.Repeat("1 ", 500) + "1": "",
	} {
		job := jobFor(t, "k|v\nx|"+strings.ReplaceAll(values, " ", "\nx|")+"\nshort\n")
		got, err := Infer(t.Context(), job.File, job.Name, job.Format, nil)
		if err != nil || got.Refusal != "" {
			t.Fatal(err, got.Refusal)
		}
		if said := strings.Join(got.Warnings, "\n"); !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("%.40s: got %q, want %q", values, said, want)
		}
	}
}

func TestInferNamesTheSetting(t *testing.T) {
	job := jobFor(t, "Report\nDay;Price;N\n03/01/2026;1,250;1\n")
	got, err := Infer(t.Context(), job.File, job.Name, job.Format, nil)
	if err != nil || len(got.Columns) != 3 || got.Type != "csv" || got.Delimiter != ";" {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i, want := range []string{"Day day string date_order date 03/01/2026", "Price price string decimal_mark decimal(38,6) 1,250", "N n long   "} {
		c := got.Columns[i]
		if text := strings.Join([]string{c.Source, c.Field.Name, c.Field.Type.String(), string(c.Setting), c.Real.String(), c.Example}, " "); text != want {
			t.Errorf("got %q, want %q", text, want)
		}
	}
	job = jobFor(t, "1,2\n")
	if got, err = Infer(t.Context(), job.File, job.Name, job.Format, nil); err != nil {
		t.Fatal(err)
	}
	wantWords(t, "the refusal", got.Refusal, "format.header")
}
