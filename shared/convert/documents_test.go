package convert

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestDocumentsAreNoColumnOfText(t *testing.T) {
	const rows = "<orders>\n  <order><id>1</id></order>\n</orders>\n"
	for content, what := range map[string]string{
		rows: "XML", "\ufeff\r\n" + rows: "XML", inUTF16(unicode.LittleEndian, unicode.UseBOM, rows): "XML", inUTF16(unicode.BigEndian, unicode.UseBOM, `<?xml version="1.0"?>`+rows): "XML", "<!-- export -->\n" + rows: "XML",
		"<orders><order><id>1</id></order></orders>":                   "XML",
		"<orders>\n\t<note>" + strings.Repeat("long, ", 999):           "XML",
		"<ns:Aufträge\n  xmlns:ns='urn:x'>\n</ns:Aufträge>":            "XML",
		"<row id=\"1\" name=\"a, b\"/>\n<row id=\"2\"/>\n":             "XML",
		"<id>1</id>\n<id>2</id>\n":                                     "XML",
		"<Html><body>a, b</body></Html>":                               "HTML",
		"<meta charset=\"utf-8\">\n<table><tr><td>1</td></tr></table>": "HTML",
		"MIME-Version: 1.0\r\nX-Document-Type: Worksheet\r\n\r\n--a":   "MHTML",
		"From: <Saved by Blink>\nSubject: a,\n b\nMIME-Version: 1.0\n": "MHTML",
		"ID;PWXL;N;E\r\nP;PGeneral\r\nC;Y1;X1;K1\r\n":                  "SYLK",
		"{\\rtf1\\ansi id\\tab name\\par\n1}":                          "RTF",
	} {
		wantWords(t, content, loadText(t, content, flowOf(t, "{type: csv}", "[]")).Refusal, what, "send the data as CSV")
	}
}

func TestRowsThatOnlyLookLikeDocumentsLoad(t *testing.T) {
	for _, c := range [][2]string{
		{"<TICKER>,<OPEN>\nA,1\n", "{}"}, {"<DATE>\t<OPEN>\nA\t1\n", "{}"}, {"<id>\n1\n", "{}"}, {"<5,>6\na,1\n", "{header: true}"},
		{"<b>id</b>,<b>name</b>\n1,a\n", "{}"}, {"<id>,<xml>\n1,<a>b</a>\n", "{}"}, {"ID;PRICE\nA1;1\n", "{}"}, {"From:,MIME-Version: 1.0\na,b\n", "{}"},
		{"<!-- export -->\nid\n1\n", "{skip_rows: 1}"}, {"<a>1</a>\n", "{header: false}"},
	} {
		if got := loadText(t, c[0], flowOf(t, c[1], "[]")); got.Refusal != "" || got.RowsRead != 1 {
			t.Errorf("%q: %d rows, refusal %q", c[0], got.RowsRead, got.Refusal)
		}
	}
}
