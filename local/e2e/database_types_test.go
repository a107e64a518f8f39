package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func everyTypeReadsBack(s dbSite) {
	const text = " tab\t line\n cr\r slash\\ \\N \\. quote\"' é 日本 😀 "
	quoted, err := json.Marshal(text)
	must(s.t, err)
	pick := s.db.pick
	inHex := pick("encode(convert_to(%s, 'UTF8'), 'hex')", "lower(hex(%s))",
		"lower(convert(varchar(200), cast(cast(%s COLLATE Latin1_General_100_CI_AS_SC_UTF8 AS varchar(100)) AS varbinary(100)), 2))")
	// Each column has its least and its greatest value, or two awkward ones, and then a null.
	columns := []struct{ kind, show, first, second, wantFirst, wantSecond string }{
		{"boolean", pick("%s::int", "%s", "%s"), "true", "false", "1", "0"},
		{"byte", "%s", "-128", "127", "-128", "127"},
		{"short", "%s", "-32768", "32767", "-32768", "32767"},
		{"integer", "%s", "-2147483648", "2147483647", "-2147483648", "2147483647"},
		{"long", "%s", "-9223372036854775808", "9223372036854775807", "-9223372036854775808", "9223372036854775807"},
		{"float", pick("%s::float8", "cast(%s AS double)", "convert(varchar(30), cast(%s AS float), 3)"), "0.1", "-3.4028235e38", "0.10000000149011612", "-3.4028234663852886e+38"},
		{"double", pick("%s", "%s", "convert(varchar(30), %s, 3)"), "0.30000000000000004", "-1.7976931348623157e308", "0.30000000000000004", "-1.7976931348623157e+308"},
		{"decimal(12,2)", "%s", "-9999999999.99", "1.05", "-9999999999.99", "1.05"},
		{"decimal(38,10)", "%s", strings.Repeat("9", 28) + ".0123456789", "-1.0000000001", strings.Repeat("9", 28) + ".0123456789", "-1.0000000001"},
		{"string", inHex, string(quoted), `""`, hex.EncodeToString([]byte(text)), ""},
		{"binary", pick("encode(%s, 'hex')", "lower(hex(%s))", "lower(convert(varchar(19), %s, 2))"), `"\u0000é\\\n"`, `"\u0000"`, "00c3a95c0a", "00"},
		{"date", "%s", `"0001-01-01"`, `"9999-12-31"`, "0001-01-01", "9999-12-31"},
		{"timestamp", pick("%s::timestamp", "%s", "cast(%s AS datetime2(6))"), `"1969-12-31T23:59:59.999999+02:00"`, `"2100-03-28T01:30:00.000001Z"`,
			"1969-12-31 21:59:59.999999", "2100-03-28 01:30:00.000001"},
		{"timestamp_ntz", "%s", `"2026-03-08T02:30:00.123456"`, `"9999-12-31T23:59:59.999999"`, "2026-03-08 02:30:00.123456", "9999-12-31 23:59:59.999999"},
		{"array<string>", "%s", `["a\tb"]`, "[]", `["a\tb"]`, "[]"},
		{"struct<a:long>", "replace(" + pick("%s::text", "%s", "%s") + ", ' ', '')", `{"a":9007199254740993}`, `{"a":null}`, `{"a":9007199254740993}`, `{"a":null}`},
	}
	declared, records := "{name: n, type: long}", [3]string{`{"n":1`, `{"n":2`, `{"n":3`}
	for i, c := range columns {
		declared += fmt.Sprintf(", {name: c%d, type: %q}", i, c.kind)
		records[0] += fmt.Sprintf(`,"c%d":%s`, i, c.first)
		records[1] += fmt.Sprintf(`,"c%d":%s`, i, c.second)
	}
	file := strings.Join(records[:], "}\n") + "}\n"
	// The first file creates the table. The second is read by the types that the database reports.
	for i, settings := range []string{"columns: [" + declared + "]", ""} {
		s.into("typed", "duplicates: same_name, "+settings, "format: {null_values: []}")
		s.put(fmt.Sprintf("landing/%d.jsonl", i), file)
		s.run(ledger.Processed)
	}
	var shown, nulls []string
	for i, c := range columns {
		shown, nulls = append(shown, fmt.Sprintf(c.show, fmt.Sprint("c", i))), append(nulls, fmt.Sprintf("c%d IS NULL", i))
	}
	equal(s.t, "rows of nulls", s.sql("SELECT n FROM typed WHERE "+strings.Join(nulls, " AND ")), "3", "3")
	equal(s.t, "empty strings", s.sql("SELECT n FROM typed WHERE c9 = ''"), "2", "2")
	rows := s.sql("SELECT " + strings.Join(shown, ", ") + " FROM typed WHERE n < 3 ORDER BY n")
	equal(s.t, "rows", []int{len(rows)}, 4)
	for r, row := range rows {
		for i, got := range strings.Split(row, "|") {
			c := columns[i]
			if c.kind == "float" || c.kind == "double" {
				number, _ := strconv.ParseFloat(got, 64)
				got = strconv.FormatFloat(number, 'g', -1, 64)
			}
			if want := []string{c.wantFirst, c.wantSecond}[r/2]; got != want {
				s.t.Errorf("%s reads back as %q, want %q", c.kind, got, want)
			}
		}
	}
}

func valuesThatDoNotFit(s dbSite) {
	pick := s.db.pick
	if s.db.kind == "postgres" {
		s.sql("CREATE TYPE mood AS ENUM ('ok', 'it''s'); CREATE DOMAIN code AS varchar(2)")
	}
	// Each case is a column, with a value that it just holds and one that it does not.
	cases := []struct{ sql, declared, fits, shown, misfit, why string }{
		{pick("varchar(3)", "varchar(3)", "nvarchar(3)"), "", `"äöü"`, "äöü", `"abc "`, "limit of 3 characters"},
		{"smallint", "long", "-32768", "-32768", "32768", "outside the range"},
		{"smallint", "", "32767", "32767", "32768", "32768"},
		{"decimal(5,2)", "", "999.99", "999.99", "1.005", "1.005"},
		{"decimal(5,2)", "decimal(10,4)", "-999.99", "-999.99", "1.005", "more decimal places"},
		{"decimal(5,2)", "decimal(30,4)", "1.5", "1.50", "1000", "outside the range"},
		{"int", "decimal(9,2)", "100", "100", "1.5", "more decimal places"},
		{pick("numeric(18,18)", "", ""), "", "-0.000000000000000001", "-0.000000000000000001", "1", "1"},
		{pick("float8", "", ""), "", `"-Infinity"`, "-Infinity", `"x"`, "x"},
		{"decimal(5,2)", "long", "999", "999.00", "1000", "outside the range"},
		{pick("real", "float", "real"), "double", "1.5", "1.5", "16777217", "more digits"},
		{pick("timestamp(0)", "datetime", "datetime2(0)"), "", `"2026-01-02T03:04:05"`, "2026-01-02 03:04:05", `"2026-01-02T03:04:05.6"`, "would be rounded"},
		{"time(0)", "", `"23:59:59"`, "23:59:59", `"23:59:59.5"`, "would be rounded"},
		{"varchar(4)", "long", "1234", "1234", "12345", "limit of 4"},
		{pick("uuid", "uuid", "uniqueidentifier"), "", `"12345678-1234-4234-8234-123456789012"`, "12345678-1234-4234-8234-123456789012", `"1234"`, "is not a UUID"},
		{pick("mood", "enum('ok', 'it''s')", ""), "", `"it's"`, "it's", `"bad"`, "labels"},
		{pick("text", "", ""), "", `"a"`, "a", `"a\u0000"`, "NUL"},
		{pick("jsonb", "", ""), "", `{"a":1}`, `{"a": 1}`, `"{"`, "is not JSON"},
		{pick("code", "", ""), "", `"ab"`, "ab", `"abc"`, "limit of 2 characters"},
		{pick("numeric", "", ""), "", "1.5", "1.5", "0.1234567890123456789", "0.1234567890123456789"},
		{pick("numeric(3,-1)", "", ""), "", "9990", "9990", "15", "more decimal places"},
		{pick("name", "", ""), "", `"a"`, "a", `"` + strings.Repeat("n", 64) + `"`, "limit of 63 bytes"},
		{pick("", "binary(2)", ""), "", `"ab"`, "ab", `"a"`, "would be padded"},
		{pick("", "int unsigned", "tinyint"), "", "255", "255", "-1", "outside the range"},
		{pick("", "bigint unsigned", ""), "", "18446744073709551615", "18446744073709551615", "18446744073709551616", "outside the range"},
		{pick("", "varchar(9) CHARACTER SET latin1", ""), "", `"€é"`, "€é", `"ł"`, "character set"},
		{pick("", "varchar(9) CHARACTER SET utf8mb3", ""), "", `"日"`, "日", `"😀"`, "character set"},
		{pick("", "tinytext", ""), "", `"é"`, "é", `"` + strings.Repeat("é", 128) + `"`, "limit of 255 bytes"},
		{pick("", "double(5,1)", ""), "", "1.5", "1.5", "1.55", "1.55"},
		{pick("", "double", "float"), "", "1.5", "1.5", `"NaN"`, "NaN"},
		{pick("", "timestamp NULL", ""), "", `"2038-01-19T03:14:07Z"`, "2038-01-19 03:14:07", `"2038-01-19T03:14:08Z"`, "to 2038-01-19"},
	}
	columns, declared, fitting := []string{"n int NOT NULL"}, []string{"{name: n, type: long}"}, `{"n":1`
	shown, whys, misfits := []string{"1"}, []string{"n is required"}, "{\"n\":null}\n"
	for i, c := range cases {
		if c.sql == "" {
			continue
		}
		columns, shown, whys = append(columns, fmt.Sprintf("c%d %s", i, c.sql)), append(shown, c.shown), append(whys, c.why)
		if c.declared != "" {
			declared = append(declared, fmt.Sprintf("{name: c%d, type: %q}", i, c.declared))
		}
		fitting += fmt.Sprintf(`,"c%d":%s`, i, c.fits)
		misfits += fmt.Sprintf("{\"n\":2,\"c%d\":%s}\n", i, c.misfit)
	}
	s.sql("CREATE TABLE fitted (" + strings.Join(columns, ", ") + ")")
	s.into("fitted", "columns: ["+strings.Join(declared, ", ")+"]")
	s.put("landing/a.jsonl", fitting+"}\n"+misfits)
	causes := s.causes(s.run(ledger.Partial)[0])
	equal(s.t, "rows", s.sql("SELECT * FROM fitted"), strings.Join(shown, "|"))
	equal(s.t, "rejected rows", []int{len(causes)}, len(whys))
	for i, cause := range causes {
		contains(s.t, cause, whys[i])
	}
}
