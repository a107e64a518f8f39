package convert

import (
	"strings"
	"testing"
)

func TestColumnsSpellings(t *testing.T) {
	const money, zoned = `type: "decimal(9,2)", format: accounting`, `type: timestamp, format: "%F %R %Z"`
	const berlin, cut = "timezone: Europe/Berlin", "sub_microsecond: cut"
	// The last is the value as it is read back or, after !, a word of the reason.
	for _, c := range [][4]string{
		{"", "type: timestamp, format: epoch_seconds", "-1.5", "1969-12-31T23:59:58.5Z"},
		{berlin, "type: timestamp, format: epoch_micros", "1767225600000001", "2026-01-01T00:00:00.000001Z"},
		{berlin, "type: timestamp_ntz, format: epoch_millis", "1767225600123", "2026-01-01T00:00:00.123"},
		{"", "type: timestamp, format: epoch_seconds", "1767225600123", "!epoch_millis"},
		{"", "type: timestamp, format: epoch_seconds", "1.0000001", "!sub_microsecond"},
		{cut, "type: timestamp, format: epoch_seconds", "-0.0000001", "1969-12-31T23:59:59.999999Z"},
		{"", "type: timestamp, format: epoch_seconds", "2026-01-01", "!epoch_seconds"},
		{"", "type: date, format: epoch_seconds", "1767225600", "2026-01-01"},
		{berlin, "type: date, format: epoch_seconds", "1767222000", "2026-01-01"},
		{"", "type: date, format: epoch_seconds", "1767222000", "!time of day"},
		{"", "type: date, format: excel_serial", "46023", "2026-01-01"},
		{"", "type: date, format: excel_serial", "59", "1900-02-28"},
		{"", "type: date, format: excel_serial", "60", "!calendar"},
		{"", "type: date, format: excel_serial", "61", "1900-03-01"},
		{"", "type: date, format: excel_serial", "2958465", "9999-12-31"},
		{"", "type: date, format: excel_serial", "0", "!1900"},
		{"", "type: date, format: excel_serial", "46023.5", "!time of day"},
		{berlin + `, decimal_mark: ","`, "type: timestamp, format: excel_serial", "46023,3541666667", "2026-01-01T07:30:00Z"},
		{"", "type: date", "46023", "!excel_serial"},
		{"", "type: date", "20468", "!give the column the format epoch_days"},
		{berlin, "type: date, format: epoch_days", "20468", "2026-01-15"},
		{"", "type: date, format: epoch_days", "-1", "1969-12-31"},
		{berlin, "type: timestamp, format: epoch_days", "20468", "2026-01-14T23:00:00Z"},
		{"", "type: date, format: epoch_days", "20468.5", "!whole number of days"},
		{"", "type: date, format: epoch_days", "1767225600", "!epoch_seconds"},
		{"", "type: long, format: overpunch", "0000125{", "1250"},
		{"", "type: long, format: overpunch", "0031N", "-315"},
		{"", "type: long, format: overpunch", "J20", "-120"},
		{"", "type: long, format: overpunch", "12y", "-129"},
		{"", "type: long, format: overpunch", "0125", "125"},
		{"", "type: long, format: overpunch", "125-", "-125"},
		{"", "type: 'decimal(5,2)', format: overpunch", "12.5I", "12.59"},
		{"", "type: long, format: overpunch", "12E3", "!overpunch"},
		{"", "type: long, format: overpunch", "-12J", "!overpunch"},
		{"", "type: long, format: overpunch", "A2J", "!overpunch"},
		{"", `type: timestamp, format: "%s"`, "1767225600123", "!epoch_millis"},
		{"", `type: timestamp, format: "%s.%f"`, "1767225600.5", "2026-01-01T00:00:00.5Z"},
		{"", money, "(31.20)", "-31.20"},
		{"", money, "$ (31.20)", "-31.20"},
		{"", money, "-£31.20", "-31.20"},
		{"", money, "¥-31", "-31.00"},
		{"", money, "31.20+", "31.20"},
		{`thousands_mark: "."`, money, "1.031,20-\u00a0€", "-1031.20"},
		{"", money, "(-31.20)", "!not a number"},
		{"", money, "-31.20-", "!not a number"},
		{"", money, "$31.20€", "!not a number"},
		{"", money, "(31.20", "!not a number"},
		{"", money, "31.205-", "!2 decimal places"},
		{"", money + `, unit: "%"`, "(1.5%)", "-1.50"},
		{"", "type: long, format: accounting", "9223372036854775808-", "-9223372036854775808"},
		{"", `type: double, unit: "%"`, "-12.5 %", "-12.5"},
		{"", `type: double, unit: "%"`, "0.125", "!unit"},
		{"", "type: long, unit: g", "5kg", "!not a number"},
		{"", "type: long", "5 kg", "!unit"},
		{"", `type: date, format: "%y%m%d", first_year: 1930`, "290101", "2029-01-01"},
		{"", `type: date, format: "%y%m%d", first_year: 1930`, "300101", "1930-01-01"},
		{"", `type: date, format: "%y%m%d", first_year: 2000`, "990101", "2099-01-01"},
		{"", "type: boolean", "T", "true"},
		{"", "type: boolean", "n", "false"},
		{"", "type: boolean", "ja", "!format.true_values"},
		{"true_values: [sí], false_values: [nein]", "type: boolean", "SÍ", "true"},
		{"true_values: [0], false_values: [1]", "type: boolean", "1", "false"},
		{berlin, zoned, "2026-10-25 02:30 CEST", "2026-10-25T00:30:00Z"},
		{berlin, zoned, "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"},
		{berlin, zoned, "2026-07-01 12:00 UTC", "2026-07-01T12:00:00Z"},
		{berlin, zoned, "2026-07-01 12:00 CET", "!format.timezone"},
		{"", zoned, "2026-01-01 12:00 PST", "!format.timezone"},
		{"", "type: timestamp", "1883-01-01 00:53:28+00:53:28", "1883-01-01T00:00:00Z"},
		{cut, "type: timestamp", "2026-12-31 23:59:59.9999999+00", "2026-12-31T23:59:59.999999Z"},
		{cut, `type: timestamp_ntz, format: "%F %T.%f"`, "2026-01-01 00:00:00.123456789", "2026-01-01T00:00:00.123456"},
	} {
		t.Run(strings.Join(c[:3], " "), func(t *testing.T) {
			settings := flowOf(t, "{"+c[0]+"}", "[{name: k, type: string}, {name: v, "+c[1]+"}]")
			for name, content := range map[string]string{"in.csv": "k|v\n" + strings.Repeat("x", 20) + "|" + c[2] + "\n", "in.jsonl": `{"k":"","v":"` + c[2] + `"}`} {
				got := loadText(t, content, settings, arrivedAs(name))
				if word, rejected := strings.CutPrefix(c[3], "!"); rejected && len(got.rows) == 0 {
					wantWords(t, "the reason", got.said(), word)
				} else if len(got.rows) != 1 || !strings.HasSuffix(got.rows[0], "|"+c[3]) {
					t.Errorf("%s: got %q (%s), want %s", name, got.rows, got.said(), c[3])
				}
			}
		})
	}
}

func TestBooleanWordsAreInferred(t *testing.T) {
	got := loadText(t, "a,b\nja,t\nNein,f\n", flowOf(t, "{true_values: [ja], false_values: [nein]}", "[]"))
	got.wantColumns(t, "a boolean, b string")
	got.wantClean(t, "true|t", "false|f")
}

// FuzzSpelledValue holds that no text is an error in any spelling, and that it is one row, loaded or rejected.
func FuzzSpelledValue(f *testing.F) {
	columns := []string{
		"type: timestamp, format: epoch_millis", "type: date, format: epoch_seconds", "type: timestamp, format: excel_serial",
		`type: "decimal(38,2)", format: accounting, unit: "%"`, "type: byte, format: accounting", "type: double, unit: kg",
		`type: timestamp, format: "%y%m%d %T.%f %Z", first_year: 1930`, "type: boolean",
	}
	var settings []setting
	for i, seed := range []string{"-1e-9", "1e999", "60.5", "($1,0%)", "128-", "NaN kg", "301025 02:30:00.1234567 CEST", "ja"} {
		settings = append(settings, flowOf(f, "{timezone: Europe/Berlin, sub_microsecond: cut, true_values: [ja]}", "[{name: v, "+columns[i]+"}]"))
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		content := "v\n1\n\"" + strings.ReplaceAll(strings.ToValidUTF8(text, "?"), `"`, `""`) + "\"\n"
		if got := loadText(t, content, settings[int(choice)%len(settings)], withHeader(true)); got.RowsRead != 2 && got.Refusal == "" && strings.Trim(text, "-= ") != "" {
			t.Fatalf("%q: %d rows", text, got.RowsRead)
		}
	})
}
