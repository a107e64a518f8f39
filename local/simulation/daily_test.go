package simulation

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestAYearOfDailyFilesUnderOneNameIsAskedNothing(t *testing.T) {
	onOneCore(t)
	for name, line := range map[string]func(day, row int) string{
		"with ids of their own": func(day, row int) string { return fmt.Sprintf("%d,5,east,2000-01-01", 100+10*day+row) },
		"numbered from 1": func(day, row int) string {
			return fmt.Sprintf("%d,%d,east,%s", row+1, 7*day+row%2, time.Now().Format(time.DateOnly))
		},
		"with equal rows, of which two come every day": func(day, row int) string { return fmt.Sprintf("%d,5,east,2000-01-01", row/2*(500+day)) },
	} {
		t.Run(name, func(t *testing.T) {
			// A month shows the same in less time.
			days := 31
			if name == "numbered from 1" || os.Getenv("LAKEDROP_SEEDS") != "" {
				days = 365
			}
			result := inWorld(t, 1, func(w *world) { playYear(w, days, line) })
			for _, violation := range result.violations {
				t.Error(violation)
			}
		})
	}
}

// playYear also wants the last file to cost no more requests than the tenth, but for those to the log and its checkpoints.
func playYear(w *world, days int, line func(day, row int) string) {
	const rows = 6
	p := newPlainFlow(w)
	w.weather, w.faultFor = calm, func(*call) fault { return none }
	p.archives = false
	p.sawLine = func(f *plainFile, e ledger.Entry) {
		if e.Outcome != ledger.Processed {
			w.violate("%s is %s: %s", f.id, e.Outcome, e.Reason)
		}
	}
	p.configure("")
	var calls []int
	for day := 0; day < days && len(w.violations) == 0; day++ {
		text := []string{"id,qty,region,day"}
		for row := range rows {
			text = append(text, line(day, row))
		}
		before := len(w.trace)
		p.drop("send", "export.csv", []byte(strings.Join(text, "\n")+"\n"), day)
		w.followEvents()
		calls = append(calls, len(slices.DeleteFunc(slices.Clone(w.trace[before:]), func(l traceLine) bool { return strings.HasPrefix(l.key, feedLog) })))
		w.pass(24 * time.Hour)
	}
	if n := len(p.rows()); n != days*rows {
		w.violate("the table has %d rows", n)
	} else if last, tenth := calls[days-1], calls[9]; last > tenth {
		w.violate("the last file takes %d steps, and the tenth %d", last, tenth)
	}
}
