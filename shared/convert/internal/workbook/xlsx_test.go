package workbook_test

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/question"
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

// checkMadeByHand has the workbooks of write.py that are not seeded, and what LibreOffice has made of them.
func checkMadeByHand(t *testing.T, read func(name string) []byte) {
	for _, name := range []string{"1900.xlsx", "1904.xlsx", "iso.xlsx", "libre-xlsx/1900.xlsx", "libre-xlsx/1904.xlsx", "libre-xls/1900.xls", "libre-xls/1904.xls"} {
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
		loadtest.Run(t, job(t, read("libre-xls/formulas.xls"), formulas)).Expect("two", "lines|2|4.00|n2", "blank|3|0.90|∅", `line 3: twice: "#DIV/0!" *`)
		load := loadtest.Run(t, job(t, read("libre-xlsx/formulas.xlsx"), formulas))
		load.Expect("two", "lines|2|4.00|n2", "blank|3|0.90|∅", `line 3: twice: "#DIV/0!" is an error of a formula*`)
		if raw := load.Rejects[0].Raw; raw != "zero,0,#DIV/0!," {
			t.Errorf("the row's text is %q", raw)
		}
		if load := loadtest.Run(t, job(t, read("libre-xlsx/formulas.xlsx"), "")); !strings.Contains(load.Columns(), "twice:decimal") || load.RowsRejected != 1 {
			t.Errorf("inferred %s, and rejected %d rows", load.Columns(), load.RowsRejected)
		}
		lenient := job(t, read("libre-xlsx/formulas.xlsx"), formulas)
		lenient.Format.NullValues, lenient.Format.DecimalMark, lenient.Format.ThousandsMark = []string{"#DIV/0!"}, ",", "."
		loadtest.Run(t, lenient).Expect("two", "lines|2|4.00|n2", "zero|0|∅|∅", "blank|3|0.90|∅")
	})
	t.Run("merged cells", func(t *testing.T) {
		for _, name := range []string{"merged.xlsx", "libre-xlsx/merged.xlsx", "libre-xls/merged.xls"} {
			loadtest.Run(t, job(t, read(name), "region:string,n:long")).Expect("North|1", "∅|2", "1900-03-01|3")
		}
	})
	t.Run("formulas with 0 for a result", func(t *testing.T) {
		for _, name := range []string{"xlsxwriter/formulas.xlsx", "poi-streaming/formulas.xlsx", "poi-xls/formulas.xls"} {
			for _, columns := range []string{"", "n:long,twice:long"} {
				loadtest.Run(t, job(t, read(name), columns)).Expect("refused: the formulas of column B, from row 2 on, seem never to have been calculated*")
			}
			loadtest.Run(t, job(t, read(name), "n:long")).Expect("2", "0", "warning: *twice*")
			accepted := job(t, read(name), "")
			accepted.Decided = question.Decided{question.Formulas}
			loadtest.Run(t, accepted).Expect("2|0", "0|0")
		}
		for _, name := range []string{"poi/calculated.xlsx", "poi-streaming/calculated.xlsx", "poi-xls/calculated.xls"} {
			loadtest.Run(t, job(t, read(name), "")).Expect("2|4", "0|0")
		}
	})
	t.Run("formulas without results", func(t *testing.T) {
		const unreckoned = "* is a formula that was never calculated*"
		loadtest.Run(t, job(t, read("poi/formulas.xlsx"), "n:long,twice:long")).Expect("line 2: twice:"+unreckoned, "line 3:"+unreckoned)
		loadtest.Run(t, job(t, read("formulas.xlsx"), formulas)).Expect("line 2: twice:"+unreckoned, "line 3:"+unreckoned, "line 4:"+unreckoned)
	})
	t.Run("sheets", func(t *testing.T) {
		several := job(t, read("sheets.xlsx"), "")
		loadtest.Run(t, several).Expect(`refused: the workbook has data in the sheets "North", "South": set format.sheet*`)
		several.Format.Sheet = "West"
		loadtest.Run(t, several).Expect(`refused: the workbook has no sheet "West"*it has "North", "South"`)
		several.Format.Sheet, several.Format.Trailer = "south", `TRL,(?P<rows>\d+)`
		loadtest.Run(t, several).Expect("2")
		old := job(t, read("libre-xls/sheets.xls"), "")
		old.Format = several.Format
		loadtest.Run(t, old).Expect("2")
	})
	t.Run("a flow takes workbooks only when told", func(t *testing.T) {
		for _, name := range []string{"formulas.xlsx", "libre-xlsx/formulas.xlsx", "libre-xls/formulas.xls"} {
			plain := loadtest.Job(t, "in.xlsx", read(name), "")
			loadtest.Run(t, plain).Expect("refused: the file is an Excel *workbook*set format.type to xlsx*")
			plain.Name, plain.Format.Containers = "download", true
			if load := loadtest.Run(t, plain); load.RowsRead != 3 {
				t.Errorf("%s: %s", name, load.Outcome())
			}
			archive := loadtest.Job(t, "in.zip", zipOf([][2]string{{strings.ToUpper(name), string(read(name))}}), "")
			if archive.Format.Members = `.*\.xlsx?`; loadtest.Run(t, archive).RowsRead != 3 {
				t.Errorf("%s in an archive: %s", name, loadtest.Run(t, archive).Outcome())
			}
		}
	})
}

// formats are those of the styles of a workbook that is made by hand, from 1 on.
var formats = []string{"yyyy-mm-dd", "hh:mm", "00000", "[<=99999]00000;00000\\-0000", `"0"0000000000`, "00.0", `0\ 000`, `"No. "000`, "0%", "m/d/yy h:mm", "##000"}

func escaped(text string) string {
	var out strings.Builder
	loadtest.Must(0, xml.EscapeText(&out, []byte(text)))
	return out.String()
}

// partsOf makes a workbook by hand, from its texts, and the name and the rows of each sheet.
func partsOf(shared string, sheets ...string) [][2]string {
	const kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const main = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	link := func(id int, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="r%d" Type="%s/%s" Target="%s"/>`, id, kinds, kind, target)
	}
	var parts [][2]string
	var links, listed, codes, styles string
	for i := 0; i < len(sheets); i += 2 {
		name := fmt.Sprintf("worksheets/sheet%d.xml", i/2+1)
		links, listed = links+link(i, "worksheet", name), listed+fmt.Sprintf(`<sheet name="%s" r:id="r%d"/>`, sheets[i], i)
		parts = append(parts, [2]string{"xl/" + name, `<worksheet ` + main + `><sheetData>` + sheets[i+1] + `</sheetData></worksheet>`})
	}
	for i, code := range formats {
		codes, styles = codes+fmt.Sprintf(`<numFmt numFmtId="%d" formatCode="%s"/>`, 164+i, escaped(code)), styles+fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
	}
	return append(parts, [][2]string{
		{"_rels/.rels", "<Relationships>" + link(0, "officeDocument", "xl/workbook.xml") + "</Relationships>"},
		{"xl/_rels/workbook.xml.rels", "<Relationships>" + links + "</Relationships>"},
		{"xl/workbook.xml", `<workbook ` + main + ` xmlns:r="` + kinds + `"><workbookPr/><sheets>` + listed + `</sheets><calcPr/></workbook>`},
		{"xl/styles.xml", `<styleSheet ` + main + `><numFmts>` + codes + `</numFmts><cellXfs><xf numFmtId="0"/>` + styles + `</cellXfs></styleSheet>`},
		{"xl/sharedStrings.xml", `<sst ` + main + `>` + shared + `</sst>`},
	}...)
}

func zipOf(parts [][2]string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, part := range parts {
		loadtest.Must(io.WriteString(loadtest.Must(w.CreateHeader(&zip.FileHeader{Name: part[0]})), part[1]))
	}
	loadtest.Must(0, w.Close())
	return packed.Bytes()
}

func book(rows, shared string) []byte { return zipOf(partsOf(shared, "A", rows)) }

// rowsOf takes rows with | between their cells. What Go reads as a number is one, unless ' comes before it.
func rowsOf(rows ...string) string {
	var out strings.Builder
	for _, row := range rows {
		out.WriteString("<row>")
		for cell := range strings.SplitSeq(row, "|") {
			if _, err := strconv.ParseFloat(cell, 64); err == nil {
				out.WriteString("<c><v>" + cell + "</v></c>")
			} else {
				out.WriteString(`<c t="inlineStr"><is><t>` + escaped(strings.TrimPrefix(cell, "'")) + "</t></is></c>")
			}
		}
		out.WriteString("</row>")
	}
	return out.String()
}

const header = `<row><c t="inlineStr"><is><t>a</t></is></c></row>`

var usualCell = regexp.MustCompile(`^<c( [st]=|/?>)`)

func TestCellsAsStored(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><v>1234567890123456789</v></c>`:                                   "1234567890123456789",
		`<c><v>1.2345678901234501E+18</v></c>`:                                "1234567890123450000",
		`<c><v>4.0999999999999996</v></c>`:                                    "4.1",
		`<c><v>-1.5E-300</v></c>`:                                             "-1.5e-300",
		`<c s="1"><v>59</v></c>`:                                              "1900-02-28",
		`<c s="1"><v>61</v></c>`:                                              "1900-03-01",
		`<c s="1"><v>46053.5</v></c>`:                                         "2026-01-31 12:00:00",
		`<c s="1"><v>60</v></c>`:                                              "line 2: a: * is no day*",
		`<c s="1"><v>0</v></c>`:                                               "line 2: a: * is no day*",
		`<c s="1"><v>-1</v></c>`:                                              "line 2: a: * is no day*",
		`<c s="10"><v>-4612.25</v></c>`:                                       "1887-05-14 18:00:00",
		`<c s="1"><v>-693593</v></c>`:                                         "0001-01-01",
		`<c s="2"><v>5.25</v></c>`:                                            "126:00:00",
		`<c s="2"><v>-0.125</v></c>`:                                          "-03:00:00",
		`<c s="2"><v>46053.5</v></c>`:                                         "2026-01-31 12:00:00",
		`<c s="10" t="d"><v>2026-01-15T10:29:59.99999979045242400</v></c>`:    "2026-01-15 10:30:00",
		`<c s="1" t="d"><v>1887-05-14T00:00:00</v></c>`:                       "1887-05-14",
		`<c s="2" t="d"><v>14:30:00.00000000000159872116</v></c>`:             "14:30:00",
		`<c s="2" t="d"><v>1899-12-31T14:30:00</v></c>`:                       "14:30:00",
		`<c t="d"><v>P1DT12H0.5S</v></c>`:                                     "36:00:00.5",
		`<c t="d"><v>2026-01-15T10:30:00+01:00</v></c>`:                       "2026-01-15T10:30:00+01:00",
		`<c s="3"><v>2134.0</v></c>`:                                          "02134",
		`<c s="3"><v>1234567</v></c>`:                                         "1234567",
		`<c s="3"><v>21.5</v></c>`:                                            "21.5",
		`<c s="4"><v>501</v></c>`:                                             "00501",
		`<c s="4"><v>21341234</v></c>`:                                        "02134-1234",
		`<c s="5"><v>2079460000</v></c>`:                                      "02079460000",
		`<c s="11"><v>7</v></c>`:                                              "007",
		`<c s="1"/><c r="A2" t="inlineStr"><is><t>a&amp;_x0062_</t></is></c>`: "a&b",
		`<c s="6"><v>7</v></c>`:                                               "7",
		`<c s="7"><v>7</v></c>`:                                               "7",
		`<c s="8"><v>7</v></c>`:                                               "007",
		`<c><v>9.007199254740994E15</v></c>`:                                  "9007199254740994",
		`<c><v>0.30000000000000004</v></c>`:                                   "0.3",
		`<c><v>-0.0</v></c>`:                                                  "0",
		`<c><v>100.00</v></c>`:                                                "100",
		`<c><v> 1E2 </v></c>`:                                                 "100",
		`<x:c t = 'str' s="" r="A"><!-- <v> --><x:v><![CDATA[<&amp;]]>&#55357;&#xDC4D; & &lt;</x:v></x:c>`: "<&amp;👍 & <",
		`<c t="str"><v>_x005F_x0041_ _xD83D_ _x41_</v></c>`:                                                "_x0041_ _xD83D_ _x41_",
		`<c t="str"><v>` + "\xe9</v></c>":                                                                  "refused: the workbook is damaged (a text is not valid UTF-8)*",
		`<c r="B2"/><c r="A2"><v>1</v></c><c r="A2"><v>1</v></c>`:                                          "1",
		`<c s="1"><v>3000000</v></c>`:                                                                      "line 2: a: * is no day*",
		`<c s="1" t="s"><v>0</v></c>`:                                                                      "東京",
		`<c t="str"><f>A1</f><v>a_x0009_b</v></c>`:                                                         "a\tb",
		`<c t="inlineStr"><is><t>#N/A</t></is></c>`:                                                        "#N/A",
		`<c t="inlineStr"><is><t>\N</t></is></c>`:                                                          `\N`,
		`<c t="e"><v>#N/A</v></c>`:                                                                         `line 2: a: "#N/A" is an error*`,
		`<c><v>twelve</v></c>`:                                                                             `line 2: a: "#ERROR!" is an error*`,
		`<c t="s"><v>1</v></c>`:                                                                            "refused: the workbook is damaged (a text of row 2 is missing)*",
		`<c><v>1</v></c></row><row><c><v>2</c>`:                                                            "refused: the workbook is damaged*",
		`<c><v>1</v></c></row><row r="1"><c><v>2</v></c>`:                                                  "refused: the workbook is damaged (cell A1 has two values)*",
		`<c r="XFE2"><v>1</v></c>`:                                                                         `refused: the workbook is damaged (a cell has the place "XFE2")*`,
		`<c><v>1</v></c></row><row r="2000000"><c><v>2</v></c>`:                                            "refused: the sheet is past the limit of 1048576 rows",
		`<c><v>` + strings.Repeat("1", 17<<20) + `</v></c>`:                                                "refused: *past the limit of 16 MiB on a record",
		`<c>` + strings.Repeat("<x>", 40) + strings.Repeat("</x>", 40) + `</c>`:                            "refused: *limit of 32 levels of nesting",
	} {
		t.Run(cell[:min(len(cell), 40)], func(t *testing.T) {
			// The second is how spreadsheets write a cell, which takes a way of its own.
			for _, cell := range []string{cell, usualCell.ReplaceAllString(cell, `<c r="A2"$1`)} {
				data := book(header+"<row>"+cell+"</row>"+strings.Repeat(" ", 128), `<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si>`)
				loadtest.Run(t, job(t, data, "a:string")).Expect(want)
			}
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

func TestManyTextsGoThroughTemporaryDisk(t *testing.T) {
	const count = 6000
	long := strings.Repeat("y", 10_000)
	var rows, shared strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, `<row><c t="s"><v>%d</v></c></row>`, i*7%count)
		fmt.Fprintf(&shared, `<si><t>x%04d%s</t></si>`, i, long)
	}
	large := job(t, book(header+rows.String(), shared.String()), "")
	t.Setenv("TMPDIR", t.TempDir())
	got := loadtest.Run(t, large).Rows()
	for i := range count {
		if got[i] != fmt.Sprintf("x%04d%s", i*7%count, long) {
			t.Fatalf("row %d is %.20s", i, got[i])
		}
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
		"a,b\n1,2\n":                       "the file is not an .xlsx or .xls workbook*",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "the workbook is damaged or cut short*",
		"<html><table>":                    "the file is an XML or HTML document*",
		string(zipOf([][2]string{{"xl/workbook.bin", ""}})): "the file is a binary workbook (.xlsb)*",
		string(zipOf([][2]string{{"mimetype", ""}})):        "the file is an OpenDocument workbook*",
		string(whole[:len(whole)/2]):                        "the workbook is damaged or cut short*",
		string(book("", "")):                                "the workbook has no visible sheet with data",
		string(book(header, "<si>")):                        "the workbook is damaged*",
	} {
		loadtest.Run(t, job(t, []byte(data), "")).Expect("refused: " + want)
	}
}

func TestAPartPastItsLimitIsRefusedUnread(t *testing.T) {
	small := book(header, "")
	for name, limit := range map[string]string{"xl/worksheets/sheet1.xml": "1024", "xl/sharedStrings.xml": "256", "xl/styles.xml": "32"} {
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

func TestPartsAsOddProgramsWriteThem(t *testing.T) {
	utf16LE := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, change := range map[string]func(name, text string) (string, string){
		"backslashes and capitals": func(name, text string) (string, string) {
			return strings.ToUpper(strings.ReplaceAll(name, "/", `\`)), text
		},
		"targets from the root": func(name, text string) (string, string) {
			return name, strings.ReplaceAll(text, `"worksheets/`, `"/xl/worksheets/`)
		},
		"without their slash": func(name, text string) (string, string) {
			return name, strings.ReplaceAll(text, `"worksheets/`, `"xl/worksheets/`)
		},
		"a space in a name": func(name, text string) (string, string) {
			return strings.ReplaceAll(name, "sheet1", "my sheet"), strings.ReplaceAll(text, "sheet1", "my%20sheet")
		},
		"no links of the package": func(name, text string) (string, string) { return strings.TrimSuffix(name, "/.rels"), text },
		"a byte order mark":       func(name, text string) (string, string) { return name, "\ufeff" + text },
		"UTF-16":                  func(name, text string) (string, string) { return name, loadtest.Must(utf16LE.String(text)) },
		"UTF-16 only by name": func(name, text string) (string, string) {
			return name, `<?xml version="1.0" encoding="utf-16"?>` + text
		},
		"Latin-1": func(name, text string) (string, string) {
			return name, `<?xml version="1.0" encoding="ISO-8859-1"?>` + strings.ReplaceAll(text, "ë", "\xeb")
		},
		"indented": func(name, text string) (string, string) { return name, strings.ReplaceAll(text, "><", ">\r\n  <") },
		"prefixes": func(name, text string) (string, string) {
			return name, strings.NewReplacer("</", "</x:", "<", "<x:").Replace(text)
		},
		"Strict": func(name, text string) (string, string) {
			return name, strings.NewReplacer("schemas.openxmlformats.org", "purl.oclc.org/ooxml", "/2006", "").Replace(text)
		},
	} {
		parts := partsOf("<si><t>Zoë</t></si>", "A", rowsOf("name|day")+`<row><c t="s"><v>0</v></c><c s="1"><v>46037</v></c></row>`)
		for i, part := range parts {
			parts[i][0], parts[i][1] = change(part[0], part[1])
		}
		t.Run(name, func(t *testing.T) { loadtest.Run(t, job(t, zipOf(parts), "")).Expect("Zoë|2026-01-15") })
	}
}
