package main

import (
	"os"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func TestPeriodsAreInUTC(t *testing.T) {
	// In UTC it is still the 9th.
	now := time.Date(2026, 3, 10, 1, 0, 0, 0, time.FixedZone("", 3*60*60))
	for _, c := range []struct {
		filter fileFilter
		want   string
	}{
		{fileFilter{date: "today"}, "03-09 00:00 to 03-10 00:00"},
		{fileFilter{date: "2026-01-31"}, "01-31 00:00 to 02-01 00:00"},
		{fileFilter{since: "7d", until: "yesterday"}, "03-02 22:00 to 03-09 00:00"},
		{fileFilter{since: "2026-03-01", until: "2026-03-01"}, "03-01 00:00 to 03-02 00:00"},
		{fileFilter{since: "2026-03-01T09:30:00+02:00", until: "90m"}, "03-01 07:30 to 03-09 20:30"},
		{fileFilter{since: "2026-03-01 09:30:00", until: "2026-03-01 10:00"}, "03-01 09:30 to 03-01 10:01"},
	} {
		since, before, err := c.filter.period(now)
		if got := since.Format("01-02 15:04") + " to " + before.Format("01-02 15:04"); got != c.want || err != nil {
			t.Errorf("%+v: got %s, %v", c.filter, got, err)
		}
	}
	for _, bad := range []fileFilter{{since: "03/04/2026"}, {since: "-1h"}, {until: "7"}, {date: "2026-02-30"}, {since: "1d", until: "2d"}, {date: "today", since: "1d"}} {
		if _, _, err := bad.period(now); err == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}

func TestNameIsTextOrGlob(t *testing.T) {
	for pattern, want := range map[string]bool{
		"report": true, "REP*.CSV": true, "report[1].csv": true, "[": true, "eu/*.csv": true, "landing/eu/": true,
		"landing": false, "*.json": false, "us/*.csv": false,
	} {
		if nameMatches(pattern, "s3://landing/eu/Report[1].csv") != want {
			t.Errorf("%q: want %v", pattern, want)
		}
	}
}

func TestReportsReadABucket(t *testing.T) {
	table := testenv.MinIO(t).URL("orders")
	t.Chdir(t.TempDir())
	putFile(t, "new.csv", "id,n\n1,1\n")
	putFile(t, "old.csv", "id,n\n2,2\n3,3,3\n")
	lastYear := time.Now().AddDate(-1, 0, 0)
	if err := os.Chtimes("old.csv", lastYear, lastYear); err != nil {
		t.Fatal(err)
	}
	runHere(t, exitDone, "load", "new.csv", "old.csv", "--table", table)
	for _, c := range []struct{ command, want string }{
		{"history", `old.csv","outcome":"partial"`}, {"history", `new.csv","outcome":"processed"`},
		{"rejects", `"raw":"3,3,3"`}, {"status", `"totals":{"processed":1,"partial":1,`},
	} {
		out, _ := runHere(t, exitDone, c.command, "--since", "1h", "--json", "--table", table)
		wantText(t, out, c.want)
	}
}
