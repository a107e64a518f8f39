package rules

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func sampleRow(t testing.TB) ([]schema.Field, *column.Batch) {
	fields := fieldsOf(t, "n:integer,big:long,none:long,price:decimal(12,2),huge:decimal(38,0),tiny:decimal(38,38),f:float,nan:double,"+
		"s:string,a b:string,ok:boolean,date:date,at:timestamp,who:struct<age:short,pet:struct<name:string>>")
	return fields, batchOf(t, fields, []string{
		"5", "9007199254740993", null, "19.99", strings.Repeat("9", 38), "0.5", "0.1", "NaN",
		"it's", "x", "true", "2026-01-31", "2026-01-31T00:00:00.000001Z", "40", null,
	})
}

var constraints = map[truth][]string{
	yes: {
		"n = 5", "N == 5", "n <> 4", "4 < n", "n > - 1", "n >= 5.0", "n < 5.01", "n < 1e3", "n < 99999999999", "n = 5L", "n = '5'", "1 < 2.5",
		"big > 9007199254740992", "big > 9007199254740992.5", "price > n", "price = 19.990", "price < 19.991", "huge > tiny", "tiny < 1", "tiny > .4",
		"f > 0.1", "f < price", "nan > 1e308", "nan = nan",
		"s = 'it''s'", `s = 'it\'s'`, `s = "it's"`, "s > 'Z'", "`a b` = 'x'", `"a b" = 'x'`,
		"ok", "ok = TRUE", "true", "date >= '2026-01-31'", "date = DATE '2026-01-31'", "at > date", "at > TIMESTAMP '2026-01-31 00:00:00'",
		"n IN (1, 5)", "n in (5, NULL)", "n NOT IN (1, 2)", "n BETWEEN 5 AND 6 AND ok", "n NOT BETWEEN 6 AND 7",
		"none IS NULL", "n IS NOT NULL", "who IS NOT NULL", "who . age > 18", "who.pet.`name` IS NULL", "none <=> NULL",
		"none > 0 OR ok", "NOT n = 4", "n = 5 OR n = 4 AND n = 3", "((n = 5))", "NOT (none > 0 AND n = 4)",
	},
	no: {
		"n != 5", "n > 5", "big = 9007199254740992", "price >= 19.991", "tiny > huge", "f = 0.1", "nan < 0", "s = 'IT''S'", "NOT ok",
		"n IN (1, 2)", "n BETWEEN 6 AND 4", "none IS NOT NULL", "none <=> 1", "none > 0 AND n = 4", "(n = 5 OR n = 4) AND n = 3",
	},
	unknown: {"none > 0", "NOT none > 0", "n = NULL", "n NOT IN (1, NULL)", "none IN (1)", "n BETWEEN 1 AND none", "none > 0 OR n = 4", "who.pet.name != ''"},
}

var refused = []string{
	"", "n", "n >", "n + 1 > 2", "length(s) > 0", "s LIKE 'a%'", "CAST(n AS STRING) = '5'", "gone > 0", "n.x > 0", "s > 5", "ok = 1", "date > 5", "n = 'five'",
	"who = who", "(n = 5", "n = 5)", "n IN ()", "n IN 5", "n BETWEEN 1", "n IS 5", "ok NOT", `s = 'a\nb'`, "s = 'a' 'b'", `s = "s"`, "n > --1", "n > 0.1F", "n > 0x10",
	"date < current_date", strings.Repeat("(", 1000) + "ok" + strings.Repeat(")", 1000),
}

func TestConstraints(t *testing.T) {
	fields, b := sampleRow(t)
	for want, list := range constraints {
		for _, sql := range list {
			holds, _, err := parse(b, sql)
			if err != nil {
				t.Errorf("%s: %v", sql, err)
				continue
			}
			rows, _ := check(t, schema.Layout{Fields: fields, Checks: map[string]string{"c": sql}}, nil, b)
			if got := holds(b, 0); got != want || (len(rows) == 0) != (want == yes) {
				t.Errorf("%s is %d and rejects %v, want %d", sql, got, rows, want)
			}
		}
	}
}

func TestOtherConstraintsAreRefusedByName(t *testing.T) {
	fields, _ := sampleRow(t)
	for _, sql := range refused {
		_, err := Compile(schema.Layout{Fields: fields, Checks: map[string]string{"house_rule": sql}}, nil)
		if err == nil || !strings.Contains(err.Error(), "house_rule") {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func FuzzConstraint(f *testing.F) {
	for _, list := range [][]string{constraints[yes], constraints[no], constraints[unknown], refused} {
		for _, sql := range list {
			f.Add(sql)
		}
	}
	fields, b := sampleRow(f)
	f.Fuzz(func(t *testing.T, sql string) {
		holds, _, err := parse(b, sql)
		if err != nil || len(sql) > maxNesting/2 {
			return
		}
		opposite := "NOT (" + strings.TrimSpace(sql) + ")"
		rows, _ := check(t, schema.Layout{Fields: fields, Checks: map[string]string{"c": opposite}}, nil, b)
		if (len(rows) == 0) != (holds(b, 0) == no) {
			t.Errorf("%s is %d, and its opposite rejects %v", sql, holds(b, 0), rows)
		}
	})
}
