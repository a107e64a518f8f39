package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// literals gives, for a type, the texts that it holds, each with how it reads back if that differs,
// and those that the server would round or guess at.
var literals = []struct {
	sql          string
	held, misfit []string
}{
	{"numeric(5,2)[]", []string{`{1.50,NULL,NaN}`, `{ 1e2 , "-0.010" } → {100.00,-0.01}`, `[0:1]={1.00,2.00}`, `{{1.00},{2.00}}`, `{}`}, []string{`{1,1.005}`, `{{1},{"1e-3"}}`, `{1000}`, `[1,2]`}},
	{"int[]", []string{`{1,-2}`}, []string{`{1.5}`, `{3000000000}`}},
	{"varchar(2)[]", []string{`{ab,"a,",NULL,"\""}`, `{ a , "b " } → {a,"b "}`}, []string{`{"ab "}`, `{ab\ }`, `{"NULL"}`}},
	{"name[]", []string{`{a}`}, []string{`{` + strings.Repeat("n", 64) + `}`}},
	{"date[]", []string{`{2026-01-02,infinity}`}, []string{`{01/02/2026}`, `{today}`, `{"2026-01-02 03:04"}`, `{2026-02-30}`}},
	{"timestamp(0)[]", []string{`{"2026-01-02 03:04:05"}`}, []string{`{"2026-01-02 03:04:05.6"}`, `{2026-01-02T03:04:05+02}`}},
	{"timestamptz[]", []string{`{2026-01-02T03:04:05.000001+02:00} → {"2026-01-02 01:04:05.000001+00"}`}, []string{`{"2026-01-02 03:04:05"}`, `{2026-01-02T03:04:05.0000001Z}`}},
	{"jsonb[]", []string{`{"{\"a\": 1}"}`}, []string{`{"{\"a\":1,\"a\":2}"}`}},
	{"box[]", []string{`{(1,1),(0,0);(2,2),(1,1)}`}, nil},
	{"money[]", []string{`{1.5} → {$1.50}`}, []string{`{1.505}`}},
	{"interval", []string{
		`1 year 2 mons 3 days 04:05:06.000007`, `P1Y2M3DT4H5M6.5S → 1 year 2 mons 3 days 04:05:06.5`, `1.5 years → 1 year 6 mons`, `1.5 days → 1 day 12:00:00`,
		`-1 day, 23:00:00 → -1 days +23:00:00`, `1-2 3 4:05:06 → 1 year 2 mons 3 days 04:05:06`, `-1-2 → -1 years -2 mons`, `@ 2 Hours ago → -02:00:00`,
		`1h30m → 01:30:00`, `-00:00:01.5`, `100:30 → 100:30:00`, `0 → 00:00:00`, `0 days 00:00:01.000001000 → 00:00:01.000001`,
	}, []string{`1.5 months`, `1.33 years`, `0.0000001 seconds`, `00:00:00.0000005`, `5`, `-1 2:03:04`, `1:30.5`, `P1.5M`, `1 fortnight`}},
	{"interval(1)", []string{`00:00:01.5`}, []string{`1.55 s`}},
	{"interval second(0)", []string{`00:00:01`}, []string{`1.5 s`}},
	{"interval day", []string{`1 mon 2 days`, `2 weeks → 14 days`}, []string{`1 day 01:00:00`, `36 hours`, `24 hours`, `1.5 days`}},
	{"interval year", []string{`24 months → 2 years`}, []string{`13 months`, `1 day`}},
	{"interval year to month", []string{`1 year 1 mon`}, []string{`1 mon 1 day`}},
	{"interval hour", []string{`1 day 02:00:00`}, []string{`90 min`}},
	{"interval hour to minute", []string{`01:30:00`}, []string{`01:30:01`}},
	{"interval minute to second", []string{`00:01:30`}, []string{`01:30`}},
	{"interval(0)[]", []string{`{"1 day"}`}, []string{`{"1.5 s"}`}},
	{"timetz(0)", []string{`13:05:00+01`}, []string{`13:05:00`, `13:05:00.5+01`}},
	{"price", []string{`1.50`}, []string{`1.505`}},
	{"price[]", []string{`{1.50}`}, []string{`{1.505}`}},
	{"prices", []string{`{1.50}`}, []string{`{1.505}`}},
	{"short_code", []string{`ab`}, []string{`ab `}},
	{"whole_second", []string{`2026-01-02 03:04:05`}, []string{`2026-01-02 03:04:05.6`}},
	{"line_item", []string{`(1.50,"a""",{2026-01-02})`, `(,,)`}, []string{`(1.505,a,)`, `(1,"ab ",)`, `(1,a,{today})`, `(1,a)`}},
	{"daterange", []string{`[2026-01-02,2026-02-01)`, `empty`, `(,2026-01-02)`}, []string{`[01/02/2026,)`}},
	{"tstzmultirange", []string{`{["2026-01-02 03:04:05+00",)}`}, []string{`{[2026-01-01T00:00Z,2026-01-02T00:00Z),[2026-02-02,)}`}},
	{"jsonb", []string{`{"a": {"a": "a"}, "b": [{"a": 1}, {"a": "}\":"}]}`}, []string{`{"a":1,"a":2}`, `[{"b":{},"a":1,"\u0061" :2}]`}},
	{"json", []string{`{"a":1,"a":2}`}, nil},
	{"hstore", []string{`"a"=>"1,", "b"=>NULL`}, []string{`a=>1, "a" => 2`}},
	{"cidr", []string{`10.1.0.0/16`}, []string{`10.1`}},
	{"oid", []string{`4294967295`}, []string{`-1`}},
}

func valuesThatPostgreSQLWouldChange(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	s.sql(`CREATE EXTENSION hstore; CREATE DOMAIN amount AS numeric(5,2); CREATE DOMAIN price AS amount; CREATE DOMAIN prices AS price[];
		CREATE DOMAIN two AS varchar(2); CREATE DOMAIN short_code AS two; CREATE DOMAIN moment AS timestamp(0); CREATE DOMAIN whole_second AS moment;
		CREATE DOMAIN needed AS int NOT NULL; CREATE DOMAIN number AS needed; CREATE TYPE line_item AS (price price, code varchar(2), days date[])`)
	columns, shown := []string{"n number"}, []string{}
	var file strings.Builder
	var want []string
	n, misfits := 0, 1
	file.WriteString("{\"n\":null}\n")
	for i, c := range literals {
		columns, shown = append(columns, fmt.Sprintf("c%d %s", i, c.sql)), append(shown, fmt.Sprint("c", i))
		for k, text := range append(c.held, c.misfit...) {
			sent, back, differs := strings.Cut(text, " → ")
			quoted, err := json.Marshal(sent)
			must(s.t, err)
			n++
			fmt.Fprintf(&file, "{\"n\":%d,\"c%d\":%s}\n", n, i, quoted)
			switch {
			case k >= len(c.held):
				misfits++
			case differs:
				want = append(want, back)
			default:
				want = append(want, sent)
			}
		}
	}
	// The flow's sessions must not depend on how the database reads by default.
	s.sql("CREATE TABLE literals (" + strings.Join(columns, ", ") + "); CREATE USER literal SUPERUSER PASSWORD '" + s.db.settings.Password + "';" +
		"ALTER USER literal SET intervalstyle = sql_standard; ALTER USER literal SET array_nulls = off")
	s.db.url = strings.Replace(s.db.url, "etl@", "literal@", 1)
	s.settings[0].URL = s.db.url
	s.into("literals", "", "format: {trim: false}")
	s.put("landing/a.jsonl", file.String())
	causes := s.causes(s.run(ledger.Partial)[0])
	equal(s.t, "values", s.sql("SELECT concat("+strings.Join(shown, ", ")+") FROM literals ORDER BY n"), want...)
	equal(s.t, "rejected rows", []int{len(causes)}, misfits)
}
