package main

import (
	"math/rand/v2"
	"time"
)

// untunedShapes show what the tuning is worth on other inputs. One that gets profiled moves to the others, and a new one takes its place.
var untunedShapes = []shape{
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
