package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/google/uuid"
)

// eventRows make about 250 MB of CSV.
const eventRows = fullRows * 5 / 8

// events are rows whose text does not repeat, in one sender's spelling.
func events(name, about, file string, how spelling) shape {
	return shape{name: name, about: about, file: file, rows: eventRows, spelling: how, columns: []column{
		{"event_id", "string", randomID},
		{"user_id", "long", integer(5_000_000_000)},
		{"happened_at", "timestamp", how.instant()},
		{"due", "date", how.date()},
		{"kind", "string", oneOf("view view view click click scroll search cart purchase")},
		{"city", "string", oneOf("London Paris München Zürich Oslo Malmö Lyon Austin Denver Leeds Graz Torino Málaga Boston Porto Gent")},
		{"url", "string", address},
		{"latitude", "double", how.double(-90, 90)},
		{"score", "double", how.double(0, 1)},
		{"amount", "decimal(12,2)", how.marked(fraction(500, 2))},
		{"signed_in", "boolean", oneOf("true false")},
	}}
}

func (s shape) with(change func(*shape)) shape {
	change(&s)
	return s
}

func randomID(out []byte, r *rand.Rand, _ int) []byte {
	var id uuid.UUID
	binary.LittleEndian.PutUint64(id[:], r.Uint64())
	binary.LittleEndian.PutUint64(id[8:], r.Uint64())
	return append(out, id.String()...)
}

var host, section = oneOf("www shop m help"), oneOf("p product category search blog account")

func address(out []byte, r *rand.Rand, row int) []byte {
	out = section(append(host(append(out, "https://"...), r, row), ".example.com/"...), r, row)
	return strconv.AppendUint(append(strconv.AppendUint(append(out, '/'), r.Uint64N(1e7), 10), "?s="...), r.Uint64N(1<<40), 36)
}

// nest makes the last columns of the events a struct, and adds an array.
func nest(s *shape) {
	const flat = 5
	inner, members := shape{columns: s.columns[flat:]}, ""
	for _, c := range inner.columns {
		members += "," + c.Name + ":" + c.Type
	}
	s.columns = append(s.columns[:flat:flat],
		column{"detail", "struct<" + members[1:] + ">", inner.appendObject},
		column{"tags", "array<string>", func(out []byte, r *rand.Rand, row int) []byte {
			out = append(out, '[')
			for i := range r.IntN(4) {
				out = append(word(append(out, `,"`[1-min(i, 1):]...), r, row), '"')
			}
			return append(out, ']')
		}})
}

// sometimes leaves a value out with the given chance.
func sometimes(absent float64, value maker) maker {
	return func(out []byte, r *rand.Rand, row int) []byte {
		if r.Float64() < absent {
			return out
		}
		return value(out, r, row)
	}
}

// sparseColumns are those of an export in which most are empty in many rows.
func sparseColumns() (columns []column) {
	for _, absent := range []float64{0.05, 0.5, 0.9} {
		for _, c := range events("", "", "", isoMicros).columns {
			columns = append(columns, column{fmt.Sprintf("%s_%d", c.Name, len(columns)), c.Type, sometimes(absent, c.make)})
		}
	}
	return columns
}

// readingColumns are those of an instrument: short numbers, some of them with an exponent.
func readingColumns() []column {
	columns := []column{{"at", "timestamp", isoMicros.instant()}, {"sensor", "integer", integer(4000)}}
	for i := range 16 {
		columns = append(columns, column{fmt.Sprint("channel_", i), "double", func(out []byte, r *rand.Rand, _ int) []byte {
			return strconv.AppendFloat(out, r.NormFloat64()*[]float64{1e-6, 1, 50, 1e4}[i%4], 'g', 6, 64)
		}})
	}
	return columns
}

// ticketColumns have text of several lines, in several scripts.
var ticketColumns = []column{
	{"ticket_id", "long", serial},
	{"opened_at", "timestamp", isoMicros.instant()},
	{"sender", "string", func(out []byte, r *rand.Rand, _ int) []byte {
		return append(strconv.AppendUint(out, r.Uint64N(1<<50), 36), "@example.org"...)
	}},
	{"message", "string", func(out []byte, r *rand.Rand, _ int) []byte {
		first := []rune{'a', 'a', 'а', 'α', 'あ'}[r.IntN(5)]
		for range 5 + r.IntN(40) {
			// A few words are common, and most are rare.
			for letters := 27 + r.Uint64N(1<<(4+r.IntN(28))); letters > 0; letters /= 17 {
				out = append(out, string(first+rune(letters%17))...)
			}
			out = append(out, []string{", ", "\n", " ", " ", " ", " ", " ", " ", " ", " "}[r.IntN(10)]...)
		}
		return append(out, '.')
	}},
}

// lineitemColumns are TPC-H's. Its own generator makes the values.
var lineitemColumns = []column{
	{Name: "l_orderkey", Type: "long"}, {Name: "l_partkey", Type: "long"}, {Name: "l_suppkey", Type: "long"}, {Name: "l_linenumber", Type: "integer"},
	{Name: "l_quantity", Type: "decimal(12,2)"}, {Name: "l_extendedprice", Type: "decimal(12,2)"},
	{Name: "l_discount", Type: "decimal(12,2)"}, {Name: "l_tax", Type: "decimal(12,2)"},
	{Name: "l_returnflag", Type: "string"}, {Name: "l_linestatus", Type: "string"},
	{Name: "l_shipdate", Type: "date"}, {Name: "l_commitdate", Type: "date"}, {Name: "l_receiptdate", Type: "date"},
	{Name: "l_shipinstruct", Type: "string"}, {Name: "l_shipmode", Type: "string"}, {Name: "l_comment", Type: "string"},
}
