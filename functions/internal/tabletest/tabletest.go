// Package tabletest takes files through a table flow one step at a time, for the tests of the commit driver and its modes.
package tabletest

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/functions/archive"
	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Site has one flow, whose table has the columns id and v.
type Site struct {
	*flowtest.Site
	Flow *flow.Flow
	t    *testing.T
}

// New takes more keys of the table.
func New(t *testing.T, keys string) *Site {
	s := &Site{Site: flowtest.New(t), t: t}
	s.Configure(keys)
	return s
}

// Configure starts a new process.
func (s *Site) Configure(keys string) {
	s.Flow = s.Open(flowtest.Source, flowtest.Archive, "table: {url: s3://b/table, columns: [{name: id, type: long}, {name: v, type: string}], "+keys+"}")
}

// Stage sends a file of some rows, and reads it.
func (s *Site) Stage(name string, rows ...string) ledger.Key {
	s.t.Helper()
	key := s.Drop(name, "id,v\n"+strings.Join(rows, "\n")+"\n")
	s.Must(upload.Created(s.t.Context(), s.Flow, name, event.Closed{}))
	return key
}

// Apply handles one attempt's staged marker, archives all that this settles, and returns how the attempt has ended.
func (s *Site) Apply(key ledger.Key) ledger.Entry {
	s.t.Helper()
	s.Must(deltalog.Staged(s.t.Context(), s.Flow, key))
	for waiting, err := range s.Flow.Ledger.Markers(s.t.Context(), ledger.Settled) {
		s.Must(err)
		s.Must(archive.Settled(s.t.Context(), s.Flow, waiting.Key))
	}
	return s.Ended(key)
}

// Ended is zero for an attempt that has not.
func (s *Site) Ended(key ledger.Key) ledger.Entry {
	e, err := s.Flow.Ledger.History(s.t.Context(), key)
	s.Must(err)
	return *cmp.Or(e, &ledger.Entry{})
}

// Ask takes an operator's request to its end.
func (s *Site) Ask(id ledger.ID, q upload.Request) ledger.Entry {
	s.t.Helper()
	answer, err := upload.Ask(s.t.Context(), s.Flow, id, q)
	s.Must(err)
	return s.Apply(answer.Key)
}

// Want checks an outcome, and the table's rows after it.
func (s *Site) Want(e ledger.Entry, outcome ledger.Outcome, rows ...string) ledger.ID {
	s.t.Helper()
	table, _, err := s.Flow.Set.Delta(s.t.Context(), s.Flow.Table.URL)
	s.Must(err)
	var got []string
	snapshot, err := table.Snapshot(s.t.Context())
	if !errors.Is(err, delta.ErrNoTable) {
		s.Must(err)
		_, err = snapshot.ScanOrigin(s.t.Context(), "", func(b *column.Batch) {
			for row := range b.Rows {
				id, _ := b.Columns[0].Text(row)
				v, _ := b.Columns[1].Text(row)
				got = append(got, id+","+v)
			}
		})
		s.Must(err)
	}
	slices.Sort(got)
	if e.Outcome != outcome || !slices.Equal(got, rows) {
		s.t.Fatalf("got %q (%s) and the rows %v, want %q and %v", e.Outcome, e.Reason, got, outcome, rows)
	}
	return e.ID
}

// WantSteadyCost checks that a step reads no more objects after ten times as many others.
func (s *Site) WantSteadyCost(step func(n int)) {
	s.t.Helper()
	var reads atomic.Int64
	s.BeforeRead = func() { reads.Add(1) }
	costs := make([]int64, 61)
	for n := range costs {
		step(n)
		costs[n] = reads.Swap(0)
	}
	if costs[60] > costs[6] {
		s.t.Errorf("the steps read %v objects", costs)
	}
}
