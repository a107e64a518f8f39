package main

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func TestSomePartsDoNotMendADelivery(t *testing.T) {
	const (
		third          = "id,amount\n301,60\n"
		first, another = "-3f2a9c1e-7b4d-4e0a-9c55-1d2e3f4a5b6c-c000.csv", "-9e8d7c6b-5a4f-4b3c-8d2e-0f1a2b3c4d5e-c000.csv"
	)
	for _, mode := range []string{
		"append",
		"merge, keys: [id], sequence_by: [amount]",
		"replace",
	} {
		rejected := func(t *testing.T, ending string) exporter {
			x := exporter{desk: newDesk(t, bySuccess+archived+"\ntable: {mode: "+mode+"}")}
			x.export("a", ending, ledger.Reject, monday, "id,amount\n201,40\n202,\"50\n", third)
			return x
		}
		mendedAlone := func(x exporter, ending string) ledger.Entry {
			x.write("in/a/part-00001"+ending, tuesday)
			e := x.export("a", "", ledger.Reject)
			x.wantAsked(e, question.Manifest)
			x.wantRows()
			return e
		}
		t.Run(mode+", then all parts", func(t *testing.T) {
			x := rejected(t, ".csv")
			e := mendedAlone(x, ".csv")
			wantText(t, e.Reason, "lacks a/part-00000.csv, a/part-00002.csv: ")
			wantText(t, e.Reason, "have all the parts sent again")
			x.wantOpen(2)
			x.export("a", ".csv", ledger.Processed, monday, tuesday, third)
			x.wantRows(rowsOf(monday, tuesday, third)...)
			x.wantOpen(0)
			x.export("a", ".csv", ledger.Processed, "id,amount\n401,70\n402,80\n")
		})
		t.Run(mode+", by part numbers, and said to be whole", func(t *testing.T) {
			x := rejected(t, first)
			x.follow(mendedAlone(x, another), "it is whole")
			x.wantRows(rowsOf(tuesday)...)
		})
		t.Run(mode+", and the next day's names", func(t *testing.T) {
			x := rejected(t, "-2026-03-14.csv")
			x.export("a", "-2026-03-15.csv", ledger.Processed, "id,amount\n401,70\n")
			x.wantRows("401,70")
		})
	}
}
