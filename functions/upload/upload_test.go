package upload

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestCreated(t *testing.T) {
	for name, c := range map[string]struct {
		target, text string
		verdict      ledger.Outcome
		next         ledger.Stage
		// written is how many files the target then has.
		written int
	}{
		"good rows":         {flowtest.Table, "id\n1\n", ledger.Processed, ledger.Staged, 1},
		"some bad rows":     {flowtest.Table, "id\n1\nx\n", ledger.Partial, ledger.Staged, 1},
		"only bad rows":     {flowtest.Table, "id\nx\n", ledger.Reject, ledger.Staged, 0},
		"an empty file":     {flowtest.Table, "", ledger.Reject, ledger.Staged, 0},
		"a copy":            {flowtest.Copy, "any bytes", ledger.Processed, ledger.Settled, 1},
		"a copy left out":   {"copy: {url: s3://b/out, empty_files: false}", "", ledger.Skipped, ledger.Settled, 0},
		"a flawed snapshot": {strings.Replace(flowtest.Table, "columns", "mode: replace, columns", 1), "id\n1\nx\n", ledger.Reject, ledger.Staged, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := flowtest.New(t)
			f, key := s.Open(flowtest.Source, c.target), s.Drop("a.csv", c.text)
			// The event comes twice.
			s.Must(Created(t.Context(), f, "a.csv", event.Closed{}))
			s.Must(Created(t.Context(), f, "a.csv", event.Closed{}))
			records, err := f.Ledger.Records(t.Context(), key.ID)
			if s.Must(err); len(records) != 1 || records[0].Verdict != c.verdict {
				t.Fatalf("got the records %+v, want one that says %s", records, c.verdict)
			}
			s.WantMarkers(c.next)
			if written := slices.Concat(s.Keys("table"), s.Keys("out")); len(written) != c.written {
				t.Errorf("the target has %q, want %d files", written, c.written)
			}
		})
	}
}

func TestCreatedLeavesAlone(t *testing.T) {
	for name, c := range map[string]struct{ source, key string }{
		"a file that has gone":     {flowtest.Source, "gone.csv"},
		"a file that is too young": {"source: {url: s3://b/in, min_age: 1h}", "a.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			s := flowtest.New(t)
			s.Drop("a.csv", "id\n1\n")
			s.Must(Created(t.Context(), s.Open(c.source, flowtest.Table), c.key, event.Closed{}))
			if keys := s.Keys(""); len(keys) != 1 {
				t.Errorf("the store has %q", keys)
			}
		})
	}
}

func TestAStepThatFailsIsNotedAndTakenUp(t *testing.T) {
	for name, c := range map[string]struct {
		at, says string
		fail     func() error
	}{
		"at the record": {"/records/", "no room", func() error { return errors.New("no room") }},
		"at the marker": {"/staged/", "no room", func() error { return errors.New("no room") }},
		"with a panic":  {"/records/", "a fault in lakedrop itself", func() error { panic("oops") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := flowtest.New(t)
			f, key := s.Open(flowtest.Source, flowtest.Table), s.Drop("a.csv", "id\n1\n")
			s.BeforePut = func(key string) error {
				if strings.Contains(key, c.at) {
					return c.fail()
				}
				return nil
			}
			err := Created(t.Context(), f, "a.csv", event.Closed{})
			noted, _ := f.Ledger.Failure(t.Context(), key.ID)
			if err == nil || noted == nil || !strings.Contains(noted.Error, c.says) {
				t.Fatalf("got %v and the note %+v", err, noted)
			}
			s.BeforePut = nil
			s.Must(Created(t.Context(), f, "a.csv", event.Closed{}))
			s.WantMarkers(ledger.Staged)
		})
	}
}
