package ledger

import (
	"slices"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

// attempted writes the history of a version of a file, which has 10 rows unless it is the rest of a partial one.
func attempted(t *testing.T, l *Ledger, name string, version, attempt, day int, outcome Outcome, loaded, rejected int64) Key {
	t.Helper()
	file := File{Folder: "/in", Object: store.Object{Key: name, Modified: january(version, 0)}}
	e := Entry{
		ID: file.ID(), Attempt: attempt, Flow: l.flow, Source: name, Time: january(day, attempt), Outcome: outcome,
		RowsRead: loaded + rejected, RowsLoaded: loaded, RowsRejected: rejected,
	}
	_, _, err := l.CreateHistory(t.Context(), e)
	noError(t, err)
	return e.Key()
}

func TestASurveyCountsEachFileAsItStands(t *testing.T) {
	t.Run("entry by entry", func(t *testing.T) {
		l, _ := watchedLedger()
		surveyStandingFiles(t, l)
	})
	t.Run("in bulk", func(t *testing.T) {
		work, err := store.NewResolver(store.Openers{store.Disk: disk.Open}, nil).Folder(t.Context(), t.TempDir())
		noError(t, err)
		l := New(work, "f")
		surveyStandingFiles(t, l)

		// A listing knows what was read in bulk, and so the summary is not written again.
		noError(t, l.folder(totals).Delete(t.Context(), "20260113.json", ""))
		var versions [2]store.Object
		for i := range versions {
			_, err := l.Survey(t.Context(), january(1, 0), false)
			noError(t, err)
			versions[i], err = l.folder(totals).Stat(t.Context(), "20260113.json")
			noError(t, err)
		}
		if versions[0] != versions[1] {
			t.Error("the summary was written twice")
		}
	})
}

func surveyStandingFiles(t *testing.T, l *Ledger) {
	old := attempted(t, l, "old", 1, 1, 1, Reject, 0, 10)
	attempted(t, l, "replayed", 10, 1, 10, Reject, 0, 10)
	attempted(t, l, "replayed", 10, 2, 11, Processed, 10, 0)
	attempted(t, l, "completed", 10, 1, 10, Partial, 7, 3)
	attempted(t, l, "completed", 10, 2, 11, Processed, 3, 0)
	attempted(t, l, "in vain", 10, 1, 10, Partial, 7, 3)
	inVain := attempted(t, l, "in vain", 10, 2, 12, Reject, 0, 3)
	replaced := attempted(t, l, "resent", 10, 1, 10, Reject, 0, 10)
	resent := attempted(t, l, "resent", 11, 1, 11, Processed, 10, 0)
	newest := attempted(t, l, "resent", 13, 1, 13, Reject, 0, 10)
	attempted(t, l, "dismissed", 10, 1, 10, Reject, 0, 10)
	attempted(t, l, "dismissed", 10, 2, 11, Dismissed, 0, 0)
	damaged := attempted(t, l, "damaged", 10, 1, 10, Processed, 10, 0)
	noError(t, l.folder(history).Put(t.Context(), damaged.dated(), []byte("{"), store.Condition{}))

	for range 2 {
		s, err := l.Survey(t.Context(), january(10, 0), false)
		noError(t, err)
		var files Totals
		for _, day := range s.Files {
			files = files.Plus(day.Totals)
		}
		if want := (Totals{Processed: 3, Partial: 1, Reject: 1, Replaced: 1, Dismissed: 1, RowsLoaded: 37, RowsRejected: 33}); files != want {
			t.Errorf("files: got %+v, want %+v", files, want)
		}
		if got, _ := s.Of(replaced.ID); !slices.Equal(s.Open, []Key{newest, inVain, old}) || got.ReplacedBy != resent.ID {
			t.Errorf("open: %v, replaced: %v", s.Open, got)
		}
		if len(s.Damaged) != 1 || s.Last.Key() != newest || !s.LastLoaded.Equal(january(11, 2)) {
			t.Errorf("damaged: %v, last: %v, last loaded: %v", s.Damaged, s.Last, s.LastLoaded)
		}
	}
}

func TestOldDaysAreListedOnce(t *testing.T) {
	l, w := watchedLedger()
	fillMonth(t, l)
	for _, listed := range []int{155, 0} {
		_, err := l.Survey(t.Context(), time.Now(), false)
		noError(t, err)
		w.wantCalls(t, map[string]int{"listed": listed})
	}
}

func TestHowAPartialFileStandsAfterMoreAttempts(t *testing.T) {
	type attempt struct {
		outcome          Outcome
		loaded, rejected int64
	}
	for name, c := range map[string]struct {
		later []attempt
		want  attempt
	}{
		"given to load again":     {[]attempt{{Superseded, 0, 0}, {Duplicate, 10, 0}}, attempt{Partial, 7, 3}},
		"its rest had loaded":     {[]attempt{{Duplicate, 3, 0}}, attempt{Processed, 7, 0}},
		"its replay is rejected":  {[]attempt{{Reject, 0, 0}}, attempt{Partial, 7, 3}},
		"and the next one loads":  {[]attempt{{Reject, 0, 0}, {Processed, 3, 0}}, attempt{Processed, 10, 0}},
		"its replay is skipped":   {[]attempt{{Skipped, 0, 0}}, attempt{Skipped, 7, 3}},
		"reloaded":                {[]attempt{{Partial, 9, 1}}, attempt{Partial, 9, 1}},
		"dismissed":               {[]attempt{{Reject, 0, 0}, {Dismissed, 0, 0}}, attempt{Dismissed, 7, 3}},
		"dismissed and undone":    {[]attempt{{Dismissed, 0, 0}, {Undone, 0, 0}}, attempt{Undone, 0, 0}},
		"undone and loaded again": {[]attempt{{Undone, 0, 0}, {Processed, 10, 0}}, attempt{Processed, 10, 0}},
	} {
		l, _ := watchedLedger()
		id := attempted(t, l, "a", 1, 1, 1, Partial, 7, 3).ID
		for i, a := range c.later {
			attempted(t, l, "a", 1, i+2, 2, a.outcome, a.loaded, a.rejected)
		}
		s, err := l.Survey(t.Context(), january(1, 0), false)
		noError(t, err)
		if got, _ := s.Of(id); (attempt{got.State, got.RowsLoaded, got.RowsRejected}) != c.want || (len(s.Open) == 1) != got.Open() {
			t.Errorf("%s: got %+v with %d open, want %v", name, got, len(s.Open), c.want)
		}
	}
}
