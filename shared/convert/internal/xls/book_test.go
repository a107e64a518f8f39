package xls

import (
	"testing"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// FuzzStream takes the records before a workbook's sheet, and those in it.
func FuzzStream(f *testing.F) {
	const (
		texts  = "\xfc\x00\x0d\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00ab" + "\x3c\x00\x03\x00\x01\x3d\xd8"
		styles = "\x1e\x04\x08\x00\xa4\x00\x03\x00\x00000" + "\xe0\x00\x04\x00\x00\x00\xa4\x00"
		shared = "\xfd\x00\x0a\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		packed = "\xbd\x00\x12\x00\x02\x00\x00\x00\x00\x00\x22\x00\x00\x00\x00\x00\x27\x00\x00\x00\x01\x00"
		text   = "\x06\x00\x0e\x00\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff" + "\x07\x02\x04\x00\x01\x00\x00a"
		merged = "\xe5\x00\x0a\x00\x01\x00\x01\x00\x02\x00\x00\x00\x01\x00"
	)
	f.Add(texts+styles, shared+packed+text+merged)
	f.Fuzz(func(t *testing.T, globals, records string) {
		const begin, end = "\x09\x08\x02\x00\x00\x06", "\x0a\x00\x00\x00"
		start := len(begin) + 13 + len(globals) + len(end)
		listed := "\x85\x00\x09\x00" + string([]byte{byte(start), byte(start >> 8), byte(start >> 16)}) + "\x00\x00\x00\x01\x00A"
		b, cells := &book{out: sheet.Writer{Texts: new(sheet.Texts)}}, new(sheet.Cells)
		if _, err := b.content.Write([]byte(begin + listed + globals + end + begin + records + end)); err != nil {
			t.Fatal(err)
		}
		var stream sheet.Stream
		sheets, err := b.list(t.Context())
		if err == nil {
			stream, err = sheets[0].Open(t.Context())
		}
		for more := true; more && err == nil; {
			more, err = stream.Read(cells)
		}
		if err != nil && input.Reason(err) == "" {
			t.Fatalf("bad data is the failure %v", err)
		}
		for _, c := range cells.List {
			if err == nil && (!utf8.Valid(cells.Text(c)) || c.Row < 1 || c.Column >= sheet.MaxColumns) {
				t.Errorf("cell %v is %q", c.Place, cells.Text(c))
			}
		}
	})
}
