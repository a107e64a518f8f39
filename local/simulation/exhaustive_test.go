package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// scenario leads one file to an outcome.
type scenario struct {
	name string
	kind flowKind
	// prepare runs undisturbed. Every call that follows from begin is a place to crash.
	prepare, begin func(*world)
	// want is the history of the last arrival. A crash may also lead to orElse.
	want, orElse string
}

func sends(quantities ...int64) func(*world) {
	return func(w *world) { w.send("a.csv", w.csv(false, quantities...)) }
}

func with(change func(*settings), then ...func(*world)) func(*world) {
	return func(w *world) {
		change(&w.settings)
		for _, step := range then {
			step(w)
		}
	}
}

func resends(w *world)  { w.send("a.csv", w.arrivals[0].content) }
func replays(w *world)  { w.replay(w.arrivals[0]) }
func occupies(w *world) { w.occupy(targetDir + "a.csv") }

// afterFirstRecord has somebody act between the upload's decision and what follows from it.
func afterFirstRecord(act func(*world)) func(*world) {
	return func(w *world) {
		w.onWrite = func(key string) {
			if areaOf(key) == "records" && attemptNumber(key) == 1 {
				act(w)
			}
		}
	}
}

func unchanged(*settings)        {}
func strict(s *settings)         { s.maxQty = small }
func lenient(s *settings)        { s.maxQty, s.conflict = large, config.ConflictReplace }
func replacing(s *settings)      { s.conflict = config.ConflictReplace }
func withoutArchive(s *settings) { s.archive = "" }

var scenarios = []scenario{
	{name: "new table", kind: tableFlow, prepare: with(func(s *settings) { s.declared = false }), begin: sends(small, small), want: "processed"},
	{name: "checkpoint", kind: tableFlow, prepare: with(unchanged, (*world).createTable, (*world).appendRows), begin: sends(small), want: "processed"},
	{name: "partial", kind: tableFlow, prepare: with(func(s *settings) { s.partitioned, s.farSource = true, true }), begin: sends(small, ragged, small, small), want: "partial"},
	{name: "no archive", kind: tableFlow, prepare: with(withoutArchive), begin: sends(small, ragged), want: "partial"},
	{name: "rejected rows", kind: tableFlow, prepare: with(strict), begin: sends(large), want: "reject"},
	{name: "refused file", kind: tableFlow, prepare: with(unchanged), begin: func(w *world) { w.send("a.csv", openQuote) }, want: "reject"},
	{name: "duplicate", kind: tableFlow, prepare: sends(small), begin: resends, want: "duplicate"},
	{
		name: "superseded", kind: tableFlow, prepare: with(withoutArchive, (*world).createTable, afterFirstRecord((*world).constrain)),
		begin: sends(small, large), want: "superseded partial",
	},
	{name: "replay of a reject", kind: tableFlow, prepare: with(strict, sends(large)), begin: with(lenient, replays), want: "reject processed", orElse: "reject"},
	{name: "replay of a partial", kind: tableFlow, prepare: with(strict, sends(small, large, ragged)), begin: with(lenient, replays), want: "partial partial", orElse: "partial"},

	{name: "bytes", kind: copyFlow, prepare: with(unchanged), begin: sends(small), want: "processed"},
	{name: "records", kind: copyFlow, prepare: with(func(s *settings) { s.records = true }), begin: sends(small, small, small, small, small), want: "processed"},
	{name: "replaced", kind: copyFlow, prepare: with(replacing, occupies), begin: sends(small), want: "processed"},
	{name: "conflict", kind: copyFlow, prepare: occupies, begin: sends(small), want: "reject"},
	{name: "skipped", kind: copyFlow, prepare: with(func(s *settings) { s.conflict = config.ConflictIgnore }, occupies), begin: sends(small), want: "skipped"},
	{name: "superseded", kind: copyFlow, prepare: with(replacing, afterFirstRecord(occupies)), begin: sends(small), want: "superseded processed", orElse: "skipped"},
	{name: "replay", kind: copyFlow, prepare: with(unchanged, occupies, sends(small)), begin: with(lenient, replays), want: "reject processed", orElse: "reject"},

	{name: "new table", kind: registerFlow, prepare: with(unchanged), begin: func(w *world) { w.dropParquet("a.parquet", w.newRows(small)) }, want: "processed"},
	{name: "damaged", kind: registerFlow, prepare: (*world).createTable, begin: func(w *world) { w.dropParquet("a.parquet", nil) }, want: "reject"},
}

// run disturbs call number n, and returns how many calls there were. Afterwards either events come
// again, or only the timer does.
func (s scenario) run(t *testing.T, f fault, n int, timerAlone bool) (calls int, history string, result report) {
	var last *arrival
	result = simulate(t, 1, func(w *world) {
		w.settings = plainSettings(s.kind)
		s.prepare(w)
		w.followEvents()
		w.faultFor = func(*call) fault {
			if calls++; calls != n {
				return none
			}
			if timerAlone {
				w.queue, w.weather.dropEvent = nil, 1
			}
			return f
		}
		s.begin(w)
		w.followEvents()
		last = w.arrivals[len(w.arrivals)-1]
	})
	var outcomes []string
	for _, at := range last.attempts {
		if at.line != nil {
			outcomes = append(outcomes, string(at.line.Outcome))
		}
	}
	return calls, strings.Join(outcomes, " "), result
}

func TestACrashAtEveryCall(t *testing.T) {
	onOneCore(t)
	var reached []string
	allowed, runs := allowances{}, uint64(0)
	for _, s := range scenarios {
		reached = append(reached, strings.Fields(s.want)...)
		t.Run(fmt.Sprintf("%s/%s", s.kind, s.name), func(t *testing.T) {
			calls, history, result := s.run(t, none, 0, false)
			if history != s.want || len(result.violations) > 0 {
				t.Fatalf("undisturbed, history is %q, want %q:\n%s", history, s.want, result)
			}
			for n := 1; n <= calls; n++ {
				for _, f := range []fault{crashBefore, crashAfter} {
					for _, timerAlone := range []bool{false, true} {
						_, history, result := s.run(t, f, n, timerAlone)
						allowed.add(result)
						runs++
						if result.seen[string(f)] != 1 || len(result.violations) > 0 || history != s.want && (history != s.orElse || history == "") {
							t.Fatalf("%s, number %d of %d (timer alone: %t): history is %q, want %q:\n%s", f, n, calls, timerAlone, history, s.want, result)
						}
					}
				}
			}
			t.Logf("%d calls, %d runs", calls, 4*calls)
		})
	}
	allowed.check(t, runs)
	for _, outcome := range []ledger.Outcome{ledger.Processed, ledger.Partial, ledger.Reject, ledger.Duplicate, ledger.Skipped, ledger.Superseded} {
		if !slices.Contains(reached, string(outcome)) {
			t.Errorf("no scenario ends as %s", outcome)
		}
	}
}
