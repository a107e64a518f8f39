package e2e

import (
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func inferredTableFollowsItsSender(s dbSite) {
	s.into("follows", "", `reject: {threshold: 50%}`)
	s.put("landing/1.csv", "id,price,paid\n1,£2.50,yes\n2,£3,no\n")
	s.run(ledger.Processed)
	s.put("landing/2.csv", "id,price,paid\n007,£1,no\n3,$1,no\n4,£1,no\n5,£1,no\n")
	equal(s.t, "rejected rows", []int{len(s.causes(s.run(ledger.Partial)[0]))}, 2)

	// A file that is rejected adds no column.
	s.put("landing/3.csv", "id,price,paid,junk\nx,£1,no,1\n")
	equal(s.t, "rejected rows", []int{len(s.causes(s.run(ledger.Reject)[0]))}, 1)
	s.put("landing/4.jsonl", `{"id":6,"price":1,"paid":true,"city":"Graz"}`+"\n")
	contains(s.t, strings.Join(s.run(ledger.Processed)[0].Warnings, "\n"), "new columns", "city")
	s.put("landing/5.csv", "id,price,paid\n7,£1,no\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id, coalesce(city, '-') FROM follows WHERE id > 4 ORDER BY 1"), "5|-", "6|Graz", "7|-")
	equal(s.t, "columns", s.sql("SELECT count(*) FROM information_schema.columns WHERE table_name = 'follows'"), "4")

	s.put("landing/6.csv", "id,cost,paid\n8,£1,no\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, `"cost" is the new name of "price"`, "database.columns")
}

func columnsOfAnothersTableAreAskedAbout(s dbSite) {
	s.sql("CREATE TABLE owned (id int, note varchar(9), state varchar(9) DEFAULT 'new')")
	s.into("owned", "")
	s.put("landing/1.csv", "id,note,extra\n1,a,x\n")
	wider := s.run(ledger.Reject)[0]
	contains(s.t, wider.Reason, "database.new_columns: ignore")
	s.put("landing/2.csv", "id\n2\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, `lacks columns ("note")`, "database.missing_columns")
	s.put("landing/3.csv", "id,note\n003,c\n")
	s.run(ledger.Processed)

	s.sql("ALTER TABLE owned ADD extra varchar(9)")
	_, err := s.ask(wider.ID, "")
	must(s.t, err)
	equal(s.t, "rows", s.sql("SELECT id, state, coalesce(extra, '-') FROM owned ORDER BY 1"), "1|new|x", "3|new|-")
}

// Rows have been sent by the time that the last one shows the order of their dates.
func lateSpellingSendsNoRowTwice(s dbSite) {
	s.sql("CREATE TABLE late (day date, note varchar(200))")
	s.into("late", "")
	s.put("landing/1.csv", "day,note\n"+strings.Repeat("03/04/2026,"+strings.Repeat("x", 190)+"\n", 25_000)+"25/04/2026,\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT count(*), count(CASE WHEN day = '2026-04-03' THEN 1 END) FROM late"), "25001|25000")
}

func privateColumnsAreRemembered(s dbSite) {
	s.sql("CREATE TABLE members (id int, pin varchar(64))")
	s.into("members", "columns: [{name: id, type: long}, {name: card, type: string, store: false, from: [card, PAN]}]")
	s.put("landing/1.csv", "id,card\n1,4111\n")
	s.run(ledger.Processed)

	// A flow that knows nothing of the column shows no value, and fills no column from its headers.
	s.into("members", "missing_columns: warn")
	s.put("landing/2.csv", "id\n4111x\n")
	if said := s.get(s.run(ledger.Reject)[0].RejectsAt); strings.Contains(said, "4111x") {
		s.t.Errorf("the rejected row is %s", said)
	}
	s.sql("ALTER TABLE members ADD pan varchar(19)")
	s.put("landing/3.csv", "id,pan\n3,4111\n")
	_, err := s.tryRun()
	contains(s.t, fmt.Sprint(err), "knows column pan to be private")

	s.into("members", "columns: [{name: id, type: long}, {name: pan, type: string, private: false}]")
	s.run(ledger.Processed)
	s.into("members", "missing_columns: warn")
	s.put("landing/4.csv", "id,pan\n4,4112\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id, coalesce(pan, '-') FROM members ORDER BY 1"), "1|-", "3|4111", "4|4112")

	s.into("members", "columns: [{name: id, type: long}, {name: pin, type: string, hash_key: short}]")
	s.put("landing/5.csv", "id,pin\n5,1234\n")
	_, err = s.tryRun()
	contains(s.t, fmt.Sprint(err), "under 16 bytes")
}
