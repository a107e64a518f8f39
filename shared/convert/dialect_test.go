package convert

import (
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

const cleanCSV = "id,name,signed_up\n1,Zoë,2026-01-31\n2,Bo,2026-02-01\n"

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func zstdText(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func TestSavedAnotherWayGivesTheSameRows(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }
	for name, content := range map[string]string{
		"clean":                cleanCSV,
		"CRLF":                 swap("\n", "\r\n"),
		"CR":                   swap("\n", "\r"),
		"CR CR LF":             swap("\n", "\r\r\n"),
		"no last line end":     strings.TrimSuffix(cleanCSV, "\n"),
		"Ctrl-Z":               cleanCSV + "\x1a",
		"Ctrl-Z on the row":    strings.TrimSuffix(cleanCSV, "\n") + "\x1a",
		"Ctrl-Z padding":       cleanCSV + "\x1a\x1a\r\n",
		"page break":           swap("\n2", "\n\f\n2"),
		"UTF-8 mark":           "\ufeff" + cleanCSV,
		"UTF-16LE":             inUTF16(unicode.LittleEndian, unicode.UseBOM, swap(",", "\t")),
		"UTF-16BE":             inUTF16(unicode.BigEndian, unicode.UseBOM, cleanCSV),
		"semicolons":           swap(",", ";"),
		"tabs":                 swap(",", "\t"),
		"pipes":                swap(",", "|"),
		"sep line":             "sep=^\r\n" + swap(",", "^"),
		"quoted sep line":      "\"sep=;\"\n" + swap(",", ";"),
		"sep of two bytes":     "sep=Â\n" + swap(",", "Â"),
		"all quoted":           `"` + strings.TrimSuffix(swap(",", `","`, "\n", "\"\n\""), `"`),
		"padded":               swap(",", " , "),
		"padded quotes":        swap("Zoë", ` "Zoë" `),
		"blank lines":          "\n \n" + swap("\n", "\n\n"),
		"bare delimiters":      ",,\n" + swap("\n", "\n,,\n , ,,\n"),
		"trailing delimiter":   swap("\n", ",\n"),
		"trailing in rows":     swap("31\n", "31,\n", "01\n", "01,\n"),
		"trailing in header":   swap("up\n", "up,\n"),
		"title":                "Customers\n\nJanuary\n" + cleanCSV,
		"padded title":         "Customers,,\n,,\n" + cleanCSV,
		"title of a name":      "Name\n" + cleanCSV,
		"title with a comma":   "Customers, January\n" + swap(",", ";"),
		"loose names":          swap("id,name,signed_up", "ID, Name ,Signed Up"),
		"camel case":           swap("signed_up", "signedUp"),
		"date spellings":       swap("2026-01-31", "31.01.2026", "2026-02-01", "1 Feb 2026"),
		"dates with slashes":   swap("-", "/"),
		"gzip":                 gzipText(cleanCSV),
		"gzip of many members": gzipText(cleanCSV[:20]) + gzipText("") + gzipText(cleanCSV[20:]),
		"zstd of two frames":   zstdText(cleanCSV[:20]) + zstdText(cleanCSV[20:]),
	} {
		t.Run(name, func(t *testing.T) {
			for _, settings := range [][]setting{nil, {existing("id long", "name string", "signed_up date")}} {
				got := loadText(t, content, settings...)
				got.wantColumns(t, "id long, name string, signed_up date")
				got.wantClean(t, "1|Zoë|2026-01-31", "2|Bo|2026-02-01")
				if titled := strings.Contains(name, "title"); titled != (len(got.Warnings) > 0) {
					t.Errorf("warnings: %q", got.Warnings)
				}
			}
		})
	}
}

func TestQuotesAndNulls(t *testing.T) {
	text := declared("a string", "b string")
	loadText(t, "a,b\n\"x\r\ny\",5\" pipe\n\"\",\n\"say \"\"hi\"\"\",\" a,b \"\n", text).
		wantClean(t, "x\r\ny|5\" pipe", "|"+null, `say "hi"| a,b `)
	loadText(t, "a,b\n\"\",\"7\"\n", declared("a long", "b long")).wantClean(t, null+"|7")
	loadText(t, "a,b\n x , \n", text, formatted(func(f *config.Format) { f.Trim = false })).wantClean(t, " x | ")

	na := formatted(func(f *config.Format) { f.NullValues = []string{"NA"} })
	loadText(t, "a,n\nNA,NA\n\"NA\",\"NA\"\n,\nx,\n,1\n", declared("a string", "n long"), na).
		wantClean(t, null+"|"+null, "NA|"+null, "x|"+null, "|1")

	sentinel := formatted(func(f *config.Format) { f.NullValues = []string{"-999"} })
	loadText(t, "n\n"+strings.Repeat("12\n-999\n", 9), declared("n long"), sentinel).wantClean(t, slices.Repeat([]string{"12", null}, 9)...)

	got := loadText(t, "a,b\n\"5\" pipe,x\n1,2\n", text)
	got.wantRejectedLines(t, 2)
	got.wantRows(t, "1|2")
}

func TestRowsOfTheWrongWidth(t *testing.T) {
	text := declared("id long", "name string", "note string")
	got := loadText(t, "id,name,note\n1,a,x\n2,b\n3,c,x,y\n4,Smith, John,\n5,e,\nid,name,note\n6,f,x\n", text)
	got.wantRows(t, "1|a|x", "5|e|"+null, "6|f|x")
	got.wantRejectedLines(t, 3, 4, 5, 7)
	wantWords(t, "the reason", got.rejects[0].Reason, "2 fields instead of 3")
	wantWords(t, "the cause", got.Cause, "2 cases", "4 fields instead of 3")

	// Where rows end in a delimiter, a row with one field less has lost a value.
	got = loadText(t, "id,name,note\n1,a,x,\n2,b,,\n3,c,\n4,d,x\n5,e,x,\n6,f,x,y\n7,g,,\n", text)
	got.wantRows(t, "1|a|x", "2|b|"+null, "4|d|x", "5|e|x", "7|g|"+null)
	got.wantRejectedLines(t, 4, 7)
}

func TestLineIsWhereTheRowStarts(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		content := strings.ReplaceAll("Title\n\na,b\n1,\"x\n\ny\"\nbad,\"p\nq\"\n\n2,z\nworse,z", "\n", end)
		got := loadText(t, content, declared("a long", "b string"))
		got.wantRejectedLines(t, 7, 11)
		want := Reject{Line: 7, Column: "a", Value: "bad", Raw: `bad,"p` + end + `q"`, Reason: `a: "bad" is not a number`, Cause: "a is not a number"}
		if got.rejects[0] != want {
			t.Errorf("got %+v, want %+v", got.rejects[0], want)
		}
	}
}

func TestHeaderIsFoundByItsColumns(t *testing.T) {
	got := loadText(t, "Date:,2026-01-31\nBy:,Ann,Sales\nqty,date,id\n5,2026-01-01,1\n", declared("id long", "date date", "qty long"))
	got.wantClean(t, "1|2026-01-01|5")
	got.wantWarning(t, "line 3", "Date:")

	// A value that is a column's name is no header.
	wantWords(t, "the refusal", loadText(t, "x,y\n1,2\nid,3\n4,5\n", declared("id long", "qty long")).Refusal, "none of the table's columns")

	wantWords(t, "the refusal", loadText(t, "x,y\n1,2\nid,qty\n4,5\n", declared("id long", "qty long")).Refusal, "none of the table's columns")
	loadText(t, "key,y\nkey,note\n", declared("key string", "note string"), drifting).wantClean(t, "key|"+null)
	loadText(t, "Name\nid,name\n1,Ann\n", declared("name string"), drifting).wantClean(t, "Ann")

	loadText(t, "Guests\nJanuary\nName\nAnn\nname\n", declared("name string")).wantClean(t, "Ann", "name")

	loadText(t, ",total\n0,a\n1,b\n").wantColumns(t, "column_1 long, total string")
	got = loadText(t, "name\nAnn\nSmith, John\nBo\n")
	got.wantRows(t, "Ann", "Bo")
	got.wantRejectedLines(t, 3)
	loadText(t, "price\n1,5\n2,25\n", formatted(func(f *config.Format) { f.DecimalMark = "," })).wantClean(t, "1.500000", "2.250000")
}

func TestFilesWithoutHeader(t *testing.T) {
	got := loadText(t, "1,,a,\n2,,b,\n", withHeader(false))
	got.wantColumns(t, "column_1 long, column_2 string, column_3 string")
	got.wantClean(t, "1|"+null+"|a", "2|"+null+"|b")

	got = loadText(t, "1;a\n2\n3;c\n", withHeader(false), existing("id long", "name string"))
	got.wantRows(t, "1|a", "3|c")
	got.wantRejectedLines(t, 2)

	loadText(t, "1,a,\n2,b\n3,c,x\n", withHeader(false)).wantRejectedLines(t, 2)

	loadText(t, "2025,2026\n1,2\n", withHeader(true)).wantColumns(t, "2025 long, 2026 long")
}

func TestSkippedRowsAndFooter(t *testing.T) {
	skip := func(rows, footer int) setting {
		return formatted(func(f *config.Format) { f.SkipRows, f.SkipFooter = rows, footer })
	}
	content := "\"odd, title\n\nx,y\na,b\n1,2\n3,4\nTotal,6\n\n\"End\nof file\"\n,\n\n"
	loadText(t, content, skip(3, 2)).wantClean(t, "1|2", "3|4")
	loadText(t, content+"\x1a\r\n", skip(3, 2)).wantClean(t, "1|2", "3|4")
	loadText(t, content, skip(3, 9), accepting(question.SkipFooter)).wantClean(t)
	wantWords(t, "the refusal", loadText(t, content, skip(50, 0)).Refusal, "skip_rows")
	wantWords(t, "the refusal", loadText(t, "a,b\n1,2\n3,\"4\n5,6\nTotal\n", skip(0, 1)).Refusal, "line 3", "never closed")
}

func TestEncodings(t *testing.T) {
	as := func(name string) setting { return formatted(func(f *config.Format) { f.Encoding = name }) }
	loadText(t, "a\n\xa3x\n", as("latin1")).wantClean(t, "£x")
	loadText(t, "a\n\x93\xfa\n", as("shift_jis")).wantClean(t, "日")
	loadText(t, "\ufeffa\n£x\n", as("latin1")).wantClean(t, "£x")
	loadText(t, inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, "a\n\ufffd\n"), as("utf-16le")).wantClean(t, "\ufffd")
	wantWords(t, "the refusal", loadText(t, "a\nb\n\x93\n", as("shift_jis")).Refusal, "line 3", "shift_jis", "encoding")
	trailer := formatted(func(f *config.Format) { f.Trailer = "END" })
	wantWords(t, "the refusal", loadText(t, "a\n"+strings.Repeat("b\r\n", 50_000)+"c\x93\nEND\n", as("shift_jis"), trailer).Refusal, "line 50002", "shift_jis")
	wantWords(t, "the refusal", loadText(t, "\xff\xfea\x00\n\x00\x00\xd8\n\x00").Refusal, "line 2", "utf-16le")
}

func TestRefusals(t *testing.T) {
	packed, long := gzipText(strings.Repeat(cleanCSV, 50)), strings.Repeat("x", 9<<20)
	table := []setting{declared("id long!", "name string")}
	for name, c := range map[string]struct {
		content  string
		settings []setting
		words    []string
	}{
		"zero bytes":           {"", nil, []string{"empty"}},
		"blank lines":          {"\ufeff\r\n \n;;\n", table, []string{"empty"}},
		"unclosed quote":       {"a;b\n1;\"x\n2;y\n", nil, []string{"line 2", "never closed"}},
		"closed by a later":    {"a,b\n1,2\n3,\"x\n4,\"y\"\n", nil, []string{"line 3", "never closed"}},
		"unclosed in header":   {"\"a,b\n1,2\n", nil, []string{"line 1", "never closed"}},
		"gzip cut short":       {packed[:len(packed)-1], nil, []string{"gzip", "cut short"}},
		"gzip of a header":     {packed[:10], nil, []string{"gzip", "cut short"}},
		"gzip checksum":        {packed[:len(packed)-8] + "\x00\x00\x00\x00" + packed[len(packed)-4:], nil, []string{"gzip", "checksum"}},
		"gzip then rubbish":    {packed + "more text than a header", nil, []string{"gzip", "other bytes follow"}},
		"second member cut":    {packed + packed[:5], nil, []string{"gzip", "cut short"}},
		"zstd cut short":       {strings.TrimSuffix(zstdText(cleanCSV), zstdText(cleanCSV)[20:]), nil, []string{"zstd", "cut short"}},
		"zstd frame cut":       {zstdText(cleanCSV) + zstdText(cleanCSV)[:2], nil, []string{"zstd", "cut short"}},
		"invalid UTF-8":        {"id,name\r1,a\r2,\xa3\r", table, []string{"line 3", "encoding"}},
		"invalid in header":    {"id,n\xe4me\n", table, []string{"line 1", "encoding"}},
		"half a surrogate":     {inUTF16(unicode.LittleEndian, unicode.UseBOM, "a\nb") + "\x00\xd8c\x00", nil, []string{"line 2", "utf-16le"}},
		"UTF-16 without mark":  {inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, "a,b\n"), nil, []string{"encoding"}},
		"required is missing":  {"name\nx\n", table, []string{"required", `"id"`}},
		"no known column":      {"x,y\na,b\n", table, []string{"none of", `"id"`, `"x"`, "format.header"}},
		"name and Name":        {"id,name,Name\n1,a,b\n", table, []string{`"name" and "Name"`}},
		"twins when inferring": {"Unit Price,unit_price\n1,2\n", nil, []string{`"Unit Price" and "unit_price"`}},
		"numbers for names":    {"1,2.5,2026-01-31\n3,4,2026-01-31\n", nil, []string{"line 1", "format.header"}},
		"a list, or titles":    {"name\nAnn\nBo\nEd, Jr\n", nil, []string{"line 4", "format.skip_rows", "format.delimiter"}},
		"a list with a total":  {"n\n" + strings.Repeat("1\n", 20) + "Sum;20\nMean;1\n", nil, []string{"line 22", "one column"}},
		"mainframe line ends":  {"id,name,note\u00851,Ann,x\u0085", table, []string{"NEL", "LF or CRLF"}},
		"two delimiters fit":   {"a,b;c\n1,2;3\n", nil, []string{"format.delimiter"}},
		"JSON named as CSV":    {`{"id":1}` + "\n", nil, []string{"JSON", "format.type"}},
		"workbook":             {"PK\x03\x04\x14\x00\x06\x00[Content_Types].xml", table, []string{"workbook"}},
		"old workbook":         {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", table, []string{"workbook"}},
		"zip":                  {"PK\x03\x04\x14\x00\x06\x00in.csv", table, []string{"zip"}},
		"PDF":                  {"%PDF-1.7\n", table, []string{"PDF"}},
		"XML after a mark":     {"\ufeff<?xml version=\"1.0\"?>\n<Workbook>\n", nil, []string{"XML"}},
		"error page":           {"\r\n<!DOCTYPE html>\n<html>\n", nil, []string{"HTML"}},
		"HTML for Excel":       {"<table border=1>\n<tr><td>a</td></tr>\n", nil, []string{"HTML"}},
		"no line is JSON":      {"{\"a\":1},\n{\"a\":2},\n", []setting{arrivedAs("in.jsonl")}, []string{"valid JSON object", "format.type"}},
		"PDF in gzip":          {gzipText("%PDF-1.7\n"), table, []string{"PDF"}},
		"long field":           {"id,name\n1," + long + "\n", table, []string{"line 2", "limit of 8 MiB"}},
		"endless record":       {"id,name\n1,a\n2,b\n3,c\n4," + long + long, table, []string{"line 5", "limit of 16 MiB"}},
		"endless header":       {long + long, table, []string{"line 1", "limit of 16 MiB"}},
		"too many columns":     {strings.Repeat("a,", 10_001), nil, []string{"limit of 10000 columns"}},
		"too many fields":      {"id,name\n1" + strings.Repeat(",", 1<<20), table, []string{"line 2", "limit of 10000 columns"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := loadText(t, c.content, c.settings...)
			if wantWords(t, "the refusal", got.Refusal, c.words...); len(got.Files) > 0 {
				t.Error("files remain")
			}
		})
	}
}

func TestHeaderAloneHasNoRows(t *testing.T) {
	for _, content := range []string{"id,name", "id,name\r\n\r\n"} {
		loadText(t, content, declared("id long!", "name string")).wantClean(t)
	}
}

func TestNestedColumnIsJSONText(t *testing.T) {
	content := "n;tags;at\n1;[1,2];{\"x\":1}\n2;[3,x];\nx;[4];\n4;;{\"x\":null}\n5;[];\n"
	got := loadText(t, content, declared("n long", "tags array<long>", "at struct<x:long>", "absent array<string>"), drifting)
	got.wantRows(t, `1|[1,2]|{"x":1}|∅`, `4|∅|{"x":null}|∅`, "5|[]|∅|∅")
	got.wantRejectedLines(t, 3, 4)
}

func TestJSONMayEndInCtrlZ(t *testing.T) {
	for _, content := range []string{`[{"a":1}]`, `{"a":1}`, `{"a":1}` + "\r\n"} {
		loadText(t, content+"\x1a", arrivedAs("in.json")).wantClean(t, "1")
	}
}

func TestJoinedFilesRepeatTheHeader(t *testing.T) {
	got := loadText(t, "\ufeffid,name\r\n1,Ann\r\n\ufeffid,name\r\n2,Bo\r\n")
	got.wantColumns(t, "id long, name string")
	got.wantRows(t, "1|Ann", "2|Bo")
	wantWords(t, "the cause", got.Cause, "repeats the header")
}

func TestDoubtfulReadingsAreNamed(t *testing.T) {
	for content, words := range map[string][]string{
		"1,Ann\n2,Bo\n":                          {"line 1", `"1"`, "format.header"},
		"id^name\n1^Ann\n":                       {"one column", "format.delimiter"},
		"Sales,,Costs\nq1,q2,q3\n1,2,3\n4,5,6\n": {"line 2", "format.skip_rows"},
		"id,name\n--,----\n1,Ann\n2,Bo\n":        {"passed over line 2", "dashes"},
		"shop,n\nA,1\nB,2\n\"Total:\",3\n,\n\n":  {"is the total", "format.skip_footer"},
		"id,name\n1,Ann\n2,Bo\nTRL,2\n":          {"is a trailer", "format.trailer"},
		"id|name\n1|Ann\nTrailer|1\n":            {"is a trailer", "format.trailer"},
		"name\nAnn\nBo\nEOF\n":                   {"is a trailer", "format.trailer"},
		"name,n\nAnn,5\nRecord count:,1\n":       {"is a trailer", "format.trailer"},
		"shop,n\nA,1\nB,2\nTotal,7\n":            {"line 4", `"Total"`, "format.skip_footer"},
	} {
		for _, size := range []int{4, 1 << 10} {
			wantWords(t, "what is said", loadText(t, content, cutInto(size, 1)).said(), words...)
		}
	}
	loadText(t, "n;shop\n1;A\n;TOTAL", declared("n long", "shop string")).wantRejectedLines(t, 3)

	for content, settings := range map[string][]setting{
		"land,2025\nFR,1\n":              {withHeader(true)},
		"Email Address\na@b.example\n":   nil,
		"name,n\nAnn,\nBo,2\n":           nil,
		"shop,n\nTotal,1\nTotal Oil,2\n": {cutInto(4, 1)},
		"shop,n\nA,1\nTotal,1\n":         {formatted(func(f *config.Format) { f.SkipFooter = 1 })},
	} {
		if got := loadText(t, content, settings...); got.said() != "" || got.RowsRead == 0 {
			t.Errorf("%q: %d rows, %s", content, got.RowsRead, got.said())
		}
	}
}

func TestEveryPassWarnsOfTotals(t *testing.T) {
	job := jobFor(t, "shop,n\nA,1\nTotal,1\n")
	inferred, inferErr := Infer(t.Context(), job.File, job.Name, job.Format, nil)
	copied, copyErr := Records(t.Context(), job.File, job.Name, job.Format, func(Record) error { return nil })
	if inferErr != nil || copyErr != nil {
		t.Fatal(inferErr, copyErr)
	}
	wantWords(t, "Infer's warning", strings.Join(inferred.Warnings, ""), "format.skip_footer")
	wantWords(t, "Records' warning", strings.Join(copied.Warnings, ""), "format.skip_footer")
}
