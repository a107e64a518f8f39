package expr

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// samples has each column's name and type, and then the values that rows take theirs from.
var samples = [][]string{
	{"s:smallint", "0", "1", "-1", "2", "3", "7", "-4", "12"},
	{"i:int", "0", "1", "-7", "100", "255", "46341", "2147483647", "-2147483648"},
	{"l:bigint", "0", "3", "-125", "1000000", "9007199254740993", "9223372036854775807", "-9223372036854775808", "42"},
	{"p:decimal(12,2)", "0", "0.01", "1.25", "-2.50", "19.99", "100", "0.05", "9999999999.99", "-1234.55"},
	{"w:decimal(38,6)", "0", "1.5", "-0.000001", "3", "123456789012345678.125", "99999999999999999999999999999999", "2.675", "-48"},
	{"d:double", "0", "0.1", "-2.5", "2.675", "1e10", "1234.5", "3", "1e-4"},
	{"f:float", "0", "0.5", "-1.25", "0.1", "1024"},
	{"t:string", "", "a", " de ", "Straße", "a,b,,c", "ÉCOLE élève", "x_1%", "abcabc", "日本語"},
	{"n:string", "12", " -7 ", "1.50", "1e3", "x", "", "true", "2026-01-31", "2026-3-1 02:30:00", "2026-01-31T23:30:00.5Z", "31.01.2026", "99999999999"},
	{"day:date", "2026-01-31", "2024-02-29", "1969-12-31", "2026-03-29", "2021-01-03", "2026-10-25"},
	{"ts:timestamp", "2026-01-31T23:30:00Z", "2026-03-29T01:00:00Z", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00.000001Z", "1969-12-31T23:59:59.5Z", "2024-02-29T12:00:00Z"},
	{"ok:boolean", "true", "false"},
}

// forms spell a value of each family in terms of others. Those up to the first with a $ have no parts.
var forms = map[string]string{
	"small": `s|s|0|1|2|3|-2|5|length($text)|month($date)|dayofweek($date)|hour($time)`,
	"int": `i|l|s|7|100|-3|5000000000|2L|($int + $int)|($int - $int)|($int * $int)|($int % $int)|($int div $int)|($dec div $dec)|pmod($int, $int)|abs($int)|(- $int)|` +
		`round($int, -1)|floor($dbl)|ceil($dbl)|cast($dec as int)|cast($dbl as bigint)|cast($int as smallint)|cast(n as int)|try_cast(n as bigint)|cast($bool as int)|` +
		`coalesce($int, $int)|nullif($int, $int)|greatest($int, $int)|if($bool, $int, $int)|year($date)|quarter($time)|dayofyear($date)|weekofyear($date)|weekday($date)|` +
		`extract(day from $time)|minute($time)|second($time)|datediff($date, $date)|unix_millis($time)|unix_timestamp($time)|instr($text, $text)|locate($text, $text, $small)`,
	"dec": `p|p|w|1.25|0.1|-19.5|3.0|round(p / 1.19, 2)|(p * 1.5 - s)|(p / 8)|($dec + $dec)|($dec - $int)|($dec * $dec)|($int * $dec)|($dec / $dec)|($dec / $int)|($dec % $dec)|pmod($dec, $dec)|abs($dec)|(- $dec)|` +
		`round($dec / $dec, 2)|round($dec / $int * 100, 1)|round($dec, 1)|round($dec, -1)|round($dec)|bround($dec, 1)|floor($dec)|ceil($dec / 3)|floor($dec, 1)|try_divide($dec, $dec)|` +
		`cast($dec as decimal(10,1))|cast($int as decimal(20,2))|cast($dbl as decimal(18,3))|cast(n as decimal(8,1))|coalesce($dec, $int)|least($dec, $dec)|` +
		`round(coalesce($dec / nullif($dec, 0), 0), 3)|(case when $bool then $dec when $bool then $dec end)`,
	"dbl": `d|d|f|2e0|0.5D|($dbl + $dbl)|($dbl - $dec)|($dbl * $int)|($dbl / $dbl)|($int / $int)|($dbl % $dbl)|round($dbl, 2)|bround($dbl)|abs($dbl)|sqrt($dbl)|sign($dec)|` +
		`cast($dec as double)|cast($int as float)|cast(n as double)|coalesce($dbl, $dec)`,
	"text": `t|t|n|'a'|','|'bc'|''|upper($text)|lower($text)|initcap($text)|trim($text)|ltrim($text)|trim(both 'ac' from $text)|substring($text, $small)|substr($text, $small, $small)|` +
		`left($text, $small)|right($text, $small)|concat($text, $int, $text)|concat_ws('-', $text, $text)|replace($text, $text, $text)|translate($text, 'abé', 'Xü')|` +
		`lpad($text, $small, 'xy')|rpad($text, $small)|repeat($text, $small)|reverse($text)|split_part($text, ',', $small)|substring_index($text, 'b', $small)|md5($text)|sha2($text, 256)|` +
		`regexp_replace($text, '([a-c])b', '<$1>')|regexp_extract($text, r'(\d+)', 1)|cast($dec as string)|cast(d as string)|cast($time as string)|cast($date as string)|cast($bool as string)|` +
		`date_format($time, 'yyyy-MM-dd HH:mm:ss.SSS XXX')|date_format($date, 'E d MMM yy, h a')|nvl($text, $text)|(case $small when 1 then $text when 2 then 'two' else $text end)`,
	"bool": `ok|true|($int < $int)|($dec >= $dec)|($dec / $dec > 0.5)|($dec = $int)|($dbl <= $dec)|($text < $text)|($text <=> $text)|($date > $time)|($time >= '2026-02-01')|($date = '2026-01-31')|` +
		`($bool and $bool)|($bool or $bool)|(not $bool)|($int in (1, $int, 100))|($text not in ('a', $text))|($dec between $dec and $int)|($dec is null)|($bool is not true)|` +
		`($text like 'a%c')|($text like '%b_%')|($text ilike '%É%')|($text like '%\\%')|($text rlike '^[a-z]+$')|contains($text, $text)|startswith($text, $text)|cast(n as boolean)|cast($dec as boolean)|isnan($dbl)`,
	"date": `day|day|DATE '2026-05-31'|date($time)|to_date(n)|try_cast(n as date)|to_date(n, 'dd.MM.yyyy')|date_add($date, $small)|($date - $small)|add_months($date, $small)|($date + interval 1 year)|` +
		`last_day($date)|trunc($date, 'quarter')|trunc($date, 'week')|make_date(2026, $small, 30)|greatest($date, $date)`,
	"time": `ts|ts|TIMESTAMP '2026-06-01 10:00:00'|cast($date as timestamp)|to_timestamp(n)|to_timestamp(n, 'dd.MM.yyyy')|date_trunc('hour', $time)|date_trunc('day', $time)|date_trunc('month', $time)|` +
		`($time + interval 25 hours)|($time - interval 1 day)|($time + interval 1 month)|timestamp_seconds(i)|from_utc_timestamp($time, 'Asia/Kolkata')|to_utc_timestamp($time, 'America/New_York')|coalesce($time, $date)`,
}

var (
	hole     = regexp.MustCompile(`\$[a-z]+`)
	families = []string{"int", "dec", "dec", "dbl", "text", "text", "bool", "bool", "date", "time"}
)

func randomSQL(r *rand.Rand, family string, depth int) string {
	all := strings.Split(forms[family], "|")
	if plain := slices.IndexFunc(all, hole.MatchString); depth == 0 {
		all = all[:plain]
	}
	return hole.ReplaceAllStringFunc(all[r.IntN(len(all))], func(part string) string { return randomSQL(r, part[1:], r.IntN(depth)) })
}

// randomRows gives a batch, and the same rows as SQL.
func randomRows(t *testing.T, r *rand.Rand, count int) (*column.Batch, string) {
	var members, names, spelled []string
	rows := make([][]string, count)
	for _, sample := range samples {
		name, _, _ := strings.Cut(sample[0], ":")
		members, names = append(members, sample[0]), append(names, name)
	}
	for i := range rows {
		var cells []string
		for _, sample := range samples {
			_, kind, _ := strings.Cut(sample[0], ":")
			text := sample[1+r.IntN(len(sample)-1)]
			sql := "'" + text + "'"
			if r.IntN(10) == 0 {
				text, sql = nothingSent, "NULL"
			}
			rows[i], cells = append(rows[i], text), append(cells, "cast("+sql+" as "+kind+")")
		}
		spelled = append(spelled, "("+strings.Join(cells, ", ")+")")
	}
	return batchOf(t, fieldsOf(t, strings.Join(members, ",")), rows...), "VALUES " + strings.Join(spelled, ", ") + " AS v(" + strings.Join(names, ", ") + ")"
}

const failed = "NULL"

// outcomes spells each row's value after a =, a null as ∅, and a fault as Spark's query does.
func outcomes(t *testing.T, scope Scope, sql string) (all []string, problemOf map[int]string) {
	t.Helper()
	e, err := scope.Bind("coalesce('=' || cast(" + sql + " as string), '∅')")
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	v, problemOf := vectorOf(e.Type()), map[int]string{}
	for _, fault := range e.Fill(scope.Shape, v) {
		problemOf[fault.Row] = fault.Problem
	}
	for row := range scope.Shape.Rows {
		if all = append(all, failed); v.DefAt(row) > 0 {
			all[row] = v.Text(int(v.Start(row).Value))
		}
	}
	return all, problemOf
}

// sameValue compares floats by value, since Java does not always write the shortest digits.
func sameValue(t schema.Type, a, b string) bool {
	x, xErr := strconv.ParseFloat(strings.TrimPrefix(a, "="), bitsOf(t))
	y, yErr := strconv.ParseFloat(strings.TrimPrefix(b, "="), bitsOf(t))
	return a == b || isFloat(t) && xErr == nil && yErr == nil && x == y
}

// A table's SQL gives just what Spark's does, errors and types included. A flow's may also fail a row in which digits are lost.
func TestRandomExpressionsAgreeWithSpark(t *testing.T) {
	spark := testenv.Spark(t)
	seeds, _ := strconv.Atoi(os.Getenv("LAKEDROP_SEEDS"))
	var agreed, errors, refused int
	for seed := range cmp.Or(seeds, 2) {
		r, zoneName := rand.New(rand.NewPCG(uint64(seed), 27)), []string{"UTC", "Europe/Berlin"}[seed%2]
		zone, _ := time.LoadLocation(zoneName)
		batch, rows := randomRows(t, r, 24)
		var all, selected []string
		for range 300 {
			sql := randomSQL(r, families[r.IntN(len(families))], 1+r.IntN(3))
			// try_to_binary gives null for any error in its argument, so one query shows them all.
			all, selected = append(all, sql), append(selected, "concat(typeof("+sql+"), ' ', coalesce(cast(try_to_binary(coalesce('=' || cast("+sql+" as string), '∅'), 'utf-8') as string), 'NULL'))")
		}
		spark.SQL("SET spark.sql.ansi.enabled = true", "SET spark.sql.session.timeZone = "+zoneName, "SET spark.sql.subexpressionElimination.enabled = false")
		want, err := spark.Try("SELECT concat_ws('¦', array(" + strings.Join(selected, ", ") + ")) FROM " + rows)
		if err != nil || len(want) != batch.Rows {
			t.Fatalf("seed %d: %d rows, %v", seed, len(want), err)
		}
		for row := range want {
			want[row] = strings.Split(want[row][0], "¦")
		}
		for i, sql := range all {
			flow := Scope{Shape: batch, Zone: zone}
			table := flow
			table.OfTable = true
			ofTable, _ := outcomes(t, table, sql)
			ofFlow, problemOf := outcomes(t, flow, sql)
			e, _ := flow.Bind(sql)
			for row := range want {
				typeName, value, _ := strings.Cut(want[row][i], " ")
				kind, _ := schema.ParseType(typeName)
				rounds := slices.Contains([]string{problems[losesDigits], problems[roundsTwice], problems[unclearTime]}, problemOf[row])
				if !same(kind, e.Type()) || !sameValue(kind, ofTable[row], value) || !sameValue(kind, ofFlow[row], value) && !rounds {
					t.Errorf("seed %d: %s\nSpark gives %s; we give %s %s, and in a flow %s %s\n%s", seed, sql, want[row][i], e.Type(), ofTable[row], ofFlow[row], problemOf[row], inputsOf(e, batch, row))
					break
				}
				switch {
				case value == failed:
					errors++
				case ofFlow[row] == failed:
					refused++
				default:
					agreed++
				}
			}
		}
	}
	t.Logf("%d values and %d errors agree; %d rows that Spark rounds are rejected", agreed, errors, refused)
	if errors == 0 || refused == 0 || errors > agreed/4 || refused > agreed/10 {
		t.Error("the expressions do not try all three outcomes in proportion")
	}
}

func inputsOf(e *Expr, b *column.Batch, row int) (text string) {
	for _, c := range e.Columns {
		if v, i := c.At(b, row); i >= 0 {
			text += fmt.Sprintf("%s=%q ", c.Name, v.Text(i))
		}
	}
	return text
}
