package xlsx

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

func cellsOf(t *testing.T, rows, format string, room int) (spelled []string, _ error) {
	texts, cells := new(sheet.Texts), new(sheet.Cells)
	if err := texts.Add([]byte("shared")); err != nil {
		t.Fatal(err)
	}
	s := &stream{
		scanner: &scanner{ctx: t.Context(), in: strings.NewReader("<sheetData>" + rows + "</sheetData>" + strings.Repeat(" ", room))},
		out:     sheet.Writer{Texts: texts, Looks: sheet.Looks([]int{0, 14, 164}, map[int]string{164: format})}, unsure: true,
	}
	for more := true; more; {
		var err error
		if more, err = s.Read(cells); err != nil {
			return nil, err
		}
	}
	for _, c := range cells.List {
		if text := cells.Text(c); !utf8.Valid(text) || c.Row < 1 || c.Row > sheet.MaxRows || c.Column >= sheet.MaxColumns {
			t.Fatalf("cell %v is %q", c.Place, text)
		}
		spelled = append(spelled, fmt.Sprint(c.Place, c.Kind, c.Origin, string(cells.Text(c))))
	}
	return spelled, nil
}

// FuzzCells holds the short cut, which is taken only where enough follows a cell, against the long way.
func FuzzCells(f *testing.F) {
	f.Add(`<row r="1"><c r="A1" s="2"><v>12</v></c><c r="B1" t="s"><v>0</v></c><c r="C1" s="1"/></row>`, "[<=9]00;000-0")
	f.Add(`<c r="A2" t="inlineStr"><is><t>a&amp;_xD83D_</t></is></c><c r="B2"><f>A1</f><v>0</v></c>`, "[h]:mm")
	f.Add(`<c r="A1" t="d"><v>PT1H</v></c><c t='str'><v><![CDATA[a]]>&#65;</v></c><!-- --><c r="C1" s="1"><v>-1.5E3</v></c>`, `"0"#0`)
	f.Fuzz(func(t *testing.T, rows, format string) {
		if !utf8.ValidString(format) {
			return // No workbook gives such a one.
		}
		long, longErr := cellsOf(t, rows, format, 0)
		short, shortErr := cellsOf(t, rows, format, 128)
		if !slices.Equal(long, short) || (longErr == nil) != (shortErr == nil) || longErr != nil && input.Reason(longErr) == "" {
			t.Errorf("the long way gives %q and %v, and the short cut %q and %v", long, longErr, short, shortErr)
		}
	})
}
