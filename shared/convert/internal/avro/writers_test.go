package avro_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

var codecs = []string{"null", "deflate", "snappy", "zstandard", "bzip2", "xz"}

const withFastavro = `
import sys, struct, uuid, fastavro
from datetime import date, datetime, time, timezone
from decimal import Decimal

def logical(base, name, **more): return {"type": base, "logicalType": name, **more}
def fixed(name, size, **more): return {"type": "fixed", "name": name, "size": size, **more}
def record(name, **fields): return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}

columns = {
    "Nothing": ("null", None), "flag": ("boolean", True), "small": ("int", -2**31), "large": ("long", 2**63 - 1),
    "single": ("float", 0.1), "wide": ("double", 5e-324), "blob": ("bytes", b"\xff\x00"), "text": ("string", " é\U0001f600 "),
    "suit": ({"type": "enum", "name": "Suit", "symbols": ["hearts", "spades"]}, "spades"), "four": (fixed("Four", 4), b"\xfe\x01\x02\x03"),
    "price": (logical("bytes", "decimal", precision=38, scale=2), Decimal("-999999999999999999999999999999999999.99")),
    "fee": (fixed("Fee", 4, logicalType="decimal", precision=9, scale=3), Decimal("-0.001")),
    "huge": (logical("bytes", "decimal", precision=50, scale=1), (10**45 + 5).to_bytes(20, "big")),
    "scaled": (logical("bytes", "big-decimal"), b"\x04\x30\x39\x06"),
    "id": (logical("string", "uuid"), uuid.UUID(int=1)), "key": (fixed("Key", 16, logicalType="uuid"), uuid.UUID(int=255).bytes),
    "day": (logical("int", "date"), date(1, 1, 1)), "ms": (logical("int", "time-millis"), time(23, 59, 59, 999000)), "us": (logical("long", "time-micros"), time(0, 0, 0, 1)),
    "at_ms": (logical("long", "timestamp-millis"), -1), "at_us": (logical("long", "timestamp-micros"), datetime(9999, 12, 31, 23, 59, 59, 999999, timezone.utc)),
    "at_ns": (logical("long", "timestamp-nanos"), 1000), "local_ms": (logical("long", "local-timestamp-millis"), 1),
    "local_us": (logical("long", "local-timestamp-micros"), 1), "local_ns": (logical("long", "local-timestamp-nanos"), -1000),
    "span": (fixed("Span", 12, logicalType="duration"), struct.pack("<III", 14, 3, 4005)), "other": (logical("long", "furlongs"), 7),
    "list": ({"type": "array", "items": {"type": "array", "items": ["int", "null"]}}, [[1, None], []]),
    "counts": ({"type": "map", "values": "long"}, {"b": 2, "a": 1}),
    "place": (record("geo.Place", zipCode="string", suit="string"), {"zipCode": "01234", "suit": "x"}),
    "again": ({"type": "array", "items": "geo.Place"}, [{"zipCode": "", "suit": "y"}]),
    "whole": (["int", "long"], 2**40), "real": (["float", "double"], 0.5), "either": (["string", "long", "geo.Place"], 7),
    "tree": (record("Tree", n="long", kids={"type": "array", "items": "Tree"}), {"n": 1, "kids": [{"n": 2, "kids": [{"n": 3, "kids": []}]}]}),
    "empty": (record("Empty"), {}),
}
def nullable(t): return t if t == "null" else t + ["null"] if isinstance(t, list) else ["null", t]
schema = record("Row", **{name: nullable(t) for name, (t, _) in columns.items()})
rows = [{name: value for name, (_, value) in columns.items()}, dict.fromkeys(columns)] * 150
for codec in sys.argv[2:]:
    with open(f"{sys.argv[1]}/{codec}.avro", "wb") as out:
        fastavro.writer(out, schema, rows, codec=codec, sync_interval=4000)
`

func TestEveryTypeAndCodecFromFastavro(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command(testenv.Installed(t, "avro/bin/python"), append([]string{"-X", "utf8", "-c", withFastavro, dir}, codecs...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const place = "struct<zip_code:string,suit:string>"
	var columns, values, nulls []string
	for _, c := range [][2]string{
		{"nothing:string", "∅"}, {"flag:boolean", "true"}, {"small:integer", "-2147483648"}, {"large:long", "9223372036854775807"},
		{"single:float", "0.1"}, {"wide:double", "5e-324"}, {"blob:binary", "0xff00"}, {"text:string", " é😀 "}, {"suit:string", "spades"}, {"four:binary", "0xfe010203"},
		{"price:decimal(38,2)", "-999999999999999999999999999999999999.99"}, {"fee:decimal(9,3)", "-0.001"}, {"huge:string", "1" + strings.Repeat("0", 44) + ".5"},
		{"scaled:string", "12.345"}, {"id:string", "00000000-0000-0000-0000-000000000001"}, {"key:string", "00000000-0000-0000-0000-0000000000ff"},
		{"day:date", "0001-01-01"}, {"ms:string", "23:59:59.999"}, {"us:string", "00:00:00.000001"},
		{"at_ms:timestamp", "1969-12-31T23:59:59.999Z"}, {"at_us:timestamp", "9999-12-31T23:59:59.999999Z"}, {"at_ns:timestamp", "1970-01-01T00:00:00.000001Z"},
		{"local_ms:timestamp_ntz", "1970-01-01T00:00:00.001"}, {"local_us:timestamp_ntz", "1970-01-01T00:00:00.000001"}, {"local_ns:timestamp_ntz", "1969-12-31T23:59:59.999999"},
		{"span:string", "P14M3DT4.005S"}, {"other:long", "7"}, {"list:array<array<integer>>", "[[1,null],[]]"}, {"counts:map<string,long>", `{"b":2,"a":1}`},
		{"place:" + place, `{"zip_code":"01234","suit":"x"}`}, {"again:array<" + place + ">", `[{"zip_code":"","suit":"y"}]`},
		{"whole:long", "1099511627776"}, {"real:double", "0.5"}, {"either:struct<string:string,long:long,place:" + place + ">", `{"string":null,"long":7,"place":null}`},
		{"tree:struct<n:long,kids:array<string>>", `{"n":1,"kids":["{\"n\":2,\"kids\":[{\"n\":3,\"kids\":[]}]}"]}`}, {"empty:string", "{}"},
	} {
		columns, values, nulls = append(columns, c[0]), append(values, c[1]), append(nulls, "∅")
	}
	for _, codec := range codecs {
		load := lt.Run(t, lt.Job(t, "in.avro", lt.Must(os.ReadFile(filepath.Join(dir, codec+".avro"))), ""))
		rows := load.Rows()
		if load.Refusal != "" || len(rows) != 300 {
			t.Fatalf("%s: %d rows: %.2000s", codec, len(rows), load.Outcome())
		}
		if got, want := load.Columns(), strings.Join(columns, ","); got != want {
			t.Fatalf("%s: got\n%s\nwant\n%s", codec, got, want)
		}
		for i, row := range rows {
			if want := strings.Join([][]string{values, nulls}[i%2], "|"); row != want {
				t.Fatalf("%s, row %d: got\n%s\nwant\n%s", codec, i+1, row, want)
			}
		}
	}
}

// sparkRows has every type that Spark writes, with nulls at each level.
const sparkRows = `
rows = spark.range(0, 3000, 1, 1).selectExpr("id", "xxhash64(id) h").selectExpr("id", *[f"if(id % {7 + i} = 0, null, {value}) c{i}" for i, value in enumerate([
    "h > 0", "cast(h % 128 as int)", "h", "cast(h / 7 as float)", "if(id = 1, double('NaN'), h / 7)", "concat('é', repeat(string(h), int(id % 4)))", "unhex(hex(h))",
    "cast(h % 100000000 as decimal(18,0)) * 0.001", "cast(cast(h as decimal(20,0)) * 1234567.891 as decimal(38,10))", "date_add(date'2000-01-01', int(h % 700000))",
    "timestamp_micros(h % 60000000000000000)", "cast(timestamp_micros(h % 1000000000000000) as timestamp_ntz)",
    "slice(array(h, null, id), 1, int(id % 4))", "map(string(h), array(named_struct('a', h, 'b', if(id % 2 = 0, null, map('k', id)))), 'none', null)",
])])
`

func TestEveryTypeAndCodecFromSpark(t *testing.T) {
	spark, dir := testenv.Spark(t, "spark.sql.avro.datetimeRebaseModeInWrite=CORRECTED"), t.TempDir()
	spark.Python(sparkRows+`
for codec in args[1:]:
    rows.write.format("avro").option("compression", codec.replace("null", "uncompressed")).save(f"{args[0]}/{codec}")
spark.conf.set("spark.sql.avro.datetimeRebaseModeInWrite", "LEGACY")
spark.sql("SELECT date'1000-03-01' day, timestamp'1000-03-01 12:00:00' at, 7Y tiny, 8S small").write.format("avro").save(f"{args[0]}/legacy")`, append([]string{dir}, codecs...)...)
	load := func(name string) lt.Load {
		return lt.Run(t, lt.Job(t, "in.avro", lt.Must(os.ReadFile(lt.Must(filepath.Glob(filepath.Join(dir, name, "*.avro")))[0])), ""))
	}
	load("legacy").Expect("1000-03-01|1000-03-01T12:00:00Z|7|8")
	first := load(codecs[0])
	for _, codec := range codecs[1:] {
		if other := load(codec); other.Outcome() != first.Outcome() {
			t.Errorf("%s loads otherwise than %s: %.500s", codec, codecs[0], other.Outcome())
		}
	}
	got := spark.Python(sparkRows+`
ours = spark.read.parquet(args[0])
spell = lambda frame: sorted(row[0] for row in frame.selectExpr("to_json(struct(*), map('timestampFormat', 'y-M-d H:m:s.SSSSSS', 'timestampNTZFormat', 'y-M-d H:m:s.SSSSSS'))").collect())
print(ours.count(), ours.schema.simpleString() == rows.schema.simpleString(), spell(ours) == spell(rows))`, first.Save())
	if strings.TrimSpace(got) != "3000 True True" {
		t.Errorf("the count, and whether types and values are Spark's own: %s", got)
	}
}
