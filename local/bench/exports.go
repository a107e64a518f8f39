package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// exportShapes are what other kinds of system send.
var exportShapes = []shape{
	{name: "ledger", about: "bookings with bars, CRLF, codes and signed amounts", file: "ledger.csv", rows: fullRows * 5 / 4, spelling: spelling{Delimiter: "|", CRLF: true}, columns: []column{
		{"document", "string", code("DOC-%010d", 1e10)},
		{"position", "integer", integer(12)},
		{"booked_on", "date", moment(time.DateOnly)},
		{"account", "string", code("%06d", 900)},
		{"cost_centre", "string", sometimes(0.3, code("CC%04d", 250))},
		{"currency", "string", oneOf("EUR EUR EUR USD GBP CHF")},
		{"amount", "decimal(12,2)", normal(0, 4000, 2)},
		{"tax", "decimal(12,2)", sometimes(0.4, normal(0, 300, 2))},
		{"iban", "string", code("DE%020d", math.MaxInt64)},
		{"reference", "string", code("Invoice %d", 1e7)},
	}},
	{name: "logs", about: "JSON Lines with escapes and nulls", file: "logs.jsonl", rows: fullRows / 2, spelling: isoMicros, columns: []column{
		{"time", "timestamp", isoMicros.instant()},
		{"level", "string", oneOf("info info info info debug warn error")},
		{"trace", "string", code("%016x", math.MaxInt64)},
		{"status", "integer", oneOf("200 200 200 204 301 404 500 null")},
		{"seconds", "double", fraction(3, 4)},
		{"text", "string", either(code(`GET "/v2/items/%d" was answered from the cache`, 1e8), code("cannot open C:\\spool\\%x.tmp\n\tat Reader.open\n\tat Job.run", 1e12))},
	}},
	{name: "ratings", about: "four narrow columns of numbers", file: "ratings.csv", rows: fullRows * 5, columns: []column{
		{"member", "integer", integer(160_000)},
		{"film", "integer", integer(60_000)},
		{"rating", "double", oneOf("0.5 1.0 1.5 2.0 2.5 3.0 3.5 4.0 4.5 5.0")},
		{"rated_at", "long", code("15%08d", 1e8)},
	}},
	{name: "trips", about: "taxi trips as a first load, with no declared columns", file: "trips.csv", rows: fullRows, inferred: true, columns: []column{
		{"vendor", "integer", integer(2)},
		{"picked_up", "timestamp", moment(time.DateTime)},
		{"dropped_off", "timestamp", moment(time.DateTime)},
		{"passengers", "integer", sometimes(0.05, integer(6))},
		{"miles", "double", fraction(20, 2)},
		{"longitude", "double", normal(-73.97, 0.04, 6)},
		{"latitude", "double", normal(40.75, 0.03, 6)},
		{"payment", "string", oneOf("card card card cash dispute")},
		{"fare", "double", fraction(70, 1)},
		{"tip", "double", either(oneOf("0"), fraction(12, 2))},
		{"total", "double", fraction(90, 2)},
	}},
	{name: "days", about: "the orders of 300 days in the order of time, partitioned by day", file: "orders.csv", rows: fullRows, partitionBy: "day",
		columns: append(slices.Clone(orderColumns), column{"day", "date", func(out []byte, _ *rand.Rand, row int) []byte {
			return time.Date(2026, 1, 1+row*300/fullRows, 0, 0, 0, 0, time.UTC).AppendFormat(out, time.DateOnly)
		}})},
	residuals,
	residuals.with(func(s *shape) { s.name, s.about, s.inferred = "residuals-first", "the residuals as a first load", true }),
	events("events-first", "the events as a first load", "events.csv", isoMicros).with(func(s *shape) { s.inferred = true }),
	events("nested-first", "the nested events as a first load", "events.jsonl", isoMicros).with(nest).with(func(s *shape) { s.inferred = true }),
	events("parquet-ms", "the events as Parquet with times in milliseconds, which get new pages", "events.parquet", isoMicros).with(func(s *shape) {
		s.inferred, s.columns = true, slices.Clone(s.columns)
		s.columns[slices.IndexFunc(s.columns, func(c column) bool { return c.Type == "timestamp" })].Type = "timestamp_ms"
	}),
	{name: "recoded", about: "the orders as Parquet, with three expressions and a skip_when, so that no page is kept", file: "orders.parquet", rows: fullRows, columns: orderColumns, shaped: true},
	{name: "contacts", about: "addresses as a first load, with every field quoted", file: "contacts.csv", rows: fullRows * 3 / 4, inferred: true, spelling: spelling{Quoting: allQuoted, CRLF: true}, columns: []column{
		{"contact", "long", serial},
		{"name", "string", joined(" ", madeUp, madeUp)},
		{"email", "string", joined("@", madeUp, oneOf("example.com example.org mail.example.net"))},
		{"phone", "string", sometimes(0.2, code("+44 7%09d", 1e9))},
		{"street", "string", joined(" ", integer(300), madeUp, oneOf("Road Street Lane Avenue"))},
		{"town", "string", code("Town %d", 3000)},
		{"joined_on", "date", moment(time.DateOnly)},
		{"balance", "decimal(12,2)", normal(200, 900, 2)},
		{"active", "boolean", oneOf("true true true false")},
	}},
	{name: "ticks", about: "trades in the order of their times, in gzip", file: "ticks.csv.gz", rows: fullRows * 2, spelling: isoMicros, columns: []column{
		{"traded_at", "timestamp", func(out []byte, r *rand.Rand, row int) []byte {
			return time.UnixMicro(1.78e15+int64(7000*row+r.IntN(7000))).UTC().AppendFormat(out, isoMicros.timeLayout)
		}},
		{"trade", "long", serial},
		{"symbol", "string", code("S%03X", 500)},
		{"side", "string", oneOf("buy sell")},
		{"price", "decimal(12,2)", normal(150, 30, 2)},
		{"size", "integer", either(oneOf("100 100 200 500"), integer(5000))},
		{"venue", "string", oneOf("XNYS XNAS BATS ARCX")},
	}},
	{name: "products", about: "JSON Lines as a first load, with no declared columns", file: "products.jsonl", rows: fullRows / 2, inferred: true, columns: []column{
		{"id", "long", serial},
		{"sku", "string", code("SKU-%08X", 1<<32)},
		{"title", "string", joined(" ", madeUp, word, madeUp)},
		{"brand", "string", code("Brand %d", 800)},
		{"price", "double", fraction(400, 2)},
		{"stock", "integer", either(integer(900), integer(20), oneOf("0 null"))},
		{"updated_at", "timestamp", moment(time.RFC3339)},
		{"listed", "boolean", oneOf("true true false")},
		{"image", "string", address},
	}},
}

var residuals = shape{name: "residuals", about: "doubles of 17 digits and of all sizes, as Python writes them", file: "residuals.csv", rows: fullRows * 3 / 4, columns: []column{
	{"trial", "long", serial}, {"estimate", "double", anySize(0, 2)}, {"error", "double", anySize(-8, -2)}, {"residual", "double", anySize(-16, -6)},
	{"p", "double", anySize(-40, 0)}, {"weight", "double", anySize(-1, 1)}, {"count", "double", anySize(15, 30)}, {"score", "double", anySize(-3, 3)},
}}

// anySize has a power of ten between these.
func anySize(least, most int) maker {
	return func(out []byte, r *rand.Rand, _ int) []byte {
		return strconv.AppendFloat(out, r.NormFloat64()*math.Pow10(least+r.IntN(most-least)), 'g', -1, 64)
	}
}

// madeUp is a word of two to four syllables.
func madeUp(out []byte, r *rand.Rand, _ int) []byte {
	for range 2 + r.IntN(3) {
		out = append(out, "bdfghklmnprstvw"[r.IntN(15)], "aeiou"[r.IntN(5)])
	}
	return out
}

func joined(between string, makers ...maker) maker {
	return func(out []byte, r *rand.Rand, row int) []byte {
		for _, each := range makers {
			out = append(each(out, r, row), between...)
		}
		return out[:len(out)-len(between)]
	}
}

// code spells a number below a bound.
func code(format string, below int64) maker {
	return func(out []byte, r *rand.Rand, _ int) []byte { return fmt.Appendf(out, format, r.Int64N(below)) }
}

func normal(mean, deviation float64, places int) maker {
	return func(out []byte, r *rand.Rand, _ int) []byte {
		return strconv.AppendFloat(out, mean+r.NormFloat64()*deviation, 'f', places, 64)
	}
}

func either(makers ...maker) maker {
	return func(out []byte, r *rand.Rand, row int) []byte { return makers[r.IntN(len(makers))](out, r, row) }
}
