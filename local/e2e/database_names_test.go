package e2e

import (
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// namesThatTheServerCut is for PostgreSQL, since the others refuse a long name.
func namesThatTheServerCut(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	const header = "How likely are you to recommend our service to a friend or to a colleague"
	snake, cyrillic, nearly := strings.ToLower(strings.ReplaceAll(header, " ", "_")), strings.Repeat("я", 40), strings.Repeat("n", 61)
	s.sql(fmt.Sprintf("CREATE TABLE survey (id int, %s int, %s int, %s int)", snake, cyrillic, nearly))
	s.into("survey", "new_columns: ignore, missing_columns: warn")
	s.put("landing/1.csv", fmt.Sprintf("id,%s,%s\n1,2,3\n", snake, cyrillic))
	// The last column had room for more letters, so it was not cut from this header.
	s.put("landing/2.csv", fmt.Sprintf("id,%s,%s,%s\n2,3,4,5\n", header, cyrillic, nearly+"_revised"))
	s.put("landing/3.jsonl", fmt.Sprintf(`{"id":3,%q:4}`+"\n", header))
	s.run(ledger.Processed, ledger.Processed, ledger.Processed)
	s.put("landing/4.csv", fmt.Sprintf("id,%s 1,%[1]s 2\n4,5,6\n", header))
	contains(s.t, s.run(ledger.Reject)[0].Reason, "the file has both")
	s.put("landing/5.jsonl", fmt.Sprintf(`{"id":5,"%s 1":6,"%[1]s 2":7}`+"\n", header))
	s.run(ledger.Reject)

	s.into("survey", fmt.Sprintf("missing_columns: warn, columns: [{name: id, type: long}, {name: %s, type: long, max: 9}]", snake))
	s.put("landing/6.csv", fmt.Sprintf("id,%s\n6,7\n7,10\n", header))
	s.run(ledger.Partial)
	equal(s.t, "rows", s.sql("SELECT * FROM survey ORDER BY id"), "1|2|3|", "2|3|4|", "3|4||", "6|7||")

	s.into("survey", fmt.Sprintf("columns: [{name: %s_1, type: long}, {name: %[1]s_2, type: long}]", snake))
	s.put("landing/7.csv", "id\n8\n")
	s.blocked("would both fill")
}
