package deltalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestStaged(t *testing.T) {
	with := func(key string) string { return strings.Replace(flowtest.Table, "columns", key+", columns", 1) }
	const one, two = "id\n1\n", "id\n2\n"
	for name, c := range map[string]struct {
		table string
		// files are uploaded in order, under names of their own, before deltalog runs once for each.
		files []string
		// vacuum deletes the data files before that, and then is the table that deltalog knows, if it is another.
		vacuum  bool
		then    string
		want    []ledger.Outcome
		commits int
	}{
		"waiting files share a commit":       {table: flowtest.Table, files: []string{one, two}, want: []ledger.Outcome{ledger.Processed, ledger.Processed}, commits: 1},
		"a reject needs none":                {table: flowtest.Table, files: []string{"id\nx\n"}, want: []ledger.Outcome{ledger.Reject}},
		"a duplicate within a batch":         {table: with("duplicates: any_name"), files: []string{one, one}, want: []ledger.Outcome{ledger.Processed, ledger.Duplicate}, commits: 1},
		"a data file that has gone":          {table: flowtest.Table, files: []string{one}, vacuum: true, want: []ledger.Outcome{ledger.Superseded}},
		"a flow that now copies":             {table: flowtest.Table, files: []string{one}, then: flowtest.Copy, want: []ledger.Outcome{ledger.Processed}, commits: 1},
		"snapshots have a commit each":       {table: with("mode: replace"), files: []string{one, two}, want: []ledger.Outcome{ledger.Processed, ledger.Processed}, commits: 2},
		"new names share one":                {table: with("resend: replace"), files: []string{one, two}, want: []ledger.Outcome{ledger.Processed, ledger.Processed}, commits: 1},
		"an empty snapshot after a full one": {table: with("mode: replace"), files: []string{one, "id\n"}, want: []ledger.Outcome{ledger.Processed, ledger.Reject}, commits: 2},
		"a snapshot in a flow that now adds": {table: with("mode: replace"), files: []string{one}, then: flowtest.Table, want: []ledger.Outcome{ledger.Superseded}},
	} {
		t.Run(name, func(t *testing.T) {
			s := flowtest.New(t)
			f := s.Open(flowtest.Source, c.table)
			var keys []ledger.Key
			for i, text := range c.files {
				keys = append(keys, s.Drop(fmt.Sprint(i, ".csv"), text))
				s.Must(upload.Created(t.Context(), f, fmt.Sprint(i, ".csv"), event.Closed{}))
			}
			for _, key := range s.Keys("table") {
				if c.vacuum {
					s.Must(s.Delete(t.Context(), "table/"+key, ""))
				}
			}
			if c.then != "" {
				f = s.Open(flowtest.Source, c.then)
			}
			got := make([]ledger.Outcome, len(keys))
			for i, key := range slices.Backward(keys) {
				s.Must(Staged(t.Context(), f, key))
				marker, err := f.Ledger.Marker(t.Context(), ledger.Ref{Stage: ledger.Settled, Key: key})
				s.Must(err)
				got[i] = marker.Settlement.Entry.Outcome
			}
			if commits := len(s.Keys("table/_delta_log")); !slices.Equal(got, c.want) || commits != c.commits {
				t.Errorf("got %v in %d commits, want %v in %d", got, commits, c.want, c.commits)
			}
			s.WantMarkers(slices.Repeat([]ledger.Stage{ledger.Settled}, len(keys))...)
		})
	}
}

func TestAnAttemptThatHasEndedIsNotCommitted(t *testing.T) {
	s := flowtest.New(t)
	f, key := s.Open(flowtest.Source, flowtest.Table), s.Drop("a.csv", "id\n1\n")
	s.Must(upload.Created(t.Context(), f, "a.csv", event.Closed{}))
	_, _, err := f.Ledger.CreateHistory(t.Context(), ledger.Entry{ID: key.ID, Attempt: 1, Outcome: ledger.Superseded})
	s.Must(err)
	s.Must(Staged(t.Context(), f, key))
	if s.WantMarkers(); s.Keys("table/_delta_log") != nil {
		t.Error("it was committed")
	}
}
