package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestASecondFullLoadOfDMSIsToldWithoutTheWorkArea(t *testing.T) {
	s := newCDCSite(t, "cdc: dms", idAndV)
	s.loads(load1, "1,a\n", "2,a\n")
	s.loads(load2, "3,a\n")
	s.loads(changes1, "U,1,old\n")
	if err := os.RemoveAll(filepath.Join(s.dir, ".lakedrop")); err != nil {
		t.Fatal(err)
	}
	s.sends(ledger.Duplicate, "", load2, "3,a\n")
	s.loads("LOAD00000003.csv", "4,a\n")
	s.do("replay", s.startsAgain("second full load", load1, "1,b\n"), "--restart")
	s.loads(load2, "5,b\n")
	s.has("id v", "1|b", "5|b")
}

func TestAFullLoadThatDMSStampsLateOutranksNoChangeInAHistory(t *testing.T) {
	const history = "mode: history, keys: [id], sequence_by: at"
	for _, table := range []string{history, history + ", columns: [{name: at, type: timestamp}, {name: id, type: long}, {name: v, type: string}]"} {
		s := newCDCSite(t, "cdc: dms", table)
		s.loads(load1, "at,id,v\n", "2025-03-01 10:00:00,1,a\n", "2025-03-01 10:00:00,2,a\n", "2025-03-01 10:00:00,3,a\n")
		s.sends(ledger.Partial, "", changes1, "Op,at,id,v\n", "U,,3,b\n", "U,2025-03-01 09:58:00,1,b\n", "D,2025-03-01 09:59:00,2,\n", "U,2025-03-01 09:59:30,3,a\n")
		s.has("id v _valid_from _valid_to", "1|a|1970-01-01T00:00:00Z|2025-03-01T09:58:00Z", "1|b|2025-03-01T09:58:00Z|~",
			"2|a|1970-01-01T00:00:00Z|2025-03-01T09:59:00Z", "3|a|1970-01-01T00:00:00Z|~")
	}

	// The source's own column says when a row of the full load has changed.
	s := newCDCSite(t, "cdc: dms", history)
	s.loads(load1, "id,v,at\n", "1,a,2025-02-01\n")
	s.has("id _valid_from", "1|2025-02-01T00:00:00Z")
}

func TestInitDoesNotDeclareDebeziumsCountsAndBytesAsTheyStand(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "events.json", lines(event{op: "c", at: 1, after: `{"id":1,"created_at":1743000000000000,"price":"BOI="}`}))
	out, _ := runHere(t, 0, "init", "events.json", "--keys", "id")
	wantText(t, out, "a date or a time", "base64")
	out, _ = runHere(t, 3, "run")
	wantText(t, out, "1 reject", "base64")
}
