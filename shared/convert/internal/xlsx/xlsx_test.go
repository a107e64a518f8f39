package xlsx_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func job(t *testing.T, data []byte, columns string) convert.Job {
	t.Helper()
	job := loadtest.Job(t, "in.xlsx", data, columns)
	job.Format.Type = "xlsx"
	return job
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if said, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, said)
	}
}

func TestWorkbooksOfOtherTools(t *testing.T) {
	dir := t.TempDir()
	run(t, testenv.Installed(t, "workbook/bin/python"), "testdata/write.py", dir)
	run(t, testenv.Tool(t, "soffice"), "-env:UserInstallation=file://"+filepath.Join(dir, "profile"), "--headless", "--convert-to", "xlsx",
		"--outdir", filepath.Join(dir, "libre"), filepath.Join(dir, "1900.xlsx"), filepath.Join(dir, "1904.xlsx"), filepath.Join(dir, "formulas.xlsx"))
	read := func(name string) []byte { return loadtest.Must(os.ReadFile(filepath.Join(dir, name))) }

	for _, name := range []string{"1900.xlsx", "1904.xlsx", "iso.xlsx", "libre/1900.xlsx", "libre/1904.xlsx"} {
		t.Run(name, func(t *testing.T) {
			load := loadtest.Run(t, job(t, read(name), ""))
			if want := "code:string,day:date,at:timestamp,price:decimal(38,9),paid:boolean,note:string,clock:string,took:string"; load.Columns() != want {
				t.Errorf("got %s, want %s", load.Columns(), want)
			}
			load.Expect(`00123|2026-01-31|2026-01-31*23:59:59.25*|0.300000000|true|a,"b"`, "c|14:30:00|36:00:00",
				"007|1999-12-31|2000-01-01*00:00:00*|1234567.891000000|false|Zoë €|∅|∅", "1E5|∅|∅|0.000010000|∅|#1|∅|∅", "warning: skipped the title*")
		})
	}

	const formulas = "note:string,n:long,twice:decimal(5,2),text:string"
	t.Run("formulas by their results", func(t *testing.T) {
		load := loadtest.Run(t, job(t, read("libre/formulas.xlsx"), formulas))
		load.Expect("two", "lines|2|4.00|n2", "blank|3|0.90|∅", `line 3: twice: "#DIV/0!" is an error of a formula*`)
		if raw := load.Rejects[0].Raw; raw != "zero,0,#DIV/0!," {
			t.Errorf("the row's text is %q", raw)
		}
		if load := loadtest.Run(t, job(t, read("libre/formulas.xlsx"), "")); !strings.Contains(load.Columns(), "twice:decimal") || load.RowsRejected != 1 {
			t.Errorf("inferred %s, and rejected %d rows", load.Columns(), load.RowsRejected)
		}
		lenient := job(t, read("libre/formulas.xlsx"), formulas)
		lenient.Format.NullValues, lenient.Format.DecimalMark, lenient.Format.ThousandsMark = []string{"#DIV/0!"}, ",", "."
		loadtest.Run(t, lenient).Expect("two", "lines|2|4.00|n2", "zero|0|∅|∅", "blank|3|0.90|∅")
	})
	t.Run("formulas without results", func(t *testing.T) {
		const unreckoned = "* is a formula without a stored result*"
		loadtest.Run(t, job(t, read("formulas.xlsx"), formulas)).Expect("line 2: twice:"+unreckoned, "line 3:"+unreckoned, "line 4:"+unreckoned)
	})
	t.Run("sheets", func(t *testing.T) {
		several := job(t, read("sheets.xlsx"), "")
		loadtest.Run(t, several).Expect(`refused: the workbook has data in the sheets "North", "South": set format.sheet*`)
		several.Format.Sheet = "West"
		loadtest.Run(t, several).Expect(`refused: the workbook has no sheet "West"*it has "North", "South"`)
		several.Format.Sheet, several.Format.Trailer = "south", `TRL,(?P<rows>\d+)`
		loadtest.Run(t, several).Expect("2")
	})
	t.Run("a flow takes workbooks only when told", func(t *testing.T) {
		for _, name := range []string{"formulas.xlsx", "libre/formulas.xlsx"} {
			plain := loadtest.Job(t, "in.xlsx", read(name), "")
			loadtest.Run(t, plain).Expect("refused: the file is an Excel workbook*set format.type to xlsx*")
			plain.Name, plain.Format.Containers = "download", true
			if load := loadtest.Run(t, plain); load.RowsRead != 3 {
				t.Errorf("%s: %s", name, load.Outcome())
			}
		}
	})
}

// book makes a workbook by hand. Its style 1 is a date.
func book(rows, shared string) []byte {
	const links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const main = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	link := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="a" Type="` +
			links + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>`},
		{"_rels/.rels", link("officeDocument", "xl/workbook.xml")},
		{"xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml")},
		{"xl/workbook.xml", `<workbook ` + main + ` xmlns:r="` + links + `"><sheets><sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>`},
		{"xl/styles.xml", `<styleSheet ` + main + `><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`},
		{"xl/sharedStrings.xml", `<sst ` + main + `>` + shared + `</sst>`},
		{"xl/worksheets/sheet1.xml", `<worksheet ` + main + `><sheetData>` + rows + `</sheetData></worksheet>`},
	} {
		loadtest.Must(io.WriteString(loadtest.Must(w.Create(part[0])), part[1]))
	}
	loadtest.Must(0, w.Close())
	return packed.Bytes()
}

const header = `<row><c t="inlineStr"><is><t>a</t></is></c></row>`

func TestCellsAsStored(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><v>1234567890123456789</v></c>`:                                     "1234567890123456789",
		`<c><v>1.2345678901234501E+18</v></c>`:                                  "1234567890123450000",
		`<c><v>4.0999999999999996</v></c>`:                                      "4.1",
		`<c><v>-1.5E-300</v></c>`:                                               "-1.5e-300",
		`<c s="1"><v>59</v></c>`:                                                "1900-02-28",
		`<c s="1"><v>61</v></c>`:                                                "1900-03-01",
		`<c s="1"><v>46053.5</v></c>`:                                           "2026-01-31 12:00:00",
		`<c s="1"><v>60</v></c>`:                                                "line 2: a: * is a date before 1900*",
		`<c s="1"><v>3000000</v></c>`:                                           "line 2: a: * is a date before 1900*",
		`<c s="1" t="s"><v>0</v></c>`:                                           "東京",
		`<c t="str"><f>A1</f><v>a_x0009_b</v></c>`:                              "a\tb",
		`<c t="inlineStr"><is><t>#N/A</t></is></c>`:                             "#N/A",
		`<c t="inlineStr"><is><t>\N</t></is></c>`:                               `\N`,
		`<c t="e"><v>#N/A</v></c>`:                                              `line 2: a: "#N/A" is an error*`,
		`<c><v>twelve</v></c>`:                                                  `line 2: a: "#ERROR!" is an error*`,
		`<c t="s"><v>1</v></c>`:                                                 "refused: the workbook is damaged (a text of row 2 is missing)*",
		`<c><v>1</v></c></row><row><c><v>2</c>`:                                 "refused: the workbook is damaged*",
		`<c><v>1</v></c></row><row r="1"><c><v>2</v></c>`:                       "refused: the workbook is damaged*out of order*",
		`<c r="XFD2"><v>1</v></c>`:                                              "refused: row 2 is past the limit of 10000 columns",
		`<c><v>1</v></c></row><row r="2000000"><c><v>2</v></c>`:                 "refused: the sheet is past the limit of 1048576 rows",
		`<c><v>` + strings.Repeat("1", 17<<20) + `</v></c>`:                     "refused: *past the limit of 16 MiB on a record",
		`<c>` + strings.Repeat("<x>", 40) + strings.Repeat("</x>", 40) + `</c>`: "refused: *limit of 32 levels of nesting",
	} {
		t.Run(cell[:min(len(cell), 40)], func(t *testing.T) {
			data := book(header+"<row>"+cell+"</row>", `<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si>`)
			loadtest.Run(t, job(t, data, "a:string")).Expect(want)
		})
	}
}

func TestRowsKeepTheirNumbers(t *testing.T) {
	tall := func(number int) string {
		return fmt.Sprintf(`<row r="%d"><c t="inlineStr"><is><t>x&#10;y&#13;&#10;z</t></is></c></row>`, number)
	}
	numbers := job(t, book(tall(1)+`<row r="2"><c><v>1</v></c></row>`+tall(4)+tall(5)+`<row r="9"><c><v>2</v></c><c><v>3</v></c></row>`, ""), "a:long")
	numbers.Format.SkipRows, numbers.Format.Header = 1, new(false)
	loadtest.Run(t, numbers).Expect("1", "line 4: a: *", "line 5: a: *", "line 9: the row has 2 fields*")
}

func TestALargeWorkbookGoesThroughTemporaryDisk(t *testing.T) {
	const count = 9000
	var rows, shared strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, `<row><c t="s"><v>%d</v></c></row>%1000s`, i, "")
		fmt.Fprintf(&shared, `<si><t>x%01000d</t></si>`, i)
	}
	large := job(t, book(header+rows.String(), shared.String()), "")
	t.Setenv("TMPDIR", t.TempDir())
	if got := loadtest.Run(t, large).Rows(); len(got) != count || got[count-1] != fmt.Sprintf("x%01000d", count-1) {
		t.Errorf("got %d rows", len(got))
	}
	if left := loadtest.Must(os.ReadDir(os.TempDir())); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	t.Setenv("TMPDIR", filepath.Join(os.TempDir(), "gone"))
	if result, err := convert.Run(t.Context(), large); err == nil || !strings.Contains(err.Error(), "temporary disk") {
		t.Errorf("without a temporary folder: %v, and the refusal %q", err, result.Refusal)
	}
}

func TestWhatIsNoWorkbookIsNamed(t *testing.T) {
	whole := book(header, "")
	for data, want := range map[string]string{
		"a,b\n1,2\n":                       "the file is not an .xlsx workbook*",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "*Excel 97-2003 workbook (.xls)*",
		string(whole[:len(whole)/2]):       "the workbook is damaged or cut short*",
		string(book("", "")):               "the workbook has no visible sheet with data",
		string(book(header, "<si>")):       "the workbook is damaged*",
	} {
		loadtest.Run(t, job(t, []byte(data), "")).Expect("refused: " + want)
	}
}

func TestAPartPastItsLimitIsRefusedUnread(t *testing.T) {
	small := book(header, "")
	for name, limit := range map[string]string{"xl/worksheets/sheet1.xml": "1024", "xl/sharedStrings.xml": "256", "xl/styles.xml": "8"} {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for _, part := range loadtest.Must(zip.NewReader(bytes.NewReader(small), int64(len(small)))).File {
			if part.Name == name {
				part.UncompressedSize64 = 2 << 30
			}
			loadtest.Must(0, w.Copy(part))
		}
		loadtest.Must(0, w.Close())
		loadtest.Run(t, job(t, packed.Bytes(), "")).Expect(`refused: the workbook's part "` + name + `" is past the limit of ` + limit + " MiB*")
	}
}
