package list

import (
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestRunAnnounces(t *testing.T) {
	for source, want := range map[string][]string{
		flowtest.Source: {"a.csv", "b.txt", "sub/c.csv"},
		"source: {url: s3://b/in, recursive: false}":                               {"a.csv", "b.txt"},
		`source: {url: s3://b/in, filter: '[^.].*\.csv', filter_mode: files_only}`: {"a.csv", "sub/c.csv"},
		"source: {url: s3://b/in, min_age: 1h}":                                    nil,
	} {
		s := flowtest.New(t)
		f, names := s.Open(source, flowtest.Table), map[ledger.Key]string{}
		for _, name := range []string{"a.csv", "b.txt", "sub/c.csv", ".hidden.csv", "d.csv.part"} {
			names[s.Drop(name, "id\n1\n")] = name
		}
		_, err := Run(t.Context(), f, Options{})
		s.Must(err)
		var got []string
		for waiting, err := range f.Ledger.Markers(t.Context(), ledger.Listed) {
			s.Must(err)
			got = append(got, names[waiting.Key])
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestRunTakesUpARecordWithoutAMarker(t *testing.T) {
	for target, c := range map[string]struct{ lost, want ledger.Stage }{
		flowtest.Table: {ledger.Staged, ledger.Staged},
		flowtest.Copy:  {ledger.Settled, ledger.Listed},
	} {
		s := flowtest.New(t)
		f, key := s.Open(flowtest.Source, target), s.Drop("a.csv", "id\n1\n")
		s.Must(upload.Created(t.Context(), f, "a.csv", event.Closed{}))
		s.Must(f.Ledger.Unmark(t.Context(), ledger.Ref{Stage: c.lost, Key: key}))
		_, err := Run(t.Context(), f, Options{})
		s.Must(err)
		s.WantMarkers(c.want)
	}
}

func TestAMarkerIsOverdueOnceItHasBeenPutAgainInVain(t *testing.T) {
	s := flowtest.New(t)
	f := s.Open(flowtest.Source, flowtest.Table)
	s.Drop("a.csv", "id\n1\n")
	for run, want := range []int{0, 0, 1} {
		overdue, err := Run(t.Context(), f, Options{All: true})
		if s.Must(err); len(overdue) != want {
			t.Errorf("run %d: got %v, want %d", run, overdue, want)
		}
	}
}
