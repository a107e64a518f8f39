package dispatch_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// timed is a table whose timer runs in the process that has made its commits.
type timed struct {
	*tabletest.Site
	t      *testing.T
	alerts []string
}

func newTimed(t *testing.T, keys string) *timed {
	s := &timed{Site: tabletest.New(t, keys), t: t}
	s.Notifier = s
	s.Flow = s.Open("source: {url: s3://b/in}", "archive: {url: s3://b/archive}", "notify: {webhook: 'http://127.0.0.1'}",
		"table: {url: s3://b/table, columns: [{name: id, type: long}, {name: v, type: string}], "+keys+"}")
	s.tick(0)
	return s
}

func (s *timed) Notify(_ context.Context, e flow.Event) error {
	if e.Alert != nil {
		s.alerts = append(s.alerts, fmt.Sprint(e.Alert.Kind, " ", e.Alert.Ended))
	}
	return nil
}

func (s *timed) tick(after time.Duration) {
	time.Sleep(after)
	s.Must(dispatch.Handle(s.t.Context(), s.Flow.Set, dispatch.List, event.Event{Kind: event.Timer}))
}

func (s *timed) load(name, row string) ledger.Key {
	time.Sleep(time.Second)
	return s.Apply(s.Stage(name, row)).Key()
}

func (s *timed) commit(version int, lines string) {
	s.Must(s.Put(s.t.Context(), fmt.Sprintf("table/_delta_log/%020d.json", version), []byte(lines+"\n"), store.Condition{}))
}

func (s *timed) wantAlerts(want ...string) {
	s.t.Helper()
	if !slices.Equal(s.alerts, want) {
		s.t.Fatalf("got the alerts %v, want %v", s.alerts, want)
	}
}

const anotherWriter = `{"commitInfo":{"operation":"WRITE"}}`

func TestTheTimerReloadsAnOverwrittenAppendOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTimed(t, "")
		s.load("a.csv", "1,a")
		lost := s.load("b.csv", "2,b")
		s.load("c.csv", "3,c")
		s.tick(time.Hour)
		s.commit(1, anotherWriter) // After its first check.
		s.tick(time.Hour)
		s.Want(s.Apply(lost.Next()), ledger.Processed, "1,a", "2,b", "3,c")
		s.tick(5 * time.Minute)
		s.wantAlerts("damaged false")
		s.tick(15 * time.Minute)
		s.tick(5 * time.Minute)
		s.wantAlerts("damaged false", "damaged true")

		s.commit(3, anotherWriter)
		s.tick(time.Hour)
		s.tick(5 * time.Minute)
		s.wantAlerts("damaged false", "damaged true", "damaged false")
		s.WantMarkers()
	})
}

func TestTheTimerOnlyAlertsWhereAReloadCouldDoHarm(t *testing.T) {
	for name, c := range map[string]struct {
		keys   string
		damage func(s *timed)
	}{
		"a correction": {"resend: replace", func(s *timed) { s.commit(1, anotherWriter) }},
		"a merge":      {"mode: merge, keys: [id]", func(s *timed) { s.commit(1, anotherWriter) }},
		"a lost tail":  {"", func(s *timed) { s.Must(s.Delete(s.t.Context(), "table/_delta_log/00000000000000000001.json", "")) }},
		"rows deleted since": {"", func(s *timed) {
			s.commit(1, anotherWriter)
			s.commit(2, `{"commitInfo":{"operation":"DELETE"}}`+"\n"+`{"remove":{"path":"theirs.parquet","dataChange":true}}`)
		}},
		"another table": {"", func(s *timed) {
			first, err := s.Get(s.t.Context(), "table/_delta_log/00000000000000000000.json")
			s.Must(err)
			s.commit(0, strings.Replace(string(first), `"createdTime":9`, `"createdTime":19`, 1))
			s.commit(1, anotherWriter)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newTimed(t, c.keys)
				s.load("a.csv", "1,a")
				s.load("b.csv", "2,b")
				c.damage(s)
				for range 50 {
					s.tick(time.Hour)
				}
				s.wantAlerts("damaged false")
				if records := s.Keys("work/v1/records"); len(records) != 2 {
					t.Errorf("got the attempts %v", records)
				}
				// An operator accepts the loss.
				_, err := verify.Flow(t.Context(), s.Flow, verify.Options{Since: time.Now()})
				s.Must(err)
				s.tick(time.Hour)
				s.tick(time.Hour)
				s.wantAlerts("damaged false", "damaged true")
			})
		})
	}
}

func TestAnUndoneFileIsNotMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTimed(t, "")
		s.load("a.csv", "1,a")
		s.Ask(s.load("b.csv", "2,b").ID, upload.Request{Action: ledger.Undo})
		s.commit(1, anotherWriter)
		s.tick(time.Hour)
		s.tick(time.Hour)
		s.wantAlerts()
		s.WantMarkers()
	})
}
