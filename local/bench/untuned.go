package main

import "time"

// untunedShapes show what the tuning is worth on other inputs. One that gets profiled moves to the others, and a new one takes its place.
var untunedShapes = []shape{
	{name: "clicks", about: "page views with tabs, as a first load", file: "clicks.tsv", rows: fullRows / 2, inferred: true, spelling: spelling{Delimiter: "\t"}, columns: []column{
		{"seen_at", "timestamp", isoMicros.instant()},
		{"visitor", "string", code("v%012x", 1<<47)},
		{"address", "string", joined(".", integer(223), integer(255), integer(255), integer(254))},
		{"page", "string", joined("/", oneOf("/shop /blog /help /account"), madeUp, integer(90_000))},
		{"referrer", "string", sometimes(0.4, address)},
		{"agent", "string", code("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML like Gecko) Chrome/1%02d.0.0.0", 60)},
		{"status", "integer", oneOf("200 200 200 200 302 404")},
		{"bytes", "integer", integer(400_000)},
	}},
	{name: "stock", about: "stock levels with semicolons, decimal commas and CRLF", file: "stock.csv", rows: fullRows * 5 / 4, spelling: european.with(func(s *spelling) { s.CRLF = true }), columns: []column{
		{"article", "string", code("A-%07d", 400_000)},
		{"store", "integer", integer(600)},
		{"name", "string", joined(" ", madeUp, oneOf("rot blau weiß grün"), oneOf("S M L XL"))},
		{"counted_on", "date", european.date()},
		{"on_hand", "integer", either(integer(40), integer(2000), oneOf("0 -1 -2"))},
		{"unit_cost", "decimal(12,2)", european.marked(fraction(300, 2))},
		{"kilograms", "double", sometimes(0.25, european.marked(fraction(30, 3)))},
		{"changed_at", "timestamp", european.instant()},
	}},
	{name: "payments", about: "payments as JSON Lines in gzip", file: "payments.jsonl.gz", rows: fullRows / 2, columns: []column{
		{"payment", "string", code("pay_%015x", 1<<59)},
		{"created", "timestamp", moment(time.DateTime)},
		{"cents", "long", integer(250_000)},
		{"currency", "string", oneOf("eur eur usd gbp")},
		{"rate", "double", normal(1.1, 0.05, 6)},
		{"captured", "boolean", oneOf("true true true false null")},
		{"payer", "string", joined("@", madeUp, oneOf("example.com example.org"))},
		{"statement", "string", joined(" ", madeUp, code("#%d", 1e6))},
	}},
}
