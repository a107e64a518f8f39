package xml_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func load(t testing.TB, text, columns string, changes ...func(*convert.Job)) lt.Load {
	t.Helper()
	job := lt.Job(t, "in.xml", []byte(text), columns)
	for _, change := range changes {
		change(&job)
	}
	return lt.Run(t, job)
}

func records(path string) func(*convert.Job) {
	return func(job *convert.Job) { job.Format.Records = path }
}

func newColumns(mode config.NewColumns) func(*convert.Job) {
	return func(job *convert.Job) { job.Settings.NewColumns = mode }
}

func rows(each ...string) string { return "<rows>\n" + strings.Join(each, "\n") + "\n</rows>\n" }

const orders = `<?xml version="1.1"?>
<!DOCTYPE orders SYSTEM "orders.dtd" [<!ELEMENT note (#PCDATA)> <!-- it's > all -->]>
<o:orders xmlns:o="urn:o" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="urn:o o.xsd">
  <o:order id='1'><Amt Ccy="EUR">12.50</Amt><tag>a</tag><day>2026-01-31</day><tag>b</tag><note> a &amp; <![CDATA[<b> ]]></note></o:order>
  <!-- <order id="9"/> -->
  <order id="2"><Amt>7</Amt><tag>c</tag><day/><note xsi:nil="true"/></order>
  <order id="3"><Amt Ccy="USD"/><note>x <b>y</b> z</note></order>
</o:orders>`

func TestElementsBecomeColumns(t *testing.T) {
	for _, c := range []struct {
		text, columns string
		rows          []string
	}{
		{orders, "id:long,amt:struct<ccy:string,value:decimal(38,6)>,tag:array<string>,day:date,note:string", []string{
			`1|{"ccy":"EUR","value":12.500000}|["a","b"]|2026-01-31|a & <b> `, `2|{"ccy":null,"value":7.000000}|["c"]|∅|∅`, `3|{"ccy":"USD","value":null}|∅|∅|x <b>y</b> z`}},
		{rows(`<id>007</id>`, `<id> 8 </id>`), "value:string", []string{"007", "8"}},
		{`<row a="1"/><row a="2"/>`, "a:long", []string{"1", "2"}},
		{`<order><id>1</id><name>a</name></order>`, "id:long,name:string", []string{"1|a"}},
		{`<r><list><item><id>1</id></item></list></r>`, "id:long", []string{"1"}},
		{rows(`<r><a><b>1</b></a></r>`, `<r><a><b>2</b><b>3</b></a><a/></r>`), "a:array<struct<b:array<long>>>", []string{`[{"b":[1]}]`, `[{"b":[2,3]},null]`}},
		{rows(`<r><o value="1"/></r>`, `<r><o value="2">two</o></r>`), "o:struct<value_attribute:long,value:string>", []string{`{"value_attribute":1,"value":null}`, `{"value_attribute":2,"value":"two"}`}},
		{rows(`<r ID="1"/>`, `<r ID="2"><id>x</id></r>`), "id_attribute:long,id:string", []string{"1|∅", "2|x"}},
		{rows("<r a='x\ty'><b>&#32;\"\\</b></r>", `<r><b xml:space="preserve"> </b></r>`), "a:string,b:string", []string{`x y| "\`, "∅| "}},
	} {
		got := load(t, c.text, "")
		if got.Expect(c.rows...); got.Refusal == "" && got.Columns() != c.columns {
			t.Errorf("got %s, want %s", got.Columns(), c.columns)
		}
	}
}

func TestARepeatAfterManyTextsMakesAnArray(t *testing.T) {
	got := load(t, rows(strings.Repeat("<r><a>text</a></r>\n", 300), "<r><a>x</a><a>y</a></r>"), "")
	if got.Columns() != "a:array<string>" || got.RowsRejected > 0 {
		t.Errorf("%s, %d rejected", got.Columns(), got.RowsRejected)
	}
}

func TestKnownColumnsDecideTheShape(t *testing.T) {
	const picked = "id:long,amount:decimal(9,2),currency:string,text:string"
	load(t, orders, picked, lt.Declaring(picked, "amount", "Amt", "currency", "Amt.Ccy", "text", "Amt.value")).Expect("1|12.50|EUR|12.50", "2|7.00|∅|7", "3|∅|USD|∅", "warning: ignored*")

	got := load(t, orders, "id:long,tag:string")
	got.Expect("2|c", "3|∅", "line 4: tag: * is an element that repeats*", "warning: ignored*")
	if raw := got.Rejects[0].Raw; !strings.HasPrefix(raw, "<o:order id='1'>") || !strings.HasSuffix(raw, "</o:order>") {
		t.Errorf("the row is %s", raw)
	}
	load(t, orders, "id:long,tag:byte", lt.Declaring("id:long,tag:byte"), func(job *convert.Job) { job.Settings.SkipWhen = "id < 3" }).Expect("3|∅", "warning: ignored*")

	lines := rows(`<r><l><sku>a</sku></l><l/><l><sku>b</sku><sku>c</sku></l></r>`, `<r><l><sku>d</sku></l></r>`, `<r><l/></r>`)
	load(t, lines, "skus:array<string>", lt.Declaring("skus:array<string>", "skus", "l.sku")).Expect(`["a","b","c"]`, `["d"]`, "∅")
	load(t, lines, "first:string", lt.Declaring("first:string", "first", "l.sku")).Expect("d", "∅", "line 2: first: * if an element on the way repeats*")
	load(t, rows(`<r><o value="1"/></r>`), "o:struct<value_attribute:long,value:string>").Expect(`{"value_attribute":1,"value":null}`)
}

func TestNothingNewIsDroppedSilently(t *testing.T) {
	nested := rows(`<r><u><name>a</name><n>1</n></u></r>`, `<r><u><name>b</name><n>2</n><n>3</n></u><more>4</more></r>`)
	const columns = "u:array<struct<name:string>>"
	load(t, nested, columns, newColumns(config.AddNewColumns)).Expect(`[{"name":"a","n":[1]}]|∅`, `[{"name":"b","n":[2,3]}]|4`, "warning: new columns*", "warning: new fields*")
	load(t, nested, columns+",_rescued_data:string", newColumns(config.RescueNewColumns)).Expect(`[{"name":"a"}]|{"u":{"n":"1"}}`, `*|{"u":{"n":["2","3"]},"more":"4"}`, "warning: kept*", "warning: kept*")

	named := rows(`<r><name lang="en">a</name></r>`)
	load(t, named, "name:string").Expect("a", `warning: ignored*"name.lang"*`)
	load(t, named, "name:string", newColumns(config.AddNewColumns)).Expect(`refused: *attributes ("name.lang")*`)
	load(t, named, "name:string", newColumns(config.RejectNewColumns)).Expect(`refused: *"name.lang"*`)
	load(t, named, "name:string,_rescued_data:string", newColumns(config.RescueNewColumns)).Expect(`a|{"name":{"lang":"en"}}`, "warning: kept*")
}

func TestFindingTheRecords(t *testing.T) {
	const export = `<export at="noon"><head><by>x</by></head><body><order><id>1</id><n>a</n></order><order><id>2</id></order></body></export>`
	load(t, export, "").Expect(`refused: *does not show which*"export.body.order"*`)
	load(t, export, "id:long,n:string").Expect(`refused: *"export.body.order"*`)
	load(t, export, "", records("export.body.order")).Expect("1|a", "2|∅", `warning: left out what lies outside the records: "export.at", "export.head"`)
	for _, wrong := range []string{"export.order", "export.body.Order", "export.body.orders", "body.order"} {
		load(t, export, "id:long,n:string", records(wrong)).Expect(`refused: the file has no element at *; it has "export.body.order"*`)
	}
	load(t, `<export><head><by>x</by></head><body/></export>`, "id:long", records("export.body.order")).Expect("warning: left out*")
	load(t, `<orders/>`, "id:long", records("orders.order")).Expect()
	load(t, `<orders count="0"/>`, "id:long").Expect(`warning: left out*"orders.count"`)
	load(t, `<orders/>`, "").Expect("refused: *no column to make a table from")
	load(t, `<orders><order id="1"><line n="1"/><line n="2"/></order></orders>`, "id:long,line:array<struct<n:long>>").Expect(`1|[{"n":1},{"n":2}]`)
	load(t, rows(strings.Repeat("<r><id>1</id></r>\n", 20_000), "<s><id>2</id></s>"), "id:long").Expect(`refused: *"rows.s" would be left out*`)
}

func TestPathsPickFromEnclosingElements(t *testing.T) {
	const columns = "id:long,account:long,day:string"
	pick := lt.Declaring(columns, "account", "stmt.acct.no", "day", "file.day")
	text, want := `<file day="monday">`, []string(nil)
	for account := range 3 {
		// Some heads, and some statements, span chunks.
		text += fmt.Sprintf("<stmt><acct><no>%d</no></acct>%s", account, strings.Repeat("<bal>1</bal>\n", 35_000*account))
		text += strings.Repeat("<e><id>7</id></e>\n", 30_000) + "</stmt>"
		want = append(want, slices.Repeat([]string{fmt.Sprintf("7|%d|monday", account)}, 30_000)...)
	}
	got := load(t, text+"<stmt><e><id>8</id></e></stmt></file>", columns, pick, records("file.stmt.e"))
	if !slices.Equal(got.Rows(), append(want, "8|∅|monday")) || !slices.Equal(got.Warnings, []string{`left out what lies outside the records: "file.stmt.bal"`}) {
		t.Errorf("%d rows, refusal %q, warnings %q", len(got.Rows()), got.Refusal, got.Warnings)
	}
	load(t, "<file><stmt><acct><no>1</no></acct><e/><acct><no>2</no></acct><e/></stmt></file>", columns, pick, records("file.stmt.e")).Expect(`refused: *"acct" follows the records*`)
}

func TestEncodings(t *testing.T) {
	declared := func(name string) string {
		return `<?xml version="1.0" encoding="` + name + `"?>` + rows("<r><a>€é</a></r>")
	}
	for _, text := range []string{
		"\ufeff" + declared("UTF-8"), declared("utf-16"), "\r\n" + declared("UTF-8") + "\x1a",
		lt.Must(charmap.ISO8859_15.NewEncoder().String(declared("ISO-8859-15"))), lt.Must(charmap.Windows1252.NewEncoder().String(declared("windows-1252"))),
		lt.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16"))),
		lt.Must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(declared("UTF-16"))),
	} {
		load(t, text, "").Expect("€é")
	}
	wrong := lt.Must(charmap.Windows1252.NewEncoder().String(declared("UTF-8")))
	load(t, wrong, "").Expect("refused: *line 2 has bytes that are not valid utf-8*")
	load(t, wrong, "", func(job *convert.Job) { job.Format.Encoding = "windows-1252" }).Expect("€é")
	load(t, declared("klingon"), "").Expect(`refused: the file declares the encoding "klingon"*`)
}

// TestManyChunksGiveWhatWasWritten has markup in every place that could mislead the cut between records.
func TestManyChunksGiveWhatWasWritten(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), bytes.NewBufferString("<all><group>")
	var want []string
	badLine := 0
	for id := range 40_000 {
		note := "x" + []string{"</r>", "<r>", "a\nb", "'", `"`, "]]", "/>"}[random.IntN(7)] + "y"
		text.WriteString([]string{"", "\r\n", "<!-- </group> ' -->", "<?note <r> ?>", "</group>\n<group>"}[random.IntN(5)])
		if id == 39_000 {
			badLine = 1 + bytes.Count(text.Bytes(), []byte("\n"))
			text.WriteString(`<r id="x"/>`)
		}
		fmt.Fprintf(text, `<r id="%d" sign='/>"'><r/><note>`, id)
		if random.IntN(2) == 0 {
			text.WriteString("<![CDATA[" + note + "]]>")
		} else {
			lt.Must(0, xml.EscapeText(text, []byte(note)))
		}
		text.WriteString("</note ></r>")
		want = append(want, fmt.Sprintf(`%d|/>"||%s`, id, note))
	}
	got := load(t, text.String()+"</group></all>", "id:long,sign:string,r:string,note:string", records("all.group.r"))
	if !slices.Equal(got.Rows(), want) || len(got.Rejects) != 1 || got.Rejects[0].Line != int64(badLine) {
		t.Errorf("%d rows, refusal %q, rejects %v, of which one should be on line %d", len(got.Rows()), got.Refusal, got.Rejects, badLine)
	}
}

func TestAFileThatIsCutShortIsRejectedWhole(t *testing.T) {
	for size := 1; size < len(orders); size++ {
		for _, path := range []string{"", "orders.order"} {
			if got := load(t, orders[:size], "id:long", records(path)); !strings.Contains(got.Refusal, "cut short") {
				t.Fatalf("%q: %s", orders[:size], got.Outcome())
			}
		}
	}
}

func badFiles() [][2]string {
	laughs := `<!DOCTYPE r [<!ENTITY e0 "ha">`
	for i := range 30 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%[2]d;">`, i+1, i)
	}
	return [][2]string{
		{laughs + "]>" + rows("<r>&e30;</r>"), `entity "&e30;"`},
		{`<!DOCTYPE r [<!ENTITY x SYSTEM "beside.txt">]>` + rows("<r>&x;</r>"), `entity "&x;"`},
		{strings.Repeat("<a>", 1<<20), "levels of nesting"}, {"<rows><r>" + strings.Repeat("<a>", 1<<20), "levels of nesting"},
		{" \n", "is empty"}, {"id,name\n1,a\n", "no XML"}, {"%PDF-1.7", "PDF"},
		{rows("<r><a>1</b></r>"), `line 2: the element "a" is closed by "b"`}, {rows("<r>a & b</r>"), "&amp;"}, {rows(`<r a="1" a="2"/>`), "twice"},
		{rows(`<r a="1/>`, "<r/>"), "not well formed on line 3"}, {rows("<r>\x01</r>"), "not well formed"}, {rows("<r>&#xD83D;&#xDE00;</r>"), "surrogate"},
		{rows("<r>1</r>") + "more", "outside the root"}, {rows("<r>1</r>") + "</rows>", "not well formed"},
		{rows("<r>1</r>") + `<?xml version="1.0" encoding="latin1"?>` + rows("<r>2</r>"), "another encoding"},
	}
}

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	for _, c := range badFiles() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := load(t, c[0], "", records("rows.r"))
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !strings.Contains(got.Refusal, c[1]) || spent > 32<<20 {
			t.Errorf("want %q; got %.300q, having allocated %d bytes", c[1], got.Outcome(), spent)
		}
		if got := load(t, c[0], ""); got.Refusal == "" {
			t.Errorf("%.100q loads without format.records", c[0])
		}
	}
	load(t, rows("<r>"+strings.Repeat("x", 17<<20)+"</r>"), "value:string", records("rows.r")).Expect("refused: *limit of 16 MiB*")
}

// FuzzLoad fails on any error or panic, and if a file loads that the standard library finds not well formed.
func FuzzLoad(f *testing.F) {
	f.Add(orders, "orders.order")
	f.Add(orders, "")
	for _, c := range badFiles() {
		f.Add(c[0][:min(len(c[0]), 500)], "rows.r")
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		if load(t, text, "", records(path)).Refusal != "" || !strings.HasPrefix(text, "<r") || strings.Contains(text, "<?xml") {
			return
		}
		parser := xml.NewDecoder(strings.NewReader("<all>" + strings.TrimRight(text, "\x1a") + "</all>"))
		if err := parser.Decode(new(struct{})); err != nil {
			t.Errorf("it loads, although %v", err)
		}
	})
}
