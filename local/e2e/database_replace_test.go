package e2e

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

func numbers(from, to int) string {
	var csv strings.Builder
	csv.WriteString("n\n")
	for n := from; n < to; n++ {
		fmt.Fprintln(&csv, n)
	}
	return csv.String()
}

func snapshotsReplaceEachOther(s dbSite) {
	s.sql("CREATE TABLE snapshots (n int PRIMARY KEY); INSERT INTO snapshots VALUES (0)")
	send := func(minute int, name string, from, to int, want ledger.Outcome, rows string) ledger.Entry {
		s.t.Helper()
		s.sendAt(minute, name, numbers(from, to))
		e := s.run(want)[0]
		equal(s.t, "rows", s.sql("SELECT min(n), count(*) FROM snapshots"), rows)
		return e
	}
	s.into("snapshots", "mode: replace")
	s.sendAt(1, "all.csv", numbers(0, 30))
	s.blocked("database.take_over")
	s.into("snapshots", "mode: replace, take_over: true")
	first := s.run(ledger.Processed)[0]
	_, err := s.ask(first.ID, ledger.Undo)
	contains(s.t, fmt.Sprint(err), "cannot be undone")

	s.into("snapshots", "mode: replace")
	equal(s.t, "rows removed", []int64{send(2, "all.csv", 5, 45, ledger.Processed, "5|40").RowsRemoved}, 30)
	send(3, "all.csv", 0, 30, ledger.Processed, "0|30")
	send(6, "all.csv", 0, 30, ledger.Duplicate, "0|30")
	must(s.t, os.RemoveAll(s.root.URL("work")))
	older := send(5, "older.csv", 7, 37, ledger.Skipped, "0|30")
	few := send(7, "few.csv", 9, 12, ledger.Reject, "0|30")
	contains(s.t, few.Reason, "max_shrink", "database")
	s.replay(older.ID, upload.Request{Force: true})
	equal(s.t, "rows", s.sql("SELECT min(n) FROM snapshots"), "7")
	s.replay(few.ID, upload.Request{Given: ledger.Given{Accept: question.Decided{question.MaxShrink}}})
	equal(s.t, "rows", s.sql("SELECT n FROM snapshots ORDER BY n"), "9", "10", "11")

	s.sendAt(8, "twice.csv", "n\n1\n2\n1\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, "the database refused the rows")
	send(10, "day-2024-01-02.csv", 1, 4, ledger.Processed, "1|3")
	contains(s.t, send(11, "day-2024-01-01.csv", 2, 5, ledger.Reject, "1|3").Reason, "order_by")

	s.sql("CREATE TABLE offspring (n int, FOREIGN KEY (n) REFERENCES snapshots (n) ON DELETE CASCADE); INSERT INTO offspring VALUES (1)")
	s.sendAt(12, "parents.csv", numbers(1, 5))
	s.blocked("cascades")
	equal(s.t, "rows", s.sql("SELECT n FROM offspring"), "1")
}

func restOfASnapshot(s dbSite) {
	const settings = "mode: replace, columns: [{name: n, type: long, max: %d}]"
	s.into("rests", fmt.Sprintf(settings, 2), "reject: {threshold: 50%}")
	s.sendAt(1, "a.csv", numbers(0, 4))
	a := s.run(ledger.Partial)[0]
	s.sendAt(2, "b.csv", numbers(1, 5))
	b := s.run(ledger.Partial)[0]
	s.into("rests", fmt.Sprintf(settings, 9))
	equal(s.t, "outcomes", []ledger.Outcome{s.replay(a.ID, upload.Request{})[0].Outcome, s.replay(b.ID, upload.Request{})[0].Outcome}, ledger.Skipped, ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT n FROM rests ORDER BY n"), "1", "2", "3", "4")
	s.sendAt(3, "c.csv", numbers(5, 8))
	s.run(ledger.Processed)
}

func readersSeeWholeSnapshots(s dbSite) {
	const rows = 20_000
	s.into("whole", "mode: replace")
	s.sendAt(0, "all.csv", numbers(0, rows))
	s.run(ledger.Processed)
	done, seen := make(chan struct{}), make(chan string)
	go func() {
		for all := ""; ; {
			select {
			case <-done:
				seen <- all
				return
			default:
				found, err := s.db.query(s.t, strings.Repeat("SELECT count(*), max(n) - min(n) + 1 FROM whole;", 5))
				all += fmt.Sprintln(cmp.Or(found, fmt.Sprint(err)))
			}
		}
	}()
	for i := 1; i <= 3; i++ {
		s.sendAt(i, "all.csv", numbers(i*2*rows, i*2*rows+rows))
		s.run(ledger.Processed)
	}
	close(done)
	equal(s.t, "what the reader saw", slices.Compact(strings.Fields(<-seen)), fmt.Sprint(rows))
}
