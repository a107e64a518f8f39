package ledger

import (
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

func wantTotals(t *testing.T, l *Ledger, since time.Time, want Totals, wantLast string) {
	t.Helper()
	survey, err := l.Survey(t.Context(), since, false)
	noError(t, err)
	got, last := Totals{}, survey.Last
	for _, day := range survey.Attempts {
		got = got.Plus(day.Totals)
	}
	if got != want || last == nil || last.Source != wantLast {
		t.Errorf("got %+v and %+v, want %+v and %s", got, last, want, wantLast)
	}
}

func processed(n int64) Totals { return Totals{Processed: n, RowsLoaded: 10 * n, RowsRejected: n} }

// Each call also reads the last entry.
func TestTotalsReadOnlyWhatIsNew(t *testing.T) {
	l, w := watchedLedger()
	fillMonth(t, l)
	wantTotals(t, l, january(29, 13), processed(15), "31-4")
	w.wantCalls(t, map[string]int{"read v1/history": 31*5 + 1, "put v1/totals": 31})

	wantTotals(t, l, january(29, 0), processed(15), "31-4")
	w.wantCalls(t, map[string]int{"read v1/history": 1, "put": 0})

	// One is a replay of an old file, and the other ends on a day that has been summed already.
	ended(t, l, "1-0", 1, 2, january(31, 9), Processed)
	ended(t, l, "slow", 29, 1, january(29, 23), Processed)
	wantTotals(t, l, january(29, 0), processed(17), "1-0")
	w.wantCalls(t, map[string]int{"read v1/history": 2 + 1, "put v1/totals": 2})
}

func TestTheLastFileIsFoundBeforeThePeriod(t *testing.T) {
	l, _ := watchedLedger()
	if survey, err := l.Survey(t.Context(), january(1, 0), false); err != nil || survey.Attempts != nil || survey.Last != nil {
		t.Errorf("of no history: %+v, %v", survey, err)
	}
	fillMonth(t, l)
	ended(t, l, "again", 32, 1, january(32, 0), Superseded)
	wantTotals(t, l, january(60, 0), Totals{}, "31-4")
}

func TestTotalsCountEachOutcomeOnTheDayOfItsAttempt(t *testing.T) {
	l, _ := watchedLedger()
	for i, outcome := range []Outcome{Superseded, Reject, Partial, Processed, Duplicate, Skipped} {
		ended(t, l, "a", 3, i+1, january(1+i, 0), outcome)
	}
	wantTotals(t, l, january(1, 0), Totals{Processed: 1, Partial: 1, Reject: 1, Duplicate: 1, Skipped: 1, RowsLoaded: 50, RowsRejected: 5}, "a")
	wantTotals(t, l, january(5, 0), Totals{Duplicate: 1, Skipped: 1, RowsLoaded: 20, RowsRejected: 2}, "a")
}

func TestASummaryIsNeverWrong(t *testing.T) {
	l, w := watchedLedger()
	ctx, since := t.Context(), january(5, 0)
	ended(t, l, "a", 5, 1, january(5, 1), Processed)
	gone := ended(t, l, "b", 5, 1, january(5, 2), Processed)
	wantTotals(t, l, since, processed(2), "b")

	// As many entries as before, but not the same.
	noError(t, l.folder(history).Delete(ctx, gone.Key().dated(), ""))
	ended(t, l, "c", 5, 1, january(5, 0), Processed)
	wantTotals(t, l, since, processed(2), "a")

	// A pointer is seen before its history is written.
	old := ended(t, l, "old", 1, 1, january(5, 3), Processed)
	noError(t, l.folder(history).Delete(ctx, old.Key().dated(), ""))
	wantTotals(t, l, since, processed(2), "a")
	noError(t, put(ctx, l.folder(history), old.Key().dated(), old, store.Condition{}))
	wantTotals(t, l, since, processed(3), "old")

	noError(t, l.folder(totals).Put(ctx, "20260105.json", []byte("{"), store.Condition{}))
	w.readOnly = true
	wantTotals(t, l, since, processed(3), "old")
}
