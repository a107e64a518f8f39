package convert

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

var orderColumns = []string{
	"id long", "customer long", "at timestamp", "day date", "country string", "status string",
	"qty integer", "amount decimal(12,2)", "weight double", "gift boolean", "note string",
}

func ordersCSV(rows int) string {
	r, text := rand.New(rand.NewPCG(1, 1)), &strings.Builder{}
	text.WriteString("id,customer,at,day,country,status,qty,amount,weight,gift,note\n")
	for id := range rows {
		at := time.Unix(1_767_225_600+r.Int64N(365*86400), 0).UTC()
		note := "leave the parcel with the neighbour next door please"[:20+r.IntN(30)]
		if r.IntN(10) == 0 {
			note = `"` + note + `, ""thanks"""`
		}
		fmt.Fprintf(text, "%d,%d,%s,%s,%s,%s,%d,%d.%02d,%.6f,%t,%s\n", 1_000_000+id, r.IntN(500_000), at.Format(time.RFC3339), at.Format(time.DateOnly),
			pickOne(r, "DE", "FR", "US", "GB"), pickOne(r, "paid", "open", "shipped"), 1+r.IntN(20), r.IntN(2000), r.IntN(100), r.Float64()*50, r.IntN(2) == 0, note)
	}
	return text.String()
}

// BenchmarkCheck measures everything but Parquet encoding.
func BenchmarkCheck(b *testing.B) {
	orders, table := ordersCSV(400_000), declared(orderColumns...)
	replaced := func(pairs ...string) func() string {
		return func() string { return strings.NewReplacer(pairs...).Replace(orders) }
	}
	allQuoted := func() string {
		return `"` + strings.TrimSuffix(replaced(`, ""thanks"""`, "", `,"`, `","`, ",", `","`, "\n", "\"\n\"")(), `"`)
	}
	for _, c := range []struct {
		name     string
		content  func() string
		settings []setting
	}{
		{"orders", replaced(), []setting{table}},
		{"inferred", replaced(), nil},
		{"CRLF", replaced("\n", "\r\n"), []setting{table}},
		{"quoted", allQuoted, []setting{table}},
		{"all bad", replaced("Z,", "?,"), []setting{table}},
		{"ten rows", func() string { return ordersCSV(10) }, []setting{table}},
	} {
		b.Run(c.name, func(b *testing.B) {
			job := jobFor(b, c.content(), c.settings...)
			job.Out = nil
			b.SetBytes(job.File.Object.Size)
			b.ReportAllocs()
			for b.Loop() {
				if got, err := Run(b.Context(), job); err != nil || got.RowsRead == 0 || (got.RowsRejected > 0) != (c.name == "all bad") {
					b.Fatal(got.Refusal, got.Cause, err)
				}
			}
		})
	}
}
