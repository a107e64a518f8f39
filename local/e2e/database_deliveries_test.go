package e2e

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func partsAreOneTransaction(s dbSite) {
	s.flow("source: {url: @/landing, min_age: 0s, manifest: {name: _SUCCESS}}", toArchive, fmt.Sprintf("database: {url: %q, table: parts}", s.db.url))
	// The types have to hold both parts, and the second is read twice for its marks.
	s.put("landing/a/part-0.csv", "id,amount\n1,5\n")
	s.put("landing/a/part-1.csv", "id,amount\n2,2.5\n")
	s.put("landing/a/_SUCCESS", "")
	s.run(ledger.Processed)
	s.put("landing/b/part-0.csv", "id,amount\n3,7\n")
	s.put("landing/b/part-1.csv", "id;amount\n4;1.000,5\n")
	s.put("landing/b/_SUCCESS", "")
	s.run(ledger.Processed)
	s.put("landing/c/part-0.csv", "id,amount\n5,1\n")
	s.put("landing/c/part-1.csv", "id,amount\n6,\"1\n")
	s.put("landing/c/_SUCCESS", "")
	s.run(ledger.Reject)
	equal(s.t, "rows", s.sql("SELECT id FROM parts WHERE amount IN (5, 2.5, 7, 1000.5, 1) ORDER BY 1"), "1", "2", "3", "4")
}

func outputsLoadInTheirOrder(s dbSite) {
	s.sql("CREATE TABLE buyers (id int PRIMARY KEY)")
	s.sql("CREATE TABLE purchases (n int, buyer int, FOREIGN KEY (buyer) REFERENCES buyers (id))")
	s.flow(fromLanding, toArchive, "outputs:",
		fmt.Sprintf("  buyers: {format: {records: buyers}, database: {url: %q, table: buyers}}", s.db.url),
		fmt.Sprintf("  purchases: {format: {records: purchases}, reject: {threshold: 0}, database: {url: %q, table: purchases}}", s.db.url),
		fmt.Sprintf("  latest: {format: {records: buyers}, database: {url: %q, table: latest, mode: merge, keys: [id]}}", s.db.url),
		"  copy: {format: {records: purchases}, table: {url: @/table}}")
	s.put("landing/a.json", `{"buyers": [{"id": 1}], "purchases": [{"n": 10, "buyer": 1}]}`)
	s.run(ledger.Processed)
	s.put("landing/b.json", `{"buyers": [{"id": 2}], "purchases": [{"n": "x", "buyer": 2}]}`)
	rejected := s.run(ledger.Reject)[0]
	equal(s.t, "buyers", s.sql("SELECT id FROM buyers"), "1")
	// The output that merges would have later files wait for it.
	_, err := s.ask(rejected.ID, ledger.Dismiss)
	must(s.t, err)

	// Only the database knows that a buyer is missing.
	s.put("landing/c.json", `{"buyers": [{"id": 3}], "purchases": [{"n": 30, "buyer": 4}]}`)
	e := s.run(ledger.Partial)[0]
	s.sql("INSERT INTO buyers VALUES (4)")
	ended, err := s.ask(e.ID, "")
	if must(s.t, err); len(ended) != 1 || ended[0].Outcome != ledger.Processed {
		s.t.Errorf("the replay came to %+v", ended)
	}
	equal(s.t, "buyers", s.sql("SELECT id FROM buyers ORDER BY 1"), "1", "3", "4")
	equal(s.t, "merged buyers", s.sql("SELECT id FROM latest ORDER BY 1"), "1", "3")
	equal(s.t, "purchases", s.sql("SELECT n FROM purchases ORDER BY 1"), "10", "30")
}
