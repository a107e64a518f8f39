package workbook_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestSeveralSheetsAreOneInput(t *testing.T) {
	data := zipOf(partsOf("", "Jan", rowsOf("id|n", "1|2", "2|x"), "Empty", "", "Feb", rowsOf("Title", "n|id", "y|3", "5.5|4"), "Notes", rowsOf("note", "hello")))
	months := job(t, data, "id:long,n:double")
	months.Format.Sheets = "jan|feb|empty"
	first := loadtest.Run(t, months)
	first.Expect("1|2", "4|5.5", `line 3: n: "x"*`, `line 3: n: "y"*`, `warning: sheet "Feb": skipped the title*`)
	if first.Rejects[0].Member != "Jan" || first.Rejects[1].Member != "Feb" {
		t.Errorf("the rejected rows are %v", first.Rejects)
	}
	again := job(t, data, "id:long,n:string")
	again.Format.Sheets, again.Only = months.Format.Sheets, &first.Rejected
	loadtest.Run(t, again).Expect("2|x", "3|y", "warning: *")

	months.Format.Sheets = ".*"
	loadtest.Run(t, months).Expect(`refused: sheet "Notes": the file has none of the table's columns*`)
	months.Format.Sheets = "Ja"
	loadtest.Run(t, months).Expect(`refused: format.sheets matches the whole name of no sheet with data; the workbook has "Jan", "Empty", "Feb", "Notes"`)

	two := zipOf(partsOf("", "A", rowsOf("id|n", "1|2", "2|x"), "B", rowsOf("id|n", "3|2.5", "4|y")))
	archive := loadtest.Job(t, "in.zip", zipOf([][2]string{{"a.xlsx", string(two)}, {"b.xls", "id\tn\n5\t6\n"}}), "id:long,n:double")
	archive.Format.Members, archive.Format.Sheets = ".*", ".*"
	load := loadtest.Run(t, archive)
	if load.Expect("1|2", "3|2.5", "5|6", "line 3: *", "line 3: *"); load.Rejected.Len() != 2 || load.Rejects[1].Member != "a.xlsx!/B" {
		t.Errorf("%d rows are rejected: %v", load.Rejected.Len(), load.Rejects)
	}

	fresh := job(t, zipOf(partsOf("", "A", rowsOf("id|n", "1|2"), "B", rowsOf("id|n", "3|2.5"))), "")
	fresh.Format.Sheets = ".*"
	loadtest.Run(t, fresh).Expect("1|2.000000", "3|2.500000")
}

func TestTheSheetWithTheKnownColumnsIsTaken(t *testing.T) {
	const columns, refused = "id:long,name:string,n:long", "refused: the workbook has data in the sheets*format.sheets*"
	for other, want := range map[string][]string{
		"note":         {"1|a|2", `warning: read the sheet "Data", and not "Other"*`},
		"id|name|city": {"1|a|2", "warning: *"},
		"id|name|n":    {refused},
		"id|name":      {refused},
	} {
		data := zipOf(partsOf("", "Other", rowsOf(other, "9"), "Data", rowsOf("id|name|n", "1|a|2")))
		loadtest.Run(t, job(t, data, columns)).Expect(want...)
		loadtest.Run(t, job(t, data, "")).Expect(refused)
	}
	notes := rowsOf("Read me", "The amounts are in euros.")
	loadtest.Run(t, job(t, zipOf(partsOf("", "Notes", notes, "Data", rowsOf("id|n", "1|2"))), "")).Expect("1|2", `warning: read the sheet "Data"*`)
	loadtest.Run(t, job(t, zipOf(partsOf("", "Notes", notes, "Data", rowsOf("id", "1"))), "")).Expect(refused)
}

// many gives rows of an id and a text, more than are read before the first is converted.
func many(first, count int) (rows []string) {
	for i := range count {
		rows = append(rows, fmt.Sprintf("%d|text %d", first+i, first+i))
	}
	return rows
}

// passes loads a file, and counts how often its rows were read.
func passes(t *testing.T, j convert.Job) (load loadtest.Load, count int) {
	t.Helper()
	j.Watch = func() func(*column.Batch) {
		count++
		return nil
	}
	load = loadtest.Run(t, j)
	return load, count
}

func TestWhatOnlyTheEndOfALargeSheetShows(t *testing.T) {
	body := many(1, 5000)
	sheetOf := func(merged string, rows ...[]string) []byte {
		return book(rowsOf(slices.Concat(rows...)...)+"</sheetData><mergeCells>"+merged+"</mergeCells><sheetData>", "")
	}
	header := []string{"id|note"}
	for name, c := range map[string]struct {
		data   []byte
		last   string
		passes int
	}{
		"a merged title":            {sheetOf(`<mergeCell ref="A1:B1"/>`, []string{"Title"}, header, body), "5000|text 5000", 1},
		"a title in each cell":      {sheetOf(`<mergeCell ref="A1:B1"/>`, []string{"Title|Title"}, header, body), "5000|text 5000", 0},
		"a hidden value":            {sheetOf(`<mergeCell ref="B5000:B5001"/>`, header, body), "5000|∅", 2},
		"a hidden word for a count": {sheetOf(`<mergeCell ref="A5001:B5002"/>`, header, body, []string{"old"}), "5000|∅", 2},
		"a late row":                {book(rowsOf(slices.Concat(header, []string{""}, body[1:])...)+`<row r="2"><c><v>1</v></c></row>`, ""), "5000|text 5000", 2},
		"a late header":             {book(rowsOf(slices.Concat([]string{""}, body)...)+strings.Replace(rowsOf(header...), "<row>", `<row r="1">`, 1), ""), "5000|text 5000", 1},
	} {
		for _, columns := range []string{"", "id:long,note:string"} {
			load, count := passes(t, job(t, c.data, columns))
			if rows := load.Rows(); len(rows) != 5000 || load.RowsRejected > 0 || rows[4999] != c.last || load.Columns() != "id:long,note:string" {
				t.Fatalf("%s: %d rows of %s: %.200s", name, len(rows), load.Columns(), load.Outcome())
			}
			if columns != "" && c.passes > 0 && count != c.passes {
				t.Errorf("%s took %d passes", name, count)
			}
		}
	}

	wider := sheetOf("", header, body, []string{"5001|x||late"})
	if rows := loadtest.Run(t, job(t, wider, "")).Rows(); len(rows) != 5001 || rows[5000] != "5001|x|late" {
		t.Errorf("got %d rows", len(rows))
	}
	declared := job(t, wider, "id:long,note:string")
	declared.Decided = nil
	loadtest.Run(t, declared).Expect(`refused: *"column_4"*new_columns*`)

	summed := loadtest.Run(t, job(t, sheetOf("", []string{"note|id"}, slices.Repeat([]string{"a|1.5"}, 5000), []string{"Total|7500"}), ""))
	if summed.RowsRead != 5001 || len(summed.Rejects) != 1 || summed.Rejects[0].Raw != "Total,7500" {
		t.Errorf("of %d rows, %v are rejected", summed.RowsRead, summed.Rejects)
	}
	counted := job(t, sheetOf("", header, body, []string{"end", "TRL|5000"}), "")
	counted.Format.Trailer, counted.Format.SkipFooter = `TRL,(?P<rows>\d+)`, 1
	if load := loadtest.Run(t, counted); load.RowsRead != 5000 {
		t.Errorf("%d rows: %s", load.RowsRead, load.Refusal)
	}
}

func TestASheetIsAskedWhatCSVIs(t *testing.T) {
	for _, c := range []struct {
		key     question.Key
		columns string
		footer  int
		rows    []string
	}{
		{question.Header, "", 0, []string{"1|2", "3|4"}},
		{question.Header, "", 0, []string{"name|2026", "a|4"}},
		{question.SkipRows, "", 0, []string{"name|weight", "|kg", "a|1", "b|2"}},
		{question.SkipRows, "name:string,n:long", 0, []string{"a|1", "name|n", "b|2"}},
		{question.SkipRows, "", 0, []string{"Account|Main", "Bank|First", "day|text|amount|balance", "a|b|1|2"}},
		{question.SkipFooter, "name:string,n:long", 1, []string{"name|n", "a|1", "b|2"}},
		{question.SkipFooter, "", 0, []string{"name|n", "a|1", "b|2", "Total|3", "Printed today"}},
		{question.ExcelText, "", 0, []string{"code|n", `="01"|1`}},
		{question.DateOrder, "", 0, []string{"day", "03/04/2026"}},
		{question.DecimalMark, "", 0, []string{"n|m", "1,250|1"}},
		{question.NullValues, "", 0, []string{"n", "1", "2", "3", "N/A"}},
		{question.Format, "", 0, []string{"due_date", "46023"}},
		{question.Timezone, "", 0, []string{"at", "2026-01-01T00:00:00Z", "2026-01-01T00:00:00"}},
	} {
		j := job(t, book(rowsOf(c.rows...), ""), c.columns)
		j.Format.SkipFooter = c.footer
		if load := loadtest.Run(t, j); load.Question == nil || load.Question.Key != c.key {
			t.Errorf("%q is not asked for %s: %s", c.rows, c.key, load.Outcome())
		}
	}
	unwrapped := job(t, book(rowsOf("code|n", `="01"|1`, "code|n"), ""), "")
	unwrapped.Format.ExcelText = true
	loadtest.Run(t, unwrapped).Expect("01|1", "line 3: the row repeats the header")
	loadtest.Run(t, job(t, book(rowsOf("a;b", "1;2"), ""), "")).Expect("refused: each row is whole in its first cell*")
}

func TestInferenceNeedsNoTemporaryDisk(t *testing.T) {
	rows := []string{"id|share|note"}
	for i := range 10_000 {
		rows = append(rows, fmt.Sprintf("%d|0.30000000000000004|%s", i, strings.Repeat("x", 1000)))
	}
	data, dir := book(rowsOf(rows...), ""), t.TempDir()
	for _, temporary := range []string{dir, filepath.Join(dir, "gone")} {
		t.Setenv("TMPDIR", temporary)
		if got := loadtest.Run(t, job(t, data, "")).Rows(); len(got) != 10_000 || !strings.HasPrefix(got[9999], "9999|0.300000|xxx") {
			t.Errorf("with %s there are %d rows", temporary, len(got))
		}
	}
}
