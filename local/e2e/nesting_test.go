package e2e

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestNoRecordMakesTheTableUnreadable(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, idTable("new_columns: add"))
	nested := func(open, shut string, depth int) string {
		return strings.Repeat(open, depth) + "1" + strings.Repeat(shut, depth)
	}
	s.put("landing/1.jsonl", `{"id":1,"deep":`+nested(`{"a":`, "}", 42)+"}\n")
	s.put("landing/2.jsonl", `{"id":2,"deep":`+nested("[", "]", 63)+"}\n")
	s.put("landing/3.jsonl", `{"id":3,"structs":`+nested(`{"a":`, "}", 40)+`,"arrays":`+nested("[", "]", 60)+"}\n")
	s.put("landing/4.jsonl", `{"id":4,"empty":{},"nulls":[null],"inner":{"e":{},"l":[],"":1,"a b,;{}()=\t":2}}`+"\n")
	ended := s.run(ledger.Reject, ledger.Reject, ledger.Processed, ledger.Processed)
	contains(t, ended[0].Reason, "deep", "nested more deeply")
	equal(t, "rows in delta-rs", []string{strings.TrimSpace(string(testenv.Python(t,
		"import sys, deltalake\nprint(deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table().num_rows)", s.root.URL("lake"))))}, "2")
}
