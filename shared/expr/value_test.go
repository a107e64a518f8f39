package expr

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestWhatAColumnGets(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	scope := Scope{Shape: sampleRow(t), Zone: berlin}
	for _, c := range [][3]string{
		{"round(price / 1.19, 2)", "decimal(12,2)", "16.80"},
		{"price / 1.19", "decimal(12,2)", "!lose digits"},
		{"price / 2", "decimal(12,3)", "9.995"},
		{"price / 2", "decimal(12,2)", "!lose digits"},
		{"round(price / big, 20)", "decimal(38,20)", "0.00000000000000221934"},
		{"round(price / 3 * 1000000, 2)", "decimal(12,2)", "!divide last"},
		{"round(price / 3 * 100, 2)", "decimal(12,2)", "666.33"},
		{"round(1.00 / 3 * 100000, 1)", "decimal(12,2)", "33333.30"},
		{"round(price / 6 * 100, 5)", "decimal(12,5)", "!divide last"},
		{"round(price * 1000000 / 3, 2)", "decimal(12,2)", "6663333.33"},
		{"cast(price as int)", "long", "!lose digits"},
		{"try_cast(price as int)", "long", "!lose digits"},
		{"try_cast(s as int)", "long", "∅"},
		{"n / 100", "decimal(4,2)", "0.05"},
		{"big / 1", "double", "!lose digits"},
		{"n * 100", "byte", "!overflows"},
		{"huge + 1", "decimal(38,0)", "!overflows"},
		{"1e308 * n", "double", "!overflows"},
		{"n % 0", "long", "!divides by zero"},
		{"coalesce(n / 0, 1)", "long", "!divides by zero"},
		{"if(n = 5, 1, n / 0)", "long", "1"},
		{"date(at - interval 30 minutes)", "date", "2026-01-31"},
		{"date(at - interval 90 minutes)", "date", "2026-01-30"},
		{"cast('2026-03-29 02:30:00' as timestamp)", "timestamp", "!change of the clocks"},
		{"'2026-01-31'", "date", "2026-01-31"},
		{"who.age || '/' || n", "string", "40/5"},
		{"length(repeat(s, 1024))", "long", "4096"},
		{"repeat(s, 1025)", "string", "!limit"},
		{"lpad(s, 2000000000)", "string", "!limit"},
		{"replace(repeat('a', 4000), 'a', repeat('b', 4000))", "string", "!limit"},
		{"null", "date", "∅"},
	} {
		to := fieldsOf(t, "made:"+c[1])[0]
		e, err := scope.Value(c[0], to)
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		v, got := vectorOf(to.Type), "∅"
		if faults := e.Fill(scope.Shape, v); len(faults) > 0 {
			got = faults[0].Problem
		} else if v.Values() > 0 {
			got = v.Text(0)
		}
		if problem, fails := strings.CutPrefix(c[2], "!"); got != c[2] && (!fails || !strings.Contains(got, problem)) {
			t.Errorf("%s gives %s, want %s", c[0], got, c[2])
		}
	}
}

func TestAnErrorHasItsPlaceAndTheNearestName(t *testing.T) {
	scope, to := Scope{Shape: sampleRow(t)}, schema.Field{Name: "made", Type: of(schema.Long)}
	for sql, want := range map[string]string{
		"n + prise":                        "at character 5, there is no column prise: did you mean price?",
		"who.agee":                         "did you mean age?",
		"1 + lengtt('é')":                  "at character 5, there is no function lengtt: did you mean length?",
		"length('é') + (n":                 "at character 17, it ends where ) has to follow",
		"n n":                              `at character 3, "n" stands where an operator has to be`,
		"n * s":                            "at character 3, * takes numbers",
		"length(s, s)":                     "takes 1 argument, and has 2",
		"upper(s)":                         "type string, and the column is of type long",
		"length('a)":                       "at character 8, a quotation is not closed",
		"year(current_date)":               "reads the clock",
		"rand()":                           "depends on its row alone",
		`instr(s, '\d')`:                   "backslash",
		`instr(s, "n")`:                    "may be a string or a column",
		"length(date_format(at, '%Y'))":    "Java's patterns",
		"cast(n as varchar2)":              "unknown type",
		"n" + strings.Repeat("+n", 2001):   "limit of 2000 operators",
		"n" + strings.Repeat("+n", 50_000): "limit of 100000 bytes",
		strings.Repeat("- ", 201) + "(n)":  "limit of 200 levels",
		strings.Repeat("nullif(", 40) + "n" + strings.Repeat(", 1)", 40): "limit of 2000 operators",
	} {
		if _, err := scope.Value(sql, to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", sql, err, want)
		}
	}
}

// The quick way in machine words gives what fractions do.
func TestWordsDivideAsFractionsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() number {
		n := number{size: words{low: r.Uint64() >> r.IntN(64)}, negative: r.IntN(2) == 0, scale: r.Int32N(25)}
		if r.IntN(2) == 0 {
			n.size = words{low: uint64(5 * r.IntN(6))}
		}
		n.size, _ = n.size.shifted(r.Int32N(19))
		return n
	}
	for range 20_000 {
		x, y, scale, mode := random(), random(), r.Int32N(30)-8, rounding(r.IntN(5))
		if x.plus(y).rat().Cmp(new(big.Rat).Add(x.rat(), y.rat())) != 0 || x.times(y).rat().Cmp(new(big.Rat).Mul(x.rat(), y.rat())) != 0 {
			t.Fatalf("the sum or the product of %v and %v", x, y)
		}
		if y.isZero() {
			continue
		}
		got, gotRest := x.over(y, scale, mode)
		want, wantRest := roundRat(new(big.Rat).Quo(x.rat(), y.rat()), scale, mode)
		if got.rat().Cmp(want.rat()) != 0 || gotRest != wantRest {
			t.Fatalf("%v / %v to %d digits in mode %d is %v (%d), want %v (%d)", x, y, scale, mode, got, gotRest, want, wantRest)
		}
	}
}
