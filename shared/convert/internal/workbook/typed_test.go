package workbook_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestACellsOwnTypeCountsFirst(t *testing.T) {
	const realDate, typed = `<c s="1"><v>46037</v></c>`, `<c t="str"><v>`
	for _, c := range []struct {
		column string
		cells  []string
		want   string
	}{
		{`type: date, format: "%d.%m.%y"`, []string{realDate, typed + "16.01.26</v></c>"}, "2026-01-15;2026-01-16"},
		{`type: date, format: "%d%m%Y"`, []string{realDate, "<c><v>16012026</v></c>"}, "2026-01-15;2026-01-16"},
		{"type: timestamp, format: epoch_seconds", []string{realDate, "<c><v>1767225600.5</v></c>"}, "2026-01-15T00:00:00Z;2026-01-01T00:00:00.5Z"},
		{`type: "decimal(5,2)", format: accounting, unit: kg`, []string{"<c><v>-1.25</v></c>", typed + "(2.5 kg)</v></c>"}, "-1.25;-2.50"},
		{`type: double, unit: "%"`, []string{typed + "12.5%</v></c>", `<c s="9"><v>0.125</v></c>`}, "12.5;line 3: *unit*"},
		{"type: double", []string{"<c><v>0.30000000000000004</v></c>"}, "0.30000000000000004"},
		{`type: "decimal(5,2)"`, []string{"<c><v>0.30000000000000004</v></c>"}, "0.30"},
		{"type: long", []string{`<c s="3"><v>7</v></c>`, `<c s="4"><v>21341234</v></c>`}, "7;21341234"},
		{"type: long, inferred: true", []string{`<c s="3"><v>90210</v></c>`, `<c s="3"><v>7</v></c>`}, `90210;line 3: a: "00007" looks like a code*`},
		{`type: long, null_values: ["#N/A", "-1"]`, []string{`<c t="e"><v>#N/A</v></c>`, "<c><v>-1</v></c>"}, "∅;∅"},
	} {
		j := job(t, book(header+"<row>"+strings.Join(c.cells, "</row><row>")+"</row>", ""), "")
		flow := loadtest.Must(config.Parse([]byte("flows: {f: {source: {url: ./in}, table: {url: ./t, columns: [{name: a, "+c.column+"}]}}}"), t.TempDir())).Flows["f"]
		j.Settings = flow.Loading()
		loadtest.Run(t, j).Expect(strings.Split(c.want, ";")...)
	}
	// Tomorrow's may start with a zero.
	if load := loadtest.Run(t, job(t, book(header+`<row><c s="3"><v>90210</v></c></row>`, ""), "")); load.Columns() != "a:string" || len(load.Warnings) > 0 {
		t.Errorf("a code is inferred as %s, with the warnings %q", load.Columns(), load.Warnings)
	}
}

func TestTypedMarksChangeNoRealNumber(t *testing.T) {
	comma := book(rowsOf("real|typed", "1.234|1.250,5", "7.5|'2.000"), "")
	for _, columns := range []string{"", "real:decimal(38,7),typed:decimal(38,6)"} {
		loadtest.Run(t, job(t, comma, columns)).Expect("1.2340000|1250.500000", "7.5000000|2000.000000")
	}
	// A real fraction does not show what the sender means by a comma.
	open := book(rowsOf("real|typed", "7.5|1,250"), "")
	loadtest.Run(t, job(t, open, "")).Expect("refused: *what the comma means*")
	loadtest.Run(t, job(t, open, "real:double,typed:double")).Expect("line 2: typed: *format.decimal_mark*")
}

func TestTheTotalsOfATableAreRejected(t *testing.T) {
	data := loadtest.Must(os.ReadFile(filepath.Join(testenv.Data(t, "deliveries"), "table-totals-row-1.xlsx")))
	marked := job(t, data, "")
	loadtest.Run(t, marked).Expect("a|1", "b|2", "line 4: the row is the total*skip_footer*")
	marked.Decided = question.Decided{question.SkipFooter}
	if load := loadtest.Run(t, marked); load.RowsRead != 3 || load.RowsRejected > 0 {
		t.Errorf("under skip_footer: 0, %s", load.Outcome())
	}
}
