package convert

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestDialects(t *testing.T) {
	text := declared("a string", "b string")
	for _, c := range []struct {
		format, content string
		rows            []string
	}{
		{`{quote: none}`, "a,b\n\"x,5\"\n", []string{`"x|5"`}},
		{`{quote: "'"}`, "a,b\n'x,''y''',\"\n'',\n", []string{`x,'y'|"`, "|∅"}},
		{`{escape: backslash}`, `a,b` + "\n" + `\\N,\N` + "\n" + `x\,y\ ,\0\b\f\r\t\v\Z` + "\n\\.\n", []string{`\N|∅`, "x,y |\x00\b\f\r\t\v\x1a"}},
		{`{escape: backslash, null_values: ['\N']}`, "a,b\n\\\\N,\n", []string{`\N|`}},
		{`{delimiter: "||"}`, "a||b\nx|||y\n\"p||q\"||\n", []string{"x||y", "p||q|∅"}},
		{`{delimiter: " | "}`, "a | b\nx|y | \"z\"\n", []string{"x|y|z"}},
		{`{comment: "--"}`, "-- it's \"open\na,b\n--1,2\n\"x\n-- y\",--\n-- end", []string{"x\n-- y|--"}},
		{`{comment: "#", skip_footer: 1}`, "a,b\n1,2\nend\n# after\n", []string{"1|2"}},
		{`{line_end: lf, trim: false}`, "a,b\nx\ry,z\r\n", []string{"x\ry|z\r"}},
		{`{line_end: crlf}`, "a,b\r\nx\ny,p\rq\r\n1,2\n", []string{"x\ny|p\rq", "1|2"}},
		{`{short_rows: pad, null_values: []}`, "a,b\n,x\ny\nz,\n", []string{"|x", "y|∅", "z|"}},
		{`{excel_text: true}`, "=\"a\",b\n=\"\",=\"5\"\" x\"\n=A1,=\"a\"&\"b\"\n", []string{`|5" x`, `=A1|="a"&"b"`}},
		{`{encoding: IBM850}`, "a,b\n\x9c,\x94\n", []string{"£|ö"}},
		{`{encoding: IBM037}`, inEBCDIC("a,b\u0085[,é\u0085"), []string{"[|é"}},
	} {
		for _, size := range []int{1, 1 << 10} {
			got := loadText(t, c.content, flowOf(t, c.format, "[]"), text, cutInto(size, 2))
			if got.wantClean(t, c.rows...); got.said() != "" {
				t.Errorf("%s: %s", c.format, got.said())
			}
		}
	}
}

func inEBCDIC(text string) string {
	encoded, _ := charmap.CodePage037.NewEncoder().String(text)
	return encoded
}

func TestEvidenceAgainstAReading(t *testing.T) {
	const text, amounts = `[{name: a, type: string}, {name: b, type: string}]`, `[{name: a, type: string}, {name: b, type: "decimal(9,2)", format: accounting}]`
	const dates = `[{name: a, type: date}, {name: b, type: date}]`
	late := "a,b\n" + strings.Repeat("x,y\n", 300)
	// After a ! comes a word of a refusal. rows is how many load.
	for _, c := range []struct {
		format, columns, content, word string
		rows                           int
	}{
		{"{}", text, late + "x,\"open\ny,z\nw,12\"\n", "!format.quote", 0},
		{"{}", text, late + "x,\\N\n", `!line 302 has \N`, 0},
		{"{}", text, late + "x,\"=\"\"01\"\"\"\n", "!format.excel_text", 0},
		{"{}", text, late + "x,cut\rshort\n", "format.line_end", 300},
		{"{}", text, late + "x,y\\,z\n", "format.escape", 300},
		{"{}", text, late + "\"x,\"\"y\"\"\"\n", "whole inside quotes", 300},
		{"{}", text, "a,b\n1,'x'\n2,'y'\n", `!format.quote: "'"`, 0},
		{"{}", text, "\"a,b\"\n\"1,2\"\n", "!whole inside quotes", 0},
		{"{}", text, "a|~|b\n1|~|2\n", `!format.delimiter to "|~|"`, 0},
		{`{delimiter: "|"}`, text, "a~|~b\n1~|~2\n", `format.delimiter to "~|~"`, 1},
		{"{quote: none}", text, "\"a\",\"b\"\n\"1\",\"2\"\n", "!format.quote", 0},
		{"{escape: backslash}", text, "a,b\nx,C:\\data\ny,z\n", "escapes nothing", 1},
		{"{line_end: lf}", text, "a,b\r\n1,2\r\n", "!format.line_end", 0},
		{"{line_end: lf}", text, "a,b\r1,2\r", "!format.line_end", 0},
		{"{line_end: crlf}", text, "a,b\n1,2\n", "!format.line_end", 0},
		{"{short_rows: pad}", text, "a,b\n1,2\n(1 row)\n", "format.skip_footer", 1},
		{"{short_rows: pad}", text, "a,b\n1,2\n# note\n", "!format.comment", 0},
		{"{}", "[]", "ID  NAME      QTY\n1   Ann         4\n22  Bo Li      12\n", "!fixed width", 0},
		{"{}", "[]", "0001ANN   20260101\n0002BO    20260102\n", "!fixed width", 0},
		{"{}", "[]", "ACC000000120260101001250\nACC000000220260102000250\n", "!fixed width", 0},
		{"{}", "[]", "H20260101\nD000000120260101001250\nD000000220260102000250\nT2\n", "!fixed width", 0},
		{"{date_order: dmy}", "[]", "a,b\n1,03/04/2026\n2,12/25/2026\n", "!format: '%m/%d/%Y'", 0},
		{"{date_order: mdy}", "[]", "a,b\n1,24/12/2026 10:00\n2,25/12/2026 10:00\n", "!format: '%d/%m/%Y %H:%M'", 0},
		{"{date_order: dmy}", "[]", "a,b\n" + strings.Repeat("1,03/04/2026\n", 8) + "2,25/12/2026\n3,12/25/2026\n", "only because", 10},
		{"{}", "[]", "id,Due Date\n45001,46023\n", `!column "due_date" has numbers`, 0},
		{"{}", "[]", "a,b\n1,x,y\n2,x,y\n3,x\n", "!more fields", 0},
		{"{}", amounts, "a,b\nx,$1\n" + strings.Repeat("x,2\n", 300) + "x,3 €\n", `!both "$" and "€"`, 0},
		{"{date_order: dmy}", dates, "a,b\n03.04.2026,2026-01-01\n2026-01-01,03.25.2026\n", "!--date-order mdy", 0},
		{"{date_order: mdy}", dates, "a,b\n03/04/2026,\n25/03/2026,\n", "!format.date_order: dmy", 0},
		{"{date_order: dmy}", dates, "a,b\n03/04/2026,\n25/03/2026,\n03/25/2026,\n", "both orders", 2},
		{"{}", `[{name: a, type: date, format: "%d/%m/%Y"}]`, "a\n03/04/2026\n03/25/2026\n", "!swap %d and %m", 0},
		{"{}", "[]", "a,b\n25.04.2026,03.25.2026\n", `!column "b" has values such as "03.25.2026"`, 0},
		{"{}", `[{name: a, type: timestamp, format: epoch_millis}]`, "a\n1767225600\n", "!epoch_seconds", 0},
		{"{}", `[{name: a, type: string}, {name: b, type: long}]`, "a;b\nx;1.000\ny;980\n", "!format.thousands_mark", 0},
	} {
		var said []string
		for _, size := range []int{1, 1 << 20} {
			got := loadText(t, c.content, flowOf(t, c.format, c.columns), cutInto(size, 3))
			word, refused := strings.CutPrefix(c.word, "!")
			if said = append(said, got.said()); !strings.Contains(got.said(), word) || refused != (got.Refusal != "") || len(got.rows) != c.rows || said[0] != got.said() {
				t.Errorf("%q: %d rows, refusal %q, and in all %q; want %d rows and %q", strings.TrimPrefix(c.content, late), len(got.rows), got.Refusal, said, c.rows, c.word)
			}
		}
	}
}

func TestOrdinaryFilesHaveNoWarning(t *testing.T) {
	for _, content := range []string{
		"name,address\nAnn,\"Main St 5\nGraz, Austria\"\n",
		"id,note,n\n1,\"a,b\nc,d\",2\n",
		"colour,n\n#ff0000,1\n#00ff00,2\n",
		"path,n\nC:\\New\\Notes,1\n\\\\host\\share,2\n",
		"html,n\n\"<a href=\"\"x\"\">\",1\n<b c=\"d\">,2\n",
		"a,,b\n1,,2\n",
		"rate(%),cost($)\n1,2\n",
		"title,n\n'Tis the season,1\n'90s hits,2\n'Quoted',3\n",
		"a;b\n1.250;2.5\n980;3.25\n",
		"day,n\n03.04.2026,1\n25.03.2026,2\n",
		"version,ip,phone,time\n1.2.10,10.0.0.1,555-0101,14:30\n1.3.11,10.0.0.2,555-0102,09:15\n",
		"age,seat\n1,12A\n5+,14C\nunknown,3F\nadult,7A\n",
		"Full Name\nAnn  Lee\nBo\nCy Young\n",
		"iban\nDE02120300000000202051\nDE02500105170137075030\n",
		"id,name\n-,-\nx,y\n",
	} {
		if got := loadText(t, content); got.said() != "" || len(got.rows) == 0 {
			t.Errorf("%q: %s", content, got.said())
		}
	}
}

func TestRealFilesHaveOnlyTrueWarnings(t *testing.T) {
	dir := testenv.Data(t, "csv/real")
	for name, c := range map[string]struct {
		format   string
		warnings []string
	}{
		"wine-cellar.csv":                    {"{}", []string{`"NV"`, `"Three quarters"`}},
		"london-toilets.csv":                 {"{}", nil},
		"traffic-sim-trailing-delimiter.csv": {"{}", nil},
		"flights-ontime.csv":                 {"{}", nil},
		"lineitem-cr.csv":                    {"{}", nil},
		"lab-readings-no-header.csv":         {"{header: false}", nil},
		"ticket-sales-tab.tsv":               {"{header: false}", nil},
		"hefce-posts-cp1252.csv":             {"{encoding: windows-1252}", nil},
		"physics-comment-header.csv":         {"{}", nil},
		"hmrc-spend.csv":                     {"{}", nil},
		"dwp-card-spend-padded.csv":          {"{}", []string{"skipped the title", "without the £"}},
		"camborne-weather.csv":               {"{header_rows: 2, null_values: ['', '---']}", []string{"skipped the title"}},
	} {
		got := loadText(t, readSample(t, filepath.Join(dir, name)), flowOf(t, c.format, "[]"))
		if got.wantWarning(t, c.warnings...); len(got.Warnings) != len(c.warnings) || got.Refusal != "" {
			t.Errorf("%s: %s", name, got.said())
		}
	}
}

func TestInferenceWarnsOfANearlyTypedColumn(t *testing.T) {
	nullsSet := written(t, keys("format.timezone: Europe/Berlin", `format.null_values: [""]`)...)
	many := func(value string) string { return strings.Repeat(value+"|", 5000) }
	for values, words := range map[string][]string{
		"1|n/a|n/a|n/a":                      {`"n/a" in line 3`, "long", "format.null_values"},
		many("NULL") + "1.5":                 {`"NULL" in line 2`, "decimal(38,6)"},
		many("1.5") + "#DIV/0!":              {`"#DIV/0!" in line 5002`},
		many("7") + "2026-01-01":             {`"2026-01-01" in line 5002`, "long"},
		"12.5 furl|3 furl":                   {`the unit "furl"`},
		"1,5|2,5|3,5|4,5|5.5":                {"format.decimal_mark"},
		many("2026-01-31") + "2026-02-30|tb": {`"2026-02-30" in line 5002`, "date"},
	} {
		got := loadText(t, "k\tv\nx\t"+strings.ReplaceAll(values, "|", "\nx\t")+"\n", nullsSet)
		got.wantColumns(t, "k string, v string")
		got.wantWarning(t, append(words, "column v is a string")...)
	}
	got := loadText(t, `{"n":1,"at":{"day":"2026-01-31"}}`+"\n"+`{"n":"n/a","at":{"day":"-"}}`, nullsSet, arrivedAs("in.jsonl"))
	got.wantWarning(t, `column n is a string only because of values such as "n/a" in line 2`, "column at.day is a string")
}

func TestInferenceAsksAboutAColumnThatOnlyItsSpellingMakesAString(t *testing.T) {
	for values, words := range map[string][]string{
		"22.02.18|23.02.18":                 {"%d.%m.%y", "first_year", "date"},
		"1/31/26 14:30|2/1/26 9:05":         {"'%m/%d/%y %H:%M'", "timestamp"},
		"2019.04.19.|2019.04.20.":           {"'%Y.%m.%d.'"},
		"$1,200|$3":                         {"format.decimal_mark", "format.thousands_mark"},
		"12|(3)":                            {"accounting"},
		"2026-10-24 12:00|2026-10-25 02:30": {"occurs twice"},
		"2026-03-29 02:30":                  {"does not exist"},
		"2026-01-31 10:00:00.123456789":     {"format.sub_microsecond"},
	} {
		content, berlin := "k\tv\nx\t"+strings.ReplaceAll(values, "|", "\nx\t")+"\n", formatted(func(f *config.Format) { f.Timezone = "Europe/Berlin" })
		got := loadText(t, content, berlin)
		if wantWords(t, "the question", got.Refusal, words...); got.Question != nil {
			loadText(t, content, berlin, accepting(got.Question.Key)).wantColumns(t, "k string, v string")
		}
	}
}

func TestSkippedFooterThatIsAGoodRow(t *testing.T) {
	settings := []setting{formatted(func(f *config.Format) { f.SkipFooter = 1 }), declared("id long!", "name string")}
	got := loadText(t, "id,name\n1,Ann\n2,Bo\n", settings...)
	wantWords(t, "the question", got.Refusal, "format.skip_footer", "line 3", "good row")
	wantWords(t, "the question", loadText(t, "id,name\n1,Ann\n2,Bo\n", settings[0]).Refusal, "format.skip_footer")
	loadText(t, "id,name\n1,Ann\n2,Bo\n", append(settings, accepting(question.SkipFooter))...).wantClean(t, "1|Ann")
	for _, footer := range []string{"TRL,1", "1 row", ",end", "Total,1", "2,x,y"} {
		if got := loadText(t, "id,name\n1,Ann\n"+footer+"\n", settings...); got.said() != "" {
			t.Errorf("%s: %s", footer, got.said())
		}
	}
}

func TestLimitsHoldInEveryDialect(t *testing.T) {
	long := strings.Repeat("x", 9<<20)
	for _, c := range [][3]string{
		{"{quote: none}", "a,b\n1," + long + "\n", "limit of 8 MiB"},
		{`{quote: "'"}`, "a,b\n1,2\n3,4\n5,6\n7,'" + long + "\n" + long, "limit of 16 MiB"},
		{"{escape: backslash}", "a,b\n1,2\n3,4\n5,6\n7," + strings.Repeat("\\\n", 9<<20), "limit of 16 MiB"},
		{"{escape: backslash}", "a,b\n1,2\n3,4\n5,6\n7," + strings.Repeat(`\`, 18<<20), "limit of 16 MiB"},
		{"{line_end: crlf}", "a,b\r\n1,2\r\n3,4\r\n5,6\r\n" + strings.Repeat("7,8\n", 5<<20), "limit of 16 MiB"},
		{`{comment: "#"}`, "a,b\n1,2\n3,4\n5,6\n#" + long + long, "limit of 16 MiB"},
		{`{delimiter: "||", short_rows: pad}`, "a||b\n1" + strings.Repeat("|", 1<<20), "limit of 10000 columns"},
		{"{type: json, records: r}", `{"r":[{"a":"` + long + long + `"}]}`, "limit of 16 MiB"},
		{"{type: json, records: r}", `{"r":[` + strings.Repeat("[", 100), "levels of nesting"},
	} {
		wantWords(t, c[0], loadText(t, c[1], flowOf(t, c[0], "[]"), declared("a string", "b string")).Refusal, c[2])
	}
}

func TestAlignedLinesCanBeCopied(t *testing.T) {
	job := jobFor(t, "LEVEL  MESSAGE\nINFO   started\nWARN   slow\n")
	if got, err := Records(t.Context(), job.File, job.Name, job.Format, func(Record) error { return nil }); err != nil || got.RowsRead != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}
