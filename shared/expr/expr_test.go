package expr

import (
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const nothingSent = "\x00"

func fieldsOf(t testing.TB, members string) []schema.Field {
	t.Helper()
	root, err := schema.ParseType("struct<" + members + ">")
	if err != nil {
		t.Fatal(err)
	}
	return root.Fields
}

// batchOf takes one text for each leaf. There may be structs, which are never null, but no arrays.
func batchOf(t testing.TB, fields []schema.Field, rows ...[]string) *column.Batch {
	t.Helper()
	b := column.NewBatch(fields)
	for _, row := range rows {
		for i, text := range row {
			v := b.Leaves[i]
			if text == nothingSent {
				v.AppendNull(v.MaxDef - 1)
				continue
			}
			parsed, err := Constant(v.Type, text)
			if err != nil {
				t.Fatal(err)
			}
			v.AppendValue(parsed, 0)
		}
		b.EndRow()
	}
	return b
}

func sampleRow(t testing.TB) *column.Batch {
	fields := fieldsOf(t, "n:integer,big:long,none:long,price:decimal(12,2),huge:decimal(38,0),tiny:decimal(38,38),f:float,nan:double,"+
		"s:string,a b:string,ok:boolean,date:date,at:timestamp,who:struct<age:short,pet:struct<name:string>>")
	return batchOf(t, fields, []string{
		"5", "9007199254740993", nothingSent, "19.99", strings.Repeat("9", 38), "0.5", "0.1", "NaN",
		"it's", "x", "true", "2026-01-31", "2026-01-31T00:00:00.000001Z", "40", nothingSent,
	})
}

var constraints = map[truth][]string{
	yes: {
		"n = 5", "N == 5", "n <> 4", "4 < n", "n > - 1", "n >= 5.0", "n < 5.01", "n < 1e3", "n < 99999999999", "n = 5L", "n = '5'", "1 < 2.5",
		"big > 9007199254740992", "big > 9007199254740992.5", "price > n", "price = 19.990", "price < 19.991", "huge > tiny", "tiny < 1", "tiny > .4",
		"f > 0.1", "f < price", "nan > 1e308", "nan = nan",
		"s = 'it''s'", `s = 'it\'s'`, `s = "it's"`, "s > 'Z'", "`a b` = 'x'", `"a b" = 'x'`,
		"n + 1 > 2", "length ( s ) > 0", "s LIKE 'it%'", "CAST(n AS STRING) = '5'", "n > 0.1F", `s != 'a\nb'`, "n::string || 'a' = '5a'", "n IS DISTINCT FROM none",
		"ok", "ok = TRUE", "true", "date >= '2026-01-31'", "date = DATE '2026-01-31'", "at > date", "at > TIMESTAMP '2026-01-31 00:00:00'",
		"n IN (1, 5)", "n in (5, NULL)", "n NOT IN (1, 2)", "n BETWEEN 5 AND 6 AND ok", "n NOT BETWEEN 6 AND 7",
		"none IS NULL", "n IS NOT NULL", "who IS NOT NULL", "who . age > 18", "who.pet.`name` IS NULL", "none <=> NULL",
		"none > 0 OR ok", "NOT n = 4", "n = 5 OR n = 4 AND n = 3", "((n = 5))", "(n) > 4", "5 IN (price, n)", "'2026-01-31' BETWEEN date AND at", "NOT (none > 0 AND n = 4)",
	},
	no: {
		"n != 5", "n > 5", "big = 9007199254740992", "price >= 19.991", "tiny > huge", "f = 0.1", "nan < 0", "s = 'IT''S'", "NOT ok",
		"n IN (1, 2)", "n BETWEEN 6 AND 4", "none IS NOT NULL", "none <=> 1", "none > 0 AND n = 4", "(n = 5 OR n = 4) AND n = 3",
	},
	unknown: {"none > 0", "NOT none > 0", "n = NULL", "n NOT IN (1, NULL)", "none IN (1)", "n BETWEEN 1 AND none", "none > 0 OR n = 4", "who.pet.name != ''"},
}

var refused = []string{
	"", "n", "n >", "gone > 0", "n.x > 0", "s > 5", "ok = 1", "date > 5", "n = 'five'",
	"who = who", "(n = 5", "n = 5)", "n IN ()", "n IN 5", "n BETWEEN 1", "n IS 5", "ok NOT", "NOT n", "ok AND s", "NULL", "s = 'a' 'b'", `s = "s"`, "n > --1", "n > 0x10",
	"date < current_date", strings.Repeat("(", 1000) + "ok" + strings.Repeat(")", 1000),
}

// truths gives a condition's value in each row.
func truths(e *Expr, b *column.Batch) (all []truth) {
	e.each(b, func(_ int, in *column.Vector, at []int32) {
		for row := range at {
			all = append(all, values{v: in, at: (*places)(at[:blockRows])}.truth(int32(row)))
		}
	})
	return all
}

func TestConditions(t *testing.T) {
	b := sampleRow(t)
	for want, list := range constraints {
		for _, sql := range list {
			if e, err := (Scope{Shape: b}).Condition(sql); err != nil {
				t.Errorf("%s: %v", sql, err)
			} else if got := truths(e, b)[0]; got != want {
				t.Errorf("%s is %d, want %d", sql, got, want)
			}
		}
	}
	for _, sql := range refused {
		if _, err := (Scope{Shape: b}).Condition(sql); err == nil {
			t.Errorf("%s is taken", sql)
		}
	}
}

// Parts are asked about fewer and fewer rows, which must not shift a value to another row.
func TestABatchGivesWhatItsRowsGiveAlone(t *testing.T) {
	fields, texts := fieldsOf(t, "a:long,b:decimal(20,1),c:boolean"), []string{nothingSent, "0", "1"}
	var rows [][]string
	for i := range 2*blockRows + 27 {
		rows = append(rows, []string{texts[i%3], texts[i/3%3], texts[i/9%3]})
	}
	all := batchOf(t, fields, rows...)
	for _, sql := range []string{"a = 1 OR b = 1 OR c", "c AND NOT (a <=> b OR b IS NULL)", "a IN (b, 1, NULL) AND c", "NOT c OR 1 BETWEEN a AND b",
		"round(coalesce(b / nullif(a * 3, 0), 2), 1) = 0.3 OR c", "CASE WHEN c THEN a div b WHEN a = 1 THEN b END > 0"} {
		e, err := (Scope{Shape: all}).Condition(sql)
		if err != nil {
			t.Fatal(err)
		}
		together := truths(e, all)
		for i, row := range rows {
			if got, want := together[i], truths(e, batchOf(t, fields, row))[0]; got != want {
				t.Errorf("%s is %d for %q, and alone %d", sql, got, row, want)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]bool{"OP": true, "who": true, "a b": true, "age": false, "D": false, "and": false} {
		if got := Names("op = 'D' AND NOT (who.age IN (1, `a b`))", name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func FuzzCondition(f *testing.F) {
	for _, sql := range slices.Concat(constraints[yes], constraints[no], constraints[unknown], refused) {
		f.Add(sql)
	}
	b := sampleRow(f)
	f.Fuzz(func(t *testing.T, sql string) {
		e, err := (Scope{Shape: b}).Condition(sql)
		if err != nil || len(sql) > maxNesting/2 {
			return
		}
		opposite, err := (Scope{Shape: b}).Condition("NOT (" + strings.TrimSpace(sql) + ")")
		if err != nil || (truths(opposite, b)[0] == yes) != (truths(e, b)[0] == no) {
			t.Errorf("%s is %d, and its opposite is not: %v", sql, truths(e, b)[0], err)
		}
	})
}
