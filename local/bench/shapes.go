package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// shape is a kind of input file.
type shape struct {
	name, about string
	// file is the input's name, which decides its format.
	file string
	// rows is the count at full size.
	rows        int
	columns     []column
	partitionBy string
	// badEvery spoils the first value of each so-manyth row.
	badEvery int
	spelling
	// inferred leaves each program to find the types.
	inferred bool
	// shaped has each program work out shapedColumns, and leave out one row in skipEvery.
	shaped bool
	// fileID has each program add a column that names the file.
	fileID bool
}

// column is a declared column, and the maker of its values.
type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	make maker
}

// maker appends a value's text, without quotes.
type maker func(out []byte, r *rand.Rand, row int) []byte

var orders = shape{name: "orders", about: "2 million orders, 250 MB of CSV", file: "orders.csv", rows: fullRows, columns: orderColumns}

var shapes = slices.Concat([]shape{
	orders,
	{name: "inferred", about: "the orders as a first load, with no declared columns", file: "orders.csv", rows: fullRows, columns: orderColumns, inferred: true},
	{name: "shaped", about: "the orders with three expressions and a skip_when", file: "orders.csv", rows: fullRows, columns: orderColumns, shaped: true},
	{name: "gzip", about: "the orders in gzip", file: "orders.csv.gz", rows: fullRows, columns: orderColumns},
	{name: "jsonl", about: "the orders as JSON Lines", file: "orders.jsonl", rows: fullRows, columns: orderColumns},
	{name: "wide", about: "200 columns", file: "wide.csv", rows: fullRows / 16, columns: wideColumns(200)},
	{name: "quoted", about: "mostly quoted text", file: "reviews.csv", rows: fullRows / 2, columns: reviewColumns},
	{name: "unquoted", about: "the orders with tabs, and quote: none", file: "orders.tsv", rows: fullRows, columns: orderColumns, spelling: spelling{Delimiter: "\t", Quoting: unquoted}},
	{name: "escaped", about: "the orders with escape: backslash", file: "orders.csv", rows: fullRows, columns: orderColumns, spelling: spelling{Quoting: escaped}},
	{name: "bad-rows", about: "the orders with 1% bad rows", file: "orders.csv", rows: fullRows, columns: orderColumns, badEvery: 100},
	{name: "partitions", about: "the orders in 1,000 partitions, in random order", file: "orders.csv", rows: fullRows, columns: orderColumns, partitionBy: "ship_date"},
	{name: "lineitem", about: "TPC-H's lineitem, from tpchgen-cli", file: lineitemFile, rows: fullRows, columns: lineitemColumns},
	events("events", "events with UUIDs, URLs, 17-digit doubles and microseconds", "events.csv", isoMicros),
	events("events-1mb", "1 MB of the events", "events.csv", isoMicros).with(func(s *shape) { s.rows /= 250 }),
	events("all-quoted", "the events with every field quoted, and CRLF", "events.csv", isoMicros.with(func(s *spelling) { s.Quoting, s.CRLF = allQuoted, true })),
	events("european", "the events with semicolons, decimal commas and dotted dates", "events.csv", european),
	events("american", "the events with the month first, and AM and PM", "events.csv", american),
	events("offsets", "the events with offsets to their times", "events.csv", offsets),
	events("zstd", "the events in zstd", "events.csv.zst", isoMicros),
	events("windows-1252", "the events in that encoding", "events.csv", isoMicros.with(func(s *spelling) { s.Encoding = "windows-1252" })),
	events("nested", "the events as JSON Lines, with a struct and an array", "events.jsonl", isoMicros).with(nest),
	events("json-array", "the events as one JSON array", "events.json", isoMicros),
	events("parquet", "the events as Parquet, which gains a column (file_id)", "events.parquet", isoMicros).with(func(s *shape) { s.fileID, s.inferred = true, true }),
	{name: "sparse", about: "33 columns, of which half the values are absent", file: "sparse.csv", rows: fullRows * 3 / 8, spelling: isoMicros, columns: sparseColumns()},
	{name: "readings", about: "16 columns of short doubles, some with exponents", file: "readings.csv", rows: eventRows, spelling: isoMicros, columns: readingColumns()},
	{name: "tickets", about: "text of several lines, in several scripts", file: "tickets.csv", rows: fullRows * 2 / 5, spelling: isoMicros, columns: ticketColumns},
}, exportShapes, untunedShapes)

// extremeShapes are no ordinary inputs, and take long, so they run only by name.
var extremeShapes = []shape{
	{name: "orders-x10", about: "20 million orders", file: "orders.csv", rows: 10 * fullRows, columns: orderColumns},
	{name: "wide-parts", about: "200 columns in 3,650 partitions, in random order", file: "wide.csv", rows: 30_000,
		columns: append(wideColumns(199), column{"part", "integer", integer(3650)}), partitionBy: "part"},
}

var orderColumns = []column{
	{"order_id", "long", serial},
	{"customer_id", "long", integer(1_000_000)},
	{"ordered_at", "timestamp", moment(time.DateTime)},
	{"ship_date", "date", moment(time.DateOnly)},
	{"status", "string", oneOf("paid open shipped returned cancelled")},
	{"country", "string", oneOf("DE FR GB US JP BR IN CA AU ES IT NL SE PL MX KR ZA NO CH AT")},
	{"quantity", "integer", integer(100)},
	{"amount", "decimal(12,2)", fraction(10_000, 2)},
	{"weight", "double", fraction(1000, 3)},
	{"gift", "boolean", oneOf("true false")},
	{"note", "string", prose(3, 11, 0.1)},
}

// What a shaped load does, which peer.py repeats in each peer's own terms.
const (
	skipEvery     = 20
	shapedCountry = `, expr: "upper(trim(country))"`
	shapedColumns = `        - {name: day, type: date, expr: "date(ordered_at)"}
        - {name: net, type: "decimal(12,2)", expr: "round(amount / 1.19, 2)"}
      skip_when: "order_id % 20 = 0"
`
)

var reviewColumns = []column{
	{"review_id", "long", serial},
	{"stars", "integer", integer(5)},
	{"title", "string", prose(3, 9, 1)},
	{"body", "string", prose(10, 56, 1)},
}

func wideColumns(count int) []column {
	columns := make([]column, count)
	for i := range columns {
		columns[i] = orderColumns[1+i%(len(orderColumns)-1)]
		columns[i].Name += fmt.Sprintf("_%d", i)
		if strings.HasPrefix(columns[i].Name, "note") {
			columns[i].make = prose(2, 6, 0.1)
		}
	}
	return columns
}

func serial(out []byte, _ *rand.Rand, row int) []byte {
	return strconv.AppendInt(out, int64(100_000_000+row), 10)
}

func integer(most int64) maker {
	return func(out []byte, r *rand.Rand, _ int) []byte { return strconv.AppendInt(out, 1+r.Int64N(most), 10) }
}

func fraction(below int64, places int) maker {
	return func(out []byte, r *rand.Rand, _ int) []byte {
		out = append(strconv.AppendInt(out, r.Int64N(below), 10), '.')
		for range places {
			out = append(out, '0'+byte(r.IntN(10)))
		}
		return out
	}
}

// moment picks a second out of 1,000 days.
func moment(layout string) maker {
	first := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	return func(out []byte, r *rand.Rand, _ int) []byte {
		return time.Unix(first+r.Int64N(1000*24*60*60), 0).UTC().AppendFormat(out, layout)
	}
}

func oneOf(list string) maker {
	choices := strings.Fields(list)
	return func(out []byte, r *rand.Rand, _ int) []byte { return append(out, choices[r.IntN(len(choices))]...) }
}

var word = oneOf("please leave the parcel at back door ring twice fragile urgent gift wrap call before delivery with neighbour " +
	"after noon not on weekends invoice to office second floor gate code is broken thank you very much order again soon size was " +
	"wrong colour fine box damaged keep dry and cool signature needed dog in garden reception closes early café opposite station")

// prose is some words. With the given chance it has a comma, and one in four of those a quotation too.
func prose(least, most int, quoted float64) maker {
	return func(out []byte, r *rand.Rand, row int) []byte {
		out = word(out, r, row)
		if r.Float64() < quoted {
			if out = append(out, ','); r.IntN(4) == 0 {
				out = append(word(append(out, ` "`...), r, row), '"')
			}
		}
		for range least - 1 + r.IntN(most-least+1) {
			out = word(append(out, ' '), r, row)
		}
		return out
	}
}
