package avro_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

const marker = "0123456789abcdef"

// encode spells whole numbers, doubles and strings as Avro does, and takes bytes as they are.
func encode(values ...any) (out []byte) {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			out = binary.AppendVarint(out, int64(v))
		case float64:
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
		case string:
			out = append(binary.AppendVarint(out, int64(len(v))), v...)
		case []byte:
			out = append(out, v...)
		}
	}
	return out
}

// record takes names and types in turn.
func record(name string, fields ...string) string {
	var all []string
	for i := 0; i < len(fields); i += 2 {
		all = append(all, fmt.Sprintf(`{"name":%q,"type":%s}`, fields[i], fields[i+1]))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(all, ","))
}

func header(schema, codec string) []byte {
	return encode([]byte("Obj\x01"), 2, "avro.schema", schema, "avro.codec", codec, 0, []byte(marker))
}

func block(records int, data []byte) []byte { return encode(records, len(data), data, []byte(marker)) }

func file(schema string, records int, values ...any) []byte {
	return append(header(schema, "null"), block(records, encode(values...))...)
}

func load(t testing.TB, data []byte, columns string, changes ...func(*convert.Job)) lt.Load {
	t.Helper()
	job := lt.Job(t, "in.avro", data, columns)
	for _, change := range changes {
		change(&job)
	}
	return lt.Run(t, job)
}

func newColumns(mode config.NewColumns) func(*convert.Job) {
	return func(job *convert.Job) { job.Settings.NewColumns = mode }
}

var capture = record("Microsoft.ServiceBus.Messaging.EventData", "SequenceNumber", `"long"`, "Offset", `"string"`, "EnqueuedTimeUtc", `"string"`,
	"SystemProperties", `{"type":"map","values":["long","double","string","bytes"]}`, "Properties", `{"type":"map","values":["long","double","string","bytes","null"]}`, "Body", `["null","bytes"]`)

var events = file(capture, 3,
	7, "4096", "5/13/2026 9:03:07 PM", 1, "x-opt-enqueued-time", 0, 1778706187000, 0, 3, "kind", 2, "a", "rate", 1, 0.5, "none", 4, 0, 1, `{"device":{"id":"d1"},"temp":21.5}`,
	8, "4200", "5/13/2026 9:03:08 PM", 0, 0, 0,
	9, "4300", "5/13/2026 9:03:09 PM", 0, 0, 1, "no JSON")

func TestEventHubsCapture(t *testing.T) {
	const either = "map<string,struct<long:long,double:double,string:string,bytes:binary>>"
	inferred := load(t, events, "")
	if want := "sequence_number:long,offset:string,enqueued_time_utc:string,system_properties:" + either + ",properties:" + either + ",body:binary"; inferred.Columns() != want {
		t.Errorf("got %s", inferred.Columns())
	}
	inferred.Expect(`7|4096|5/13/2026 9:03:07 PM|{"x-opt-enqueued-time":{"long":1778706187000,"double":null,"string":null,"bytes":null}}|{"kind":{*"string":"a"*},"rate":{*"double":0.5*},"none":null}|{"device"*`,
		"8|4200|*|{}|{}|∅", "9|*|no JSON")

	const picked = "offset:long,enqueued_time_utc:timestamp,properties:map<string,string>,device:string,temp:decimal(4,1)"
	load(t, events, picked, lt.Declaring(picked, "device", "Body.device.id", "temp", "Body.temp")).Expect(
		`4096|2026-05-13T21:03:07Z|{"kind":"a","rate":"0.5","none":null}|d1|21.5`, "4200|2026-05-13T21:03:08Z|{}|∅|∅",
		`line 3: device: "no JSON" is not valid JSON`, "warning: ignored *SequenceNumber*")

	const whole = "offset:long,body:struct<temp:double>"
	load(t, events, whole, newColumns(config.AddNewColumns)).Expect(`4096|{"temp":21.5,"device":{"id":"d1"}}|7|*`, "4200|∅|8|*", "line 3: *", "warning: new columns*", `warning: new fields*"body.device"`)
	load(t, events, whole+",_rescued_data:string", newColumns(config.RescueNewColumns)).Expect(`4096|{"temp":21.5}|{*"Body":{"device":{"id":"d1"}}}`, "4200|∅|*", "line 3: *", "warning: kept*")

	// A window without events leaves a header, or a block of no records.
	for _, empty := range [][]byte{header(capture, "null"), file(capture, 0)} {
		if got := load(t, empty, ""); got.Outcome() != "" || got.Columns() != inferred.Columns() {
			t.Errorf("got %q, %s", got.Outcome(), got.Columns())
		}
	}
}

func TestAValueIsExactOrItsRowIsRejected(t *testing.T) {
	for _, c := range []struct {
		sent, column string
		value        []any
		want         string
	}{
		{`"long"`, "integer", []any{1 << 31}, `line 1: v: "2147483648" is outside the range*`},
		{`"long"`, "double", []any{1<<53 + 1}, "line 1: v: * has more digits than a double holds"},
		{`"double"`, "float", []any{0.1}, "line 1: v: * has more digits than a float holds"},
		{`"string"`, "string", []any{"\xff"}, `line 1: v: "0xff" is not UTF-8*`},
		{`"string"`, "date", []any{"2026-01-31"}, "2026-01-31"},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, "timestamp", []any{1}, "line 1: v: *microsecond*"},
		{`{"type":"int","logicalType":"time-millis"}`, "string", []any{-1}, "line 1: v: * is not a time of day"},
		{`{"type":"bytes","logicalType":"decimal","precision":2,"scale":1}`, "decimal(2,1)", []any{"\x7f"}, `line 1: v: "12.7" has more than*`},
		{`{"type":"bytes","logicalType":"big-decimal"}`, "long", []any{string(encode("\x07", -3))}, "7000"},
		{`{"type":"map","values":"int"}`, "map<string,long>", []any{-2, 6, "k", 1, "k", 2, 0}, `line 1: v: "k" is a key that its map has twice`},
		{`{"type":"array","items":"int"}`, "array<long>", []any{-1, 1, 5, 2, 6, 7, 0}, "[5,6,7]"},
		{`["string","long"]`, "long", []any{0, "x"}, `line 1: v: "x" *`},
		{`["string","long"]`, "binary", []any{1, 5}, `line 1: v: "5" is neither text nor bytes*`},
		{`"int","default":null`, "long", []any{5}, "5"},
		{`["string","null"],"default":null`, "string", []any{0, "a"}, "a"},
		{record("P", "a", `"int"`), "long", []any{5}, `refused: column "v" is of type struct<a:integer> in the file*`},
	} {
		t.Run(c.sent, func(t *testing.T) {
			load(t, file(record("R", "v", c.sent), 1, c.value...), "v:"+c.column).Expect(c.want)
		})
	}
}

func TestRowsGoThroughThePipeline(t *testing.T) {
	data := file(record("R", "id", `"long"`, "user", record("U", "name", `"string"`, "Age", `"int"`)), 3, 1, "kim", 30, 2, "lee", 300, 3, "sam", 400)
	const columns = "id:long,age:byte"
	got := load(t, data, columns, lt.Declaring(columns, "age", "user.age"), func(job *convert.Job) { job.Settings.SkipWhen = "id = 2" })
	got.Expect("1|30", "line 3: age: *")
	if got.RowsSkipped != 1 || !strings.Contains(got.Rejects[0].Raw, "400") {
		t.Errorf("%d skipped, and rejected %s", got.RowsSkipped, got.Rejects[0].Raw)
	}
	load(t, data, "id:long,user:struct<name:string>", newColumns(config.AddNewColumns)).Expect(`1|{"name":"kim","age":30}`, "2|*", "3|*", `warning: new fields*"user.age"`)
	load(t, file(`{"type":"array","items":"long"}`, 1, 1, 4, 0), "value:array<long>").Expect("[4]")

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	lt.Must(zipper.Write(data))
	lt.Must(0, zipper.Close())
	lt.Run(t, lt.Job(t, "in.avro.gz", packed.Bytes(), "id:long")).Expect("1", "2", "3", "warning: ignored*")
	lt.Run(t, lt.Job(t, "in.dat", data, "")).Expect("refused: *set format.type to avro")
}

func TestOneLargeBlockIsCutIntoChunks(t *testing.T) {
	const rows = 200_000
	var data []byte
	for i := range rows {
		data = append(data, encode(i, strings.Repeat("x", i%90))...)
	}
	packer := lt.Must(zstd.NewWriter(nil))
	schema := record("R", "id", `"long"`, "text", `"string"`)
	got := load(t, slices.Concat(header(schema, "zstandard"), block(rows, packer.EncodeAll(data, nil)), block(1, packer.EncodeAll(encode(rows, strings.Repeat("x", rows%90)), nil))), "").Rows()
	if len(got) != rows+1 {
		t.Fatalf("%d rows", len(got))
	}
	for i, row := range got {
		if row != fmt.Sprint(i, "|", strings.Repeat("x", i%90)) {
			t.Fatalf("row %d is %s", i, row)
		}
	}
}

func TestAFileThatIsCutShortIsRejectedWhole(t *testing.T) {
	for size := 4; size < len(events); size++ {
		if got := load(t, events[:size], ""); size != len(header(capture, "null")) && !strings.Contains(got.Refusal, "cut short") {
			t.Fatalf("%d of %d bytes: %s", size, len(events), got.Outcome())
		}
	}
}

type badFile struct {
	data []byte
	want string
}

// hugeDictionary is the start of an xz stream that asks for 3 GiB.
func hugeDictionary() []byte {
	summed := func(text string) []byte {
		return binary.LittleEndian.AppendUint32([]byte(text), crc32.ChecksumIEEE([]byte(text)))
	}
	return slices.Concat([]byte("\xfd7zXZ\x00"), summed("\x00\x01"), summed("\x02\x00\x21\x01\x27\x00\x00\x00"), []byte("\x01\x00\x00\x02\x00"))
}

func badFiles() []badFile {
	long, nulls := record("R", "v", `"long"`), record("R", "v", `{"type":"array","items":"null"}`)
	deep, doubling := `"int"`, `"int"`
	for i := range 200 {
		deep = `{"type":"array","items":` + deep + "}"
		if name := fmt.Sprint("D", i); i == 0 {
			doubling = record(name, "a", doubling, "b", doubling)
		} else if i < 40 {
			doubling = record(name, "a", doubling, "b", fmt.Sprintf(`"D%d"`, i-1))
		}
	}
	return []badFile{
		{nil, "is empty"}, {[]byte("\x00\x00\x00\x00\x07\x02"), "container file"}, {[]byte("PAR1\x15"), "a Parquet file"},
		{header(long, "lz4"), `codec "lz4"`}, {header("{", "null"), "schema of the Avro file is not valid"}, {header(record("R"), "null"), "no fields"},
		{encode([]byte("Obj\x01"), 1, "avro.schema", 1<<40), "header of the Avro file is past the limit"},
		{header(deep, "null"), "levels of nesting"}, {header(doubling, "null"), "10000 columns"},
		{slices.Concat(header(long, "null"), encode(1, 1<<60, 5)), "claims to be larger"},
		{slices.Concat(header(long, "deflate"), encode(1, 1<<35, 5)), "cut short"},
		{slices.Concat(header(long, "snappy"), encode(1, 1<<35, 5)), "snappy block"},
		{append(header(long, "snappy"), block(1, []byte("\xff\xff\xff\x7f\x00sums"))...), "damaged"},
		{append(header(long, "snappy"), block(1, []byte("\x01\x00\x02sums"))...), "wrong checksum"},
		{append(header(long, "zstandard"), block(1, []byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00\x02"))...), "window"},
		{append(header(long, "xz"), block(1, hugeDictionary())...), "window"},
		{file(long, 1<<35, 5), "fewer records"}, {file(long, 1, 5, 6), "more bytes"}, {file(long, 0, 5), "more bytes"},
		{append(file(long, 1, 5), block(1, encode(6))[:3]...), "cut short"},
		{slices.Concat(header(long, "null"), encode(1, 1, 5), []byte(strings.ToUpper(marker))), "marker"},
		{file(long, 1, bytes.Repeat([]byte{0xff}, 11)), "64 bits"}, {file(record("R", "v", `"int"`), 1, 1<<31), "32 bits"},
		{file(record("R", "v", `["null","int"]`), 1, 2), "no such choice"}, {file(record("R", "v", `"string"`), 1, 1<<40), "limit of 8 MiB"},
		{file(record("R", "v", `"null"`), 1<<35), "records that hold no value"},
		{file(nulls, 1, 1<<60, 0), "past the limit"}, {file(nulls, 1, 1<<23, 0), "take no bytes"},
		{file(record("R", "v", `"R"`), 1, 0), "levels of nesting"}, {file(record("R", "v", `["null","R"]`), 1, bytes.Repeat([]byte{2}, 100_000), 0), "levels of nesting"},
		{file(record("R", "v", `{"type":"bytes","logicalType":"decimal","precision":9}`), 1, strings.Repeat("\x01", 1<<20)), "a decimal that is past the limit"},
	}
}

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	for _, c := range badFiles() {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := load(t, c.data, "")
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !strings.Contains(got.Refusal, c.want) || spent > 32<<20 {
			t.Errorf("want %q; got %.300q, having allocated %d bytes", c.want, got.Outcome(), spent)
		}
	}
}

// FuzzLoad fails on any error or panic, and if a file gives other rows for the columns that it was inferred to have.
func FuzzLoad(f *testing.F) {
	f.Add(events)
	for _, c := range badFiles() {
		f.Add(c.data[:min(len(c.data), 500)])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first := load(t, data, "")
		if first.Refusal != "" {
			return
		}
		again := load(t, data, "", func(job *convert.Job) { job.Layout = &first.Layout })
		if again.Refusal == "" && !slices.Equal(first.Rows(), again.Rows()) {
			t.Errorf("first\n%s\nthen\n%s", first.Outcome(), again.Outcome())
		}
	})
}

// TestAChangedByteIsBadDataAndNoFailure relies on load, which fails on an error or a panic.
func TestAChangedByteIsBadDataAndNoFailure(t *testing.T) {
	for at := len(header(capture, "null")); at < len(events); at++ {
		for _, b := range []byte{0, 1, 2, 3, 8, 0x7f, 0x80, 0xff} {
			data := slices.Clone(events)
			data[at] = b
			if got := load(t, data, ""); got.Refusal == "" && got.RowsRead != 3 {
				t.Fatalf("with %#x at %d, %d of 3 records are accounted for", b, at, got.RowsRead)
			}
		}
	}
}
