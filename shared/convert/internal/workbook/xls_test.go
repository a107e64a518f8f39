package workbook_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func packed(fields ...any) (data []byte) {
	for _, field := range fields {
		if text, isText := field.(string); isText {
			field = []byte(text)
		}
		if n, isInt := field.(int); isInt {
			field = uint16(n)
		}
		data = loadtest.Must(binary.Append(data, binary.LittleEndian, field))
	}
	return data
}

func record(kind int, fields ...any) []byte {
	body := packed(fields...)
	return packed(kind, len(body), body)
}

// biff is a workbook of one sheet, whose header is "a". Its style 1 is a date.
func biff(globals []byte, cells ...[]byte) []byte {
	head := slices.Concat(record(0x809, 0x600, 5), record(0xe0, 0, 0), record(0xe0, 0, 14), globals)
	start := uint32(len(head) + 4 + 9 + 4)
	return slices.Concat(head, record(0x85, start, 0, "\x01\x00A"), record(0xa),
		record(0x809, 0x600, 0x10), record(0x204, 0, 0, 0, 1, "\x00a"), slices.Concat(cells...), record(0xa))
}

// contained puts a stream of up to 50 MB in the container of an .xls file, in sectors of 4 KiB.
func contained(name string, stream []byte) []byte {
	const size, last, free = 4096, uint32(0xfffffffe), uint32(0xffffffff)
	stream = append(stream, make([]byte, size-len(stream)%size)...)
	tables := uint32(len(stream)/size/1000 + 1)
	entry := func(name string, kind byte, child, start uint32, length int) []byte {
		var spelled [32]uint16
		return packed(spelled[:0], append(utf16.Encode([]rune(name)), spelled[len(name):]...), 2*len(name)+2, kind, byte(1), free, free, child, [36]byte{}, start, uint64(length))
	}
	header := packed("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", [16]byte{}, 0x3e, 4, 0xfffe, 12, 6, [6]byte{}, uint32(1), tables, tables, uint32(0), uint32(size), last, uint32(0), last, uint32(0))
	var next []uint32
	for i := range tables {
		header, next = append(header, packed(i)...), append(next, 0xfffffffd)
	}
	for next = append(next, last); len(next) < int(tables)+len(stream)/size; {
		next = append(next, uint32(len(next)+1))
	}
	fill := func(data []byte, to int, with byte) []byte {
		return append(data, bytes.Repeat([]byte{with}, to-len(data))...)
	}
	return slices.Concat(fill(header, size, 0xff), fill(packed(next, last), int(tables)*size, 0xff),
		fill(slices.Concat(entry("Root Entry", 5, 1, last, 0), entry(name, 2, free, tables+1, len(stream))), size, 0), stream)
}

// continued has a text that goes on in wide characters, and one with runs of formatting.
var continued = slices.Concat(record(0xfc, uint32(2), uint32(2), 4, "\x00ab"), record(0x3c, "\x01", []uint16{0xd83d}), record(0x3c, "\x01", []uint16{0xdc4d}, 1, "\x08", 1, "c", 0), record(0x3c, 0))

func TestRecordsAsStored(t *testing.T) {
	formula := func(result uint64) []byte { return record(0x6, 1, 0, 0, result, 0, uint32(0), 0) }
	for want, cells := range map[string][]byte{
		"ab👍":                             record(0xfd, 1, 0, 0, uint32(0)),
		"c":                               record(0xfd, 1, 0, 0, uint32(1)),
		"-12.34":                          record(0x27e, 1, 0, 0, int32(-1234<<2|3)),
		"1.5":                             record(0x27e, 1, 0, 0, uint32(math.Float64bits(1.5)>>32)),
		"2026-01-15":                      record(0x203, 1, 0, 1, 46037.0),
		"4000123412341234":                record(0x203, 1, 0, 0, 4000123412341234.0),
		"TRUE":                            record(0x205, 1, 0, 0, "\x01\x00"),
		"é":                               slices.Concat(formula(0xffff<<48), record(0x4bc), record(0x207, 1, "\x00\xe9")),
		"7":                               slices.Concat(record(0x809, 0x600, 0x20), record(0x203, 1, 0, 0, 1.0), record(0xa), formula(math.Float64bits(7))),
		"8":                               slices.Concat(record(0xbd, 1, 0, 0, uint32(8<<2|2), 0, uint32(9<<2|2), 1), record(0xe5, 1, 1, 1, 0, 1)),
		`line 2: a: "#DIV/0!" *`:          formula(0xffff<<48 | 7<<16 | 2),
		"line 2: a: * never calculated*":  formula(0xffff_0000_0000_ff03),
		"line 2: a: *never calculated*":   formula(0xffff_0000_0000_0003),
		"9":                               slices.Concat(record(0x6, 1, 0, 0, uint64(0xffff_0000_0000_0003), 2, uint32(0), 0), record(0x203, 2, 0, 0, 9.0)),
		"refused: *never to have been*":   formula(0),
		"refused: *text of row 2 is mis*": record(0xfd, 1, 0, 0, uint32(2)),
		"refused: *record is too short*":  record(0x203, 1, 0),
		"refused: *outside the sheet*":    record(0x203, 1, 20000, 0, 1.0),
	} {
		loadtest.Run(t, job(t, contained("Workbook", biff(continued, cells)), "a:string")).Expect(want)
	}
}

func TestOtherFilesOfThatContainerAreNamed(t *testing.T) {
	whole := contained("Workbook", biff(nil))
	for want, data := range map[string][]byte{
		"the workbook has a password*":          contained("Workbook", biff(record(0x2f, 1))),
		"the workbook has a password, *":        contained("EncryptedPackage", nil),
		"the file is a workbook of Excel 95*":   contained("Book", record(0x809, 0x500, 5)),
		"the file is an Office document*":       contained("WordDocument", nil),
		"the workbook is damaged or cut short*": whole[:len(whole)-100],
		"the file is a workbook of an early*":   append(record(0x409, 0, 0x10, 0), 0),
	} {
		loadtest.Run(t, job(t, data, "")).Expect("refused: " + want)
	}
}

func TestTheLimitsHoldForXLS(t *testing.T) {
	texts := slices.Concat(record(0xfc, uint64(0)), bytes.Repeat(record(0x3c, bytes.Repeat([]byte("\x01\x00\x00a"), 2000)), 2001))
	loadtest.Run(t, job(t, contained("Workbook", biff(texts)), "")).Expect("refused: *limit of 4000000 different texts*")

	sheets := bytes.Repeat(record(0x85, uint32(0), 0, "\x01\x00B"), 10_000)
	loadtest.Run(t, job(t, contained("Workbook", biff(sheets)), "")).Expect("refused: *limit of 10000 sheets*")

	// One text of 60,000 bytes, in each cell of a row.
	var cells [][]byte
	for column := range 300 {
		cells = append(cells, record(0xfd, 1, column, 0, uint32(0)))
	}
	long := record(0xfc, uint64(0), 60_000, "\x00", strings.Repeat("x", 60_000))
	loadtest.Run(t, job(t, contained("Workbook", biff(long, cells...)), "")).Expect("refused: row 2 is past the limit*16 MiB on a record")

	huge := job(t, contained("Workbook", append(biff(nil), make([]byte, 1<<20)...)), "")
	huge.File.Object.Size = 2 << 30
	loadtest.Run(t, huge).Expect("refused: the workbook is past the limit of 1280 MiB*")
}

// sound loads a file, for which bad data must be no error, and checks that every row is accounted for.
func sound(t *testing.T, data []byte) {
	for _, columns := range []string{"", "a:long,b:date"} {
		load := loadtest.Run(t, job(t, data, columns))
		if rows := int64(len(load.Rows())); load.Refusal == "" && rows+load.RowsRejected != load.RowsRead {
			t.Errorf("%d rows loaded and %d rejected, of %d", rows, load.RowsRejected, load.RowsRead)
		}
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(biff(continued, record(0xfd, 1, 0, 0, uint32(0)), record(0xbd, 2, 0, 1, uint32(8<<2|2), 0, uint32(9<<2|2), 1), record(0xe5, 1, 1, 2, 0, 1)))
	f.Add(biff(record(0x41e, 14, 5, "\x0000-00"), record(0x203, 1, 0, 1, 1.0), record(0x6, 2, 0, 0, uint64(0xffff<<48), 0), record(0x207, 1, "\x00a")))
	f.Fuzz(func(t *testing.T, stream []byte) { sound(t, contained("Workbook", slices.Clone(stream))) })
}

// FuzzContainer changes a few bytes at the starts of the header, the table of sectors and the directory.
func FuzzContainer(f *testing.F) {
	f.Add([]byte{0, 44, 9, 1, 8, 2, 2, 200, 1})
	whole := contained("Workbook", biff(continued, record(0x203, 1, 0, 0, 1.0)))
	f.Fuzz(func(t *testing.T, changes []byte) {
		data := slices.Clone(whole)
		for ; len(changes) >= 3; changes = changes[3:] {
			data[int(changes[0])%3*4096+int(changes[1])] = changes[2]
		}
		sound(t, data)
	})
}

func FuzzSheet(f *testing.F) {
	f.Add(rowsOf("a|b", "1|x", "Total|1"), "<si><r><t>a&amp;_xD83D_</t></r></si>", "00-000")
	f.Add(header+`<row r="3"><c r="A3" s="3" t="s"><v>0</v></c><c t="d"><v>PT1H</v></c><c s="3"><f/><v>0</v></c></row></sheetData><mergeCell ref="A1:B3"/><sheetData>`+
		strings.Repeat(" ", 128), "<si><t><![CDATA[a]]></t></si>", "[<=9]00;0-0")
	f.Fuzz(func(t *testing.T, rows, shared, format string) {
		parts := partsOf(shared, "A", rows)
		for i := range parts {
			parts[i][1] = strings.Replace(parts[i][1], `formatCode="00000"`, fmt.Sprintf(`formatCode="%s"`, escaped(format)), 1)
		}
		sound(t, zipOf(parts))
	})
}
