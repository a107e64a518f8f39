package convert

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
)

// sender writes numbers and dates as one country does.
type sender struct{ delimiter, point, groups, date string }

var senders = []sender{
	{",", ".", ",", "1/2/2006"}, {",", ".", ",", "02/01/2006"}, {";", ",", ".", "02.01.2006"}, {";", ",", "\u00a0", "02/01/2006"},
	{"\t", ",", "", "02-01-2006"}, {";", ".", "'", "02.01.2006"}, {"|", ".", "", "01.02.2006"},
}

func (s sender) number(thousandths int, places int) string {
	whole := fmt.Sprint(thousandths / 1000)
	for at := len(whole) - 3; at > 0; at -= 3 {
		whole = whole[:at] + s.groups + whole[at:]
	}
	if places == 0 {
		return whole
	}
	return whole + s.point + fmt.Sprintf("%03d", thousandths%1000)[:places]
}

// Only one row, anywhere in the file, shows how all the others are meant.
func TestAFileThatOneChoiceReadsGivesTheCleanRows(t *testing.T) {
	for seed := range uint64(70) {
		r, s := rand.New(rand.NewPCG(seed, 3)), senders[seed%uint64(len(senders))]
		count := 1 + r.IntN(300)
		clean, csv, lines := "day,amount,units,note\n", strings.Join([]string{"day", "amount", "units", "note"}, s.delimiter)+"\n", ""
		for i, telling := 0, r.IntN(count); i < count; i++ {
			day, amount, places := time.Date(2026, time.Month(1+r.IntN(12)), 1+r.IntN(12), 0, 0, 0, 0, time.UTC), 1000+r.IntN(998_000), 3
			if i == telling {
				day, amount, places = day.AddDate(0, 0, 13), 1_250_500, 2
			}
			units, note := 1000*r.IntN(5000), pickOne(r, "a", "a", "a", "b")
			clean += fmt.Sprintf("%s,%s,%d,%s\n", day.Format(time.DateOnly), sender{point: "."}.number(amount, places), units/1000, note)
			cells := []any{day.Format(s.date), s.number(amount, places), s.number(units, 0), note}
			csv += fmt.Sprintf(strings.ReplaceAll(`"%s",%q,"%s",%s`, ",", s.delimiter)+"\n", cells...)
			lines += fmt.Sprintf(`{"day":"%s","amount":"%s","units":"%s","note":"%s"}`+"\n", cells...)
		}
		csv = strings.ReplaceAll(csv, `\u00a0`, "\u00a0")
		known := flowOf(t, "{}", `[{name: day, type: date}, {name: amount, type: "decimal(9,3)"}, {name: units, type: long}, {name: note, type: string, allowed: [a]}]`)
		size := cutInto(1+r.IntN(3000), 1+r.IntN(3))
		loadText(t, csv, size).wantClean(t, loadText(t, clean).rows...)
		want := loadText(t, clean, known)
		for name, content := range map[string]string{"in.csv": csv, "in.jsonl": lines} {
			// A pass that does not stand leaves no rejected row behind.
			got := loadText(t, content, known, size, arrivedAs(name))
			if got.wantRows(t, want.rows...); len(got.rejects) != len(want.rejects) {
				t.Errorf("%d rejected rows, want %d", len(got.rejects), len(want.rejects))
			}
		}
		if t.Failed() {
			t.Fatalf("seed %d, %+v", seed, s)
		}
	}
}

func TestKnownColumnsRejectWhatSeveralChoicesRead(t *testing.T) {
	columns := declared("day date", "n decimal(9,3)")
	for _, size := range []int{1, 1 << 10} {
		got := loadText(t, "day|n\n03/04/2026|1\n2026-01-01|1,250\n2026-04-04|1.250\n03.04.2026|1 250\n", columns, cutInto(size, 2))
		got.wantRows(t, "2026-04-04|1.250", "2026-04-03|1250.000")
		got.wantRejectedLines(t, 2, 3)

		// No choice reads these, so the flow's own stands.
		got = loadText(t, "day;n\n25.04.2026;12,5\n04.25.2026;1\n2026-01-01;7.25\n", columns, cutInto(size, 2))
		got.wantRows(t, "2026-01-01|7.250")
		got.wantRejectedLines(t, 2, 3)
	}
	loadText(t, "day|n\n04/04/2026|1\n", columns).wantClean(t, "2026-04-04|1.000")
	// Neither a text nor a number of JSON says how the others are written.
	loadText(t, "day,note\n03/04/2026,25/04/2026\n", declared("day date", "note string")).wantRejectedLines(t, 2)
	loadText(t, `{"n":"1,250"}`+"\n"+`{"n":12.5}`, arrivedAs("a.jsonl"), declared("n double")).wantRejectedLines(t, 1)
}

// counting counts the passes that convert rows.
func counting(passes *int) setting {
	return func(j *Job) {
		j.Watch = func() func(*column.Batch) {
			*passes++
			return func(*column.Batch) {}
		}
	}
}

func TestTheUsualFileIsConvertedOnce(t *testing.T) {
	table := madeFrom(t, "day,n\n2026-01-01,1.5\n")
	for content, want := range map[string]int{
		"day,n\n2026-04-03,1.250\n":                          1,
		"day;n\n03.04.2026;1.250\n25.04.2026;12,5\n":         1,
		"day,n\n04/03/2026,\"1,250\"\n4/25/2026,12.5\n":      1,
		`{"day":"2026-04-03","n":1}`:                         1,
		"day,n\n03/04/2026,1\n25/04/2026,1\n":                2,
		`{"day":"2026-04-03","n":1,"new":true}`:              2,
		"day,n,new\n2026-04-03,1,true\n2026-04-03,1,false\n": 1,
	} {
		passes, name := 0, "in.csv"
		if content[0] == '{' {
			name = "in.jsonl"
		}
		if got := loadText(t, content, table, arrivedAs(name), counting(&passes)); passes != want || got.RowsRejected > 0 || len(got.rows) == 0 {
			t.Errorf("%q: %d passes, want %d (%s)", content, passes, want, got.said())
		}
	}
}

func TestALastRowThatIsATotalIsRejected(t *testing.T) {
	const rows = "shop,n,price\nA,1,0.50\nB,2,1.25\n"
	for last, advice := range map[string]string{
		"Total,3,1.75\n": "skip_footer", "Total,3,0.88": "skip_footer", "Grand total:,,\n\n,,\n": "skip_footer", "Summe,2,\n": "skip_footer",
		"Total sales,,1.75\n": "skip_footer", "(2 rows)": "skip_footer", "TRL,2,20260101\n": "trailer", "TRL,4": "trailer", "EOF\n": "trailer",
		"Total,1,1.00\n": "", "Total,2,0.25\n": "", "Total Oil,2,\n": "", "Totally,3,1.75\n": "", "Trailer,9,1.00\n": "",
	} {
		for _, settings := range [][]setting{{cutInto(1, 2)}, {declared("shop string", "n long", "price decimal(38,6)")}} {
			got := loadText(t, rows+last, settings...)
			if wantWords(t, "the cause", got.Cause, advice); got.RowsRead != 3 || (advice != "") != (len(got.rows) == 2) {
				t.Errorf("%q: rows %q (%s)", last, got.rows, got.said())
			}
		}
	}
	loadText(t, "firm,n\nBP,20\nTotal,5\nEOF,\n", cutInto(1, 2)).wantRows(t, "BP|20", "Total|5")
	// It has no say in the types, and a row further up is a row.
	loadText(t, "id;n\n1;1.200,5\n2;3\nTotal;1.203,5\n").wantRows(t, "1|1200.500000", "2|3.000000")
	loadText(t, "shop,n\nA,1\nTotal,1\nB,2\n").wantClean(t, "A|1", "Total|1", "B|2")
	loadText(t, "shop,n\nA,1\nTotal,1\n", flowOf(t, "{skip_footer: 0}", "[]")).wantClean(t, "A|1", "Total|1")
	wantWords(t, "the question", loadText(t, rows+"Total").Refusal, "cut short")

	fixed := written(t, keys("format.type: fixed", "table.columns: [{name: a, type: string, at: [1, 6]}, {name: n, type: long, at: [7, 9]}]")...)
	for last, isRow := range map[string]bool{"TOTAL 012\n": false, "TRL000002\n": false, "TRL2": false, "TOTAL 006\n": true} {
		got := loadText(t, "A     005\nB     007\n"+last, fixed, cutInto(1, 2))
		if got.RowsRead != 3 || isRow != (len(got.rows) == 3) || !slices.Contains(got.rows, "B|7") {
			t.Errorf("%q: rows %q (%s)", last, got.rows, got.said())
		}
	}
}

func TestAYearOfOrdinaryFilesIsAskedNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	var table setting = func(*Job) {}
	for day := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2026; day = day.AddDate(0, 0, 1) {
		content := "id;day;shop;code;amount;at;paid\n"
		for i := range 1 + r.IntN(8) {
			code := pickOne(r, "17", "204", "A7", "n/a")
			if day.YearDay() == 1 {
				code = "B2"
			}
			content += fmt.Sprintf("%d;%s;%s;%s;%s;%s;%s\n", day.YearDay()*10+i, day.Format("02.01.2006"), pickOne(r, "Süß", "Total Oil", "#1 Deli", `"a;b"`),
				code, senders[2].number(10*r.IntN(500_000), 2), day.Format(time.DateTime), pickOne(r, "true", "false"))
		}
		got := loadText(t, content, table)
		if got.said() != "" {
			t.Fatalf("%s%s", content, got.said())
		}
		table = into(t, got)
	}
}

// Whatever a file mixes, its result depends on no chunk, inference rejects no value, and the table that it makes takes it again.
func TestMixedSpellingsAreReadTheSameEachTime(t *testing.T) {
	pools := [][]string{
		{"1", "0", "12.5", "12,5", "1.250", "1,250", "1,250.5", "1.250,5", "1 250", "-7", "(2.50)", "3,5-", "123.456.789", "1e-3", "007", ""},
		{"$1", "$1,250", "$1.250", "($2.50)", "2,5 $", "$0", "5%", "1,5 %", ""},
		{"2026-01-31", "03/04/2026", "04/04/2026", "25/04/2026", "04/25/2026", "03.04.2026", "25.04.2026", "04.25.2026", "31/02/2026", "3/4/2026 10:00", ""},
		{"true", "no", "Yes", "FALSE", ""},
	}
	kinds := []string{"decimal(18,4)", "double", "timestamp", "boolean"}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 5))
		delimiter, header, columns, values := pickOne(r, ";", "|"), "k", []string{"k string"}, [][]string{}
		for i := range 1 + r.IntN(3) {
			pool := r.IntN(len(pools))
			header, columns = fmt.Sprint(header, delimiter, "c", i), append(columns, fmt.Sprint("c", i, " ", kinds[pool]))
			values = append(values, []string{pickOne(r, pools[pool]...), pickOne(r, pools[pool]...), pickOne(r, pools[pool]...)}[:1+r.IntN(3)])
		}
		content := header + "\n"
		for range 1 + r.IntN(12) {
			content += "1"
			for _, some := range values {
				content += delimiter + pickOne(r, some...)
			}
			content += "\n"
		}
		format := flowOf(t, pickOne(r, "{}", "{}", "{}", `{decimal_mark: ","}`, `{decimal_mark: "."}`, `{thousands_mark: " "}`, "{date_order: mdy}"), "[]")
		for _, known := range []setting{func(*Job) {}, declared(columns...)} {
			want, got := loadText(t, content, format, known), loadText(t, content, format, known, cutInto(1+r.IntN(30), 3))
			if !slices.Equal(got.rows, want.rows) || got.said() != want.said() {
				t.Fatalf("seed %d:\n%sgives %q (%s), and in small chunks %q (%s)", seed, content, want.rows, want.said(), got.rows, got.said())
			}
		}
		if first := loadText(t, content, format); first.Refusal == "" {
			first.wantClean(t, first.rows...)
			if loadText(t, content, format, into(t, first)).wantClean(t, first.rows...); t.Failed() {
				t.Fatalf("seed %d, %s:\n%s", seed, first.columns(), content)
			}
		}
	}
}
